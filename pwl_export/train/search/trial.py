"""A candidate's results on the folds that it has run on, and how two candidates compare."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import InputError
from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.model.reasons import has_reasons
from pwl_export.train.finish.calibrate import Scores, fit_link
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context, Family

_LEAST_PROBABILITY = 1e-5  # so that one wild row does not decide a search
_LOG_LOSS_SHARE = 0.25
_RANKS = 20  # the distinct probabilities that make a ranking


class Standing(IntEnum):
    """How far a candidate gives what was asked for. A higher standing wins, whatever the loss."""

    UNUSABLE = 0
    FITS_THE_BUDGET = 1
    MEETS_THE_NEEDS = 2


class FoldResult(NamedTuple):
    model: Model
    scores: Scores
    units: Array
    bytes: int
    standing: Standing


class Lag(NamedTuple):
    """By how much one candidate's mean loss exceeds another's, and the standard error of that."""

    mean: float
    error: float


def run_fold(family: Family, candidate: Hashable, train: Dataset, held: Dataset, context: Context) -> FoldResult | None:
    """Train a candidate on one fold, and score it. The result is None if it cannot learn these rows."""
    try:
        model = family.fit(candidate, train, context)
    except InputError:
        return None
    scores = Scores.of(model, train, held)
    standing = Standing.MEETS_THE_NEEDS
    if "reasons" in context.needs and not has_reasons(model):
        standing = Standing.FITS_THE_BUDGET
    if "ranking" in context.needs and scores.distinct_rows < min(_RANKS, held.distinct_rows / 2):
        standing = Standing.FITS_THE_BUDGET
    if not context.budget.holds(model):
        standing = Standing.UNUSABLE
    return FoldResult(model, scores, held.units, context.budget.size(model), standing)


@dataclass(eq=False)
class Trial:
    """`losses` has an entry for each held-out row so far or, since a group's rows err together, for each group."""

    family: Family
    candidate: Any
    results: list[FoldResult] = field(default_factory=list)
    has_failed: bool = False
    probabilities: list[Array] = field(default_factory=list)
    losses: Array = field(default_factory=lambda: np.empty(0))

    def add(self, results: list[FoldResult | None]) -> None:
        """Record more folds, and calibrate on all of them so far."""
        self.results += [result for result in results if result]
        self.has_failed = not all(results)
        if self.has_failed:
            return
        link = fit_link(self.scores)
        self.probabilities = [scores.probabilities(link) for scores in self.scores]
        self.losses = np.concatenate(list(map(_losses, self.results, self.probabilities)))

    @property
    def scores(self) -> list[Scores]:
        return [result.scores for result in self.results]

    @property
    def standing(self) -> Standing:
        return Standing.UNUSABLE if self.has_failed else min(result.standing for result in self.results)

    @property
    def bytes(self) -> int:
        return max(result.bytes for result in self.results)

    @property
    def planes(self) -> int:
        return max(result.model.rule.plane_count for result in self.results)

    @property
    def is_wrong(self) -> Array:
        return np.concatenate([scores.winner != scores.truth for scores in self.scores])

    @property
    def is_underfit(self) -> bool:
        """Whether it errs on its training rows at least half as often as on others."""
        return bool(2 * np.mean([scores.training_error for scores in self.scores]) > self.is_wrong.mean())

    def as_dict(self) -> dict[str, Any]:
        figures = {"planes": self.planes, "bytes": self.bytes, "accuracy": 1 - float(self.is_wrong.mean())}
        return {"method": self.family.name, **figures, "folds": len(self.results)}

    def lag_behind(self, other: "Trial") -> Lag:
        """Compare the two on the rows that both have been scored on."""
        count = min(len(self.losses), len(other.losses))
        differences = self.losses[:count] - other.losses[:count]
        error = differences.std(ddof=1) / np.sqrt(count) if count > 1 else abs(differences[0])
        return Lag(float(differences.mean()), float(error))

    def beats(self, other: "Trial", doubt: float) -> bool:
        if self.standing != other.standing:
            return self.standing > other.standing
        lag = self.lag_behind(other)
        return lag.mean + doubt * lag.error < 0


def _losses(result: FoldResult, probabilities: Array) -> Array:
    """Return the Brier score, which follows accuracy, plus some log loss, which sees how a rare class is ranked."""
    of_truth = result.scores.of_truth(probabilities)
    brier = (probabilities**2).sum(axis=0) - 2 * of_truth + 1
    log_loss = -np.log(np.maximum(of_truth, _LEAST_PROBABILITY))
    return np.bincount(result.units, (brier + _LOG_LOSS_SHARE * log_loss) * result.scores.weights)
