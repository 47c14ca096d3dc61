"""The ATmega328P, in simavr. A window that is too large for its RAM runs on an ATmega1284P, which has the same core."""

import tempfile
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pwl_export.errors import ExportFailed, Unavailable
from pwl_export.export.templating import render
from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Windows
from pwl_export.verify.boards.toolchain import Toolchain, running_costs, some_hops
from pwl_export.verify.entries import Entry, entries_of, execute, for_boards
from pwl_export.verify.host_c import find_compiler
from pwl_export.verify.runs import Outcome, Rows


class Chip(NamedTuple):
    title: str
    flash: int  # KB
    ram: int

    @property
    def toolchain(self) -> Toolchain:
        return Toolchain("avr", (f"-mmcu={self.title.lower()}",), "gcc-avr avr-libc")


_SMALL, _LARGE = Chip("ATmega328P", 32, 2), Chip("ATmega1284P", 128, 16)


def run(model: Model, header: bytes, rows: Rows) -> Outcome:
    _SMALL.toolchain.check()
    # An AVR's double is a float, and the probabilities of a very large tree are left out there.
    has_proba = b"#ifndef __AVR__" not in header
    entries = for_boards(entries_of(model, header))
    absent = {"double", "float"} if model.input_type == "float64" else {"double"}  # the header refuses coarse inputs
    entries = [one for one in entries if one.c_type not in absent and (has_proba or "proba" not in one.kind)]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "exported.h").write_bytes(header)
        build_simulator(folder)
        for chip in (_SMALL, _LARGE) if model.window else (_SMALL,):
            try:
                return _run(chip, model, entries, rows, folder)
            except ExportFailed as error:
                signs, cause = ("overflowed", "too large", "will not fit", "not within region"), str(error)
                if not any(sign in cause for sign in signs):
                    raise
    raise Unavailable(
        f"the model does not fit an {chip.title}'s {chip.flash} KB of flash and {chip.ram} KB of RAM ({cause})"
    )


def _run(chip: Chip, model: Model, entries: list[Entry], rows: Rows, folder: Path) -> Outcome:
    def simulate(entry: Entry, inputs: Array) -> tuple[bytes, Array]:
        """The answers, and the cycles and the stack of each call."""
        image = chip.toolchain.link(folder, "avr", model, entry)
        flash, ram = chip.toolchain.sizes(image).values()
        if flash > 1024 * chip.flash or ram > 1024 * chip.ram:
            raise ExportFailed(f"too large: {flash:,} and {ram:,} bytes with a row")
        (folder / "rows").write_bytes(inputs.tobytes())
        files = (folder / name for name in ("rows", "answers", "costs"))
        execute([folder / "simulate", chip.title.lower(), image, str(ram), *files])
        return (folder / "answers").read_bytes(), np.loadtxt(folder / "costs", dtype=np.int64, ndmin=2).T

    runs = []
    for entry in reversed(entries):  # the last needs the most RAM
        answers, (cycles, stack) = simulate(entry, entry.inputs(model, rows))
        runs.append(entry.read(model, rows, answers))
    if isinstance(rows, Windows):
        entry, hops = some_hops(model, entries[0], rows)
        cycles, stack = simulate(entry, np.vstack(hops))[1]
        cycles = cycles[len(hops[0]) :].reshape(len(hops) - 1, -1).sum(axis=1)
    sizes = chip.toolchain.footprint(folder, model, entries[0])
    costs = running_costs("cycles", cycles.tolist(), int(cycles.max()), int(stack.max()), sizes)
    return Outcome(f"{chip.title} at -Os, in simavr" + ", counted for a hop" * bool(model.window), runs[::-1], costs)


def build_simulator(folder: Path) -> Path:
    (folder / "simavr.c").write_text(render("verify/simavr.c.j2"), encoding="utf-8")
    compiler = takewhile(lambda word: not word.startswith("-"), find_compiler())  # CC's flags are for the header
    try:
        execute([*compiler, "-O2", folder / "simavr.c", "-lsimavr", "-lelf", "-o", folder / "simulate"])
    except ExportFailed:
        raise Unavailable("the simavr library was not found; on Debian: apt install libsimavr-dev libelf-dev") from None
    return folder / "simulate"
