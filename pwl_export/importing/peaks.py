"""How high a network's hidden units can rise on the rows that get a class, so that none of them is clamped there."""

import numpy as np

from pwl_export.importing.ranges import Ranges
from pwl_export.model import Encoding
from pwl_export.model.limits import Array

_STARTS, _STEPS = 4, 8
_SAFETY = 1.5  # for the layers whose peaks are searched for


class Box:
    """The features of all the rows that lie within the ranges."""

    def __init__(self, encoding: Encoding, ranges: Ranges) -> None:
        self._low, self._high = np.array(encoding.spans, dtype=np.float64).T
        for at, ends in ranges.items():
            if encoding.columns[at].levels:
                continue
            feature = int(np.searchsorted(encoding.sources, at))
            grid = encoding.columns[at].grid
            self._low[feature], self._high[feature] = np.floor(np.ldexp(ends, grid.exponent)) - grid.offset
        columns = [at for at, column in enumerate(encoding.columns) if column.levels]
        self._indicators = [np.flatnonzero(encoding.sources == at) for at in columns]

    def corners(self, directions: Array) -> Array:
        """Return the features that lie farthest in each direction, shape (directions, features)."""
        corners = np.where(directions > 0, self._high, self._low)
        for group in self._indicators:  # a row has only one level of a category
            is_best = np.arange(len(group)) == directions[:, group].argmax(axis=1)[:, None]
            corners[:, group] *= is_best
        return np.asarray(corners)


def peaks(layers: list[tuple[Array, Array]], box: Box) -> list[Array]:
    """Return the highest value of each unit of these layers, whose weights have shape (outputs, inputs).

    It is exact for the first layer. For a later one it is the highest that a search finds, with room to spare.
    """
    weights, biases = layers[0]
    highest = [(weights * box.corners(weights)).sum(axis=1) + biases]
    for depth in range(2, len(layers) + 1):
        weights, biases = layers[depth - 1]
        bound = np.maximum(weights, 0) @ np.maximum(highest[-1], 0) + biases
        highest.append(np.minimum(bound, _SAFETY * _searched(layers[:depth], box)))
    return highest


def _searched(layers: list[tuple[Array, Array]], box: Box) -> Array:
    """Climb from corner to corner along each unit's gradient, from several starts."""
    rng = np.random.default_rng(0)
    last_weights, last_biases = layers[-1]
    best = np.zeros(len(last_biases))
    for _ in range(_STARTS):
        gradients = rng.normal(size=(len(best), layers[0][0].shape[1]))
        for _ in range(_STEPS):
            values = box.corners(gradients)
            active = []
            for weights, biases in layers[:-1]:
                values = np.maximum(values @ weights.T + biases, 0)
                active.append(values > 0)
            best = np.maximum(best, (values * last_weights).sum(axis=1) + last_biases)
            gradients = last_weights
            for (weights, _), is_active in zip(layers[-2::-1], active[::-1], strict=True):
                # A little passes through the idle units too, so that the climb can wake them.
                gradients = (gradients * np.where(is_active, 1, 0.05)) @ weights
    return best
