"""Entering scorecards and forests in a contest, and choosing a forest's shape and length on validation rows."""

import math
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from pwl_export.model import Model
from pwl_export.train.optimisers.forests.bins import Aim, Binned
from pwl_export.train.optimisers.forests.boosting import Booster, Recipe
from pwl_export.train.optimisers.forests.freeze import freeze
from pwl_export.train.optimisers.forests.odds import log_loss, prior
from pwl_export.train.optimisers.forests.scorecard import Scorecards
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.budget import Budget
from pwl_export.train.validation import Contest, Trial

_SMALL, _LARGE = 8, 24  # leaves a tree
_SLOWEST, _FASTEST = 0.3, 0.7
_FAR_AHEAD = 0.96  # of a scorecard's loss
_MOST_TREES, _SAFE_ROUNDS = 600, 5
_PROGRESS, _LEAST_PROGRESS = 0.001, 5e-5  # more trees must save this share of the loss, and these nats a row
_MORE_ROWS = 1.15  # all the rows bear a longer forest than a fold's do


class ForestSearch:
    def __init__(self, contest: Contest, aim: Aim, bits: int | None) -> None:
        self._contest, self._budget, self._bits = contest, contest.budget, bits
        self._binned = cache(lambda data: Binned(data, aim, data is not contest.data))
        self._scorecards = cache(lambda data: Scorecards(self._binned(data), bits))
        self._boosters = cache(self._booster)

    def try_scorecard(self) -> Trial:
        self._contest.trials.append(self._scorecard_trial)
        return self._scorecard_trial

    @cached_property
    def _scorecard_trial(self) -> Trial:
        return self._contest.trial("scorecard", lambda data, final: self.scorecard(data))

    def try_forests(self) -> None:
        """Trees that correct a scorecard suit a nearly additive table, and trees alone suit the rest."""
        # Few trees must each take a long step.
        rate = float(np.clip(0.6 * (2_048 / self._budget.most) ** 0.7, _SLOWEST, _FASTEST))
        tried = {(small := Recipe(_SMALL, rate)): self._try(small)}
        is_additive = tried[small].log_loss > _FAR_AHEAD * self._scorecard_trial.log_loss
        other = small._replace(on_tables=True) if is_additive else small._replace(leaves=_LARGE)
        tried[other] = self._try(other)
        best = min(tried, key=lambda recipe: tried[recipe].log_loss)
        if rate > 1.5 * _SLOWEST and tried[best].bytes < 0.8 * self._budget.most:
            self._try(best._replace(rate=rate / 2))

    def scorecard(self, data: Dataset) -> Model:
        return self._scorecards(data).model(self._budget)

    def smallest(self) -> Model:
        return self._scorecards(self._contest.data).model(Budget(0))

    def _booster(self, recipe: Recipe, data: Dataset) -> Booster:
        share = replace(self._budget, most=0.7 * self._budget.most)
        return Booster(self._binned(data), recipe, self._scorecards(data).curves(share) if recipe.on_tables else [])

    def _try(self, recipe: Recipe) -> Trial:
        return self._contest.enter("forest", partial(self._forest, recipe, self._best_length(recipe)))

    def _best_length(self, recipe: Recipe) -> int:
        """In rounds. The folds grow side by side until their held-out rows stop gaining."""
        if not self._contest.holds_out:
            return _SAFE_ROUNDS
        folds = [_Watched(self._boosters(recipe, train), held) for train, held in self._contest.folds]
        best, least, rounds = 1, math.inf, 0
        floor = _LEAST_PROGRESS * sum(len(held) for _, held in self._contest.folds)
        while rounds < best * 1.15 + 8 and sum(self._grows(fold.booster) for fold in folds):
            rounds += 1
            if (loss := sum(fold.loss() for fold in folds)) < least * (1 - _PROGRESS) - floor:
                best, least = rounds, loss
        return best

    def _grows(self, booster: Booster) -> bool:
        return booster.bytes < self._budget.most and len(booster.trees) < _MOST_TREES and booster.grow_round()

    def _forest(self, recipe: Recipe, rounds: int, data: Dataset, final: bool) -> Model:
        if final and not self._budget.is_limited:  # twice as many steps of half the length do a little better
            recipe, rounds = recipe._replace(rate=recipe.rate / 2), 2 * rounds
        booster = self._boosters(recipe, data)
        wanted = len(booster.rows.owners) * round(rounds * (_MORE_ROWS if final else 1))
        while len(booster.trees) < wanted and self._grows(booster):
            pass
        if not booster.trees:
            return replace(self.scorecard(data), method="forest")

        def model(count: int) -> Model:
            return freeze(booster.rows, booster.curves, booster.trees[:count], self._bits)

        return model(self._budget.largest(1, min(wanted, len(booster.trees)), model))


class _Watched:
    """The log-odds that a growing forest gives to rows that it does not see."""

    def __init__(self, booster: Booster, held: Dataset) -> None:
        rows, self.booster, self._weights, self._seen = booster.rows, booster, held.weights, 0
        self._bins = [feature.bins_of(held.numbers) for feature in rows.features]
        self._logits = np.repeat(prior(rows)[:, None], len(held), axis=1)
        for curve in booster.curves:
            self._logits += curve.values[:, self._bins[rows.features.index(curve.feature)]]
        owners = [rows.data.classes[owner] for owner in rows.owners]
        self._targets = np.array([[label == own for own in held.classes] for label in owners])[:, held.y] * 1.0

    def loss(self) -> float:
        for at, tree in self.booster.trees[self._seen :]:
            tree.add_to(self._logits[at], self._bins, np.arange(len(self._weights)))
        self._seen = len(self.booster.trees)
        return log_loss(self._logits, self._targets, self._weights)
