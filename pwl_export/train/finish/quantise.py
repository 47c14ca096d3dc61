"""From planes in floating point to an integer `Model`."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from pwl_export.model import Label, Model, PlaneRule, Planes, Tree, Votes
from pwl_export.model.limits import MAX_SUM, Array
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.scaling import Scaling
from pwl_export.train.search.budget import Budget

BITS = (4, 8, 16)
_MOST_LOST, _MOST_CHANGED = 0.001, 0.01  # the shares of the answers that fewer bits may spoil, and may change
_TIEBREAK_BITS = 20  # leaves room above for the votes of a thousand classes
_MOST_CORRELATED = 1_500  # beyond this many features, rounding each weight alone is the affordable way


@dataclass(frozen=True)
class Draft:
    """Planes `weights @ z + biases` on standardised features. Capped votes are in the planes' units."""

    scaling: Scaling
    weights: Array
    biases: Array
    rule: PlaneRule


def freeze(draft: Draft, data: Dataset, bits: int | None, budget: Budget) -> Model:
    """Return the draft with weights of `bits` bits, or of the fewest that leave its answers as good as unchanged.

    Fewer still are taken if the budget calls for it. The result passes the budget only if even 4 bits do.
    """
    data = data.sample(20_000, np.random.default_rng(0))
    error_shares = _error_shares(draft.scaling, data)
    models = [round_draft(draft, data.classes, width, error_shares)[0] for width in ([bits] if bits else BITS)]
    wanted = data.predictions(models[-1])
    fitting = [model for model in models if budget.holds(model)]
    if not fitting:
        return min(models, key=budget.excess)
    for model in fitting[:-1]:
        answers = data.predictions(model)
        lost = np.average((wanted == data.y) * 1.0 - (answers == data.y), weights=data.weights)
        changed = np.average(answers != wanted, weights=data.weights)
        if lost <= _MOST_LOST and changed <= _MOST_CHANGED:
            return model
    return fitting[-1]


def compares_planes(rule: PlaneRule) -> bool:
    """Return whether the planes must share one scale. Where only signs count, each can use every bit."""
    if isinstance(rule, Votes):
        return rule.cap is not None or rule.tiebreak_shift is not None
    return not isinstance(rule, Tree)


def coarse(biases: Array, bits: int = 16) -> Array:
    """Return biases rounded to a common step, so that C can store each in `bits` bits."""
    step = max(1, int(np.ceil(np.abs(biases).max() / (2 ** (bits - 1) - 1))))
    step = 1 << (step - 1).bit_length()
    rounded: Array = np.rint(biases / step).astype(np.int64) * step
    return rounded


def round_draft(
    draft: Draft,
    classes: tuple[Label, ...],
    bits: int,
    error_shares: Array | None = None,
    coarse_biases: bool = True,
    most: int = MAX_SUM,
) -> tuple[Model, Array]:
    """Return the model, and each plane's scale: the largest that `bits` and the proof against overflow allow."""
    scaling = draft.scaling
    weights = draft.weights / scaling.spread
    top = 2 ** (bits - 1) - 1
    biases = draft.biases.astype(np.float64)
    # The biases are counted too, for a plane that has next to no weights.
    largest = np.maximum(np.abs(weights).max(axis=1), 1e-7 * np.abs(biases) + 1e-30)
    scale = top / (np.full_like(largest, largest.max()) if compares_planes(draft.rule) else largest)
    while True:
        whole = _round_weights(weights * scale[:, None], top, error_shares)
        # The half puts the boundary between g = 0 and g = 1, where the model has it.
        shifted = coarse(biases * scale - whole @ scaling.centre + 0.5, 16 if coarse_biases else 64)
        whole = scaling.widen(whole)
        bounds = np.abs(whole) @ scaling.encoding.feature_bounds + np.abs(shifted)
        rule = _scaled_rule(draft.rule, scale[0], bounds)
        excess = (bounds + 1.0) / most
        if compares_planes(rule):  # they shrink together, and their sums must fit too
            excess[:] = max(rule.reach(bounds), bounds.max() + 1) / most
        if excess.max() <= 1:
            return Model(scaling.encoding, rule.on(Planes(whole, shifted)), classes), scale
        scale *= np.where(excess > 1, 0.98 / excess, 1)


def _scaled_rule(rule: PlaneRule, scale: float, plane_bounds: Array) -> PlaneRule:
    if isinstance(rule, Votes) and rule.cap is not None:
        cap = int(np.clip(np.rint(rule.cap * scale), 1, MAX_SUM // max(1, np.abs(rule.offsets).max())))
        return replace(rule, cap=cap, offsets=rule.offsets * cap)
    if isinstance(rule, Votes) and rule.tiebreak_shift is not None:
        # The summed sides take the low bits of a score, and never outweigh one vote.
        shift = max(0, int(rule.summed_sides_bounds(plane_bounds).max()).bit_length() + 1 - _TIEBREAK_BITS)
        return replace(rule, gains=rule.gains << _TIEBREAK_BITS, tiebreak_shift=min(shift, 40))
    return rule


def _error_shares(scaling: Scaling, data: Dataset) -> Array | None:
    """Return how much of each weight's rounding error the later weights can make up for, by their correlations."""
    if len(scaling.spread) > _MOST_CORRELATED:
        return None
    q = scaling.standardise(data.numbers) * scaling.spread
    covariance = q.T @ q / len(q)
    covariance += np.diag(0.02 * covariance.diagonal() + 1)
    factor = linalg.cholesky(linalg.inv(covariance))
    error_shares: Array = factor / factor.diagonal()[:, None]
    return error_shares


def _round_weights(weights: Array, top: int, error_shares: Array | None) -> Array:
    whole = np.rint(weights)
    if error_shares is not None:
        left = weights.copy()
        for at in np.flatnonzero(weights.any(axis=0)):
            whole[:, at] = np.clip(np.rint(left[:, at]), -top, top) * (weights[:, at] != 0)
            left[:, at:] -= np.outer(left[:, at] - whole[:, at], error_shares[at, at:])
    return whole.astype(np.int64)
