"""The user's rows: their columns under the source's names, and what each column holds."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.importing.ensemble import Known, columns_of
from pwl_export.model import Frame
from pwl_export.model.cells import as_numbers, is_missing
from pwl_export.model.frame import Names, as_array, column_keys, listing
from pwl_export.model.limits import Array


def spells_numbers(values: Array) -> bool:
    with suppress(InputError):
        return bool(len(as_numbers(values, "")))
    return False


def is_numeric(values: Array) -> bool:
    return values.dtype.kind in "biufmM" or all(
        isinstance(v, Number | np.bool_) or (isinstance(v, Hashable) and is_missing(v)) for v in values
    )


def declared_levels(column: Any) -> list[Any]:
    return (
        list(column.dtype.categories.tolist()) if hasattr(getattr(column.dtype, "categories", None), "tolist") else []
    )


def known_values(inputs: Any) -> list[Known]:
    if hasattr(inputs, "tocoo"):
        return [Known([], False, False)] * inputs.shape[1]
    found = []
    for at, values in enumerate(columns_of(inputs)):
        declared = declared_levels(inputs[inputs.columns[at]]) if hasattr(inputs, "columns") else []
        is_text = not is_numeric(values)
        distinct = {value for value in set(values[: None if is_text else 2_000].tolist()) if not is_missing(value)}
        found.append(Known(declared or sorted(distinct, key=str if is_text else None), is_text, bool(declared)))
    return found


def spelt_as(fitted: Sequence[str], names: Sequence[str]) -> list[str | None]:
    """How `names` spells each of a source's columns. LightGBM puts underscores for spaces."""
    exact, loose = Names(names), {name.replace(" ", "_"): name for name in names}
    return [name if name in names else loose.get(name) or exact.find(name) for name in fitted]


def named_rows(X: Any, fitted: Sequence[str], width: int) -> Frame:
    if keys := column_keys(X):
        spelt = spelt_as(fitted, list(keys))
        if absent := [name for name, found in zip(fitted, spelt, strict=True) if found is None]:
            raise InputError(f"X has no column {listing(absent)}, which the source was fitted on")
        rows = Frame({str(name): X[keys[str(name)]] for name in spelt or keys})
    else:
        matrix = as_array(X.toarray() if hasattr(X, "toarray") else X)
        require(matrix.ndim == 2 and matrix.shape[1] == width, f"X has shape {matrix.shape}, not (rows, {width})")
        rows = Frame(dict(zip(fitted or [f"x{at}" for at in range(width)], matrix.T, strict=True)))
    require(len(rows.columns) == width, f"X has {len(rows.columns)} columns, and the source takes {width}")
    require(len(rows), "X has no rows")
    return rows
