"""Scoring rows with exported SQL, in a scratch table."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from pwl_export.databases import ENGINES
from pwl_export.databases.base import SCRATCH_TABLE
from pwl_export.errors import ExportFailed
from pwl_export.export.sql import read_options
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.self_test import with_spelt_dates
from pwl_export.model import Frame, Model
from pwl_export.model.reasons import NO_REASON
from pwl_export.verify.runs import NOT_A_CLASS, Outcome, Run, class_indices


def run(engine: str, model: Model, export: bytes, rows: Frame, url: str | None = None) -> Outcome:
    sql = export.decode("utf-8-sig", errors="replace")
    options = read_options(sql) or {"expression": sql.lstrip().upper().startswith("CASE")}
    if options.get("self_test"):
        return _self_test(engine, sql, url)
    # The query may pass through columns that the model does not know.
    unknown = {name: np.full(len(rows), np.nan) for name in options.get("keep", ()) if name not in rows.columns}
    rows = with_spelt_dates(model, rows)
    with ENGINES[engine](url) as database:
        rows = database.storable(rows)
        database.load(Frame({name: rows[name] for name in rows.columns} | unknown))
        found = database.fetch(_on_scratch_table(sql, options, database.dialect))
    passed = 0 if options.get("expression") else len(options.get("keep", rows.columns))
    results = [record[passed:] for record in found]
    return Outcome(
        database.title, [answers(model, rows, results, options.get("extras", ()), options.get("reasons", 0))]
    )


def _self_test(engine: str, sql: str, url: str | None) -> Outcome:
    with ENGINES[engine](url) as database:
        [(rows, mismatches)] = database.fetch(sql)
    if mismatches:
        raise ExportFailed(f"{database.title} differs from Python on {mismatches:,} of the self-test's {rows:,} rows")
    return Outcome(f"{database.title}, by the self-test", [], own_rows=rows)


def _on_scratch_table(sql: str, options: dict[str, Any], dialect: Dialect) -> str:
    if options.get("expression"):
        return f"SELECT {sql}\nFROM {SCRATCH_TABLE}"
    within = options.get("schema"), options.get("catalog")
    if "view" in options:
        sql = sql.replace(f"CREATE VIEW {dialect.table(options['view'], *within)} AS", "", 1)
    source = re.escape(dialect.table(options.get("table", "data"), *within))
    sql, count = re.subn(rf"\bFROM\s+{source}(?=\s|;|\)|$)", f"FROM {SCRATCH_TABLE}", sql)
    if not count:
        raise ExportFailed("the file does not read the table that its opening comment names")
    return sql


def answers(
    model: Model, rows: Frame, results: Sequence[Sequence[Any]], extras: Sequence[str], reasons: int = 0
) -> Run:
    """`results` are the columns that the query added."""
    widths = {"scores": len(model.classes), "margin": 1, "proba": len(model.classes)}
    ends = np.cumsum([width * (extra in extras) for extra, width in widths.items()])
    if {len(result) for result in results} != {1 + ends[-1] + reasons}:
        raise ExportFailed("the query does not give the columns that it should")
    numbers = np.array([[value or 0 for value in result[1 : 1 + ends[-1]]] for result in results], dtype=np.float64)
    positions = {name: at for at, name in enumerate(model.features)} | {None: NO_REASON}
    scores, margins, shares, _ = np.split(numbers, ends, axis=1)
    return Run(
        "prediction",
        rows,
        class_indices(model, [result[0] for result in results], None),
        scores.astype(np.int64) if scores.size else None,
        margins[:, 0].astype(np.int64) if margins.size else None,
        shares if shares.size else None,
        np.array([[positions.get(name, NOT_A_CLASS) for name in row[-reasons:]] for row in results])
        if reasons
        else None,
    )
