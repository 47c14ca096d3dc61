"""What a check needs of a database."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
import pyarrow as pa

from pwl_export.errors import ExportFailed, Unavailable
from pwl_export.export.sql.dialects import Dialect
from pwl_export.model import Frame

SCRATCH_TABLE = "pwl_export_rows"
_NO_SERVER = "it needs a server; pass --url to verify, or paste in the query that export --self-test writes"


class Database:
    """An open connection. Its scratch table is temporary, and ends with it."""

    dialect: Dialect
    title: str
    text_type = "TEXT"
    most_cells = sys.maxsize  # that one query can see together

    def load(self, rows: Frame) -> None:
        """Make the scratch table, with the rows in order."""
        raise NotImplementedError

    def fetch(self, query: str) -> Sequence[Sequence[Any]]:
        raise NotImplementedError

    def read(self, query: str) -> tuple[list[str], Sequence[Sequence[Any]]]:
        """The names and the columns of a user's own query, which may not write."""
        raise NotImplementedError

    def storable(self, rows: Frame) -> Frame:
        """The rows as this engine can hold them."""
        return rows

    def create_statement(self, rows: Frame) -> str:
        types = (self.text_type if rows[name].dtype == object else self.dialect.double for name in rows.columns)
        columns = (f"{self.dialect.identifier(name)} {kind}" for name, kind in zip(rows.columns, types, strict=True))
        return f"CREATE TEMPORARY TABLE {SCRATCH_TABLE} ({', '.join(columns)})"


def records(rows: Frame, nan_is_null: bool = False) -> list[tuple[Any, ...]]:
    """Every second NaN goes in as NULL, so that both kinds of missing value are tried."""
    columns = []
    for name in rows.columns:
        values = rows[name].astype(object)
        if rows[name].dtype != object:
            values[np.flatnonzero(np.isnan(rows[name]))[:: 1 if nan_is_null else 2]] = None
        columns.append(values.tolist())
    return list(zip(*columns, strict=True))


def arrow_table(rows: Frame) -> Any:
    """Its columns are called c0, c1 and so on."""
    types = (pa.string() if rows[name].dtype == object else pa.float64() for name in rows.columns)
    columns = map(pa.array, zip(*records(rows), strict=True), types)
    return pa.table({f"c{at}": column for at, column in enumerate(columns)})


def as_subquery(query: str) -> str:
    """It gives no rows, and fails for any statement but a plain query."""
    return f"SELECT 1 FROM (\n{query}\n) AS pwl_query LIMIT 0"


def named_columns(cursor: Any) -> tuple[list[str], Sequence[Sequence[Any]]]:
    """From a cursor that has run a query."""
    rows = list(cursor.fetchall())
    return [column[0] for column in cursor.description], list(zip(*rows, strict=True))


def unpacked(stored: Any) -> Any:
    """A driver gives a BIT, and binary text, as bytes."""
    if isinstance(stored, bytes):
        return stored[0] if stored in (b"\0", b"\1") else stored.decode(errors="replace")
    return stored


def driver(module: str, package: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise Unavailable(f'{module} is not installed; pip install "{package}"') from None


class Address(NamedTuple):
    host: str
    port: int | None
    user: str | None
    password: str | None
    database: str
    options: dict[str, str]

    @staticmethod
    def parse(url: str | None, schemes: tuple[str, ...]) -> "Address":
        """No error repeats the URL, and no part is left to a driver's default server."""
        form = f"a URL is {schemes[0]}://USER:PASSWORD@HOST:PORT/DATABASE, with any @ / ? # in it percent-encoded"
        try:
            parts = urlsplit(url or "")
            options = dict(parse_qsl(parts.query))
            host, port = unquote(parts.hostname or "") or options.pop("host", ""), parts.port
        except ValueError:
            raise Unavailable(f"the URL cannot be read; {form}") from None
        is_whole = (
            parts.scheme.split("+")[0] in schemes and host and "@" not in parts.path + parts.query + parts.fragment
        )
        if not is_whole:
            raise Unavailable(f"the URL cannot be read; {form}" if url else _NO_SERVER)
        password = options.pop("password", parts.password and unquote(parts.password))
        return Address(
            host, port, parts.username and unquote(parts.username), password, unquote(parts.path[1:]), options
        )


@contextmanager
def translating(errors: Any, to: type[Unavailable | ExportFailed], secret: str | None = None) -> Iterator[None]:
    """Raise a driver's errors as `to`, with the password blotted out."""
    try:
        yield
    except errors as error:
        text = " ".join(str(error).split())
        raise to(text.replace(secret, "***") if secret else text) from None
