"""The ATmega328P, in simavr."""

import tempfile
from pathlib import Path

import numpy as np

from pwl_export.export.templating import render
from pwl_export.model import Frame, Model
from pwl_export.verify.boards.toolchain import Toolchain, running_costs
from pwl_export.verify.entries import entries_of, execute, header_name
from pwl_export.verify.host_c import find_compiler
from pwl_export.verify.runs import ExportFailed, Outcome, Unavailable

_TOOLCHAIN = Toolchain("avr", ("-mmcu=atmega328p",), "gcc-avr avr-libc")
_FLASH, _RAM = 32 * 1024, 2 * 1024


def run(model: Model, header: bytes, rows: Frame) -> Outcome:
    _TOOLCHAIN.check()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "exported.h").write_bytes(header)
        simulator = _simulator(folder)
        try:
            return _run(model, header_name(header), rows, folder, simulator)
        except ExportFailed as error:
            if not any(sign in str(error) for sign in ("overflowed", "too large", "will not fit", "not within region")):
                raise
            raise Unavailable(
                f"the model does not fit an ATmega328P's 32 KB of flash and 2 KB of RAM ({error})"
            ) from None


def _run(model: Model, name: str, rows: Frame, folder: Path, simulator: Path) -> Outcome:
    entries = [entry for entry in entries_of(model, name) if entry.c_type != "double"]  # an AVR's double is a float
    costs, runs = _TOOLCHAIN.footprint(folder, model, entries[0]), []
    for entry in entries:
        image = _TOOLCHAIN.link(folder, "avr", model, entry)
        sizes = _TOOLCHAIN.sizes(image)
        if sizes["flash_bytes"] > _FLASH or sizes["static_ram_bytes"] > _RAM:
            raise ExportFailed(
                f"too large: {sizes['flash_bytes']:,} and {sizes['static_ram_bytes']:,} bytes with a row"
            )
        (folder / "rows").write_bytes(entry.inputs(model, rows))
        execute([simulator, image, str(sizes["static_ram_bytes"]), *(folder / f for f in ("rows", "answers", "costs"))])
        runs.append(entry.read(model, rows, (folder / "answers").read_bytes()))
        if entry is entries[0]:
            cycles, stack = np.loadtxt(folder / "costs", dtype=np.int64).T
            costs |= running_costs("cycles", cycles.tolist(), int(cycles.max()), int(stack.max()))
    return Outcome("ATmega328P at -Os, in simavr", runs, costs)


def _simulator(folder: Path) -> Path:
    (folder / "simavr.c").write_text(render("verify/simavr.c.j2"))
    try:
        execute([find_compiler()[0], "-O2", folder / "simavr.c", "-lsimavr", "-lelf", "-o", folder / "simulate"])
    except ExportFailed:
        raise Unavailable("the simavr library was not found; on Debian: apt install libsimavr-dev libelf-dev") from None
    return folder / "simulate"
