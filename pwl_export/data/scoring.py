"""Reading a file to score."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pwl_export.data import cells
from pwl_export.data.dates import DateReader
from pwl_export.data.formats.batch import Batch
from pwl_export.data.formats.query import Origin
from pwl_export.data.formats.source import ReadOptions, Source, open_source
from pwl_export.data.keys import read_key
from pwl_export.data.labels import label_value, label_words
from pwl_export.data.training import all_rows, labelled_rows
from pwl_export.errors import InputError, notify, require
from pwl_export.model import Column, Frame, Levels, Model
from pwl_export.model.cells import folded
from pwl_export.model.frame import Key, listing, match_columns
from pwl_export.model.limits import Array


class ModelColumns:
    """Reads a file's batches as the `wanted` ones of a model's columns, each in the type it had in training."""

    def __init__(
        self, source: Source, columns: Sequence[Column], wanted: Sequence[int], usual: Array | None = None
    ) -> None:
        """`usual` has the lowest and the highest usual value of each column, if those are known."""
        self._source = source
        self._decimal = "."
        names = [column.name for column in columns]
        self._usual = {} if usual is None else dict(zip(names, usual.T, strict=True))
        self._dates = {column.name: DateReader(column.name, source.date_order) for column in columns if column.is_date}
        self._columns = [columns[at] for at in dict.fromkeys(wanted)]
        if source.is_numbered and len(source.names) == len(names):
            self._positions = list(dict.fromkeys(wanted))
            return
        try:
            spelt = match_columns((column.name for column in self._columns), names, source.names, source.path)
        except InputError as error:
            raise InputError(f"{error}{source.advice}") from None
        self._positions = list(map(source.position, spelt))

    def read(self, batch: Batch) -> Frame:
        pairs = list(zip(self._columns, self._positions, strict=True))
        self._decimal = self._source.decimal(
            batch, (at for column, at in pairs if not (column.is_text or column.is_date))
        )
        return Frame({column.name: self._values(column, batch, at) for column, at in pairs})

    def _values(self, column: Column, batch: Batch, at: int) -> Array:
        if column.text:
            return self._levels(column.text, self._source.plain(batch, at))
        if column.is_date:
            return self._dates[column.name].days(
                cells.texts(self._source.plain(batch, at)), "; correct or delete that row"
            )
        numbers = self._source.numbers(batch, at, self._decimal)
        if column.name in self._usual:
            self._source.mark.check_scale(batch.columns[at], numbers, self._usual[column.name])
        return numbers

    def _levels(self, column: Levels, found: Any) -> Array:
        """A file's numbers may have commas, so the levels are matched with points in their place too."""
        mark = self._source.mark.shown or ("," if self._source.delimiter == ";" else ".")

        def meaning(word: str | None) -> str | None:
            if word is None or word in column.by_word:
                return column.meaning(word)
            levels = map(column.meaning, (cells.with_point(word, mark), word, word.replace(",", ".")))
            return next((level for level in levels if level in column.codes), column.meaning(word))

        words = cells.texts(found).tolist()
        meanings = {word: meaning(word) for word in set(words)}
        return np.array([meanings[word] for word in words], dtype=object)


def _model_columns(source: Source, model: Model, also: Sequence[int]) -> ModelColumns:
    inputs = model.encoding.inputs
    usual = model.usual_ranges[:, : len(inputs)] if model.profile else None
    return ModelColumns(source, inputs, model.encoding.inputs_behind([*model.used_columns, *also]), usual)


def stream_rows(path: Origin, model: Model, options: ReadOptions, also: Sequence[int] = ()) -> Iterator[Frame]:
    return (rows for rows, _ in stream_rows_keeping(path, model, options, (), also))


def stream_rows_keeping(
    path: Origin, model: Model, options: ReadOptions, keep: Sequence[str], also: Sequence[int] = ()
) -> Iterator[tuple[Frame, list[Array]]]:
    """Yield each batch of rows in the model's columns, with the columns to `keep` as the file spells them."""
    with open_source(path, options, {*model.features, *keep}) as source:
        require(
            source.cut_row is None,
            f"{path}: row {source.cut_row} has another number of cells than the rows below it; correct or delete it",
        )
        columns = _model_columns(source, model, also)
        kept = list(map(source.position, keep))
        for batch in source.batches:
            yield columns.read(batch), [cells.texts(source.plain(batch, at)) for at in kept]


class NewRows(NamedTuple):
    """Rows to evaluate on."""

    frames: list[Frame]  # in the columns of each model
    labels: Array | None  # as text that is spelt as the first model's classes are, with None where a row has none
    by: Key | None
    kept: dict[str, Array]


def read_new_rows(
    path: Origin, models: Sequence[Model], label: str | None, by: str | None, keep: Sequence[str], options: ReadOptions
) -> NewRows:
    """Read every row, whether it has a label or not."""
    model = models[0]
    with open_source(path, options, set(model.features)) as source:
        readers = [_model_columns(source, one, ()) for one in models]
        positions = {name: source.position(name) for name in filter(None, [label, by, *keep])}
        batch = all_rows(source)
    labels = None
    if label:
        labels = label_words(cells.texts(source.plain(batch, positions[label])), set(map(str, model.classes)))
        is_known = np.not_equal(labels, np.array(None))
        labels[is_known] = as_classes(labels[is_known], model, path)
    return NewRows(
        frames=[reader.read(batch) for reader in readers],
        labels=labels,
        by=read_key(source, batch, positions[by]) if by else None,
        kept={name: cells.texts(source.plain(batch, positions[name])) for name in keep},
    )


def read_rows(path: Origin, model: Model, options: ReadOptions, also: Sequence[int] = ()) -> Frame:
    frames = list(stream_rows(path, model, options, also))
    require(frames, f"{path} has a header but no rows")
    return Frame.concatenate(frames)


def read_labelled(
    path: Origin, model: Model, label: str, options: ReadOptions, also: Sequence[int] = ()
) -> tuple[Frame, Array]:
    """The rows that have a label, and each label as text, spelt as the model spells that class."""
    with open_source(path, options, set(model.features)) as source:
        columns = _model_columns(source, model, also)
        batch, words = labelled_rows(source, source.position(label), set(map(str, model.classes)))
    return columns.read(batch), as_classes(words, model, path)


def as_classes(words: Array, model: Model, path: object) -> Array:
    """Return the labels as the model spells them, since another program may write 1 as 1.0, or True as TRUE."""
    names = list(map(str, model.classes))
    by_look = {folded(label_value(name.strip())): name for name in names}
    if len(by_look) < len(names) or min(map(len, by_look)) < 2:  # case may tell these classes apart
        by_look = {}
    known = {label_value(name.strip()): name for name in names} | {name: name for name in names}
    spelt = {}
    for word in set(words):
        value = label_value(word)
        spelt[word] = known.get(word) or known.get(value) or by_look.get(folded(value), word)
    if unknown := sorted(set(spelt.values()) - set(names)):
        notify(f"{path} has the labels {listing(unknown)}, which are not among the model's classes")
    return np.array([spelt[word] for word in words], dtype=object)


def require_columns(path: Origin, names: Collection[str], options: ReadOptions) -> None:
    with open_source(path, options, names) as source:
        for name in names:
            source.position(name)
