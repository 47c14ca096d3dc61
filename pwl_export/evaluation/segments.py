"""Putting rows in the order of time, and parting them into periods or other segments to report on."""

import re
from collections import Counter

import numpy as np

from pwl_export.errors import InputError
from pwl_export.model.cells import as_word
from pwl_export.model.frame import Key, spare_name
from pwl_export.model.limits import Array

MISSING, OTHERS = "(missing)", "(the others)"

_FEWEST, _MOST = 3, 24  # segments
_RANGES = 5
_PERIOD = re.compile(r"(\d{4})[-/. ]?[QWMH]?(\d\d?)", re.IGNORECASE)


def time_order(times: Key) -> Array:
    """Return a number for each row that rises with its time, and NaN where it has none."""
    values = times.values
    if values.dtype.kind == "M":
        return np.where(np.isnat(values), np.nan, values.astype("datetime64[s]").astype(np.float64))
    if values.dtype != object:
        return values.astype(np.float64)
    order: dict[str | None, float] = {None: np.nan}
    for word in sorted(set(values.tolist()) - {None}):
        period = _PERIOD.fullmatch(word)
        if not period:
            raise InputError(
                f"column {times.name!r} holds {word!r:.60}, which is no time; "
                "`time` takes dates, numbers, or periods such as 2024-03 and 2024Q1"
            )
        order[word] = 100 * int(period[1]) + int(period[2])
    return np.array([order[word] for word in values.tolist()], dtype=np.float64)


def span_of(times: Key) -> str:
    """Return the first and the last time, in words."""
    order = time_order(times)
    first, last = (_spelt(times.values[at]) for at in (np.nanargmin(order), np.nanargmax(order)))
    return first if first == last else f"{first} to {last}"


def segments_of(key: Key) -> dict[str, Array]:
    """Return the positions of each segment's rows, by its name. Dates make periods, and many numbers make ranges."""
    values = key.values
    is_missing = np.equal(values, np.array(None)) if values.dtype == object else np.isnan(values)
    known = np.flatnonzero(~is_missing)
    segments = {}
    if len(known):
        part = {"M": _periods, "O": _categories}.get(values.dtype.kind, _ranges)
        names, positions = part(values[known])
        segments = {name: known[positions == at] for at, name in enumerate(names)}
    if is_missing.any():
        segments[spare_name(MISSING, segments)] = np.flatnonzero(is_missing)
    return segments


def _periods(times: Array) -> tuple[list[str], Array]:
    """Take months, unless they are too few or too many."""
    months = times.astype("datetime64[M]")
    if len(np.unique(months)) > _MOST:
        first_months = months - months.astype(np.int64) % 3
        quarters, positions = np.unique(first_months, return_inverse=True)
        if len(quarters) <= _MOST:
            return [f"{str(one)[:4]}Q{one.astype(np.int64) % 12 // 3 + 1}" for one in quarters], positions
        return _each(times.astype("datetime64[Y]"), "{}")
    days = times.astype("datetime64[D]")
    mondays = days - (days.astype(np.int64) + 3) % 7
    for starts, form in ((months, "{}"), (mondays, "week of {}"), (days, "{}")):
        if len(np.unique(starts)) >= _FEWEST:
            return _each(starts, form)
    return _each(times.astype("datetime64[h]"), "{}:00") if (times != days).any() else _each(days, "{}")


def _each(starts: Array, form: str) -> tuple[list[str], Array]:
    distinct, positions = np.unique(starts, return_inverse=True)
    return [form.format(start).replace("T", " ") for start in distinct], positions


def _categories(words: Array) -> tuple[list[str], Array]:
    counts = Counter(words.tolist())
    names = sorted(word for word, _ in counts.most_common(_MOST))
    position = {word: at for at, word in enumerate(names)}
    positions = np.array([position.get(word, len(names)) for word in words.tolist()])
    return ([*names, spare_name(OTHERS, names)] if len(counts) > _MOST else names), positions


def _ranges(numbers: Array) -> tuple[list[str], Array]:
    distinct, positions = np.unique(numbers, return_inverse=True)
    if len(distinct) <= _MOST:
        return list(map(_spelt, distinct)), positions
    cuts = np.quantile(numbers, np.arange(1, _RANGES) / _RANGES, method="lower")
    ranges, positions = np.unique(np.searchsorted(cuts, numbers), return_inverse=True)
    return [span_of(Key("", numbers[positions == at])) for at in range(len(ranges))], positions


def _spelt(value: object) -> str:
    if isinstance(value, np.datetime64):
        return str(value.astype("datetime64[s]")).removesuffix("T00:00:00").replace("T", " ")
    return str(as_word(value))
