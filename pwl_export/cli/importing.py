"""`import`, and the steps that `build --from` shares with it."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.help import Command, under
from pwl_export.cli.training import decision, derive
from pwl_export.errors import require, silenced_notes
from pwl_export.files import STANDARD_STREAM, reading

if TYPE_CHECKING:
    from pwl_export.data import Origin, ReadOptions
    from pwl_export.importing.convert import Imported, Labelled
    from pwl_export.importing.source import Source
    from pwl_export.model import Frame, Model
    from pwl_export.report.review import Review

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
@under("Derived columns", derive)
@under("A decision of its own", *decision)
@shared.reading
def import_(source: Path, data: "Origin", output: Path, force: bool, **options: Any) -> None:
    """Convert SOURCE, a saved LightGBM, XGBoost, CatBoost, ONNX or pwl-export model.

    DATA holds rows like those that it was trained on, and gives the columns' names, categories and ranges.
    """
    from pwl_export.evaluation.assessment import assess_imported
    from pwl_export.evaluation.leaks import leak_of_import
    from pwl_export.importing.convert import counting
    from pwl_export.ownership import Kind, check_replaceable
    from pwl_export.report.accuracy import accuracy_lines, leak_finding
    from pwl_export.report.summary import decision_line, summary_text, training_lines

    shared.refuse_overwriting([source, data], [output])
    check_replaceable(output, Kind.MODEL, force)
    (model, _, reached), review = imported(source, data, options)
    rows, labels = review.rows, review.labels
    model = counting(model, rows)
    found = leak = None
    if labels is not None:
        found = assess_imported(model, rows, labels, "standard input" if data is STANDARD_STREAM else data.name)
        leak = leak_of_import(model, rows, labels)
    lines = (
        training_lines(model, rows) | decision_line(model, reached, found) | (accuracy_lines(found) if found else {})
    )
    click.echo(summary_text(lines, found, leak and leak_finding(leak)), err=output is STANDARD_STREAM)
    model.save(output)
    if output is not STANDARD_STREAM:
        click.echo(f"Wrote     {output}")


def imported(source: Path, data: "Origin", options: dict[str, Any]) -> tuple["Imported", "Review"]:
    """Return the model, and the rows of `data` in its columns, with their labels if a column of them is named."""
    import numpy as np

    from pwl_export.data import ReadOptions, read_rows
    from pwl_export.data.inputs import read_outline
    from pwl_export.data.labels import typed_labels
    from pwl_export.importing.convert import import_with_labels, own_model
    from pwl_export.importing.libraries import read_source
    from pwl_export.report.review import NOT_AN_INPUT, Review
    from pwl_export.train.finish.decide import Goal

    label = options["label"]
    if data is STANDARD_STREAM:  # the labels and the dates are read in further passes
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder) / "standard input"
            with reading(STANDARD_STREAM) as stream, copy.open("wb") as file:
                shutil.copyfileobj(stream, file)
            return imported(source, copy, options)
    read_options = shared.take(ReadOptions, dict(options))
    given: Any = own_model(source)
    is_own = bool(given)
    only_operands: list[str] = []
    if given:
        require(not given.window, "only a model of rows can be imported; export and evaluate take this one")
        rows = given.encoding.frame(read_rows(data, given, read_options), given.used_columns)
    else:
        given = read_source(source)
        rows, only_operands = _inputs(source, given, data, options, read_options)
    classes = options["classes"] and typed_labels(np.array(options["classes"], dtype=object), "--classes").tolist()
    result = import_with_labels(
        given,
        rows,
        partial(_labelled, data, label, read_options, is_own) if label else None,
        classes=classes,
        budget=options["budget"],
        missing_value=options["missing_value"],
        goal=shared.take(Goal, dict(options)),
        derive=options["derive"],
        only_operands=only_operands,
    )
    features = result.model.features
    names, times = read_outline(data, read_options, features, options["ignore"])
    unknown = {name: NOT_AN_INPUT for name in names if name not in (*result.model.encoding.names, label)}
    rows, labels = result.labelled or (rows, None)
    return result, Review(rows, labels, label or "", times, unknown)


def _inputs(
    source: Path, given: "Source", data: "Origin", options: dict[str, Any], reading: "ReadOptions"
) -> tuple["Frame", list[str]]:
    """Return the columns that the source and the formulas need, and the names of those that only formulas do."""
    from pwl_export.data import read_inputs
    from pwl_export.data.inputs import read_for_formulas

    ignored = [*filter(None, [options["label"]]), *options["ignore"]]
    only_operands: list[str] = []
    if formulas := options["derive"]:
        rows, only_operands = read_for_formulas(data, given.names, ignored, formulas, reading)
        width = len({*rows.columns, *formulas}) - len(only_operands)
    else:
        rows = read_inputs(data, given.names, ignored, reading)
        width = len(rows.columns)
    require(
        width == given.width or (formulas and given.names),
        f"{source} names no columns and takes {given.width:,} by position, but {data} has {width:,}; "
        "leave out the others with --label and --ignore",
    )
    return rows, only_operands


def _labelled(data: "Origin", label: str, options: "ReadOptions", is_own: bool, model: "Model") -> "Labelled":
    """The file need not have the columns that one of our own models does not read."""
    from pwl_export.data import read_classes, read_labelled
    from pwl_export.importing.convert import Labelled
    from pwl_export.model.frame import as_array
    from pwl_export.model.labels import find_label

    classes = read_classes(data, label, options)
    # The model's classes may still be only numbers, and then the labels are rightly not among them.
    with silenced_notes():
        rows, words = read_labelled(data, model, label, options, () if is_own else range(len(model.features)))
    rows = model.encoding.frame(rows, [model.features.index(name) for name in rows.columns])
    typed = {word: find_label(word, classes) for word in set(words.tolist())}
    labels = [word if typed[word] is None else typed[word] for word in words.tolist()]
    return Labelled(rows, as_array(labels))
