"""Dividing rows into those to train on and those to judge by."""

import numpy as np

from pwl_export.model.limits import Array

_FOLDS = 5
_RARE = 0.15

# Where rows are windows, an array of these stands for their groups, and also tells which samples each one covers.
PLACE = np.dtype([("group", np.int64), ("recording", np.int64), ("start", np.int64), ("end", np.int64)])


def held_out_folds(y: Array, groups: Array | None, enough: int, seed: int) -> list[tuple[Array, Array]]:
    """Pairs of training and held-out rows: as many of five folds as it takes to hold out `enough` rows.

    Classes are spread evenly, and a group stays on one side. Too few rows or groups give no folds. A fold does not
    train on a window that shares a sample with one that it holds out.
    """
    fold = _assign(y, None if groups is None else group_ids(groups), np.random.default_rng(seed))
    folds: list[tuple[Array, Array]] = []
    for at in range(_FOLDS):
        train, held = np.flatnonzero(fold != at), np.flatnonzero(fold == at)
        if groups is not None and groups.dtype == PLACE:
            train = train[~_overlap(groups[train], groups[held])]
        if len(held) and len(np.unique(y[train])) > 1 and sum(len(held) for _, held in folds) < enough:
            folds.append((train, held))
    return folds


def group_ids(groups: Array) -> Array:
    """Return each row's group alone, even if the rows are windows."""
    return groups["group"] if groups.dtype == PLACE else groups


def _overlap(places: Array, others: Array) -> Array:
    """Return whether each window shares a sample with any of the others."""
    begun = np.searchsorted(np.sort(others["start"]), places["end"], side="left")
    ended = np.searchsorted(np.sort(others["end"]), places["start"], side="right")
    return np.asarray(begun > ended)


def enough_for_rare(y: Array, enough: int) -> int:
    """Of two classes, a rare one calls for more rows to be held out."""
    shares = np.bincount(y) / len(y)
    return round(enough * max(1, _RARE / shares.min())) if len(shares) == 2 else enough


def _assign(y: Array, groups: Array | None, rng: np.random.Generator) -> Array:
    if groups is None:
        fold = np.empty(len(y), dtype=np.int64)
        fold[np.lexsort((rng.random(len(y)), y))] = np.arange(len(y)) % _FOLDS
        return fold
    _, group = np.unique(groups, return_inverse=True)
    shares = np.zeros((group.max() + 1, y.max() + 1))
    np.add.at(shares, (group, y), 1 / np.bincount(y)[y])
    # Largest first, each group joins the fold that has least of its classes.
    filled, fold = np.zeros((_FOLDS, shares.shape[1])), np.empty(len(shares), dtype=np.int64)
    for at in np.lexsort((rng.random(len(shares)), -shares.sum(axis=1))):
        fold[at] = np.argmin(filled @ (shares[at] + 1e-6))
        filled[fold[at]] += shares[at]
    return np.asarray(fold[group])


def sample_rows(y: Array, weights: Array, most: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """About `most` rows that spare the small classes, and weights that keep each class's share."""
    if len(y) <= most:
        return np.arange(len(y)), weights
    sizes = np.bincount(y)
    quota = np.minimum(sizes, np.maximum(sizes * most // len(y), max(1, most // (10 * len(sizes)))))
    rows = np.concatenate([rng.choice(np.flatnonzero(y == c), n, replace=False) for c, n in enumerate(quota)])
    rows.sort()
    kept = weights[rows] * (sizes / np.maximum(quota, 1))[y[rows]]
    return rows, kept / kept.mean()
