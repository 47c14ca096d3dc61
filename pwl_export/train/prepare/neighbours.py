"""Splitting a table whose rows are neighbouring windows of a signal, where a random split flatters the accuracy."""

import numpy as np

from pwl_export.errors import notify
from pwl_export.model.limits import Array
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.splits import PLACE

_FEWEST_ROWS, _FEWEST_COLUMNS, _ALIKE = 60, 2, 0.55
_STRETCHES = 5  # that a class is cut into at least, so that every fold can hold one
_MOST_OVERLAP = 1 / 4  # of a usual stretch, so that a fold keeps most of its training rows


def groups_for_splits(data: Dataset) -> Array | None:
    """Return the user's groups or else, if the rows look like windows, stretches of rows that stay together."""
    if data.groups is not None:
        return data.groups
    y = data.y
    if np.sum(y[1:] == y[:-1]) < max(_FEWEST_ROWS, 0.7 * len(y)):
        return None
    ranks = _ranks(data)
    if len(ranks) < _FEWEST_COLUMNS or not _are_alike(ranks, y, 1):
        return None
    notify(
        "neighbouring rows are much alike, as overlapping windows of a signal are, so whole stretches of rows are held "
        "out; to hold out recordings or people instead, name them with `groups`"
    )
    places = np.zeros(len(y), dtype=PLACE)
    places["group"] = _stretches(y)
    most = _MOST_OVERLAP * np.median(np.bincount(places["group"]))
    reach = 2
    while reach < most and _are_alike(ranks, y, reach):
        reach *= 2
    places["start"] = np.arange(len(y))
    places["end"] = places["start"] + reach
    return places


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
    shuffled = np.lexsort((np.random.default_rng(0).random(len(y)), y))
    near = [np.abs(column[pairs + lag] - column[pairs]).mean() for column in ranks]
    usual = [np.abs(np.diff(column[shuffled])).mean() for column in ranks]
    return bool(np.mean(np.divide(near, usual) < _ALIKE) > 0.5)


def _stretches(y: Array) -> Array:
    """Return each row's stretch. It is a run of one label, unless that holds too much of its class and is cut up."""
    is_first = np.r_[True, y[1:] != y[:-1]]
    since_first = np.arange(len(y)) - np.flatnonzero(is_first)[is_first.cumsum() - 1]
    longest = np.ceil(np.bincount(y) / _STRETCHES)[y]
    return np.asarray(np.cumsum(since_first % longest == 0) - 1)
