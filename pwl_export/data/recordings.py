"""Reading files that have a row for each sample. No row is dropped, since that would join samples that lay apart."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pwl_export.data import cells, kinds
from pwl_export.data.breaks import find_breaks, in_recordings, may_break
from pwl_export.data.folders import Files, find_files
from pwl_export.data.formats.batch import Batch
from pwl_export.data.formats.query import Origin
from pwl_export.data.formats.source import NoHeader, ReadOptions, Source, open_source
from pwl_export.data.labels import label_words, typed_labels
from pwl_export.data.merging import FileSamples, merged
from pwl_export.data.rates import Rate, require_rate_of_model
from pwl_export.data.scoring import ModelColumns, as_classes
from pwl_export.data.training import Selection, positions
from pwl_export.errors import InputError, notify, require
from pwl_export.files import STANDARD_STREAM
from pwl_export.model import Column, Frame, Model
from pwl_export.model.drift import warn_of_units
from pwl_export.model.frame import Key, Names, counted, listing
from pwl_export.model.limits import Array
from pwl_export.model.window import Breaks, Recordings

_BACKGROUND = re.compile(r"_*(none|idle|unknown|noise|background)(_noise)?_*", re.IGNORECASE)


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
    rate: Rate | None  # if the files state one


class Scoring(NamedTuple):
    """What the user has said about recordings that a model is to score."""

    reading: ReadOptions
    recording: str | None = None
    rate: float | None = None
    label: str | None = None
    background: Collection[str] = ()
    by: str | None = None  # a column of segments to report on


def is_usual_background(label: object) -> bool:
    """Return whether the label is one that means no event, unless the user names others."""
    return bool(_BACKGROUND.fullmatch(str(label).strip()))


def read_samples(
    origin: Origin | Files, selection: Selection, recording: str | None, options: ReadOptions, has_events: bool = False
) -> SampleTable:
    """Read samples to train on. With no label column, each file's name or folder gives its class."""
    require(not selection.categorical, "a channel holds numbers, so --categorical does not apply to windows")
    origin = origin if selection.label else _named_by_class(origin)
    read = partial(_read_to_train, selection, recording, isinstance(origin, Files))
    expected = [selection.label] if selection.label else []
    table = _read(origin, read, options, expected, cuts_at_empty_lines=has_events)
    names = Names(table.columns)
    chosen = [name for name in table.columns if name in table.chosen]
    recording, group = (names.find(name) if name else None for name in (recording, selection.group))
    assert table.words is not None

    words = label_words(table.words)
    known = np.not_equal(words, np.array(None))
    labels = np.full(len(words), None)
    require(known.any(), f"the label column {selection.label!r} of {origin} is empty")
    if table.has_label_column:
        labels[known] = typed_labels(words[known], selection.label)
    else:
        labels[known] = words[known]
        _check_classes_of_files(table, origin, selection.label)
    columns = {name: values for name, values in table.columns.items() if name in chosen or name not in table.constants}
    if left_out := [name for name in table.columns if name not in (*columns, recording, group, table.subject_column)]:
        notify(f"left out {listing(left_out)} (it is constant within each file)")
    columns |= {name: table.columns[name] for name in (recording, group) if name}
    if table.subject_column and not group:
        group = table.subject_column
        columns[group] = table.columns[group]
    return SampleTable(Frame(columns), labels, recording or table.file_column, group, chosen or None, table.rate)


def read_recordings(
    origin: Origin | Files, model: Model, scoring: Scoring
) -> tuple[Recordings, list[tuple[str, Array]]]:
    """Return the model's channels, and the columns that locate a sample in the file: its recording, and its place."""
    assert model.window
    recordings, table, breaks = _recordings(origin, model, scoring)
    breaks.announce(0 if model.trigger else model.window.length)
    shown = (table.file_column, scoring.recording or model.window.recording)
    places = [(name, table.columns[name]) for name in breaks.marks if name in shown]
    count = len(recordings.samples)
    order, edges = in_recordings([names for _, names in places], count)
    starts = np.arange(count) - np.repeat(edges[:-1], np.diff(edges))
    places.append(("start", starts[np.argsort(order)]))
    return recordings, [(name, values[breaks.order]) for name, values in places]


def read_labelled_samples(origin: Origin | Files, model: Model, scoring: Scoring) -> Samples:
    """Read samples with their labels as text, spelt as the model spells its classes."""
    return read_new_samples(origin, model, scoring, is_labelled=True)[0]


