"""Telling a recording's time stamps and row numbers from its channels, and finding where they jump."""

import re

import numpy as np

from pwl_export.model.cells import as_numbers, as_text
from pwl_export.model.limits import Array
from pwl_export.tables import kinds

_TIME = "t|ts|time|date|clock|ticks?"
_UNIT = "in|of day|fine|unix|utc|s|secs?|(milli|micro|nano)?seconds?|[muµn]s(ec)?|nanos"
_CLOCK_NAME = re.compile(
    rf".*\b((time)?stamps?|datetime|epoch|uptime|elapsed|millis|micros)\b.*|(unix ?)?({_TIME})( ({_TIME}|{_UNIT}))*"
    r"|(seq|sequence|packet|frame|sample|index|idx|row|counter)( ?(id|no|nr|num|number|index))?|unnamed \d+"
)
_DOUBTFUL_NAME = re.compile(rf"(.* ({_TIME})|{_UNIT})( ({_UNIT}))*")  # such as host_time, but also cycle_time
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?(?:[.,:](\d+))?")
_JUMP = 3  # times the longest of the usual steps


def words_of(name: str) -> str:
    """Return the name in lower-case words, so that `hostTime(ms)` becomes `host time ms`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_named_as_clock(name: str) -> bool:
    is_temperature = name == "T"
    return not is_temperature and any(pattern.fullmatch(words_of(name)) for pattern in (_CLOCK_NAME, _DOUBTFUL_NAME))


def holds_numbers(values: Array) -> bool:
    return kinds.are_numbers(values) if values.dtype == object else values.dtype.kind not in "mM"


def as_times(name: str, values: Array) -> Array:
    """Return the column as numbers, with its gaps bridged. Text that holds no times gives zeros."""
    if holds_numbers(values):
        times = as_numbers(values, name)
    elif values.dtype == object:
        times = _seconds(as_text(values).tolist())
    else:
        times = np.where(np.isnat(values), np.nan, values.astype(np.int64))
    known = np.flatnonzero(np.isfinite(times))
    return np.interp(np.arange(len(times)), known, times[known]) if len(known) else np.zeros(len(times))


def is_clock(name: str, values: Array, times: Array, edges: Array) -> bool:
    """Whether the column counts the rows, or is named or written as a time and runs one way."""
    steps = np.delete(np.diff(times), edges[1:-1] - 1)
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    if holds_numbers(values) and not is_named_as_clock(name):
        return bool(np.sum(steps == 1) > 0.9 * len(steps))
    often = 0.01 * len(steps)
    if holds_numbers(values) and not _CLOCK_NAME.fullmatch(words_of(name)):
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


def _seconds(words: list[str | None]) -> Array:
    """Return the times of day in seconds. Where the text around them changes, a day is taken to have passed."""
    seconds, days, date = np.full(len(words), np.nan), 0, None
    for row, word in enumerate(words):
        if word and (time := _TIME_OF_DAY.search(word)):
            if (around := word[: time.start()] + word[time.end() :]) != date:
                days, date = days + 1, around
            whole = int(time[1]) * 60 + int(time[2])
            whole = whole * 60 + int(time[3]) if time[3] else whole
            seconds[row] = 86_400 * days + whole + float(f"0.{time[4] or 0}")
    return seconds if np.isnan(seconds).mean() < 0.1 else np.zeros(len(words))
