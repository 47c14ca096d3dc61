"""`import`, and the steps that `build --from` shares with it."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.help import Command
from pwl_export.errors import require, silenced_notes
from pwl_export.files import STANDARD_STREAM, reading

if TYPE_CHECKING:
    from pwl_export.data import Origin, ReadOptions
    from pwl_export.importing.convert import Labelled
    from pwl_export.model import Frame, Model
    from pwl_export.model.limits import Array

missing_value = click.option(
    "--missing-value",
    type=float,
    metavar="V",
    help="What XGBoost was trained to take as missing; 0 for a sparse matrix.  [default: nan]",
)


@click.command("import", cls=Command)
@click.argument("source", type=shared.PATH)
@click.argument("data", type=shared.PATH)
@click.option("-o", "--out", "output", required=True, type=shared.PATH, help="The model file to write.")
@shared.force
@shared.classes
@missing_value
@click.option("--budget", metavar="BYTES", help="The most flash to take. A source that is larger is distilled.")
@click.option("--label", metavar="COL", help="The true classes, which settle their order and give the accuracy.")
@click.option(
    "--ignore", multiple=True, metavar="COLS", help="Columns that are no inputs, for a source that has no names."
)
@shared.reading
def import_(source: Path, data: "Origin", output: Path, force: bool, **options: Any) -> None:
    """Convert SOURCE, a saved LightGBM, XGBoost, CatBoost or ONNX model.

    DATA holds rows like those that it was trained on, and gives the columns' names, categories and ranges.
    """
    from pwl_export.evaluation.assessment import assess_imported
    from pwl_export.ownership import Kind, check_replaceable
    from pwl_export.report.accuracy import accuracy_lines, for_terminal
    from pwl_export.report.summary import training_lines

    shared.refuse_overwriting([source, data], [output])
    check_replaceable(output, Kind.MODEL, force)
    model, rows, labels = imported(source, data, options)
    lines = training_lines(model, rows)
    if labels is not None:
        title = "standard input" if data is STANDARD_STREAM else data.name
        lines |= accuracy_lines(assess_imported(model, rows, labels, title))
    click.echo(for_terminal(lines), err=output is STANDARD_STREAM)
    model.save(output)
    if output is not STANDARD_STREAM:
        click.echo(f"Wrote     {output}")


def imported(source: Path, data: "Origin", options: dict[str, Any]) -> tuple["Model", "Frame", "Array | None"]:
    """Return the model, the rows of `data` in its columns, and their labels if a column of them is named."""
    import numpy as np

    from pwl_export.data import ReadOptions, read_inputs
    from pwl_export.data.labels import typed_labels
    from pwl_export.importing.convert import import_with_labels
    from pwl_export.importing.libraries import read_source

    label = options["label"]
    if label and data is STANDARD_STREAM:  # the labels are read in a second pass
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder) / "standard input"
            with reading(STANDARD_STREAM) as stream, copy.open("wb") as file:
                shutil.copyfileobj(stream, file)
            return imported(source, copy, options)
    given = read_source(source)
    read_options = shared.take(ReadOptions, dict(options))
    rows = read_inputs(data, given.names, [*filter(None, [label]), *options["ignore"]], read_options)
    require(
        len(rows.columns) == given.width,
        f"{source} names no columns and takes {given.width:,} by position, but {data} has {len(rows.columns):,}; "
        "leave out the others with --label and --ignore",
    )
    classes = options["classes"] and typed_labels(np.array(options["classes"], dtype=object), "--classes").tolist()
    model, labelled = import_with_labels(
        given,
        rows,
        partial(_labelled, data, label, read_options) if label else None,
        classes=classes,
        budget=options["budget"],
        missing_value=options["missing_value"],
    )
    return (model, *labelled) if labelled else (model, rows, None)


def _labelled(data: "Origin", label: str, options: "ReadOptions", model: "Model") -> "Labelled":
    from pwl_export.data import read_classes, read_labelled
    from pwl_export.importing.convert import Labelled
    from pwl_export.model.frame import as_array
    from pwl_export.model.labels import find_label

    classes = read_classes(data, label, options)
    # The model's classes may still be only numbers, and then the labels are rightly not among them.
    with silenced_notes():
        rows, words = read_labelled(data, model, label, options, range(len(model.features)))
    typed = {word: find_label(word, classes) for word in set(words.tolist())}
    labels = [word if typed[word] is None else typed[word] for word in words.tolist()]
    return Labelled(rows, as_array(labels))
