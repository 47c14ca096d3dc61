"""Telling a column of time stamps among a recording's channels, and where samples were lost."""

import re

import numpy as np

from pwl_export.errors import notify
from pwl_export.model.cells import as_numbers, as_text
from pwl_export.model.limits import Array
from pwl_export.tables import kinds

_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?([.,]\d+)?")
_CLOCK_NAME = re.compile(
    r"(^|[\W_])(t|ts|date|epoch|millis|micros|clock|ticks?|s|secs?|seconds?|ms|us|ns|elapsed|seq|packet|counter|frame)"
    r"($|[\W_])|time|(^|[\W_])(index|idx|row|rownames|number|no|nr|num|sample|record|serial|key)\.?$|#",
    re.IGNORECASE,
)
_JUMP = 3  # times the longest of the usual steps
_COARSEST = 0.01  # ticks a sample, for a clock whose name does not give it away


def as_clock(name: str, values: Array, edges: Array) -> Array | None:
    """The column as numbers that rise within the recordings, if that is what it holds."""
    if values.dtype.kind in "mM":
        return np.where(np.isnat(values), np.nan, values.astype(np.int64))
    if values.dtype == object and not kinds.are_numbers(values):
        seconds = np.array(list(map(_seconds, as_text(values).tolist())))
        return seconds if np.isfinite(seconds).mean() > 0.9 else None
    numbers = as_numbers(values, name)
    with np.errstate(invalid="ignore"):
        steps = np.delete(np.diff(numbers), edges[1:-1] - 1)
    rising, falling = np.mean([steps > 0, steps < 0], axis=1) if len(steps) else (0, 0)
    if not _CLOCK_NAME.search(name):
        return numbers if rising > 0.99 or (rising > _COARSEST and not falling) else None
    if falling > 5 * rising:
        notify(f"{name!r} runs backwards, and the samples are taken in the order of the rows; put the oldest first")
        return -numbers
    return numbers if rising > 5 * falling else None  # it may be coarser than the samples, or wrap round


def jumps(clock: Array) -> Array:
    """Whether each sample comes much later than the one before, or else long before it."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(clock, prepend=clock[:1])
    forwards = steps[steps > 0]
    found = np.abs(steps) > _JUMP * np.quantile(forwards, 0.98) if len(forwards) else steps < 0
    is_wrap = (steps < 0) & ((steps < 0).mean() > 0.002)  # a short counter, such as a packet's number
    return np.asarray(found & ~is_wrap)


def _seconds(word: str | None) -> float:
    found = _TIME_OF_DAY.search(word or "")
    if not found:
        return np.nan
    whole = sum(int(part) * 60**at for at, part in enumerate(filter(None, found.groups()[2::-1])))
    return whole + float((found[4] or "0").replace(",", "."))
