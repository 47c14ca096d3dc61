"""How well probabilities put a class's rows first, and how far they can be believed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pwl_export.model.limits import Array

TOP = 0.1  # the share of the rows that lift is about
_GROUPS, _FEWEST_IN_GROUP = 10, 20


def auc_by_row(probabilities: Array, truth: Array) -> Array:
    """Return each row's part in the mean AUC over the classes. `probabilities` has shape (classes, rows)."""
    parts = []
    for position, values in enumerate(probabilities):
        is_own = truth == position
        if is_own.any() and not is_own.all():
            parts.append(Ranking(str(position), is_own, values).parts)
    return np.asarray(np.mean(parts, axis=0)) if parts else np.zeros(len(truth))


def _share_below(others: Array, values: Array) -> Array:
    """Return the share of the others that lie below each value. An equal one counts half."""
    ordered = np.sort(others)
    return np.asarray(np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / (2 * len(others))


@dataclass(frozen=True)
class Ranking:
    """For one class: whether each held-out row is of it, and the probability that the row was given of that."""

    label: str
    truth: Array
    probabilities: Array

    @cached_property
    def auc(self) -> float:
        return float(_share_below(self.probabilities[~self.truth], self.probabilities[self.truth]).mean())

    @property
    def parts(self) -> Array:
        """Each row's part in the AUC, so that the mean over any of the rows is about their AUC.

        It rests on the share of the other side's rows that the row is in the right order with, as in DeLong's method.
        """
        is_own, values = self.truth, self.probabilities
        above = _share_below(values[~is_own], values)
        auc = above[is_own].mean()
        of_own = (above - auc) / is_own.mean()
        of_others = (1 - _share_below(values[is_own], values) - auc) / (1 - is_own.mean())
        return np.asarray(auc + np.where(is_own, of_own, of_others))

    @cached_property
    def gains(self) -> tuple[Array, Array]:
        """Down the rows from the likeliest, a tie at a time: the share of all rows, and of the class's, so far."""
        step = np.unique(-self.probabilities, return_inverse=True)[1]
        flagged, found = (np.r_[0, np.bincount(step, weights).cumsum()] for weights in (None, self.truth))
        return flagged / flagged[-1], found / found[-1]

    @property
    def lift(self) -> float:
        return float(np.interp(TOP, *self.gains) / TOP)

    @cached_property
    def calibration(self) -> tuple[Array, Array, Array]:
        """In groups of about equal size: the mean probability, the share that is of the class, and the rows."""
        count = int(np.clip(len(self.truth) // _FEWEST_IN_GROUP, 1, _GROUPS))
        edges = np.quantile(self.probabilities, np.arange(1, count) / count)
        group = np.unique(np.searchsorted(edges, self.probabilities), return_inverse=True)[1]
        sizes = np.bincount(group)
        return np.bincount(group, self.probabilities) / sizes, np.bincount(group, self.truth) / sizes, sizes

    @property
    def calibration_error(self) -> float:
        said, seen, sizes = self.calibration
        return float(np.average(np.abs(said - seen), weights=sizes))
