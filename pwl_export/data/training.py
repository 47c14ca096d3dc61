"""Reading a file to train on."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from pwl_export.data import cells, kinds, usefulness
from pwl_export.data.dates import DateReader, are_dates, as_datetimes, tell_of_databases
from pwl_export.data.formats.batch import Batch
from pwl_export.data.formats.query import Origin
from pwl_export.data.formats.source import ReadOptions, Source, open_source
from pwl_export.data.keys import read_key, repeating_identifier
from pwl_export.data.labels import label_words, typed_labels
from pwl_export.data.totals import ends_in_totals
from pwl_export.errors import InputError, notify, require
from pwl_export.model import Frame
from pwl_export.model.deriving import checked_formulas
from pwl_export.model.formulas import operands, parse
from pwl_export.model.frame import Key, Names, listing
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
    time: str | None = None
    derive: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingTable:
    """Typed rows with their labels, and the other columns that say how to split them."""

    features: Frame
    labels: Array
    categorical: list[str]
    groups: Key | None = None
    times: Key | None = None  # the column that the user named, or else the table's first column of dates
    label: str = ""  # the name of its column
    left_out: dict[str, str] = field(default_factory=dict)  # the reason for each of the other columns
    hidden: tuple[str, ...] = ()  # those of the features that are not learned from, though a formula may read them

    def take(self, rows: Array) -> "TrainingTable":
        return replace(
            self,
            features=self.features.take(rows),
            labels=self.labels[rows],
            groups=self.groups and self.groups.take(rows),
            times=self.times and self.times.take(rows),
        )


def read_training(path: Origin, selection: Selection, options: ReadOptions) -> TrainingTable:
    with open_source(path, options, [selection.label]) as source:
        label = source.position(selection.label)
        group = source.position(selection.group) if selection.group else None
        time = source.position(selection.time) if selection.time else None
        formulas = checked_formulas(selection.derive, list(filter(None, source.names)))
        named = [name for name in operands(map(parse, formulas.values())) if name not in formulas]
        needed = set(map(source.position, named))
        require(label not in needed, f"{selection.label!r} is the label, so no formula can use it")
        chosen = positions(source, selection.features, besides=formulas)
        ignored = positions(source, selection.ignore, besides=formulas)
        require(not _among(formulas, selection.categorical), "a derived column holds numbers, and never categories")
        categorical = positions(source, selection.categorical)
        require(label not in chosen | categorical, f"{selection.label!r} is the label, so it cannot be a feature")
        require(label != group, f"{selection.label!r} is the label, so it cannot be the group")
        require(label != time, f"{selection.label!r} is the label, so it cannot be the time")
        require(group not in chosen, f"{selection.group!r} is the group, so it cannot be a feature")
        batch, words = labelled_rows(source, label)
    labels = typed_labels(words, source.names[label])
    require(
        len(set(labels)) > 1,
        f"column {source.names[label]!r} holds only one class, {words[0]!r}; a classifier needs two",
    )

    others = [at for at in range(len(source.names)) if at != label]
    reasons = {at: "it is not among the chosen columns" for at in others if selection.features and at not in chosen}
    reasons |= dict.fromkeys(ignored - {label}, "it was to be ignored")
    times = None
    if time is not None:
        times = read_key(source, batch, time)
        if times.values.dtype.kind != "M":  # a date still has a weekday and a month to learn from
            reasons[time] = "it is the time"
    if group is not None:
        reasons[group] = "it is the group"
    hidden = tuple(source.names[at] for at in sorted(needed) if at in reasons)
    wanted = _among(formulas, selection.features) if selection.features else set(formulas)
    hidden += tuple(name for name in formulas if name not in wanted - _among(formulas, selection.ignore))
    reasons = {at: reason for at, reason in reasons.items() if at not in needed}
    candidates = [at for at in others if at not in reasons]
    _check_width(source, batch, candidates)
    columns, useless = _columns(source, batch, candidates, chosen | categorical | needed, categorical)
    reasons |= useless

    if group is None:
        groups = _repeating_identifier(source, batch, reasons)
    else:
        groups = Key(source.names[group], np.array(list(map(str, batch.columns[group].to_pylist()))))
    return TrainingTable(
        features=Frame(columns),
        labels=labels,
        categorical=[source.names[at] for at in categorical if source.names[at] in columns],
        groups=groups,
        times=times or first_dates(Frame(columns)) or dates_among(source, batch, sorted(reasons)),
        label=source.names[label],
        left_out={source.names[at] or f"column {at + 1}": reasons[at] for at in sorted(reasons)},
        hidden=hidden,
    )


def first_dates(rows: Frame) -> Key | None:
    """Return the first column of dates that most rows have."""
    keys = (Key(name, rows[name]) for name in rows.columns)
    return next(filter(_dates_most_rows, keys), None)


def _dates_most_rows(key: Key) -> bool:
    return key.values.dtype.kind == "M" and bool(np.isnat(key.values).mean() < 0.5)


def dates_among(source: Source, batch: Batch, columns: list[int]) -> Key | None:
    """Return the first of these columns that dates most rows, though it is not learned from."""
    for at in columns:
        with suppress(InputError):  # a column that nobody asked for must not stop the work
            if not cells.is_number(batch.columns[at]) and are_dates(cells.texts(source.plain(batch, at)[:200])):
                key = read_key(source, batch, at)
                if _dates_most_rows(key):
                    return key
    return None


def _repeating_identifier(source: Source, batch: Batch, reasons: dict[int, str]) -> Key | None:
    """Return the identifier whose values repeat most, whether it was found to be one or the user left it out."""
    repeating = []
    for at, reason in sorted(reasons.items()):
        name = source.names[at]
        is_found = reason.startswith(usefulness.IDENTIFIER)
        if is_found or (usefulness.is_named_as_id(name) and cells.is_plain(batch.columns[at])):
            words = cells.texts(batch.columns[at])
            is_identifier = is_found or usefulness.reason_to_leave_out(name, words) == usefulness.IDENTIFIER
            if is_identifier and (groups := repeating_identifier(name, words)):
                repeating.append(groups)
    return min(repeating, key=lambda groups: len(np.unique(groups.values)), default=None)


def all_rows(source: Source) -> Batch:
    batches = list(source.batches)
    require(batches, f"{source.path} has a header but no rows")
    return Batch.concatenate(batches)


def labelled_rows(source: Source, label: int, classes: Collection[str] = ()) -> tuple[Batch, Array]:
    """Return all the rows that have a label, and the labels as they are spelt. The `classes` are known to be labels."""
    batch = all_rows(source)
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


def positions(source: Source, options: tuple[str, ...], besides: Collection[str] = ()) -> set[int]:
    """Return the columns that the options name. Each option is one name, or several with commas between.

    The names `besides` are no columns of the file, and are passed over.
    """
    names = [name for option in options for name in ([option] if source.find_all(option) else option.split(","))]
    names = [name for name in names if not Names(besides).find(name)]
    return {at for name in names for at in source.find_all(name) or [source.position(name)]}


def _among(names: Collection[str], options: tuple[str, ...]) -> set[str]:
    """Return those of the names that the options give."""
    given = (name for option in options for name in (option, *option.split(",")))
    return set(filter(None, map(Names(names).find, given)))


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
) -> tuple[dict[str, Array], dict[int, str]]:
    """Return the typed columns by their names, and the reason for each that is left out by its position."""
    decimal = source.decimal(batch, candidates)
    untyped = [batch.columns[at] for at in candidates if at not in categorical]
    source.mark.check_evidence(untyped)
    is_typed = source.delimiter is None and kinds.types_are_meant(untyped, decimal)
    columns = {}
    reasons = {}
    could_stay = []
    for at in candidates:
        name, found = source.names[at], batch.columns[at]
        if not name or not (at in asked_for or cells.is_plain(found)):
            reasons[at] = f"it holds {found.type} values" if name else "it has no name"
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
            reasons[at] = reason
            if reason not in (usefulness.CONSTANT, usefulness.EMPTY):
                could_stay.append(name)
            continue
        columns[source.names[source.position(name)]] = values  # which refuses a name that two columns have
        if words is not None and values.dtype.kind == "M":
            tell_of_databases(name, words)
        if at not in categorical and (doubt := kinds.doubt(values)):
            notify(f"column {name!r} {doubt}")
    _tell_of_left_out(source, bool(columns), reasons, could_stay)
    return columns, reasons


def _tell_of_left_out(source: Source, has_columns: bool, reasons: dict[int, str], could_stay: list[str]) -> None:
    names = {at: repr(source.names[at]) if source.names[at] else f"column {at + 1}" for at in reasons}
    left_out = [f"{names[at]} ({reason})" for at, reason in reasons.items()]
    shown = ", ".join(left_out[:12])
    if len(left_out) > 12:
        shown += f" and {len(left_out) - 12} more"
    if could_stay:
        shown += f"; to keep {listing(could_stay, 3)}, list every column to use in --features"
    require(has_columns, f"{source.path} has no column to learn from" + (f"; left out: {shown}" if shown else ""))
    if left_out:
        notify(f"left out {shown}")
