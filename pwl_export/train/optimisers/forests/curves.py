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
_HALVINGS = 6
_WIDEST = 9.0  # of the priors' variances
_JUMP_EVIDENCE = 7.0  # in nats, for a cut between the usual ones


class Curve:
    """`values`, shape (owners, bins), are equal within each of the `cells`. It stays as flat as the rows allow."""

    def __init__(self, rows: Binned, feature: Feature, cells: Array, values: Array | None = None) -> None:
        self.feature = feature
        self.cells = cells
        self.values = np.zeros((len(rows.owners), feature.size)) if values is None else values
        self.hessian = np.zeros_like(self.values)
        self._directions = [rows.direction(feature, owner) for owner in rows.owners]

    def update(self, owner: int, gradient: Array, hessian: Array) -> Array:
        """Take Newton's step for one owner, given the sums for each bin, and return the change."""
        self.hessian[owner] = hessian
        old = self.values[owner].copy()
        weights = np.bincount(self.cells, hessian) + 1e-9
        targets = np.bincount(self.cells, gradient + hessian * old) / weights
        mean = targets @ weights / weights.sum()
        values = self._smoothed(owner, targets - mean, weights) + mean
        if self._directions[owner] and len(known := values[int(self.feature.has_missing) :]):
            known[:] = isotonic_regression(
                known, weights=weights[-len(known) :], increasing=self._directions[owner] > 0
            ).x
        change = values[self.cells] - old
        self.values[owner] += change * min(1, _LONGEST_STEP / (np.abs(change).max() + 1e-12))
        return np.asarray(self.values[owner] - old)

    def look_for_jump(self, owner: int, gradient: Array, hessian: Array) -> None:
        pass

    def _smoothed(self, owner: int, targets: Array, weights: Array) -> Array:
        return np.asarray(targets * weights / (weights + 1e-3))


class LevelCurve(Curve):
    """Each level is drawn towards the mean, the more so the fewer its rows."""

    def __init__(self, rows: Binned, feature: Feature) -> None:
        super().__init__(rows, feature, np.arange(feature.size))
        self._variances = np.full(len(rows.owners), 0.1)

    def _smoothed(self, owner: int, targets: Array, weights: Array) -> Array:
        shrinkage = weights / (weights + 1 / self._variances[owner])
        values = shrinkage * (targets - targets @ shrinkage / shrinkage.sum())
        freedom = shrinkage.sum() - shrinkage @ shrinkage / shrinkage.sum()
        self._variances[owner] = _tuned(values @ values, freedom)
        return np.asarray(values - values @ weights / weights.sum())


