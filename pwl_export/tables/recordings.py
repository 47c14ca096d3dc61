"""Reading a file that has a row for each sample. No row is dropped, since that would join samples that lay apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pwl_export.errors import notify, require
from pwl_export.model import Column, Frame, Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Recordings
from pwl_export.tables import cells, kinds
from pwl_export.tables.batch import Batch
from pwl_export.tables.labels import typed_labels
from pwl_export.tables.query import Origin
from pwl_export.tables.samples import Samples, as_labelled_samples, in_recordings, is_named_as_mark
from pwl_export.tables.scoring import ModelColumns, as_classes
from pwl_export.tables.source import ReadOptions, Source, open_source
from pwl_export.tables.training import Selection, positions


@dataclass(frozen=True)
class SampleTable:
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
        batch = Batch.concatenate(list(_batches(source)))
    named = {at for at, name in enumerate(source.names) if name and cells.is_plain(batch.columns[at])}
    others = sorted((named | chosen) - ignored - {label, *marks})
    decimal = options.decimal or cells.decimal_mark([batch.columns[at] for at in others], source.delimiter, path) or "."

    def values(at: int) -> Array:
        if at in chosen or kinds.is_numeric(batch.columns[at], decimal):
            return source.numbers(batch, at, decimal, "; correct it, or name the column in --ignore")
        return _words(batch.columns[at])

    columns = {source.names[source.position(source.names[at])]: values(at) for at in others}
    columns |= {source.names[at]: _words(source.plain(batch, at)) for at in marks if at is not None}
    require(columns, f"{path} has no column to learn from")
    words = _words(source.plain(batch, label))
    known, labels = np.not_equal(words, np.array(None)), np.full(len(words), None)
    require(known.any(), f"the label column {source.names[label]!r} of {path} is empty")
    labels[known] = typed_labels(words[known], source.names[label])
    recording, group = (None if at is None else source.names[at] for at in marks)
    return SampleTable(Frame(columns), labels, recording, group, [source.names[at] for at in sorted(chosen)] or None)


def read_recordings(
    path: Origin, model: Model, recording: str | None, options: ReadOptions
) -> tuple[Recordings, list[str]]:
    """The model's channels, and each recording's name. A channel that is not read need not be there."""
    samples, marks = _model_samples(path, model, None, recording, options)
    order, edges = in_recordings(marks[0] if recording else np.zeros(len(samples)))
    names = [word or "" for word in marks[0][order[edges[:-1]]]] if recording else []
    return Recordings(model.features, samples[order], edges), names


def read_labelled_samples(
    path: Origin, model: Model, label: str, recording: str | None, options: ReadOptions
) -> Samples:
    """The labels are text, spelt as the model spells its classes."""
    assert model.window
    samples, (words, *ids) = _model_samples(path, model, label, recording, options)
    samples[:, np.setdiff1d(np.arange(samples.shape[1]), model.used_inputs)] = 0
    known = np.not_equal(words, np.array(None))
    words[known] = as_classes(words[known], model, path)
    columns = dict(zip(model.features, samples.T, strict=True)) | ({str(recording): ids[0]} if ids else {})
    return as_labelled_samples(Frame(columns), words, None, recording, model.features, model.window.length)


def _model_samples(
    path: Origin, model: Model, label: str | None, recording: str | None, options: ReadOptions
) -> tuple[Array, list[Array]]:
    """The samples, and as text the label's and the recording's columns, where they are named."""
    assert model.window
    marks, read = filter(None, [label, recording]), model.used_inputs
    with open_source(path, options, set(model.features)) as source:
        columns = ModelColumns(source, [Column.number(name) for name in model.features], read, options.decimal)
        places = list(map(source.position, marks))
        likely = (name for name in source.names if is_named_as_mark(name) and name not in model.features)
        known = model.window.recording or (None if recording else next(likely, None))
        if known and source.find(known) not in (None, *places):
            notify(f"{path} is read as one recording; to keep its recordings apart, pass --recording {known}")
        parts = [(columns.read(one), [_words(source.plain(one, at)) for at in places]) for one in _batches(source)]
    frame = Frame.concatenate([frame for frame, _ in parts])
    samples = np.column_stack(
        [frame[name] if name in frame.columns else np.zeros(len(frame)) for name in model.features]
    )
    return samples, [np.concatenate(words) for words in zip(*(words for _, words in parts), strict=True)]


def _batches(source: Source) -> Iterator[Batch]:
    first = next(source.batches, None)
    require(first, f"{source.path} has a header but no rows")
    yield from filter(None, [first])
    yield from source.batches


def _words(found: Any) -> Array:
    """As `cells.texts`, but a word that repeats is held once."""
    coded = found.dictionary_encode(null_encoding="encode")
    return np.asarray(cells.texts(coded.dictionary)[coded.indices.to_numpy()])
