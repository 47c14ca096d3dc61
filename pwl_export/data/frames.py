"""Typing the columns of a caller's data frame, by the same rules as those of a file."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa

from pwl_export.data import kinds
from pwl_export.data.dates import are_dates, as_datetimes, tell_of_databases
from pwl_export.errors import InputError, notify, require
from pwl_export.model import Frame
from pwl_export.model.cells import as_numbers, as_text
from pwl_export.model.dates import as_days
from pwl_export.model.limits import Array

_OR_ELSE = "or name the column in `categorical`"
_SEPARATORS = (
    "; a frame takes plain numbers, with no thousands separator or decimal comma, so pass `thousands=` or `decimal=` "
    f"to read_csv, {_OR_ELSE}"
)


def is_declared_categorical(column: Any) -> bool:
    """Return whether a pandas or polars column's own type says so."""
    return str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum", "interval", "dictionary"))


def typed_frame(frame: Frame, categorical: Collection[str], declared: Collection[str] = ()) -> Frame:
    """Return each column as numbers, as dates, or as text with None for missing values.

    In the `declared` categories, no word is missing.
    """
    texts = {name: kinds.as_cells(frame[name]) for name in frame.columns if _has_words(frame[name])}
    untyped = [name for name in frame.columns if name not in categorical and name not in declared]
    is_typed = kinds.types_are_meant([texts.get(name, pa.array([0])) for name in untyped], ".")
    columns = {}
    for name in frame.columns:
        values = frame[name]
        if name in declared and name in texts:
            columns[name] = _words(values)
        elif name in categorical and name in texts:
            columns[name] = kinds.without_missing_words(_words(values))
        elif name not in untyped:
            columns[name] = kinds.named_categories(name, as_text(values), ".")
        elif name in texts and kinds.holds_amounts(texts[name], ".", is_typed):
            columns[name] = _numbers_in_text(name, values)
        elif are_dates(values):
            columns[name] = _dates(name, values)
        elif name in texts:
            columns[name] = kinds.text_categories(name, _words(values), _OR_ELSE)
            if doubt := kinds.doubt(columns[name]):
                notify(f"column {name!r} {doubt}")
        else:
            require(values.dtype.kind != "m", f"column {name!r} holds durations; turn it into numbers, such as days")
            columns[name] = as_numbers(values, name, f"; turn it into numbers, {_OR_ELSE}")
    return Frame(columns)


def _has_words(values: Array) -> bool:
    return values.dtype == object and any(isinstance(value, str) and value for value in values)


def _words(values: Array) -> Array:
    """Return each text with its commonest padding, since an ONNX graph knows few spellings but a level's own."""
    words = as_text(values).tolist()
    commonest: dict[str, str | None] = {"": None}
    for word, _ in Counter(filter(None, words)).most_common():
        commonest.setdefault(word.strip(), word)
    return np.array([commonest[(word or "").strip()] for word in words], dtype=object)


def _numbers_in_text(name: str, values: Array) -> Array:
    has_separators = any(re.search(r"\d[,'\u2019\s]\d|\.\d{3}\.\d", word or "") for word in set(as_text(values)))
    numbers = as_numbers(values, name, _SEPARATORS if has_separators else f"; correct it, {_OR_ELSE}")
    notify(f"column {name!r} is held as text, and was read as numbers; `categorical` makes it categories")
    return numbers


def _dates(name: str, values: Array) -> Array:
    try:
        days = as_days(values, name)
    except InputError as error:
        raise InputError(f"{error}; give it a date type, as pandas.to_datetime does, {_OR_ELSE}") from None
    tell_of_databases(name, values)
    return as_datetimes(days)
