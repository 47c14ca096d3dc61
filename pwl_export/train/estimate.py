"""The accuracy to expect of a trained model, from the models that its search trained without some of the rows."""

import math
from collections.abc import Iterator
from dataclasses import replace

from pwl_export.errors import InputError, notify, silenced_notes
from pwl_export.evaluation.assessment import Assessment, Predictions
from pwl_export.model import Model
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.training import Trained

_MOST_ROWS = 50_000  # of one fold


def estimate(trained: Trained, data: Dataset) -> Assessment | None:
    """Return the winner's held-out figures less what it gained by being chosen, or None if no rows were held out."""
    try:
        with silenced_notes():
            parts = [
                Predictions.of(model, held.chunks(model), held.labels) for model, held in fold_models(trained, data)
            ]
    except InputError as error:
        notify(f"all the rows gave a model, but a part of them did not: {error}")
        return None
    if not parts:
        return None
    method = "one split" if len(parts) == 1 else f"{len(parts)} folds"
    return replace(Assessment.of(method, parts, data.labels), optimism=trained.optimism)


def fold_models(trained: Trained, data: Dataset) -> Iterator[tuple[Model, Dataset]]:
    """Yield the winner's model of each fold, finished as the user's was, with the rows that it never saw."""
    if trained.winner.has_failed or not trained.plan.is_honest:
        return
    for result, fold in zip(trained.winner.results, trained.plan.folds, strict=True):
        model, _ = trained.finisher.finished(result.model, fold.train, None)
        stride = math.ceil(len(fold.held_rows) / _MOST_ROWS)
        yield fold.train.describing(model), data.take(fold.held_rows[::stride])
