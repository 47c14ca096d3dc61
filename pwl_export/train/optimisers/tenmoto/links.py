"""Prototypes, and the links between those of different classes that planes must cut."""

import numpy as np
from scipy.spatial.distance import cdist

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.clusters import find_prototypes, nearest_planes
from pwl_export.train.optimisers.descent import with_ones
from pwl_export.train.search.folds import held_out_folds

_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16)
_MOST_PROTOTYPES = 130  # links, and so the time, grow with the square
_LEAST_ROWS = 2  # for each prototype


def choose_counts(z: Array, y: Array, weights: Array, groups: Array | None) -> Array:
    """Prototypes for each class: the fewest whose nearest-prototype error is within noise of the lowest."""
    sizes = np.bincount(y)
    most = np.minimum(sizes // _LEAST_ROWS, np.maximum(4, sizes // 10))
    ladder = [np.clip(most, 1, count) for count in _COUNTS]
    options = [counts for counts in np.unique(ladder, axis=0) if counts.sum() <= _MOST_PROTOTYPES] or ladder[:1]
    folds = held_out_folds(y, groups, 2_000, seed=0)  # fixed, since another count changes every later step
    if len(options) == 1 or not folds:
        return np.asarray(options[-1])

    def misses(counts: Array, train: Array, held: Array) -> Array:
        found = find_prototypes(z[train], y[train], weights[train], counts, seed=None)
        nearest = (with_ones(z[held]) @ nearest_planes(found.centres).T).argmax(axis=1)
        return np.asarray(weights[held] * (found.classes[nearest] != y[held]))

    errors = np.array([np.concatenate([misses(counts, *fold) for fold in folds]) for counts in options])
    best = errors[errors.mean(axis=1).argmin()]
    return np.asarray(options[np.argmax(errors.mean(axis=1) <= best.mean() + best.std() / np.sqrt(len(best)))])


def gabriel_edges(points: Array) -> Array:
    """Pairs (i, j), i < j, with no third point strictly inside the sphere that has them as its diameter."""
    squared = cdist(points, points, "sqeuclidean")
    # By Thales, k is inside when its squared distances to i and j sum to less than theirs to each other.
    is_edge = np.array([(row + squared).min(axis=1) >= row for row in squared])
    return np.argwhere(np.triu(is_edge, k=1))


def links_among(edges: Array, centres: Array, classes: Array) -> Array:
    """The edges that join different classes. Prototypes that coincide have none, since no plane parts them."""
    first, second = edges.T
    apart = np.linalg.norm(centres[first] - centres[second], axis=1) > 1e-6
    links: Array = edges[(classes[first] != classes[second]) & apart]
    return links
