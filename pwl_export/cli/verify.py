"""`verify`."""

import json
from pathlib import Path
from typing import Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.help import Command, under
from pwl_export.errors import require


@click.command(cls=Command)
@shared.model_argument
@click.argument("data", type=shared.PATH, nargs=-1)
@click.option(
    "--on",
    metavar="TARGETS",
    help="c,onnx,sqlite,duckdb (the default); postgres,mysql,spark,clickhouse,trino,bigquery; "
    "cortex-m0,cortex-m4,rv32,avr.",
)
@click.option("--file", type=shared.PATH, help="Check this earlier export instead of a fresh one.")
@shared.optimize
@click.option("--proba", is_flag=True, help="Check ONNX's and SQL's probabilities too, to within 1e-6.")
@click.option("--monitor", is_flag=True, help="Check the query that measures drift instead.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@under(
    "Your own database",
    click.option("--url", help="The database: a server's URL, or a file."),
    click.option("--table", metavar="NAME", help="Check the rows of this table there, instead of DATA."),
    shared.schema,
    shared.catalog,
)
@shared.recording
@shared.rate
@shared.reading
def verify(
    model_file: Path, data: tuple[Path, ...], as_json: bool, recording: str | None, rate: float | None, **options: Any
) -> int:
    """Run the exports on DATA and on probe rows, and compare with Python."""
    from pwl_export.data import ReadOptions, read_rows
    from pwl_export.data.recordings import Scoring, read_recordings
    from pwl_export.evaluation.takes import with_short_ones_padded
    from pwl_export.model import load
    from pwl_export.verify import verify_exports

    model = load(model_file)
    reading = shared.take(ReadOptions, options)
    require(model.window or recording is None, "--recording is for a model that was trained with --window")
    require(model.window or rate is None, "--rate is for a model that was trained with --window")
    rows: object = None
    if data and model.window:
        recordings, _ = read_recordings(shared.one_origin(data), model, Scoring(reading, recording, rate))
        rows = with_short_ones_padded(recordings, model.window)[0] if model.trigger else recordings
    elif data:
        rows = read_rows(shared.one_table(data), model, reading)
    report = verify_exports(model, rows, **options)
    click.echo(json.dumps(report.as_dict(), indent=2) if as_json else report)
    if report.failed:
        return 1
    require(report.passed or not (options["on"] or options["file"]), "a target that was asked for could not be checked")
    return 0
