"""The main job: fit, assess, export, check and report."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from pwl_export.errors import InputError, notify, require
from pwl_export.folder import Folder
from pwl_export.importing.convert import import_with_labels, labelled_in_memory, recalibrated
from pwl_export.model import Frame, Label, Model
from pwl_export.model.fileformat import dumps
from pwl_export.model.frame import counted
from pwl_export.model.limits import Array
from pwl_export.report.accuracy import accuracy_lines, for_terminal
from pwl_export.report.figures import drawn
from pwl_export.report.page import page
from pwl_export.report.picture import picture
from pwl_export.report.signals import assess_windows, signals_figure
from pwl_export.report.summary import training_lines
from pwl_export.serving import Serving
from pwl_export.train.assess import Assessment, assess, assess_imported, fold_models, repeated_rows
from pwl_export.train.auto import AutoClassifier
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.neighbours import groups_for_splits
from pwl_export.train.windows import WindowClassifier
from pwl_export.train.windows.examples import Examples
from pwl_export.verify import Report

_FEWEST_WINDOWS = 500  # to hold out


@dataclass(frozen=True, repr=False)
class Built:
    """What `build` made. Printing it gives what the command prints."""

    model: Model
    checks: Report
    summary: str

    @property
    def passed(self) -> bool:
        """Whether no export disagreed with Python. `checks.passed` also asks that every one could be run here."""
        return not self.checks.failed

    def __repr__(self) -> str:
        return self.summary


def build(
    X: Any,
    y: Any,
    out: str | os.PathLike[str],
    *,
    estimator: PlaneClassifier | None = None,
    source: Any = None,
    name: str = "model",
    groups: Any = None,
    force: bool = False,
    proba: bool = False,
    classes: Sequence[Label] | None = None,
    missing_value: float | None = None,
) -> Built:
    """Train on X and y, and write the model, its checked exports and a report to the folder `out`.

    `estimator` is one of this package's, and defaults to `AutoClassifier()`; a copy of it is fitted. `source` is a
    model trained elsewhere, or its file, to import instead, and y may then be None. `force` replaces files there that
    pwl-export did not write. `proba` adds probabilities to the ONNX graph and the SQL. `classes` and `missing_value`
    describe a source, as in `import_model`. Without `classes`, y settles the order of classes that it only numbers.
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
    folder = Folder(Path(out), name, force)
    folder.check()
    job = Job(folder, "a table in Python", lambda _: None, Serving(proba))
    if source is not None:
        read_labelled = None if y is None else partial(labelled_in_memory, X=X, y=y)
        model, labelled = import_with_labels(source, X, read_labelled, classes=classes, missing_value=missing_value)
        if labelled is None:
            return job.deliver(model, model.encoding.frame(X, model.used_columns), None)
        if not model.calibration:
            model = recalibrated(model, *labelled)
        return job.deliver(model, *labelled)
    estimator = AutoClassifier() if estimator is None else clone(estimator)
    if isinstance(estimator, WindowClassifier):
        return job.train_on_windows(estimator, estimator._examples(X, y, groups))
    rows, labels, categorical = estimator._table(X, y)
    estimator.categorical = sorted(categorical)
    return job.train(estimator, rows, labels, None if groups is None else np.asarray(groups))


class TestRows(NamedTuple):
    title: str
    read: Callable[[Model], tuple[Any, Array]]  # the rows or windows, and their labels as text


