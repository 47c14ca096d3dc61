"""`predict`."""

from pathlib import Path
from typing import Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.help import Command
from pwl_export.errors import require


@click.command(cls=Command)
@shared.model_argument
@shared.several_data
@click.option("-o", "--out", "output", type=shared.PATH, help="The CSV file to write.  [default: stdout]")
@shared.force
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@shared.reasons
@shared.reason_details
@click.option("--keep", metavar="COLS", callback=shared.comma_list, help="Start each line with these columns of DATA.")
@shared.fingerprint
@shared.recording
@shared.rate
@shared.reading
def predict(
    model_file: Path,
    data: tuple[Path, ...],
    output: Path | None,
    force: bool,
    recording: str | None,
    rate: float | None,
    **options: Any,
) -> None:
    """Write the class of each row of DATA, or of each window or event in its recordings, as CSV."""
    from pwl_export.data import ReadOptions
    from pwl_export.data.recordings import Scoring, read_recordings
    from pwl_export.data.scoring import stream_rows_keeping
    from pwl_export.files import STANDARD_STREAM, replacing
    from pwl_export.model import load
    from pwl_export.ownership import Kind, check_replaceable
    from pwl_export.report.predictions import Columns, write_predictions, write_window_predictions

    model = load(model_file)
    origin = shared.one_origin(data) if model.window else shared.one_table(data)
    shared.refuse_overwriting([model_file, origin], [output])
    require(
        not output or output.suffix.lower() not in (".xlsx", ".xls", ".parquet", ".gz", ".json"),
        f"predict writes plain CSV, which the name {output} would hide; end it in .csv",
    )
    columns = shared.take(Columns, options)
    check_replaceable(output or STANDARD_STREAM, Kind.PREDICTIONS, force, start=columns.start)
    reading = shared.take(ReadOptions, options)
    if model.window:
        require(not columns.keep, "--keep is for a model of rows; a window's line starts with its recording already")
        recordings, places = read_recordings(origin, model, Scoring(reading, recording, rate))
        with replacing(output or STANDARD_STREAM) as stream:
            write_window_predictions(stream, model, recordings, places, columns)
        return
    require(recording is None, "--recording is for a model that was trained with --window")
    require(rate is None, "--rate is for a model that was trained with --window")
    with replacing(output or STANDARD_STREAM) as stream:
        write_predictions(stream, model, stream_rows_keeping(data[0], model, reading, columns.keep), columns)
