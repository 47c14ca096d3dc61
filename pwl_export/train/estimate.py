"""The accuracy to expect of a trained model, from models like it that were trained without some of the rows."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pwl_export.data import TrainingTable
from pwl_export.errors import InputError, notify, silenced_notes
from pwl_export.evaluation.assessment import Assessment, Predictions
from pwl_export.evaluation.segments import span_of, time_order
from pwl_export.model import Model
from pwl_export.model.frame import Key
from pwl_export.model.limits import Array
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.splits import latest_splits
from pwl_export.train.search.folds import Fold
from pwl_export.train.training import Trained

Test = tuple[Model, Array]  # a finished model, and the positions of rows that it never saw

_MOST_ROWS = 50_000  # of one fold
_FEWEST_LATEST = 30
_MOST_NEW = 0.1  # the share of the latest rows whose class may be new, as it is where classes were recorded in turn


def estimate(trained: Trained, data: Dataset, how: str, table: TrainingTable | None = None) -> Assessment | None:
    """Return the winner's held-out figures less what it gained by being chosen, or None if no rows were held out.

    `how` says how the folds were split. Unless that was by time, a table with dates is also tested on its latest rows,
    whose figures lead where they are clearly worse.
    """
    try:
        with silenced_notes():
            tests = list(fold_tests(trained))
    except InputError as error:
        notify(f"all the rows gave a model, but a part of them did not: {error}")
        return None
    if not tests:
        return None
    if table and data.times is not None:
        return _forecast(_assess("", tests, trained, data), tests, table)
    found = _assess(f"{len(tests)} folds, {how}" if tests[1:] else f"one fold, {how}", tests, trained, data)
    return _beside_latest(found, trained, data, table) if table else found


def _beside_latest(shuffled: Assessment, trained: Trained, data: Dataset, table: TrainingTable) -> Assessment:
    """Return the figures that should lead, with the others as their second."""
    times = table.times
    if not times:
        return shuffled
    in_groups = replace(data, groups=table.groups.values if table.groups else None)  # time itself parts any stretches
    tests = _latest_tests(trained, in_groups, times)
    if not tests:
        return shuffled
    latest = _assess("", tests, trained, in_groups)
    forecast = _forecast(latest, tests, table)
    # Rows count as independent here, since a few large groups could hide any gap, and the folds would then flatter.
    if not replace(latest, groups=None).is_clearly_worse(replace(shuffled, groups=None)):
        return replace(shuffled, second=forecast)
    notify(
        f"the model does clearly worse on the latest rows by {times.name!r}, so their figures lead; to choose the "
        "model and set its decision on those rows, name that column with `time`"
    )
    return replace(forecast, second=shuffled)


def fold_tests(trained: Trained) -> Iterator[Test]:
    """Yield the winner's model of each fold, with its held-out rows."""
    if trained.winner.has_failed or not trained.plan.is_honest:
        return
    for result, fold in zip(trained.winner.results, trained.plan.folds, strict=True):
        yield _test(trained, result.model, fold)


def _test(trained: Trained, model: Model, fold: Fold) -> Test:
    """Finish a fold's model as the user's was finished."""
    model, _ = trained.finisher.finished(model, fold.train, None)
    stride = math.ceil(len(fold.held_rows) / _MOST_ROWS)
    return fold.train.describing(model), fold.held_rows[::stride]


def _latest_tests(trained: Trained, data: Dataset, times: Key) -> list[Test]:
    """Train the winner again on the rows before each of the latest stretches of time, unless they could show nothing.

    One stretch would not do, since a model's figures can differ by several points from one season to the next.
    """
    context = trained.context
    splits = latest_splits(data.y, time_order(times), data.groups, context.seed)
    splits = [split for split in splits if np.mean(~np.isin(data.y[split.held], data.y[split.train])) <= _MOST_NEW]
    later = data.y[[row for split in splits for row in split.held]]
    if len(later) < _FEWEST_LATEST or np.ptp(later) == 0:
        return []
    rng = np.random.default_rng(context.seed)
    folds = [Fold.of(data, split, _MOST_ROWS, trained.max_features, rng) for split in splits]
    winner = trained.winner
    try:
        with silenced_notes():
            return [_test(trained, winner.family.fit(winner.candidate, fold.train, context), fold) for fold in folds]
    except InputError as error:
        notify(f"the rows before the latest by {times.name!r} gave no model to test: {error}")
        return []


def _assess(method: str, tests: list[Test], trained: Trained, data: Dataset) -> Assessment:
    parts = []
    for model, rows in tests:
        held = data.take(rows)
        parts.append(Predictions.of(model, held.chunks(model), held.labels))
    groups = None if data.groups is None else data.units[_rows_of(tests)]
    return replace(Assessment.of(method, parts, data.labels), optimism=trained.optimism, groups=groups)


def _forecast(latest: Assessment, tests: list[Test], table: TrainingTable) -> Assessment:
    assert table.times
    held = table.times.take(_rows_of(tests))
    method = f"the latest by {held.name!r}, {span_of(held)}"
    if table.groups:
        method += f", of no {table.groups.name!r} that was trained on" if table.groups.name else ", of new groups"
    return replace(latest, method=method, by=held, is_forecast=True)


def _rows_of(tests: list[Test]) -> Array:
    return np.concatenate([rows for _, rows in tests])
