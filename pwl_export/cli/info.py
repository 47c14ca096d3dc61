"""`info`."""

import json
from pathlib import Path

import click

from pwl_export.cli import options as shared


@click.command()
@shared.model_argument
@click.option("--json", "as_json", is_flag=True, help="Print the facts as JSON.")
def info(model_file: Path, as_json: bool) -> None:
    """Print a model's method, size, classes and features."""
    from pwl_export.model import load
    from pwl_export.report.summary import facts

    known = facts(load(model_file))
    if as_json:
        click.echo(json.dumps(known, indent=2))
        return
    for key, value in known.items():
        click.echo(f"{key:<14} {json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value}")
