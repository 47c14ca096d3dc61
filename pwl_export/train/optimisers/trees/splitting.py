"""Fitting one node's plane. Throughout, z has a last column of ones, and a plane's bias is its last weight."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, xlogy

from pwl_export.model.limits import Array

_MOST_ROWS = 4_000
_STEPS, _DECAY = 20, 0.02


def split(z: Array, y: Array) -> tuple[Array, float]:
    """Return a plane with a low soft entropy on its two sides, and how much entropy it removes."""
    present, y = np.unique(y, return_inverse=True)
    some = z[:_MOST_ROWS]
    truths = np.eye(len(present), dtype=np.float32)[y[:_MOST_ROWS]]
    totals = truths.sum(axis=0) + 2e-3

    def soft_entropy(right: Array) -> tuple[float, Array]:
        sides = np.array([taken := right @ truths + 1e-3, np.maximum(totals - taken, 1e-3)])
        logs = np.log(sides / sides.sum(axis=1, keepdims=True))
        return -float((sides * logs).sum()), truths @ (logs[1] - logs[0]).astype(np.float32)

    plane = _descend(some, _first_guess(some, truths), soft_entropy)
    counts = np.bincount(2 * y + (z @ plane > 0), minlength=2 * len(present)).reshape(-1, 2)
    return plane, _entropy(counts.sum(axis=1)) - _entropy(counts[:, 0]) - _entropy(counts[:, 1])


def refit(z: Array, wants_right: Array, plane: Array) -> Array:
    """Return a plane near this one that sends more of the rows the way that they want."""
    signs = np.where(wants_right, np.float32(-1), np.float32(1))
    some = z[: 3 * _MOST_ROWS]
    own = signs[: 3 * _MOST_ROWS]
    found = _descend(some, plane, lambda right: (float(own @ right), own))
    return found if signs @ (z @ found > 0) <= signs @ (z @ plane > 0) + 1 else plane


def _descend(z: Array, start: Array, cost: Callable[[Array], tuple[float, Array]]) -> Array:
    """Minimise `cost`, which takes how far each row goes right, from 0 to 1, and also gives its gradient."""
    centre = z.mean(axis=0)
    centre[-1] = 0
    z = z - centre
    decay = _DECAY * np.r_[np.ones(len(start) - 1), 0]

    def objective(plane: Array) -> tuple[float, Array]:
        right = expit(z @ plane.astype(np.float32))
        value, slopes = cost(right)
        return value + decay @ plane**2, (slopes * right * (1 - right)) @ z + 2 * decay * plane

    start = np.r_[start[:-1], start[-1] + start @ centre]
    plane = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x
    plane[-1] -= plane @ centre
    return np.asarray(plane, np.float32)


def _first_guess(z: Array, truths: Array) -> Array:
    """Return Fisher's direction, through the middle of the rows."""
    x = z[:, :-1] - z[:, :-1].mean(axis=0)
    counts = truths.sum(axis=0) + 1e-9
    means = truths.T @ x / np.sqrt(counts)[:, None]
    solved = np.linalg.solve(x.T @ x + np.eye(x.shape[1]) * (1 + 0.01 * len(x)), means.T)
    direction = solved @ np.linalg.eigh(means @ solved)[1][:, -1]
    direction *= 2 / ((x @ direction).std() + 1e-9)
    along = z[:, :-1] @ direction
    centres = (truths.T @ along / counts)[counts > 0.5]
    return np.append(direction, -(along.mean() + (centres.min() + centres.max()) / 2) / 2)


def _entropy(counts: Array) -> float:
    return float(xlogy(counts.sum(), counts.sum()) - xlogy(counts, counts).sum())
