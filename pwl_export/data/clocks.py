"""Telling a recording's time stamps and row numbers from its channels, and finding where they jump."""

import re
from contextlib import suppress

import numpy as np

from pwl_export.data import kinds
from pwl_export.data.dates import DateReader, are_dates
from pwl_export.errors import InputError
from pwl_export.model.cells import as_numbers, as_text
from pwl_export.model.limits import Array

_TIME = "t|ts|time|date|clock|ticks?"
_UNIT = "in|of day|fine|unix|utc|s|secs?|(milli|micro|nano)?seconds?|[muµn]s(ec)?|nanos"
_STAMP_NAME = re.compile(
    r".*(time ?stamp|date ?time|\b(millis|micros)\b).*"
    rf"|((.* )?(stamps?|epoch|uptime|elapsed)|(unix ?)?({_TIME}))( ({_TIME}|{_UNIT}))*"
)
_COUNTER_NAME = re.compile(
    r"(seq|sequence|packet|frame|sample|index|idx|row|counter)( ?(id|no|nr|num|number|index))?|unnamed \d+"
)
# Such as host_time, but also cycle_time.
_DOUBTFUL_NAME = re.compile(rf"(.* ({_TIME})|{_UNIT})( ({_UNIT}))*|.*\b(stamps?|epoch|uptime|elapsed)\b.*")
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?(?:[.,:](\d+))?(?: ?([AaPp])\.?[Mm]\b)?")
_DAY = 86_400
_WRAP = 2.0**32  # a board's count of microseconds starts again after this many
_JUMP = 3  # times the longest of the usual steps
FEW_VALUES = 20  # a column that has no more is kept, unless it is constant or has one for nearly every row


def words_of(name: str) -> str:
    """Return the name in lower-case words, so that `hostTime(ms)` becomes `host time ms`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_named_as_stamp(name: str) -> bool:
    """Whether the name is surely that of a time stamp, in any table. A capital T is a temperature."""
    return name != "T" and bool(_STAMP_NAME.fullmatch(words_of(name)))


def is_named_as_clock(name: str) -> bool:
    """Whether the name may be that of a recording's time stamp or counter."""
    return is_named_as_stamp(name) or any(other.fullmatch(words_of(name)) for other in (_COUNTER_NAME, _DOUBTFUL_NAME))


def is_named_as_counter(name: str) -> bool:
    return bool(_COUNTER_NAME.fullmatch(words_of(name)))


def holds_numbers(values: Array) -> bool:
    return kinds.is_numeric(kinds.as_cells(values), ".") if values.dtype == object else values.dtype.kind not in "mM"


def as_times(name: str, values: Array) -> Array:
    """Return the column as numbers, with its missing values bridged. Text that holds no times gives zeros."""
    if holds_numbers(values):
        times = as_numbers(values, name)
        has_wrapped = np.abs(np.diff(times, prepend=times[:1]) + _WRAP) < _WRAP / 1_000
        times = times + _WRAP * has_wrapped.cumsum()
    elif values.dtype == object:
        times = _seconds(name, as_text(values))
    else:
        times = np.where(np.isnat(values), np.nan, values.astype(np.int64))
    known = np.flatnonzero(np.isfinite(times))
    return np.interp(np.arange(len(times)), known, times[known]) if len(known) else np.zeros(len(times))


def is_clock(name: str, values: Array, times: Array, edges: Array) -> bool:
    """Whether the column counts the rows, or is named or written as a time and runs one way."""
    steps = np.delete(np.diff(times), edges[1:-1] - 1)
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    often = 0.01 * len(steps)
    if re.fullmatch(r"column\d+", name) and rises > 0.97 * len(steps):  # it has no name to go by
        return True
    if holds_numbers(values) and not is_named_as_stamp(name):
        may_be_few = words_of(name).startswith(("seq", "packet"))  # these wrap round, and no sensor is called so
        if not is_named_as_clock(name) or (len(np.unique(times)) <= FEW_VALUES and not may_be_few):
            return bool(np.sum(steps == 1) > 0.9 * len(steps))
        if not is_named_as_counter(name):
            return bool(rises > 5 * falls + often)
    return bool(times.any() and (rises >= 5 * falls or falls > 5 * rises + often))


def jumps(name: str, times: Array, edges: Array, length: int) -> Array:
    """Return the samples that come much later than the one before, or long before it. `length` is a window's."""
    steps = np.diff(times, prepend=times[0])
    steps[edges[:-1]] = 0
    is_field = re.search("seq|packet|count|frame|ms|milli|sec", name.lower()) and np.mean(steps < 0) > 1 / length
    is_register = re.search("seq|packet|count", name.lower()) and np.log2(np.ptp(times) + 1) % 1 == 0
    if is_field or is_register:  # it wraps round, which loses no sample
        steps = np.where(steps < -np.ptp(times) / 2, steps + np.ptp(times) + 1, steps)
    # Samples may arrive in bursts, so a step that comes more than once a window is usual. So is a coarse clock's tick.
    burst = np.quantile(steps, 1 - 1 / min(length, 50), method="lower")
    tick = np.quantile(steps[steps > 0], 0.25, method="lower") if steps.max() > 0 else 0
    return np.flatnonzero(np.abs(steps) > _JUMP * max(burst, tick))


def _seconds(name: str, words: Array) -> Array:
    """Return dates, times of day, or both, in seconds. Other text gives zeros."""
    times = [_TIME_OF_DAY.search(word or "") for word in words.tolist()]
    seconds = np.array([_since_midnight(time) if time else np.nan for time in times])
    readings = []
    for order in ("dmy", "mdy") if are_dates(words) else ():
        with suppress(InputError):
            readings.append(DateReader(name, order).days(words))
    if readings:  # of two orders that both fit, the wrong one makes months out of days
        return np.asarray(_DAY * min(readings, key=np.nanstd) + np.nan_to_num(seconds))
    known = np.isfinite(seconds)
    if known.mean() < 0.9:
        return np.zeros(len(words))
    # With no date that can be read, a day has passed where the text around the time changes, or else at midnight.
    around = np.array([time.string.replace(time[0], "") for time in times if time], dtype=object)
    is_next_day = (around[1:] != around[:-1]) | (np.diff(seconds[known]) < -0.9 * _DAY)
    seconds[known] += _DAY * np.r_[0, is_next_day.cumsum()]
    return seconds


def _since_midnight(time: re.Match[str]) -> float:
    hours, minutes, seconds, fraction, half = time.groups()
    if fraction and not seconds:  # a spreadsheet shows 12:34.5 for minutes and seconds
        hours, minutes, seconds = "0", hours, minutes
    hour = int(hours) % 12 + 12 * (half in "Pp") if half else int(hours)
    return 3_600 * hour + 60 * int(minutes) + float(f"{seconds or 0}.{fraction or 0}")
