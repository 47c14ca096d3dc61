"""Minibatch gradient descent, for the trainers that fit all their planes at once."""

import math
from collections.abc import Iterator

import numpy as np

from pwl_export.model.limits import Array


class Adam:
    """Updates `values` in place, at a rate that warms up and then falls along a cosine."""

    def __init__(self, values: Array, rate: float, steps: int) -> None:
        self.values = values
        self._rate = rate
        self._steps = steps
        self._step = 0
        self._mean = np.zeros_like(values)
        self._square = np.zeros_like(values)

    def keep(self, values: Array, rows: Array) -> None:
        """Carry on with `values`, which are these `rows` of the old ones."""
        self.values = values
        self._mean = self._mean[rows]
        self._square = self._square[rows]

    def step(self, gradient: Array) -> None:
        self._step += 1
        done = self._step / self._steps
        rate = self._rate * min(1, 20 * done) * (1 + math.cos(math.pi * done)) / 2
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        rate *= math.sqrt(1 - 0.99**self._step) / (1 - 0.9**self._step)
        self.values -= rate * self._mean / (np.sqrt(self._square) + 1e-8)


def batches(rows: int, size: int, steps: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield `steps` batches of row numbers, with each row once before any comes again."""
    order = np.empty(0, dtype=np.int64)
    for _ in range(steps):
        while len(order) < size:
            order = np.concatenate([order, rng.permutation(rows)])
        yield order[:size]
        order = order[size:]


def with_ones(z: Array) -> Array:
    """Return z with a last column of ones, so that a plane's bias is one more weight."""
    return np.column_stack([z, np.ones(len(z), dtype=z.dtype)])


def softmax(scores: Array) -> Array:
    """Return the softmax over the first axis."""
    odds: Array = scores - scores.max(axis=0)
    np.exp(np.maximum(odds, -30, out=odds), out=odds)  # subnormal floats are slow
    odds *= 1 / odds.sum(axis=0)
    return odds
