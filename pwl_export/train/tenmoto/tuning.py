"""Tuning all planes together, with the regions held fixed."""

from collections.abc import Callable

import numpy as np

from pwl_export.model import Regions
from pwl_export.model.limits import Array
from pwl_export.train.descent import Adam, batches, softmax, with_ones

_BATCH = 128
_NOISE = 0.1  # in spreads; keeps the planes away from the rows


class MaxMin:
    """The regions rule in floating point, which also tells which side sets each score."""

    def __init__(self, rule: Regions) -> None:
        depth, count = max(map(len, rule.regions)), max(map(len, rule.by_class))
        self._sides = np.array([np.resize(region, depth) for region in rule.regions])
        ends = np.cumsum([0, *map(len, rule.by_class)])
        self._regions = np.array([np.resize(np.arange(ends[c], ends[c + 1]), count) for c in range(len(ends) - 1)])

    def __call__(self, g: Array) -> tuple[Array, Array]:
        """Scores and their sides, both of shape (classes, rows), from g of shape (planes, rows)."""
        sides, rows = np.concatenate([g, -g[::-1]]), np.arange(g.shape[1])
        depths = sides[self._sides].min(axis=1)
        region = np.take_along_axis(self._regions, depths[self._regions].argmax(axis=1), axis=1)
        candidates = self._sides[region]
        side = np.take_along_axis(candidates, sides[candidates, rows[:, None]].argmin(axis=2)[..., None], axis=2)
        return depths[region, rows], side[..., 0]

    def scores(self, planes: Array, z: Array) -> Array:
        scores = []
        for at in range(0, len(z), _BATCH):
            g = planes.astype(np.float32) @ with_ones(z[at : at + _BATCH]).T
            scores.append(np.concatenate([g, -g[::-1]])[self._sides].min(axis=1)[self._regions].max(axis=1))
        return np.concatenate(scores, axis=1)


def tune(
    planes: Array,
    rule: Regions,
    z: Array,
    y: Array,
    weights: Array,
    seed: int,
    advance: Callable[[float], None],
) -> Array:
    """The planes after gradient descent on the softmax cross-entropy of the class scores."""
    rng, score, rows = np.random.default_rng(seed), MaxMin(rule), np.arange(_BATCH)
    start = score.scores(planes, z)
    sharpness = min((1, 2, 4, 8), key=lambda s: -weights @ np.log(softmax(s * start)[y, np.arange(len(y))]))
    steps = int(np.clip(30 * len(y) // _BATCH, 200, 2_000))
    descent = Adam((sharpness * planes).astype(np.float32), 0.05 * sharpness / np.sqrt(z.shape[1]), steps)
    noise = np.float32(_NOISE) * (np.ptp(z, axis=0) > 0)  # a constant column must not gain a weight
    for batch in batches(len(y), _BATCH, steps, rng):
        inputs = with_ones(z[batch] + noise * rng.standard_normal((_BATCH, z.shape[1]), dtype=np.float32))
        scores, sides = score(descent.values @ inputs.T)
        slope = softmax(scores)
        slope[y[batch], rows] -= 1
        slope *= weights[batch] * np.where(sides < 0, -1, 1)
        cells = np.where(sides < 0, ~sides, sides) * _BATCH + rows
        by_plane = np.bincount(cells.ravel(), slope.ravel(), len(planes) * _BATCH).reshape(-1, _BATCH)
        descent.step(by_plane.astype(np.float32) @ inputs / _BATCH)
        advance(1 / steps)
    return descent.values.astype(np.float64)
