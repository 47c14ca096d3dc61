"""Boosted trees, which may start from a scorecard."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pwl_export.model import Model
from pwl_export.train.families.scorecard import Scorecard, binned, scorecards
from pwl_export.train.optimisers.forests.boosting import Booster
from pwl_export.train.optimisers.forests.freeze import freeze
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context, Proposals
from pwl_export.train.search.history import History, best_of

_SMALL, _LARGE = 8, 24  # leaves a tree
_SLOWEST, _FASTEST = 0.3, 0.7
_ROUNDS = (3, 5, 8, 13, 20, 30, 45, 70, 105, 160, 250, 390, 600)
_MOST_TREES = 600
_FAR_AHEAD = 0.04  # the share of a scorecard's loss that trees must save for larger trees to be tried
_TABLES_SHARE = 0.7  # of the budget, for a scorecard that trees correct
_MORE_ROWS = 1.15  # all the rows bear a longer forest than a fold's do


class Recipe(NamedTuple):
    leaves: int
    learning_rate: float
    on_scorecard: bool = False
    rounds: int = 0


@dataclass(frozen=True)
class Forest(Scorecard):
    """Trees that correct a scorecard suit a nearly additive table, and trees alone suit the rest."""

    cost = 2

    def propose(self, data: Dataset, context: Context, history: History) -> Proposals:
        # Few trees must each take a long step.
        rate = float(np.clip(0.6 * (2_048 / max(context.budget.most, 1)) ** 0.7, _SLOWEST, _FASTEST))
        alone = yield from history.ladder(_lengths(Recipe(_SMALL, rate), data, context))
        corrections = list(_lengths(Recipe(_SMALL, rate, on_scorecard=True), data, context))[::2]
        yield corrections[:1]
        additive = best_of([history.trials[corrections[0]]])
        if alone and (not additive or additive.lag_behind(alone).mean > _FAR_AHEAD * additive.losses.mean()):
            yield from history.ladder(_lengths(Recipe(_LARGE, rate), data, context))
        else:
            yield from history.ladder(corrections)
        best = history.leader
        if best and best.family is self and rate > 1.5 * _SLOWEST and best.bytes < 0.8 * context.budget.most:
            slower = best.candidate._replace(learning_rate=rate / 2)
            yield [slower._replace(rounds=slower.rounds * factor) for factor in (2, 3)]

    def smallest(self, data: Dataset, context: Context) -> list[Any]:
        """A scorecard takes the least flash, but one tree may take fewer instructions, since it ranks no column."""
        has_few_instructions = context.budget.most_instructions < np.inf
        return [Recipe(_SMALL, _FASTEST, rounds=rounds) for rounds in ((0, 1) if has_few_instructions else (0,))]

    def fit(self, candidate: Any, data: Dataset, context: Context) -> Model:
        recipe: Recipe = candidate
        if context.is_final:
            recipe = recipe._replace(rounds=round(recipe.rounds * _MORE_ROWS))
        if context.is_final and not context.budget.is_limited:  # twice as many steps of half the length do better
            recipe = recipe._replace(learning_rate=recipe.learning_rate / 2, rounds=2 * recipe.rounds)
        # A forest's first trees are a shorter forest, so one booster serves every length.
        booster = data.cached(recipe._replace(rounds=0), lambda: _booster(recipe, data, context))
        trees = booster.grow(recipe.rounds, _MOST_TREES, context.budget.most)
        if not trees:
            return super().fit(None, data, context)

        def first(count: int) -> Model:
            return freeze(booster.rows, booster.curves, trees[:count], context.bits)

        return first(context.budget.largest(1, len(trees), first))


def _lengths(recipe: Recipe, data: Dataset, context: Context) -> Iterator[Recipe]:
    trees_a_round = len(data.classes) if len(data.classes) > 2 else 1
    for rounds in _ROUNDS:
        yield recipe._replace(rounds=rounds)
        if rounds * trees_a_round >= _MOST_TREES * context.effort.length**2:
            return


def _booster(recipe: Recipe, data: Dataset, context: Context) -> Booster:
    curves = []
    if recipe.on_scorecard:
        curves = scorecards(data, context).curves(replace(context.budget, most=_TABLES_SHARE * context.budget.most))
    return Booster(binned(data, context), recipe.leaves, recipe.learning_rate, curves)
