"""The columns that a query adds."""

from pwl_export.errors import require
from pwl_export.export.names import slug
from pwl_export.export.sql import scores, tree
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.features import plane_inputs
from pwl_export.export.sql.stages import Scope, Value
from pwl_export.export.sql.syntax import case, total
from pwl_export.model import Model, Tree


def outputs(model: Model, dialect: Dialect, scope: Scope, extras: list[str]) -> list[Value]:
    """The prediction, then the `extras` asked for: "scores" and "margin"."""
    inputs, has_gap = plane_inputs(model, dialect, scope)
    sums = [
        scope.check(total(((row[at], value) for at, value in inputs.items()), bias))
        for row, bias in zip(model.planes.weights.tolist(), model.planes.biases.tolist(), strict=True)
    ]
    labels = [dialect.literal(label) for label in model.classes]

    def unless(rejections: list[str | None], sql: str) -> str:
        return case([(test, "NULL") for test in rejections if test], sql) if any(rejections) else sql

    if isinstance(model.rule, Tree):
        require(not extras, "a tree has no class scores, and so no margin between them")
        return [
            Value(
                "prediction", unless([has_gap], tree.walk(model.rule, sums, labels, model.min_margin, dialect, scope))
            )
        ]

    by_class = scores.class_scores(model, model.rule, sums, dialect, scope)
    margin = scores.margin(by_class, dialect, scope) if model.min_margin or "margin" in extras else ""
    is_unsure = f"{margin} < {model.min_margin}" if model.min_margin else None
    added = []
    if "scores" in extras:
        added += [(f"score_{slug(model.classes[c], c).lower()}", score) for c, score in enumerate(by_class)]
    if "margin" in extras:
        added.append(("margin", margin))
    prediction = Value("prediction", unless([has_gap, is_unsure], scores.winner(by_class, labels, dialect)))
    return [prediction, *(Value(name, unless([has_gap], sql)) for name, sql in added)]
