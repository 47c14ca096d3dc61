"""The training rows, standardised and served in noisy batches."""

from collections.abc import Iterator

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.descent import batches
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.scaling import Scaling

BATCH = 256
_NEIGHBOURS = 10
_CANDIDATES = 2_000  # of a class's rows, among which neighbours are sought
_POOL = 2**18


class Rows:
    """z holds only the `features` that vary."""

    def __init__(self, data: Dataset, scaling: Scaling, seed: int) -> None:
        self.scaling, self.classes, self.y, self.weights = (
            scaling,
            data.classes,
            data.y,
            data.weights.astype(np.float32),
        )
        z = scaling.standardise(data.numbers)
        self.features = np.flatnonzero(np.ptp(z, axis=0)) if np.ptp(z, axis=0).any() else np.arange(1)
        self.z = np.ascontiguousarray(z[:, self.features])
        self._swell = None if data.louder is None else scaling.standardise(data.louder)[:, self.features] - self.z
        self._neighbours = _neighbours(self.z, self.y, np.random.default_rng(seed))
        nearest = (self.z - self.z[self._neighbours[:, 0]])[:: 1 + len(z) // 10_000]
        self._spacing = max(0.05, float(np.median(np.sqrt((nearest**2).mean(axis=1)))))

    def noisy_batches(
        self, steps: int, noise: float, rng: np.random.Generator, swells: bool = False
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Inputs, classes and weights. `noise` is in units of the typical distance between neighbouring rows.

        Part of the noise is round, and part follows the data: the difference between two of the row's neighbours.
        With `swells`, each window's signal is also made stronger or weaker.
        """
        size, width = min(BATCH, 2 * len(self.y)), self.z.shape[1]
        # Drawing fresh normals would cost more than the rest of a step.
        pool = rng.standard_normal(min(_POOL, steps * size) + size * width, dtype=np.float32) * (noise * self._spacing)
        for batch in batches(len(self.y), size, steps, rng):
            start = rng.integers(len(pool) - size * width)
            one, other = self._neighbours[batch, rng.integers(_NEIGHBOURS, size=(2, size))]
            inputs = self.z[one] - self.z[other]
            inputs *= min(0.4, 1.2 * noise) * rng.standard_normal((size, 1), dtype=np.float32)
            inputs += self.z[batch]
            inputs += pool[start : start + size * width].reshape(size, width)
            if swells and self._swell is not None:
                inputs += self._swell[batch] * rng.standard_normal((size, 1), dtype=np.float32)
            yield inputs, self.y[batch], self.weights[batch]


def _neighbours(z: Array, y: Array, rng: np.random.Generator) -> Array:
    """For each row, close rows of its class, nearest first; repeated if the class is small."""
    neighbours = np.empty((len(y), _NEIGHBOURS), dtype=np.int32)
    for c in range(y.max() + 1):
        members = np.flatnonzero(y == c)
        candidates = rng.permutation(members)[:_CANDIDATES]
        count = max(1, min(_NEIGHBOURS, len(candidates) // 4))
        for rows in np.array_split(members, 1 + len(members) // 2_000):
            distances = 2 * z[rows] @ z[candidates].T
            np.subtract((z[candidates] ** 2).sum(axis=1), distances, out=distances)
            distances[rows[:, None] == candidates] = np.inf
            nearest = np.array([np.argpartition(row, count - 1)[:count].tolist() for row in distances])  # saves memory
            nearest = np.take_along_axis(
                nearest, np.take_along_axis(distances, nearest, axis=1).argsort(axis=1), axis=1
            )
            neighbours[rows] = candidates[nearest[:, np.arange(_NEIGHBOURS) % count]]
    return neighbours