def read_new_samples(
    origin: Origin | Files, model: Model, scoring: Scoring, is_labelled: bool
) -> tuple[Samples, Key | None]:
    """Read samples whose labels may all be None, and each one's value in the column `by`."""
    if is_labelled and not scoring.label:
        origin = _named_by_class(origin)
    recordings, table, breaks = _recordings(origin, model, scoring, is_labelled)
    by = None
    if scoring.by:
        require(scoring.by in table.columns, f"{origin} has no column {scoring.by!r}")
        by = Key(scoring.by, table.columns[scoring.by][breaks.order])
    if not is_labelled:
        return Samples(recordings, np.full(len(breaks.order), None), breaks), by
    assert table.words is not None
    labels = label_words(table.words[breaks.order], set(map(str, model.classes)))
    if model.trigger:
        labels[np.isin(labels, background_among(labels, model, scoring.background))] = None
    known = np.not_equal(labels, np.array(None))
    labels[known] = as_classes(labels[known], model, origin)
    return Samples(recordings, labels, breaks), by


def names_give_classes(origin: Origin | Files, classes: Collection[str]) -> bool:
    """Return whether the name of any of the files, or of its folder, is one of these classes."""
    if origin is STANDARD_STREAM or not isinstance(origin, Path | Files):
        return False
    files = _named_by_class(origin)
    return any(files.class_of(file, classes) in classes for file in files.files)


def require_known_classes(origin: Origin | Files, classes: Collection[str]) -> None:
    """Refuse files whose names give none of the classes, before any time is spent on training."""
    files = _named_by_class(origin)
    named = sorted({files.class_of(file, classes) for file in files.files})
    require(
        not set(named).isdisjoint(classes),
        f"the names in {files} give the classes {listing(named, 4)}, and none of {listing(sorted(classes))}; "
        "if its samples have labels, name their column with --label",
    )


def background_among(labels: Array, model: Model, named: Collection[object]) -> list[Any]:
    """Return those of the labels that mean no event to a model with a trigger."""
    assert model.trigger
    classes = list(map(str, model.classes))
    given = {classes[model.trigger.background], *map(str, named)}
    distinct = set(labels.tolist()) - {None}
    return [one for one in distinct if str(one) in given or (is_usual_background(one) and one not in classes)]


def _named_by_class(origin: Origin | Files) -> Files:
    """Return recordings whose names are to give their classes, of which there may be only one."""
    if isinstance(origin, Path) and origin is not STANDARD_STREAM:
        return find_files([origin])
    if not isinstance(origin, Files):
        raise InputError("name the column of labels with --label")
    return origin


def _read(
    origin: Origin | Files,
    read: Callable[[Source, Batch], FileSamples],
    options: ReadOptions,
    expected: Collection[str],
    cuts_at_empty_lines: bool,
    classes: Collection[str] = (),
) -> FileSamples:
    """Read one file or several, as one table."""

    def read_file(path: Any, options: ReadOptions = options) -> FileSamples:
        try:
            with open_source(path, options, expected) as source:
                batches = list(source.batches)
        except NoHeader:
            is_numbered = all(re.fullmatch(r"column\d+", name) for name in expected)
            if path is STANDARD_STREAM or not (is_numbered or isinstance(origin, Files)):
                raise
            return read_file(path, replace(options, no_header=True))
        require(batches, f"{source.path} has a header but no rows")
        batch = Batch.concatenate(batches)
        return read(source, batch)._replace(rows=batch.rows, rate=Rate(source.rate) if source.rate else None)

    return merged(origin, read_file, cuts_at_empty_lines, classes) if isinstance(origin, Files) else read_file(origin)


def _label_column(source: Source, label: str | None, is_named: bool) -> int | None:
    """Return the position of the labels. A file whose name can give its class need not have them."""
    if not label:
        return None
    return source.find(label) if is_named else source.position(label)


def _read_to_train(
    selection: Selection, recording: str | None, is_named: bool, source: Source, batch: Batch
) -> FileSamples:
    label = _label_column(source, selection.label, is_named)
    marks = [source.position(name) if name else None for name in (recording, selection.group)]
    chosen, ignored = (positions(source, names) for names in (selection.features, selection.ignore))
    is_apart = label is None or label not in {*chosen, marks[1]}
    require(is_apart, f"{selection.label!r} is the label, so it cannot be a channel or the group")
    named = {at for at, name in enumerate(source.names) if name and cells.is_plain(batch.columns[at])}
    others = sorted((named | chosen) - ignored - {label, *marks})
    decimal = source.decimal(batch, others)

    def values(at: int) -> Array:
        if at in chosen or kinds.is_numeric(batch.columns[at], decimal):
            return source.numbers(batch, at, decimal, "; correct it, or name the column in --ignore")
        return _words(batch.columns[at])

    columns = {source.names[source.position(source.names[at])]: values(at) for at in others}
    for name, at in zip((recording, selection.group), marks, strict=True):
        if name and at is not None:
            columns[name if source.is_numbered else source.names[at]] = _words(source.plain(batch, at))
    require(columns, f"{source.path} has no column to learn from")
    words = None if label is None else _words(source.plain(batch, label))
    return FileSamples(columns, words, frozenset(source.names[at] for at in chosen))


