"""The graph's inputs, and the nodes that turn them into integer features."""

from typing import Any

import numpy as np

from pwl_export.export.onnx.graph import ML_DOMAIN, Graph
from pwl_export.model import Category, Model
from pwl_export.model.encoding import UNSEEN, holds_text


def features(graph: Graph, model: Model, given: Any, wanted: Any) -> tuple[str, str | None]:
    """The used features as floats of type `wanted`, shape (rows, features), and which rows to reject."""
    column, exponent, offset, fill, height = model.encoding.feature_table[:, model.used_features]
    x = _inputs(graph, model, given, column.tolist())
    # A difference of two floats is exact when it is small, so float32 serves wherever it holds the offsets.
    dtype = given if np.array_equal(offset.astype(np.float32), offset) else np.float64
    if dtype != given:
        x = graph.cast(x, dtype)

    def constant(name: str, values: Any) -> str:
        return graph.constant(name, values, dtype)

    cells = x
    if (exponent > 0).any():
        cells = graph.op("Mul", "scaled_up", cells, constant("scales_up", np.exp2(np.maximum(exponent, 0))))
    cells = graph.op("Floor", "cells", cells)
    if (exponent < 0).any():  # after the first floor, where no tiny negative value can underflow to -0
        cells = graph.op("Mul", "scaled_down", cells, constant("scales_down", np.exp2(np.minimum(exponent, 0))))
        cells = graph.op("Floor", "cells", cells)
    cells = graph.op("Sub", "centred", cells, constant("offsets", offset))
    limit = model.encoding.limit
    q = graph.op("Clip", "clamped", cells, constant("lowest", -limit), constant("highest", limit))
    if height.any():
        matches = graph.cast(graph.op("Equal", "matches", cells, constant("zero", 0)), dtype)
        indicators = graph.op("Mul", "indicators", matches, constant("heights", height))
        q = graph.op("Where", "mixed", graph.constant("is_indicator", height > 0, bool), indicators, q)
    gaps = graph.op("IsNaN", "gaps", x)
    q = graph.op("Where", "features", gaps, constant("fills", fill), q)

    rejected = None
    if model.encoding.missing == "reject":
        ones = constant("ones", np.ones(len(column)))
        count = graph.op("MatMul", "gap_count", graph.cast(gaps, dtype), ones)
        rejected = graph.op("Greater", "has_gap", count, constant("none", 0))
    return (q if dtype == wanted else graph.cast(q, wanted)), rejected


def _inputs(graph: Graph, model: Model, dtype: Any, sources: list[int]) -> str:
    """Declare the inputs, and return the raw value behind each used feature."""
    columns = model.encoding.columns
    if not any(isinstance(column, Category) for column in columns):
        x = graph.input("X", dtype, len(columns))
        return x if sources == list(range(len(columns))) else graph.gather("used", x, sources, axis=1)

    inputs = [graph.input(column.name, object if holds_text(column) else dtype, 1) for column in columns]
    for at in model.used_columns:
        column = columns[at]
        if isinstance(column, Category) and column.is_text:
            codes = graph.op(
                "LabelEncoder",
                "codes",
                inputs[at],
                domain=ML_DOMAIN,
                keys_strings=[*column.levels, ""],
                values_floats=[*map(float, column.codes.values()), np.nan],
                default_float=float(UNSEEN),
            )
            inputs[at] = codes if dtype == np.float32 else graph.cast(codes, dtype)
    return graph.op("Concat", "used", *(inputs[at] for at in sources), axis=1)
