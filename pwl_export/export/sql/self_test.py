"""A query that carries its own rows and Python's answers to them, and counts where the engine differs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pwl_export.export.names import Namespace
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.form import Form
from pwl_export.export.sql.monitor import Monitor
from pwl_export.export.sql.query import Query, sizes
from pwl_export.export.sql.syntax import SPACE, any_of, case, lay_out, listed
from pwl_export.export.templating import render
from pwl_export.model import Answers, Frame, Model
from pwl_export.model.baseline import stability
from pwl_export.model.dates import spelt_dates
from pwl_export.model.limits import Array
from pwl_export.model.reasons import NO_REASON, reasons_and_points

_FEWEST_ROWS, _MOST_ROWS, _CELLS = 50, 200, 2_000
_ROWS_IF_CROWDED = 10
_ORDINARY = 1e-200, 1e200  # not every engine can read a literal beyond these
_TOLERANCE = "1e-6"  # for a probability


def self_test(model: Model, probes: Frame, dialect: Dialect, form: Form) -> str:
    """It compares the scores too, where there is room, since a wrong sum need not change a class.

    It holds fewer rows where the usual number would pass the engine's limit on a statement.
    """
    form = replace(form, scores=form.scores or (model.has_scores and 3 * len(model.classes) < dialect.max_results))
    dialect = dialect.for_own_table()
    form = replace(form, fingerprint=False)
    count = 1 + (form.scores + form.proba) * len(model.classes) + form.margin
    count += form.reasons * (3 if form.reason_details else 1)
    names = Namespace(model.features)
    wanted = [names.claim(f"pwl_wanted{at}") for at in range(count)]
    query = Query(model, dialect, replace(form, keep=wanted, column=None), "pwl_probes")
    usual = int(np.clip(_CELLS // len(model.used_inputs), _FEWEST_ROWS, _MOST_ROWS))
    for size in (usual, usual // 2, _ROWS_IF_CROWDED):
        statement = _statement(model, _some(model, probes, size), dialect, form, query, wanted)
        if all(needed <= allowed for needed, allowed, _ in sizes(statement, dialect)):
            break
    return query.checked(statement)


def monitor_self_test(model: Model, probes: Frame, dialect: Dialect) -> str:
    """The same for the drift query, where each figure that differs or is absent is a mismatch."""
    dialect = dialect.for_own_table()
    monitor = Monitor(model, dialect, "pwl_probes")
    rows = _some(model, probes, _FEWEST_ROWS)
    table = {model.features[at]: _cells(rows[model.features[at]], dialect) for at in model.used_inputs}
    figures = [
        (dialect.label(name), dialect.literal(psi)) for name, psi in stability(model, model.chunks(rows)).items()
    ]
    statement = render(
        "sql/monitor_self_test.sql.j2",
        model=model,
        dialect=dialect,
        options={"dialect": dialect.name, "self_test": True},
        names=list(map(dialect.alias, table)),
        rows=list(zip(*table.values(), strict=True)),
        query=monitor.over("pwl_probes"),
        figures=len(figures),
        wanted=case(figures, "NULL", dialect.identifier("name")),
        tolerance=_TOLERANCE,
        lay_out=lay_out,
        listed=listed,
    )
    return monitor.checked(statement)


def _statement(model: Model, rows: Frame, dialect: Dialect, form: Form, query: Query, wanted: list[str]) -> str:
    """`wanted` names the columns that hold Python's answers."""
    inputs = {model.features[at]: _cells(rows[model.features[at]], dialect) for at in model.used_inputs}
    answers = _answers(model, rows, dialect, form)
    tests = []
    for result, name, (_, is_real) in zip(query.results, wanted, answers, strict=True):
        if re.fullmatch(r"reason_\d+_value", result.name):  # each engine spells a value in its own way
            continue
        got, want = dialect.identifier(result.name), dialect.identifier(name)
        is_other = f"ABS({got} - {want}) > {_TOLERANCE}" if is_real else f"{got} <> {want}"
        tests.append(f"({got} IS NULL) <> ({want} IS NULL){SPACE}OR {is_other}")
    table = inputs | {name: cells for name, (cells, _) in zip(wanted, answers, strict=True)}
    context = {"model": model, "dialect": dialect, "options": {"dialect": dialect.name, "self_test": True}}
    return render(
        "sql/self_test.sql.j2",
        names=list(map(dialect.alias, table)),
        rows=list(zip(*table.values(), strict=True)),
        query=query.over("pwl_probes"),
        differs=any_of(tests),
        lay_out=lay_out,
        listed=listed,
        **context,
    )


def _some(model: Model, probes: Frame, count: int) -> Frame:
    """An even spread, with dates spelt out."""
    is_ordinary = np.ones(len(probes), dtype=bool)
    for magnitudes in (np.abs(probes[name]) for name in probes.columns if probes[name].dtype != object):
        is_ordinary &= ~((magnitudes > _ORDINARY[1]) | ((magnitudes > 0) & (magnitudes < _ORDINARY[0])))
    rows = probes.take(np.flatnonzero(is_ordinary)[np.linspace(0, is_ordinary.sum() - 1, count).astype(int)])
    return with_spelt_dates(model, rows)


def with_spelt_dates(model: Model, rows: Frame) -> Frame:
    dates = {column.name for column in model.encoding.columns if column.is_date}
    return Frame({name: spelt_dates(rows[name]) if name in dates else rows[name] for name in rows.columns})


def _cells(values: Array, dialect: Dialect) -> list[str]:
    if values.dtype == object:
        return [dialect.null(dialect.text_type) if one is None else dialect.label(one) for one in values]
    missing = dialect.null(dialect.double)
    return [missing if np.isnan(one) else f"CAST({dialect.cut(one)} AS {dialect.double})" for one in values.tolist()]


def _answers(model: Model, rows: Frame, dialect: Dialect, form: Form) -> list[tuple[list[str], bool]]:
    """For each result column, what Python gives each row, and whether that is a probability."""
    chunks = list(model.chunks(rows))
    found, numbers = Answers.concatenate(model.decide(chunk, True) for chunk in chunks), np.vstack(chunks)
    is_refused = model.has_missing(numbers) & (model.encoding.missing == "reject")

    def named(indices: Array, labels: Sequence[Any], nothing: int) -> tuple[list[str], bool]:
        return ["NULL" if at == nothing else dialect.label(labels[at]) for at in indices.tolist()], False

    def spelt(values: Any, is_real: bool = False) -> tuple[list[str], bool]:
        cells = (f"{one:.9e}" if is_real else str(int(one)) for one in np.nan_to_num(values).tolist())
        are_null = is_refused | np.isnan(values)
        return ["NULL" if is_null else cell for cell, is_null in zip(cells, are_null, strict=True)], is_real

    columns = [named(found.winner, model.classes, -1)]
    columns += [spelt(own) for own in found.scores] if form.scores and found.scores is not None else []
    columns += [spelt(found.margin)] if form.margin else []
    columns += [spelt(own, True) for own in model.probabilities(numbers).T] if form.proba else []
    if form.reasons:
        positions, points = reasons_and_points(model, numbers, form.reasons)
        for own, own_points in zip(positions.T, points.T, strict=True):
            columns.append(named(own, model.encoding.names, NO_REASON))
            if form.reason_details:
                columns += [spelt(np.where(own == NO_REASON, np.nan, own_points))] * 2
    return columns
