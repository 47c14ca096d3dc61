"""The RAM that each use of a header takes on an AVR, where a stack that is too deep overwrites variables in silence."""

from typing import NamedTuple

from pwl_export.export.c.window import StreamPiece
from pwl_export.model import Model

_FRAME_BYTES = 176  # saved registers and spilt variables, which took up to 160 bytes under avr-gcc 5.4
_CLASS_BYTES = 10  # a score, a probability and that probability's share
_NEGLIGIBLE_BYTES = 64  # below this, the allowance for frames would turn away the smallest chips for no reason
_RAM_STEP = 256  # the RAM of all but the smallest chips is a multiple of this


class Use(NamedTuple):
    """Public functions, without their prefix, and the RAM that a call takes together with its arguments."""

    functions: list[str]
    ram_bytes: int
    advice: str = ""


class AvrRam(NamedTuple):
    """No call works in less than `least_bytes`, which is 0 if that is not worth a check. Some uses take more."""

    least_bytes: int
    larger_uses: list[Use]


def avr_ram(model: Model, array_bytes: int, stream: StreamPiece | None) -> AvrRam:
    """Work out the checks for a model whose arrays take `array_bytes` of stack."""
    stack_bytes = array_bytes + _FRAME_BYTES
    if stream:
        least_bytes, uses = _stream_uses(model, stack_bytes, stream)
    else:
        least_bytes, uses = _row_uses(model, stack_bytes)
    # A use needs a check of its own only if some chip has room for the least use, and not for this one.
    larger_uses = [use for use in uses if (use.ram_bytes - 1) // _RAM_STEP > (least_bytes - 1) // _RAM_STEP]
    if least_bytes - _FRAME_BYTES <= _NEGLIGIBLE_BYTES:
        least_bytes = 0
    return AvrRam(least_bytes, larger_uses)


def _row_uses(model: Model, stack_bytes: int) -> tuple[int, list[Use]]:
    kinds = ["predict", "self_test"]
    if model.has_scores:
        kinds.append("scores")
    if model.calibration:
        kinds.append("predict_proba")
    narrow_bytes = stack_bytes + 2 * len(model.features)
    wide_bytes = stack_bytes + 4 * len(model.features)
    class_bytes = _CLASS_BYTES * len(model.classes)
    advice = "; the functions that end in _i16 take less"
    with_classes = kinds[1:]
    uses = [
        Use([f"{kind}_i16" for kind in with_classes], narrow_bytes + class_bytes),
        Use(["predict", "predict_int", "predict_batch"], wide_bytes, advice),
        Use([*with_classes, *(f"{kind}_int" for kind in with_classes)], wide_bytes + class_bytes, advice),
    ]
    return narrow_bytes, uses


def _stream_uses(model: Model, stack_bytes: int, stream: StreamPiece) -> tuple[int, list[Use]]:
    sample_bytes = 4 * len(model.features)
    test_row_bytes = 2 * len(model.encoding.columns)
    class_bytes = _CLASS_BYTES * len(model.classes)
    least_bytes = stream.state_bytes + stack_bytes + sample_bytes + test_row_bytes + class_bytes
    window_bytes = 2 * stream.window.length * len(model.features)
    uses = [
        Use(
            ["self_test", "self_test_float"],
            least_bytes + stream.state_bytes,
            " with your state and its own; add _in to its name, and pass it your state",
        ),
        Use(["predict_window"], least_bytes + window_bytes, " with its samples; push them one by one instead"),
    ]
    return least_bytes, uses
