"""How well probabilities put a class's rows first, and how far they can be believed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.metrics import roc_auc_score

from pwl_export.model.limits import Array

TOP = 0.1  # the share of the rows that lift is about
_GROUPS, _FEWEST_IN_GROUP = 10, 20


def only_ranks(misses: Array, y: Array, weights: Array) -> bool:
    """Whether answers with these weighted misses do hardly better than the commonest class.

    Errors then cannot tell a good model from one that has learnt noise, though its probabilities can.
    """
    return bool(misses.mean() > 0.9 * (1 - np.bincount(y, weights).max() / weights.sum()) * weights.mean())


@dataclass(frozen=True)
class Ranking:
    """For one class: whether each held-out row is of it, and the probability that the row was given of that."""

    label: str
    truth: Array
    chances: Array

    @cached_property
    def auc(self) -> float:
        return float(roc_auc_score(self.truth, self.chances))

    @cached_property
    def gains(self) -> tuple[Array, Array]:
        """Down the rows from the likeliest, a tie at a time: the share of all rows, and of the class's, so far."""
        step = np.unique(-self.chances, return_inverse=True)[1]
        flagged, found = (np.r_[0, np.bincount(step, weights).cumsum()] for weights in (None, self.truth))
        return flagged / flagged[-1], found / found[-1]

    @property
    def lift(self) -> float:
        return float(np.interp(TOP, *self.gains) / TOP)

    @cached_property
    def calibration(self) -> tuple[Array, Array, Array]:
        """In groups of about equal size: the mean probability, the share that is of the class, and the rows."""
        count = int(np.clip(len(self.truth) // _FEWEST_IN_GROUP, 1, _GROUPS))
        edges = np.quantile(self.chances, np.arange(1, count) / count)
        group = np.unique(np.searchsorted(edges, self.chances), return_inverse=True)[1]
        sizes = np.bincount(group)
        return np.bincount(group, self.chances) / sizes, np.bincount(group, self.truth) / sizes, sizes

    @property
    def calibration_error(self) -> float:
        said, seen, sizes = self.calibration
        return float(np.average(np.abs(said - seen), weights=sizes))
