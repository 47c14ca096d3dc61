"""The rows of a user's query, as the columns that a Parquet file of them would hold."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from pwl_export.data.formats.parquet import plain
from pwl_export.databases import ENGINES, SERVERS
from pwl_export.databases.base import unpacked
from pwl_export.errors import ExportFailed, InputError, Unavailable, require

_SQLITE_FILE = b"SQLite format 3\0"
_ENDING = re.compile(r";[;\s]*(--[^'\"\n]*\s*)?\Z")  # which a subquery cannot have
_READS = "--query reads a DuckDB or SQLite file, or a URL that starts with postgresql, mysql or trino"


@dataclass(frozen=True)
class Query:
    """`where` is a URL or a file. It may hold a password, so a query goes by another name."""

    where: str = field(repr=False)
    sql: str
    name, suffix = "the query's result", ""

    def __str__(self) -> str:
        return self.name

    @property
    def file(self) -> Path | None:
        path = re.sub("^(sqlite|duckdb):///", "", self.where)
        return None if "://" in path else Path(path)

    @property
    def engine(self) -> str:
        if self.file:
            require(self.file.is_file(), f"DATA is no file; {_READS}")
            with self.file.open("rb") as stream:
                return "sqlite" if stream.read(len(_SQLITE_FILE)) == _SQLITE_FILE else "duckdb"
        scheme = re.split("[+:]", self.where)[0]
        found = [engine for engine, schemes in SERVERS.items() if scheme in schemes]
        require(found, _READS)
        return found[0]

    def columns(self) -> tuple[list[str], list[Any]]:
        """The names, and an Arrow array for each."""
        require(sql := _ENDING.sub("", self.sql).strip(), "--query is empty")
        try:
            with ENGINES[self.engine](str(self.file or self.where)) as database:
                names, columns = database.read(sql)
        except Unavailable as error:
            raise InputError(f"cannot open the database: {error}") from None
        except ExportFailed as error:
            raise InputError(f"--query failed: {error} (it must be one SELECT, which only reads)") from None
        require(columns and len(columns[0]), "the query gives no rows")
        return [name.strip() for name in names], [plain(_array(values)) for values in columns]


Origin = Path | Query


def _array(values: Sequence[Any]) -> Any:
    """Values of mixed types, which SQLite allows, are spelt as a text file would hold them."""
    if isinstance(values, pa.Array):
        return values
    values = list(map(unpacked, values))
    filled = [None if isinstance(value, str) and not value else value for value in values]
    if len(set(map(type, filled)) - {type(None)}) == 1:
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(filled)
    return pa.array([None if value is None else str(value) for value in values], pa.string())
