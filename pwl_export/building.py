"""`build` for Python, which hands a caller's tables to the main job."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from pwl_export.data import ReadOptions
from pwl_export.data.folders import Files, origin_of
from pwl_export.data.rates import require_rate_of_model
from pwl_export.data.recordings import Samples, Scoring, background_among
from pwl_export.errors import require
from pwl_export.folder import Folder
from pwl_export.importing.convert import import_with_labels, labelled_in_memory, recalibrated
from pwl_export.importing.labels import spelt_as_classes
from pwl_export.job import Built, Job, TestRows, TestSamples
from pwl_export.model import Frame, Label, Model
from pwl_export.model.cells import is_missing
from pwl_export.model.drift import warn_of_units
from pwl_export.model.frame import column_keys
from pwl_export.model.limits import Array
from pwl_export.model.window import Breaks, Recordings
from pwl_export.model.window.window import as_samples
from pwl_export.serving import Serving
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.estimators import AutoClassifier
from pwl_export.train.options import check_options
from pwl_export.train.prepare.inputs import checked_labels, typed_table
from pwl_export.train.windows import WindowClassifier
from pwl_export.train.windows.channels import as_labelled_samples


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
    force: bool = False,
    proba: bool = False,
    dialect: str | None = None,
    table: str = "data",
    schema: str | None = None,
    catalog: str | None = None,
    keep: Sequence[str] | None = None,
    reasons: int = 0,
    view: str | None = None,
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
    source : a model that was trained elsewhere, the path of its file, or None
        It is imported instead.
    name : str
        The name of the files, and the prefix of the header's functions.
    groups : array or None
        The subject or device of each row. Each stays on one side of every split.
    test : (X, y) or None
        Rows on which to measure the accuracy. They are never trained on. With paths, it defaults to any testing folder.
    force : bool
        Replace files that pwl-export did not write.
    proba : bool
        Add probabilities to the ONNX graph and the SQL.
    dialect : str or None
        Write this engine's SQL too, beside SQLite's and DuckDB's.
    table, schema, catalog, keep, reasons, view
        These shape the SQL, as in `to_sql`.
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
    origin = origin_of(X) if isinstance(estimator, WindowClassifier) else None
    require(test is None or y is not None or origin, "test needs the labels y too")
    serving = Serving(proba, dialect, table, schema, catalog, keep, reasons, view)
    job = Job(
        Folder(Path(out), name, force, dialect), origin.name if origin else "a table in Python", lambda _: None, serving
    )
    test_rows = None if test is None else TestRows("the test rows", partial(_test_rows, *test))
    estimator = AutoClassifier() if estimator is None else clone(estimator)
    with job.running(has_windows=isinstance(estimator, WindowClassifier)):
        if source is not None:
            model, rows, labels = _imported(source, X, y, classes, missing_value)
            return job.deliver(model, rows, labels, test_rows)
        if isinstance(estimator, WindowClassifier):
            return _on_windows(job, estimator, origin or X, y, groups, test)
        check_options(estimator)
        labels = checked_labels(y)
        rows, estimator.categorical = typed_table(X, estimator.categorical)
        return job.train(estimator, rows, labels, None if groups is None else np.asarray(groups), test_rows)


def _imported(
    source: Any, X: Any, y: Any, classes: Sequence[Label] | None, missing_value: float | None
) -> tuple[Model, Frame, Array | None]:
    read_labelled = None if y is None else partial(labelled_in_memory, X=X, y=y)
    model, labelled = import_with_labels(source, X, read_labelled, classes=classes, missing_value=missing_value)
    if labelled is None:
        return model, model.encoding.frame(X, model.used_columns), None
    if not model.calibration:
        model = recalibrated(model, *labelled)
    return model, labelled.rows, labelled.labels


def _test_rows(X: Any, y: Any, model: Model) -> tuple[Frame, Array]:
    # Every column is read, since rows that training had too are told by all of their values.
    rows, labels = labelled_in_memory(model, X, y, range(len(model.features)))
    return rows, spelt_as_classes(model, labels)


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
        samples = TestSamples.of_files(origin, scoring._replace(label=test[1]), examples)
    else:
        samples = TestSamples("the test samples", partial(_test_samples, *test, scoring))
    return job.train_on_windows(estimator, examples, samples)


def _test_samples(X: Any, y: Any, scoring: Scoring, model: Model) -> Samples:
    window = model.window
    assert window
    keys = column_keys(X)
    if not keys and np.ndim(X) == 3:
        require(len(X) == len(y), f"the test labels must be as many as the {len(X):,} windows")
        clips = as_samples(X if model.trigger else window.checked(X))
        require(clips.shape[2] == len(model.features), f"the test clips need {len(model.features)} channels")
        recordings = Recordings.of(model.features, list(clips))
        breaks = Breaks(np.arange(len(recordings.samples)), recordings.edges, [], {})
        labels = np.asarray(y).repeat(clips.shape[1])
    else:
        recording = window.recording if window.recording in (keys or ()) else None
        (given, labels, breaks), _, rate = as_labelled_samples(X, y, None, recording, model.features, window.length)
        require_rate_of_model(window.rate, scoring.rate, rate, "the test data")
        order = [given.channels.index(channel) for channel in model.features]
        recordings = replace(given, channels=model.features, samples=given.samples[:, order])
    warn_of_units(model, recordings)
    quiet = background_among(labels, model, scoring.background) if model.trigger else []
    is_known = np.array([not is_missing(label) and label not in quiet for label in labels.tolist()])
    spelt = np.full(len(labels), None)
    spelt[is_known] = spelt_as_classes(model, labels[is_known])
    return Samples(recordings, spelt, breaks)