class Job:
    """`title` names the training data, and `say` hears each part of the summary as soon as it is known."""

    def __init__(self, folder: Folder, title: str, say: Callable[[str], None], serving: Serving) -> None:
        self._folder, self._title, self._say, self._serving = folder, title, say, serving
        self._said: list[str] = []

    def train(
        self, estimator: PlaneClassifier, rows: Frame, labels: Array, groups: Array | None, test: TestRows | None = None
    ) -> Built:
        groups = groups_for_splits(rows, labels, groups)
        model = estimator.fit(rows, labels, groups=groups).model_
        self._tell(for_terminal(lines := training_lines(estimator, rows)))
        found = (
            _tested(model, rows, labels, test)
            if test
            else assess(_folds(estimator, rows, labels, groups), rows, labels)
        )
        self._tell(for_terminal(accuracy_lines(found)))
        return self._export(model, rows, picture(model, rows, labels, "svg"), found, lines.get("Decision"))

    def train_on_windows(self, estimator: WindowClassifier, examples: Examples, test: TestRows | None = None) -> Built:
        windows, labels, groups = examples.windows, examples.labels, examples.groups
        model = estimator.fit(windows, labels, groups=groups).model_
        self._tell(for_terminal(lines := training_lines(estimator, windows)))
        if test:
            held, truth = test.read(model)
            model.predict(held)  # for its warnings about windows unlike the training windows
            tests, how, clusters = [(model, held, truth)], f"from {test.title}", held.owners
        else:
            folds = _folds(estimator, windows, labels, groups, max(_FEWEST_WINDOWS, len(windows) // 2))
            tests = [(one, windows.take(held), labels[held]) for one, held in folds]
            how = f"{counted(len(folds), 'fold')}, split {examples.how}"
            clusters = np.concatenate([groups[:0], *(groups[held] for _, held in folds)])
        found, timeline = assess_windows(how, tests, clusters, labels, (model, windows, labels))
        self._tell(for_terminal(accuracy_lines(found)))
        notify("no SQL is written, since SQL scores rows and this model takes a stream of samples")
        svg = drawn(lambda: signals_figure(model, windows, labels, timeline), "svg")
        return self._export(model, windows.recordings, svg, found, lines.get("Decision"))

    def deliver(self, model: Model, rows: Frame, labels: Array | None, test: TestRows | None = None) -> Built:
        """For a model that was trained elsewhere, on rows that these may well include."""
        if self._serving.proba:
            model.calibrated()
        self._tell(for_terminal(training_lines(model, rows)))
        found = None
        if labels is not None:
            found = _tested(model, rows, labels, test) if test else assess_imported(model, rows, labels, self._title)
            self._tell(for_terminal(accuracy_lines(found)))
        return self._export(model, rows, picture(model, rows, labels, "svg"), found)

    def _export(
        self, model: Model, rows: Any, svg: bytes, found: Assessment | None, decision: str | None = None
    ) -> Built:
        name, paths = self._folder.name, self._folder.paths
        contents = {"model": dumps(model).encode()}
        for kind in self._serving.targets(model):
            try:
                contents[kind] = self._serving.export(model, kind, name)
            except InputError as error:  # one engine's limit should not cost the user the other exports
                notify(f"did not write {paths[kind]}: {error}")
        checks = self._serving.check(model, rows, contents)
        self._tell(f"\n{checks}\n")

        files = {kind: paths[kind].name for kind in contents}
        report = page(model, name, self._title, files, found, checks, svg, decision, self._serving.table).encode(
            errors="replace"
        )
        self._folder.write(contents | {"report": report}, model.fingerprint)
        self._tell(f"Wrote     {', '.join(str(paths[kind]) for kind in contents)}\nReport    {paths['report']}")
        return Built(model, checks, "\n".join(self._said))

    def _tell(self, text: str) -> None:
        self._said.append(text)
        self._say(text)


def _tested(model: Model, rows: Frame, labels: Array, test: TestRows) -> Assessment:
    held, truth = test.read(model)
    model.predict(held)  # for its warnings about rows unlike the training rows
    if repeats := repeated_rows(model, held, rows):
        where = f"{repeats:,} of the {len(held):,} rows of {test.title}"
        notify(f"{where} are also training rows, which flatters the accuracy")
    return Assessment.of(f"from {test.title}", [(model, held, truth)], labels)


def _folds(
    estimator: PlaneClassifier, rows: Any, labels: Array, groups: Array | None, *enough: int
) -> list[tuple[Model, Array]]:
    try:
        return list(fold_models(estimator, rows, labels, groups, *enough))
    except InputError as error:
        notify(f"all the rows gave a model, but a part of them did not: {error}")
        return []
