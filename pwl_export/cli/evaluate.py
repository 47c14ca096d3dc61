"""`evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.help import Command, under
from pwl_export.cli.training import with_options
from pwl_export.errors import require
from pwl_export.files import STANDARD_STREAM

if TYPE_CHECKING:
    from pwl_export.data import Origin


@click.command(cls=Command)
@shared.model_argument
@shared.several_data
@click.option("--label", metavar="COL", help="The true classes. Without them, only the drift is measured.")
@click.option("--by", metavar="COL", help="Give the figures for each period, category or range of this column.")
@click.option("--against", type=shared.PATH, metavar="OLD_MODEL", help="Compare with this model, on the same rows.")
@click.option(
    "--keep", metavar="COLS", callback=shared.comma_list, help="Show these columns beside each row whose class changed."
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
@click.option("-o", "--out", "output", type=shared.PATH, help="Write a report to this HTML file.")
@shared.force
@shared.query
@under("Recordings", shared.recording, shared.rate, shared.background)
@shared.reading
def evaluate(
    model_file: Path,
    data: "tuple[Origin, ...]",
    against: Path | None,
    keep: list[str] | None,
    as_json: bool,
    output: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Score MODEL on new rows or recordings, and measure how far they have drifted from its training."""
    from pwl_export.data import ReadOptions
    from pwl_export.data.recordings import Scoring
    from pwl_export.evaluating import Older, evaluate_files, reported
    from pwl_export.model import load
    from pwl_export.report.evaluation import Evaluation

    require(output is not STANDARD_STREAM, "the report is an HTML page, so --out must be a file")
    model = load(model_file)
    older = Older(str(against), load(against)) if against else None
    for name in ("recording", "rate", "background"):
        require(model.window or options[name] is None, f"--{name} is for a model that was trained with --window")
    reading = shared.take(ReadOptions, options)
    scoring = Scoring(reading, **{name: value for name, value in options.items() if value is not None})

    def measure() -> Evaluation:
        origin = shared.one_origin(data) if model.window else shared.one_table(data)
        shared.refuse_overwriting([model_file, against, origin], [output])
        return evaluate_files(model, origin, scoring, older, keep or ())

    evaluation = reported(measure, output, force, with_options)
    click.echo(evaluation, err=as_json)
    if output:
        click.echo(f"\nReport    {output}", err=as_json)
    if as_json:
        click.echo(json.dumps(evaluation.as_dict(), indent=2))
