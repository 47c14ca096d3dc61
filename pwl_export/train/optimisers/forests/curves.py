"""A smooth curve of log-odds for each feature, all fitted together.

Each curve is a trend plus small steps, and the rows themselves say how large those are likely to be: the priors are
tuned by the evidence, as in MacKay's Bayesian regression. So noise is flattened without a search on validation rows.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import isotonic_regression

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.forests.bins import Binned, Feature
from pwl_export.train.optimisers.forests.odds import derivatives, log_loss, prior

_CELLS, _MOST_CELLS = 20, 48
_FIRST_JUMP = 3  # the sweeps at the start and at the end in which no jump is sought
_LONGEST_STEP = 2.0  # of one update, in log-odds
_TOLERANCE = 1.005  # a narrower prior may rightly raise the loss a little
_WIDEST = 9.0  # of the priors' variances
_JUMP_EVIDENCE = 7.0  # in nats, for a cut between the usual ones


class Curve:
    """`values`, shape (owners, bins), are equal within each of the `cells`. It stays as flat as the rows allow."""

    def __init__(self, rows: Binned, feature: Feature, cells: Array, values: Array | None = None) -> None:
        self.feature, self.cells = feature, cells
        self.values = np.zeros((len(rows.owners), feature.size)) if values is None else values
        self.hessian = np.zeros_like(self.values)
        self._directions = [rows.direction(feature, owner) for owner in rows.owners]

    def update(self, at: int, gradient: Array, hessian: Array) -> Array:
        """Newton's step for one owner, given the sums for each bin. It gives the change."""
        self.hessian[at], old = hessian, self.values[at].copy()
        weights = np.bincount(self.cells, hessian) + 1e-9
        aims = np.bincount(self.cells, gradient + hessian * old) / weights
        mean = aims @ weights / weights.sum()
        values = self._smoothed(at, aims - mean, weights) + mean
        if self._directions[at] and len(known := values[int(self.feature.has_gap) :]):
            known[:] = isotonic_regression(known, weights=weights[-len(known) :], increasing=self._directions[at] > 0).x
        change = values[self.cells] - old
        self.values[at] += change * min(1, _LONGEST_STEP / (np.abs(change).max() + 1e-12))
        return np.asarray(self.values[at] - old)

    def look_for_jump(self, at: int, gradient: Array, hessian: Array) -> None:
        pass

    def _smoothed(self, at: int, aims: Array, weights: Array) -> Array:
        return np.asarray(aims * weights / (weights + 1e-3))


class LevelCurve(Curve):
    """Each level is drawn towards the mean, the more so the fewer its rows."""

    def __init__(self, rows: Binned, feature: Feature) -> None:
        super().__init__(rows, feature, np.arange(feature.size))
        self._variances = np.full(len(rows.owners), 0.1)

    def _smoothed(self, at: int, aims: Array, weights: Array) -> Array:
        trust = weights / (weights + 1 / self._variances[at])
        values = trust * (aims - aims @ trust / trust.sum())
        freedom = trust.sum() - trust @ trust / trust.sum()
        self._variances[at] = _tuned(values @ values, freedom)
        return np.asarray(values - values @ weights / weights.sum())


