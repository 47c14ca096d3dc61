"""From smooth curves to short tables: neighbouring cells merge where that costs least."""

from typing import NamedTuple

import numpy as np

from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.train.optimisers.forests.bins import Binned, along_main_direction
from pwl_export.train.optimisers.forests.curves import Curve, backfit, logits_of, smooth_curves
from pwl_export.train.optimisers.forests.freeze import freeze
from pwl_export.train.optimisers.forests.odds import probabilities
from pwl_export.train.search.budget import Budget

_LEAST_PRICE = 0.04  # in nats a byte; a line that earns less only tires the reader
_PRICE_STEP, _PRICES = 1.1, 200


class _Merged(NamedTuple):
    cells: Array
    loss: float  # in nats, against the smooth curve
    bytes: int


class Scorecards:
    """The scorecards of every size that these rows give."""

    def __init__(self, rows: Binned, bits: int | None, sweeps: int) -> None:
        self._rows = rows
        self._bits = bits
        self._smooth = smooth_curves(rows, sweeps)
        self._targets = probabilities(logits_of(rows, self._smooth))
        self._merges = [_merges(curve) for curve in self._smooth]

    def model(self, budget: Budget) -> Model:
        """Return the fullest scorecard that fits, or else the smallest."""
        fullest = freeze(self._rows, self.curves(Budget()), [], self._bits)
        if budget.holds(fullest):
            return fullest
        # Points of one byte leave room for more lines, but where classes are nearly apart they cannot span the odds.
        widths: list[int | None] = [self._bits or 8]
        if self._bits is None and fullest.rule.bits > 8:
            widths.append(None)
        models = [freeze(self._rows, self.curves(budget, bits), [], bits) for bits in widths]
        fitting = [model for model in models if budget.holds(model)]
        return min(fitting, key=self._loss, default=models[0])

    def _loss(self, model: Model) -> float:
        data = self._rows.data.sample(10_000, np.random.default_rng(0))
        predicted = np.vstack([model.probabilities(chunk) for chunk in data.chunks(model)])
        return float(-np.log(predicted[np.arange(len(data)), data.y]) @ data.weights)

    def curves(self, budget: Budget, bits: int | None = 8) -> list[Curve]:
        """Return the fullest tables that fit. A line is kept if what it earns pays a price for its bytes."""

        def at_price(cheapness: int, sweeps: int) -> list[Curve]:
            curves = self._chosen(_LEAST_PRICE * _PRICE_STEP ** (_PRICES - cheapness))
            backfit(self._rows, curves, self._targets, sweeps)  # the smooth model is a teacher without noise
            return curves

        def model(curves: list[Curve]) -> Model:
            return freeze(self._rows, curves, [], bits)

        curves = at_price(_PRICES, 3)
        if budget.holds(model(curves)):
            return curves
        cheapness = budget.largest(0, _PRICES, lambda tried: model(at_price(tried, 0)))
        curves = at_price(cheapness, 3)
        while cheapness and not budget.holds(model(curves)):  # refitting may part lines that were equal
            cheapness = cheapness - 1 if len(curves) > 1 else 0
            curves = at_price(cheapness, 3)
        return curves

    def _chosen(self, price: float) -> list[Curve]:
        picks = [min(merges, key=lambda merged: merged.loss + price * merged.bytes) for merges in self._merges]
        if not any(pick.bytes for pick in picks):  # a model must read something
            strongest = int(np.argmax([merges[-1].loss - merges[-2].loss for merges in self._merges]))
            picks[strongest] = self._merges[strongest][-2]
        curves = []
        for curve, pick in zip(self._smooth, picks, strict=True):
            if pick.bytes:
                values, _ = _means(curve, pick.cells)
                curves.append(Curve(self._rows, curve.feature, pick.cells, values[:, pick.cells]))
        return curves


def _means(curve: Curve, cells: Array) -> tuple[Array, Array]:
    """Return each cell's value and its hessian, with a row for each owner."""
    hessian = curve.hessian + 1e-9
    sums = np.array([np.bincount(cells, of_owner) for of_owner in curve.values * hessian])
    weights = np.array([np.bincount(cells, of_owner) for of_owner in hessian])
    return sums / weights, weights


def _merges(curve: Curve) -> list[_Merged]:
    """Merge the curve's cells step by step, down to one. Missing values keep their own cell to the last."""
    feature = curve.feature
    cells = curve.cells
    if not feature.is_ordered:
        order = np.argsort(along_main_direction(curve.values, curve.hessian.mean(axis=0)), kind="stable")
        cells = np.argsort(order)
    values, weights = _means(curve, cells)
    loss = 0.0
    merges = []
    while (count := values.shape[1]) > 1:
        merges.append(_Merged(cells, loss, feature.entry_bytes + count * (feature.cut_bytes + len(values))))
        both = weights[:, :-1] + weights[:, 1:]
        costs = (weights[:, :-1] * weights[:, 1:] / both * np.diff(values) ** 2).sum(axis=0) / 2
        first = int(feature.has_missing and feature.is_ordered and count > 2)
        at = first + int(costs[first:].argmin())
        values[:, at] = (values * weights)[:, at : at + 2].sum(axis=1) / both[:, at]
        weights[:, at] = both[:, at]
        values = np.delete(values, at + 1, axis=1)
        weights = np.delete(weights, at + 1, axis=1)
        cells = cells - (cells > at)
        loss += costs[at]
    return [*merges, _Merged(cells, loss, 0)]
