"""Trying candidate models on validation rows, and choosing among them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.train.finish.calibrate import HeldOut, log_losses
from pwl_export.train.optimisers.descent import softmax
from pwl_export.train.prepare.columns import best_columns
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.budget import Budget
from pwl_export.train.search.folds import enough_for_rare, held_out_folds

_MOST_ROWS = 40_000
_ENOUGH_HELD = 2_800
_NEARLY_PERFECT = 0.01  # a log loss that a handful of rows decide, and so is not worth more bytes
_SAME_SIZE = 1.05  # a few bytes are worth no loss at all
_MOST_BEHIND, _SLACK = 0.005, 2.0  # a smaller model may lose this share of the log loss, and this many nats in all


def validation_folds(
    data: Dataset, enough: int, columns: int | None, seed: int, first: int = 0
) -> list[tuple[Dataset, Dataset]]:
    """Each fold picks its own `columns`, since a pick that saw the held rows would flatter the model."""
    data = data.sample(_MOST_ROWS, np.random.default_rng(seed))
    folds = held_out_folds(data.y, data.groups, enough, seed)[first:]
    return [(best_columns(data.take(train), columns, seed), data.take(held)) for train, held in folds]


@dataclass(frozen=True, eq=False)
class Trial:
    """`fit` makes the model from any rows; its second argument asks for a final, longer training."""

    method: str
    fit: Callable[[Dataset, bool], Model]
    misses: Array
    loss: float  # which guides a search among planes, and is steadier than their error
    bytes: int
    fits: bool
    planes: int
    held_out: HeldOut

    @property
    def error(self) -> float:
        return float(self.misses.mean())

    @cached_property
    def log_losses(self) -> Array:
        return log_losses(self.held_out)

    @property
    def log_loss(self) -> float:
        return float(self.log_losses.mean())

    def keeps_up_with(self, other: "Trial") -> bool:
        """Whether its log loss trails by little, and by one standard error at most."""
        behind = self.log_losses - other.log_losses
        little = (_NEARLY_PERFECT / 10 if other.log_loss < _NEARLY_PERFECT else _MOST_BEHIND * other.log_loss) * len(
            behind
        ) + _SLACK
        return bool(behind.sum() <= min(little, max(_SLACK, behind.std() * np.sqrt(len(behind)))))

    @property
    def is_underfit(self) -> bool:
        """Whether it errs on its training rows at least half as often as on others."""
        return bool(2 * np.mean([train.misses(model).mean() for model, train, _ in self.held_out]) > self.error)

    def is_within_noise_of(self, other: "Trial") -> bool:
        """Whether its errors trail by one standard error at most. Rows that both get right or wrong tell nothing."""
        behind = self.misses - other.misses
        return bool(behind.sum() <= np.sqrt((behind**2).sum()))


class Contest:
    """Holds the rows, their folds, and every trial made on them."""

    def __init__(self, data: Dataset, budget: Budget, columns: int | None, seed: int, bar: Any) -> None:
        self.budget, self._bar = budget, bar
        self._folds = partial(validation_folds, data, columns=columns, seed=seed)
        self.trials: list[Trial] = []
        self.data = best_columns(data, columns, seed)
        folds = self._folds(enough_for_rare(data.y, _ENOUGH_HELD))
        self.folds, self.holds_out = folds or [(self.data, data)], bool(folds)

    def enter(self, method: str, fit: Callable[[Dataset, bool], Model]) -> Trial:
        self.trials.append(self.trial(method, fit))
        return self.trials[-1]

    def trial(self, method: str, fit: Callable[[Dataset, bool], Model]) -> Trial:
        """One that does not compete."""
        self._bar.set_postfix_str(f"trying {method}", refresh=False)
        models = [(fit(train, False), held) for train, held in self.folds]
        misses = np.concatenate([held.misses(model) for model, held in models])
        is_planes = models[0][0].has_scores and models[0][0].rule.plane_count
        loss = (misses.mean() + _brier(models)) / 2 if is_planes else np.inf
        largest = max((model for model, _ in models), key=self.budget.size)
        held_out = [(model, *fold) for (model, _), fold in zip(models, self.folds, strict=True)]
        self._bar.update((0.6 - self._bar.n) / 12)  # the number of trials is not known in advance
        fits = all(self.budget.holds(model) for model, _ in models)
        return Trial(method, fit, misses, loss, self.budget.size(largest), fits, largest.rule.plane_count, held_out)

    def ranking(self) -> list[Trial]:
        """The trials that fit the budget, best first: by log loss or, with no budget, the smallest that keeps up."""
        trials = sorted((one for one in self.trials if one.fits), key=lambda one: one.loss)
        # A search among planes has already judged its own trials, and sends its best.
        searched = {one.method: one for one in reversed(trials) if one.loss < np.inf}
        leaders = sorted((one for one in trials if searched.get(one.method, one) is one), key=lambda one: one.log_loss)
        if leaders and (not self.budget.is_limited or leaders[0].log_loss < _NEARLY_PERFECT):
            close = [one for one in (leaders if self.budget.is_limited else trials) if one.keeps_up_with(leaders[0])]
            small = _SAME_SIZE * min(one.bytes for one in close)
            leaders.insert(0, min((one for one in close if one.bytes <= small), key=lambda one: one.log_loss))
        return list(dict.fromkeys([*leaders, *trials]))

    def final_model(self, fallback: Callable[[], Model], enough: int = 0) -> tuple[Model, HeldOut]:
        """The best trial's model, trained on all the rows, and its like, from which `enough` rows were held out."""
        self._bar.set_postfix_str("final training", refresh=False)
        self._bar.update(0.6 - self._bar.n)
        for trial in self.ranking():
            if self.budget.holds(model := trial.fit(self.data, True)):
                more = self._folds(enough, first=len(self.folds)) if enough else []
                return model, trial.held_out * self.holds_out + [
                    (trial.fit(train, False), train, held) for train, held in more
                ]
        return self.budget.require_fit(fallback()), []


def _brier(models: list[tuple[Model, Dataset]]) -> float:
    """The Brier score of the scores' softmax, at its best temperature."""
    totals = np.zeros(10)
    for model, held in models:
        scores = np.hstack([np.asarray(model.decide(chunk).scores, dtype=np.float32) for chunk in held.chunks(model)])
        truth = np.array([[label == own for own in held.classes] for label in model.classes])[:, held.y]
        second, best = np.partition(scores, -2, axis=0)[-2:]
        scores /= max(1.0, float(np.median(best - second)))
        totals += [((softmax(scores * 1.6**step / 2) - truth) ** 2).sum(axis=0) @ held.weights for step in range(10)]
    return float(totals.min() / sum(len(held) for _, held in models))
