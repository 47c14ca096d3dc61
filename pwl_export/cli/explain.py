"""`explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.help import Command
from pwl_export.errors import InputError, require

if TYPE_CHECKING:
    from pwl_export.model import Frame, Model


@click.command(cls=Command)
@shared.model_argument
@click.argument("data", type=shared.PATH, required=False)
@click.option("--row", metavar="ROW", help="The Nth row of DATA below its header, or values as name=value,name=value.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text", show_default=True)
@shared.reading
def explain(model_file: Path, data: Path | None, row: str | None, form: str, **options: Any) -> None:
    """Print MODEL's rules in your columns' names and units, or why one row gets its class."""
    from pwl_export.model import load
    from pwl_export.model.drift import warn_of_row
    from pwl_export.report import document, words

    model = load(model_file)
    if data or row is not None:
        require(not model.window, "one sample has no class; predict with --proba and --reasons describes each window")
        rows = _row_of_file(model, data, row, options) if data else _typed_row(model, str(row))
        warn_of_row(model, next(model.chunks(rows)))
        blocks = words.justify(model, rows)
    else:
        blocks = words.describe(model)
    click.echo(document.as_text(blocks) if form == "text" else document.as_markdown(blocks), nl=False)


def _row_of_file(model: "Model", data: Path, row: str | None, options: dict[str, Any]) -> "Frame":
    from pwl_export.data import ReadOptions, stream_rows

    require(row is None or (row.isdecimal() and int(row)), f"with DATA, --row is a number from 1, not {row!r}")
    wanted, seen = int(row or 1) - 1, 0
    for rows in stream_rows(data, model, shared.take(ReadOptions, options)):
        require(row or len(rows) == 1, f"say which row of {data} to explain, as in --row 1")
        if wanted < seen + len(rows):
            return rows.take(slice(wanted - seen, wanted - seen + 1))
        seen += len(rows)
    raise InputError(f"{data} has only {seen:,} rows")


def _typed_row(model: "Model", row: str) -> "Frame":
    """A column that is not named is missing."""
    from pwl_export.model import Frame
    from pwl_export.model.formulas import operands
    from pwl_export.model.frame import listing

    values: dict[str, list[str | None]] = {name: [None] for name in model.features}
    for pair in shared.comma_list(None, None, row) or ():
        is_named = pair.rpartition("=")[0].strip() in model.features  # a name may hold "=", and so may a value
        name, has_value, value = (part.strip() for part in (pair.rpartition if is_named else pair.partition)("="))
        require(has_value, f"--row takes name=value pairs, or a number after a DATA file; not {pair!r}")
        for at, formula in model.encoding.formulas.items():
            require(name != model.encoding.names[at], f"{name!r} is derived, so give {listing(operands([formula]))}")
        values[model.features[shared.column_of(model.features, name)]] = [value]
    return Frame(values)
