"""The model's JSON file, described in docs/model-file.md."""

import json
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.model.calibration import Calibration
from pwl_export.model.encoding import Category, Encoding, Number
from pwl_export.model.frame import listing
from pwl_export.model.limits import check_integer
from pwl_export.model.planes import Planes, Projection
from pwl_export.model.records import Construction, Profile
from pwl_export.model.rules import Node, Regions, Tree, Votes

if TYPE_CHECKING:
    from pwl_export.model.model import Model

FORMAT = "pwl-export"
VERSION = 1

_COLUMNS = {"number": Number, "category": Category}
_RULES = {"regions": Regions, "votes": Votes, "tree": Tree}
_KINDS = {part: kind for kind, part in (_COLUMNS | _RULES).items()}
_KEYS = (
    "method",
    "agreement",
    "classes",
    "reject_label",
    "min_margin",
    "encoding",
    "projection",
    "planes",
    "rule",
    "calibration",
    "profile",
    "construction",
)
_OPTIONAL = {"projection": Projection, "calibration": Calibration, "profile": Profile, "construction": Construction}


def dumps(model: "Model") -> str:
    document = {"format": FORMAT, "version": VERSION} | {key: _plain(getattr(model, key)) for key in _KEYS}
    return _layout(document, "") + "\n"


def parse(content: bytes) -> dict[str, Any]:
    """The arguments of `Model` that a file holds."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is damaged, or not JSON ({error})") from None
    require(isinstance(document, dict) and document.get("format") == FORMAT, "it is not a pwl-export model")
    version = document.get("version")
    check_integer(version, "the format version", 1, 2**31)
    require(
        version <= VERSION,
        f"its format version {version} is newer than this release reads ({VERSION}); upgrade pwl-export",
    )
    parts = _record(document, "the file", ("format", "version", *_KEYS))
    encoding = _fields(parts["encoding"], Encoding)
    columns = tuple(_column(column) for column in _list(encoding["columns"], "the columns"))
    parts |= {key: part(**_fields(parts[key], part)) for key, part in _OPTIONAL.items() if parts[key] is not None}
    return {key: parts[key] for key in _KEYS} | {
        "classes": _list(parts["classes"], "the classes"),
        "encoding": Encoding(columns, encoding["limit"], encoding["missing"]),
        "planes": Planes(**_fields(parts["planes"], Planes)),
        "rule": _rule(parts["rule"]),
    }


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        kind = {"kind": _KINDS[type(value)]} if type(value) in _KINDS else {}
        return kind | {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return value


def _layout(value: Any, indent: str) -> str:
    """JSON with one column, plane, class or node a line, so that a diff shows what changed."""
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f'{inner}"{key}": {_layout(item, inner)}' for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and isinstance(value[0], list | dict):
        lines = [inner + json.dumps(item, ensure_ascii=False) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)


def _record(value: Any, what: str, keys: tuple[str, ...]) -> dict[str, Any]:
    require(isinstance(value, dict), f"{what} must be a JSON object")
    absent, unknown = [key for key in keys if key not in value], [key for key in value if key not in keys]
    require(not absent, f"{what} lacks {listing(absent)}")
    require(not unknown, f"{what} holds the unknown {listing(unknown)}")
    return dict(value)


def _fields(value: Any, part: type) -> dict[str, Any]:
    return _record(value, f"the {part.__name__.lower()}", tuple(field.name for field in fields(part)))


def _tagged(value: Any, what: str, kinds: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    kind = value.get("kind") if isinstance(value, dict) else None
    if not isinstance(kind, str) or kind not in kinds:
        raise InputError(f"{what} must be of kind {listing(list(kinds))}")
    return kinds[kind], _fields({key: item for key, item in value.items() if key != "kind"}, kinds[kind])


def _list(value: Any, what: str, depth: int = 1) -> tuple[Any, ...]:
    require(isinstance(value, list), f"{what} must be a list")
    return tuple(value if depth == 1 else (_list(item, f"each part of {what}", depth - 1) for item in value))


def _column(value: Any) -> Any:
    part, values = _tagged(value, "a column", _COLUMNS)
    if part is Category:
        values["levels"] = _list(values["levels"], "the levels")
    return part(**values)


def _rule(value: Any) -> Any:
    part, values = _tagged(value, "the rule", _RULES)
    if part is Regions:
        return Regions(_list(values["by_class"], "the regions", 3))
    if part is Tree:
        nodes = _list(values["nodes"], "the nodes", 2)
        require(all(len(node) == 3 for node in nodes), "a node is a plane and two branches")
        return Tree(tuple(Node(*node) for node in nodes))
    return Votes(**values)
