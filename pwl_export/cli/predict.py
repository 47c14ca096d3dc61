"""`predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from pwl_export.cli import options as shared


@click.command()
@shared.model_argument
@click.argument("data", type=shared.PATH)
@click.option("-o", "--out", "--output", "output", type=shared.PATH, help="The CSV file to write.  [default: stdout]")
@shared.reading
def predict(model_file: Path, data: Path, output: Path | None, **options: Any) -> None:
    """Write the class of each row of DATA as CSV."""
    from pwl_export.files import replacing
    from pwl_export.model import load
    from pwl_export.tables import ReadOptions, stream_rows, write_predictions

    shared.refuse_overwriting([model_file, data], [output])
    model = load(model_file)
    batches = stream_rows(data, model, shared.take(ReadOptions, options))
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as stream:
        write_predictions(stream, model.classes, map(model.predict_index, batches))
        stream.flush()
