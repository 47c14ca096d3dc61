"""Evaluating a model of rows."""

from dataclasses import replace

import numpy as np

from pwl_export.data.scoring import NewRows
from pwl_export.errors import notify, require
from pwl_export.evaluating.parts import Older, assessed_by_segment, breakdown_by, drift_of
from pwl_export.evaluation.assessment import Assessment, Predictions
from pwl_export.evaluation.comparison import Comparison
from pwl_export.evaluation.drift import Drift
from pwl_export.evaluation.importance import in_chunks
from pwl_export.evaluation.segments import segments_of
from pwl_export.export.names import Namespace
from pwl_export.model import Model
from pwl_export.model.drift import watched
from pwl_export.model.frame import listing
from pwl_export.report.evaluation import Evaluation


def evaluate_rows(models: list[Model], rows: NewRows, title: str, older: Older | None) -> Evaluation:
    """`models` are the model and any older one, which each have a frame among the rows."""
    model = models[0]
    numbers = np.vstack(list(watched(model, model.chunks(rows.frames[0]))))
    labels = np.full(len(numbers), None) if rows.labels is None else rows.labels
    labelled = np.flatnonzero(np.not_equal(labels, np.array(None)))
    is_known = not len(labelled) or not set(map(str, model.classes)).isdisjoint(labels.tolist())
    require(is_known, f"no label of {title} is among the model's classes, {listing(model.classes)}")
    if rows.labels is not None and len(labelled) < len(labels):
        notify(
            f"{len(labels) - len(labelled):,} of the {len(labels):,} rows have no label, and count for the drift alone"
        )

    drift = drift_of(model, numbers, is_needed=not (len(labelled) or older))
    is_training_data = drift and drift.is_training_data
    if drift and not is_training_data and 0 < len(labelled) < len(labels):  # training left out the rows with no label
        is_training_data = Drift.of(model, in_chunks(model, numbers[labelled])).is_training_data
    if is_training_data:
        notify(f"{title} has the very rows that the model was trained or imported with")

    def assessed(scored: Predictions) -> Assessment | None:
        if not len(labelled):
            return None
        found = Assessment.of(
            f"{'of' if is_training_data else 'from'} {title}", [scored.take(labelled)], labels[labelled]
        )
        return replace(found, is_held_out=False if is_training_data else None)

    scored = Predictions.of(model, in_chunks(model, numbers), labels)
    found = assessed(scored)
    comparison = breakdown = None
    if older:
        theirs = Predictions.of(models[1], models[1].chunks(rows.frames[1]), labels)
        comparison = Comparison(older.title, assessed(theirs), theirs.answers, scored.answers)
    if rows.by:
        by_segment = assessed_by_segment(found, segments_of(rows.by), labelled) if found else {}
        breakdown = breakdown_by(rows.by, model, numbers, scored.answers, found, by_segment)

    titles = Namespace(rows.kept)
    places = {titles.claim("row"): np.arange(1, len(numbers) + 1)} | rows.kept
    if found:
        places[titles.claim("label")] = labels
    return Evaluation(model, title, scored.answers, found, drift, breakdown, comparison, places)
