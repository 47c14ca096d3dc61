"""Putting a model's SQL together."""

import json
import re
from collections import Counter
from typing import Any

from pwl_export.errors import notify, require
from pwl_export.export.names import Namespace
from pwl_export.export.sql import scores, tree
from pwl_export.export.sql.dialects import Dialect, find_dialect
from pwl_export.export.sql.features import plane_inputs
from pwl_export.export.sql.stages import Inlined, Scope, Stage, Staged
from pwl_export.export.sql.syntax import case, lay_out, total
from pwl_export.export.templating import render
from pwl_export.model import Model, Tree, as_model


def to_sql(model: Model, dialect: str = "sqlite", *, table: str = "data", expression: bool = False) -> str:
    """A SELECT over `table` that adds the column `prediction`, or with `expression` a lone CASE."""
    model = as_model(model)
    engine = find_dialect(dialect)
    _check_names(model, engine)
    options: dict[str, Any] = {"dialect": dialect, "expression": expression}
    context = {"model": model, "dialect": engine, "lay_out": lay_out, "options": options}
    if expression:
        inlined = Inlined()
        return render("sql/expression.sql.j2", case=inlined.check(_prediction(model, engine, inlined)), **context)

    output = Namespace(model.features).claim("prediction")
    if output != "prediction":
        notify(f"a feature is named 'prediction', so the query calls its result {output!r}")
    options |= {"table": table, "output": output}
    scope = Staged([*model.features, table])
    prediction = _prediction(model, engine, scope)
    stages = scope.finish([prediction])
    _check_stages(stages, engine)
    source = engine.identifier(table)
    return render(f"sql/{engine.carry}.sql.j2", stages=stages, prediction=prediction, source=source, **context)


def read_options(sql: str) -> dict[str, Any] | None:
    """The options that an export records in its opening comment, if that is still there."""
    found = re.search(r"pwl-export (\{.*\})", sql)
    try:
        return json.loads(found[1]) if found else None
    except ValueError:
        return None


def _prediction(model: Model, dialect: Dialect, scope: Scope) -> str:
    inputs, has_gap = plane_inputs(model, dialect, scope)
    sums = [
        scope.check(total(((row[at], value) for at, value in inputs.items()), bias))
        for row, bias in zip(model.planes.weights.tolist(), model.planes.biases.tolist(), strict=True)
    ]
    labels = [dialect.literal(label) for label in model.classes]
    rejections = [has_gap] if has_gap else []
    if isinstance(model.rule, Tree):
        label = tree.walk(model.rule, sums, labels, model.min_margin, dialect, scope)
    else:
        by_class = scores.class_scores(model, model.rule, sums, dialect, scope)
        label = scores.winner(by_class, labels, dialect)
        if model.min_margin:
            rejections.append(f"{scores.margin(by_class, dialect, scope)} < {model.min_margin}")
    return case([(test, "NULL") for test in rejections], label) if rejections else label


def _check_names(model: Model, dialect: Dialect) -> None:
    if dialect.folds_case:
        counts = Counter(name.encode().lower() for name in model.features)  # these engines fold ASCII alone
        alike = [repr(name) for name in model.features if counts[name.encode().lower()] > 1]
        require(not alike, f"{dialect.title} cannot tell the columns {' and '.join(alike[:2])} apart; rename one")


def _check_stages(stages: list[Stage], dialect: Dialect) -> None:
    width = max(len(stage.values) + len(stage.kept) for stage in stages)
    require(
        width <= dialect.max_columns,
        f"this model needs {width:,} columns in one SELECT and {dialect.title} takes {dialect.max_columns:,}; "
        "train a smaller one, or use the ONNX export",
    )
    require(
        len(stages) <= dialect.max_stages,
        f"this model needs {len(stages)} chained SELECTs and {dialect.title} takes {dialect.max_stages}; "
        "train one whose tree shares fewer nodes, or use the ONNX export",
    )
