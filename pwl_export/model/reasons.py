"""Which columns push a row towards a class."""

from typing import TYPE_CHECKING

import numpy as np

from pwl_export.errors import require
from pwl_export.model.limits import MAX_REASONS, Array, check_integer

if TYPE_CHECKING:
    from pwl_export.model.model import Model

NO_REASON = -1


def has_reasons(model: "Model") -> bool:
    return model.rule.has_pushes and not model.layers


def check_reasons(model: "Model", count: int) -> None:
    check_integer(count, "the number of reasons", 1, MAX_REASONS)
    require(
        has_reasons(model),
        f"this {model.method} model's scores are no sums over its columns, so it has no reasons; "
        "train with --method scorecard or --method forest",
    )


def signed_owners(model: "Model", target: int) -> list[tuple[int, int]]:
    """Whose pushes count towards the class, and with which sign. Of two classes, what lowers one raises the other."""
    return [(target, 1)] + [(1 - target, -1)] * (len(model.classes) == 2)


def contributions(model: "Model", numbers: Array, target: int) -> Array:
    """What each column adds to the class's score, or of two classes to its lead, shape (columns, rows)."""
    q, typical = model.rule_inputs(numbers), np.array([feature.fill for feature in model.encoding.features])
    found = np.zeros((len(model.encoding.columns), len(numbers)), dtype=np.int64)
    for owner, sign in signed_owners(model, target):
        np.add.at(found, model.encoding.sources, sign * model.rule.pushes(q, owner, typical))
    return found


def reasons(model: "Model", numbers: Array, count: int) -> Array:
    """The positions of the columns that push furthest, shape (rows, count), with `NO_REASON` where too few do."""
    check_reasons(model, count)
    targets = model.decide(numbers).winner if model.focus is None else np.full(len(numbers), model.focus)
    if model.encoding.missing == "reject":
        targets[model.has_missing(numbers)] = -1
    pushes = np.zeros((len(model.encoding.columns) + count, len(numbers)), dtype=np.int64)
    for target in np.unique(targets[targets >= 0]).tolist():
        pushes[:-count, targets == target] = contributions(model, numbers[targets == target], target)
    strongest = np.argsort(-pushes, axis=0, kind="stable")[:count]
    return np.where(np.take_along_axis(pushes, strongest, axis=0) > 0, strongest, NO_REASON).T
