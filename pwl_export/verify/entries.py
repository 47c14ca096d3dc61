"""A header's entry points, and running the programs built around them."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pwl_export.errors import ExportFailed
from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Windows
from pwl_export.model.window.trigger import WAIT
from pwl_export.verify.runs import Rows, Run, narrowed

_INPUTS: dict[str, tuple[str, type[np.number]]] = {
    "": ("float", np.float32),
    "_f64": ("double", np.float64),
    "_int": ("int32_t", np.int32),
    "_i16": ("int16_t", np.int16),
}
_SECONDS = 1_800
_WHOLE = 2**16 - 1
_WIDEST_PAIR = 64  # columns, for two rows to fit the smallest board


class Entry(NamedTuple):
    """One of a header's functions. templates/verify/call.c.j2 has the way to call each `kind`."""

    name: str
    c_type: str
    dtype: type[np.number]
    width: int  # int32 values in an answer: the class index, then any scores or probabilities
    kind: str = "row"

    @property
    def has_more(self) -> bool:
        return self.width > 1

    def values(self, model: Model) -> int:
        """That one call takes."""
        count = len(model.features)
        if model.window:
            return count + 1 if self.kind in ("push", "checked push") else count * model.window.length
        return count * (2 if self.kind == "batch" and count <= _WIDEST_PAIR else 1)

    def inputs(self, model: Model, rows: Rows) -> Array:
        """Shape (calls, values)."""
        if isinstance(rows, Windows):
            return self._signal_inputs(model, rows)
        numbers = model.encoding.numbers(narrowed(model, rows, self.dtype))[:, : len(model.features)].astype(self.dtype)
        is_pair = self.values(model) > numbers.shape[1]
        return np.hstack([np.roll(numbers, 1, axis=0), numbers]) if is_pair else np.ascontiguousarray(numbers)

    def _signal_inputs(self, model: Model, windows: Windows) -> Array:
        assert model.window
        recordings = windows.recordings
        with np.errstate(over="ignore"):
            given = recordings.samples if self.c_type == "float" else model.window.counts(recordings.samples)
            recordings = replace(recordings, samples=given.astype(self.dtype))
        if self.kind not in ("push", "checked push"):
            return replace(windows, recordings=recordings)[:].reshape(len(windows), -1)
        starts_anew = np.isin(np.arange(len(given)), recordings.edges).astype(self.dtype)
        return np.column_stack([starts_anew, recordings.samples])

    def read(self, model: Model, rows: Rows, answers: bytes) -> Run:
        is_stream = isinstance(rows, Windows) and self.kind == "checked push"
        calls = len(rows.recordings.samples) if isinstance(rows, Windows) and is_stream else len(rows)
        if len(answers) != 4 * calls * self.width:
            raise ExportFailed(f"{self.name} stopped before it had answered every row")
        table: Array = np.frombuffer(answers, dtype=np.int32).reshape(calls, self.width)
        if isinstance(rows, Windows) and is_stream:
            ends = rows.starts + rows.length - 1
            answered = np.flatnonzero(table[:, 0] != WAIT)
            if not (np.isin(answered, ends).all() if model.trigger else np.array_equal(answered, ends)):
                raise ExportFailed(f"{self.name} does not answer just where the windows end")
            return Run(self.name, narrowed(model, rows, self.dtype), table[ends, 0], checksums=table[ends, 1])
        run = Run(self.name, narrowed(model, rows, self.dtype), table[:, 0])
        if self.kind.endswith("proba"):
            return replace(run, probabilities=table[:, 1:] / _WHOLE, tolerance=1 / 256)
        return replace(run, scores=table[:, 1:]) if self.has_more else run


def header_name(header: bytes) -> str:
    found = re.search(rb"\bint (\w+)_(predict|push_float)\((const float|\1_state)", header)
    if not found:
        raise ExportFailed("the header declares no NAME_predict or NAME_push function")
    return found[1].decode()


def entries_of(model: Model, header: bytes) -> list[Entry]:
    """List the functions that the header must have. The first is `NAME_predict` or `NAME_push`."""
    name, every = header_name(header), 1 + len(model.classes)
    if bool(model.window) != (f"{name}_push(".encode() in header):
        raise ExportFailed("the header is for a model that takes " + ("rows" if model.window else "a stream"))
    if model.window:
        return [
            Entry(f"{name}_push", *_INPUTS["_i16"], 2, "checked push"),
            Entry(f"{name}_push_float", *_INPUTS[""], 2, "checked push"),
            Entry(f"{name}_predict_window", *_INPUTS["_i16"], 1),
            *[Entry(f"{name}_latest_proba", *_INPUTS["_i16"], every, "window proba")] * bool(model.calibration),
        ]
    functions = {"predict": (1, "row"), "scores": (every, "row"), "predict_proba": (every, "proba")}
    entries = [
        Entry(f"{name}_{function}{suffix}", *types, *form)
        for function, form in functions.items()
        for suffix, types in _INPUTS.items()
        if (function != "scores" or model.has_scores) and (function != "predict_proba" or model.calibration)
    ]
    for entry in entries:
        if entry.name.encode() not in header:
            raise ExportFailed(f"the header has no function {entry.name}")
    return entries


def for_boards(entries: list[Entry]) -> list[Entry]:
    """Each takes an image of its own there, so those that share all their code with others are left out."""
    kept = [
        one
        for one in entries
        if not re.search(r"_(scores_i16|proba(_f64|_i16)?)$", one.name) or one.kind == "window proba"
    ]
    is_table = entries[0].kind == "row"
    return kept + [entries[0]._replace(name=f"{entries[0].name}_batch", kind="batch")] * is_table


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
