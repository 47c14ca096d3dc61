"""`compare`."""

import json
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.fit import read_table
from pwl_export.cli.help import Command
from pwl_export.cli.training import derive
from pwl_export.errors import require

if TYPE_CHECKING:
    from pwl_export.data import Origin


@click.command(cls=Command)
@click.argument("data", type=shared.PATH)
@shared.selecting
@click.option("--method", "methods", multiple=True, type=click.Choice(shared.METHODS), help="Only these; may repeat.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@derive
@shared.balanced
@shared.effort
@shared.jobs
@shared.seed
@shared.reading
def compare(data: "Origin", methods: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Cross-validate the methods on DATA, with what each costs."""
    from pwl_export.train.compare import compare_methods

    formulas = options["derive"]
    table = read_table(data, options)
    given = {name: value for name, value in (options | {"derive": formulas}).items() if value is not None}
    entries = list(compare_methods(table, list(methods or shared.METHODS[:-1]), **given))
    require(entries, "no method could be trained on this data")
    if as_json:
        click.echo(json.dumps([entry._asdict() for entry in entries], indent=2))
        return
    click.echo("method       decide   accuracy  95% interval  unclassifiable  planes  per row    bytes")
    for entry in entries:
        interval = "{:.1%}-{:.1%}".format(*entry.interval)
        click.echo(
            f"{entry.method:<12} {entry.decide or '':<8} {entry.accuracy:8.1%} {interval:>13} "
            f"{entry.unclassifiable:15.1%} {entry.planes:7.0f} {entry.planes_per_row:8.1f} {entry.flash_bytes:8,.0f}"
        )
