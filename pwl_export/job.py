"""The main job, which the command and Python share: fit, assess, export, check and report."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from joblib import effective_n_jobs

from pwl_export.data import TrainingTable
from pwl_export.data.dates import as_datetimes
from pwl_export.errors import InputError, notify, recorded_notes, require
from pwl_export.evaluation.assessment import Assessment, assess_imported, repeated_rows
from pwl_export.evaluation.breakdown import breakdown_of
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.leaks import Leak, leak_of_import
from pwl_export.evaluation.streams import repeated_recordings
from pwl_export.folder import Folder
from pwl_export.importing.convert import Imported, counting
from pwl_export.model import Model, as_model
from pwl_export.model.dates import as_days
from pwl_export.model.fileformat import dumps
from pwl_export.model.frame import Key, counted
from pwl_export.model.limits import Array
from pwl_export.model.window import Recordings, Windows
from pwl_export.report.accuracy import accuracy_figures, accuracy_lines, for_terminal, leak_finding
from pwl_export.report.page import Results, Setting, page
from pwl_export.report.picture import picture
from pwl_export.report.recordings import report_pictures
from pwl_export.report.review import Review
from pwl_export.report.summary import decision_line, facts, summary_text, training_lines
from pwl_export.report.tables import segment_figures
from pwl_export.serving import Serving
from pwl_export.testing import TestRows, TestSamples, assess_samples
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.estimators import AutoClassifier
from pwl_export.train.finish.thresholds import Reached
from pwl_export.train.leaks import leak_of
from pwl_export.train.windows import WindowClassifier
from pwl_export.train.windows.examples import Examples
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
        return (
            accuracy_figures(self.assessment)
            | segment_figures(breakdown_of(self.assessment))
            | {
                "findings": list(self.findings),
                "passed": self.passed,
                "model": facts(self.model),
                "checks": self.checks.as_dict()["results"],
                "files": {kind: str(path) for kind, path in self.files.items()},
            }
        )

    def __repr__(self) -> str:
        return self.summary


class Job:
    """The steps of one build.

    `title` names the training data, and `command` says how the build was asked for. `say` hears each part of the
    summary as soon as it is known. `spell` rewords a note for its reader, and `notes` are those from before the job.
    """

    def __init__(
        self,
        folder: Folder,
        serving: Serving,
        title: str,
        command: str,
        say: Callable[[str], None] = lambda _: None,
        spell: Callable[[str], str] = str,
        notes: Sequence[str] = (),
    ) -> None:
        self._folder = folder
        self._serving = serving
        self._setting = Setting(folder.name, title, command, serving.table, serving.dialect, serving.names_sql)
        self._say = say
        self._spell = spell
        self._said: list[str] = []
        self._notes = list(notes)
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

    def train(self, estimator: PlaneClassifier, table: TrainingTable, test: TestRows | None = None) -> Built:
        if isinstance(estimator, AutoClassifier):
            estimator.require(self._serving.needs)
        model = estimator.fit_table(table).model_
        self._has_spare_core = effective_n_jobs(estimator.n_jobs) > 1
        self._accept(model)
        labels = table.labels.astype(str)
        tested = test and test.read(model)
        review = Review(table.features, labels, table.label, table.times, table.left_out, tested)
        found, assess = estimator.estimate_, None
        if test and tested:
            found = _assess_test(model, review, test.title, table.times if estimator.time else None)
            assess = partial(Assessment.on, rows=tested[0], labels=tested[1], method="", training_labels=labels)
        leak = leak_of(estimator, table, assess)
        return self._finish_rows(estimator, review, found, estimator.reached_, leak, table.labels)

    def train_on_windows(
        self, estimator: WindowClassifier, examples: Examples, test: TestSamples | None = None
    ) -> Built:
        model = estimator.fit_examples(examples, with_estimate=test is None).model_
        self._accept(model)
        found, tested = _streamed(model, examples, test) if test else (estimator.estimate_, None)
        lines = decision_line(model, estimator.reached_, found) | accuracy_lines(found)
        self._tell(for_terminal(training_lines(estimator, examples.windows, tested) | lines))
        checked = examples.recordings
        if examples.streams:  # clips are too short for the trigger to fire
            checked = Recordings.of(model.features, [take.samples for take in examples.streams])
        return self._export(model, checked, Results(found, lines, report_pictures(model, examples, found, tested)))

    def deliver(self, imported: Imported, review: Review, test: TestRows | None = None) -> Built:
        """For a model that was trained earlier, on rows that those of the review may well include."""
        model = counting(imported.model, review.rows) if self._serving.monitor else imported.model
        self._accept(model)
        found = leak = None
        if review.labels is not None:
            found = assess_imported(model, review.rows, review.labels, self._setting.data)
            leak = leak_of_import(model, review.rows, review.labels)
        if test:
            review = replace(review, tested=test.read(model))
            found = _assess_test(model, review, test.title)
        return self._finish_rows(model, review, found, imported.reached, leak, review.labels)

    def _finish_rows(
        self,
        made: PlaneClassifier | Model,
        review: Review,
        found: Assessment | EventAssessment | None,
        reached: Reached | None,
        leak: Leak | None,
        labels: Array | None,
    ) -> Built:
        """Tell of a model of rows, which a fitted estimator may hold, and go on to its exports."""
        model = as_model(made)
        finding = leak and leak_finding(leak)
        about = training_lines(made, review.rows, review.tested and review.tested[0])
        if any(getattr(made, limit, None) for limit in ("budget", "max_instructions", "max_ram")):
            self._setting = replace(self._setting, is_for_database=False)
        if self._setting.is_for_database:
            del about["Size"]
        lines = decision_line(model, reached, found)
        if review.labels is not None:
            lines |= accuracy_lines(found)
        self._tell(summary_text(about | lines, found, finding))
        pictures = [picture(model, review.rows, labels, "svg")]
        results = Results(found, lines or accuracy_lines(None), pictures, review, finding, made is not model)
        return self._export(model, review.rows, results)

    def _accept(self, model: Model) -> None:
        model_file = dumps(model).encode()
        self._folder.save_unfinished(model_file)
        self._model_file = model_file
        self._serving.require_fit(model)

    def _export(self, model: Model, rows: Any, results: Results) -> Built:
        name, paths = self._folder.name, self._folder.paths
        contents = {"model": self._model_file}
        for kind in self._serving.kinds(model):
            try:
                contents[kind] = self._serving.export(model, kind, name)
            except InputError as error:  # one engine's limit should not cost the user the other exports
                notify(f"did not write {paths[kind]}: {error}")
        checks = self._serving.check(model, rows, contents, self._has_spare_core)
        shown = checks
        if self._setting.is_for_database:
            shown = Report(sorted(checks.results, key=lambda result: result.target in ("c", "onnx")))
        self._tell(f"\n{shown}\n")

        files = {kind: paths[kind].name for kind in contents}
        to_come = self._folder.notes_of_writing([*contents, "report"], model.fingerprint)

        def notes() -> list[str]:
            return list(map(self._spell, dict.fromkeys([*self._notes, *to_come])))

        report = page(model, self._setting, results, files, shown, notes).encode(errors="replace")
        self._folder.write(contents | {"report": report}, model.fingerprint)
        self._tell(f"Wrote     {', '.join(str(paths[kind]) for kind in contents)}\nReport    {paths['report']}")
        written = {kind: paths[kind] for kind in (*contents, "report")}
        findings = (*filter(None, [results.leak]), *notes())
        return Built(model, checks, "\n".join(self._said), results.found, findings, written)

    def _tell(self, text: str) -> None:
        self._said.append(text)
        self._say(text)


def _assess_test(model: Model, review: Review, title: str, times: Key | None = None) -> Assessment:
    """Return the figures of the review's test rows, by period if they have the dates that training went by."""
    assert review.tested
    rows, truth = review.tested
    model.predict(rows)  # for its warnings about rows unlike the training rows
    if repeats := repeated_rows(model, rows, review.rows):
        notify(f"{repeats:,} of the {len(rows):,} rows of {title} are also training rows, which flatters the accuracy")
    found = Assessment.on(model, rows, truth, f"from {title}", truth if review.labels is None else review.labels)
    if not (times and times.values.dtype.kind == "M" and times.name in rows.columns):
        return found
    return replace(found, by=Key(times.name, as_datetimes(as_days(rows[times.name], times.name))))


def _streamed(
    model: Model, examples: Examples, test: TestSamples
) -> tuple[Assessment | EventAssessment, Windows | None]:
    """Return the figures of the test samples, and their labelled windows unless the model has a trigger."""
    samples = test.read(model)
    if repeats := repeated_recordings(samples.recordings, examples.recordings, model.used_inputs):
        notify(
            f"the training data also has {counted(repeats, 'recording')} of {test.title}, which flatters the accuracy"
        )
    return assess_samples(model, samples, test.title, examples.labels)
