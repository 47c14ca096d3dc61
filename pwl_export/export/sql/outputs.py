"""The columns that a query adds."""

from functools import partial

from pwl_export.errors import require
from pwl_export.export.names import slug
from pwl_export.export.sql.dialects.grammar import Grammar
from pwl_export.export.sql.features import rule_inputs
from pwl_export.export.sql.reasons import strongest
from pwl_export.export.sql.rules import RULES
from pwl_export.export.sql.stages import Scope, Value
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
    unless = dialect.unless if scope.shares_values else partial(Grammar.unless, dialect)  # an expression is a CASE
    unscored = [f"{doubt} = 1" for doubt in doubts.unscored]
    unsure = [f"{found.margin} < {model.min_margin}"] if model.min_margin and found.margin else []
    unfamiliar = [f"{doubt} = 1" for doubt in doubts.unfamiliar]
    unsure += unfamiliar
    results = [Value("prediction", unless(unscored + unsure, found.label))]
    for extra in extras:
        withheld = unscored + unfamiliar if extra == "proba" and model.withholds_probabilities else unscored
        results += [Value(name, unless(withheld, sql)) for name, sql in added[extra]]
    because, more = strongest(model, found, reasons, scope) if reasons else ([], [])
    unexplained = unscored + unsure if model.focus is None else unscored
    results += [Value(f"reason_{at}", unless(unexplained, sql)) for at, sql in enumerate(because, 1)]
    return results, [*found.reads, *more, *doubts.unscored, *doubts.unfamiliar]
