"""Which columns push a row towards a class."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pwl_export.errors import require
from pwl_export.model.dates import spelt_dates
from pwl_export.model.frame import Frame
from pwl_export.model.limits import MAX_REASONS, Array, check_integer

if TYPE_CHECKING:
    from pwl_export.model.model import Model

NO_REASON = -1


class Reasons(NamedTuple):
    """Arrays of shape (rows, count), with the strongest reason first. Where there is none, they hold None and 0."""

    columns: Array
    values: Array
    points: Array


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


def explained_owners(model: "Model") -> list[int]:
    """The classes whose pushes any row's reasons may need."""
    if model.focus is None:
        return list(range(len(model.classes)))
    return [owner for owner, _ in signed_owners(model, model.focus)]


def contributions(model: "Model", numbers: Array, target: int) -> Array:
    """What each column adds to the class's score, or of two classes to its lead, shape (columns, rows)."""
    q, typical = model.rule_inputs(numbers), np.array([feature.fill for feature in model.encoding.features])
    found = np.zeros((len(model.encoding.columns), len(numbers)), dtype=np.int64)
    for owner, sign in signed_owners(model, target):
        np.add.at(found, model.encoding.sources, sign * model.rule.pushes(q, owner, typical))
    return found


def reasons(model: "Model", numbers: Array, count: int) -> Array:
    """The positions of the columns that push furthest, shape (rows, count), with `NO_REASON` where too few do."""
    return reasons_and_points(model, numbers, count)[0]


def reason_details(model: "Model", X: Any, count: int) -> Reasons:
    """The reasons of rows as `Model.predict` takes them."""
    chunks = list(model.chunks(X))
    parts = [reasons_and_points(model, chunk, count) for chunk in chunks]
    positions, points = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if model.window:
        rows = Frame(dict(zip(model.encoding.names, np.vstack(chunks).T, strict=True)))
    else:
        rows = model.encoding.frame(X, model.used_columns)
    names = np.array([*model.encoding.names, None], dtype=object)
    return Reasons(names[positions], values_at(model, rows, positions), points)


def values_at(model: "Model", rows: Frame, positions: Array) -> Array:
    """Each row's values in the columns at these positions: text, a number, a spelt date, or None if it is missing."""
    rows = model.encoding.completed(rows)
    values = np.full(positions.shape, None)
    for at in np.unique(positions[positions != NO_REASON]).tolist():
        column = model.encoding.columns[at]
        is_here = positions == at
        cells = rows[column.name][np.nonzero(is_here)[0]]
        if column.text:
            values[is_here] = column.text.spell(cells)
        elif column.is_date:
            values[is_here] = spelt_dates(column.numbers(cells))
        else:
            values[is_here] = [None if np.isnan(number) else number for number in column.numbers(cells).tolist()]
    return values


def reasons_and_points(model: "Model", numbers: Array, count: int) -> tuple[Array, Array]:
    """What `reasons` gives, and by how much each of them pushes, which is 0 where there is none."""
    check_reasons(model, count)
    targets = model.decide(numbers).winner if model.focus is None else np.full(len(numbers), model.focus)
    if model.encoding.missing == "reject":
        targets[model.has_missing(numbers)] = -1
    pushes = np.zeros((len(model.encoding.columns) + count, len(numbers)), dtype=np.int64)
    for target in np.unique(targets[targets >= 0]).tolist():
        pushes[:-count, targets == target] = contributions(model, numbers[targets == target], target)
    strongest = np.argsort(-pushes, axis=0, kind="stable")[:count]
    points = np.take_along_axis(pushes, strongest, axis=0).clip(min=0)
    return np.where(points > 0, strongest, NO_REASON).T, points.T
