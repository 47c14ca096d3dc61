"""Filling in the header's template."""

from typing import Any, NamedTuple

from pwl_export.errors import require
from pwl_export.export.c.layout import Layout
from pwl_export.export.c.self_test import self_test_rows
from pwl_export.export.c.size import flash_bytes
from pwl_export.export.names import Namespace, check_name, slug
from pwl_export.export.templating import render
from pwl_export.model import Category, Label, Model, as_model


class Constant(NamedTuple):
    name: str
    value: int
    meaning: object


def to_c(model: Model, name: str = "model", *, optimize: str = "size") -> str:
    """A standalone C99 header whose identifiers all start with `name`. `optimize` is "size" or "speed"."""
    model = as_model(model)
    check_name(name)
    require(optimize in ("size", "speed"), f"optimize must be size or speed, not {optimize!r}")
    layout = Layout(model)
    return render(
        "c/header.h.j2",
        name=name,
        NAME=name.upper(),
        model=model,
        layout=layout,
        speed=optimize == "speed",
        self_test=self_test_rows(model),
        flash_bytes=flash_bytes(model),
        class_names=[string_literal(str(label)) for label in model.classes],
        label_type=_label_type(model.classes),
        label_values=[repr(label + 0) for label in model.classes if not isinstance(label, str)],
        **constants(model, name.upper()),
    )


def constants(model: Model, prefix: str) -> dict[str, Any]:
    """The macros that name the features, each column's categories, and the classes."""
    names = Namespace()

    def constant(group: str, text: object, value: int) -> Constant:
        return Constant(names.claim(f"{group}_{slug(text, value)}".upper()), value, text)

    features = [constant(f"{prefix}_FEATURE", name, at) for at, name in enumerate(model.features)]
    categories = {
        at: [
            constant(features[at].name.replace(f"{prefix}_FEATURE", f"{prefix}_CATEGORY", 1), level, code)
            for level, code in column.codes.items()
        ]
        for at, column in enumerate(model.encoding.columns)
        if isinstance(column, Category)
    }
    classes = [constant(f"{prefix}_CLASS", label, at) for at, label in enumerate(model.classes)]
    return {"features": features, "categories": categories, "classes": classes}


def _label_type(classes: tuple[Label, ...]) -> str | None:
    if isinstance(classes[0], str):
        return None
    if isinstance(classes[0], float):
        return "double"
    return "int32_t" if all(abs(int(label)) < 2**31 for label in classes) else "int64_t"


def string_literal(text: str) -> str:
    """A C literal of the text's UTF-8 bytes. A question mark is escaped too, since it could start a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode()) + '"'
