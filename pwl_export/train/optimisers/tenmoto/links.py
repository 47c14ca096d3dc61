"""Prototypes, and the links between those of different classes that planes must cut."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import euclidean_distances

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.clusters import Prototypes, find_prototypes

_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16)
_MOST_PROTOTYPES = 130  # links, and so the time, grow with the square
_LEAST_ROWS = 2  # for each prototype


def enough_prototypes(z: Array, y: Array, weights: Array) -> Prototypes:
    """Return the fewest prototypes whose leave-one-out error is within a standard error of the lowest."""
    sizes = np.bincount(y)
    most = np.minimum(sizes // _LEAST_ROWS, np.maximum(4, sizes // 10))
    ladder = np.unique([np.clip(most, 1, count) for count in _COUNTS], axis=0)
    affordable = [counts for counts in ladder if counts.sum() <= _MOST_PROTOTYPES] or ladder[:1]
    options = [find_prototypes(z, y, weights, counts, seed=None) for counts in affordable]
    errors = np.array([weights * _is_misplaced(prototypes, z, y) for prototypes in options])
    best = errors[errors.mean(axis=1).argmin()]
    is_close = errors.mean(axis=1) <= best.mean() + best.std() / np.sqrt(len(best))
    return options[int(is_close.argmax())]


def _is_misplaced(prototypes: Prototypes, z: Array, y: Array) -> Array:
    """Return whether each row is nearest to another class, once it is taken out of its own prototype's mean."""
    distances = euclidean_distances(z, prototypes.centres)
    members = np.bincount(prototypes.of_row)[prototypes.of_row]
    own = np.arange(len(z)), prototypes.of_row
    distances[own] = np.where(members > 1, distances[own] * members / np.maximum(members - 1, 1), np.inf)
    return np.asarray(prototypes.classes[distances.argmin(axis=1)] != y)


def gabriel_edges(points: Array) -> Array:
    """Return pairs (i, j), i < j, with no third point strictly inside the sphere that has them as its diameter."""
    squared = cdist(points, points, "sqeuclidean")
    # By Thales, k is inside when its squared distances to i and j sum to less than theirs to each other.
    is_edge = np.array([(row + squared).min(axis=1) >= row for row in squared])
    return np.argwhere(np.triu(is_edge, k=1))


def links_among(edges: Array, prototypes: Prototypes) -> Array:
    """Return the edges that join different classes. Prototypes that coincide have none, since no plane parts them."""
    centres, classes, _ = prototypes
    first, second = edges.T
    apart = np.linalg.norm(centres[first] - centres[second], axis=1) > 1e-6
    links: Array = edges[(classes[first] != classes[second]) & apart]
    return links
