"""Choosing what to run where, and judging the outcome."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from pwl_export.databases import ENGINES, SERVERS
from pwl_export.errors import ExportFailed, InputError, Unavailable, notify, require
from pwl_export.export.c import to_c
from pwl_export.export.sql import read_options
from pwl_export.export.sql.monitor import export_monitor
from pwl_export.model import Frame, Model, as_model
from pwl_export.model.frame import listing
from pwl_export.model.limits import Array
from pwl_export.model.window import Recordings, Window, Windows
from pwl_export.verify import sql
from pwl_export.verify.compare import compare
from pwl_export.verify.probes import probe_rows
from pwl_export.verify.probes.rows import padded_rows
from pwl_export.verify.probes.signals import given_recordings, probe_signals
from pwl_export.verify.report import FAILED, NOT_RUN, PASSED, Report, Result
from pwl_export.verify.runs import Outcome, typed_rows
from pwl_export.verify.table import run_on_table
from pwl_export.verify.targets import TARGETS, default_export, default_targets

_EXAMPLES = 3
_FEW_WINDOWS, _MOST_SAMPLES = 100, 8_000_000  # the AVR's simulator is slow, and the others hold each window in full
_EXPORT_AGAIN = "; if an earlier release wrote this file, or it was edited, export it again"


def verify_exports(
    model: Model,
    X: Any = None,
    *,
    on: str | Sequence[str] | None = None,
    file: str | os.PathLike[str] | None = None,
    optimize: str | None = None,
    proba: bool = False,
    monitor: bool = False,
    url: str | None = None,
    table: str | None = None,
    schema: str | None = None,
    catalog: str | None = None,
) -> Report:
    """Run the model's exports on the rows of X and on probe rows, and compare with Python.

    `on` names the targets. `file` is an export made earlier, to check in place of a fresh one. `optimize` is as for
    `to_c`, and `proba` as for `to_onnx` and `to_sql`. `url` says where the one database among the targets is. With
    `table`, which `schema` and `catalog` qualify, that table's own rows are checked. With `monitor`, the query that
    measures drift is checked instead, on databases alone.
    """
    model = as_model(model)
    require(table or not (schema or catalog), "--schema and --catalog qualify --table")
    exports = exports_to_check(model, on, file, optimize, proba)
    databases = [name for name in exports if name in ENGINES]
    if monitor:
        require(not (file or optimize or proba or table), "--monitor goes only with DATA, --on and --url")
        require(not on or len(databases) == len(exports), "the monitor is SQL, so --on must name databases")
        require(databases, "a window model has no SQL")
        exports = {name: export_monitor(model, name).encode() for name in databases}
    servers = [name for name in databases if name in SERVERS] or databases
    require(len(servers) == 1 or not (url or table), "--url and --table are for one database; name it with --on")
    if not table:
        report = verify_contents(model, X, exports, {servers[0]: url} if url else {}, proba)
        return Report([_with_remedy(result) for result in report.results]) if file else report
    require(X is None and not file and len(exports) == 1, "--table checks a fresh query on that table alone")
    place = {"table": table, "schema": schema, "catalog": catalog}
    return Report([_judge(model, servers[0], partial(run_on_table, servers[0], model, place, url, proba), 0)])


def exports_to_check(
    model: Model, on: str | Sequence[str] | None, file: str | os.PathLike[str] | None, optimize: str | None, proba: bool
) -> dict[str, bytes | None]:
    """Return the export for each target that these options of `verify_exports` name. None stands for a fresh one."""
    targets = [name.strip() for name in on.split(",")] if isinstance(on, str) else list(on or ())
    unknown = [name for name in targets if name not in TARGETS]
    require(not unknown, f"there is no target {listing(unknown)}; choose from {', '.join(TARGETS)}")
    require(
        not file or not (optimize or proba), "--optimize and --proba shape a fresh export, and cannot go with --file"
    )
    if proba:
        model.calibrated()
    exports = _given_file(Path(file), targets) if file else dict.fromkeys(targets or default_targets(model))
    if optimize:
        exports |= {name: to_c(model, optimize=optimize).encode() for name in exports if TARGETS[name].takes == "c"}
    return exports


def verify_contents(
    model: Model,
    X: Any,
    exports: Mapping[str, bytes | None],
    urls: Mapping[str, str] = {},
    proba: bool = False,
    make_probes: Callable[[Model], Frame] = probe_rows,
    has_spare_core: bool = False,
) -> Report:
    """Check, on each target, the given export or else a fresh one. `make_probes` is for a model without a window.

    On a spare core, the header is compiled and run while the other targets are checked.
    """
    rows_for = _signals(model, model.window, X) if model.window else _rows(model, X, make_probes(model))

    def run(name: str, export: bytes | None) -> Outcome:
        export = default_export(model, TARGETS[name].takes, proba=proba) if export is None else export
        require(not model.window or name not in ENGINES, "a window model has no SQL")
        rows = rows_for(name)[0]
        return (
            sql.run(name, model, export, rows, urls[name]) if name in urls else TARGETS[name].run(model, export, rows)
        )

    def remark(export: bytes | None) -> str:
        is_own = export is None or model.fingerprint.encode() in export
        return "" if is_own else "; the file lacks this model's fingerprint, so it may be from another model"

    def result_of(name: str) -> Result:
        return _judge(model, name, partial(run, name, exports[name]), rows_for(name)[1], remark(exports[name]))

    if not (has_spare_core and "c" in exports):
        return Report(list(map(result_of, exports)))
    with ThreadPoolExecutor(1) as thread:
        compiled = thread.submit(copy_context().run, result_of, "c")
        results = {name: result_of(name) for name in exports if name != "c"}
    return Report([compiled.result() if name == "c" else results[name] for name in exports])


def _rows(model: Model, X: Any, probes: Frame) -> Callable[[str], tuple[Any, int]]:
    """For each target, the rows to run and how many of the last are probes."""
    # A graph can only look words up, so it has only the usual paddings.
    more = Frame.concatenate([probes, padded_rows(model, probes)])
    given = [] if X is None else [typed_rows(model, X)]

    @cache
    def rows_for(name: str) -> tuple[Frame, int]:
        made_up = more if name in ENGINES else probes
        return Frame.concatenate([*given, made_up]), len(made_up)

    return rows_for


def _signals(model: Model, window: Window, X: Any) -> Callable[[str], tuple[Any, int]]:
    """Likewise for windows."""

    def cut(recordings: list[Array]) -> Windows:
        return Recordings.of(window.names, recordings).windows(window.length, window.hop)

    @cache
    def given(most: int) -> list[Array]:
        return [] if X is None else given_recordings(window, X, most)

    @cache
    def rows_for(name: str) -> tuple[Windows, int]:
        some = given(_FEW_WINDOWS if name == "avr" else most)
        checked, total = len(cut(some)), len(cut(given(sys.maxsize)))
        if checked < total:
            notify(f"to save time, only {checked:,} of the {total:,} windows are run, from the recordings' starts")
        return cut(some + probes), len(cut(probes))

    probes = probe_signals(model, window, cut(given(_FEW_WINDOWS))[:])
    most = max(_FEW_WINDOWS, _MOST_SAMPLES // (max(window.length, window.hop) * len(window.channels)))
    return rows_for


def _with_remedy(result: Result) -> Result:
    """Say what to do about a given file that fails."""
    return replace(result, detail=result.detail + _EXPORT_AGAIN) if result.status == FAILED else result


def _given_file(path: Path, targets: list[str]) -> dict[str, bytes | None]:
    content = path.read_bytes()
    kind = {".h": "c", ".hpp": "c", ".onnx": "onnx"}.get(path.suffix.lower())
    kind = kind or str((read_options(content.decode("utf-8-sig", errors="replace")) or {}).get("dialect"))
    require(kind in TARGETS or targets, f"{path} does not say which engine it is for; name one with --on")
    misfits = [name for name in targets if kind in TARGETS and TARGETS[name].takes != kind]
    require(not misfits, f"{path} is an export for {kind}, which cannot run on {listing(misfits)}")
    return dict.fromkeys(targets or [kind], content)


def _judge(model: Model, name: str, run: Callable[[], Outcome], probes: int, if_failed: str = "") -> Result:
    try:
        outcome = run()
        result = _compared(model, name, outcome, probes)
    except (Unavailable, InputError) as error:  # the latter when the model passes the engine's limits
        return Result(name, NOT_RUN, str(error))
    except ExportFailed as error:
        return Result(name, FAILED, " ".join(str(error).split())[:500] + if_failed)
    if unreadable := outcome.unreadable:
        effect = "which stops the query" if unreadable.stops_query else "and gets no class"
        detail = f"{result.detail}; {unreadable.cause}, {effect}"
        return replace(result, status=FAILED, detail=detail, rows=unreadable.of_rows, unreadable=unreadable.rows)
    return replace(result, detail=result.detail + if_failed) if result.status == FAILED else result


def _compared(model: Model, name: str, outcome: Outcome, probes: int) -> Result:
    if outcome.whole_rows:
        probes += outcome.own_rows
        return Result(name, PASSED, outcome.engine, outcome.whole_rows - probes, probes)
    if not outcome.runs:
        return Result(name, PASSED, outcome.engine, probes=outcome.own_rows)
    differences, examples = zip(*(compare(model, one) for one in outcome.runs), strict=True)
    wrong = np.any(differences, axis=0)
    status = FAILED if wrong.any() else PASSED
    unit = "windows" if model.window else "rows"
    shown = [example for some in examples for example in some][:_EXAMPLES]
    rows = len(wrong) - probes
    return Result(name, status, outcome.engine, rows, probes, int(wrong.sum()), shown, outcome.costs, unit)
