"""Prototypes: the centres that k-means finds within each class."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from pwl_export.model.limits import Array

_POWER_STEPS = 8  # a rough main direction will do, and costs little even on wide rows


class Prototypes(NamedTuple):
    centres: Array  # (prototypes, features)
    classes: Array  # (prototypes,), ascending
    of_row: Array  # (rows,): the prototype, always of its own class, that each row belongs to


def find_prototypes(z: Array, y: Array, weights: Array, counts: Array, seed: int | None) -> Prototypes:
    """Return up to `counts[c]` prototypes for class c; fewer where it has too few distinct rows.

    k-means starts at random from `seed` or, with None, from a start that the rows alone decide.
    """
    centres: list[Array] = []
    classes = []
    of_row = np.empty(len(y), dtype=np.int64)
    for c in np.unique(y):
        rows = np.flatnonzero(y == c)
        cluster = np.zeros(len(rows), dtype=np.int64)
        if (count := min(int(counts[c]), len(rows))) > 1:
            start = _split_means(z[rows], weights[rows], count) if seed is None else "k-means++"
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # about repeated rows
                search = KMeans(count, init=start, n_init=1, max_iter=30, random_state=seed)
                cluster = search.fit_predict(z[rows], sample_weight=weights[rows])
        for at in np.unique(cluster):
            members = rows[cluster == at]
            of_row[members] = len(centres)
            centres.append(np.average(z[members], axis=0, weights=weights[members]))
            classes.append(c)
    return Prototypes(np.array(centres, dtype=np.float64), np.array(classes), of_row)


def _split_means(z: Array, weights: Array, count: int) -> Array:
    """Return the means of `count` cells, made by halving the most scattered one across its main direction."""

    def cell(rows: Array) -> tuple[float, Array, Array]:
        mean = np.average(z[rows], axis=0, weights=weights[rows])
        return float(weights[rows] @ ((z[rows] - mean) ** 2).sum(axis=1)), mean, rows

    cells = [cell(np.arange(len(z)))]
    while len(cells) < count:
        cells.sort(key=lambda scatter_and_rest: scatter_and_rest[0])
        _, mean, rows = cells[-1]
        offsets = z[rows] - mean
        along = offsets @ offsets[(offsets**2).sum(axis=1).argmax()]
        for _ in range(_POWER_STEPS):
            direction = (weights[rows] * along) @ offsets
            along = offsets @ (direction / (np.linalg.norm(direction) or 1))
        beyond = along > 0
        if 0 < beyond.sum() < len(rows):
            cells[-1:] = cell(rows[beyond]), cell(rows[~beyond])
        else:  # the rows are all alike, and the repeated mean will get none of them
            cells.append(cells[-1])
    return np.array([mean for _, mean, _ in cells])


def nearest_planes(centres: Array) -> Array:
    """Return planes, with the bias last, whose largest belongs to the nearest centre."""
    return np.column_stack([centres, -0.5 * (centres**2).sum(axis=1)])
