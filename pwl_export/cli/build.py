"""`build`: the main job."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.fit import is_windowed, make_estimator, read_examples, read_table
from pwl_export.cli.help import Command, under
from pwl_export.cli.importing import imported, missing_value
from pwl_export.cli.training import training, with_options
from pwl_export.errors import require
from pwl_export.files import STANDARD_STREAM

if TYPE_CHECKING:
    from pwl_export.data import Origin
    from pwl_export.job import Built, Job
    from pwl_export.model import Model


@click.command(cls=Command, main_options=("out", "label", "budget", "source", "window", "dialect", "test"))
@click.option("-o", "--out", required=True, type=shared.PATH, help="The folder to write to.")
@shared.name
@click.option("--force", is_flag=True, help="Replace files there that pwl-export did not write.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
@click.option(
    "--test", type=shared.PATH, metavar="FILE", help="Measure accuracy on these rows, which are never trained on."
)
@shared.selecting
@under(
    "SQL and ONNX",
    click.option("--proba", is_flag=True, help="Add probabilities to the ONNX graph and the SQL, and check them."),
    click.option("--dialect", type=click.Choice(shared.DIALECTS), help="Write this engine's SQL too."),
    shared.table,
    shared.schema,
    shared.catalog,
    shared.keep,
    shared.reasons,
    shared.view,
)
@under(
    "A model that is already trained",
    click.option("--from", "source", type=shared.PATH, help="Import this saved model, instead of training one."),
    shared.classes,
    missing_value,
)
@training
@shared.reading
def build(
    data: "Origin",
    out: Path,
    name: str,
    force: bool,
    as_json: bool,
    test: Path | None,
    source: Path | None,
    **options: Any,
) -> int:
    """Train or import, estimate accuracy, export to C, ONNX and SQL, check each export, and write a report."""
    from pwl_export.data import Query
    from pwl_export.folder import Folder
    from pwl_export.job import Job
    from pwl_export.serving import Serving

    require(out is not STANDARD_STREAM, "build writes several files, so --out must be a folder")
    require(test is not STANDARD_STREAM, "--test must be a file, since it is read twice")
    is_same = test and (file := shared.file_of(data)) and test.samefile(file)
    require(not is_same, "the test file is the training file, so it would prove nothing")
    folder = Folder(out, name, force, options["dialect"])
    shared.refuse_overwriting([data, test, source], [*folder.paths.values(), folder.unfinished])

    serving = shared.take(Serving, options)
    if isinstance(data, Query) and not data.file and data.engine == serving.dialect:
        serving = replace(serving, url=data.where)
    title = "standard input" if data is STANDARD_STREAM else data.name
    job = Job(folder, title, partial(click.echo, err=as_json), serving)
    with job.running(has_windows=bool(options["window"])):
        if source:
            built = _deliver(job, source, data, test, options)
        else:
            require(options.pop("classes") is None, "--classes names the classes of a model given with --from")
            require(options.pop("missing_value") is None, "--missing-value describes a model given with --from")
            train = _on_windows if is_windowed(options) else _on_rows
            built = train(job, data, test, options)
    if as_json:
        findings = list(map(with_options, built.findings))
        click.echo(json.dumps(built.as_dict() | {"findings": findings}, indent=2))
    return 0 if built.passed else 1


def _on_rows(job: "Job", data: "Origin", test: Path | None, options: dict[str, Any]) -> "Built":
    from pwl_export.data import ReadOptions, read_labelled, require_columns
    from pwl_export.job import TestRows

    label, reading = options["label"], shared.take(ReadOptions, dict(options))
    table, test_rows = read_table(data, options), None
    if test:
        require_columns(test, [label, *table.features.columns], reading)
        test_rows = TestRows(
            test.name, lambda model: read_labelled(test, model, label, reading, range(len(model.features)))
        )
    estimator = make_estimator(table.labels, table.categorical, **options)
    return job.train(estimator, table.features, table.labels, table.groups, test_rows)


def _on_windows(job: "Job", data: "Origin", test: Path | None, options: dict[str, Any]) -> "Built":
    from pwl_export.data import ReadOptions, require_columns
    from pwl_export.data.recordings import read_labelled_samples
    from pwl_export.job import TestRows
    from pwl_export.train.windows.examples import labelled_windows

    label, recording, reading = options["label"], options["recording"], shared.take(ReadOptions, dict(options))
    estimator, examples = read_examples(data, options)
    if not test:
        return job.train_on_windows(estimator, examples)
    require_columns(test, [label, *examples.windows.recordings.channels, *filter(None, [recording])], reading)

    def read(model: "Model") -> Any:
        assert model.window
        samples = read_labelled_samples(test, model, label, recording, reading)
        return labelled_windows(samples, model.window.length, model.window.hop)

    return job.train_on_windows(estimator, examples, TestRows(test.name, read))


def _deliver(job: "Job", source: Path, data: "Origin", test: Path | None, options: dict[str, Any]) -> "Built":
    from pwl_export.data import ReadOptions, read_labelled
    from pwl_export.job import TestRows

    label, rest = options["label"], dict(options)
    reading, context = shared.take(ReadOptions, rest), click.get_current_context()
    for name in rest.keys() - {"label", "ignore", "classes", "budget", "missing_value"}:
        is_default = context.get_parameter_source(name) is click.core.ParameterSource.DEFAULT
        require(is_default, f"{shared.flag(name)} is for training; with --from, set it in the source itself")
    require(label or not test, "--test needs --label")
    model, rows, labels = imported(source, data, options)
    everything = range(len(model.features))
    test_rows = (
        TestRows(test.name, lambda model: read_labelled(test, model, label, reading, everything)) if test else None
    )
    return job.deliver(model, rows, labels, test_rows)
