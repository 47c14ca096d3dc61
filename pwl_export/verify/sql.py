"""Scoring rows with exported SQL, in a scratch table."""

import math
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
from pwl_export.model.baseline import stability
from pwl_export.model.limits import MAX_CUT, Array
from pwl_export.model.reasons import NO_REASON
from pwl_export.verify.probes.rows import bin_edge_rows
from pwl_export.verify.runs import NOT_A_CLASS, Outcome, Run, class_indices

_PSI_TOLERANCE = 1e-7


def run(engine: str, model: Model, export: bytes, rows: Frame, url: str | None = None) -> Outcome:
    sql = export.decode("utf-8-sig", errors="replace")
    options = read_options(sql) or {"expression": sql.lstrip().upper().startswith("CASE")}
    if options.get("self_test"):
        return _self_test(engine, sql, url)
    if options.get("monitor"):
        return _monitor(engine, model, sql, options, rows, url)
    # The query may pass through columns that the model does not know.
    unknown = {name: np.full(len(rows), np.nan) for name in options.get("keep", ()) if name not in rows.columns}
    rows = with_spelt_dates(model, rows)
    with ENGINES[engine](url) as database:
        rows = database.storable(rows)
        database.load(Frame({name: rows[name] for name in rows.columns} | unknown))
        found = database.fetch(_on_scratch_table(sql, options, database.dialect))
    passed = 0 if options.get("expression") else len(options.get("keep", rows.columns))
    results = [record[passed:] for record in found]
    if options.get("fingerprint"):
        if {result[-1] for result in results} != {model.fingerprint}:
            raise ExportFailed("the query does not give each row this model's fingerprint")
        results = [result[:-1] for result in results]
    shape = options.get("extras", ()), options.get("reasons", 0), options.get("reason_details", False)
    return Outcome(database.title, [answers(model, rows, results, *shape)])


def _monitor(engine: str, model: Model, sql: str, options: dict[str, Any], rows: Frame, url: str | None) -> Outcome:
    """Compare the drift figures of all the rows, which one row in another bin would change."""
    edges = bin_edge_rows(model, rows)
    everything = with_spelt_dates(model, Frame.concatenate([rows, edges]))
    with ENGINES[engine](url) as database:
        everything = database.storable(everything)
        query = _on_scratch_table(sql, options, database.dialect)
        parts = math.ceil(len(everything) * len(everything.columns) / database.most_cells)
        for part in range(parts):
            some = everything.take(slice(part, None, parts))
            database.load(some)
            _compare_drift(model, some, database.fetch(query), database.title)
    return Outcome(f"{database.title}, in every figure of drift", [], own_rows=len(edges), whole_rows=len(everything))


def _compare_drift(model: Model, rows: Frame, found: Sequence[Sequence[Any]], engine: str) -> None:
    wanted = stability(model, model.chunks(rows))
    if sorted(name for name, _ in found) != sorted(wanted):
        raise ExportFailed("the query does not give a row for each column that is read, and one for the answers")
    for name, psi in found:
        if psi is None or not abs(psi - wanted[name]) <= _PSI_TOLERANCE:
            raise ExportFailed(f"{engine} gives {name!r} a PSI of {psi}, and Python {wanted[name]}")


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
        view = dialect.table(options["view"], *within)
        sql = sql.replace(dialect.replacing_view(view), "", 1)
        sql = sql.replace(f"CREATE VIEW {view} AS", "", 1)  # which users may well prefer
    source = re.escape(dialect.table(options.get("table", "data"), *within))
    sql, count = re.subn(rf"\bFROM\s+{source}(?=\s|;|\)|$)", f"FROM {SCRATCH_TABLE}", sql)
    if not count:
        raise ExportFailed("the file does not read the table that its opening comment names")
    return sql


def answers(
    model: Model,
    rows: Frame,
    results: Sequence[Sequence[Any]],
    extras: Sequence[str],
    reasons: int = 0,
    has_details: bool = False,
) -> Run:
    """`results` are the columns that the query added."""
    widths = {"scores": len(model.classes), "margin": 1, "proba": len(model.classes)}
    ends = np.cumsum([width * (extra in extras) for extra, width in widths.items()])
    stride = 3 if has_details else 1
    if {len(result) for result in results} != {1 + ends[-1] + stride * reasons}:
        raise ExportFailed("the query does not give the columns that it should")
    numbers = np.array([[value or 0 for value in result[1 : 1 + ends[-1]]] for result in results], dtype=np.float64)
    scores, margins, shares, _ = np.split(numbers, ends, axis=1)
    run = Run(
        "prediction",
        rows,
        class_indices(model, [result[0] for result in results], None),
        scores.astype(np.int64) if scores.size else None,
        margins[:, 0].astype(np.int64) if margins.size else None,
        shares if shares.size else None,
    )
    if reasons:
        because = [result[1 + ends[-1] :] for result in results]
        positions = {name: at for at, name in enumerate(model.encoding.names)} | {None: NO_REASON}
        run.reasons = np.array([[positions.get(name, NOT_A_CLASS) for name in row[::stride]] for row in because])
        if has_details:
            run.points = np.array([[points or 0 for points in row[2::3]] for row in because], dtype=np.int64)
            texts = np.array([list(row[1::3]) for row in because], dtype=object)
            run.reasons[_are_other_values(model, rows, run.reasons, texts)] = NOT_A_CLASS
    return run


def _are_other_values(model: Model, rows: Frame, positions: Array, texts: Array) -> Array:
    """Return whether each reason's text is not its row's value. An engine may spell a number with fewer digits."""
    rows = model.encoding.completed(rows)
    is_other = np.zeros(positions.shape, dtype=bool)
    for at in np.unique(positions[positions >= 0]).tolist():
        column = model.encoding.columns[at]
        is_here = positions == at
        held = column.numbers(rows[column.name][np.nonzero(is_here)[0]]).clip(-MAX_CUT, MAX_CUT)
        spelt = column.numbers(texts[is_here]).clip(-MAX_CUT, MAX_CUT)
        is_other[is_here] = ~np.isclose(held, spelt, rtol=1e-13, atol=1e-300, equal_nan=True)
    return is_other
