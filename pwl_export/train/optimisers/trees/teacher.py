"""A larger model that labels noisy copies of the rows, so that a tree's deep nodes still have plenty to learn from."""

import math

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.descent import Adam, with_ones
from pwl_export.train.optimisers.prototypes.network import Network
from pwl_export.train.optimisers.prototypes.rows import BATCH, Rows

_MOST_PLANES, _ROWS_A_PLANE = 400, 30
_RATE, _NOISE, _COPY_NOISE = 0.4, 0.8, 0.9
_EPOCHS, _EFFORT = 100, 2.5e6
_REAL_SHARE = 0.15  # of a lesson's rows, at most


class Teacher:
    def __init__(self, rows: Rows, rng: np.random.Generator) -> None:
        self._rows, self._rng, width = rows, rng, rows.z.shape[1]
        planes = max(len(rows.classes), min(_MOST_PLANES, len(rows.y) // _ROWS_A_PLANE))
        steps = int(max(150, min(_EPOCHS * len(rows.y) / BATCH, _EFFORT / (250 + planes * (1 + width / 50)))))
        self._network = Network(rows, planes, 0, rng)
        optimiser = Adam(self._network.planes, _RATE / math.sqrt(width + 1), steps)
        for batch in rows.noisy_batches(steps, _NOISE, rng):
            optimiser.step(self._network.gradients(*batch, 0)[0])

    def lesson(self, count: int) -> tuple[Array, Array]:
        """About `count` fresh rows, each with a last 1, and their classes. Some are real, with their own labels."""
        rows, network = self._rows, self._network
        real = self._rng.choice(len(rows.y), min(len(rows.y), int(_REAL_SHARE * count)), p=_shares(rows.weights))
        inputs, classes = [with_ones(rows.z[real])], [rows.y[real]]
        for noisy, *_ in rows.noisy_batches(1 + count // min(BATCH, 2 * len(rows.y)), _COPY_NOISE, self._rng):
            inputs.append(with_ones(noisy))
            classes.append(network.owners[(inputs[-1] @ network.planes.T).argmax(axis=1)])
        return np.concatenate(inputs), np.concatenate(classes)


def _shares(weights: Array) -> Array:
    return np.asarray(weights.astype(np.float64) / weights.astype(np.float64).sum())
