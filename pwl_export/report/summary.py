"""A model's vital figures."""

from typing import Any

from pwl_export.export.c import flash_bytes
from pwl_export.model import Category, Model
from pwl_export.model.planes import weight_bits


def facts(model: Model) -> dict[str, Any]:
    """What `info --json` prints."""
    columns = model.encoding.columns
    return {
        "method": model.method,
        "rule": type(model.rule).__name__.lower(),
        "planes": len(model.planes),
        "bits": weight_bits(model.planes.weights),
        "classes": list(model.classes),
        "features": model.features,
        "used_features": [columns[at].name for at in model.used_columns],
        "categories": {column.name: list(column.levels) for column in columns if isinstance(column, Category)},
        "missing": model.encoding.missing,
        "min_margin": model.min_margin,
        "flash_bytes": flash_bytes(model),
        "fingerprint": model.fingerprint,
    } | ({} if model.agreement is None else {"agreement": model.agreement})


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def one_line(model: Model) -> str:
    known = facts(model)
    planes = f"{counted(known['planes'], 'plane')} of {known['bits']}-bit weights"
    features = f"{len(model.used_columns)} of {counted(len(model.features), 'feature')}"
    return f"{model.method}, {planes}, {features}, {counted(len(model.classes), 'class')}"
