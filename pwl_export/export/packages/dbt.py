"""A model's SQL as files for a dbt project."""

import json
import re
from collections.abc import Iterator

from pwl_export.errors import require
from pwl_export.export.names import check_name
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.form import Form
from pwl_export.export.sql.monitor import Monitor
from pwl_export.export.sql.query import Query, fits_a_view
from pwl_export.export.sql.self_test import monitor_self_test, self_test
from pwl_export.export.templating import quoted, render
from pwl_export.model import Frame, Model
from pwl_export.model.baseline import CHANCE_PSI, LARGE_PSI, watched_names

_SOURCE = "\0"  # which no name or label can hold
_ADDED_BY_DBT = 2_000  # room for the characters of its comments, and of the table's full name


def project_files(
    model: Model,
    probes: Frame,
    name: str,
    dialect: Dialect,
    form: Form,
    table: str = "data",
    schema: str | None = None,
    catalog: str | None = None,
    monitor: bool = False,
) -> dict[str, bytes]:
    """By their paths in the project. The table is a `ref` or, with a schema, a `source` that the files declare."""
    check_name(name)
    dialect, table = dialect.for_table(table)
    require(name.lower() != table.lower(), f"the dbt model would be named like its own input {table!r}; pass --name")
    dialect.table(table, schema, catalog)
    query = Query(model, dialect, form, table)
    source = f"{{{{ ref({table!a}) }}}}" if schema is None else f"{{{{ source('{name}_input', 'input') }}}}"
    columns = dict(zip((result.name for result in query.results), _descriptions(model, form), strict=True))
    context = {"name": name, "model": model, "dialect": dialect, "text": _yaml_text, "columns": columns}

    def dbt_model(selection: Query | Monitor) -> str:
        statement = selection.checked(selection.over(_SOURCE))
        is_table = not fits_a_view(statement + " " * _ADDED_BY_DBT, dialect)
        return render("dbt/model.sql.j2", is_table=is_table, **context) + _as_text(statement).replace(_SOURCE, source)

    texts = {
        f"models/{name}.sql": dbt_model(query),
        f"models/{name}.yml": render("dbt/model.yml.j2", table=table, schema=schema, catalog=catalog, **context),
        f"tests/{name}_self_test.sql": render(
            "dbt/test.sql.j2", query=_as_text(self_test(model, probes, dialect, form)), **context
        ),
    }
    if monitor:
        require(f"{name}_drift".lower() != table.lower(), f"the monitor would be named like its input {table!r}")
        answers = dialect.label(watched_names(model)[-1])
        watching = (
            dbt_model(Monitor(model, dialect, table)),
            render(
                "dbt/drift_test.sql.j2", source=source, large=LARGE_PSI, chance=CHANCE_PSI, answers=answers, **context
            ),
            render("dbt/test.sql.j2", query=_as_text(monitor_self_test(model, probes, dialect)), **context),
        )
        texts |= dict(zip(monitor_paths(name), watching, strict=True))
    return {path: text.encode() for path, text in texts.items()}


def monitor_paths(name: str) -> list[str]:
    """The paths of the drift query, of the test that fails on drift, and of the query's self-test."""
    return [f"models/{name}_drift.sql", f"tests/{name}_no_drift.sql", f"tests/{name}_drift_self_test.sql"]


def _descriptions(model: Model, form: Form) -> Iterator[str]:
    classes = list(map(quoted, model.classes))
    yield f"The class, which is one of {', '.join(classes)}. It is NULL for a row with none."
    yield from (f"The score of {one}. A higher score is more evidence." for one in classes * form.scores)
    yield from ["By how much the class leads."] * form.margin
    yield from (f"The probability of {one}." for one in classes * form.proba)
    towards = "its class" if model.focus is None else classes[model.focus]
    for at in range(1, form.reasons + 1):
        yield f"Number {at} of the columns that push the row furthest towards {towards}, or NULL if none is left."
        if form.reason_details:
            yield "The row's value in that column, as text."
            yield "The points that this value adds."
    if form.fingerprint:
        yield "The fingerprint of the model that scored the row."


def _as_text(text: str) -> str:
    """dbt would run what follows a brace as Jinja, and would turn a carriage return into a line feed."""
    return re.sub(r"\{(?=[{%#\r])|\r", lambda found: f"{{{{ '\\x{ord(found[0]):02x}' }}}}", text)


def _yaml_text(text: str) -> str:
    """JSON is YAML too, but for the pairs in which it writes the highest characters."""
    spelt = json.dumps(_as_text(text), ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in spelt)
