"""Where to cut a column of numbers: at values that a person would choose."""

import math

import numpy as np

from pwl_export.model.limits import MAX_CUT, Array

_MOST_CELLS = 254


def fine_cuts(values: Array) -> dict[float, float]:
    """Return rising cuts that part the known values evenly, each with the round step of which it is a multiple."""
    known = np.clip(values[~np.isnan(values)], -MAX_CUT, MAX_CUT)
    marks = distinct = np.unique(known)
    if len(distinct) > _MOST_CELLS:
        # Half go by the distinct values, so that a column that is mostly zeros still gets cuts in its tail.
        shares = np.linspace(0, 1, _MOST_CELLS // 2)
        marks = np.union1d(*(np.quantile(some, shares, method="nearest") for some in (known, distinct)))
    with np.errstate(over="ignore"):
        unsafe = set(distinct[distinct.astype(np.float32) > distinct].tolist())
    return dict(_roundest(low, high, unsafe) for low, high in zip(marks[:-1].tolist(), marks[1:].tolist(), strict=True))


def _roundest(low: float, high: float, unsafe: set[float]) -> tuple[float, float]:
    """Return a cut from `low` up to but short of `high`. An `unsafe` value would pass itself once it was a float32."""
    top = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(top, max(top - 16, -300), -1):
        for digit in (5, 1):
            step = digit * 10.0**power
            below = math.floor((low + high) / 2 / step)
            for cut in (float(f"{multiple * digit}e{power}") for multiple in (below, below + 1)):
                if low <= cut < high and cut not in unsafe:
                    return cut, step
    return low, 0.0
