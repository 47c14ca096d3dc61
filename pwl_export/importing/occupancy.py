"""Comparing the leaves that the user's rows reach with those that the training rows reached. It needs no labels."""

from collections.abc import Iterable

import numpy as np
from scipy.special import rel_entr

from pwl_export.importing.ensemble import Ensemble
from pwl_export.model.limits import Array

_MOST_ROWS = 1_000  # with more, any drift since training would count as a misfit
_LEAST_GAIN = 30.0  # in the G statistic
_NOISE = 4.0  # standard deviations of that statistic


def sampled(numbers: Array) -> Array:
    """Return the rows that are compared."""
    return numbers[np.random.default_rng(0).permutation(len(numbers))[:_MOST_ROWS]]


def is_contradicted(head: Ensemble, assumed: Array, alternatives: Iterable[Array]) -> bool:
    """Whether another reading of the same rows fills the leaves as training did, while the assumed one does not."""
    if not head.leaf_shares:
        return False
    misfit = _misfit(head, assumed)
    if misfit < _LEAST_GAIN:
        return False
    leaves = np.mean([np.count_nonzero(shares) for shares in head.leaf_shares])
    # Weighted training, or rows from another time, fit no reading well, and then nothing is concluded.
    good_fit = min(misfit - _LEAST_GAIN, misfit / 2, leaves + _NOISE * np.sqrt(2 * leaves))
    return any(_misfit(head, other) < good_fit for other in alternatives)


def _misfit(head: Ensemble, numbers: Array) -> float:
    """Return the mean G statistic of the trees whose leaves' shares are known."""
    values = head.tested(numbers)
    misfits = []
    for tree, shares in zip(head.trees, head.leaf_shares, strict=False):
        counts = np.bincount(tree.leaves(values), minlength=len(shares))
        misfits.append(2 * rel_entr(counts, len(values) * np.maximum(shares, 1e-9)).sum())
    return float(np.mean(misfits))
