"""Telling a column of dates, and reading the ways in which files write them."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

import numpy as np

from pwl_export.errors import InputError, notify, require
from pwl_export.model.cells import NUMERIC_MISSING_WORDS, as_text
from pwl_export.model.dates import ISO_DATE, as_days
from pwl_export.model.limits import Array

_PLAIN_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%A, %B %d, %Y"),
)
_FORMATS = {
    "dmy": ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", *_PLAIN_FORMATS),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", *_PLAIN_FORMATS),
}
_TIME_OF_DAY = re.compile(r"[ T,]+\d\d?:\d\d.*")
_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$")
_UNCLEAR_CENTURY = range(2040, 2069)  # programs differ on whether such a year of two digits is in this one
_SAMPLE = 200


def are_dates(values: Array) -> bool:
    """Return whether the column is of a date type, or most of its words are dates."""
    if values.dtype.kind != "O":
        return values.dtype.kind == "M"
    words = _distinct(as_text(values[:: 1 + len(values) // _SAMPLE])) or _distinct(as_text(values))
    likely = {word for word in words if re.search(r"\d.+\d\d", word) and len(word) < 50}
    others = {word for word in likely if not ISO_DATE.match(word)}
    count = len(likely - others) + max(len(_in_iso(others, order)) for order in _FORMATS)
    return 2 * count > len(words)


def tell_of_databases(name: str, values: Array) -> None:
    """Point out dates that a database would read otherwise, if they were loaded as they are."""
    sample = _distinct(as_text(values[:_SAMPLE]))
    if not all(ISO_DATE.match(word.strip()) for word in sample):
        notify(f"SQL gives no class to dates written as in {name!r}; load them as dates, or as text like 2024-03-31")
    elif any(map(_ZONE.search, sample)):
        notify(f"column {name!r} gives the day in its own zone; in a database, set the session's zone to match")


def as_datetimes(days: Array) -> Array:
    whole = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]")
    return np.where(np.isnan(days), np.datetime64("NaT", "D"), whole)


class DateReader:
    """Reads one column of a file. Its own values tell whether the day or the month is first, unless `order` does."""

    def __init__(self, name: str, order: str | None) -> None:
        self._name = name
        self._orders = [order] if order else list(_FORMATS)

    def days(self, words: Array, advice: str = "") -> Array:
        """Return each date as a count of days since 1970, or NaN for a missing value."""
        others = {word for word in _distinct(words) if not ISO_DATE.match(word)}
        readings = {order: _in_iso(others, order) for order in self._orders}
        most = max(map(len, readings.values()))
        self._orders = [order for order, dates in readings.items() if len(dates) == most]
        dates, rival = readings[self._orders[0]], readings[self._orders[-1]]
        doubtful = min((word for word in dates if dates[word] != rival.get(word, dates[word])), default=None)
        require(
            doubtful is None,
            f"in column {self._name!r}, {doubtful!r} could start with the day or with the month; "
            "pass --date-order dmy or --date-order mdy",
        )
        try:
            return as_days(np.array([dates.get(word, word) for word in words.tolist()], dtype=object), self._name)
        except InputError as error:
            raise InputError(f"{error}{advice}") from None


def _distinct(words: Array) -> set[str]:
    return {word for word in set(words.tolist()) if word and word.strip().lower() not in NUMERIC_MISSING_WORDS}


def _in_iso(words: Collection[str], order: str) -> dict[str, str]:
    """Return the words that are dates in this order, each with its spelling as in 2024-03-31."""
    date_parts = {word: _TIME_OF_DAY.sub("", word.strip()) for word in words}
    unread, spelt = set(date_parts.values()), {}
    for form in _FORMATS[order]:
        for part in unread:
            with suppress(ValueError):
                date = datetime.strptime(part, form).date()
                if "%y" not in form or date.year not in _UNCLEAR_CENTURY:
                    spelt[part] = date.isoformat()
        unread -= spelt.keys()
    return {word: spelt[part] for word, part in date_parts.items() if part in spelt}
