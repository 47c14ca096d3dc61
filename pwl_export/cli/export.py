"""`export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.help import Command, under
from pwl_export.errors import require
from pwl_export.files import write_all
from pwl_export.ownership import Kind, check_replaceable

if TYPE_CHECKING:
    from pwl_export.model import Model

_QUERY: tuple[str, ...] = ("dialect", "table", "schema", "catalog", "keep", "column", "scores", "margin", "proba")
_QUERY += ("reasons", "reason_details", "fingerprint", "monitor")
_OPTIONS = {
    "c": ("optimize",),
    "arduino": ("optimize",),
    "onnx": ("input_type", "proba"),
    "sql": (*_QUERY, "view", "expression", "self_test"),
    "dbt": _QUERY,
}


@click.command(cls=Command)
@shared.model_argument
@click.option("--to", required=True, type=click.Choice(list(_OPTIONS)), help="What to write.")
@click.option(
    "-o",
    "--out",
    "output",
    required=True,
    type=shared.PATH,
    help="The file to write. For arduino it is a .zip or a folder, and for dbt the project's folder.",
)
@shared.force
@shared.name
@under(
    "C and ONNX",
    shared.optimize,
    click.option(
        "--input-type",
        type=click.Choice(["float32", "float64"]),
        help="ONNX: the numbers' type.  [default: float32, or float64 for a model that needs it]",
    ),
)
@under(
    "Where SQL runs",
    click.option(
        "--dialect", type=click.Choice(shared.DIALECTS), help="The engine.  [default: sqlite, or duckdb for dbt]"
    ),
    shared.table,
    shared.schema,
    shared.catalog,
)
@under(
    "The columns that SQL gives",
    shared.keep,
    click.option("--column", metavar="NAME", help="What to call the class.  [default: prediction]"),
    click.option("--scores", is_flag=True, default=None, help="Add each class's score."),
    click.option("--margin", is_flag=True, default=None, help="Add the winner's lead."),
    click.option("--proba", is_flag=True, default=None, help="Add each class's probability, in ONNX too."),
    shared.reasons,
    shared.reason_details,
    shared.fingerprint,
)
@under(
    "Other forms of SQL",
    shared.view,
    click.option(
        "--monitor", is_flag=True, default=None, help="Write a query that measures drift. For dbt, add it with a test."
    ),
    click.option("--expression", is_flag=True, default=None, help="Write one CASE expression instead of a query."),
    click.option(
        "--self-test", is_flag=True, default=None, help="Write a query that checks the engine, and needs no table."
    ),
)
def export(model_file: Path, to: str, output: Path, name: str, force: bool, **options: Any) -> None:
    """Write MODEL as a C header, a library for Arduino, PlatformIO and ESP-IDF, an ONNX graph, SQL or a dbt model."""
    import pwl_export

    given = {key: value for key, value in options.items() if value is not None}
    for key in given:
        require(key in _OPTIONS[to], f"{shared.flag(key)} does not apply to --to {to}")
    shared.refuse_overwriting([model_file], [output])
    model = pwl_export.load(model_file)
    if to == "dbt":
        pwl_export.to_dbt(model, output, name, force=force, **given)
    elif to == "arduino":
        pwl_export.to_arduino(model, output, name, force=force, **given)
    else:
        check_replaceable(output, Kind.EXPORT, force)
        write_all({output: _content(model, to, name, given)})


def _content(model: "Model", to: str, name: str, given: dict[str, Any]) -> bytes:
    import pwl_export
    from pwl_export.export.onnx.runtimes import tell_runtimes

    if to == "onnx":
        graph = pwl_export.to_onnx(model, name, **given)
        tell_runtimes(graph)
        return bytes(graph.SerializeToString())
    if to == "c":
        return pwl_export.to_c(model, name, **given).encode()
    return pwl_export.to_sql(model, **given).encode()
