"""The planes in floating point: their start, their gradient, and which of them matter least."""

import math

import numpy as np
from sklearn.utils.extmath import randomized_svd

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.clusters import find_prototypes, nearest_planes
from pwl_export.train.optimisers.descent import with_ones
from pwl_export.train.optimisers.prototypes.rows import Rows
from pwl_export.train.search.folds import sample_rows

_START_SHARPNESS = 0.3  # soft enough that neighbouring planes still share rows, and can trade them


class Network:
    """`planes` has shape (planes, inputs + 1), `owners` holds their classes, and `projection` is optional."""

    def __init__(self, rows: Rows, planes: int, directions: int, rng: np.random.Generator) -> None:
        """Starts as the nearest-prototype rule of k-means within each class."""
        seed, classes = int(rng.integers(2**31)), len(rows.classes)
        some, _ = sample_rows(rows.y, rows.weights, 20_000, rng)
        z, y = rows.z[some], rows.y[some]
        self.projection: Array | None = None
        if directions:
            axes = randomized_svd(z, directions, random_state=seed)[2]
            self.projection = axes / (z @ axes.T).std()
        inputs = self.project(z)
        counts = (planes + np.arange(classes)) // classes
        found = find_prototypes(inputs, y, np.ones(len(y)), counts, seed)
        # A class with too few distinct rows repeats its prototypes, and the noise parts the twins.
        chosen = np.concatenate([np.resize(np.flatnonzero(found.classes == c), counts[c]) for c in range(classes)])
        centres = found.centres[chosen] + rng.normal(0, 0.01, (planes, inputs.shape[1]))
        scatter = max(0.02 * inputs.shape[1], ((inputs - found.centres[found.of_row]) ** 2).sum(axis=1).mean())
        self.planes = (nearest_planes(centres) * _START_SHARPNESS * math.sqrt(inputs.shape[1]) / scatter).astype(
            np.float32
        )
        self.owners = found.classes[chosen]
        self.keep(np.arange(planes))

    def project(self, z: Array) -> Array:
        return z if self.projection is None else np.asarray(z @ self.projection.T)

    def keep(self, kept: Array) -> None:
        self.planes, self.owners = self.planes[kept], self.owners[kept]
        self._members = (self.owners == np.arange(self.owners.max() + 1)[:, None]).astype(np.float32)

    def gradients(self, z: Array, y: Array, weights: Array, decay: float) -> list[Array]:
        """Of the cross-entropy, with each class scoring a soft maximum of its planes, and of the weight decay."""
        inputs = with_ones(self.project(z))
        slope, by_class = self._odds(inputs)
        errors = by_class / by_class.sum(axis=0)
        errors[y, np.arange(len(y))] -= 1
        slope *= (errors * (weights / len(y)) / by_class)[self.owners]
        of_planes = slope @ inputs
        of_planes[:, :-1] += decay * self.planes[:, :-1]
        if self.projection is None:
            return [of_planes]
        return [of_planes, self.planes[:, :-1].T @ slope @ z + decay * self.projection]

    def least_useful(self, rows: Rows, most: int, rng: np.random.Generator) -> Array:
        """Up to `most` planes whose loss would cost least: few of any one class, since twins cover for each other."""
        some, weights = sample_rows(rows.y, rows.weights, 6_000, rng)
        odds, by_class = self._odds(with_ones(self.project(rows.z[some])))
        is_own = self.owners[:, None] == rows.y[some]
        cost = np.log(1.0001 - odds / by_class.sum(axis=0)) - np.log(1.0001 - odds / by_class[self.owners]) * is_own
        order = np.argsort(cost @ weights, kind="stable")
        counts, chosen = np.bincount(self.owners), []
        allowed = np.minimum(counts - 1, 1 + counts // 16)
        for plane in order[counts[self.owners[order]] > 1][:most]:
            allowed[self.owners[plane]] -= 1
            chosen += [plane] * bool(allowed[self.owners[plane]] >= 0)
        return np.array(chosen)

    def _odds(self, inputs: Array) -> tuple[Array, Array]:
        """exp(g) for each plane and row, up to a factor for the row, and its sum over each class."""
        odds = self.planes @ inputs.T
        odds -= odds.max(axis=0)
        np.exp(np.maximum(odds, -50, out=odds), out=odds)  # subnormal floats are slow
        return odds, self._members @ odds
