"""Reading a file to score."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from pwl_export.errors import notify, require
from pwl_export.model import Category, Frame, Model
from pwl_export.model.encoding import holds_text
from pwl_export.model.frame import listing
from pwl_export.model.limits import Array
from pwl_export.tables import cells
from pwl_export.tables.source import Batch, ReadOptions, Source, open_source
from pwl_export.tables.training import labelled_rows


class ModelColumns:
    """Reads a file's batches as the columns that a model uses, each in the type it had in training.

    `also` names more of the model's columns to read.
    """

    def __init__(self, source: Source, model: Model, decimal: str | None, also: Sequence[int]) -> None:
        self._source, self._decimal = source, decimal
        columns = (model.encoding.columns[at] for at in (*model.used_columns, *also))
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
            cells.require_plain(self._source, batch, at)
            if isinstance(column, Category) and column.is_text:
                levels = {str(level).lower() for level in column.levels}
                columns[column.name] = cells.texts(batch.columns[at], [w for w in cells.GAP_WORDS if w not in levels])
            else:
                columns[column.name] = cells.numbers(self._source, batch, at, self._decimal or ".")
        return Frame(columns)


def stream_rows(path: Path, model: Model, options: ReadOptions, also: Sequence[int] = ()) -> Iterator[Frame]:
    with open_source(path, options) as source:
        yield from map(ModelColumns(source, model, options.decimal, also).read, source.batches)


def read_rows(path: Path, model: Model, options: ReadOptions, also: Sequence[int] = ()) -> Frame:
    frames = list(stream_rows(path, model, options, also))
    require(frames, f"{path} has a header but no rows")
    return Frame.concatenate(frames)


def read_labelled(
    path: Path, model: Model, label: str, options: ReadOptions, also: Sequence[int] = ()
) -> tuple[Frame, Array]:
    """The rows that have a label, and each label as text, spelt as the model spells that class."""
    with open_source(path, options) as source:
        columns = ModelColumns(source, model, options.decimal, also)
        batch, words = labelled_rows(source, source.position(label))
    known = {_meaning(str(one), model): str(one) for one in model.classes}
    spelt = {word: known.get(_meaning(word, model), word) for word in set(words)}
    if strangers := sorted(set(spelt.values()) - set(known.values())):
        notify(f"{path} has the labels {listing(strangers)}, which are not among the model's classes")
    return columns.read(batch), np.array([spelt[word] for word in words], dtype=object)


def require_columns(path: Path, names: Iterable[str], options: ReadOptions) -> None:
    with open_source(path, options) as source:
        for name in names:
            source.position(name)


def _meaning(word: str, model: Model) -> str:
    """Where the labels are not text, another program may have written 1 as 1.0, or True as TRUE."""
    return word if isinstance(model.classes[0], str) else re.sub(r"[.,]0*$", "", word.lower())