class NumberCurve(Curve):
    """A trend, a small step at each usual cut, a jump at each cut that the rows call for, and a value if missing."""

    def __init__(self, rows: Binned, feature: Feature) -> None:
        self._cuts = _usual_cuts(feature)
        self._is_jump = np.zeros(len(self._cuts), dtype=bool)
        self._variances = np.tile([0.3, 0.01], (len(rows.owners), 1))  # of the trend, and of a step
        super().__init__(rows, feature, self._laid_out(feature))

    def _laid_out(self, feature: Feature) -> Array:
        first = int(feature.has_missing)
        cells = np.searchsorted(np.unique(self._cuts), np.arange(feature.size - first))
        steps = np.arange(cells[-1] + 1)[:, None] > cells[self._cuts]
        usual = steps[:, ~self._is_jump]
        basis = np.column_stack([usual.sum(axis=1) / max(1, usual.shape[1]), steps])
        self._basis = np.vstack([basis[len(basis) // 2]] * first + [basis])
        self._basis = np.column_stack([self._basis, np.arange(len(self._basis)) < first])
        return np.asarray(np.r_[[0] * first, cells + first], np.intp)

    def look_for_jump(self, owner: int, gradient: Array, hessian: Array) -> None:
        """Add a cut across which the gradients differ sharply, judged between the cuts on either side of it."""
        first = int(self.feature.has_missing)
        if self.feature.size - first < 3 or len(self._cuts) >= _MOST_CELLS:
            return
        sums = np.array([np.r_[0, values[first:].cumsum()] for values in (gradient, hessian)])
        cuts = np.arange(1, sums.shape[1] - 1)
        ends = np.r_[0, np.unique(self._cuts) + 1, sums.shape[1] - 1]
        below = sums[:, cuts] - sums[:, ends[np.searchsorted(ends, cuts) - 1]]
        above = sums[:, ends[np.searchsorted(ends, cuts, "right")]] - sums[:, cuts]
        gains = _gain(below) + _gain(above) - _gain(below + above)
        cut = np.argmax(gains)
        if gains[cut] > _JUMP_EVIDENCE and cut not in self._cuts[self._is_jump]:
            self._cuts = np.r_[self._cuts, cut]
            self._is_jump = np.r_[self._is_jump, True]
            self.cells = self._laid_out(self.feature)

    def _smoothed(self, owner: int, targets: Array, weights: Array) -> Array:
        basis = self._basis - weights @ self._basis / weights.sum()
        (trend, step) = self._variances[owner]
        priors = np.r_[trend, np.where(self._is_jump, _WIDEST, step), 1.0]
        covariance = np.linalg.inv(basis.T * weights @ basis + np.diag(1 / priors))
        coefficients = covariance @ (basis.T @ (weights * targets))
        freedom = 1 - covariance.diagonal() / priors
        steps = np.flatnonzero(~self._is_jump) + 1
        self._variances[owner] = [
            _tuned(coefficients[some] @ coefficients[some], freedom[some].sum()) for some in ([0], steps)
        ]
        return np.asarray(basis @ coefficients)


def _gain(sums: Array) -> Array:
    """Return the nats that a Newton step saves on rows with these sums of gradients and of Hessians."""
    gradient, hessian = sums
    return np.asarray(gradient * gradient / (hessian + 0.5) / 2)


def _tuned(squares: float, freedom: float) -> float:
    """Return a prior's variance, from the squares of its parameters and how many of them the rows determine."""
    return float(np.clip(squares / max(freedom, 1e-9), 1e-6, _WIDEST))


def _usual_cuts(feature: Feature) -> Array:
    """Return the roundest cut in each stretch that holds a like share of the rows and of the bins."""
    counts = np.bincount(feature.bins, minlength=feature.size)[int(feature.has_missing) :]
    if len(counts) <= _CELLS:
        return np.arange(len(counts) - 1)
    shares = 0.7 * counts.cumsum()[:-1] / counts.sum() + 0.3 * np.arange(1, len(counts)) / len(counts)
    stretch = np.rint(shares * _CELLS)
    order = np.lexsort((np.abs(shares * _CELLS - stretch), -np.asarray(feature.roundness), stretch))
    return np.asarray(order[np.r_[True, np.diff(stretch[order]) > 0]])


def smooth_curves(rows: Binned, sweeps: int) -> list[Curve]:
    curves = [
        NumberCurve(rows, feature) if feature.is_ordered else LevelCurve(rows, feature) for feature in rows.features
    ]
    backfit(rows, curves, rows.targets, sweeps)
    return list(curves)


def logits_of(rows: Binned, curves: Sequence[Curve]) -> Array:
    logits = np.repeat(prior(rows)[:, None], len(rows.data), axis=1)
    for curve in curves:
        logits += curve.values.take(curve.feature.bins, axis=1)
    return logits


def backfit(rows: Binned, curves: Sequence[Curve], targets: Array, sweeps: int) -> None:
    """Let each curve in turn take up what the others leave unexplained."""
    logits = logits_of(rows, curves)
    weights = rows.data.weights
    loss = log_loss(logits, targets, weights)
    for sweep in range(sweeps):
        for owner in range(len(logits)):
            gradient, hessian = (by_owner[owner] for by_owner in derivatives(logits, targets, weights))
            changes = []
            moves = np.zeros(len(weights))
            for curve in curves:
                sums = [np.bincount(curve.feature.bins, values, curve.feature.size) for values in (gradient, hessian)]
                if _FIRST_JUMP <= sweep < sweeps - _FIRST_JUMP:
                    curve.look_for_jump(owner, *sums)
                changes.append(curve.update(owner, *sums))
                move = changes[-1].take(curve.feature.bins)
                moves += move
                gradient -= hessian * move
            logits[owner] += moves

            # Newton's steps overshoot where classes are nearly apart, so too long a one is halved.
            before = loss
            loss = log_loss(logits, targets, weights)
            for share in 0.5 ** np.arange(1, _HALVINGS + 1):
                if loss <= _TOLERANCE * before:
                    break
                logits[owner] -= share * moves
                for curve, change in zip(curves, changes, strict=True):
                    curve.values[owner] -= share * change
                loss = log_loss(logits, targets, weights)
