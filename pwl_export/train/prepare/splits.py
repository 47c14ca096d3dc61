"""Dividing rows into those to train on and those to hold out."""

from typing import NamedTuple

import numpy as np

from pwl_export.model.limits import Array

_FOLDS = 5
_MANY_GROUPS = 1_000
_EARLIER_SHARES = (0.8, 0.65, 0.5)  # of the rows, that each split by time trains on
_HELD_ONE_IN = 3  # of the groups that have rows on both sides of a time

# Where rows are windows, an array of these stands for their groups, and also tells which samples each one covers.
PLACE = np.dtype([("group", np.int64), ("recording", np.int64), ("start", np.int64), ("end", np.int64)])


class Split(NamedTuple):
    train: Array
    held: Array


def held_out_splits(y: Array, groups: Array | None, seed: int) -> list[Split]:
    """Return up to five splits, which hold out each row once. Too few rows or groups give none.

    Classes are spread evenly, and a group stays on one side. A split does not train on a window that shares a sample
    with one that it holds out.
    """
    rng = np.random.default_rng(seed)
    fold_of_row = _deal_rows(y, rng) if groups is None else _deal_groups(y, group_ids(groups), rng)
    splits = []
    for fold in range(_FOLDS):
        train = np.flatnonzero(fold_of_row != fold)
        held = np.flatnonzero(fold_of_row == fold)
        if groups is not None and groups.dtype == PLACE:
            train = train[~_overlap(groups[train], groups[held])]
        if len(held) and len(np.unique(y[train])) > 1:
            splits.append(Split(train, held))
    return splits


def latest_splits(y: Array, times: Array, groups: Array | None, seed: int) -> list[Split]:
    """Return up to three splits, the latest first. Each holds out a stretch of time and trains on what came before.

    Rows of one time stay on one side, and a row with no time is on neither. A group that spans the cut keeps its rows
    on one side alone.
    """
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(distinct) < 2:
        return []
    shares_before = np.cumsum(counts)[:-1] / counts.sum()
    cuts = {distinct[1 + np.abs(shares_before - share).argmin()] for share in _EARLIER_SHARES}
    rng = np.random.default_rng(seed)
    splits = []
    end = np.inf
    for cut in sorted(cuts, reverse=True):
        is_train = times < cut
        is_held = (times >= cut) & (times < end)
        end = cut
        if groups is not None:
            ids = group_ids(groups)
            spanning = rng.permutation(np.intersect1d(ids[is_train], ids[is_held]))
            is_train &= ~np.isin(ids, spanning[::_HELD_ONE_IN])
            is_held &= ~np.isin(ids, ids[is_train])
        if is_held.any() and len(np.unique(y[is_train])) > 1:
            splits.append(Split(np.flatnonzero(is_train), np.flatnonzero(is_held)))
    return splits


def group_ids(groups: Array) -> Array:
    """Return each row's group alone, even if the rows are windows."""
    return groups["group"] if groups.dtype == PLACE else groups


def _overlap(places: Array, others: Array) -> Array:
    """Return whether each window shares a sample with any of the others."""
    begun = np.searchsorted(np.sort(others["start"]), places["end"], side="left")
    ended = np.searchsorted(np.sort(others["end"]), places["start"], side="right")
    return np.asarray(begun > ended)


def _deal_rows(y: Array, rng: np.random.Generator) -> Array:
    """Return each row's fold, after shuffling the rows of each class and dealing them out in turn."""
    fold_of_row = np.empty(len(y), dtype=np.int64)
    fold_of_row[np.lexsort((rng.random(len(y)), y))] = np.arange(len(y)) % _FOLDS
    return fold_of_row


def _deal_groups(y: Array, groups: Array, rng: np.random.Generator) -> Array:
    """Return each row's fold. Largest first, each group joins the fold that has least of its classes."""
    _, firsts, group_of_row, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    if len(sizes) > _MANY_GROUPS and sizes.max() < len(y) / _FOLDS**2:  # dealt in turn, they come out even enough
        fold_of_group = np.empty(len(sizes), dtype=np.int64)
        fold_of_group[np.lexsort((rng.random(len(sizes)), -sizes, y[firsts]))] = np.arange(len(sizes)) % _FOLDS
        return np.asarray(fold_of_group[group_of_row])
    shares = np.zeros((group_of_row.max() + 1, y.max() + 1))
    np.add.at(shares, (group_of_row, y), 1 / np.bincount(y)[y])
    filled = np.zeros((_FOLDS, shares.shape[1]))
    fold_of_group = np.empty(len(shares), dtype=np.int64)
    for group in np.lexsort((rng.random(len(shares)), -shares.sum(axis=1))):
        fold_of_group[group] = np.argmin(filled @ (shares[group] + 1e-6))
        filled[fold_of_group[group]] += shares[group]
    return np.asarray(fold_of_group[group_of_row])


def sample_rows(y: Array, weights: Array, most: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return about `most` rows that spare the small classes, and weights that keep each class's share."""
    if len(y) <= most:
        return np.arange(len(y)), weights
    sizes = np.bincount(y)
    least = max(1, most // (10 * len(sizes)))
    quotas = np.minimum(sizes, np.maximum(sizes * most // len(y), least))
    rows = np.concatenate([rng.choice(np.flatnonzero(y == c), quota, replace=False) for c, quota in enumerate(quotas)])
    rows.sort()
    kept = weights[rows] * (sizes / np.maximum(quotas, 1))[y[rows]]
    return rows, kept / kept.mean()
