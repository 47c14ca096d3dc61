"""Reading a file to train on."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from pwl_export.errors import InputError, notify, require
from pwl_export.model import Frame
from pwl_export.model.limits import Array
from pwl_export.tables import cells, kinds
from pwl_export.tables.labels import typed_labels
from pwl_export.tables.source import Batch, ReadOptions, Source, open_source

_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_OR_ELSE = "or name the column in --categorical or --ignore"


@dataclass(frozen=True)
class Selection:
    """The user's say on the columns. Those named in `features` or `categorical` are never left out."""

    label: str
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


def read_training(path: Path, selection: Selection, options: ReadOptions) -> TrainingTable:
    with open_source(path, options) as source:
        label = source.position(selection.label)
        group = source.position(selection.group) if selection.group else None
        chosen, ignored, categorical = (
            _positions(source, names) for names in (selection.features, selection.ignore, selection.categorical)
        )
        require(label not in chosen | categorical, f"{selection.label!r} is the label, so it cannot be a feature")
        require(label != group, f"{selection.label!r} is the label, so it cannot be the group")
        require(group not in chosen, f"{selection.group!r} is the group, so it cannot be a feature")
        batch, words = labelled_rows(source, label)
    labels = typed_labels(words, source.names[label])
    require(
        len(set(words)) > 1,
        f"column {source.names[label]!r} holds only one class, {words[0]!r}; a classifier needs two",
    )

    candidates = sorted((chosen or set(range(len(source.names)))) - ignored - {label, group})
    decimal = options.decimal or cells.decimal_mark(source, [batch.columns[at] for at in candidates]) or "."
    columns, left_out = {}, []
    for at in candidates:
        name = source.names[at]
        if at not in chosen | categorical and not cells.is_plain(batch.columns[at]):
            left_out.append(f"{name!r} (it holds {batch.columns[at].type} values)")
            continue
        cells.require_plain(source, batch, at)
        values = _category(batch, at, decimal) if at in categorical else _column(source, batch, at, decimal)
        if not name:
            left_out.append(f"column {at + 1} (it has no name)")
        elif at not in chosen | categorical and (reason := kinds.reason_to_leave_out(name, values)):
            left_out.append(f"{name!r} ({reason})")
        else:
            columns[source.names[source.position(name)]] = values
            if at not in categorical and (doubt := kinds.doubt(values)):
                notify(f"column {name!r} {doubt}")
    shown = ", ".join(left_out[:12]) + f" and {len(left_out) - 12} more" * (len(left_out) > 12)
    require(columns, f"{path} has no column to learn from" + f"; left out: {shown}" * bool(left_out))
    if left_out:
        notify(f"left out {shown}; --features or --categorical keeps a column")
    as_categories = [source.names[at] for at in categorical if source.names[at] in columns]
    groups = None if group is None else np.array(list(map(str, batch.columns[group].to_pylist())))
    return TrainingTable(Frame(columns), labels, as_categories, groups)


def labelled_rows(source: Source, label: int) -> tuple[Batch, Array]:
    """All the rows that have a label, and the labels as they are spelt."""
    batches = list(source.batches)
    require(batches, f"{source.path} has a header but no rows")
    columns = [pa.concat_arrays(parts) for parts in zip(*(batch.columns for batch in batches), strict=True)]
    rows = np.concatenate([batch.rows for batch in batches])
    cells.require_plain(source, batches[0], label)
    words = cells.texts(columns[label], ())
    kept = np.flatnonzero(np.not_equal(words, np.array(None)))
    require(len(kept), f"the label column {source.names[label]!r} of {source.path} is empty")
    if len(kept) < len(rows):
        notify(f"left out {len(rows) - len(kept):,} of the {len(rows):,} rows of {source.path} for having no label")
    if len(kept) > 2 and _TOTAL.fullmatch(last := words[kept[-1]]) and (words == last).sum() == 1:
        notify(f"left out row {rows[kept[-1]]} of {source.path}, {last!r}, as a row of totals")
        kept = kept[:-1]
    if len(kept) == len(rows):
        return Batch(columns, rows), words
    return Batch([column.take(kept) for column in columns], rows[kept]), words[kept]


def _positions(source: Source, options: tuple[str, ...]) -> set[int]:
    """Each option is one column's name, or several with commas between."""
    names = [name for option in options for name in (option.split(",") if source.find(option) is None else [option])]
    return {source.position(name) for name in names}


def _column(source: Source, batch: Batch, at: int, decimal: str) -> Array:
    if source.names[at] and kinds.is_numeric(batch.columns[at], decimal):
        return cells.numbers(source, batch, at, decimal, f"; correct it, {_OR_ELSE}")
    words = kinds.category_words(batch.columns[at])
    if source.names[at] and (unit := kinds.shared_unit(words)):
        raise InputError(
            f"{source.path}: column {source.names[at]!r} holds numbers written with {unit!r}; "
            f"save them as plain numbers, as the exports will take them, {_OR_ELSE}"
        )
    return words


def _category(batch: Batch, at: int, decimal: str) -> Array:
    """Small integers stay numbers, so that callers pass 4 for the category 4. Codes such as 007 are text."""
    words = kinds.category_words(batch.columns[at])
    values, is_stray = cells.parse_numbers(pa.array([word or "" for word in words]), decimal)
    known = values[~np.isnan(values)]
    is_padded = any(word and word[0] == "0" and word[1:2].isdigit() for word in set(words))
    return words if is_stray.any() or is_padded or (np.abs(known) >= 2**24).any() or (known % 1).any() else values
