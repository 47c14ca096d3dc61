"""`build`: the main job."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.fit import make_estimator, read_table, train
from pwl_export.errors import InputError, notify, require

if TYPE_CHECKING:
    from pwl_export.model import Model
    from pwl_export.tables import ReadOptions, TrainingTable
    from pwl_export.train.assess import Assessment
    from pwl_export.train.estimator import PlaneClassifier

# No one text suits both SQL engines, so each target is checked on a file of its own.
_SUFFIXES = {"c": ".h", "onnx": ".onnx", "sqlite": ".sql", "duckdb": ".duckdb.sql"}
_REPORT = "report.html"


@click.command()
@shared.selecting
@click.option("-o", "--out", required=True, type=shared.PATH, help="The folder to write to.")
@shared.name
@click.option(
    "--test", type=shared.PATH, metavar="FILE", help="Measure accuracy on these rows, which are never trained on."
)
@shared.training
@shared.reading
def build(data: Path, out: Path, name: str, test: Path | None, **options: Any) -> int:
    """Train, estimate accuracy, export to C, ONNX and SQL, check each export, and write a report."""
    from pwl_export.files import write_all
    from pwl_export.model.fileformat import dumps
    from pwl_export.report.accuracy import accuracy_lines, for_terminal
    from pwl_export.report.page import page
    from pwl_export.report.picture import picture
    from pwl_export.tables import ReadOptions, require_columns
    from pwl_export.verify.check import verify_contents

    paths = {kind: out / (name + suffix) for kind, suffix in ({"model": ".json"} | _SUFFIXES).items()}
    _check_paths(data, test, out, name, [*paths.values(), out / _REPORT])
    label, reading = options["label"], shared.take(ReadOptions, dict(options))
    table = read_table(data, options)
    if test:
        require_columns(test, [label, *table.features.columns], reading)
    estimator = make_estimator(table, **options)
    model = train(estimator, table)
    found = _tested(model, table, test, label, reading) if test else _cross_validated(estimator, table)
    click.echo(for_terminal(accuracy_lines(found)))

    contents = {"model": dumps(model).encode()} | _exports(model, name, paths)
    write_all({paths[kind]: content for kind, content in contents.items()}, make_folders=True)
    click.echo(f"Wrote     {', '.join(str(paths[kind]) for kind in contents)}\n")
    checks = verify_contents(model, table.features, {target: contents.get(target) for target in _SUFFIXES})
    click.echo(checks)

    files, svg = {kind: paths[kind].name for kind in contents}, picture(model, table.features, table.labels, "svg")
    write_all({out / _REPORT: page(model, name, data.name, files, found, checks, svg).encode(errors="replace")})
    click.echo(f"\nReport    {out / _REPORT}")
    return int(checks.failed)


def _check_paths(data: Path, test: Path | None, out: Path, name: str, outputs: list[Path]) -> None:
    """What can be refused before training is."""
    from pwl_export.export.names import check_name
    from pwl_export.files import check_writable

    check_name(name)
    require(next(filter(Path.exists, (out, *out.parents))).is_dir(), f"cannot write in {out}: a file is in the way")
    require(not test or not test.samefile(data), "the test file is the training file, so it would prove nothing")
    shared.refuse_overwriting([data, test], outputs)
    for path in filter(Path.exists, outputs):
        check_writable(path)


def _tested(model: "Model", table: "TrainingTable", test: Path, label: str, reading: "ReadOptions") -> "Assessment":
    from pwl_export.tables import read_labelled
    from pwl_export.train.assess import Assessment, labels_as_text, repeated_rows

    unused = [at for at in range(len(model.features)) if at not in model.used_columns]
    rows, truth = read_labelled(test, model, label, reading, unused)
    model.predict(rows)  # for its warnings about rows unlike the training rows
    if repeats := repeated_rows(model, rows, table.features):
        notify(f"{repeats:,} of the {len(rows):,} rows of {test} are also training rows, which flatters the accuracy")
    return Assessment.of(f"from {test.name}", truth, labels_as_text(model, rows), table.labels)


def _cross_validated(estimator: "PlaneClassifier", table: "TrainingTable") -> "Assessment | None":
    from pwl_export.train.assess import assess, fold_models

    try:
        folds = list(fold_models(estimator, table.features, table.labels, table.groups))
    except InputError as error:
        notify(f"all the rows gave a model, but a part of them did not: {error}")
        return None
    return assess(folds, table.features, table.labels)


def _exports(model: "Model", name: str, paths: dict[str, Path]) -> dict[str, bytes]:
    from pwl_export.verify.targets import default_export

    contents = {}
    for kind in _SUFFIXES:
        try:
            contents[kind] = default_export(model, kind, name)
        except InputError as error:  # one engine's limit should not cost the user the other exports
            stale = " (the file there is from another model)" * paths[kind].exists()
            notify(f"did not write {paths[kind]}{stale}: {error}")
    return contents
