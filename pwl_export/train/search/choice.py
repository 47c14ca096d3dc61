"""The one rule of choice among candidates, and how much a choice flatters the winner's held-out figures."""

import numpy as np

from pwl_export.evaluation.assessment import Optimism
from pwl_export.evaluation.ranking import auc_by_row
from pwl_export.model.limits import Array
from pwl_export.train.search.folds import Plan
from pwl_export.train.search.trial import Trial

SLACK = 1.5  # the loss, over all rows, that a smaller model may always give away: less than one confident error
_MOST_BEHIND = 0.005  # the share of the loss that it may give away besides, where there is no budget
_SAME_SIZE = 1.05  # a few bytes are worth no loss at all
_NEARLY_PERFECT = 10 * SLACK
_RESAMPLES = 200


def choose(losses: Array, sizes: Array, is_limited: bool) -> int:
    """Return the position of the smallest candidate that keeps up with the best. `losses` is (candidates, rows).

    Under a budget the user has said what size will do, so a smaller model must be nearly perfect or as good. Of those
    that are as small, the first is taken unless a later one is clearly better, since families begin with what
    usually works.
    """
    totals = losses.sum(axis=1)

    def standard_errors(reference: np.intp) -> Array:
        return np.asarray((losses - losses[reference]).std(axis=1) * np.sqrt(losses.shape[1]))

    best = totals.argmin()
    most_allowed = SLACK if is_limited else SLACK + _MOST_BEHIND * totals[best]
    keeps_up = totals - totals[best] <= np.clip(standard_errors(best), SLACK, most_allowed)
    is_small = sizes <= _SAME_SIZE * sizes[keeps_up].min()
    best = np.where(is_small, totals, np.inf).argmin()
    is_as_large = sizes * _SAME_SIZE >= sizes[best]
    chosen = np.argmax(is_small & is_as_large & (totals - totals[best] <= standard_errors(best)))
    # The final training is longer than a trial and has more rows, and a larger model gains the most from both.
    is_larger_and_better = (sizes > _SAME_SIZE * sizes[chosen]) & (totals < totals[chosen])
    if is_limited and totals[chosen] > _NEARLY_PERFECT and is_larger_and_better.any():
        chosen = np.where(is_larger_and_better, totals, np.inf).argmin()
    return int(chosen)


def optimism(winner: Trial, finalists: list[Trial], plan: Plan, is_limited: bool) -> Optimism:
    """Estimate what the winner gained by having been chosen from the finalists on the racing folds.

    The choice is made again on bootstrap samples, and judged on the rows that each leaves out. The method is that of
    Tsamardinos, Greasidou and Borboudakis (Machine Learning 107, 2018).
    """
    if len(finalists) < 2 or winner not in finalists or winner.has_failed:
        return Optimism()
    folds = plan.folds[: plan.racing]
    starts = np.cumsum([0, *(fold.held.units.max() + 1 for fold in folds)])
    unit_of_row = np.concatenate([start + fold.held.units for start, fold in zip(starts, folds, strict=False)])
    units = starts[-1]
    losses = np.array([trial.losses[:units] for trial in finalists])
    sizes = np.array([trial.bytes for trial in finalists])

    rng = np.random.default_rng(0)
    wins = np.zeros(losses.shape)  # how often each finalist was chosen without each row, or group
    for _ in range(_RESAMPLES):
        if folds[0].held.times is None:
            drawn = rng.integers(units, size=units)
        else:  # a candidate is lucky or not in a whole stretch of time, so those are drawn
            stretches = rng.integers(len(folds), size=len(folds))
            drawn = np.concatenate([np.arange(starts[at], starts[at + 1]) for at in stretches])
        wins[choose(losses[:, drawn], sizes, is_limited)] += np.bincount(drawn, minlength=units) == 0

    weights = np.concatenate([fold.held.counts for fold in folds])
    shares = (wins / np.maximum(wins.sum(axis=0), 1))[:, unit_of_row] * weights / weights.sum()
    own = _figures(winner, len(folds))
    gains = np.zeros(len(own))
    for trial, share in zip(finalists, shares, strict=True):
        if share.any():
            gains += (own - _figures(trial, len(folds))) @ share
    gains *= len(folds) / len(plan.folds)  # the other folds had no say in the choice
    return Optimism(*np.maximum(gains, 0).tolist())


def _figures(trial: Trial, folds: int) -> Array:
    """Return each row's part in the accuracy, the AUC and the log-likelihood, in an array of shape (3, rows)."""
    figures = []
    for scores, probabilities in zip(trial.scores[:folds], trial.probabilities, strict=False):
        likelihood = np.log(np.maximum(scores.of_truth(probabilities), 1e-15)) * (scores.truth >= 0)
        figures.append([scores.winner == scores.truth, auc_by_row(probabilities, scores.truth), likelihood])
    return np.hstack(figures)
