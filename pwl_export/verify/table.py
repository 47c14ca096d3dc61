"""Scoring the user's own table where it stands. It is only read, and Python scores the values that it holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pwl_export.databases import ENGINES
from pwl_export.errors import ExportFailed, InputError, Unavailable, require
from pwl_export.export.sql.dialects import DIALECTS, Dialect
from pwl_export.export.sql.form import Form
from pwl_export.export.sql.query import Query
from pwl_export.export.sql.syntax import case, lay_out, listed
from pwl_export.model import Column, Model
from pwl_export.model.frame import counted
from pwl_export.model.limits import Array
from pwl_export.verify.runs import Outcome, Unreadable, typed_rows
from pwl_export.verify.sql import answers

_MOST_ROWS = 1_000_000
_BITS = {"\0": 0, "\1": 1}  # the text of MySQL's BIT

_Records = Sequence[Sequence[Any]]


def run_on_table(engine: str, model: Model, place: dict[str, Any], url: str | None, proba: bool) -> Outcome:
    """`place` has the table, schema and catalog."""
    dialect = DIALECTS[engine]
    table = place["table"]
    source = dialect.table(table, place["schema"], place["catalog"])
    form = Form([model.features[at] for at in model.used_inputs], scores=model.has_scores, proba=proba)
    query = Query(model, dialect, form, table)
    scored = f"(\n{query.checked(query.over(source))})"
    cells = [sql for at in model.used_inputs for sql in _cell_queries(model, at, dialect)]
    results = [dialect.identifier(result.name) for result in query.results]

    def fetch(values: list[str], rows: str, most: int = _MOST_ROWS) -> tuple[str, _Records]:
        with ENGINES[engine](url) as database:
            records = database.fetch(f"SELECT {lay_out(listed(values), 0)} FROM {rows} AS pwl_table LIMIT {most}")
        return f"{database.title}, table {table!r}", records

    try:
        fetch(["1"], source, 0)
    except ExportFailed as error:  # a misspelt name is no fault of the export
        raise Unavailable(f"the table {table!r} cannot be read: {error}") from None
    try:
        title, records = fetch(cells + results, scored)
    except ExportFailed:
        title, records = fetch(cells, source)
        is_unreadable, cause = _unreadable(model, _values(model, records))
        if not is_unreadable.any():
            raise
        return Outcome(title, [], unreadable=Unreadable(int(is_unreadable.sum()), len(records), cause, True))

    require(records, f"the table {table!r} has no rows")
    values = _values(model, records)
    is_unreadable, cause = _unreadable(model, values)
    given = [record[len(cells) :] for record in records]
    if classed := sum(given[row][0] is not None for row in np.flatnonzero(is_unreadable)):
        raise ExportFailed(f"the query gives a class to {counted(classed, 'row')} that cannot be read: {cause}")
    outcome = Outcome(title, [])
    if is_unreadable.any():
        outcome.unreadable = Unreadable(int(is_unreadable.sum()), len(records), cause, False)
    if len(readable := np.flatnonzero(~is_unreadable)):
        rows = typed_rows(model, {name: column[readable] for name, column in values.items()})
        outcome.runs.append(answers(model, rows, [given[row] for row in readable], form.extras))
    return outcome


def _cell_queries(model: Model, at: int, dialect: Dialect) -> list[str]:
    """Three views of a column, none of which can raise an error: its text, the engine's number, and the driver's value.

    A driver may show a 32-bit float by its short decimal, give an ENUM's position, or fail on an infinite date. So in
    place of a date's value, it is asked whether the column's type is a date.
    """
    column = model.encoding.columns[at]
    x = dialect.identifier(column.name)
    if column.is_date:
        return [dialect.text(dialect.date_text(x)), "NULL", dialect.holds_dates(x) or "NULL"]
    text = case([(dialect.holds_text(x), dialect.text(x))], "NULL")
    if column.is_text:
        return [text, "NULL", x]
    number = dialect.number_or_missing(x, bool(model.profile and model.profile.flags[at]))
    return [text, case([(dialect.holds_text(x), "NULL")], number), x]


def _values(model: Model, records: _Records) -> dict[str, Array]:
    values = {}
    for position, at in enumerate(model.used_inputs):
        column = model.encoding.columns[at]
        views = slice(3 * position, 3 * position + 3)
        values[column.name] = np.array([_value(column, *record[views]) for record in records], dtype=object)
    return values


def _value(column: Column, text: str | None, number: float | None, stored: Any) -> Any:
    if column.is_date:
        return float(text) if stored and text in ("infinity", "-infinity") else text
    if text is not None:
        return _BITS.get(text, text)
    return number if isinstance(stored, float) and not column.is_text else stored


def _unreadable(model: Model, values: dict[str, Array]) -> tuple[Array, str]:
    """Which rows hold a value that Python refuses, and what it says of one."""
    causes: list[str] = []
    masks = []
    for at in model.used_inputs:
        column = model.encoding.columns[at]
        cells = values[column.name].tolist()
        refused = {}
        if _refusal(column, cells):
            refused = {cell: cause for cell in dict.fromkeys(cells) if (cause := _refusal(column, [cell]))}
        causes += refused.values()
        masks.append([cell in refused for cell in cells])
    return np.array(masks, dtype=bool).any(axis=0), causes[0] if causes else ""


def _refusal(column: Column, cells: list[Any]) -> str:
    try:
        column.numbers(np.array(cells, dtype=object))
    except InputError as error:
        return str(error)
    return ""
