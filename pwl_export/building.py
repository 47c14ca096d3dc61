"""`build` for Python, which hands a caller's tables to the main job."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.base import clone

from pwl_export.data import ReadOptions
from pwl_export.data.folders import Files, origin_of
from pwl_export.data.recordings import Scoring
from pwl_export.data.training import first_dates
from pwl_export.errors import recorded_notes, require
from pwl_export.folder import Folder
from pwl_export.importing.convert import Imported, import_with_labels, labelled_in_memory, recalibrated
from pwl_export.job import Built, Job
from pwl_export.model import Frame, Label
from pwl_export.model.frame import column_keys
from pwl_export.report.review import NOT_AN_INPUT, Review
from pwl_export.serving import Serving
from pwl_export.testing import TestRows, TestSamples
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.estimators import AutoClassifier
from pwl_export.train.finish.decide import Goal
from pwl_export.train.options import check_options
from pwl_export.train.prepare.inputs import name_of, training_table
from pwl_export.train.windows import WindowClassifier


def build(
    X: Any,
    y: Any,
    out: str | os.PathLike[str],
    *,
    estimator: PlaneClassifier | None = None,
    source: Any = None,
    name: str = "model",
    groups: Any = None,
    test: tuple[Any, Any] | None = None,
    derive: Mapping[str, str] | None = None,
    time: str | None = None,
    positive: Any = None,
    threshold: float | None = None,
    recall: float | None = None,
    precision: float | None = None,
    miss_cost: Mapping[Any, float] | None = None,
    force: bool = False,
    proba: bool = False,
    dialect: str | None = None,
    table: str = "data",
    schema: str | None = None,
    catalog: str | None = None,
    keep: Sequence[str] | None = None,
    reasons: int = 0,
    reason_details: bool = False,
    fingerprint: bool = False,
    view: str | None = None,
    monitor: bool = False,
    classes: Sequence[Label] | None = None,
    missing_value: float | None = None,
) -> Built:
    """Train or import a model, and write it to a folder with its checked exports and a report.

    X : array or data frame
        The rows, or the samples for a `WindowClassifier`. That also takes paths, as its `fit` does.
    y : array
        Their labels. It may be None with a `source`.
    out : path
        The folder to write to.
    estimator : one of this package's estimators, or None
        A copy of it is fitted. The default is `AutoClassifier()`.
    source : a model that was trained here or elsewhere, the path of its file, or None
        It is imported instead.
    name : str
        The name of the files, and the prefix of the header's functions.
    groups : array or None
        The subject or device of each row. Each stays on one side of every split.
    test : (X, y) or None
        Rows on which to measure the accuracy. They are never trained on. With paths, it defaults to any testing folder.
    derive, time, positive, threshold, recall, precision, miss_cost
        These are as in the estimators, and replace the estimator's own. A source takes all but `time`.
    force : bool
        Replace files that pwl-export did not write.
    proba : bool
        Add probabilities to the ONNX graph and the SQL.
    dialect : str or None
        Write this engine's SQL too, beside SQLite's and DuckDB's.
    table, schema, catalog, keep, reasons, reason_details, fingerprint, view
        These shape the SQL, as in `to_sql`.
    monitor : bool
        Write and check the query that measures drift too.
    classes, missing_value
        These describe a source, as in `import_model`. Without `classes`, y settles the order of numbered classes.
    """
    require(
        source is not None or (classes is None and missing_value is None),
        "classes and missing_value describe a source, and there is none",
    )
    require(estimator is None or source is None, "give an estimator to train or a source to import, not both")
    require(
        isinstance(estimator, PlaneClassifier | None),
        f"estimator must be one of pwl_export's; fit a {type(estimator).__name__} yourself and pass it as source",
    )
    require(test is None or (isinstance(test, tuple | list) and len(test) == 2), "test must be a pair (X, y)")
    require(source is None or time is None, "time is for training, and a source has been trained already")
    notes: list[str] = []
    with recorded_notes(notes):
        origin = origin_of(X) if isinstance(estimator, WindowClassifier) else None
    require(test is None or y is not None or origin, "test needs the labels y too")
    serving = Serving(proba, dialect, table, schema, catalog, keep, reasons, view, reason_details, fingerprint, monitor)
    goal = Goal(positive, threshold, recall, precision, miss_cost)
    given = {
        name: value for name, value in (vars(goal) | {"derive": derive, "time": time}).items() if value is not None
    }
    estimator = (AutoClassifier() if estimator is None else clone(estimator)).set_params(**given)
    how = f"estimator={estimator!r}" if source is None else f"source={type(source).__name__}"
    if source is not None:
        how += "".join(f", {name}={value!r}" for name, value in given.items())
    title = origin.name if origin else "a table in Python"
    job = Job(
        Folder(Path(out), name, force, dialect, monitor),
        serving,
        title,
        f"pwl_export.build(X, y, out, {how})",
        notes=notes,
    )
    test_rows = None if test is None else TestRows.in_memory(*test)
    with job.running(has_windows=isinstance(estimator, WindowClassifier)):
        if source is not None:
            return job.deliver(*_imported(source, X, y, classes, missing_value, goal, derive), test_rows)
        if isinstance(estimator, WindowClassifier):
            return _on_windows(job, estimator, origin or X, y, groups, test)
        check_options(estimator)
        return job.train(estimator, training_table(X, y, groups, estimator.categorical, estimator.time), test_rows)


def _imported(
    source: Any,
    X: Any,
    y: Any,
    classes: Sequence[Label] | None,
    missing_value: float | None,
    goal: Goal,
    derive: Mapping[str, str] | None,
) -> tuple[Imported, Review]:
    read_labelled = None if y is None else partial(labelled_in_memory, X=X, y=y)
    imported = import_with_labels(
        source, X, read_labelled, classes=classes, missing_value=missing_value, goal=goal, derive=derive
    )
    model, labelled, _ = imported
    if labelled and not model.calibration:
        imported = imported._replace(model=recalibrated(model, *labelled))
    rows, labels = labelled or (model.encoding.frame(X, model.used_columns), None)
    given = Frame({name: X[key] for name, key in keys.items()}) if (keys := column_keys(X)) else rows
    unknown = {name: NOT_AN_INPUT for name in given.columns if name not in model.features}
    return imported, Review(rows, labels, name_of(y), first_dates(given), unknown)


def _on_windows(
    job: Job, estimator: WindowClassifier, X: Any, y: Any, groups: Any, test: tuple[Any, Any] | None
) -> Built:
    if isinstance(X, Files) and test is None:
        X, testing = X.split()
        test = (testing, y) if testing else None
    examples = estimator.examples(X, y, groups)
    if test is None:
        return job.train_on_windows(estimator, examples)
    origin = origin_of(test[0])
    scoring = Scoring(ReadOptions(), estimator.recording, estimator.rate, background=estimator.named_background or ())
    if origin:
        samples = TestSamples.of_files(origin, scoring._replace(label=test[1]), examples.labels)
    else:
        samples = TestSamples.in_memory(*test, scoring)
    return job.train_on_windows(estimator, examples, samples)
