"""The few things that are done to what a step takes and gives, which is a pandas frame or a matrix."""

from typing import Any

import numpy as np

from pwl_export.model.cells import is_missing
from pwl_export.model.limits import Array

_TOLERANCE = 1e-10  # a library may add up a row in another order


def is_table(given: Any) -> bool:
    return (hasattr(given, "iloc") or type(given) is np.ndarray) and given.ndim == 2


def take(table: Any, rows: Array) -> Any:
    return table.iloc[rows].reset_index(drop=True) if hasattr(table, "iloc") else table[rows]


def column(table: Any, at: int) -> Array:
    return np.asarray(table.iloc[:, at] if hasattr(table, "iloc") else table[:, at])


def numbers(table: Any, at: int) -> Array | None:
    """Return a column as doubles, or None if it holds anything else."""
    values = column(table, at)
    if values.dtype == object:
        values = np.array([np.nan if is_missing(value) else value for value in values.tolist()])
    return values.astype(np.float64) if values.dtype.kind in "biuf" else None


def with_columns(table: Any, columns: dict[int, Array]) -> Any:
    """Return a copy with other values in some columns."""
    if hasattr(table, "iloc"):
        table = table.copy()
        for at, values in columns.items():
            table.isetitem(at, values)
        return table
    table = table.astype(np.result_type(table, *columns.values()))
    for at, values in columns.items():
        table[:, at] = values
    return table


def rolled(table: Any, at: int) -> Any:
    """Return a copy in which one column's values belong to other rows."""
    order = np.random.default_rng(at).permutation(len(table))
    return with_columns(table, {at: table.iloc[order, at].array if hasattr(table, "iloc") else table[order, at]})


def are_close(left: Array, right: Array) -> Array:
    with np.errstate(invalid="ignore"):
        sizes = np.abs(right[np.isfinite(right)])
        least = _TOLERANCE * np.median(sizes) if len(sizes) else 0
        return np.asarray(np.isclose(left, right, rtol=_TOLERANCE, atol=least, equal_nan=True))


def are_alike(table: Any, at: int, other: Any, other_at: int) -> bool:
    """Whether two columns hold the same values."""
    left, right = numbers(table, at), numbers(other, other_at)
    if left is not None and right is not None:
        return bool(are_close(left, right).all())
    pairs = zip(column(table, at).tolist(), column(other, other_at).tolist(), strict=True)
    return all(is_missing(a) == is_missing(b) and (is_missing(a) or a == b) for a, b in pairs)
