"""`evaluate`, which the command and Python share: a saved model's figures and drift on new rows or recordings."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pwl_export.data import Origin, ReadOptions
from pwl_export.data.folders import Files, only_testing, origin_of
from pwl_export.data.keys import key_of_column, typed_key
from pwl_export.data.recordings import Samples, Scoring, names_give_classes, read_new_samples
from pwl_export.data.scoring import NewRows, read_new_rows
from pwl_export.errors import InputError, notify, recorded_notes, require, silenced_notes
from pwl_export.evaluation.assessment import Assessment, Predictions, as_text
from pwl_export.evaluation.breakdown import Breakdown, Segment
from pwl_export.evaluation.comparison import Comparison
from pwl_export.evaluation.drift import Drift
from pwl_export.evaluation.events import EventAssessment, streamed
from pwl_export.evaluation.importance import in_chunks
from pwl_export.evaluation.segments import segments_of
from pwl_export.evaluation.takes import as_streams, takes_of, with_short_ones_padded
from pwl_export.files import STANDARD_STREAM, write_all
from pwl_export.importing.labels import spelt_as_classes
from pwl_export.model import Model, as_model, load
from pwl_export.model import cells as model_cells
from pwl_export.model.baseline import baseline_of
from pwl_export.model.drift import watched
from pwl_export.model.frame import Key, as_array, column_keys, listing
from pwl_export.model.limits import Array
from pwl_export.ownership import Kind, check_replaceable
from pwl_export.report.evaluation import Evaluation, drift_finding
from pwl_export.testing import assess_samples, labels_as_text, samples_in_memory

Older = tuple[str, Model]  # a title, and the model

_MOST_FINDINGS = 5  # of drift


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    by: Any = None,
    against: Any = None,
    keep: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> Evaluation:
    """Score a model on new rows or recordings, and measure how far they have drifted from its training.

    model : Model, fitted estimator, or the path of a model file
    X : array, data frame, or path
        The rows. For a model of windows it is the samples, the windows, or the paths of recordings.
    y : array, str or None
        The labels or, with a path, the name of their column. Without any, the result has the drift alone.
    by : str, array or None
        A column of X, or a value for each row, by which to break the figures down. Dates give periods.
    against : as `model`, or None
        An older model to compare with, on the same rows.
    keep : list of str
        Columns of X, such as an ID, to show beside each row whose class changed.
    out : path or None
        Where to write a report.
    force : bool
        Replace a file there that is no earlier evaluation.
    """
    model = _model_of(model)
    older = None if against is None else (_title_of(against), _model_of(against))
    keep = [keep] if isinstance(keep, str) else keep
    if origin := origin_of(X):
        require(isinstance(y, str | None) and isinstance(by, str | None), "with files, y and by name columns")
        measure = partial(evaluate_files, model, origin, Scoring(ReadOptions(), label=y, by=by), older, keep)
    else:
        measure = partial(_evaluate_in_memory, model, X, y, by, older, keep)
    return reported(measure, None if out is None else Path(out), force)


def reported(
    measure: Callable[[], Evaluation], out: Path | None, force: bool, spell: Callable[[str], str] = str
) -> Evaluation:
    """Make an evaluation, give it its findings, and write its report. `spell` rewords each finding."""
    if out:
        check_replaceable(out, Kind.EVALUATION, force)
    notes: list[str] = []
    with recorded_notes(notes):
        evaluation = measure()
        for shift in evaluation.drifted[:_MOST_FINDINGS]:
            notify(drift_finding(shift))
        if others := evaluation.drifted[_MOST_FINDINGS:]:
            notify(f"{listing([shift.name for shift in others])} drifted too")
    evaluation = replace(evaluation, findings=tuple(map(spell, notes)))
    if out:
        write_all({out: evaluation.as_html().encode(errors="replace")})
    return evaluation


def evaluate_files(
    model: Model, origin: Origin | Files, scoring: Scoring, older: Older | None, keep: Sequence[str]
) -> Evaluation:
    models = _both(model, older)
    title = "standard input" if origin is STANDARD_STREAM else origin.name
    if not model.window:
        if isinstance(origin, Files):
            raise InputError("this model scores the rows of one table, and not recordings")
        rows = read_new_rows(origin, models, scoring.label, scoring.by, keep, scoring.reading)
        return _on_rows(models, rows, title, older)
    require(not keep, "`keep` is for a model of rows; a window goes by its recording and its start")
    require(origin is not STANDARD_STREAM or not older, "two models read recordings twice, so give a file")
    if isinstance(origin, Files):
        origin = only_testing(origin)
        title = origin.name
    is_labelled = bool(scoring.label) or names_give_classes(origin, set(map(str, model.classes)))
    samples, keys = zip(*(read_new_samples(origin, one, scoring, is_labelled) for one in models), strict=True)
    return _on_samples(models, samples, keys[0], is_labelled, title, older)


def _evaluate_in_memory(model: Model, X: Any, y: Any, by: Any, older: Older | None, keep: Sequence[str]) -> Evaluation:
    models = _both(model, older)
    key = None
    if isinstance(by, str):
        key = key_of_column(X, by, "by")
    elif by is not None:
        key = typed_key(str(getattr(by, "name", None) or "segment"), as_array(by))
    if model.window:
        count = len(X[next(iter(keys.values()))]) if (keys := column_keys(X)) else len(X)
        require(key is None or len(key.values) == count, f"by needs {count:,} values")
        labels = np.full(count, None) if y is None else y
        samples = [samples_in_memory(X, labels, Scoring(ReadOptions()), one) for one in models]
        order = samples[0].breaks.order
        key = key and Key(key.name, key.values.repeat(len(order) // count)[order])
        return _on_samples(models, samples, key, y is not None, "the given samples", older)
    frames = [one.encoding.frame(X, one.used_columns) for one in models]
    count = len(frames[0])
    require(count, "X has no rows")
    for name, values in (("y", y), ("by", key and key.values)):
        require(values is None or np.shape(values) == (count,), f"{name} needs a value for each of the {count:,} rows")
    kept = {name: model_cells.as_text(as_array(X[key_of_column(X, name, "keep").name])) for name in keep}
    rows = NewRows(frames, None if y is None else labels_as_text(model, as_array(y)), key, kept)
    return _on_rows(models, rows, "the given rows", older)


def _on_rows(models: list[Model], rows: NewRows, title: str, older: Older | None) -> Evaluation:
    model = models[0]
    numbers = np.vstack(list(watched(model, model.chunks(rows.frames[0]))))
    drift = _drift(model, numbers, is_needed=rows.labels is None and not older)
    labels = np.full(len(numbers), None) if rows.labels is None else rows.labels
    is_labelled = np.not_equal(labels, np.array(None))
    is_known = rows.labels is None or not set(map(str, model.classes)).isdisjoint(labels.tolist())
    require(is_known, f"no label of {title} is among the model's classes, {listing(model.classes)}")
    is_held_out = not (drift and drift.is_training_data)
    if not is_held_out:
        notify(f"{title} has the very rows that the model was trained or imported with")

    def assessed(scored: Predictions, which: Array) -> Assessment | None:
        if not which.any():
            return None
        found = Assessment.of(f"{'from' if is_held_out else 'of'} {title}", [scored.take(which)], labels[which])
        return replace(found, is_held_out=is_held_out)

    scored = Predictions.of(model, in_chunks(model, numbers), labels)
    found = assessed(scored, is_labelled)
    comparison = None
    if older:
        theirs = Predictions.of(models[1], models[1].chunks(rows.frames[1]), labels)
        comparison = Comparison(older[0], assessed(theirs, is_labelled), theirs.answers, scored.answers)

    def assessed_among(some: Array) -> Assessment | None:
        own = np.flatnonzero(np.isin(np.flatnonzero(is_labelled), some))
        return found.take(own) if found and len(own) else None

    breakdown = rows.by and _breakdown(
        model, rows.by, numbers, scored.answers, found, lambda _, some: assessed_among(some)
    )
    places = {"row": np.arange(1, len(numbers) + 1)} | rows.kept | ({"label": labels} if found else {})
    return Evaluation(model, title, scored.answers, found, drift, breakdown, comparison, places)


def _on_samples(
    models: list[Model], samples: Sequence[Samples], by: Key | None, is_labelled: bool, title: str, older: Older | None
) -> Evaluation:
    model, window = models[0], models[0].window
    assert window
    found, labelled = assess_samples(model, samples[0], title) if is_labelled else (None, None)
    recordings, origins = samples[0].recordings, np.arange(len(samples[0].labels))
    if model.trigger:
        with silenced_notes():
            recordings, origins = with_short_ones_padded(recordings, window)
    windows = recordings.windows(window.length, window.hop)
    require(len(windows), f"no recording of {title} holds a window of {window.length:,} samples")
    numbers = np.vstack(list(watched(model, model.chunks(windows))))
    answers = as_text(model, model.decide(numbers).winner)
    drift = _drift(model, numbers, is_needed=not (is_labelled or older))
    starts = origins[windows.starts]
    comparison = None
    if older:
        comparison = _compared_streams(older[0], models[1], samples[1], answers, title if is_labelled else None)

    def assessed_among(name: str, _: Array) -> Assessment | EventAssessment | None:
        assert by
        own_samples = segments_of(by)[name]
        if isinstance(found, Assessment) and labelled:
            own = np.flatnonzero(np.isin(labelled.starts, own_samples))
            return found.take(own) if len(own) else None
        return _events_among(model, samples[0], own_samples) if found else None

    breakdown = by and _breakdown(model, by.take(starts), numbers, answers, found, assessed_among)
    whole = samples[0].recordings
    names = np.array(list(map(whole.name_of, range(len(whole.edges) - 1))), dtype=object)
    places = {"recording": names[windows.owners], "start": starts - whole.edges[windows.owners]}
    return Evaluation(model, title, answers, found, drift, breakdown, comparison, places)


def _compared_streams(name: str, older: Model, samples: Samples, answers: Array, labelled: str | None) -> Comparison:
    """Compare window by window where the two models cut the same windows. `labelled` is the title of any labels."""
    window = older.window
    assert window
    with silenced_notes():
        found = assess_samples(older, samples, labelled)[0] if labelled else None
    theirs = as_text(older, older.predict_index(samples.recordings.windows(window.length, window.hop)))
    if older.trigger or len(theirs) != len(answers):
        require(found, "these two models do not answer the same windows, so comparing them needs labels")
        return Comparison(name, found, theirs[:0], answers[:0])
    return Comparison(name, found, theirs, answers)


def _events_among(model: Model, samples: Samples, own: Array) -> EventAssessment | None:
    """Stream the takes that start at one of these samples."""
    assert model.window
    is_own = np.isin(np.arange(len(samples.labels)), own)
    takes = takes_of(samples.recordings, samples.labels, samples.breaks.edges, is_own)
    streams = as_streams([take for take in takes if take.group], model.window)
    return EventAssessment("", streamed(model, streams), model.window.rate) if streams else None


def _breakdown(
    model: Model,
    by: Key,
    numbers: Array,
    answers: Array,
    found: Assessment | EventAssessment | None,
    assess: Callable[[str, Array], Assessment | EventAssessment | None],
) -> Breakdown:
    """`assess` gives the figures of a segment, from its name and the positions of its rows."""
    label = None if model.focus is None or model.trigger else str(model.classes[model.focus])
    label = found.label if isinstance(found, Assessment) else label
    segments = []
    for name, rows in segments_of(by).items():
        flagged = None if label is None else float(np.mean(answers[rows] == label))
        drift = Drift.of(model, in_chunks(model, numbers[rows])) if model.baseline else None
        segments.append(Segment(name, len(rows), flagged, assess(name, rows), drift))
    return Breakdown(by.name, label, segments)


def _drift(model: Model, numbers: Array, is_needed: bool) -> Drift | None:
    try:
        baseline_of(model)
    except InputError as error:
        if is_needed:
            raise
        notify(str(error))
        return None
    return Drift.of(model, in_chunks(model, numbers))


def _both(model: Model, older: Older | None) -> list[Model]:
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


def _model_of(given: Any) -> Model:
    return load(given) if isinstance(given, str | os.PathLike) else as_model(given)


def _title_of(given: Any) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else "the older model"
