"""Which rows must stay on one side of every split, since a model that has seen one of them knows the others."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pwl_export.data import TrainingTable
from pwl_export.errors import notify
from pwl_export.model.limits import Array
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.neighbours import holds_neighbours, stretches
from pwl_export.train.prepare.splits import PLACE, group_ids

_COMMON_ROWS, _COMMON_SHARE = 10, 0.1
_LARGEST_SHARE = 0.2  # of the rows, that joining groups may put into one


def with_groups(data: Dataset, table: TrainingTable) -> tuple[Dataset, str]:
    """Return the table's rows with their groups, and how those split them, in words."""
    groups = data.groups
    how = f"split by {table.groups.name!r}" if table.groups and table.groups.name else "split by group"
    if groups is None:
        how = "split at random"
    is_open = data.times is None and (groups is None or not holds_neighbours(groups))
    neighbours = stretches(data, table.times) if is_open else None
    if neighbours is not None and groups is not None:
        neighbours = _joined(neighbours, np.unique(groups, return_inverse=True)[1])
    if neighbours is not None:
        notify(
            "neighbouring rows are much alike, as in a sorted table or a signal's overlapping windows, so whole "
            "stretches of rows are held out; to hold out recordings or people instead, name them with `groups`"
        )
        how = "split into stretches of neighbouring rows" if groups is None else f"{how}, and into stretches of rows"
        groups = neighbours
    copies = _copies(data)
    if copies is not None and groups is None:
        return replace(data, groups=copies), f"{how}, with identical rows together"
    if copies is not None and groups is not None and (joined := _joined(groups, copies)) is not None:
        groups = joined
    return replace(data, groups=groups), how


def _copies(data: Dataset) -> Array | None:
    """Return a number for each row that only its copies share, or None if no row has a copy.

    Where the columns have few values, rows are identical without being copies, and new rows will be like them too.
    Such a row is one that chance would often make, or one that many rows share though their labels differ.
    """
    kinds = np.zeros(len(data), dtype=np.int64)
    log_chances = np.zeros(len(data))
    for values in data.numbers.T:
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        log_chances += np.log(counts / len(data))[codes]
        _, kinds = np.unique(kinds * len(counts) + codes, return_inverse=True)
        if kinds.max() + 1 == len(data):
            return None
    sizes = np.bincount(kinds)[kinds]
    labels_of_kind = np.bincount(np.unique(kinds * len(data.classes) + data.y) // len(data.classes))
    is_common = log_chances >= np.log(min(_COMMON_ROWS / len(data), _COMMON_SHARE))
    is_common |= (sizes >= _COMMON_ROWS) & (labels_of_kind[kinds] > 1)
    is_copy = (sizes > 1) & ~is_common
    return np.where(is_copy, kinds, len(data) + np.arange(len(data))) if is_copy.any() else None


def _joined(groups: Array, others: Array) -> Array | None:
    """Join the groups that share one of the others, or return None if that would leave too few to split."""
    ids = np.unique(group_ids(groups), return_inverse=True)[1]
    count = ids.max() + 1
    nodes = count + others.max() + 1
    links = sparse.coo_matrix((np.ones(len(ids)), (ids, count + others)), shape=(nodes, nodes))
    joined = connected_components(links, directed=False)[1][ids]
    if np.bincount(joined).max() > _LARGEST_SHARE * len(ids) + np.bincount(ids).max():
        return None
    if groups.dtype != PLACE:
        return np.asarray(joined)
    places = groups.copy()
    places["group"] = joined
    return places
