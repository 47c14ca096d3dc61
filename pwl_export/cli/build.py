"""`build`: the main job."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.fit import make_estimator, read_table, train
from pwl_export.errors import InputError, notify, require

if TYPE_CHECKING:
    from pwl_export.model import Model
    from pwl_export.tables import TrainingTable
    from pwl_export.train.estimator import PlaneClassifier

# No one text suits both SQL engines, so each target is checked on a file of its own.
_SUFFIXES = {"c": ".h", "onnx": ".onnx", "sqlite": ".sql", "duckdb": ".duckdb.sql"}


@click.command()
@shared.selecting
@click.option("-o", "--out", required=True, type=shared.PATH, help="The folder to write to.")
@shared.name
@shared.training
@shared.reading
def build(data: Path, out: Path, name: str, **options: Any) -> int:
    """Train, estimate accuracy, export to C, ONNX and SQL, and check each export."""
    from pwl_export.export.names import check_name
    from pwl_export.files import write_all
    from pwl_export.model.fileformat import dumps
    from pwl_export.verify.check import verify_contents

    check_name(name)
    require(
        next(filter(Path.exists, (out, *out.parents))).is_dir(),
        f"cannot write in {out}: a file is in the way",
    )
    paths = {kind: out / (name + suffix) for kind, suffix in ({"model": ".json"} | _SUFFIXES).items()}
    shared.refuse_overwriting([data], paths.values())
    table = read_table(data, options)
    estimator = make_estimator(table, **options)
    model = train(estimator, table)
    _estimate_accuracy(estimator, table)

    contents = {"model": dumps(model).encode()} | _exports(model, name, paths)
    write_all({paths[kind]: content for kind, content in contents.items()}, make_folders=True)
    click.echo(f"Wrote     {', '.join(str(paths[kind]) for kind in contents)}\n")

    report = verify_contents(model, table.features, {target: contents.get(target) for target in _SUFFIXES})
    click.echo(report)
    return int(report.failed)


def _estimate_accuracy(estimator: "PlaneClassifier", table: "TrainingTable") -> None:
    from pwl_export.train.assess import assess, fold_models

    try:
        folds = list(fold_models(estimator, table.features, table.labels, table.groups))
    except InputError:  # all the rows together were enough to train on, but a part of them is not
        folds = []
    found = assess(folds, table.features, table.labels)
    if found is None:
        click.echo("Accuracy  unknown: there are too few rows to hold any out")
        return
    low, high = found.interval
    click.echo(
        f"Accuracy  {found.accuracy:.1%} on {found.rows:,} held-out rows "
        f"({found.method}; 95% interval {low:.1%} to {high:.1%})"
    )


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
