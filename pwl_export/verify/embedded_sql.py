"""Running SQL in the two engines that live inside this process."""

import sqlite3
from contextlib import closing

import duckdb
import pyarrow as pa

from pwl_export.export.sql import read_options
from pwl_export.export.sql.dialects import DIALECTS, Dialect
from pwl_export.model import Frame, Model
from pwl_export.verify.runs import ExportFailed, Outcome, Run, Unavailable, class_indices


def run_sqlite(model: Model, export: bytes, rows: Frame) -> Outcome:
    dialect = DIALECTS["sqlite"]
    table, query = _as_query(export, dialect)
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("SELECT floor(0.5)")
        except sqlite3.OperationalError:
            how = "use a Python whose SQLite is 3.35 or later, with its math functions"
            raise Unavailable(f"SQLite {sqlite3.sqlite_version} has no FLOOR; {how}") from None
        try:
            database.execute(_create(table, rows, dialect))
            # Values are bound rather than written out, since SQLite misreads a few decimal literals.
            values = zip(*(rows[name].tolist() for name in rows.columns), strict=True)
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.columns))})", values)
            database.execute("PRAGMA query_only = ON")
            labels = [row[-1] for row in database.execute(query)]
        except sqlite3.Error as error:
            raise ExportFailed(str(error)) from None
    return Outcome(f"SQLite {sqlite3.sqlite_version}", [Run("prediction", rows, class_indices(model, labels, None))])


def run_duckdb(model: Model, export: bytes, rows: Frame) -> Outcome:
    dialect = DIALECTS["duckdb"]
    table, query = _as_query(export, dialect)
    with duckdb.connect(config={"enable_external_access": False}) as database:
        try:
            database.execute(_create(table, rows, dialect))
            database.register("pwl rows", pa.table({f"c{at}": rows[name] for at, name in enumerate(rows.columns)}))
            database.execute(f'INSERT INTO {table} SELECT * FROM "pwl rows"')
            labels = pa.table(database.sql(query)).columns[-1].to_pylist()
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise ExportFailed(str(error)) from None
    return Outcome(f"DuckDB {duckdb.__version__}", [Run("prediction", rows, class_indices(model, labels, None))])


def _as_query(export: bytes, dialect: Dialect) -> tuple[str, str]:
    """The table that an export reads, and a query whose last column is the prediction."""
    sql = export.decode("utf-8-sig", errors="replace")
    options = read_options(sql) or {"expression": sql.lstrip().upper().startswith("CASE")}
    table = dialect.identifier(str(options.get("table", "data")))
    return table, f"SELECT {sql}\nFROM {table}" if options.get("expression") else sql


def _create(table: str, rows: Frame, dialect: Dialect) -> str:
    types = {name: "TEXT" if rows[name].dtype == object else dialect.double for name in rows.columns}
    return f"CREATE TABLE {table} ({', '.join(f'{dialect.identifier(name)} {kind}' for name, kind in types.items())})"