def _check_classes_of_files(table: FileSamples, origin: object, label: str) -> None:
    assert table.words is not None and table.file_column
    classes = sorted(set(table.words.tolist()))
    files = len(set(table.columns[table.file_column].tolist()))
    rule = "a file's class is the name of its folder, or else its own name up to its first dot or trailing number"
    remedy = "sort the files into a folder for each class, or name the column of labels with --label"
    if label:
        notify(f"no file of {origin} has the column {label!r}; their columns are {listing(list(table.columns)[1:])}")
    require(len(classes) > 1, f"{rule}, so all of {origin} is of the class {classes[0]!r}; {remedy}")
    require(
        len(classes) <= 30 or 2 * len(classes) <= files,
        f"{rule}, which makes {len(classes):,} classes of {files:,} files, such as {listing(classes, 3)}; {remedy}",
    )
    notify(f"took the classes {listing(classes)} from the names of the files or their folders")


def _recordings(
    origin: Origin | Files, model: Model, scoring: Scoring, is_labelled: bool = False
) -> tuple[Recordings, FileSamples, Breaks]:
    """Return the channels, with 0 for those that are not read, the table that holds them, and its breaks."""
    window = model.window
    assert window
    read = partial(_read_to_score, model, scoring, isinstance(origin, Files))
    are_clips = bool(window.trigger) and is_labelled
    table = _read(origin, read, scoring.reading, set(model.features), are_clips, set(map(str, model.classes)))
    count = len(table.rows)
    rows = np.column_stack([table.columns.get(name, np.zeros(count)) for name in model.features])

    clocks = [name for name in window.clocks if name in table.columns and name != scoring.recording]
    stored = (table.file_column, scoring.recording, window.recording, *window.marks, scoring.by)
    marks = [name for name in dict.fromkeys(stored) if name and name in table.columns and name not in clocks]
    others = [name for name in table.columns if name not in (*model.features, *marks, *clocks)]
    breaks, stamped = find_breaks(table.columns, count, marks, clocks, others, window.length)
    require_rate_of_model(window.rate, scoring.rate, table.rate or stamped, origin)
    recordings = replace(breaks.recordings(model.features, rows), rate=window.rate)
    warn_of_units(model, recordings)
    return recordings, table, breaks


def _read_to_score(model: Model, scoring: Scoring, is_named: bool, source: Source, batch: Batch) -> FileSamples:
    """Read the channels that the model needs, and the columns at which the file may break."""
    window = model.window
    assert window
    if source.rate and len(source.names) != len(model.features):
        channels = counted(len(source.names), "channel")
        raise InputError(f"{source.path} has {channels}, but the model was trained on {len(model.features)}")
    is_bare = source.is_numbered and len(source.names) == len(model.features)  # so every column is a channel
    stored = [name for name in (window.recording, *window.marks, *window.clocks, scoring.by) if name and not is_bare]
    present = [name for name in stored if source.find(name) is not None]
    clocks = [name for name in present if name in window.clocks and name != scoring.recording]
    marks = [name for name in (scoring.recording, *present) if name and name not in clocks]
    columns = {name: _words(source.plain(batch, source.position(name))) for name in marks}
    label = _label_column(source, scoring.label, is_named)
    taken = {label, *(source.find(name) for name in (*marks, *clocks, *model.features))}
    likely = [name for name in source.names if may_break(name) and source.names.count(name) == 1]
    others = [name for name in likely if source.position(name) not in taken]
    decimal = source.decimal(batch, map(source.position, (*clocks, *others)))
    for name in (*clocks, *others):
        column = source.plain(batch, source.position(name))
        columns[name] = cells.parse_numbers(column, decimal)[0] if kinds.is_numeric(column, decimal) else _words(column)
    frame = ModelColumns(source, list(map(Column.number, model.features)), model.used_inputs).read(batch)
    columns |= {name: frame[name] for name in frame.columns}
    return FileSamples(columns, None if label is None else _words(source.plain(batch, label)))


def _words(column: Any) -> Array:
    """As `cells.texts`, but a word that repeats is held once."""
    coded = column.dictionary_encode(null_encoding="encode")
    return np.asarray(cells.texts(coded.dictionary)[coded.indices.to_numpy()])
