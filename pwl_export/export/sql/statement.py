"""Putting a model's SQL together."""

import json
import re
from typing import Any

from pwl_export.errors import notify, require
from pwl_export.export.sql.dialects import Dialect, find_dialect
from pwl_export.export.sql.form import Form
from pwl_export.export.sql.outputs import outputs
from pwl_export.export.sql.query import Query, check_model, sizes
from pwl_export.export.sql.stages import Scope, Value
from pwl_export.export.sql.syntax import lay_out
from pwl_export.export.templating import render
from pwl_export.model import Label, Model


def export_sql(
    model: Model,
    dialect: str,
    form: Form,
    table: str = "data",
    schema: str | None = None,
    catalog: str | None = None,
    view: str | None = None,
    expression: bool = False,
) -> str:
    """Return the query, or the expression. The public `to_sql` describes the options."""
    engine, table = find_dialect(dialect).for_table(table)
    if expression:
        is_plain = form == Form() and (schema, catalog, view) == (None,) * 3
        require(is_plain, "an expression is the prediction alone; the other options need the query")
        return _expression(model, engine)
    options = place_options(engine, table, schema, catalog, view)
    query = Query(model, engine, form, table)
    if form.keep is not None:
        options["keep"] = list(form.keep)
    options |= {
        name: getattr(form, name) for name in ("reasons", "reason_details", "fingerprint") if getattr(form, name)
    }
    banner = render(
        "sql/banner.sql.j2",
        model=model,
        dialect=engine,
        options=options | {"extras": form.extras},
        view=view and engine.replacing_view(engine.table(view, schema, catalog)),
        prediction=query.results[0].name,
        legend=_legend(model, query.results, form.extras),
    )
    return query.checked(banner + query.over(engine.table(table, schema, catalog)), bool(view))


def place_options(
    dialect: Dialect, table: str, schema: str | None, catalog: str | None, view: str | None
) -> dict[str, Any]:
    """Check the names of the table and the view, and return them as an export's opening comment records them."""
    if "." in table and schema is None:
        notify(f"{table!r} is taken as one name; to qualify a table, use --schema and --catalog")
    require((view or "").lower() != table.lower(), f"the view would be named like the table {table!r} that it reads")
    options = {"dialect": dialect.name, "table": table, "schema": schema, "catalog": catalog, "view": view}
    return {name: value for name, value in options.items() if value}


def _expression(model: Model, dialect: Dialect) -> str:
    check_model(model, dialect)
    inlined, options = Scope(dialect.for_expression()), {"dialect": dialect.name, "expression": True}
    case = inlined.check(outputs(model, inlined, Form())[0][0].sql)
    expression = render("sql/expression.sql.j2", case=case, options=options, model=model, lay_out=lay_out)
    for needed, allowed, what in sizes(expression, dialect):
        require(needed <= allowed, f"{dialect.title} takes {allowed:,} {what}; export the query, without --expression")
    return expression


def read_options(sql: str) -> dict[str, Any] | None:
    """The options that an export records in its opening comment, if that is still there."""
    found = re.search(r"^(?:-- pwl-export|CASE /\* .* pwl-export [\w.]+) (\{.*\})", sql, re.MULTILINE)
    try:
        return json.loads(found[1]) if found else None
    except ValueError:
        return None


def _legend(model: Model, results: list[Value], extras: list[str]) -> dict[str, Label]:
    """The class of each added column, where its name does not make that plain. The caller is told too."""
    owners = [label for extra in extras for label in ([None] if extra == "margin" else model.classes)]
    legend = {result.name: label for result, label in zip(results[1:], owners, strict=False) if label is not None}
    if all(name.partition("_")[2] == re.sub("[ .-]", "_", str(label)).lower() for name, label in legend.items()):
        return {}
    notify("in the query, " + ", ".join(f"{name} is for {label!r}" for name, label in legend.items()))
    return legend
