"""Any function of one column, as jumps and straight pieces that are found by running it.

Each piece is a *ramp*: the column on a grid that clamps at the piece's ends. A grid's width is a power of two, so the
range is halved until every piece is straight enough.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pwl_export.importing.doubles import doubles, keys, middles
from pwl_export.model.limits import Array

# Errors are in units of a plane's spread over the rows.
_LEAST_JUMP = 0.002
_MOST_ERROR = 0.006  # anywhere in a piece
_USUAL_ERROR = 0.0002  # the root of one piece's squared errors, as a mean over all the rows
_RELATIVE_ERROR = 0.001  # that is allowed besides, where the function is far from its usual values
_MOST_BEYOND = 30  # that the function may move beyond the rows, besides as much as it moves among them
_MOST_VALUES, _MOST_SPANS, MOST_PIECES = 3_000, 200_000, 600
_INSIDE = np.linspace(0, 1, 9)
_NARROWEST = 2.0**-28  # as a share of its distance from zero, since a grid's offset is limited

Function = Callable[[Array], Array]  # from a column's values to the planes', shape (values, planes)


class Ramp(NamedTuple):
    """It adds nothing up to `start`, and `rise` to each plane from `start + width` on."""

    start: float
    width: float
    rise: Array


class Curve(NamedTuple):
    """From `low` to `high` the function is `level`, plus the ramps, plus the jump of each cut that lies below."""

    low: float
    high: float
    level: Array
    ramps: list[Ramp]
    cuts: Array
    jumps: Array


class TooIntricate(Exception):
    """The function needs more pieces than a column may have."""


def is_straight(function: Function, values: Array, landmarks: Array, headroom: float) -> bool:
    """Whether the function is linear as far as any grid for these values reaches."""
    reach = headroom * (np.ptp(values) or max(1, abs(values[0])))
    tried = _grid(values, landmarks, values.mean() - 2 * reach, values.mean() + 2 * reach)
    found = function(tried)
    line = found[0] + np.outer((tried - tried[0]) / np.ptp(tried), found[-1] - found[0])
    return bool((np.abs(found - line) <= 1e-9 * np.abs(found).max(axis=0)).all())


def fit_curve(function: Function, values: Array, landmarks: Array, headroom: float, spread: Array) -> Curve | None:
    """Return the curve over as wide a range as is sound, or None if the function has gaps among the `values`.

    `function` gives NaN where it has no value, and `spread` is each plane's over the rows.
    """
    least, most = float(values.min()), float(values.max())
    beyond = (most - least or max(1, abs(most))) * (headroom - 1) / 2
    within = function(_grid(values, landmarks, least, most))
    if not np.isfinite(within).all():
        return None
    # A function that runs away would take all the bits.
    reach = np.ptp(within, axis=0) + _MOST_BEYOND * spread

    def farthest(end: float, tried: list[float]) -> float:
        found = (np.abs(function(np.linspace(end, far, 33)) - function(np.array([end]))) for far in tried)
        return next((far for far, change in zip(tried, found, strict=True) if (change <= reach).all()), end)

    # The ends are coarse, since the model must not give away the lowest and the highest value.
    unit = 2.0 ** math.floor(math.log2(beyond / 64))
    steps = [beyond / 4**count for count in range(4)]
    lows = [unit * math.floor((least - step) / unit) for step in steps]
    if least >= 0:  # below zero, the usual functions of an amount have no value
        lows = [0.0, *(2.0 ** math.floor(math.log2(least / part)) for part in (16, 2) if least), lows[-1]]
    low, high = farthest(least, lows), farthest(most, [unit * math.ceil((most + step) / unit) for step in steps])
    tried = _grid(values, landmarks, low, high)
    found = function(tried)
    if low == high or not np.isfinite(found).all():
        return None
    return _Fitter(lambda x: function(np.minimum(x, high)), values, spread).curve(tried, found)


def _grid(values: Array, landmarks: Array, low: float, high: float) -> Array:
    distinct = np.unique(values)
    parts = [distinct[:: 1 + len(distinct) // _MOST_VALUES], distinct[-1:], landmarks, np.linspace(low, high, 257)]
    if (distinct % 1 == 0).all() and np.ptp(distinct) < _MOST_VALUES:  # they may be codes, of which the rows lack some
        parts.append(np.arange(distinct[0], distinct[-1]))
    grid = np.unique(np.concatenate(parts) + 0.0)
    return np.asarray(grid[(grid >= low) & (grid <= high)])


class _Fitter:
    def __init__(self, function: Function, values: Array, spread: Array) -> None:
        self._function, self._spread = function, spread
        self._values = np.sort(values)[:: 1 + len(values) // _MOST_VALUES]
        self._at_values = function(self._values)
        self._usual = np.median(self._at_values, axis=0)

    def curve(self, tried: Array, found: Array) -> Curve:
        cuts, jumps = self._jumps(tried, found)
        sums = np.vstack([np.zeros_like(self._spread), np.cumsum(jumps, axis=0)])

        def smooth(x: Array) -> Array:
            return np.asarray(self._function(x) - sums[np.searchsorted(cuts, x)])

        low, high, level = float(tried[0]), float(tried[-1]), found[0]
        targets = self._at_values - sums[np.searchsorted(cuts, self._values)]
        ramps = self._ramps(smooth, low, high, targets)
        if len(ramps) + len(cuts) > MOST_PIECES:
            raise TooIntricate
        # Chords all lie on one side of a bend, so the mean of their errors is taken out.
        rises = sum(np.outer(((self._values - one.start) / one.width).clip(0, 1), one.rise) for one in ramps)
        return Curve(low, high, level + (targets - level - rises).mean(axis=0), ramps, cuts, jumps)

    def _excess(self, errors: Array, found: Array) -> Array:
        """Return the largest of each row's errors, in units of spread, and less what is allowed far from the usual."""
        allowed = _RELATIVE_ERROR * np.maximum(np.abs(found - self._usual) - 4 * self._spread, 0)
        return np.asarray(((np.abs(errors) - allowed) / self._spread).max(axis=-1))

    def _jumps(self, tried: Array, found: Array) -> tuple[Array, Array]:
        """Halve each gap over which the function changes, until it changes little or the gap holds no double."""
        low, high, at_low, at_high = keys(tried[:-1]), keys(tried[1:]), found[:-1], found[1:]
        cuts, jumps = [], []
        while len(low):
            changes = self._excess(at_high - at_low, at_low) > _LEAST_JUMP
            is_jump = changes & (low + 1 == high)
            cuts.append(doubles(low[is_jump]))
            jumps.append((at_high - at_low)[is_jump])
            low, high, at_low, at_high = (one[changes & ~is_jump] for one in (low, high, at_low, at_high))
            if len(low) > _MOST_SPANS:
                raise TooIntricate
            if len(low):
                middle = middles(low, high)
                at_middle = self._function(doubles(middle))
                low, high = np.r_[low, middle], np.r_[middle, high]
                at_low, at_high = np.vstack([at_low, at_middle]), np.vstack([at_middle, at_high])
        order = np.argsort(np.concatenate(cuts))
        return np.concatenate(cuts)[order], np.vstack(jumps)[order]

    def _ramps(self, smooth: Function, low: float, high: float, targets: Array) -> list[Ramp]:
        ramps, starts, width = list[Ramp](), [low], 2.0 ** math.ceil(math.log2(high - low))
        while starts:
            if len(ramps) + len(starts) > 2 * MOST_PIECES:
                raise TooIntricate
            inside = np.add.outer(starts, width * _INSIDE)
            halves = []
            for start, found in zip(starts, smooth(inside.ravel()).reshape(*inside.shape, -1), strict=True):
                ramp = Ramp(start, width, found[-1] - found[0])
                if width > _NARROWEST * max(abs(start), 1e-12) and self._is_bent(ramp, found, targets):
                    halves += [start, start + width / 2]
                elif np.abs(ramp.rise / self._spread).max() > 1e-9:
                    ramps.append(ramp)
            starts, width = halves, width / 2
        return sorted(ramps, key=lambda ramp: ramp.start)

    def _is_bent(self, ramp: Ramp, found: Array, targets: Array) -> bool:
        rows = slice(*np.searchsorted(self._values, [ramp.start, ramp.start + ramp.width]))
        along = np.r_[_INSIDE, (self._values[rows] - ramp.start) / ramp.width]
        truth = np.vstack([found, targets[rows]])
        errors = self._excess(truth - found[0] - np.outer(along, ramp.rise), truth).clip(0)
        usual_error = math.sqrt((errors[len(_INSIDE) :] ** 2).sum() / len(self._values))
        return not (errors.max() <= _MOST_ERROR and usual_error <= _USUAL_ERROR)
