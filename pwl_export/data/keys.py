"""Reading a column by which rows are split or reported: a time, a segment, or an identifier that repeats."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from pwl_export.data import cells, kinds
from pwl_export.data.dates import DateReader, are_dates, as_datetimes
from pwl_export.data.formats.batch import Batch
from pwl_export.data.formats.source import Source
from pwl_export.errors import InputError
from pwl_export.model.cells import as_numbers, as_text
from pwl_export.model.frame import Key, Names, as_array, column_keys, listing
from pwl_export.model.limits import Array

_CLOCK = re.compile(r"[ T,](\d\d?):(\d\d)(?::(\d\d))?[.\d]* ?([ap]m)?", re.IGNORECASE)


def read_key(source: Source, batch: Batch, at: int) -> Key:
    """Read one of a file's columns as numbers, as times or as text."""
    name = source.names[at]
    found = source.plain(batch, at)
    decimal = source.decimal(batch, [at])
    if kinds.holds_amounts(found, decimal, is_typed=False):
        return Key(name, source.numbers(batch, at, decimal))
    return _key_of_words(name, cells.texts(found), source.date_order)


def key_of_column(X: Any, name: str, option: str) -> Key:
    return typed_key(*named_column(X, name, option))


def named_column(X: Any, name: str, option: str) -> tuple[str, Array]:
    """Return the column of a caller's data frame that an option names, with its name as the frame spells it."""
    keys = column_keys(X) or {}
    found = Names(keys).find(name) if isinstance(name, str) else None
    if found is None:
        columns = f"the columns are {listing(list(keys))}" if keys else "X has no named columns"
        raise InputError(f"{option} names {name!r:.60}, but {columns}")
    return found, as_array(X[keys[found]])


def typed_key(name: str, values: Array) -> Key:
    if values.dtype.kind == "M":
        return Key(name, values.astype("datetime64[s]"))
    if values.dtype.kind != "b" and not any(isinstance(value, str) for value in values.tolist()):
        with suppress(InputError):
            return Key(name, as_numbers(values, name))
    return _key_of_words(name, as_text(values), None)


def repeating_identifier(name: str, words: Array) -> Key | None:
    """Return the identifier as groups, if any of its values repeats. A row that has none is a group of its own."""
    words = kinds.without_missing_words(words)
    is_known = np.not_equal(words, np.array(None))
    distinct, groups = np.unique(words[is_known].astype(str), return_inverse=True)
    if len(distinct) == len(groups):
        return None
    values = len(distinct) + np.arange(len(words))
    values[is_known] = groups
    return Key(name, values)


def _key_of_words(name: str, words: Array, date_order: str | None) -> Key:
    if not are_dates(words):
        return Key(name, kinds.without_missing_words(words))
    days = as_datetimes(DateReader(name, date_order).days(words))
    seconds = {word: _seconds_into_day(word) for word in set(words.tolist())}
    return Key(name, days + np.array([seconds[word] for word in words.tolist()], dtype="timedelta64[s]"))


def _seconds_into_day(word: str | None) -> int:
    clock = _CLOCK.search(word or "")
    if not clock:
        return 0
    hours, minutes, seconds = (int(part or 0) for part in clock.groups()[:3])
    if clock[4]:
        hours = hours % 12 + (12 if clock[4].lower() == "pm" else 0)
    return 3_600 * hours + 60 * minutes + seconds
