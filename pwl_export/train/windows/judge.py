"""A quick stand-in for the real training, to compare sets of features by."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from pwl_export.model.limits import Array
from pwl_export.train.search.folds import group_ids, held_out_folds

_RIDGE, _SOFTNESS, _LINEAR_SHARE = 0.5, 0.08, 2.0


class Judge:
    """A ridge regression with a linear and a Gaussian kernel, since the real model may be straight or curved."""

    def __init__(self, y: Array, weights: Array, groups: Array | None, seed: int) -> None:
        self._y, self._weights, everything = y, weights, np.arange(len(y))
        self._folds = held_out_folds(y, groups, len(y), seed) or [(everything, everything)]
        self._groups = everything if groups is None else np.unique(group_ids(groups), return_inverse=True)[1]

    def errors(self, rows: Array) -> Array:
        """Each group's share of the error on held-out rows. A near miss counts in part, which makes it steadier."""
        z = ((rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-9)).clip(-6, 6).astype(np.float32)
        products = z @ z.T / z.shape[1]
        kernel = np.exp(2 * products - products.diagonal() - products.diagonal()[:, None]) + _LINEAR_SHARE * products
        targets, misses = np.eye(self._y.max() + 1, dtype=np.float32)[self._y], np.zeros(len(rows))
        for train, held in self._folds:
            own, usual = kernel[train][:, train], targets[train].mean(axis=0)
            own[np.diag_indices(len(train))] += _RIDGE
            factor = cho_factor(own, overwrite_a=True, check_finite=False)
            scores = kernel[held][:, train] @ cho_solve(factor, targets[train] - usual, check_finite=False) + usual
            rivals = np.where(targets[held], -np.inf, scores).max(axis=1)
            misses[held] = expit((rivals - scores[np.arange(len(held)), self._y[held]]) / _SOFTNESS)
        return np.bincount(self._groups, misses * self._weights / self._weights.sum())
