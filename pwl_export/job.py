"""The main job, which the command and Python share: fit, assess, export, check and report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from joblib import effective_n_jobs

from pwl_export.data.folders import Files, only_testing
from pwl_export.data.recordings import Samples, Scoring, read_labelled_samples, require_known_classes
from pwl_export.errors import InputError, notify, recorded_notes, require
from pwl_export.evaluation.assessment import Assessment, assess_imported, repeated_rows
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.streams import assess_windows, repeated_recordings
from pwl_export.evaluation.takes import as_streams, takes_of
from pwl_export.folder import Folder
from pwl_export.model import Frame, Model
from pwl_export.model.fileformat import dumps
from pwl_export.model.frame import counted
from pwl_export.model.limits import Array
from pwl_export.model.window import Recordings, Windows
from pwl_export.report.accuracy import accuracy_figures, accuracy_lines, for_terminal
from pwl_export.report.page import page
from pwl_export.report.picture import picture
from pwl_export.report.recordings import report_pictures
from pwl_export.report.summary import facts, training_lines
from pwl_export.serving import Serving
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.estimators import AutoClassifier
from pwl_export.train.windows import WindowClassifier
from pwl_export.train.windows.examples import Examples, labelled_windows
from pwl_export.verify import Report


@dataclass(frozen=True, repr=False)
class Built:
    """What `build` made. Printing it gives what the command prints, and `as_dict` what it prints with --json."""

    model: Model
    checks: Report
    summary: str
    assessment: Assessment | EventAssessment | None
    findings: tuple[str, ...]
    files: dict[str, Path]

    @property
    def passed(self) -> bool:
        """Whether no export disagreed with Python. `checks.passed` also asks that every one could be run here."""
        return not self.checks.failed

    def as_dict(self) -> dict[str, Any]:
        """Return the figures, the notes, the model's facts, the checks and the files as plain values."""
        return accuracy_figures(self.assessment) | {
            "findings": list(self.findings),
            "passed": self.passed,
            "model": facts(self.model),
            "checks": self.checks.as_dict()["results"],
            "files": {kind: str(path) for kind, path in self.files.items()},
        }

    def __repr__(self) -> str:
        return self.summary


class TestRows(NamedTuple):
    title: str
    read: Callable[[Model], tuple[Any, Array]]  # the rows, and their labels as text


class TestSamples(NamedTuple):
    title: str
    read: Callable[[Model], Samples]  # with labels as text, and None for the background of events

    @staticmethod
    def of_files(origin: Path | Files, scoring: Scoring, examples: Examples) -> "TestSamples":
        """Test on these recordings. If their names are to give the classes, some must be those of the examples."""
        if not scoring.label:
            require_known_classes(origin, set(map(str, examples.labels.tolist())))
        tested = only_testing(origin)
        return TestSamples(tested.name, lambda model: read_labelled_samples(tested, model, scoring))


