"""The model's JSON file, described in docs/model-file.md.

A model's fingerprint is the hash of its file, and firmware in the field carries it. So a model is written in the oldest
version that can hold it, and a field that has its default is left out.
"""

import json
from typing import Any, TypeVar

from pwl_export.errors import InputError, require
from pwl_export.model.fileformat import foreign, version1
from pwl_export.model.fileformat.parts import as_json, from_json
from pwl_export.model.limits import check_integer

FORMAT = "pwl-export"
VERSION = 3
_SINCE_VERSION_2 = {
    "window": ("marks", "clocks"),
    "familiar": ("is_fault",),
    "profile": ("pooled",),
    "origin": ("unanswered", "is_distilled", "untested", "unknown_fields", "guessed_categories"),
}

Model = TypeVar("Model")


def dumps(model: object) -> str:
    document = as_json(model)
    older = version1.downgrade(document)
    version = 1 if older else 2 if _fits_version_2(document) else VERSION
    return _layout({"format": FORMAT, "version": version} | (older or document), "") + "\n"


def _fits_version_2(document: dict[str, Any]) -> bool:
    newer = [key for part, keys in _SINCE_VERSION_2.items() for key in keys if key in document.get(part, {})]
    watched = [document["encoding"]["columns"][at] for at in document.get("familiar", {}).get("columns", ())]
    watches_text = any(column["reader"]["kind"] == "levels" for column in watched)
    return not newer and not watches_text and "input_type" not in document


def parse(content: bytes, model_type: type[Model]) -> Model:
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
    return model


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
