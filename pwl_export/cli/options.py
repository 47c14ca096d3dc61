"""Arguments and options that several commands share."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pwl_export.cli.help import under
from pwl_export.errors import require
from pwl_export.files import STANDARD_STREAM
from pwl_export.train import families

if TYPE_CHECKING:
    from pwl_export.data import Origin
    from pwl_export.data.folders import Files

METHODS = (*families.METHODS, "auto")
DIALECTS = ("sqlite", "duckdb", "postgres", "mysql", "spark", "clickhouse", "trino", "bigquery", "snowflake")
# A database's address may be given where a file belongs, and a message would then repeat it.
_PASSWORD = re.compile(r"(\w:/+[^:/\s]*:|\w:(?!/))\S*(?=@)|(\b(?:password|pwd) *= *)(?:'[^']*'|\S+)", re.IGNORECASE)


class _PathOrStream(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if param and param.name == "data" and ctx and ctx.meta.get("query") is not None:
            from pwl_export.data import Query

            return Query(value, ctx.meta["query"])
        if re.match(r"[\w+]{2,}://", str(value)):
            self.fail("it is a URL, and not a file; fit, build and evaluate read a database with --query", param, ctx)
        return STANDARD_STREAM if value == "-" else super().convert(value, param, ctx)


PATH = _PathOrStream(path_type=Path, readable=False)


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)


def take(record: Any, options: dict[str, Any]) -> Any:
    """Build the dataclass `record` from the options named like its fields, and remove those."""
    given = {field.name: options.pop(field.name, None) for field in fields(record)}
    return record(**{name: value for name, value in given.items() if value is not None})


def flag(name: str) -> str:
    """How the running command spells the option whose value is called `name`."""
    found = next(one for one in click.get_current_context().command.params if one.name == name)
    return "/".join([found.opts[-1], *found.secondary_opts])


def files_of(origin: "Origin | Files | None") -> list[Path]:
    """Return the files on disk that hold this data."""
    from pwl_export.data.folders import Files

    if isinstance(origin, Files):
        return [*origin.given, *(file.path for file in origin.files if isinstance(file.path, Path))]
    if isinstance(origin, Path):
        return [] if origin is STANDARD_STREAM else [origin]
    return [origin.file] if origin and origin.file else []


def one_origin(given: "Sequence[Origin]") -> "Origin | Files":
    """Return the table or the query that these arguments name, or else their recordings."""
    from pwl_export.data.folders import origin_of

    require(len(given) == 1 or all(isinstance(path, Path) for path in given), "--query takes one database")
    return origin_of(given) or given[0]


def one_table(given: "Sequence[Origin]", advice: str = "") -> "Origin":
    """Return the one table or query that these arguments name, and refuse recordings before looking through them."""
    from pwl_export.data.folders import may_be_table

    is_table = len(given) == 1 and (not isinstance(given[0], Path) or may_be_table(given[0]))
    require(is_table, f"several files, a folder, a zip or a WAV file are read as recordings, not as a table{advice}")
    return given[0]


def refuse_overwriting(inputs: "Iterable[Origin | Files | None]", outputs: Iterable[Path | None]) -> None:
    existing = [path for path in outputs if path and path is not STANDARD_STREAM and path.is_file()]
    for path in (path for origin in inputs for path in files_of(origin) if existing):
        require(not any(map(path.samefile, existing)), f"the output would overwrite the input {path}")


def column_of(names: list[str], name: str) -> int:
    from pwl_export.model.frame import Names, listing

    found = Names(names).find(name)
    require(found, f"the model has no column {name!r}; it has {listing(names)}")
    return names.index(str(found))


def _delimiter(_: object, __: object, value: str | None) -> str | None:
    value = "\t" if value in ("tab", "\\t") else value
    if value is not None and (len(value) != 1 or value in '"\r\n'):
        raise click.BadParameter("give one character, or the word tab")
    return value


def comma_list(_: object, __: object, value: str | None) -> list[str] | None:
    return None if value is None else [label.strip() for label in next(csv.reader([value], skipinitialspace=True))]


def _encoding(_: object, __: object, value: str | None) -> str | None:
    try:
        "".encode(value or "utf-8")
    except LookupError:
        raise click.BadParameter(f"there is no text encoding {value!r}") from None
    return value


model_argument = click.argument("model_file", metavar="MODEL", type=PATH)
several_data = click.argument("data", type=PATH, nargs=-1, required=True)

reading = under(
    "Reading a file",
    click.option("--delimiter", callback=_delimiter, help="What separates a text file's cells, if not evident."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if not evident."),
    click.option("--encoding", callback=_encoding, help="A text file's encoding, if not UTF-8, UTF-16 or cp1252."),
    click.option("--header-row", type=click.IntRange(1), metavar="N", help="The row of column names, if not evident."),
    click.option("--no-header", is_flag=True, help="The file has no header; call its columns column1, column2, ..."),
    click.option("--names", metavar="COLS", callback=comma_list, help="Name the columns of a file with no header."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet.  [default: the first]"),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 1/2/2024, if not evident."),
)

query = click.option(
    "--query",
    metavar="SQL",
    is_eager=True,  # DATA's meaning depends on it
    expose_value=False,
    callback=lambda context, _, sql: context.meta.update(query=sql),
    help="Take the rows of this SELECT. DATA is then a database URL, or a DuckDB or SQLite file.",
)
_selecting = (
    click.option(
        "--label", metavar="COL", help="The column to predict.  [for recordings, the default is each file's name]"
    ),
    query,
    click.option("--features", multiple=True, metavar="COLS", help="Use just these columns (a,b,c)."),
    click.option("--ignore", multiple=True, metavar="COLS", help="Leave these columns out."),
    click.option("--categorical", multiple=True, metavar="COLS", help="Treat these columns as categories."),
    click.option("--group", metavar="COL", help="Keep each value of this column on one side of every split."),
)
selecting = under("Rows and columns", *_selecting)
selecting_in_time = under(
    "Rows and columns",
    *_selecting,
    click.option(
        "--time", metavar="COL", help="Choose the model and set its decision on the latest rows by this column."
    ),
)

balanced = click.option(
    "--balanced", "class_weight", flag_value="balanced", help="Weigh every class equally, however rare."
)
effort = click.option(
    "--effort",
    type=click.Choice(["quick", "normal", "thorough"]),
    help="How many candidates are tried, on how many rows, and for how long.  [default: normal]",
)
jobs = click.option(
    "--jobs",
    "n_jobs",
    type=click.IntRange(1),
    callback=lambda _context, _option, count: count or -1,
    metavar="N",
    help="Processes to train in. The model does not depend on it.  [default: one for each core]",
)
seed = click.option("--seed", "random_state", type=click.IntRange(0, 2**32 - 1), metavar="N", help="[default: 0]")

force = click.option("--force", is_flag=True, help="Replace a file that is not an earlier output of this kind.")
recording = click.option("--recording", metavar="COL", help="The column that tells recordings apart.")
rate = click.option(
    "--rate",
    type=click.FloatRange(0, min_open=True),
    metavar="HZ",
    help="Samples a second.  [default: from the time stamps, or a WAV file]",
)
background = click.option(
    "--background",
    metavar="LABELS",
    callback=comma_list,
    help="The classes that are no event.  [default: none, idle, unknown, noise, background]",
)

name = click.option("--name", default="model", show_default=True, help="The prefix of generated names.")
classes = click.option(
    "--classes", metavar="A,B", callback=comma_list, help="The source's classes, in its order.  [default: 0, 1, ...]"
)
reasons = click.option(
    "--reasons",
    type=click.IntRange(1),
    metavar="N",
    help="Name the N columns that push each row furthest towards the positive class.",
)
reason_details = click.option(
    "--reason-details", is_flag=True, default=None, help="Follow each reason with its value and its points."
)
fingerprint = click.option(
    "--fingerprint", is_flag=True, default=None, help="Add a column with the model's fingerprint."
)
optimize = click.option(
    "--optimize",
    type=click.Choice(["size", "speed"]),
    help="C: what to favour.  [default: size, or speed after --max-instructions]",
)
table = click.option("--table", metavar="NAME", help="The table to score.  [default: data]")
schema = click.option("--schema", metavar="NAME", help="The schema of the table.")
catalog = click.option("--catalog", metavar="NAME", help="The catalog, database or project of that schema.")
keep = click.option(
    "--keep", metavar="COLS", callback=comma_list, help="The table's own columns to pass through.  [default: all]"
)
view = click.option("--view", metavar="NAME", help="Make the query a view, which replaces any earlier one.")
