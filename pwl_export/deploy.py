"""The exports that need more than one back end's text: SQL with its self-test, a dbt model and a firmware library."""

import os
from collections.abc import Sequence
from pathlib import Path

from pwl_export.errors import require
from pwl_export.export.packages import firmware
from pwl_export.export.packages.dbt import monitor_paths, project_files
from pwl_export.export.sql import Form, export_sql
from pwl_export.export.sql.dialects import Dialect, find_dialect
from pwl_export.export.sql.monitor import export_monitor
from pwl_export.export.sql.query import check_model
from pwl_export.export.sql.self_test import monitor_self_test
from pwl_export.export.sql.self_test import self_test as self_test_query
from pwl_export.files import STANDARD_STREAM, write_all
from pwl_export.folder import write_exports
from pwl_export.model import Frame, Model, as_model
from pwl_export.ownership import Kind, check_replaceable


def to_sql(
    model: Model,
    dialect: str = "sqlite",
    *,
    table: str = "data",
    schema: str | None = None,
    catalog: str | None = None,
    keep: Sequence[str] | None = None,
    view: str | None = None,
    column: str | None = None,
    scores: bool = False,
    margin: bool = False,
    proba: bool = False,
    reasons: int = 0,
    reason_details: bool = False,
    fingerprint: bool = False,
    expression: bool = False,
    monitor: bool = False,
    self_test: bool = False,
) -> str:
    """Return a SELECT that gives each row of a table the column `prediction`.

    model : Model or fitted estimator
    dialect : str
        The engine, such as "sqlite", "duckdb" or "postgres".
    table, schema, catalog : str
        The parts of the name of the table to score.
    keep : list of str or None
        The table's own columns to pass through. None passes them all.
    view : str or None
        Make the query a view of this name, which replaces any earlier one.
    column : str or None
        Another name for `prediction`.
    scores, margin, proba : bool
        Add each class's score, the winner's lead, and each class's probability.
    reasons : int
        Add this many columns, which name the columns that push a row furthest.
    reason_details : bool
        Follow each reason with the row's value there, and the points that it adds.
    fingerprint : bool
        Add the column `model_fingerprint`.
    expression : bool
        Return one CASE expression instead of a query.
    monitor : bool
        Return a query that measures the table's drift from training instead, with the columns `name` and `psi`.
    self_test : bool
        Return a query that needs no table, and counts the probe rows on which the engine differs from Python.
    """
    model = as_model(model)
    form = Form(keep, column, scores, margin, proba, reasons, reason_details, fingerprint)
    is_plain = form == Form() and not expression
    require(is_plain or not monitor, "the monitor has columns of its own, so it takes no option for others")
    if self_test:
        require(not expression, "a self-test checks the query, and cannot go with an expression")
        engine = find_dialect(dialect)
        probes = _probes(model, engine)
        return monitor_self_test(model, probes, engine) if monitor else self_test_query(model, probes, engine, form)
    if monitor:
        return export_monitor(model, dialect, table, schema, catalog, view)
    return export_sql(model, dialect, form, table, schema, catalog, view, expression)


def to_dbt(
    model: Model,
    out: str | os.PathLike[str],
    name: str = "model",
    *,
    dialect: str = "duckdb",
    table: str = "data",
    schema: str | None = None,
    catalog: str | None = None,
    keep: Sequence[str] | None = None,
    column: str | None = None,
    scores: bool = False,
    margin: bool = False,
    proba: bool = False,
    reasons: int = 0,
    reason_details: bool = False,
    fingerprint: bool = False,
    monitor: bool = False,
    force: bool = False,
) -> None:
    """Write a dbt model, its description and its self-test into a dbt project.

    model : Model or fitted estimator
    out : path
        The project's folder.
    name : str
        The name of the dbt model.
    dialect, table, schema, catalog, keep, column, scores, margin, proba, reasons, reason_details, fingerprint
        These are as in `to_sql`. The table is a `ref` or, with a schema, a `source`.
    monitor : bool
        Add a model of the table's drift from training, and a test that fails where that is large.
    force : bool
        Replace files that pwl-export did not write.
    """
    require(out is not STANDARD_STREAM, "a dbt model is several files, so --out must be a folder")
    model = as_model(model)
    engine = find_dialect(dialect)
    form = Form(keep, column, scores, margin, proba, reasons, reason_details, fingerprint)
    files = project_files(model, _probes(model, engine), name, engine, form, table, schema, catalog, monitor)
    write_exports(Path(out), files, force, outdated=monitor_paths(name))


def to_arduino(
    model: Model, out: str | os.PathLike[str], name: str = "model", *, optimize: str | None = None, force: bool = False
) -> None:
    """Write the C header as a library for Arduino, PlatformIO and ESP-IDF.

    model : Model or fitted estimator
    out : path
        A folder, or a file whose name ends in .zip.
    name : str
        The name of the library, and the prefix of its functions.
    optimize : "size", "speed" or None
        What the header favours, as in `to_c`.
    force : bool
        Replace files that pwl-export did not write.
    """
    path = out if isinstance(out, Path) else Path(out)
    files = firmware.library_files(as_model(model), name, optimize=optimize)
    if path is STANDARD_STREAM or path.suffix.lower() == ".zip":
        check_replaceable(path, Kind.EXPORT, force)
        write_all({path: firmware.zipped(files, name)})
    else:
        write_exports(path, files, force, outdated=firmware.SKETCHES)


def _probes(model: Model, engine: Dialect) -> Frame:
    """Return the rows of a self-test, or refuse a model that has no SQL."""
    from pwl_export.verify.probes import probe_rows  # it loads the runtimes and drivers, which a query does not need

    check_model(model, engine)
    return probe_rows(model)
