"""The model's JSON file, described in docs/model-file.md.

A model's fingerprint is the hash of its file, and firmware in the field carries it. So a field that has its default is
left out, and a model that was read from an earlier version keeps that file's text.
"""

import json
from pathlib import Path
from typing import Any, TypeVar

from pwl_export.errors import InputError, require
from pwl_export.model.fileformat import foreign, version1
from pwl_export.model.fileformat.parts import as_json, from_json
from pwl_export.model.limits import check_integer

FORMAT = "pwl-export"
VERSION = 3
# This attribute is no field of the model, so `dataclasses.replace` does not pass it on to a changed one.
_EARLIER_TEXT = "_earlier_text"

Model = TypeVar("Model")


def dumps(model: object) -> str:
    """Give the text of a model's file."""
    kept: str | None = getattr(model, _EARLIER_TEXT, None)
    return kept or _text(as_json(model), VERSION)


def is_model_file(path: Path) -> bool:
    """Return whether the file begins as one of ours does."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return f'"{FORMAT}"'.encode() in stream.read(60)


def parse(content: bytes, model_type: type[Model]) -> Model:
    """Read a file of any version up to this release's."""
    library = foreign.library_of(content)
    require(
        not library, f"it is a model of {library}'s; convert it first, with: pwl-export import FILE DATA -o model.json"
    )
    require(not foreign.advice_on(content), str(foreign.advice_on(content)))
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is damaged, or not JSON ({error})") from None
    require(isinstance(document, dict) and document.pop("format", None) == FORMAT, "it is not a pwl-export model")
    version = document.pop("version", None)
    check_integer(version, "the format version", 1, 2**31)
    require(
        version <= VERSION,
        f"its format version {version} is newer than this release reads ({VERSION}); upgrade pwl-export",
    )
    model: Model = from_json(version1.upgrade(document) if version == 1 else document, model_type, "the file")
    if version < VERSION:
        in_order = version1.in_order(document) if version == 1 else as_json(model)
        object.__setattr__(model, _EARLIER_TEXT, _text(in_order, version))
    return model


def _text(document: dict[str, Any], version: int) -> str:
    return _layout({"format": FORMAT, "version": version} | document, "") + "\n"


def _layout(value: Any, indent: str) -> str:
    """JSON with one column, plane, class or node a line, so that a diff shows what changed."""
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f'{inner}"{key}": {_layout(item, inner)}' for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        lines = [inner + json.dumps(item, ensure_ascii=False) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
