"""Reading a file to train on."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pwl_export.data import cells, kinds, usefulness
from pwl_export.data.dates import DateReader, are_dates, as_datetimes, tell_of_databases
from pwl_export.data.formats.batch import Batch
from pwl_export.data.formats.query import Origin
from pwl_export.data.formats.source import ReadOptions, Source, open_source
from pwl_export.data.labels import label_words, typed_labels
from pwl_export.data.totals import ends_in_totals
from pwl_export.errors import notify, require
from pwl_export.model import Frame
from pwl_export.model.frame import listing
from pwl_export.model.limits import MAX_FEATURES, Array

_OR_ELSE = "or name the column in --categorical or --ignore"


@dataclass(frozen=True)
class Selection:
    """The user's say on the columns. Those named in `features` or `categorical` are never left out."""

    label: str = ""
    features: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    group: str | None = None


@dataclass(frozen=True)
class TrainingTable:
    features: Frame
    labels: Array
    categorical: list[str]
    groups: Array | None


def read_training(path: Origin, selection: Selection, options: ReadOptions) -> TrainingTable:
    with open_source(path, options, [selection.label]) as source:
        label = source.position(selection.label)
        group = source.position(selection.group) if selection.group else None
        chosen, ignored, categorical = (
            positions(source, names) for names in (selection.features, selection.ignore, selection.categorical)
        )
        require(label not in chosen | categorical, f"{selection.label!r} is the label, so it cannot be a feature")
        require(label != group, f"{selection.label!r} is the label, so it cannot be the group")
        require(group not in chosen, f"{selection.group!r} is the group, so it cannot be a feature")
        batch, words = labelled_rows(source, label)
    labels = typed_labels(words, source.names[label])
    require(
        len(set(labels)) > 1,
        f"column {source.names[label]!r} holds only one class, {words[0]!r}; a classifier needs two",
    )

    candidates = sorted((chosen or set(range(len(source.names)))) - ignored - {label, group})
    _check_width(source, batch, candidates)
    columns = _columns(source, batch, candidates, chosen | categorical, categorical)
    as_categories = [source.names[at] for at in categorical if source.names[at] in columns]
    groups = None if group is None else np.array(list(map(str, batch.columns[group].to_pylist())))
    return TrainingTable(Frame(columns), labels, as_categories, groups)


def labelled_rows(source: Source, label: int, classes: Collection[str] = ()) -> tuple[Batch, Array]:
    """Return all the rows that have a label, and the labels as they are spelt. The `classes` are known to be labels."""
    batches = list(source.batches)
    require(batches, f"{source.path} has a header but no rows")
    batch = Batch.concatenate(batches)
    given = cells.texts(source.plain(batch, label))
    words = label_words(given, classes)
    kept = np.not_equal(words, np.array(None))
    require(kept.any(), f"the label column {source.names[label]!r} of {source.path} is empty")
    if not kept.all():
        missing_words = sorted(set(given[~kept]) - {None})
        meaning = (
            f"; {listing(missing_words)} means a missing value, so rename it if it is a class" if missing_words else ""
        )
        notify(f"left out {(~kept).sum():,} of the {len(kept):,} rows of {source.path} for having no label{meaning}")
    batch, words = batch.take(kept), words[kept]
    if words[-1] not in classes and ends_in_totals(batch, label, source.mark.shown or "."):
        notify(f"left out row {batch.rows[-1]} of {source.path}, as a row of totals")
        return batch.take(batch.rows < batch.rows[-1]), words[:-1]
    return batch, words


def positions(source: Source, options: tuple[str, ...]) -> set[int]:
    """Return the columns that the options name. Each option is one name, or several with commas between."""
    names = [name for option in options for name in ([option] if source.find_all(option) else option.split(","))]
    return {at for name in names for at in source.find_all(name) or [source.position(name)]}


def _check_width(source: Source, batch: Batch, candidates: list[int]) -> None:
    """Refuses far too many columns before the slow work of typing each."""
    if len(candidates) > MAX_FEATURES:
        named = (batch.columns[at] for at in candidates if not usefulness.is_suspect_name(source.names[at]))
        count = sum(cells.is_plain(column) and len(column.unique()) > 1 for column in named)
        require(
            count <= MAX_FEATURES,
            f"the columns make at least {count:,} features; the limit is {MAX_FEATURES:,}; pick some with --features",
        )


def _columns(
    source: Source, batch: Batch, candidates: list[int], asked_for: set[int], categorical: set[int]
) -> dict[str, Array]:
    decimal = source.decimal(batch, candidates)
    untyped = [batch.columns[at] for at in candidates if at not in categorical]
    source.mark.check_evidence(untyped)
    is_typed = source.delimiter is None and kinds.types_are_meant(untyped, decimal)
    columns, left_out, could_stay = {}, [], []
    for at in candidates:
        name, found = source.names[at], batch.columns[at]
        if not name or not (at in asked_for or cells.is_plain(found)):
            left_out.append(f"{name!r} (it holds {found.type} values)" if name else f"column {at + 1} (it has no name)")
            continue
        words = None
        if at in categorical:
            mark = decimal if cells.is_text(found) else "."
            values = kinds.named_categories(name, cells.texts(source.plain(batch, at)), mark)
        elif kinds.holds_amounts(source.plain(batch, at), decimal, is_typed):
            values = source.numbers(batch, at, decimal, f"; correct it, {_OR_ELSE}")
        elif are_dates(words := cells.texts(found)):
            values = as_datetimes(DateReader(name, source.date_order).days(words, f"; correct it, {_OR_ELSE}"))
        else:
            values = kinds.text_categories(name, words, _OR_ELSE)
        if at not in asked_for and (reason := usefulness.reason_to_leave_out(name, values, words)):
            left_out.append(f"{name!r} ({reason})")
            if reason not in (usefulness.CONSTANT, usefulness.EMPTY):
                could_stay.append(name)
            continue
        columns[source.names[source.position(name)]] = values  # which refuses a name that two columns have
        if words is not None and values.dtype.kind == "M":
            tell_of_databases(name, words)
        if at not in categorical and (doubt := kinds.doubt(values)):
            notify(f"column {name!r} {doubt}")
    _tell_of_left_out(source, bool(columns), left_out, could_stay)
    return columns


def _tell_of_left_out(source: Source, has_columns: bool, left_out: list[str], could_stay: list[str]) -> None:
    shown = ", ".join(left_out[:12])
    if len(left_out) > 12:
        shown += f" and {len(left_out) - 12} more"
    if could_stay:
        shown += f"; to keep {listing(could_stay, 3)}, list every column to use in --features"
    require(has_columns, f"{source.path} has no column to learn from" + (f"; left out: {shown}" if shown else ""))
    if left_out:
        notify(f"left out {shown}")
