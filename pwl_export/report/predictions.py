"""Writing predictions as CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO

import numpy as np

from pwl_export.errors import notify
from pwl_export.evaluation.takes import with_short_ones_padded
from pwl_export.model import Label, Model
from pwl_export.model.drift import watched
from pwl_export.model.limits import Array
from pwl_export.model.reasons import reasons
from pwl_export.model.window import Recordings


def write_predictions(
    stream: BinaryIO, model: Model, chunks: Iterable[Array], proba: bool = False, reason_count: int = 0
) -> None:
    """The column `prediction`, with no class as an empty cell, then any probabilities, and then any reasons."""
    header, lines = _table(model, proba, reason_count)
    for chunk in chunks:  # the header is held back until the first rows have been read without error
        stream.write((header + "".join(lines(chunk, model.decide(chunk).winner))).encode())
        header = ""
    stream.write(header.encode())


def write_window_predictions(
    stream: BinaryIO,
    model: Model,
    recordings: Recordings,
    places: list[tuple[str, Array]],
    proba: bool,
    reason_count: int,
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
    if model.familiar and (count := model.is_unfamiliar(rows).any(axis=0).sum()):
        cause = "a channel is flat, at its rail, or otherwise unlike in training"
        notify(f"{count:,} of the {len(rows):,} windows get no class, since {cause}")
    answers = model.window.streamed(model.decide(rows).winner, windows.owners)
    is_written = answers >= 0 if model.trigger else slice(None)
    rows, answers, starts = rows[is_written], answers[is_written], windows.starts[is_written]
    columns = [(name, values[origins[starts]]) for name, values in places]
    if model.trigger:
        columns.append(("end", places[-1][1][origins[starts + windows.length - 1]]))
    header, lines = _table(model, proba, reason_count)
    stream.write(f"{_line([name for name, _ in columns])},{header}".encode())
    firsts = zip(*(values.tolist() for _, values in columns), strict=True)
    for place, line in zip(firsts, lines(rows, answers), strict=True):
        stream.write(f"{_line(place)},{line}".encode())


def _table(model: Model, proba: bool, reason_count: int) -> tuple[str, Callable[[Array, Array], Array]]:
    """The header, and a function from rows and their answers to lines."""
    labels = np.array([_line([label]) for label in (*model.classes, "")], dtype=object)
    names = np.array([*("," + _line([name]) for name in model.encoding.names), ","], dtype=object)
    titles = [f"proba_{label}" for label in model.classes if proba] + [f"reason_{n + 1}" for n in range(reason_count)]
    shares = ",%.6f" * len(model.classes)

    def lines(rows: Array, answers: Array) -> Array:
        found = labels[answers]
        if proba and len(rows):
            found += [(shares % tuple(row)).replace("nan", "") for row in model.probabilities(rows).tolist()]
        if reason_count and len(rows):
            found += names[reasons(model, rows, reason_count)].sum(axis=1)
        return np.asarray(found + "\n")

    return _line(["prediction", *titles]) + "\n", lines


def _line(cells: Sequence[Label]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(map(_inert, cells))
    return text.getvalue().removesuffix("\r\n")


def _inert(label: Label) -> Label:
    # A spreadsheet would run such a text as a formula; the apostrophe is its mark for "this is text".
    # A sign and one word, as in +1 or -ve, can call nothing, and keeps its spelling.
    if isinstance(label, str) and re.match(r"\s*[=@+-]", label) and not re.fullmatch(r"[+-]+[\w.]*", label):
        return "'" + label
    return label
