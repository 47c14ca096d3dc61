"""What the evaluations of rows and of recordings share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pwl_export.errors import InputError, notify, require
from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.breakdown import Breakdown, Segment
from pwl_export.evaluation.drift import Drift
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.importance import in_chunks
from pwl_export.evaluation.segments import segments_of
from pwl_export.importing.labels import spelt_as_classes
from pwl_export.model import Model
from pwl_export.model.baseline import baseline_of
from pwl_export.model.frame import Key, listing
from pwl_export.model.limits import Array


class Older(NamedTuple):
    title: str
    model: Model


def both(model: Model, older: Older | None) -> list[Model]:
    """Return the model and any older one, whose classes are then spelt as the model's are."""
    if older is None:
        return [model]
    title, other = older
    is_alike = (bool(model.window), bool(model.trigger)) == (bool(other.window), bool(other.trigger))
    require(is_alike, f"{title} and the model do not both score rows, windows or events, so they cannot be compared")
    classes = tuple(spelt_as_classes(model, np.array(other.classes, dtype=object)).tolist())
    require(
        not set(classes).isdisjoint(map(str, model.classes)),
        f"{title} has the classes {listing(other.classes)}, and the model {listing(model.classes)}",
    )
    positive = str(model.positive) if model.positive is not None and str(model.positive) in classes else None
    return [model, replace(other, classes=classes, positive=positive, reject_label=None)]


def drift_of(model: Model, numbers: Array, is_needed: bool) -> Drift | None:
    """Measure the drift. A model that holds no counts is refused if there is nothing else to tell."""
    try:
        baseline_of(model)
    except InputError as error:
        if is_needed:
            raise
        notify(str(error))
        return None
    return Drift.of(model, in_chunks(model, numbers))


def breakdown_by(
    by: Key,
    model: Model,
    numbers: Array,
    answers: Array,
    found: Assessment | EventAssessment | None,
    found_by_segment: Mapping[str, Assessment | EventAssessment],
) -> Breakdown:
    """Give each segment its share of flagged rows and its drift, beside its figures if it has labels."""
    label = None if model.focus is None or model.trigger else str(model.classes[model.focus])
    if isinstance(found, Assessment):
        label = found.label
    segments = []
    for name, rows in segments_of(by).items():
        flagged = None if label is None else float(np.mean(answers[rows] == label))
        drift = Drift.of(model, in_chunks(model, numbers[rows])) if model.baseline else None
        segments.append(Segment(name, len(rows), flagged, found_by_segment.get(name), drift))
    return Breakdown(by.name, label, segments)


def assessed_by_segment(found: Assessment, segments: dict[str, Array], positions: Array) -> dict[str, Assessment]:
    """Part the figures among the segments. `positions` says where each of their rows lies among all the rows."""
    rows_of = {name: np.flatnonzero(np.isin(positions, members)) for name, members in segments.items()}
    return {name: found.take(rows) for name, rows in rows_of.items() if len(rows)}
