"""What a model costs on a Cortex-M4F: worked out from measured parts, or linked where there is a compiler."""

import math
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from pwl_export.export.c.layout import Layout
from pwl_export.export.c.piece import Piece
from pwl_export.export.c.tables import FOR_DOUBLES, FOR_INTEGERS, Table
from pwl_export.model import Model, as_model

CORTEX_M4F = ("-mthumb", "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard")
LINKING = ("-Os", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
ENTRY = "int entry(const float *x) { return model_predict(x); }\n"
DOUBLE_ENTRY = "int entry(const double *x) { return model_predict_f64(x); }\n"
INT_ENTRY = "int entry(const int32_t *x) { return model_predict_int(x); }\n"
STREAM_ENTRY = "int entry(model_state *s, const int16_t *x) { return x ? model_push(s, x) : (model_reset(s), 0); }\n"
_SPARE = 4  # for a shape that is a little larger than any that was measured
_SPARE_SHARE, _SPARE_INSTRUCTIONS = 1.04, 16  # likewise, and for the call itself
_SPEED_SPARE, _STREAM_SPARE = 16, 64  # what a compiler inlines varies more in such headers
_DOUBLES_SPARE, _DOUBLES_LOOP = 64, 88  # the further code that takes 64-bit values apart
_DOUBLES_INSTRUCTIONS = 70  # for each column, besides twice the work for an integer
_FRAME_BYTES, _STREAM_FRAME_BYTES = 112, 96  # saved registers and spilt variables


def flash_bytes(model: Model) -> int:
    """An upper bound on text + data of a Cortex-M4F image, at -Os, in which only `NAME_predict` is reachable.

    For a window model that is `NAME_reset` and `NAME_push`, and for one that takes doubles it holds for
    `NAME_predict_f64`. For one that was trained to a number of instructions, it is about the header for speed, and
    holds for `NAME_predict_int` too.
    """
    model = as_model(model)
    return flash_bytes_of(model, Layout(model, model.optimize == "speed"))


def flash_bytes_of(model: Model, layout: Layout) -> int:
    """Return the same bound for the header that has this layout."""
    more = sum(_price(piece.more_bytes, parts) for piece, parts in additions(layout))
    spare = _STREAM_SPARE if layout.stream else _SPEED_SPARE * layout.speed
    if model.input_type == "float64" or layout.derived:
        spare += _bytes_for_doubles(layout)
    if layout.derived:
        spare += layout.derived.flash_bytes
    return plain_bytes(layout) + math.ceil(more * _SPARE_SHARE) + spare


def _bytes_for_doubles(layout: Layout) -> int:
    """Return how much more flash `NAME_predict_f64` may take than `NAME_predict`."""
    wider_tables = table_bytes(layout.tables(FOR_DOUBLES)) - table_bytes(layout.linked_tables)
    # Doubles are ranked even where floats are tested raw, and the ranks then pick the floats' keys.
    ranking = [loop for loop in layout.lazy_loops if loop not in layout.pieces]
    ranking_tables = [table for loop in ranking for table in loop.tables.values() if table.stored]
    ranking_bytes = table_bytes(ranking_tables) + sum(2 * loop.code for loop in ranking)
    return max(0, wider_tables) + ranking_bytes + _DOUBLES_SPARE + _DOUBLES_LOOP * len(layout.all_loops)


def plain_bytes(layout: Layout) -> int:
    """All but the additions."""
    for_integers = table_bytes(layout.tables(FOR_INTEGERS)) * layout.speed
    return sum(piece.code for piece in layout.pieces) + max(table_bytes(layout.linked_tables), for_integers) + _SPARE


def additions(layout: Layout) -> list[tuple[Piece, Counter[str]]]:
    """A header for size that takes floats has none, but for the check on familiar rows."""
    pieces = layout.pieces if layout.speed or layout.stream else filter(None, [layout.familiar])
    return [(piece, +piece.additions(layout.speed)) for piece in pieces]


def instructions(model: Model) -> int:
    """An upper bound for `NAME_predict_int`, or for the pushes of one hop, in the header for speed at -Os."""
    layout = Layout(model, True)
    total = sum(_price(piece.instructions, +piece.work()) for piece in layout.working_pieces)
    if layout.derived:  # every column is then read as a double
        of_integers = sum(_price(loop.instructions, +loop.work()) for loop in layout.all_loops)
        columns = sum(loop.count for loop in layout.all_loops)
        total += layout.derived.instructions + of_integers + _DOUBLES_INSTRUCTIONS * columns
    return math.ceil(total * _SPARE_SHARE) + _SPARE_INSTRUCTIONS


def ram_bytes(model: Model) -> int:
    """An upper bound on the stack of one call, with a window model's state."""
    layout = Layout(model, model.optimize == "speed")
    # Unrolled rows tempt a compiler to keep a copy of their inputs.
    copies = sum(2 * min(64, one.columns) + 16 for one in layout.matrices) * layout.speed
    stream = layout.stream.state_bytes + _STREAM_FRAME_BYTES if layout.stream else 0
    return layout.array_bytes + copies + _FRAME_BYTES + stream


def _price(prices: Mapping[str, float], parts: Counter[str]) -> float:
    """A part too rare to have been measured counts as the dearest."""
    return sum(prices.get(part, max(prices.values(), default=0)) * count for part, count in parts.items())


def table_bytes(tables: list[Table]) -> int:
    """With the padding that aligns them, whichever way round the linker puts them."""

    def laid_out(step: int) -> int:
        end = 0
        for table in tables[::step]:
            end += -end % table.entry_bytes + table.bytes
        return end

    return max(laid_out(1), laid_out(-1))


def link(source: str, folder: Path) -> Path | None:
    """An image in which only the source's function `entry` is reachable. None if no compiler here can make it."""
    main, image = folder / "main.c", folder / "main.elf"
    main.write_text(source, encoding="utf-8")
    command = ["arm-none-eabi-gcc", *CORTEX_M4F, *LINKING, "-ffreestanding", "-nostdlib", "-Wl,-e,entry"]
    if not shutil.which(command[0]) or not shutil.which("arm-none-eabi-size"):
        return None
    failed = subprocess.run([*command, main, "-lgcc", "-o", image], capture_output=True, check=False).returncode
    return None if failed else image


def linked_bytes(model: Model, header: str, speed: bool) -> int:
    """What `flash_bytes` is about, for the model's header with the name "model". It is 0 without a compiler."""
    sizes = [0]
    usual = DOUBLE_ENTRY if model.input_type == "float64" else ENTRY
    for entry in [STREAM_ENTRY] if model.window else [usual, INT_ENTRY][: 1 + speed]:
        with tempfile.TemporaryDirectory() as folder:
            if image := link(header + entry, Path(folder)):
                text, data = subprocess.check_output(["arm-none-eabi-size", image]).splitlines()[1].split()[:2]
                sizes.append(int(text) + int(data))
    return max(sizes)
