"""The steps of every training: search, train the winner on all the rows, finish it, and estimate its accuracy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pwl_export.errors import InputError
from pwl_export.evaluation.assessment import Optimism
from pwl_export.export.c import flash_bytes, to_c
from pwl_export.export.c.size import linked_bytes
from pwl_export.model import Model
from pwl_export.model.precision import with_input_type
from pwl_export.model.pruning import pruned
from pwl_export.model.window import Window
from pwl_export.train.finish.finisher import Finisher, stages_for
from pwl_export.train.finish.thresholds import Reached
from pwl_export.train.options import Options, goal_of
from pwl_export.train.prepare.columns import best_columns
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.budget import OverBudget
from pwl_export.train.search.choice import optimism
from pwl_export.train.search.family import Context, Family
from pwl_export.train.search.folds import Plan
from pwl_export.train.search.progress import progress_bar
from pwl_export.train.search.race import Search
from pwl_export.train.search.trial import Trial
from pwl_export.train.search.workers import Workers, repeatable_arithmetic


@dataclass(frozen=True)
class Trained:
    """A finished model, and what its search leaves for an estimate of its accuracy."""

    model: Model
    reached: Reached | None
    attributes: dict[str, Any]
    trials: list[Trial]
    winner: Trial
    optimism: Optimism
    plan: Plan
    context: Context
    finisher: Finisher
    max_features: int | None


def train(
    data: Dataset, families: list[Family], context: Context, options: Options, window: Window | None = None
) -> Trained:
    """Return the best model of these families. With a window, the rows are its features."""
    with repeatable_arithmetic():
        most = context.budget.most
        budget = replace(context.budget, forms=stages_for(options, data, window).forms)
        while True:
            trained = _train(data, families, replace(context, budget=budget), options, window)
            # The size is worked out for one compiler. Where there is one, its own word is final.
            excess = _linked_size(trained.model) - most if most < math.inf else 0
            if excess <= 0:
                return trained
            budget = replace(budget, most=min(budget.most, flash_bytes(trained.model)) - excess)


def _train(data: Dataset, families: list[Family], context: Context, options: Options, window: Window | None) -> Trained:
    plan = Plan.of(data, context.effort, goal_of(options).least_held_rows, options.max_features, context.seed)
    chosen_columns = replace(best_columns(data, options.max_features))  # a copy, whose cache is for this search alone
    final = replace(context, is_final=True)
    with progress_bar("Training", 1, options.verbose) as bar, Workers(options.n_jobs, len(data)) as workers:
        search = Search(plan, context, workers, bar)
        search.run(families)
        finalists = search.finalists
        bar.set_postfix_str("final training", refresh=False)
        bar.update(0.7 - bar.n)
        in_order = [*search.ranking(), *_fallbacks(families, chosen_columns, context)]
        winner, model = _first_that_fits(in_order, chosen_columns, final, workers)
        search.extend([winner], len(plan.folds))

    finisher = Finisher(options, model, [] if winner.has_failed else winner.results, plan)
    model, reached = finisher.finished(replace(model, method=winner.family.name), data, window)
    model = pruned(with_input_type(data.describing(model), data.numbers), data.numbers)
    return Trained(
        model=model,
        reached=reached,
        attributes=winner.family.attributes(winner.candidate, chosen_columns, final),
        trials=[trial for trial in search.trials if not trial.has_failed],
        winner=winner,
        optimism=optimism(winner, finalists, plan, context.budget.is_limited),
        plan=plan,
        context=context,
        finisher=finisher,
        max_features=options.max_features,
    )


def _fallbacks(families: list[Family], data: Dataset, context: Context) -> Iterator[Trial]:
    """Yield the smallest candidates of the cheapest families, whose models are the smallest too."""
    for family in families:
        if family.cost <= families[0].cost + 1:
            yield from (Trial(family, candidate) for candidate in family.smallest(data, context))


def _first_that_fits(trials: list[Trial], data: Dataset, context: Context, workers: Workers) -> tuple[Trial, Model]:
    """Train each candidate on all the rows until one fits the budget, or refuse in the name of the nearest."""
    refusals = []
    for trial in trials:
        starts = trial.family.starts(trial) if trial.results else 1
        tasks = [(trial.candidate, data, replace(context, seed=context.seed + start)) for start in range(starts)]
        try:
            models = workers.map(trial.family.fit, tasks)
            if starts > 1:
                models.sort(key=lambda model: data.weights @ (data.predictions(model) != data.y))
            return trial, context.budget.require_fit(models[0])
        except InputError as refusal:
            refusals.append(refusal)
    raise min(refusals, key=lambda refusal: refusal.excess if isinstance(refusal, OverBudget) else math.inf)


def _linked_size(model: Model) -> int:
    return max(flash_bytes(model), linked_bytes(model, to_c(model), model.optimize == "speed"))
