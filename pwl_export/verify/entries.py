"""A header's entry points, and running the programs built around them."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pwl_export.model import Frame, Model
from pwl_export.model.limits import Array
from pwl_export.verify.runs import ExportFailed, Run, narrowed

_INPUTS: dict[str, tuple[str, type[np.number]]] = {
    "": ("float", np.float32),
    "_f64": ("double", np.float64),
    "_int": ("int32_t", np.int32),
}
_SECONDS = 1_800


class Entry(NamedTuple):
    name: str
    c_type: str
    dtype: type[np.number]
    width: int  # int32 values in an answer: the class index, then any scores

    @property
    def has_scores(self) -> bool:
        return self.width > 1

    def inputs(self, model: Model, rows: Frame) -> bytes:
        return model.encoding.numbers(narrowed(model, rows, self.dtype)).astype(self.dtype).tobytes()

    def read(self, model: Model, rows: Frame, answers: bytes) -> Run:
        if len(answers) != 4 * len(rows) * self.width:
            raise ExportFailed(f"{self.name} stopped before it had answered every row")
        table: Array = np.frombuffer(answers, dtype=np.int32).reshape(len(rows), self.width)
        return Run(self.name, narrowed(model, rows, self.dtype), table[:, 0], table[:, 1:] if self.has_scores else None)


def header_name(header: bytes) -> str:
    found = re.search(rb"\bint (\w+)_predict\(const float", header)
    if not found:
        raise ExportFailed("the header declares no NAME_predict function")
    return found[1].decode()


def entries_of(model: Model, name: str) -> list[Entry]:
    """The first is `NAME_predict`."""
    functions = {"predict": 1} | ({"scores": 1 + len(model.classes)} if model.has_scores else {})
    return [
        Entry(f"{name}_{function}{suffix}", *types, width)
        for function, width in functions.items()
        for suffix, types in _INPUTS.items()
    ]


def execute(command: Sequence[str | Path]) -> bytes:
    """Run a compiler or a program built from the header, and return its output."""
    program = Path(command[0]).name
    try:
        done = subprocess.run(command, capture_output=True, timeout=_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise ExportFailed(f"{program} did not finish in {_SECONDS} seconds") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines() or [f"exit status {done.returncode}"]
        raise ExportFailed(
            f"{program}: {next((line for line in lines if re.search('error|overflowed', line)), lines[0])}"
        )
    return done.stdout
