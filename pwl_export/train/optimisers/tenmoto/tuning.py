"""Tuning all planes together, with the regions held fixed."""

import numpy as np
from scipy import sparse

from pwl_export.model import Regions
from pwl_export.model.limits import Array
from pwl_export.train.optimisers.descent import Adam, batches, softmax, with_ones
from pwl_export.train.prepare.dataset import Dataset

_BATCH = 128
_CHUNK = 2_048
_NOISE = (0.1, 0.5)  # in spreads; it keeps the planes away from the rows, and wide rows need more
_FEATURES_A_NOISE = 160
_HARDNESS = (1, 4)  # of the soft minimum and maximum, at the first step and at the last
_MOST_EXPONENT = 150  # four such factors still fit in a double


def scores(planes: Array, rule: Regions, z: Array) -> Array:
    """Return the regions rule in floating point, shape (classes, rows)."""
    parts = []
    for at in range(0, len(z), _CHUNK):
        g = planes.astype(np.float32) @ with_ones(z[at : at + _CHUNK]).T
        sides = np.concatenate([g, -g[::-1]])
        parts.append([np.max([sides[list(one)].min(axis=0) for one in own], axis=0) for own in rule.by_class])
    return np.concatenate(parts, axis=1)


class SoftRegions:
    """The regions rule with log-sum-exp for its minimum and maximum.

    The hard rule gives a row's whole gradient to one side, so the order of the batches decides where the planes end.
    """

    def __init__(self, rule: Regions, planes: int) -> None:
        self._owners = np.repeat(np.arange(len(rule.by_class)), [len(own) for own in rule.by_class])
        self._by_class = np.eye(len(rule.by_class))[:, self._owners]
        sides = np.concatenate(rule.regions) % (2 * planes)
        ends = np.cumsum([0, *map(len, rule.regions)])
        self._by_region = sparse.csr_array((np.ones(len(sides)), sides, ends), (len(rule.regions), 2 * planes))
        self._by_side = self._by_region.T.tocsr()

    def slopes(self, g: Array, y: Array, hardness: float) -> Array:
        """Return the gradient of each row's cross-entropy in the planes' values g, shape (planes, rows)."""
        outside = np.exp(np.clip(-hardness * g, -_MOST_EXPONENT, _MOST_EXPONENT))
        outside = np.concatenate([outside, 1 / outside[::-1]])
        inside = 1 / (self._by_region @ outside)  # exp(hardness * depth) for each region
        totals = self._by_class @ inside
        slope = softmax(np.log(totals) / hardness)
        slope[y, np.arange(len(y))] -= 1
        sides: Array = outside * (self._by_side @ ((slope / totals)[self._owners] * inside**2))
        return sides[: len(g)] - sides[::-1][: len(g)]


def tune(planes: Array, rule: Regions, z: Array, data: Dataset, seed: int, length: float) -> Array:
    """Return the planes after gradient descent on the softmax cross-entropy of the class scores."""
    y = data.y
    weights = data.weights
    start = scores(planes, rule, z)

    def cross_entropy(sharpness: int) -> float:
        return float(-weights @ np.log(softmax(sharpness * start)[y, np.arange(len(y))]))

    sharpness = min((1, 2, 4, 8), key=cross_entropy)
    steps = int(length * np.clip(30 * len(y) // _BATCH, 400, 2_000))
    optimiser = Adam(sharpness * planes, 0.05 * sharpness / np.sqrt(z.shape[1]), steps)
    noise = np.float32(np.clip(z.shape[1] / _FEATURES_A_NOISE, *_NOISE))
    noises = noise * (np.ptp(z, axis=0) > 0)  # a constant column must not gain a weight
    soft = SoftRegions(rule, len(planes))
    rng = np.random.default_rng(seed)
    for hardness, batch in zip(np.geomspace(*_HARDNESS, steps), batches(len(y), _BATCH, steps, rng), strict=True):
        inputs = with_ones(z[batch] + noises * rng.standard_normal((_BATCH, z.shape[1]), dtype=np.float32))
        slopes = soft.slopes(optimiser.values @ inputs.T, y[batch], hardness)
        optimiser.step(slopes * weights[batch] @ inputs / _BATCH)
    return optimiser.values
