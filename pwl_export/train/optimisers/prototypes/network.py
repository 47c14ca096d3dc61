"""The planes in floating point: their start, their gradient, and which of them matter least."""

import math

import numpy as np
from sklearn.utils.extmath import randomized_svd

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.clusters import find_prototypes, nearest_planes
from pwl_export.train.optimisers.descent import batches, with_ones
from pwl_export.train.optimisers.prototypes.rows import BATCH, Rows
from pwl_export.train.prepare.splits import sample_rows

_START_ROWS = 10_000
_START_SHARPNESS = 0.3  # soft enough that neighbouring planes still share rows, and can trade them


class Network:
    """`planes` has shape (planes, inputs + 1), `owners` holds their classes, and `projection` is optional."""

    def __init__(self, rows: Rows, planes: int, directions: int, rng: np.random.Generator) -> None:
        """Start as the nearest-prototype rule of k-means within each class."""
        seed = int(rng.integers(2**31))
        classes = len(rows.classes)
        some, _ = sample_rows(rows.y, rows.weights, max(_START_ROWS, 10 * planes), rng)
        z = rows.z[some]
        self.projection: Array | None = None
        if directions:
            axes = randomized_svd(z, directions, random_state=seed)[2]
            self.projection = axes / (z @ axes.T).std()
            z = z @ self.projection.T
        counts = (planes + np.arange(classes)) // classes
        found = find_prototypes(z, rows.y[some], np.ones(len(z)), counts, seed)
        # A class with too few distinct rows repeats its prototypes, and the noise parts the twins.
        chosen = np.concatenate([np.resize(np.flatnonzero(found.classes == c), counts[c]) for c in range(classes)])
        centres = found.centres[chosen] + rng.normal(0, 0.01, (planes, z.shape[1]))
        scatter = max(0.02 * z.shape[1], ((z - found.centres[found.of_row]) ** 2).sum(axis=1).mean())
        sharpness = _START_SHARPNESS * math.sqrt(z.shape[1]) / scatter
        self.planes = (nearest_planes(centres) * sharpness).astype(np.float32)
        self.owners = found.classes[chosen]
        self._batch_size = rows.batch_size
        self.keep(np.arange(planes))

    def keep(self, kept: Array) -> None:
        """Drop all planes but these."""
        self.planes = self.planes[kept]
        self.owners = self.owners[kept]
        self._members = (self.owners == np.arange(self.owners.max() + 1)[:, None]).astype(np.float32)
        # Asking the system for fresh memory at every step would take as long as the arithmetic.
        self._odds, self._factors = np.empty((2, len(kept), self._batch_size), dtype=np.float32)

    def gradients(self, z: Array, y: Array, weights: Array, decay: float) -> list[Array]:
        """Return those of the weight decay and the cross-entropy, where a class scores a soft maximum of its planes."""
        inputs, odds, by_class = self._forward(z)
        weights = weights / len(y)
        factors = np.tile(weights / by_class.sum(axis=0), (len(by_class), 1))
        own = y, np.arange(len(y))
        factors[own] -= weights / by_class[own]
        odds *= factors.take(self.owners, axis=0, out=self._factors, mode="clip")
        of_planes = odds @ inputs
        if decay:
            of_planes[:, :-1] += decay * self.planes[:, :-1]
        if self.projection is None:
            return [of_planes]
        return [of_planes, self.planes[:, :-1].T @ odds @ z[:, :-1] + decay * self.projection]

    def least_useful(self, rows: Rows, most: int, judged: int, rng: np.random.Generator) -> Array:
        """Return up to `most` planes whose loss would cost least on about `judged` rows.

        Twins cover for each other, so few of the planes share a class.
        """
        costs = np.zeros(len(self.planes))
        for batch in batches(len(rows.y), self._batch_size, math.ceil(min(len(rows.y), judged) / BATCH), rng):
            _, odds, by_class = self._forward(with_ones(rows.z[batch]))
            own_odds = odds * self._members[rows.y[batch]].T
            of_all = 1.0001 - odds / by_class.sum(axis=0)
            of_own = 1.0001 - own_odds / by_class[rows.y[batch], np.arange(len(batch))]
            costs += np.log(of_all / of_own) @ rows.weights[batch]
        counts = np.bincount(self.owners)
        order = np.argsort(costs, kind="stable")
        allowed = np.minimum(counts - 1, 1 + counts // 16)
        chosen = []
        for plane in order[counts[self.owners[order]] > 1][:most]:
            if allowed[self.owners[plane]]:
                allowed[self.owners[plane]] -= 1
                chosen.append(plane)
        return np.array(chosen)

    def _forward(self, z: Array) -> tuple[Array, Array, Array]:
        """Return the planes' inputs, exp(g) for each plane and row up to a factor for the row, and its class sums."""
        inputs = z if self.projection is None else with_ones(z[:, :-1] @ self.projection.T)
        odds = np.matmul(self.planes, inputs.T, out=self._odds)
        odds -= odds.max(axis=0)
        np.exp(odds.clip(-40, 0, out=odds), out=odds)  # subnormal floats are slow
        return inputs, odds, self._members @ odds
