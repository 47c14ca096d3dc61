"""The training rows, standardised and served in noisy batches."""

from collections.abc import Iterator

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.descent import batches, with_ones
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.scaling import Scaling

BATCH = 256
_NEIGHBOURS = 10
_CANDIDATES = 2_000  # of a class's rows, among which neighbours are sought
_POOL, _CHUNK_VALUES = 2**16, 2**15


class Rows:
    """`z` holds only the `features` that vary."""

    def __init__(self, data: Dataset, scaling: Scaling) -> None:
        self.scaling = scaling
        self.classes = data.classes
        self.y = data.y
        self.weights = data.weights.astype(np.float32)
        self.batch_size = min(BATCH, 2 * len(data))
        z = scaling.standardise(data.numbers)
        varies = np.ptp(z, axis=0) > 0
        self.features = np.flatnonzero(varies) if varies.any() else np.arange(1)
        self.z = np.ascontiguousarray(z[:, self.features])
        self._gain_direction = None
        if data.amplified is not None:
            self._gain_direction = scaling.standardise(data.amplified)[:, self.features] - self.z
        self._neighbours = _neighbours(self.z, self.y)
        to_nearest = (self.z - self.z[self._neighbours[:, 0]])[:: 1 + len(z) // 10_000]
        self._spacing = max(0.05, float(np.median(np.sqrt((to_nearest**2).mean(axis=1)))))

    def with_constant_features(self, weights: Array) -> Array:
        """Return weights on z's features as weights on all of the scaling's."""
        widened = np.zeros((len(weights), len(self.scaling.spread)), dtype=weights.dtype)
        widened[:, self.features] = weights
        return widened

    def noisy_batches(
        self, steps: int, noise: float, rng: np.random.Generator, varies_gain: bool = False
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yield inputs with a last column of ones, their classes and their weights.

        Part of the noise is round, in units of the typical distance between neighbouring rows. Part follows the data:
        it is the difference between two of the row's neighbours. With `varies_gain`, a window's signal is also made
        stronger or weaker.
        """
        width = self.z.shape[1]
        at_once = max(1, _CHUNK_VALUES // (self.batch_size * width))  # batches, since each numpy call has a fixed cost
        size = at_once * self.batch_size
        # Drawing fresh normals would cost more than the rest of a step.
        pool = rng.standard_normal(_POOL + size * width, dtype=np.float32) * (noise * self._spacing)
        for done, rows in zip(range(0, steps, at_once), batches(len(self.y), size, steps, rng), strict=False):
            first, second = self._neighbours[rows, rng.integers(_NEIGHBOURS, size=(2, size))]
            inputs = self.z.take(first, axis=0) - self.z.take(second, axis=0)
            inputs *= min(0.4, 1.2 * noise) * rng.standard_normal((size, 1), dtype=np.float32)
            inputs += self.z.take(rows, axis=0)
            inputs += pool[rng.integers(_POOL) :][: size * width].reshape(size, width)
            if varies_gain and self._gain_direction is not None:
                inputs += self._gain_direction[rows] * rng.standard_normal((size, 1), dtype=np.float32)
            rows = rows.reshape(at_once, -1)[: steps - done]
            inputs = with_ones(inputs).reshape(at_once, -1, width + 1)
            yield from zip(inputs, self.y[rows], self.weights[rows], strict=False)


def _neighbours(z: Array, y: Array) -> Array:
    """Return close rows of the same class for each row, nearest first. They repeat if the class is small."""
    rng = np.random.default_rng(0)
    neighbours = np.empty((len(y), _NEIGHBOURS), dtype=np.int32)
    for c in range(y.max() + 1):
        members = np.flatnonzero(y == c)
        candidates = rng.permutation(members)[:_CANDIDATES]
        count = max(1, min(_NEIGHBOURS, len(candidates) // 4))
        for rows in np.array_split(members, 1 + len(members) // 200):
            distances = (z[candidates] ** 2).sum(axis=1) - 2 * z[rows] @ z[candidates].T
            distances[rows[:, None] == candidates] = np.inf
            nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
            order = np.take_along_axis(distances, nearest, axis=1).argsort(axis=1)
            nearest = np.take_along_axis(nearest, order, axis=1)
            neighbours[rows] = candidates[nearest[:, np.arange(_NEIGHBOURS) % count]]
    return neighbours
