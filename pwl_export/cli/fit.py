"""`fit`, and the steps that `build` shares with it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.help import Command
from pwl_export.cli.training import training
from pwl_export.errors import require

if TYPE_CHECKING:
    from pwl_export.data import Origin, TrainingTable
    from pwl_export.data.folders import Files
    from pwl_export.train.estimator import PlaneClassifier
    from pwl_export.train.windows import WindowClassifier
    from pwl_export.train.windows.examples import Examples

FOR_RECORDINGS = "; pass --window N to classify N samples at a time, or --events for one answer to each event"
_OF_WINDOWS = ("window", "hop", "recording", "smooth", "events", "background", "rate")


@click.command(cls=Command, main_options=("output", "label", "budget", "method", "window", "events"))
@click.option("-o", "--out", "output", required=True, type=shared.PATH, help="The model file to write.")
@shared.force
@shared.several_data
@shared.selecting_in_time
@training
@shared.reading
def fit(data: "tuple[Origin, ...]", output: Path, force: bool, **options: Any) -> None:
    """Train on all of DATA, estimate the accuracy, and save the model.

    DATA is a table, or recordings: one file or several, a folder or a zip.
    """
    from pwl_export.files import STANDARD_STREAM
    from pwl_export.ownership import Kind, check_replaceable
    from pwl_export.report.accuracy import accuracy_lines, leak_finding
    from pwl_export.report.summary import decision_line, summary_text, training_lines
    from pwl_export.train.leaks import leak_of

    origin = shared.one_origin(data) if has_windows(options) else shared.one_table(data, FOR_RECORDINGS)
    shared.refuse_overwriting([origin], [output])
    check_replaceable(output, Kind.MODEL, force)
    estimator: PlaneClassifier
    rows: Any
    leak = None
    if has_windows(options):
        windowed, examples = read_examples(origin, options)
        estimator, rows = windowed.fit_examples(examples), examples.windows
    else:
        refuse_window_options(options)
        estimator, table = read_for_training(data[0], options)
        rows = table.features
        leak = leak_of(estimator.fit_table(table), table)
    found = estimator.estimate_
    lines = training_lines(estimator, rows) | decision_line(estimator.model_, estimator.reached_, found)
    text = summary_text(lines | accuracy_lines(found), found, leak and leak_finding(leak))
    click.echo(text, err=output is STANDARD_STREAM)
    estimator.model_.save(output)
    if output is not STANDARD_STREAM:
        click.echo(f"Wrote     {output}")


def read_table(data: "Origin", options: dict[str, Any]) -> "TrainingTable":
    """Removes from `options` those that concern reading."""
    from pwl_export.data import ReadOptions, Selection, read_training

    _require_label(options)
    return read_training(data, shared.take(Selection, options), shared.take(ReadOptions, options))


def read_for_training(data: "Origin", options: dict[str, Any]) -> tuple["PlaneClassifier", "TrainingTable"]:
    shared_with_reading = {name: options[name] for name in ("time", "derive")}
    table = read_table(data, options)
    return make_estimator(table.labels, table.categorical, **shared_with_reading, **options), table


def has_windows(options: dict[str, Any]) -> bool:
    return bool(options["window"] or options["events"])


def refuse_window_options(options: dict[str, Any]) -> None:
    """Refuse any that was given for a table, and remove them all from `options`."""
    for name in _OF_WINDOWS:
        require(options.pop(name) is None, f"{shared.flag(name)} goes with --window or --events")


def read_examples(data: "Origin | Files", options: dict[str, Any]) -> tuple["WindowClassifier", "Examples"]:
    from pwl_export.data import ReadOptions, Selection
    from pwl_export.data.folders import Files, without_testing
    from pwl_export.data.recordings import read_samples
    from pwl_export.train.windows import WindowClassifier

    if not isinstance(data, Files):
        _require_label(options)
    require(
        options["missing"] != "fill", "a window with a missing value gets no class, so --missing fill does not apply"
    )
    require(options["time"] is None, "--time is for tables; to hold out sessions of recordings, use --group")
    require(options["derive"] is None, "--derive is for tables; a window has features of its own")
    selection = shared.take(Selection, options)
    reading = shared.take(ReadOptions, options)
    own = {name: options.pop(name) for name in (*_OF_WINDOWS, "max_features")}
    own["events"] = bool(own["events"])
    table = read_samples(without_testing(data), selection, own["recording"], reading, own["events"])
    head = make_estimator([label for label in set(table.labels) if label is not None], [], **options)
    estimator = WindowClassifier(estimator=head, **own)
    return estimator, estimator.examples_of_table(table)


def _require_label(options: dict[str, Any]) -> None:
    if options["label"] is None:
        raise click.UsageError("Missing option '--label'.")


def make_estimator(labels: Any, categorical: list[str], method: str, **options: Any) -> "PlaneClassifier":
    from pwl_export.data.codes import read_code
    from pwl_export.train.estimators import estimator_for

    estimator = estimator_for(method)
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        require(name in estimator.get_params(), f"{shared.flag(name)} does not apply to --method {method}")
    if given.get("code", "dense") not in ("exhaustive", "dense", "sparse"):
        given["code"] = read_code(Path(given["code"]), [str(label) for label in sorted(set(labels))])
    estimator.set_params(categorical=categorical, verbose=True, **given)
    return estimator
