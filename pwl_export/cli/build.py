"""`build`: the main job."""

import json
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.fit import (
    FOR_RECORDINGS,
    has_windows,
    read_examples,
    read_for_training,
    refuse_window_options,
)
from pwl_export.cli.help import Command, under
from pwl_export.cli.importing import imported, missing_value
from pwl_export.cli.training import training, with_options
from pwl_export.errors import recorded_notes, require
from pwl_export.files import STANDARD_STREAM

if TYPE_CHECKING:
    from pwl_export.data import Origin, ReadOptions
    from pwl_export.data.folders import Files
    from pwl_export.job import Built, Job
    from pwl_export.testing import TestRows


@click.command(
    cls=Command,
    main_options=("out", "label", "time", "budget", "source", "window", "events", "dialect", "test"),
    greedy="--test",
)
@click.option("-o", "--out", required=True, type=shared.PATH, help="The folder to write to.")
@shared.name
@click.option("--force", is_flag=True, help="Replace files there that pwl-export did not write.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
@click.option(
    "--test",
    type=shared.PATH,
    multiple=True,
    metavar="DATA",
    help="Measure accuracy on these rows or recordings, which are never trained on.",
)
@shared.several_data
@shared.selecting_in_time
@under(
    "SQL and ONNX",
    click.option("--proba", is_flag=True, help="Add probabilities to the ONNX graph and the SQL, and check them."),
    click.option("--dialect", type=click.Choice(shared.DIALECTS), help="Write this engine's SQL too."),
    shared.table,
    shared.schema,
    shared.catalog,
    shared.keep,
    shared.reasons,
    shared.reason_details,
    shared.fingerprint,
    shared.view,
    click.option("--monitor", is_flag=True, help="Write and check the query that measures drift too."),
)
@under(
    "A model that is already trained",
    click.option("--from", "source", type=shared.PATH, help="Take this saved model, ours or another library's."),
    shared.classes,
    missing_value,
)
@training
@shared.reading
def build(
    data: "tuple[Origin, ...]",
    out: Path,
    name: str,
    force: bool,
    as_json: bool,
    test: tuple[Path, ...],
    source: Path | None,
    **options: Any,
) -> int:
    """Train or import, estimate accuracy, export to C, ONNX and SQL, check each export, and write a report.

    DATA is a table, or recordings: one file or several, a folder or a zip.
    """
    from pwl_export.data import Query
    from pwl_export.data.folders import origin_of
    from pwl_export.folder import Folder
    from pwl_export.job import Job
    from pwl_export.serving import Serving

    require(out is not STANDARD_STREAM, "build writes several files, so --out must be a folder")
    require(not any(path is STANDARD_STREAM for path in test), "--test must be a file, since it is read twice")
    folder = Folder(out, name, force, options["dialect"], options["monitor"])
    serving = shared.take(Serving, options)
    if isinstance(data[0], Query) and not data[0].file and data[0].engine == serving.dialect:
        serving = replace(serving, url=data[0].where)

    if source or not has_windows(options):
        shared.one_table(data, "" if source else FOR_RECORDINGS)
        if test:
            shared.one_table(test, "; give --test one file")
    notes: list[str] = []
    with recorded_notes(notes):
        origin = shared.one_origin(data)
        tested = origin_of(test)
    _refuse_shared_files(origin, tested)
    shared.refuse_overwriting([origin, tested, source], [*folder.paths.values(), folder.unfinished])
    title = "standard input" if origin is STANDARD_STREAM else origin.name
    job = Job(folder, serving, title, _command(data), partial(click.echo, err=as_json), with_options, notes)
    with job.running(has_windows=has_windows(options)):
        test_file = test[0] if test else None
        if source:
            built = _deliver(job, source, data[0], test_file, options)
        else:
            require(options.pop("classes") is None, "--classes names the classes of a model given with --from")
            require(options.pop("missing_value") is None, "--missing-value describes a model given with --from")
            if has_windows(options):
                built = _on_windows(job, origin, tested, options)
            else:
                refuse_window_options(options)
                built = _on_rows(job, data[0], test_file, options)
    if as_json:
        click.echo(json.dumps(built.as_dict(), indent=2))
    return 0 if built.passed else 1


def _command(data: "tuple[Origin, ...]") -> str:
    """Return the command as it was typed, but for the address of a server, which may hold a password."""
    from pwl_export.data import Query

    hidden = {origin.where for origin in data if isinstance(origin, Query) and not origin.file}
    typed = click.get_current_context().meta["typed"]
    words = ["DATABASE_URL" if word in hidden else shared.without_passwords(word) for word in typed]
    return shlex.join(["pwl-export", "build", *words])


def _on_rows(job: "Job", data: "Origin", test: Path | None, options: dict[str, Any]) -> "Built":
    from pwl_export.data import ReadOptions, require_columns

    label, reading = options["label"], shared.take(ReadOptions, dict(options))
    estimator, table = read_for_training(data, options)
    if test:
        require_columns(test, [label, *table.features.columns], reading)
    return job.train(estimator, table, _test_rows(test, label, reading) if test else None)


def _test_rows(test: Path, label: str, reading: "ReadOptions") -> "TestRows":
    from pwl_export.data import read_labelled
    from pwl_export.testing import TestRows

    return TestRows(test.name, lambda model: read_labelled(test, model, label, reading, range(len(model.features))))


def _on_windows(job: "Job", data: "Origin | Files", test: "Path | Files | None", options: dict[str, Any]) -> "Built":
    from pwl_export.data import ReadOptions, require_columns
    from pwl_export.data.folders import Files
    from pwl_export.data.recordings import Scoring
    from pwl_export.testing import TestSamples

    reading = shared.take(ReadOptions, dict(options))
    scoring = Scoring(reading, options["recording"], options["rate"], options["label"], options["background"] or ())
    if isinstance(data, Files) and not test:
        data, test = data.split()
    estimator, examples = read_examples(data, options)
    if isinstance(test, Path) and scoring.label:
        require_columns(test, [scoring.label, *examples.base.names, *filter(None, [scoring.recording])], reading)
    samples = TestSamples.of_files(test, scoring, examples.labels) if test else None
    return job.train_on_windows(estimator, examples, samples)


def _refuse_shared_files(data: "Origin | Files", test: "Path | Files | None") -> None:
    """Refuse a test file that is trained on. A testing folder within the data is not."""
    from pwl_export.data.folders import Files, only_testing

    def identities(origin: "Origin | Files | None") -> set[object]:
        paths = [file.path for file in origin.files] if isinstance(origin, Files) else shared.files_of(origin)
        return {path.stat()[1:3] if isinstance(path, Path) else str(path) for path in paths}

    if test:
        training = data.split()[0] if isinstance(data, Files) else data
        is_apart = identities(training).isdisjoint(identities(only_testing(test)))
        require(is_apart, "the test file is the training file, or one of them, so it would prove nothing")


def _deliver(job: "Job", source: Path, data: "Origin", test: Path | None, options: dict[str, Any]) -> "Built":
    from pwl_export.data import ReadOptions
    from pwl_export.train.finish.decide import Goal

    label, rest = options["label"], dict(options)
    reading, context = shared.take(ReadOptions, rest), click.get_current_context()
    shared.take(Goal, rest)
    require(not rest["time"], "--time is for training; evaluate --by gives a saved model's figures by period")
    for name in rest.keys() - {"n_jobs", "derive", "label", "ignore", "classes", "budget", "missing_value"}:
        is_default = context.get_parameter_source(name) is click.core.ParameterSource.DEFAULT
        require(is_default, f"{shared.flag(name)} is for training; with --from, set it in the source itself")
    require(label or not test, "--test needs --label")
    return job.deliver(*imported(source, data, options), _test_rows(test, label, reading) if test else None)
