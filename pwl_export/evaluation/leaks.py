"""Finding a column that nearly gives the label away, as one does that was filled in after the outcome was known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pwl_export.evaluation.assessment import Assessment, Predictions
from pwl_export.evaluation.importance import in_chunks, shuffled
from pwl_export.evaluation.intervals import wilson_interval
from pwl_export.model import Column, Frame, Model
from pwl_export.model.limits import Array

_SURELY_RIGHT = 0.92  # the balanced accuracy that a column must clearly pass by itself
_FOLDS = 5
_MOST_ROWS = 20_000
_BINS_A_CLASS, _ROWS_A_BIN = 32, 10
_MOST_BINS = 2_000


class Leak(NamedTuple):
    columns: dict[str, float]  # the balanced accuracy that each reaches alone
    without: Assessment | None  # the figures without them all
    is_retrained: bool = True  # or else their values were shuffled


def leak_of_import(model: Model, rows: Frame, labels: Array) -> Leak | None:
    """Look among the columns that a finished model reads. It cannot be trained again, so they are shuffled."""
    numbers = np.vstack(list(model.chunks(rows))).astype(np.float64)
    used = model.used_columns
    columns = [model.encoding.columns[at] for at in used]
    y = np.unique(labels, return_inverse=True)[1]
    leaks = leaking_columns(columns, numbers[:, used], y, np.arange(len(y)), range(len(used)))
    if not leaks:
        return None
    blinded = shuffled(numbers, [model.encoding.names.index(name) for name in leaks])
    without = Assessment.of("", [Predictions.of(model, in_chunks(model, blinded), labels)], labels)
    return Leak(leaks, without, is_retrained=False)


def leaking_columns(
    columns: Sequence[Column], numbers: Array, y: Array, groups: Array, used: Sequence[int]
) -> dict[str, float]:
    """Return each such column's name, with the balanced accuracy that it reaches alone on held-out rows.

    It is empty unless the model reads one of them. Those that it does not read would then take that one's place.
    """
    rng = np.random.default_rng(0)
    rows = np.flatnonzero(rng.random(len(y)) * np.bincount(y)[y] < _MOST_ROWS / (y.max() + 1))
    y = np.unique(y[rows], return_inverse=True)[1]
    sizes = np.bincount(y)
    if len(sizes) < 2:
        return {}
    folds = (rng.permutation(groups.max() + 1) % _FOLDS)[groups[rows]]
    worth = len(sizes) ** 2 / (1 / sizes).sum()  # the rows that a plain accuracy would need to be as sure

    def leaks_among(positions: Sequence[int]) -> dict[str, float]:
        shares = {columns[at].name: _balanced_accuracy(columns[at], numbers[rows, at], y, folds) for at in positions}
        return {name: share for name, share in shares.items() if wilson_interval(share, worth)[0] >= _SURELY_RIGHT}

    return leaks_among(range(len(columns))) if leaks_among(used) else {}


def _balanced_accuracy(column: Column, values: Array, y: Array, folds: Array) -> float:
    """Give each row the class that the other folds favour in its category or range, and return the mean recall."""
    classes = y.max() + 1
    weights = 1 / (classes * np.bincount(y)[y])
    distinct, bins = np.unique(values, return_inverse=True)
    most = int(np.clip(len(y) // _ROWS_A_BIN, 2 * classes, min(_BINS_A_CLASS * classes, _MOST_BINS)))
    if len(distinct) > most and not column.levels:
        masses = np.bincount(bins, weights)
        ranges = (most * (np.cumsum(masses) - masses / 2)).astype(np.int64)
        bins = np.where(np.isnan(values), most, ranges[bins])
    votes = np.zeros((_FOLDS, bins.max() + 1, classes))
    np.add.at(votes, (folds, bins, y), weights)
    answers = (votes.sum(axis=0) - votes).argmax(axis=2)
    return min(1.0, float(weights @ (answers[folds, bins] == y)))
