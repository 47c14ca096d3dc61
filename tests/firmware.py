"""Linking and running a header the way that `flash_bytes` and `instructions` are defined."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from models import few_probes

from pwl_export import to_c
from pwl_export.model.window import Recordings
from pwl_export.verify.boards.toolchain import some_hops
from pwl_export.verify.boards.unicorn_cpu import CORTEX_M4, Machine, bare_image
from pwl_export.verify.entries import entries_of
from pwl_export.verify.runs import narrowed

# Written apart from the product's own recipe, which the tests hold to this one.
CORTEX_M4F = ["-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]
LINKING = ["-Os", "-ffunction-sections", "-fdata-sections", "-nostartfiles", "-Wl,--gc-sections", "-Wl,-e,entry"]
ENTRY = "int entry(const float *x) { return model_predict(x); }\n"
DOUBLE_ENTRY = "int entry(const double *x) { return model_predict_f64(x); }\n"
INT_ENTRY = "int entry(const int32_t *x) { return model_predict_int(x); }\n"
STREAM_ENTRY = "int entry(model_state *s, const int16_t *x) { return x ? model_push(s, x) : (model_reset(s), 0); }\n"


def linked_bytes(source, flags=()):
    """text + data of a Cortex-M4F image in which only the function `entry` of the C source is reachable."""
    with tempfile.TemporaryDirectory() as folder:
        main, image = Path(folder, "main.c"), Path(folder, "main.elf")
        main.write_text(source, encoding="utf-8")
        subprocess.run(["arm-none-eabi-gcc", *CORTEX_M4F, *LINKING, main, *flags, "-o", image], check=True)
        text, data = subprocess.check_output(["arm-none-eabi-size", image]).splitlines()[1].split()[:2]
    return int(text) + int(data)


def on_cortex_m4(model, optimize="speed"):
    """A machine for `NAME_predict_int` or `NAME_push`, some inputs for it, and the row that each gives the rule."""
    header, rng = to_c(model, optimize=optimize).encode(), np.random.default_rng(0)
    entry = next(one for one in entries_of(model, header) if one.name in ("model_predict_int", "model_push"))
    if window := model.window:  # a logarithm takes longest on the loudest signal
        shape, exponents = (window.length + 4 * window.hop, len(window.channels)), [one[1] for one in window.channels]
        signal = np.ldexp(rng.integers(-(2**15), 2**15, shape), np.negative(exponents))
        windows = Recordings.of(window.names, [signal]).windows(window.length, window.hop)
        entry, (first, *inputs) = some_hops(model, entry, windows)
        rows = np.vstack(list(model.chunks(windows)))[1:]
    else:
        probes = few_probes(model)
        rows = np.vstack(list(model.chunks(narrowed(model, probes, np.int32))))
        chosen = np.r_[model.rule.work(model.rule_inputs(rows)).argmax(), rng.permutation(len(rows))[:24]]
        inputs, rows = entry.inputs(model, probes.take(chosen))[:, None], rows[chosen]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "exported.h").write_bytes(header)
        machine = Machine(CORTEX_M4, bare_image(CORTEX_M4, Path(folder), model, entry))
    if window:
        machine.call(first, 1)
    return machine, inputs, rows


def counted_calls(model, optimize="speed"):
    """Some rows, each with the instructions that it took."""
    machine, inputs, rows = on_cortex_m4(model, optimize)
    return list(zip(rows, machine.count(inputs, 100_000), strict=False))
