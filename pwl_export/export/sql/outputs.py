"""The columns that a query adds."""

from pwl_export.errors import require
from pwl_export.export.names import slug
from pwl_export.export.sql.features import rule_inputs
from pwl_export.export.sql.reasons import strongest
from pwl_export.export.sql.rules import RULES
from pwl_export.export.sql.stages import Scope, Value
from pwl_export.export.sql.syntax import case
from pwl_export.model import Model


def outputs(model: Model, scope: Scope, extras: list[str], reasons: int = 0) -> tuple[list[Value], list[str]]:
    """The prediction, then the `extras` ("scores", "margin" and "proba"), then the `reasons`.

    It also gives the values that they read.
    """
    require(model.has_scores or "scores" not in extras, "a tree has no class scores")
    inputs, doubts = rule_inputs(model, scope)
    found = RULES.of(model.rule)(model, model.rule, inputs, extras, scope)

    names = [slug(label, c).lower() for c, label in enumerate(model.classes)]
    dialect = scope.dialect
    scores = [dialect.weighed(sql, dialect.integer) for sql in found.scores]
    added = {
        "scores": [(f"score_{name}", sql) for name, sql in zip(names, scores, strict=False)],
        "margin": [
            ("margin", dialect.weighed(found.margin, dialect.big_integer if model.has_scores else dialect.integer))
        ],
        "proba": [(f"proba_{name}", sql) for name, sql in zip(names, found.shares, strict=False)],
    }
    if_unscored = [(f"{doubt} = 1", "NULL") for doubt in doubts.unscored]
    if_unsure = [(f"{found.margin} < {model.min_margin}", "NULL")] if model.min_margin and found.margin else []
    if_unfamiliar = [(f"{doubt} = 1", "NULL") for doubt in doubts.unfamiliar]
    if_unsure += if_unfamiliar
    results = [Value("prediction", case(if_unscored + if_unsure, found.label))]
    for extra in extras:
        is_withheld = extra == "proba" and model.withholds_probabilities
        if_null = if_unscored + if_unfamiliar if is_withheld else if_unscored
        results += [Value(name, case(if_null, sql)) for name, sql in added[extra]]
    because, more = strongest(model, found, reasons, scope) if reasons else ([], [])
    if_no_reason = if_unscored + if_unsure if model.focus is None else if_unscored
    results += [Value(f"reason_{at}", case(if_no_reason, sql)) for at, sql in enumerate(because, 1)]
    return results, [*found.reads, *more, *doubts.unscored, *doubts.unfamiliar]
