"""Splitting a table whose rows are neighbouring windows of a signal, where a random split flatters the accuracy."""

import numpy as np

from pwl_export.model.frame import Key
from pwl_export.model.limits import Array
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.splits import PLACE

_FEWEST_ROWS, _FEWEST_COLUMNS, _ALIKE = 60, 2, 0.55
_STRETCHES = 5  # that a class is cut into at least, so that every fold can hold one
_STRETCHES_OF_TIME = 25
# A stretch is at most this many times as long as rows stay alike. In a table that is sorted by label and by date, a
# whole run would take all of one class out of a period, and a model would learn that the period lacks it.
_REACHES = 8
_MOST_OVERLAP = 1 / 4  # of a usual stretch, so that a fold keeps most of its training rows


def stretches(data: Dataset, times: Key | None) -> Array | None:
    """Return each row's stretch, if neighbouring rows are so alike that they must stay together.

    Where the rows follow dates of many days, it is a stretch of those. Otherwise it is a `PLACE` in a run of one label.
    """
    y = data.y
    if np.sum(y[1:] == y[:-1]) < max(_FEWEST_ROWS, 0.7 * len(y)):
        return None
    ranks = _ranks(data)
    if len(ranks) < _FEWEST_COLUMNS or not _are_alike(ranks, y, 1):
        return None
    if times and times.values.dtype.kind == "M":
        days = times.values.astype("datetime64[D]")
        periods = np.searchsorted(np.sort(days), days) * _STRETCHES_OF_TIME // len(days)
        if len(np.unique(days)) >= 2 * _STRETCHES_OF_TIME and holds_neighbours(periods):
            return np.asarray(periods)
    longest = np.ceil(np.bincount(y) / _STRETCHES)
    reach = 2
    while reach < longest.max() and _are_alike(ranks, y, reach):
        reach *= 2
    places = np.zeros(len(y), dtype=PLACE)
    places["group"] = _runs(y, np.minimum(longest, _REACHES * reach))
    while reach > 2 and reach >= 2 * _MOST_OVERLAP * np.median(np.bincount(places["group"])):
        reach //= 2
    places["start"] = np.arange(len(y))
    places["end"] = places["start"] + reach
    return places


def holds_neighbours(groups: Array) -> bool:
    """Return whether these groups keep most rows together with the next."""
    return bool(np.mean(groups[1:] == groups[:-1]) > 0.5)


def _ranks(data: Dataset) -> list[Array]:
    """Return the ranks of the values in each column of numbers that has many."""
    numbers = [data.numbers[:, at] for at, column in enumerate(data.columns) if not (column.levels or column.is_date)]
    ranks = [np.unique(values, return_inverse=True)[1] for values in numbers]
    return [column for column in ranks if column.max() > 10]


def _are_alike(ranks: list[Array], y: Array, lag: int) -> bool:
    """Return whether, in most columns, a row is much nearer to the one `lag` rows on than to the others of its class.

    A table that is sorted by one column is like that in few of them.
    """
    pairs = np.flatnonzero(y[lag:] == y[:-lag])
    if not len(pairs):
        return False
    shuffled = np.lexsort((np.random.default_rng(0).random(len(y)), y))
    near = [np.abs(column[pairs + lag] - column[pairs]).mean() for column in ranks]
    usual = [np.abs(np.diff(column[shuffled])).mean() for column in ranks]
    return bool(np.mean(np.divide(near, usual) < _ALIKE) > 0.5)


def _runs(y: Array, longest: Array) -> Array:
    """Return each row's run of one label, after cutting up those that pass their class's longest."""
    is_first = np.r_[True, y[1:] != y[:-1]]
    since_first = np.arange(len(y)) - np.flatnonzero(is_first)[is_first.cumsum() - 1]
    return np.asarray(np.cumsum(since_first % longest[y] == 0) - 1)
