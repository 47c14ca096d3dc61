"""Prototypes: the centres that k-means finds within each class."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from pwl_export.model.limits import Array


class Prototypes(NamedTuple):
    centres: Array  # (prototypes, features)
    classes: Array  # (prototypes,), ascending
    of_row: Array  # (rows,): the prototype, always of its own class, that each row belongs to


def find_prototypes(z: Array, y: Array, weights: Array, counts: Array, seed: int) -> Prototypes:
    """Up to `counts[c]` prototypes for class c; fewer where it has too few distinct rows."""
    centres: list[Array] = []
    classes, of_row = [], np.empty(len(y), dtype=np.int64)
    for c in np.unique(y):
        rows = np.flatnonzero(y == c)
        cluster = np.zeros(len(rows), dtype=np.int64)
        if (count := min(int(counts[c]), len(rows))) > 1:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # about repeated rows
                search = KMeans(count, n_init=1, max_iter=30, random_state=seed)
                cluster = search.fit_predict(z[rows], sample_weight=weights[rows])
        for at in np.unique(cluster):
            members = rows[cluster == at]
            of_row[members] = len(centres)
            centres.append(np.average(z[members], axis=0, weights=weights[members]))
            classes.append(c)
    return Prototypes(np.array(centres, dtype=np.float64), np.array(classes), of_row)


def nearest_planes(centres: Array) -> Array:
    """Planes, with the bias last, whose largest belongs to the nearest centre."""
    return np.column_stack([centres, -0.5 * (centres**2).sum(axis=1)])
