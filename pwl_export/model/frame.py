"""Rows as callers bring them: arrays, lists, dicts of columns, pandas or polars frames."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.model.limits import Array

_TRUTHS = {"true": 1, "false": 0}


class Frame:
    """Named columns of equal length."""

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self._data = {name: as_array(values) for name, values in columns.items()}
        shapes = {values.shape for values in self._data.values()}
        require(
            len(shapes) == 1 and len(min(shapes)) == 1,
            "each column must be a list, and all of one length; one row is {name: [value], ...}",
        )

    @property
    def columns(self) -> list[str]:
        return list(self._data)

    def __len__(self) -> int:
        return len(next(iter(self._data.values())))

    def __getitem__(self, name: str) -> Array:
        return self._data[name]

    def take(self, rows: Array | slice) -> "Frame":
        return Frame({name: values[rows] for name, values in self._data.items()})

    @staticmethod
    def concatenate(frames: Sequence["Frame"]) -> "Frame":
        return Frame({name: np.concatenate([frame[name] for frame in frames]) for name in frames[0].columns})


def as_array(values: Any) -> Array:
    """Like `np.asarray`, but a list that mixes text and numbers keeps both."""
    if hasattr(values, "toarray"):
        raise InputError("sparse input is not supported: pass X.toarray()")
    array = np.asarray(values)
    return np.asarray(values, dtype=object) if array.dtype.kind == "U" else array


def column_names(X: Any) -> list[str] | None:
    """The names of X's columns, or None when they are known by position alone."""
    require(not hasattr(type(X), "collect"), "a lazy frame holds no rows yet: pass X.collect()")
    names = list(X if isinstance(X, Mapping) else getattr(X, "columns", ()))
    if not names or not all(isinstance(name, str) for name in names):
        return None
    name, count = Counter(names).most_common(1)[0]
    require(count == 1, f"{count} columns are named {name!r}")
    return [str(name) for name in names]


def find_column(name: str, names: Sequence[str]) -> str | None:
    """`name` as `names` spells it. Case and outer spaces count only where they tell two columns apart."""
    if name in names:
        return name
    alike = [other for other in names if other.strip().casefold() == name.strip().casefold()]
    require(len(alike) < 2, f"column {name!r} could be any of {listing(alike)}")
    return alike[0] if alike else None


def listing(items: Sequence[object], most: int = 12) -> str:
    shown = ", ".join(f"{item!r:.60}" for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def is_missing(value: Any) -> bool:
    if value is None or isinstance(value, str):
        return not value
    # NaN differs from itself, and pandas' NA compares to neither True nor False.
    same = value == value
    return not (isinstance(same, bool | np.bool_) and same)


def as_number(value: Any) -> float:
    """NaN for a gap, and 1 or 0 for the text true or false. Otherwise it is `float`, errors included."""
    if is_missing(value):
        return np.nan
    return float(_TRUTHS.get(value.lower(), value) if isinstance(value, str) else value)


def as_numbers(values: Array, name: str) -> Array:
    """A column as float64, with NaN for its gaps."""
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    require(values.dtype.kind == "O", f"column {name!r} holds {values.dtype} values where numbers belong")
    numbers = np.empty(len(values))
    for row, value in enumerate(values):
        try:
            numbers[row] = as_number(value)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"column {name!r} holds {value!r:.60} where a number belongs") from None
    return numbers


def as_text(values: Array) -> Array:
    """A column as strings, with None for its gaps."""

    def spell(value: Any) -> str | None:
        if is_missing(value):
            return None
        # A gap turns a frame's integers into floats, and 4.0 must still be the level "4".
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    return np.array([spell(value) for value in values.tolist()], dtype=object)
