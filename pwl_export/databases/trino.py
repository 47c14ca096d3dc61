"""Trino, at the URL that the user gives. It has no temporary tables, so the rows travel inside the query."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import count
from typing import Any

import numpy as np

from pwl_export.databases.base import (
    SCRATCH_TABLE,
    Address,
    Database,
    as_subquery,
    driver,
    named_columns,
    records,
    translating,
)
from pwl_export.errors import ExportFailed, Unavailable
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.model import Frame


class Trino(Database):
    dialect = DIALECTS["trino"]
    most_cells = 15_000  # since they travel in the statement

    def __init__(self, connection: Any) -> None:
        self._cursor = connection.cursor()
        self._rows: Frame | None = None
        self.title = f"Trino {self.fetch('SELECT version()')[0][0]}"

    def load(self, rows: Frame) -> None:
        self._rows = rows

    def fetch(self, query: str) -> Sequence[Sequence[Any]]:
        return list(self._cursor.execute(query).fetchall()) if self._rows is None else self._over(self._rows, query)

    def read(self, query: str) -> tuple[list[str], Sequence[Sequence[Any]]]:
        self.fetch(as_subquery(query))
        return named_columns(self._cursor.execute(query))

    def _over(self, rows: Frame, query: str) -> list[Sequence[Any]]:
        """In as many parts as the limit on a statement calls for."""
        cells = [[_text(cell) for cell in record] for record in records(rows)]
        types = ("VARCHAR" if rows[name].dtype == object else "DOUBLE" for name in rows.columns)
        names = map(self.dialect.identifier, rows.columns)
        columns = ", ".join(map("CAST(cells[{}] AS {}) AS {}".format, count(1), types, names))
        array = f"CAST(json_parse({self.dialect.string(json.dumps(cells))}) AS ARRAY(ARRAY(VARCHAR)))"
        statement = (
            f"WITH {SCRATCH_TABLE} AS (SELECT {columns} FROM UNNEST({array}) AS t (cells))\nSELECT * FROM (\n{query}\n)"
        )
        if len(statement) < self.dialect.max_bytes or len(rows) == 1:
            return list(self._cursor.execute(statement).fetchall())
        halves = np.array_split(np.arange(len(rows)), 2)
        return [result for half in halves for result in self._over(rows.take(half), query)]


def _text(cell: float | str | None) -> str | None:
    """JSON spells NaN and the infinities as Trino reads them."""
    return json.dumps(cell) if isinstance(cell, float) else cell


@contextmanager
def open_trino(url: str | None) -> Iterator[Database]:
    address, trino = Address.parse(url, ("trino",)), driver("trino", "trino")
    if address.options:
        raise Unavailable("a Trino URL takes no options; it ends with /CATALOG or /CATALOG/SCHEMA")
    catalog, _, schema = address.database.partition("/")
    is_secure = bool(address.password) or address.port in (None, 443)  # Trino takes a password over HTTPS alone
    connection = trino.dbapi.connect(
        host=address.host,
        port=address.port or 443,
        user=address.user or "pwl-export",
        catalog=catalog or None,
        schema=schema or None,
        http_scheme="https" if is_secure else "http",
        auth=trino.auth.BasicAuthentication(address.user, address.password) if address.password else None,
    )
    errors = (trino.exceptions.Error, trino.exceptions.HttpError, OSError)
    with closing(connection):
        with translating(errors, Unavailable, address.password):
            database = Trino(connection)
        with translating(errors, ExportFailed, address.password):
            yield database
