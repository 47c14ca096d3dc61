"""What a file holds that is newer than its reader: a later version, or a field that the reader does not know."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

Version = tuple[int, ...]

# LightGBM's file gives only the major version.
_NEWEST_TESTED = {"XGBoost": (3, 4), "LightGBM": (4,), "CatBoost": (1, 2), "ONNX opset": (21,)}


def version_in(text: str) -> Version:
    """Return the major and minor version that the text starts with, as far as it gives them."""
    match = re.match(r"v?(\d{1,6})(?:\.(\d{1,6}))?", text)
    return tuple(int(part) for part in match.groups() if part) if match else ()


def untested(library: str, version: Version) -> str:
    """Return the library and its version if that is newer than any that was tested, and otherwise an empty text."""
    if version <= _NEWEST_TESTED[library]:
        return ""
    return f"{library} {'.'.join(map(str, version))}"


def unknown_fields(document: Any, fields: Mapping[str, str]) -> tuple[str, ...]:
    """Return the document's fields that are not known.

    `fields` lists those of each object, with spaces between, under the name of the field that holds it. The document's
    own stand under an empty name. An object that it does not list may hold anything.
    """
    known = {holder: names.split() for holder, names in fields.items()}

    def search(value: Any, holder: str) -> Iterator[str]:
        if holder not in known:
            return
        if isinstance(value, list):
            for item in value:
                yield from search(item, holder)
        elif isinstance(value, dict):
            for field, item in value.items():
                if field in known[holder]:
                    yield from search(item, field)
                else:
                    yield ascii(field[:40])[1:-1]

    return tuple(dict.fromkeys(search(document, "")))
