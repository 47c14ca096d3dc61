"""The planes in floating point: their start, their gradient, and which of them matter least."""

import math

import numpy as np
from sklearn.utils.extmath import randomized_svd

from pwl_export.model.limits import Array
from pwl_export.train.clusters import find_prototypes, nearest_planes
from pwl_export.train.descent import softmax, with_ones
from pwl_export.train.prototypes.rows import Rows
from pwl_export.train.splits import sample_rows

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
        counts = np.bincount(self.owners)
        slots = np.arange(counts.max())[:, None]
        # Each class's planes, padded with its last, and which slots are not padding.
        self._own = np.cumsum(counts) - counts + np.minimum(slots, counts - 1)
        self._is_real = slots < counts

    def gradients(self, z: Array, y: Array, weights: Array) -> list[Array]:
        """Of the cross-entropy of a softmax over all planes, in which any plane of the right class counts."""
        inputs = with_ones(self.project(z))
        slope, own, own_share = self._shares(inputs, y)
        slope[own[::-1], np.arange(len(y))] -= own_share[::-1]  # reversed, so that padding is written first
        scale = weights[:, None] / len(y)
        gradients = [slope @ (inputs * scale)]
        return gradients if self.projection is None else [*gradients, self.planes[:, :-1].T @ slope @ (z * scale)]

    def least_useful(self, rows: Rows, most: int, rng: np.random.Generator) -> Array:
        """Up to `most` planes whose loss would cost least: few of any one class, since twins cover for each other."""
        some, weights = sample_rows(rows.y, rows.weights, 6_000, rng)
        share, own, own_share = self._shares(with_ones(self.project(rows.z[some])), rows.y[some])
        lost = np.bincount(own.ravel(), (-np.log(1.0001 - own_share) * (own_share > 0) * weights).ravel(), len(share))
        order = np.argsort(lost + np.log(1.0001 - share) @ weights, kind="stable")
        counts, chosen = np.bincount(self.owners), []
        allowed = np.minimum(counts - 1, 1 + counts // 16)
        for plane in order[counts[self.owners[order]] > 1][:most]:
            allowed[self.owners[plane]] -= 1
            chosen += [plane] * bool(allowed[self.owners[plane]] >= 0)
        return np.array(chosen)

    def _shares(self, inputs: Array, y: Array) -> tuple[Array, Array, Array]:
        """Each plane's share of each row; the planes of the row's class; and their shares among themselves."""
        g, own = self.planes @ inputs.T, self._own[:, y]
        own_share = softmax(g[own, np.arange(len(y))]) * self._is_real[:, y]
        return softmax(g), own, own_share / own_share.sum(axis=0)
