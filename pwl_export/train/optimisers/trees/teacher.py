"""A larger model that labels noisy copies of the rows, so that a tree's deep nodes still have plenty to learn from."""

import math

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.descent import Adam, with_ones
from pwl_export.train.optimisers.prototypes.network import Network
from pwl_export.train.optimisers.prototypes.rows import BATCH, Rows

_MOST_PLANES, _ROWS_A_PLANE = 400, 30
_RATE, _NOISE, _COPY_NOISE = 0.4, 0.8, 0.9
_EPOCHS, _WORK = 100, 2.5e6
_REAL_SHARE = 0.15  # of the labelled copies, at most


class Teacher:
    def __init__(self, rows: Rows, seed: int) -> None:
        rng = np.random.default_rng(seed)
        width = rows.z.shape[1]
        planes = max(len(rows.classes), min(_MOST_PLANES, len(rows.y) // _ROWS_A_PLANE))
        steps = int(max(150, min(_EPOCHS * len(rows.y) / BATCH, _WORK / (250 + planes * (1 + width / 50)))))
        self._rows = rows
        self._network = Network(rows, planes, 0, rng)
        optimiser = Adam(self._network.planes, _RATE / math.sqrt(width + 1), steps)
        for batch in rows.noisy_batches(steps, _NOISE, rng):
            optimiser.step(self._network.gradients(*batch, 0)[0])

    def labelled_copies(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return about `count` fresh rows, each with a last 1, and their classes. Some are real, with their labels."""
        rows = self._rows
        weights = rows.weights.astype(np.float64)
        real = rng.choice(len(rows.y), min(len(rows.y), int(_REAL_SHARE * count)), p=weights / weights.sum())
        inputs = [with_ones(rows.z[real])]
        classes = [rows.y[real]]
        for noisy, _, _ in rows.noisy_batches(1 + count // rows.batch_size, _COPY_NOISE, rng):
            inputs.append(noisy)
            classes.append(self._network.owners[(noisy @ self._network.planes.T).argmax(axis=1)])
        order = rng.permutation(sum(map(len, classes)))  # so that any first few are a fair sample
        return np.concatenate(inputs)[order], np.concatenate(classes)[order]
