"""The databases, as their owners use them."""

import os
import shutil
import sqlite3
import subprocess
from itertools import count
from pathlib import Path

import duckdb
import pytest
from conftest import lacking, library
from models import FOR_SLOW_TARGETS, assert_exact

from pwl_export import to_sql
from pwl_export.databases.base import Address
from pwl_export.databases.clickhouse import open_clickhouse
from pwl_export.databases.googlesql import open_googlesql
from pwl_export.export.sql.dialects import DIALECTS

# Each server starts once, in whichever worker gets its group.
ENGINES = {name: pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in (*DIALECTS, "mariadb")}
USUAL = ("sqlite", "duckdb", "postgres", "mysql", "spark", "mariadb")
WAREHOUSES = ("clickhouse", "trino", "bigquery")  # that can be run here
SERVERS = ("postgres", "mysql", "mariadb")
EMBEDDED = {"clickhouse": "chdb", "bigquery": "zetasql"}  # the packages that hold these engines
SERIAL = count()


def on(*names):
    """Runs a test's `engine` on these, or on the usual ones."""
    return pytest.mark.parametrize("engine", [ENGINES[name] for name in names or USUAL], indirect=True)


class Engine:
    """A database to set tables up in, as its owner would."""

    def __init__(self, name, request, tmp_path):
        self.name, self._folder, self.url = name.replace("mariadb", "mysql"), tmp_path, None
        self.table = f"rows_{next(SERIAL)}"
        if name in EMBEDDED:
            library(EMBEDDED[name])
        if name == "spark":
            self._spark = request.getfixturevalue("spark")
        else:
            self.url = request.getfixturevalue(f"{name}_url") if name in (*SERVERS, "trino") else None
        self.file = str(tmp_path / "file.db") if name in ("sqlite", "duckdb", "clickhouse") else None

    def run(self, *statements):
        """The last statement's rows."""
        if self.name == "spark":
            return [[tuple(row) for row in self._spark.sql(sql).collect()] for sql in statements][-1]
        if self.name == "clickhouse":
            Path(self.file).mkdir(exist_ok=True)
            with open_clickhouse(self.file) as database:
                return [database.fetch(sql) for sql in statements][-1]
        if self.name == "bigquery":
            with open_googlesql(None) as database:
                return [list(map(tuple, database.fetch(sql))) for sql in statements][-1]
        connection = self._connect()
        try:
            cursor = connection.cursor()
            for sql in statements:
                is_script = self.name == "sqlite" and "DROP VIEW" in sql
                (cursor.executescript if is_script else cursor.execute)(sql)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else None
        finally:
            connection.close()

    def _connect(self):
        if self.file:
            return (
                sqlite3.connect(self.file, isolation_level=None) if self.name == "sqlite" else duckdb.connect(self.file)
            )
        if self.name == "postgres":
            return pytest.importorskip("psycopg").connect(self.url, autocommit=True)
        at = Address.parse(self.url, ("mysql", "trino"))
        if self.name == "trino":
            return pytest.importorskip("trino").dbapi.connect(
                at.host, at.port, at.user, catalog="memory", schema="default"
            )
        where = {"host": at.host, "port": at.port, "user": at.user, "password": at.password, "database": at.database}
        return pytest.importorskip("pymysql").connect(**where, autocommit=True)

    def fill(self, columns, rows):
        self.create(columns, ["(" + ", ".join("NULL" if v is None else repr(v) for v in row) + ")" for row in rows])

    def create(self, columns, tuples):
        storage = {"spark": " USING parquet", "clickhouse": " ENGINE = Log"}.get(self.name, "")
        table = self.table
        self.run(f"CREATE TABLE {table} ({columns}){storage}", f"INSERT INTO {table} VALUES {', '.join(tuples)}")

    def assert_exact(self, model, most_probes=None, **form):
        if self.name in WAREHOUSES:
            most_probes = FOR_SLOW_TARGETS
        (self._folder / "model.sql").write_text(to_sql(model, self.name, **form), encoding="utf-8")
        assert_exact(model, file=self._folder / "model.sql", url=self.url, most_probes=most_probes)


def dbt_build(project):
    """DBT names the program, since it needs an environment of its own."""
    program = shutil.which(os.environ.get("DBT", "dbt")) or lacking("dbt-duckdb (name it in DBT) is not installed")
    (project / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    (project / "profiles.yml").write_text("shop: {target: a, outputs: {a: {type: duckdb, path: shop.duckdb}}}")
    quiet = os.environ | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    command = [program, "build", "--profiles-dir", ".", "--no-version-check"]
    return subprocess.run(command, cwd=project, env=quiet, capture_output=True, text=True, check=False)
