"""Cortex-M and RISC-V, in the unicorn emulator."""

import tempfile
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import ExportFailed, Unavailable
from pwl_export.export.c.size import CORTEX_M4F
from pwl_export.export.templating import render
from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Windows
from pwl_export.verify.boards.toolchain import Toolchain, running_costs, some_hops
from pwl_export.verify.entries import Entry, entries_of, execute, for_boards
from pwl_export.verify.runs import Outcome, Rows

_STOP, _CODE, _STACK, _DATA = 0x1000, 0x2000, 0x2000_0000, 0x2100_0000
_STACK_BYTES, _PAINT = 2**20, b"\xa5"
_STATIC_BYTES = 2**25
_TRANSLATION_BYTES = 2**25  # unicorn would reserve a gigabyte for each processor
_ROWS_A_CALL, _SECONDS = 2_000, 600
_COUNTED_ROWS, _COUNTED_INSTRUCTIONS = 100, 400_000  # counting is slow, so it stops at either


class Board(NamedTuple):
    title: str
    toolchain: Toolchain
    cpu: str | None  # unicorn's name for an Arm model


def _arm(*flags: str) -> Toolchain:
    return Toolchain("arm-none-eabi", ("-mthumb", "-ffreestanding", *flags), "gcc-arm-none-eabi")


CORTEX_M0 = Board("Cortex-M0", _arm("-mcpu=cortex-m0"), "UC_CPU_ARM_CORTEX_M0")
CORTEX_M4 = Board("Cortex-M4F", _arm(*CORTEX_M4F), "UC_CPU_ARM_CORTEX_M4")
_RISCV_FLAGS = ("-march=rv32imac", "-mabi=ilp32", "-ffreestanding", "-msmall-data-limit=0")
RV32 = Board("RV32IMAC", Toolchain("riscv64-unknown-elf", _RISCV_FLAGS, "gcc-riscv64-unknown-elf"), None)


def run(board: Board, model: Model, header: bytes, rows: Rows) -> Outcome:
    board.toolchain.check()
    if not find_spec("unicorn"):
        raise Unavailable("the emulator is not installed; pip install unicorn")
    entries, runs = for_boards(entries_of(model, header)), []
    usual = entries[0]
    if model.input_type == "float64":
        usual = next(entry for entry in entries if entry.c_type == "double")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "exported.h").write_bytes(header)
        costs = board.toolchain.footprint(folder, model, usual)
        for entry in entries:
            machine, inputs = Machine(board, bare_image(board, folder, model, entry)), entry.inputs(model, rows)
            batches = np.split(inputs, range(_ROWS_A_CALL, len(inputs), _ROWS_A_CALL))
            runs.append(entry.read(model, rows, b"".join(machine.call(some, entry.width) for some in batches)))
            is_promised = entry.name.endswith("_predict_int") and b"* Speed:" in header
            if not model.window and (entry is usual or is_promised):
                sample = np.random.default_rng(0).permutation(len(rows))[:_COUNTED_ROWS]
                counts = machine.count(inputs[np.r_[_most_work(model, runs[-1].rows), sample], None])
                unit = "instructions" + "_from_integers" * is_promised
                costs = running_costs(unit, counts[1:] or counts, max(counts), machine.stack_used(), costs)
        if isinstance(rows, Windows):
            entry, hops = some_hops(model, entries[0], rows)
            machine = Machine(board, bare_image(board, folder, model, entry))
            machine.call(hops[0], 1)
            counts = machine.count(hops[1:])
            costs = running_costs("instructions", counts, max(counts), machine.stack_used(), costs)
    return Outcome(f"{board.title} at -Os, in unicorn" + ", counted for a hop" * bool(model.window), runs, costs)


def _most_work(model: Model, rows: Rows) -> int:
    """The row that meets the most planes or nodes, which a sample could miss."""
    return int(np.concatenate([model.rule.work(model.rule_inputs(chunk)) for chunk in model.chunks(rows)]).argmax())


def bare_image(board: Board, folder: Path, model: Model, entry: Entry, *flags: str | Path) -> bytes:
    (folder / "bare.ld").write_text(render("verify/bare.ld.j2", code=_CODE), encoding="utf-8")
    linking: list[str | Path] = ["-nostdlib", "-T", folder / "bare.ld", "-Wl,-e,start", *flags, "-lgcc"]
    image = board.toolchain.link(folder, "bare", model, entry, *linking)
    execute([f"{board.toolchain.prefix}-objcopy", "-O", "binary", image, folder / "main.bin"])
    return (folder / "main.bin").read_bytes()


class Machine:
    """A processor whose image starts with `start(rows, answers, count)`."""

    def __init__(self, board: Board, image: bytes) -> None:
        import unicorn
        from unicorn import arm_const, riscv_const

        self._unicorn: Any = unicorn
        if board.cpu:
            self._cpu = self._unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self._cpu.ctl_set_cpu_model(getattr(arm_const, board.cpu))
            self._registers = [
                getattr(arm_const, f"UC_ARM_REG_{name}") for name in ("R0", "R1", "R2", "SP", "LR", "PC")
            ]
        else:
            self._cpu = self._unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self._registers = [
                getattr(riscv_const, f"UC_RISCV_REG_{name}") for name in ("A0", "A1", "A2", "SP", "RA", "PC")
            ]
        self._cpu.ctl_set_tcg_buffer_size(_TRANSLATION_BYTES)
        self._thumb = int(bool(board.cpu))
        self._cpu.mem_map(_STOP, (len(image) + _STATIC_BYTES) & -0x1000)
        self._cpu.mem_map(_STACK, _STACK_BYTES)
        self._cpu.mem_write(_CODE, image)
        self._cpu.mem_write(_STACK, _PAINT * _STACK_BYTES)

    def call(self, values: Array, width: int) -> bytes:
        """`values` has a row for each call of the entry point."""
        inputs, rows = values.tobytes() + bytes(-values.nbytes % 4), len(values)
        answers, size = _DATA + len(inputs), (len(inputs) + 4 * rows * width + 0x1000) & -0x1000
        self._cpu.mem_map(_DATA, size)
        self._cpu.mem_write(_DATA, inputs)
        for register, value in zip(
            self._registers, (_DATA, answers, rows, _STACK + _STACK_BYTES, _STOP | self._thumb), strict=False
        ):
            self._cpu.reg_write(register, value)
        try:
            self._cpu.emu_start(_CODE | self._thumb, _STOP, timeout=_SECONDS * 10**6 if rows > 1 else 0)
        except self._unicorn.UcError as error:
            raise ExportFailed(f"the program crashed: {error}") from None
        if self._cpu.reg_read(self._registers[-1]) != _STOP:
            raise ExportFailed(f"the program did not finish in {_SECONDS} seconds")
        outputs = bytes(self._cpu.mem_read(answers, 4 * rows * width))
        self._cpu.mem_unmap(_DATA, size)
        return outputs

    def count(self, inputs: Iterable[Array], most: int = _COUNTED_INSTRUCTIONS) -> list[int]:
        """The instructions that each of the first inputs takes, with the harness's dozen or so for each row."""
        counts: list[int] = []

        def tick(*_: object) -> None:
            counts[-1] += 1

        self._cpu.hook_add(self._unicorn.UC_HOOK_CODE, tick)
        self._cpu.ctl_flush_tb()  # code translated earlier has no hook in it
        for rows in inputs:
            if sum(counts) < most:
                counts.append(0)
                self.call(rows, 1)
        return counts

    def stack_used(self) -> int:
        return len(bytes(self._cpu.mem_read(_STACK, _STACK_BYTES)).lstrip(_PAINT))
