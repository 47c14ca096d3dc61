"""Reading a file to score, and writing the predictions."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pwl_export.errors import require
from pwl_export.model import Category, Frame, Label, Model
from pwl_export.model.encoding import holds_text
from pwl_export.model.frame import listing
from pwl_export.model.limits import Array
from pwl_export.tables import cells
from pwl_export.tables.source import Batch, ReadOptions, Source, open_source


class ModelColumns:
    """Reads a file's batches as the columns that a model uses, each in the type it had in training."""

    def __init__(self, source: Source, model: Model, decimal: str | None) -> None:
        self._source, self._decimal = source, decimal
        columns = (model.encoding.columns[at] for at in model.used_columns)
        found = {column: source.find(column.name) for column in columns}
        # A heading spelt exactly like one of the model's columns cannot stand in for another.
        self._positions = {
            column: at
            for column, at in found.items()
            if at is not None and (source.names[at] == column.name or source.names[at] not in model.features)
        }
        absent = [column.name for column in found if column not in self._positions]
        require(
            not absent,
            f"{source.path} has no column {listing(absent)}; its columns are {listing(source.names)}",
        )

    def read(self, batch: Batch) -> Frame:
        numeric = [batch.columns[at] for column, at in self._positions.items() if not holds_text(column)]
        self._decimal = self._decimal or cells.decimal_mark(self._source, numeric)
        columns = {}
        for column, at in self._positions.items():
            if isinstance(column, Category) and column.is_text:
                levels = {str(level).lower() for level in column.levels}
                columns[column.name] = cells.texts(batch.columns[at], [w for w in cells.GAP_WORDS if w not in levels])
            else:
                columns[column.name] = cells.numbers(self._source, batch, at, self._decimal)
        return Frame(columns)


def stream_rows(path: Path, model: Model, options: ReadOptions) -> Iterator[Frame]:
    with open_source(path, options) as source:
        yield from map(ModelColumns(source, model, options.decimal).read, source.batches)


def read_rows(path: Path, model: Model, options: ReadOptions) -> Frame:
    frames = list(stream_rows(path, model, options))
    require(frames, f"{path} has a header but no rows")
    return Frame.concatenate(frames)


def write_predictions(stream: BinaryIO, classes: tuple[Label, ...], batches: Iterable[Array]) -> None:
    """A CSV with the column `prediction`, from batches of class indices. No class is an empty cell."""
    lines = np.array([_line(label) for label in (*classes, "")], dtype=object)
    header = b"prediction\n"  # held back until the first batch has been read without error
    for indices in batches:
        stream.write(header + b"".join(lines[indices]))
        header = b""
    stream.write(header)


def _line(label: Label) -> bytes:
    # A spreadsheet would run such a text as a formula; the apostrophe is its mark for "this is text".
    # A sign and one word, as in +1 or -ve, can call nothing, and keeps its spelling.
    if isinstance(label, str) and re.match(r"\s*[=@+-]", label) and not re.fullmatch(r"[+-]+[\w.]*", label):
        label = "'" + label
    text = io.StringIO()
    csv.writer(text).writerow([label])
    return text.getvalue().removesuffix("\r\n").encode() + b"\n"
