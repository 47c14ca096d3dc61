"""From planes in floating point to an integer `Model`."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from pwl_export.model import Model, Planes, Rule, Tree, Votes
from pwl_export.model.limits import MAX_SUM, Array
from pwl_export.train.dataset import Dataset
from pwl_export.train.scaling import Scaling
from pwl_export.train.splits import sample_rows

BITS = (4, 8, 16)
_MOST_CORRELATED = 1_500  # beyond this many features, rounding each weight alone is the affordable way


@dataclass(frozen=True)
class Draft:
    """Planes `weights @ z + biases` on standardised features. A cap on votes is in the planes' units."""

    scaling: Scaling
    weights: Array
    biases: Array
    rule: Rule


def freeze(draft: Draft, data: Dataset, bits: int | None = None) -> Model:
    """The draft with weights of `bits` bits, or of the fewest that leave its answers as good as unchanged."""
    rows, weights = sample_rows(data.y, data.weights, 20_000, np.random.default_rng(0))
    data = replace(data.take(rows), weights=weights)
    spill = _spill(draft.scaling, data)
    if bits:
        return _rounded(draft, data, bits, spill)
    finest = _rounded(draft, data, BITS[-1], spill)
    wanted = data.predictions(finest)
    for bits in BITS[:-1]:
        model = _rounded(draft, data, bits, spill)
        found = data.predictions(model)
        lost = np.average((wanted == data.y) * 1.0 - (found == data.y), weights=data.weights)
        if lost <= 0.001 and np.average(found != wanted, weights=data.weights) <= 0.01:
            return model
    return finest


def compares_planes(rule: Rule) -> bool:
    """Whether the planes must share one scale. Where only signs count, each can use every bit."""
    if isinstance(rule, Votes):
        return rule.cap is not None or rule.tiebreak_shift is not None
    return not isinstance(rule, Tree)


def coarse(biases: Array, bits: int = 16) -> Array:
    """Biases rounded to a common step, so that C can store each in `bits` bits."""
    step = max(1, int(np.ceil(np.abs(biases).max() / (2 ** (bits - 1) - 1))))
    step = 1 << (step - 1).bit_length()
    rounded: Array = np.rint(biases / step).astype(np.int64) * step
    return rounded


def _rounded(draft: Draft, data: Dataset, bits: int, spill: Array | None) -> Model:
    scaling, rule = draft.scaling, draft.rule
    weights, top = draft.weights / scaling.spread, 2 ** (bits - 1) - 1
    biases = draft.biases.astype(np.float64)
    # The biases are counted too, for a plane that has next to no weights.
    largest = np.maximum(np.abs(weights).max(axis=1), 1e-7 * np.abs(biases) + 1e-30)
    scale = top / (np.full_like(largest, largest.max()) if compares_planes(rule) else largest)
    while True:
        whole = _round_weights(weights * scale[:, None], top, spill)
        # The half puts the boundary between g = 0 and g = 1, where the model has it.
        shifted = coarse(biases * scale - whole @ scaling.centre + 0.5)
        bounds = np.abs(whole) @ scaling.encoding.feature_bounds + np.abs(shifted)
        excess = max(rule.bound(bounds), int(bounds.max()) + 1) / MAX_SUM
        if excess <= 1:
            break
        scale *= 0.98 / excess
    if isinstance(rule, Votes) and rule.cap is not None:
        rule = replace(rule, cap=int(np.clip(np.rint(rule.cap * scale[0]), 1, MAX_SUM)))
    return Model(scaling.encoding, Planes(whole, shifted), rule, data.classes)


def _spill(scaling: Scaling, data: Dataset) -> Array | None:
    """How much of each weight's rounding error the later weights can make up for, given the correlations."""
    if len(scaling.spread) > _MOST_CORRELATED:
        return None
    q = scaling.standardise(data.numbers) * scaling.spread
    covariance = q.T @ q / len(q)
    covariance += np.diag(0.02 * covariance.diagonal() + 1)
    factor = linalg.cholesky(linalg.inv(covariance))
    spill: Array = factor / factor.diagonal()[:, None]
    return spill


def _round_weights(weights: Array, top: int, spill: Array | None) -> Array:
    whole = np.rint(weights)
    if spill is not None:
        left = weights.copy()
        for at in np.flatnonzero(weights.any(axis=0)):
            whole[:, at] = np.clip(np.rint(left[:, at]), -top, top) * (weights[:, at] != 0)
            left[:, at:] -= np.outer(left[:, at] - whole[:, at], spill[at, at:])
    return whole.astype(np.int64)