class NumberCurve(Curve):
    """A trend, a small step at each usual cut, a jump at each cut that the rows call for, and a value for gaps."""

    def __init__(self, rows: Binned, feature: Feature) -> None:
        self._cuts = _usual_cuts(feature)
        self._is_jump = np.zeros(len(self._cuts), dtype=bool)
        self._variances = np.tile([0.3, 0.01], (len(rows.owners), 1))  # of the trend, and of a step
        super().__init__(rows, feature, self._laid_out(feature))

    def _laid_out(self, feature: Feature) -> Array:
        first = int(feature.has_gap)
        cells = np.searchsorted(np.unique(self._cuts), np.arange(feature.size - first))
        steps = np.arange(cells[-1] + 1)[:, None] > cells[self._cuts]
        usual = steps[:, ~self._is_jump]
        basis = np.column_stack([usual.sum(axis=1) / max(1, usual.shape[1]), steps])
        self._basis = np.vstack([basis[len(basis) // 2]] * first + [basis])
        self._basis = np.column_stack([self._basis, np.arange(len(self._basis)) < first])
        return np.asarray(np.r_[[0] * first, cells + first], np.intp)

    def look_for_jump(self, at: int, gradient: Array, hessian: Array) -> None:
        """A cut across which the derivatives differ sharply, between the cuts on either side of it."""
        first = int(self.feature.has_gap)
        if self.feature.size - first < 3 or len(self._cuts) >= _MOST_CELLS:
            return
        sums = np.array([np.r_[0, one[first:].cumsum()] for one in (gradient, hessian)])
        cuts, ends = np.arange(1, sums.shape[1] - 1), np.r_[0, np.unique(self._cuts) + 1, sums.shape[1] - 1]
        below = sums[:, cuts] - sums[:, ends[np.searchsorted(ends, cuts) - 1]]
        above = sums[:, ends[np.searchsorted(ends, cuts, "right")]] - sums[:, cuts]
        gains = sum(sign * g * g / (h + 0.5) for sign, (g, h) in ((1, below), (1, above), (-1, below + above))) / 2
        if np.max(gains) > _JUMP_EVIDENCE and (cut := np.argmax(gains)) not in self._cuts[self._is_jump]:
            self._cuts, self._is_jump = np.r_[self._cuts, cut], np.r_[self._is_jump, True]
            self.cells = self._laid_out(self.feature)

    def _smoothed(self, at: int, aims: Array, weights: Array) -> Array:
        basis, (trend, step) = self._basis - weights @ self._basis / weights.sum(), self._variances[at]
        priors = np.r_[trend, np.where(self._is_jump, _WIDEST, step), 1.0]
        covariance = np.linalg.inv(basis.T * weights @ basis + np.diag(1 / priors))
        found, freedom = covariance @ (basis.T @ (weights * aims)), 1 - covariance.diagonal() / priors
        steps = np.flatnonzero(~self._is_jump) + 1
        self._variances[at] = [_tuned(found[some] @ found[some], freedom[some].sum()) for some in ([0], steps)]
        return np.asarray(basis @ found)


def _tuned(squares: float, freedom: float) -> float:
    return float(np.clip(squares / max(freedom, 1e-9), 1e-6, _WIDEST))


def _usual_cuts(feature: Feature) -> Array:
    """The roundest cut in each stretch that holds a like share of the rows and of the bins."""
    counts = np.bincount(feature.bins, minlength=feature.size)[int(feature.has_gap) :]
    if len(counts) <= _CELLS:
        return np.arange(len(counts) - 1)
    shares = 0.7 * counts.cumsum()[:-1] / counts.sum() + 0.3 * np.arange(1, len(counts)) / len(counts)
    stretch = np.rint(shares * _CELLS)
    order = np.lexsort((np.abs(shares * _CELLS - stretch), -np.asarray(feature.roundness), stretch))
    return np.asarray(order[np.r_[True, np.diff(stretch[order]) > 0]])


def smooth_curves(rows: Binned, sweeps: int) -> list[Curve]:
    curves = [(NumberCurve if one.is_ordered else LevelCurve)(rows, one) for one in rows.features]
    backfit(rows, curves, rows.targets, sweeps)
    return list(curves)


def logits_of(rows: Binned, curves: Sequence[Curve]) -> Array:
    logits = np.repeat(prior(rows)[:, None], len(rows.data), axis=1)
    for curve in curves:
        logits += curve.values.take(curve.feature.bins, axis=1)
    return logits


def backfit(rows: Binned, curves: Sequence[Curve], targets: Array, sweeps: int) -> None:
    """Each curve in turn takes up what the others leave unexplained."""
    logits, weights = logits_of(rows, curves), rows.data.weights
    loss = log_loss(logits, targets, weights)
    for sweep in range(sweeps):
        for at in range(len(logits)):
            gradient, hessian = (one[at] for one in derivatives(logits, targets, weights))
            changes, moves = [], np.zeros(len(weights))
            for curve in curves:
                sums = [np.bincount(curve.feature.bins, one, curve.feature.size) for one in (gradient, hessian)]
                if _FIRST_JUMP <= sweep < sweeps - _FIRST_JUMP:
                    curve.look_for_jump(at, *sums)
                changes.append(curve.update(at, *sums))
                moves += (move := changes[-1].take(curve.feature.bins))
                gradient -= hessian * move
            logits[at] += moves
            # Newton's steps overshoot where classes are nearly apart, so too long a one is halved.
            share, before = 1.0, loss
            while (loss := log_loss(logits, targets, weights)) > _TOLERANCE * before and (share := share / 2) > 0.01:
                logits[at] -= share * moves
                for curve, change in zip(curves, changes, strict=True):
                    curve.values[at] -= share * change
