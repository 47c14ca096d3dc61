"""Writing predictions as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import BinaryIO

import numpy as np

from pwl_export.errors import notify, require
from pwl_export.evaluation.takes import with_short_ones_padded
from pwl_export.model import Frame, Label, Model
from pwl_export.model.cells import as_text
from pwl_export.model.drift import watched
from pwl_export.model.limits import Array
from pwl_export.model.reasons import reasons_and_points, values_at
from pwl_export.model.window import Recordings

_UNUSUAL = re.compile(r'^\s*[=@+-]|[,"\r\n]')


@dataclass(frozen=True)
class Columns:
    """What a line holds beside its class."""

    keep: Sequence[str] = ()
    proba: bool = False
    reasons: int = 0
    reason_details: bool = False
    fingerprint: bool = False

    def __post_init__(self) -> None:
        require(self.reasons or not self.reason_details, "`reason_details` goes with `reasons`")

    @property
    def start(self) -> str:
        """How the header begins."""
        return "".join(_line([name]) + "," for name in self.keep)

    def header(self, model: Model) -> str:
        titles = ["prediction", *(f"proba_{label}" for label in model.classes if self.proba)]
        for number in range(1, self.reasons + 1):
            titles += [
                f"reason_{number}{part}" for part in (("", "_value", "_points") if self.reason_details else [""])
            ]
        if self.fingerprint:
            titles.append("model_fingerprint")
        for name in self.keep:
            require(name not in titles, f"the output has a column {name!r} of its own, so that one cannot be kept")
        return f"{self.start}{_line(titles)}\n"

    def lines(self, model: Model, rows: Frame, numbers: Array, answers: Array) -> Array:
        """Return each row's line from its class on, with no class as an empty cell."""
        lines = np.array([_line([label]) for label in (*model.classes, "")], dtype=object)[answers]
        if self.proba and len(numbers):
            shares = ",%.6f" * len(model.classes)
            lines += [(shares % tuple(row)).replace("nan", "") for row in model.probabilities(numbers).tolist()]
        if self.reasons and len(numbers):
            positions, points = reasons_and_points(model, numbers, self.reasons)
            cells = np.array([*("," + _line([name]) for name in model.encoding.names), ","], dtype=object)[positions]
            if self.reason_details:
                cells += "," + _cells(as_text(values_at(model, rows, positions).ravel())).reshape(cells.shape)
                cells += "," + np.where(points > 0, points.astype(str), "").astype(object)
            lines += cells.sum(axis=1)
        return np.asarray(lines + (f",{model.fingerprint}\n" if self.fingerprint else "\n"))


def write_predictions(
    stream: BinaryIO, model: Model, batches: Iterable[tuple[Frame, list[Array]]], columns: Columns
) -> None:
    """Write a line for each row. A batch holds some rows in the model's columns, and the columns that are kept."""
    header = columns.header(model)

    def written() -> Iterator[Array]:
        nonlocal header  # it is held back until the first rows have been read without error
        for rows, kept in batches:
            for start, numbers in zip(count(0, model.chunk_rows), model.chunks(rows), strict=False):
                some = slice(start, start + len(numbers))
                lines = columns.lines(model, rows.take(some), numbers, model.decide(numbers).winner)
                for words in reversed(kept):
                    lines = _cells(words[some]) + "," + lines
                stream.write((header + "".join(lines)).encode())
                header = ""
                yield numbers

    for _ in watched(model, written()):
        pass
    stream.write(header.encode())


def write_window_predictions(
    stream: BinaryIO, model: Model, recordings: Recordings, places: list[tuple[str, Array]], columns: Columns
) -> None:
    """As `write_predictions`, but smoothed, and after the columns that give the place of each window's first sample.

    With a trigger, only the windows at which it fires are written, and `end` gives the place of their last sample.
    """
    assert model.window
    origins = np.arange(len(recordings.samples))
    if model.trigger:
        recordings, origins = with_short_ones_padded(recordings, model.window)
    windows = recordings.windows(model.window.length, model.window.hop)
    rows = np.vstack(list(watched(model, model.chunks(windows))))
    if model.familiar and (refused := model.is_unfamiliar(rows).any(axis=0).sum()):
        cause = "a channel is flat, at its rail, or otherwise unlike in training"
        notify(f"{refused:,} of the {len(rows):,} windows get no class, since {cause}")
    answers = model.window.streamed(model.decide(rows).winner, windows.owners)
    is_written = answers >= 0 if model.trigger else slice(None)
    rows, answers, starts = rows[is_written], answers[is_written], windows.starts[is_written]
    place_columns = [(name, values[origins[starts]]) for name, values in places]
    if model.trigger:
        place_columns.append(("end", places[-1][1][origins[starts + windows.length - 1]]))
    stream.write(f"{_line([name for name, _ in place_columns])},{columns.header(model)}".encode())
    features = Frame(dict(zip(model.encoding.names, rows.T, strict=True)))
    firsts = zip(*(values.tolist() for _, values in place_columns), strict=True)
    for place, line in zip(firsts, columns.lines(model, features, rows, answers), strict=True):
        stream.write(f"{_line(place)},{line}".encode())


def _cells(words: Array) -> Array:
    """Return each text as a cell. Most need neither quotes nor an apostrophe, and are spared the slow way."""
    cells = [_line([word]) if word and _UNUSUAL.search(word) else word or "" for word in words.tolist()]
    return np.array(cells, dtype=object)


def _line(cells: Sequence[Label]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(map(_inert, cells))
    return text.getvalue().removesuffix("\r\n")


def _inert(label: Label) -> Label:
    # A spreadsheet would run such a text as a formula; the apostrophe is its mark for "this is text".
    # A sign and one word, as in +1, -1e-05 or -ve, can call nothing, and keeps its spelling.
    if (
        isinstance(label, str)
        and re.match(r"\s*[=@+-]", label)
        and not re.fullmatch(r"[+-]+[\w.]*|[+-][\d.]+[eE][+-]\d+", label)
    ):
        return "'" + label
    return label
