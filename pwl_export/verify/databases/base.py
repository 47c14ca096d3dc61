"""What a check needs of a database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np

from pwl_export.export.sql.dialects import Dialect
from pwl_export.model import Frame
from pwl_export.verify.runs import ExportFailed, Unavailable

SCRATCH_TABLE = "pwl_export_rows"


class Database:
    """An open connection. Its scratch table is temporary, and ends with it."""

    dialect: Dialect
    title: str
    text_type = "TEXT"

    def load(self, rows: Frame) -> None:
        """Make the scratch table, with the rows in order."""
        raise NotImplementedError

    def fetch(self, query: str) -> Sequence[Sequence[Any]]:
        raise NotImplementedError

    def storable(self, rows: Frame) -> Frame:
        """The rows as this engine can hold them."""
        return rows

    def create_statement(self, rows: Frame) -> str:
        types = (self.text_type if rows[name].dtype == object else self.dialect.double for name in rows.columns)
        columns = (f"{self.dialect.identifier(name)} {kind}" for name, kind in zip(rows.columns, types, strict=True))
        return f"CREATE TEMPORARY TABLE {SCRATCH_TABLE} ({', '.join(columns)})"


def records(rows: Frame, nan_is_null: bool = False) -> list[tuple[Any, ...]]:
    """Every second NaN goes in as NULL, so that both kinds of gap are tried."""
    columns = []
    for name in rows.columns:
        values = rows[name].astype(object)
        if rows[name].dtype != object:
            values[np.flatnonzero(np.isnan(rows[name]))[:: 1 if nan_is_null else 2]] = None
        columns.append(values.tolist())
    return list(zip(*columns, strict=True))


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
        form = f"pass --url {schemes[0]}://USER:PASSWORD@HOST:PORT/DATABASE, with any @ / ? # in it percent-encoded"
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
            raise Unavailable(f"{'the URL cannot be read' if url else 'it needs a server'}; {form}")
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
