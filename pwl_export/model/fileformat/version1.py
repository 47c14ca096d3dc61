"""Reading version 1 of the file, which has every one of its keys in a fixed order, and only the stages listed here."""

from collections.abc import Iterable
from typing import Any

from pwl_export.model.fileformat.parts import a_list, kind_of, record

Document = dict[str, Any]

_FILE = (
    *("method", "agreement", "classes", "reject_label", "min_margin", "encoding", "projection"),
    *("planes", "rule", "calibration", "profile", "construction"),
)
_ENCODING = ("columns", "limit", "missing")
_PROJECTION = ("weights", "shift")
_PLANES = ("weights", "biases")
# For each kind of column: the kind and the keys of its reader, and those of its map.
_COLUMNS = {
    "number": (("grid", ("exponent", "offset")), ("as is", ("fill",))),
    "category": (("levels", ("levels",)), ("indicators", ("height", "fill"))),
}
_RULES = {
    "regions": ("kind", "by_class"),
    "votes": ("kind", "code", "gains", "offsets", "cap", "tiebreak_shift"),
    "tree": ("kind", "nodes"),
}
_RECORDS = {
    "calibration": ("scale", "slope", "bonus", "leaves"),
    "profile": ("low", "high", "gaps", "flags"),
    "construction": ("prototypes", "owners", "edges", "curve", "max_error"),
}


def upgrade(old: Document) -> Document:
    """Give the same model as the latest version holds it."""
    new = record(old, "the file", _FILE)
    encoding = record(old["encoding"], "the encoding", _ENCODING)
    encoding["columns"] = list(map(_upgraded_column, a_list(encoding["columns"], "the columns")))
    rule = record(old["rule"], "the rule", _RULES[kind_of(old["rule"], _RULES, "the rule")])
    new |= {key: record(old[key], f"the {key}", keys) for key, keys in _RECORDS.items() if old[key] is not None}
    if (projection := new.pop("projection")) is not None:
        record(projection, "the projection", _PROJECTION)
        limit = encoding["limit"] if type(encoding["limit"]) is int else 1  # the encoding refuses any other
        new["layers"] = [_layer(a_list(projection["weights"], "the projection"), projection["shift"], limit)]
    planes = new.pop("planes")
    return new | {"encoding": encoding, "rule": rule | {"planes": planes}}


def in_order(old: Document) -> Document:
    """Put a valid file's keys back in their order, so that a tool that sorts them does not change the fingerprint."""
    encoding = _ordered(old["encoding"], _ENCODING)
    encoding["columns"] = [_ordered(column, _column_keys(column["kind"])) for column in encoding["columns"]]
    keys = _RECORDS | {"projection": _PROJECTION, "planes": _PLANES, "rule": _RULES[old["rule"]["kind"]]}
    parts = {name: _ordered(old[name], keys[name]) for name in keys if old[name] is not None}
    return _ordered(old | parts | {"encoding": encoding}, _FILE)


def _ordered(part: Document, keys: Iterable[str]) -> Document:
    return {key: part[key] for key in keys}


def _layer(weights: list[Any], shift: Any, limit: int) -> Document:
    return {"planes": {"weights": weights, "biases": [0] * len(weights)}, "shift": shift, "low": -limit, "high": limit}


def _column_keys(kind: str) -> list[str]:
    (_, reader_keys), (_, map_keys) = _COLUMNS[kind]
    return ["kind", "name", *reader_keys, *map_keys]


def _upgraded_column(old: Any) -> Document:
    kind = kind_of(old, _COLUMNS, "a column")
    record(old, "a column", _column_keys(kind))
    reader, to_features = ({"kind": new_kind} | _ordered(old, keys) for new_kind, keys in _COLUMNS[kind])
    return {"name": old["name"], "reader": reader, "map": to_features}
