"""Dates, which every target takes as a count of days since 1 January 1970."""

import datetime
import re
from numbers import Real
from typing import Any

import numpy as np

from pwl_export.errors import InputError
from pwl_export.model.cells import NUMERIC_MISSING_WORDS, is_missing
from pwl_export.model.limits import Array

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d($|[ T]\d)")
_EPOCH = datetime.date(1970, 1, 1)
FIRST_SPELT_DAY, LAST_SPELT_DAY = -354_285, 2_932_896  # the years 1000 to 9999, which every database holds


def as_days(values: Array, name: str) -> Array:
    """A column of dates as float64, with NaN for missing values. A time of day is dropped; a number counts days."""
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    if values.dtype.kind == "M":
        return np.where(np.isnat(values), np.nan, values.astype("datetime64[D]").astype(np.float64))
    days = {value: _day(value, name) for value in set(values.tolist())}
    return np.array([days.get(value, np.nan) for value in values.tolist()], dtype=np.float64)


def spelt_dates(days: Array) -> Array:
    """As text, with None for missing values."""
    whole = np.clip(np.floor(np.nan_to_num(days)), FIRST_SPELT_DAY, LAST_SPELT_DAY).astype(np.int64)
    return np.where(np.isnan(days), np.array(None), whole.astype("datetime64[D]").astype(str).astype(object))


def _day(value: Any, name: str) -> float:
    if is_missing(value) or (isinstance(value, str) and value.strip().lower() in NUMERIC_MISSING_WORDS):
        return np.nan
    if isinstance(value, Real):
        return float(value)
    text = str(value).strip()
    try:
        return (datetime.date.fromisoformat(text[:10] if ISO_DATE.match(text) else "") - _EPOCH).days
    except ValueError:
        raise InputError(f"column {name!r} holds {value!r:.60} where a date such as 2024-03-31 belongs") from None
