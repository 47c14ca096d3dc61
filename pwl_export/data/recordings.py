"""Reading a file that has a row for each sample. No row is dropped, since that would join samples that lay apart."""

from typing import Any, NamedTuple

import numpy as np

from pwl_export.data import cells, kinds
from pwl_export.data.breaks import find_breaks, in_recordings, may_break
from pwl_export.data.formats.batch import Batch
from pwl_export.data.formats.query import Origin
from pwl_export.data.formats.source import ReadOptions, Source, open_source
from pwl_export.data.labels import label_words, typed_labels
from pwl_export.data.scoring import ModelColumns, as_classes
from pwl_export.data.training import Selection, positions
from pwl_export.errors import require
from pwl_export.model import Column, Frame, Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Breaks, Recordings


class Samples(NamedTuple):
    recordings: Recordings
    labels: Array  # of each sample
    breaks: Breaks


class SampleTable(NamedTuple):
    """`columns` has all that the user did not ignore, and the other names are as the file spells them."""

    columns: Frame
    labels: Array  # None where a sample has none
    recording: str | None
    group: str | None
    channels: list[str] | None


def read_samples(path: Origin, selection: Selection, recording: str | None, options: ReadOptions) -> SampleTable:
    require(not selection.categorical, "a channel holds numbers, so --categorical does not apply to windows")
    with open_source(path, options, [selection.label]) as source:
        label = source.position(selection.label)
        marks = [source.position(name) if name else None for name in (recording, selection.group)]
        chosen, ignored = (positions(source, names) for names in (selection.features, selection.ignore))
        require(
            label not in {*chosen, marks[1]},
            f"{selection.label!r} is the label, so it cannot be a channel or the group",
        )
        batch = _all_rows(source)
    named = {at for at, name in enumerate(source.names) if name and cells.is_plain(batch.columns[at])}
    others = sorted((named | chosen) - ignored - {label, *marks})
    decimal = source.decimal(batch, others)

    def values(at: int) -> Array:
        if at in chosen or kinds.is_numeric(batch.columns[at], decimal):
            return source.numbers(batch, at, decimal, "; correct it, or name the column in --ignore")
        return _words(batch.columns[at])

    columns = {source.names[source.position(source.names[at])]: values(at) for at in others}
    columns |= {source.names[at]: _words(source.plain(batch, at)) for at in marks if at is not None}
    require(columns, f"{path} has no column to learn from")
    words = label_words(_words(source.plain(batch, label)))
    known, labels = np.not_equal(words, np.array(None)), np.full(len(words), None)
    require(known.any(), f"the label column {source.names[label]!r} of {path} is empty")
    labels[known] = typed_labels(words[known], source.names[label])
    recording, group = (None if at is None else source.names[at] for at in marks)
    return SampleTable(Frame(columns), labels, recording, group, [source.names[at] for at in sorted(chosen)] or None)


def read_recordings(
    path: Origin, model: Model, recording: str | None, options: ReadOptions
) -> tuple[Recordings, list[tuple[str, Array]]]:
    """Return the model's channels, and the columns that locate a sample in the file: its recording, and its place."""
    assert model.window
    rows, columns, breaks = _read_to_score(path, model, None, recording, options)
    breaks.announce(model.window.length)
    places = [(name, columns[name]) for name in breaks.marks if name == (recording or model.window.recording)]
    order, edges = in_recordings([names for _, names in places], len(rows))
    starts = np.arange(len(rows)) - np.repeat(edges[:-1], np.diff(edges))
    places.append(("start", starts[np.argsort(order)]))
    return breaks.recordings(model.features, rows), [(name, values[breaks.order]) for name, values in places]


def read_labelled_samples(
    path: Origin, model: Model, label: str, recording: str | None, options: ReadOptions
) -> Samples:
    """The labels are text, spelt as the model spells its classes."""
    rows, columns, breaks = _read_to_score(path, model, label, recording, options)
    labels = label_words(columns[label][breaks.order], set(map(str, model.classes)))
    known = np.not_equal(labels, np.array(None))
    labels[known] = as_classes(labels[known], model, path)
    return Samples(breaks.recordings(model.features, rows), labels, breaks)


def _read_to_score(
    path: Origin, model: Model, label: str | None, recording: str | None, options: ReadOptions
) -> tuple[Array, dict[str, Array], Breaks]:
    """Return the channels, with 0 for those that are not read, the other columns that matter, and the breaks."""
    window = model.window
    assert window
    with open_source(path, options, set(model.features)) as source:
        batch = _all_rows(source)
    is_bare = source.is_numbered and len(source.names) == len(model.features)  # so every column is a channel
    stored = [name for name in (window.recording, *window.marks, *window.clocks) if name and not is_bare]
    present = [name for name in stored if source.find(name) is not None]
    clocks = [name for name in present if name in window.clocks and name != recording]
    marks = list(dict.fromkeys(name for name in (recording, *present) if name and name not in clocks))
    columns = {name: _words(source.plain(batch, source.position(name))) for name in (*marks, label) if name}
    taken = {source.find(name) for name in (*columns, *clocks, *model.features)}
    likely = [name for name in source.names if may_break(name) and source.names.count(name) == 1]
    others = [name for name in likely if source.position(name) not in taken]
    decimal = source.decimal(batch, map(source.position, (*clocks, *others)))
    for name in (*clocks, *others):
        column = source.plain(batch, source.position(name))
        columns[name] = cells.parse_numbers(column, decimal)[0] if kinds.is_numeric(column, decimal) else _words(column)
    frame = ModelColumns(source, list(map(Column.number, model.features)), model.used_inputs).read(batch)
    rows = np.column_stack([frame[name] if name in frame.columns else np.zeros(len(frame)) for name in model.features])
    return rows, columns, find_breaks(columns, len(rows), marks, clocks, others, window.length)


def _all_rows(source: Source) -> Batch:
    batches = list(source.batches)
    require(batches, f"{source.path} has a header but no rows")
    return Batch.concatenate(batches)


def _words(column: Any) -> Array:
    """As `cells.texts`, but a word that repeats is held once."""
    coded = column.dictionary_encode(null_encoding="encode")
    return np.asarray(cells.texts(coded.dictionary)[coded.indices.to_numpy()])
