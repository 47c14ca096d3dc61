"""`fit`, and the steps that `build` shares with it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.errors import notify, require

if TYPE_CHECKING:
    from pwl_export.model import Model
    from pwl_export.tables import TrainingTable
    from pwl_export.train.estimator import PlaneClassifier


@click.command()
@shared.selecting
@click.option("-o", "--out", "--output", "output", required=True, type=shared.PATH, help="The model file to write.")
@shared.training
@shared.reading
def fit(data: Path, output: Path, **options: Any) -> None:
    """Train on all of DATA and save the model."""
    from pwl_export.files import check_writable

    shared.refuse_overwriting([data], [output])
    check_writable(output)
    table = read_table(data, options)
    model = train(make_estimator(table, **options), table)
    model.save(output)
    click.echo(f"Wrote     {output}")


def read_table(data: Path, options: dict[str, Any]) -> "TrainingTable":
    """Removes from `options` those that concern reading."""
    from pwl_export.tables import ReadOptions, Selection, read_training

    return read_training(data, shared.take(Selection, options), shared.take(ReadOptions, options))


def make_estimator(table: "TrainingTable", method: str, **options: Any) -> "PlaneClassifier":
    from pwl_export.tables.codes import read_code
    from pwl_export.train.methods import METHODS

    estimator, given = (
        METHODS[method](),
        {name: value for name, value in options.items() if value is not None},
    )
    for name in given:
        require(name in estimator.get_params(), f"{shared.flag(name)} does not apply to --method {method}")
    if given.get("code", "dense") not in ("exhaustive", "dense", "sparse"):
        given["code"] = read_code(Path(given["code"]), [str(label) for label in sorted(set(table.labels))])
    estimator.set_params(categorical=table.categorical, verbose=True, **given)
    return estimator


def train(estimator: "PlaneClassifier", table: "TrainingTable") -> "Model":
    from pwl_export.export.c import flash_bytes
    from pwl_export.model.frame import listing
    from pwl_export.report.summary import one_line

    model = estimator.fit(table.features, table.labels, groups=table.groups).model_
    if trials := getattr(estimator, "trials_", None):
        families = ", ".join(dict.fromkeys(trial["method"] for trial in trials))
        click.echo(f"Picked    {model.method}, on validation rows, from {len(trials)} candidates: {families}")
    click.echo(f"Model     {one_line(model)}")
    click.echo(f"Size      {flash_bytes(model):,} bytes of flash on a Cortex-M4F, code included")
    if len(model.used_columns) < len(model.features):
        click.echo(f"Reads     {listing([model.features[at] for at in model.used_columns])}")
    answers = model.predict_index(table.features)
    if unreached := [label for at, label in enumerate(model.classes) if at not in answers]:
        notify(f"the model gives {listing(unreached)} to none of the training rows")
    if model.can_abstain:
        is_cautious, share = bool(estimator.min_confidence), (answers < 0).mean()
        click.echo(f"No class  {share:.2%} of the training rows are unclassifiable" + " or too unsure" * is_cautious)
    return model