class Job:
    """`title` names the training data, and `say` hears each part of the summary as soon as it is known."""

    def __init__(self, folder: Folder, title: str, say: Callable[[str], None], serving: Serving) -> None:
        self._folder, self._title, self._say, self._serving = folder, title, say, serving
        self._said: list[str] = []
        self._notes: list[str] = []
        self._model_file = b""  # once it has been saved
        self._has_spare_core = False

    @contextmanager
    def running(self, has_windows: bool) -> Iterator[None]:
        """Enclose the whole job, from the reading of its data on. What can be refused is refused first."""
        require(
            not (has_windows and self._serving.names_sql),
            "a window model has no SQL, so it takes no dialect, table or other option of the query",
        )
        self._folder.check()
        try:
            with recorded_notes(self._notes):
                yield
        finally:
            if self._model_file and self._folder.unfinished.exists():
                notify(f"the build did not finish, but its model is saved as {self._folder.unfinished}")

    def train(
        self, estimator: PlaneClassifier, rows: Frame, labels: Array, groups: Array | None, test: TestRows | None = None
    ) -> Built:
        if isinstance(estimator, AutoClassifier):
            estimator.require(self._serving.needs)
        model = estimator.fit(rows, labels, groups=groups).model_
        self._has_spare_core = effective_n_jobs(estimator.n_jobs) > 1
        self._accept(model)
        lines = training_lines(estimator, rows)
        self._tell(for_terminal(lines))
        found = _tested(model, rows, labels, test) if test else estimator.estimate_
        self._tell(for_terminal(accuracy_lines(found)))
        return self._export(model, rows, [picture(model, rows, labels, "svg")], found, lines.get("Decision"))

    def train_on_windows(
        self, estimator: WindowClassifier, examples: Examples, test: TestSamples | None = None
    ) -> Built:
        model = estimator.fit_examples(examples, with_estimate=test is None).model_
        self._accept(model)
        lines = training_lines(estimator, examples.windows)
        self._tell(for_terminal(lines))
        found, tested = _streamed(model, examples, test) if test else (estimator.estimate_, None)
        self._tell(for_terminal(accuracy_lines(found)))
        checked = examples.recordings
        if examples.streams:  # clips are too short for the trigger to fire
            checked = Recordings.of(model.features, [take.samples for take in examples.streams])
        pictures = report_pictures(model, examples, found, tested)
        return self._export(model, checked, pictures, found, lines.get("Decision"))

    def deliver(self, model: Model, rows: Frame, labels: Array | None, test: TestRows | None = None) -> Built:
        """For a model that was trained elsewhere, on rows that these may well include."""
        self._accept(model)
        self._tell(for_terminal(training_lines(model, rows)))
        found = None
        if labels is not None:
            found = _tested(model, rows, labels, test) if test else assess_imported(model, rows, labels, self._title)
            self._tell(for_terminal(accuracy_lines(found)))
        return self._export(model, rows, [picture(model, rows, labels, "svg")], found)

    def _accept(self, model: Model) -> None:
        model_file = dumps(model).encode()
        self._folder.save_unfinished(model_file)
        self._model_file = model_file
        self._serving.require_fit(model)

    def _export(
        self,
        model: Model,
        rows: Any,
        pictures: list[bytes],
        found: Assessment | EventAssessment | None,
        decision: str | None = None,
    ) -> Built:
        name, paths = self._folder.name, self._folder.paths
        contents = {"model": self._model_file}
        for kind in self._serving.targets(model):
            try:
                contents[kind] = self._serving.export(model, kind, name)
            except InputError as error:  # one engine's limit should not cost the user the other exports
                notify(f"did not write {paths[kind]}: {error}")
        checks = self._serving.check(model, rows, contents, self._has_spare_core)
        self._tell(f"\n{checks}\n")

        files = {kind: paths[kind].name for kind in contents}
        report = page(model, name, self._title, files, found, checks, pictures, decision, self._serving.table).encode(
            errors="replace"
        )
        self._folder.write(contents | {"report": report}, model.fingerprint)
        self._tell(f"Wrote     {', '.join(str(paths[kind]) for kind in contents)}\nReport    {paths['report']}")
        written = {kind: paths[kind] for kind in (*contents, "report")}
        return Built(model, checks, "\n".join(self._said), found, tuple(self._notes), written)

    def _tell(self, text: str) -> None:
        self._said.append(text)
        self._say(text)


def _tested(model: Model, rows: Frame, labels: Array, test: TestRows) -> Assessment:
    held, truth = test.read(model)
    model.predict(held)  # for its warnings about rows unlike the training rows
    if repeats := repeated_rows(model, held, rows):
        where = f"{repeats:,} of the {len(held):,} rows of {test.title}"
        notify(f"{where} are also training rows, which flatters the accuracy")
    return Assessment.on(model, held, truth, f"from {test.title}", labels)


def _streamed(
    model: Model, examples: Examples, test: TestSamples
) -> tuple[Assessment | EventAssessment, Windows | None]:
    """Return the figures of the test samples, and their labelled windows unless the model has a trigger."""
    window = model.window
    assert window
    samples = test.read(model)
    if repeats := repeated_recordings(samples.recordings, examples.recordings, model.used_inputs):
        notify(
            f"the training data also has {counted(repeats, 'recording')} of {test.title}, which flatters the accuracy"
        )
    given = set(samples.labels.tolist()) - {None}
    is_known = not given or not given.isdisjoint(map(str, model.classes))
    require(is_known, f"no label of {test.title} is a class of the model, so it cannot be a test")
    if model.trigger:
        streams = as_streams(takes_of(samples.recordings, samples.labels, samples.breaks.edges), window)
        require(any(take.events for take in streams), f"{test.title} holds no event; predict lists its false alarms")
        return EventAssessment.of(f"from {test.title}", [(model, streams)]), None
    windows, truth = labelled_windows(samples, window.length, window.hop)
    model.predict(windows)  # for its warnings about windows unlike the training windows
    return assess_windows(f"from {test.title}", [(model, windows, truth)], windows.owners, examples.labels), windows
