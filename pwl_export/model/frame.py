"""Rows as callers bring them: arrays, lists, dicts of columns, or pandas, polars and Arrow tables."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.model.limits import Array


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


class Key(NamedTuple):
    """A column by which rows are split or reported. It holds numbers, times, or text with None for missing values."""

    name: str
    values: Array

    def take(self, rows: Array | slice) -> "Key":
        return Key(self.name, self.values[rows])


def as_array(values: Any) -> Array:
    """Like `np.asarray`, but a list that mixes text and numbers keeps both, and what is masked becomes missing."""
    if hasattr(values, "toarray"):
        raise InputError("sparse input is not supported: pass X.toarray()")
    if hasattr(values, "dictionary_decode") or hasattr(getattr(values, "type", None), "index_type"):
        values = values.to_pylist()  # Arrow's own conversion gives a null category another row's value
    array = np.asarray(_in_local_time(values))
    if array.dtype.kind in "SUT":
        array = array.astype(str).astype(object) if array.dtype.kind == "S" else np.asarray(values, dtype=object)
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, array) if np.ma.is_masked(values) else array
    return array


def _in_local_time(values: Any) -> Any:
    """Return polars' or Arrow's zoned times as their clocks show them, since numpy would give them in UTC."""
    if getattr(getattr(values, "dtype", None), "time_zone", None):
        return values.dt.replace_time_zone(None)
    if getattr(getattr(values, "type", None), "tz", None):
        from pyarrow import compute

        return compute.local_timestamp(values)
    return values


def column_keys(X: Any) -> dict[str, Any] | None:
    """What X calls each of its columns, under the column's name as text. None if it knows them by position alone."""
    require(not hasattr(type(X), "collect"), "a lazy frame holds no rows yet: pass X.collect()")
    if isinstance(X, np.ndarray):
        keys = list(X.dtype.names or ())
    else:
        keys = list(X if isinstance(X, Mapping) else getattr(X, "column_names", getattr(X, "columns", ())))
    if not any(isinstance(key, str) for key in keys):
        return None
    name, count = Counter(map(str, keys)).most_common(1)[0]
    require(count == 1, f"{count} columns are named {name!r}")
    return {str(key): key for key in keys}


class Names:
    """Finds a name among these. Case, spacing and Unicode's forms count only where they tell two names apart."""

    def __init__(self, names: Iterable[str]) -> None:
        self._alike: dict[str, list[str]] = defaultdict(list)
        for name in dict.fromkeys(names):
            self._alike[self._key(name)].append(name)

    def find(self, name: str) -> str | None:
        alike = self._alike.get(self._key(name), [])
        if name in alike:
            return name
        require(len(alike) < 2, f"column {name!r} could be any of {listing(alike)}")
        return alike[0] if alike else None

    @staticmethod
    def _key(name: str) -> str:
        return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def match_columns(wanted: Iterable[str], known: Iterable[str], names: Sequence[str], owner: object) -> list[str]:
    """How `names` spells each wanted column. One spelt exactly like a `known` column stands in for no other."""
    present, taken = set(names), set(known)
    spare = Names(name for name in names if name not in taken)
    found = {name: name if name in present else spare.find(name) for name in wanted}
    if absent := [name for name, spelt in found.items() if spelt is None]:
        raise InputError(f"{owner} has no column {listing(absent)}; its columns are {listing(names)}")
    return list(map(str, found.values()))


def spare_name(wish: str, taken: Collection[str]) -> str:
    """Return the name, with as many underscores after it as set it apart from those that are taken."""
    return spare_name(wish + "_", taken) if wish in taken else wish


def listing(items: Sequence[object], most: int = 12) -> str:
    shown = ", ".join(f"{item!r:.60}" for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
