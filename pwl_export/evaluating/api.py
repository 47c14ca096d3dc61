"""Reading what is to be evaluated, from files or from a caller, and writing the report."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pwl_export.data import Origin, ReadOptions
from pwl_export.data.folders import Files, only_testing, origin_of
from pwl_export.data.keys import key_of_column, named_column, typed_key
from pwl_export.data.recordings import Scoring, names_give_classes, read_new_samples
from pwl_export.data.scoring import NewRows, read_new_rows
from pwl_export.errors import InputError, notify, recorded_notes, require
from pwl_export.evaluating.parts import Older, both
from pwl_export.evaluating.recordings import evaluate_samples
from pwl_export.evaluating.rows import evaluate_rows
from pwl_export.files import STANDARD_STREAM, write_all
from pwl_export.model import Model, as_model, load
from pwl_export.model.cells import as_text
from pwl_export.model.frame import Key, as_array, column_keys, listing
from pwl_export.ownership import Kind, check_replaceable
from pwl_export.report.evaluation import Evaluation, drift_finding
from pwl_export.testing import labels_as_text, samples_in_memory

_MOST_FINDINGS = 5  # of drift
_KEEP_IS_FOR_ROWS = "`keep` is for a model of rows; a window goes by its recording and its start"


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
    older = None if against is None else Older(_title_of(against), _model_of(against))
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
    models = both(model, older)
    title = "standard input" if origin is STANDARD_STREAM else origin.name
    if not model.window:
        if isinstance(origin, Files):
            raise InputError("this model scores the rows of one table, and not recordings")
        rows = read_new_rows(origin, models, scoring.label, scoring.by, keep, scoring.reading)
        return evaluate_rows(models, rows, title, older)
    require(not keep, _KEEP_IS_FOR_ROWS)
    require(origin is not STANDARD_STREAM or not older, "two models read recordings twice, so give a file")
    if isinstance(origin, Files):
        origin = only_testing(origin)
        title = origin.name
    is_labelled = bool(scoring.label) or names_give_classes(origin, set(map(str, model.classes)))
    samples, keys = zip(*(read_new_samples(origin, one, scoring, is_labelled) for one in models), strict=True)
    return evaluate_samples(models, samples, keys[0], is_labelled, title, older)


def _evaluate_in_memory(model: Model, X: Any, y: Any, by: Any, older: Older | None, keep: Sequence[str]) -> Evaluation:
    models = both(model, older)
    key = None
    if isinstance(by, str):
        key = key_of_column(X, by, "by")
    elif by is not None:
        key = typed_key(str(getattr(by, "name", None) or "segment"), as_array(by))
    if model.window:
        require(not keep, _KEEP_IS_FOR_ROWS)
        count = len(X[next(iter(keys.values()))]) if (keys := column_keys(X)) else len(X)
        require(key is None or len(key.values) == count, f"by needs {count:,} values")
        labels = np.full(count, None) if y is None else y
        samples = [samples_in_memory(X, labels, Scoring(ReadOptions()), one) for one in models]
        order = samples[0].breaks.order
        key = key and Key(key.name, key.values.repeat(len(order) // count)[order])
        return evaluate_samples(models, samples, key, y is not None, "the given data", older)
    frames = [one.encoding.frame(X, one.used_columns) for one in models]
    count = len(frames[0])
    require(count, "X has no rows")
    for name, values in (("y", y), ("by", key and key.values)):
        require(values is None or np.shape(values) == (count,), f"{name} needs a value for each of the {count:,} rows")
    kept = {name: as_text(values) for name, values in (named_column(X, name, "keep") for name in keep)}
    rows = NewRows(frames, None if y is None else labels_as_text(model, as_array(y)), key, kept)
    return evaluate_rows(models, rows, "the given data", older)


def _model_of(given: Any) -> Model:
    return load(given) if isinstance(given, str | os.PathLike) else as_model(given)


def _title_of(given: Any) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else "the older model"
