"""Learning the range of each column outside which a row is unfamiliar."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.model.window import Window
from pwl_export.train.finish.faults import Guard, fault_guards, one_for_each_channel
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.splits import held_out_splits

_MARGINS = (1 / 8, 1 / 4, 1 / 2, 1)  # of a column's span, on either side of it
_MOST_REFUSED = 0.005
_GLITCHES = 0.0005  # the share of the rows whose wild values do not widen a range
_CLEAR = 0.1  # of its span, by which a column must stay above 0
_HUGE = 1e290


def ranges_to_watch(data: Dataset, window: Window | None, reject_unfamiliar: bool) -> dict[int, tuple[float, float]]:
    """Return, for each column that is watched, the range outside which a row gets no class."""
    if not window:
        return familiar_ranges(data) if reject_unfamiliar else {}
    assert data.recorded is not None and data.leeway is not None
    guards = fault_guards(window, data.recorded)
    if not reject_unfamiliar:
        return dict(guards)
    ranges = familiar_ranges(replace(data, numbers=data.recorded), window.strengths)
    for column, (low, high) in ranges.items():
        leeway = float(data.leeway[column])
        is_moving = column in window.strengths and low >= 0  # so a flat signal is unfamiliar, and must stay so
        ranges[column] = (max(0, low - leeway) if is_moving else low - leeway, high + leeway)
    for column in one_for_each_channel(window, guards).values():
        low, high = ranges[column]
        ranges[column] = Guard(max(low, guards[column].low), min(high, guards[column].high))
    return ranges


def familiar_ranges(data: Dataset, strengths: Collection[int] = ()) -> dict[int, tuple[float, float]]:
    """Return the narrowest ranges that hold nearly all held-out rows. The `strengths` are 0 for a flat signal."""
    is_known = np.asarray(np.isfinite(data.numbers).any(axis=0))
    columns = [at for at, column in enumerate(data.columns) if is_known[at] and not (column.levels or column.is_date)]
    # No range holds an infinity, which is a usual value of a ratio whose divisor is sometimes 0.
    is_ratio = np.isinf(data.numbers).any(axis=0) & [column.name in data.formulas for column in data.columns]
    columns = [at for at in columns if not is_ratio[at]]
    numbers = data.numbers[:, columns].clip(-_HUGE, _HUGE)
    clearances = np.where(np.isin(columns, list(strengths)), 0, _CLEAR)
    folds = [(_ends(numbers[train]), held) for train, held in held_out_splits(data.y, data.groups, 0)]

    def refused(margin: float) -> int:
        ranges = ((*_widened(*ends, margin, clearances), numbers[held]) for ends, held in folds)
        return sum(int(((rows <= low) | (rows > high)).any(axis=1).sum()) for low, high, rows in ranges)

    # Rows that no margin would keep, such as a glitch or a person unlike all the others, say nothing about it.
    allowed = max(_MOST_REFUSED * len(data), 2 * refused(_MARGINS[-1]))
    narrowest = next(margin for margin in _MARGINS if refused(margin) <= allowed)
    low, high = _widened(*_ends(numbers), narrowest, clearances)
    return {at: _rounded_outwards(*ends) for at, *ends in zip(columns, low.tolist(), high.tolist(), strict=True)}


def _ends(numbers: Array) -> tuple[Array, Array]:
    ordered = np.sort(numbers, axis=0)
    counts = (~np.isnan(numbers)).sum(axis=0)
    skipped = (_GLITCHES * counts / max(1, len(counts))).astype(int)
    columns = np.arange(len(counts))
    return ordered[skipped, columns], ordered[counts - 1 - skipped, columns]


def _widened(low: Array, high: Array, margin: float, clearances: Array) -> tuple[Array, Array]:
    """Widen each range, but not to 0 if it stays well clear of that, since 0 is what a dead sensor gives."""
    room = margin * np.maximum(high - low, np.maximum(np.abs(high) * 1e-6, 1e-30))
    return np.where(low > (high - low) * clearances, np.maximum(low - room, 0), low - room), high + room


def _rounded_outwards(low: float, high: float) -> tuple[float, float]:
    places = 2 - math.floor(math.log10(high - low))
    step = 10.0**-places
    return round(math.floor(low / step) * step, places), round(math.ceil(high / step) * step, places)
