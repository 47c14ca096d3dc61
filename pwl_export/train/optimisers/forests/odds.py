"""The log-odds of a model that is being fitted, and the slope and curvature of its log loss."""

import numpy as np
from scipy.special import expit

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.descent import softmax
from pwl_export.train.optimisers.forests.bins import Binned


def prior(rows: Binned) -> Array:
    """Return the log-odds of each owner, before any column is read."""
    shares = np.average(rows.targets, axis=1, weights=rows.data.weights).clip(1e-9, 1 - 1e-9)
    return np.asarray(np.log(shares / (1 - shares * (len(shares) == 1))))


def probabilities(logits: Array) -> Array:
    """Turn log-odds into probabilities. Both have a row for each owner."""
    return np.asarray(expit(logits)) if len(logits) == 1 else softmax(logits)


def derivatives(logits: Array, targets: Array, weights: Array) -> tuple[Array, Array]:
    """Return the gradient of the log-likelihood in each log-odds, and the diagonal of the loss's Hessian."""
    p = probabilities(logits)
    return (targets - p) * weights, np.maximum(p * (1 - p), 1e-6) * weights


def log_loss(logits: Array, targets: Array, weights: Array) -> float:
    """Return the log loss of all the rows together. The targets may be probabilities."""
    p = probabilities(logits)
    if len(p) == 1:
        p = np.vstack([p, 1 - p])
        targets = np.vstack([targets, 1 - targets])
    return float(-(targets * np.log(np.maximum(p, 1e-12))).sum(axis=0) @ weights)
