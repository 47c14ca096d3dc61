"""A quick stand-in for the real training, to compare sets of features by."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from pwl_export.model.limits import Array
from pwl_export.train.prepare.splits import Split, held_out_splits

_RIDGE, _SOFTNESS, _LINEAR_SHARE = 0.5, 0.08, 2.0


class Judge:
    """A ridge regression with a linear and a Gaussian kernel, since the real model may be straight or curved."""

    def __init__(self, y: Array, weights: Array, places: Array) -> None:
        everything = np.arange(len(y))
        self._y = y
        self._weights = weights / weights.sum()
        self._splits = held_out_splits(y, places, 0) or [Split(everything, everything)]
        self._groups = np.unique(places["group"], return_inverse=True)[1]

    def errors(self, rows: Array) -> Array:
        """Return each group's share of the error on held-out rows. A near miss counts in part, which is steadier."""
        z = ((rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-9)).clip(-6, 6).astype(np.float32)
        products = z @ z.T / z.shape[1]
        kernel = np.exp(2 * products - products.diagonal() - products.diagonal()[:, None]) + _LINEAR_SHARE * products
        targets = np.eye(self._y.max() + 1, dtype=np.float32)[self._y]
        misses = np.zeros(len(rows))
        for train, held in self._splits:
            with_training = kernel.take(train, axis=0)
            gram = with_training.take(train, axis=1)
            gram[np.diag_indices(len(train))] += _RIDGE
            shares = targets[train].mean(axis=0)
            factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
            scores = with_training.take(held, axis=1).T @ cho_solve(factor, targets[train] - shares) + shares
            rivals = np.where(targets[held], -np.inf, scores).max(axis=1)
            misses[held] = expit((rivals - scores[np.arange(len(held)), self._y[held]]) / _SOFTNESS)
        return np.bincount(self._groups, misses * self._weights)


def error_of_sum(shares: Array) -> float:
    """Return the standard error of the sum of the groups' shares of an error, or of a difference between two."""
    return float(shares.std() * np.sqrt(len(shares)))
