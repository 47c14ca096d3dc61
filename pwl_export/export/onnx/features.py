"""The graph's inputs, and the nodes that turn them into integer features."""

from typing import Any

import numpy as np

from pwl_export.export.onnx.graph import ML_DOMAIN, Graph
from pwl_export.model import Category, Model
from pwl_export.model.encoding import UNSEEN, holds_text
from pwl_export.model.limits import FLOAT32_EXACT


def features(graph: Graph, model: Model, given: Any) -> tuple[str, str | None]:
    """Each used feature less its fill, as float32 of shape (rows, features), and which rows to reject."""
    column, exponent, offset, fill, height = model.encoding.feature_table[:, model.used_features]
    x = _inputs(graph, model, given, column.tolist())
    # A difference of two floats is exact when it is small, so float32 serves wherever it holds the offsets.
    dtype = given if np.array_equal(offset.astype(np.float32), offset) else np.float64
    x = graph.cast(x, dtype, given)

    def each(operator: str, name: str, tensor: str, values: Any, neutral: int) -> str:
        """The operation with one value a feature. It is left out if it does nothing, and is faster on one value."""
        if (values == neutral).all():
            return tensor
        values = values[0] if (values == values[0]).all() else values
        return graph.op(operator, name, tensor, graph.constant(f"{name}_by", values, dtype))

    q = graph.op("Floor", "cells", each("Mul", "scaled_up", x, np.exp2(np.maximum(exponent, 0)), 1))
    if (exponent < 0).any():  # after the first floor, where no tiny negative value can underflow to -0
        q = graph.op("Floor", "cells", each("Mul", "scaled_down", q, np.exp2(np.minimum(exponent, 0)), 1))
    # An offset that all the features share moves the clamp instead, which saves a step.
    limit = model.encoding.limit
    is_shared = (offset == offset[0]).all() and abs(offset[0]) + limit <= FLOAT32_EXACT and not height.any()
    shared = offset[0] * is_shared
    ends = (graph.constant(name, shared + end, dtype) for name, end in (("lowest", -limit), ("highest", limit)))
    q = graph.op("Clip", "clamped", each("Sub", "centred", q, offset - shared, 0), *ends)
    if height.any():  # a product with 0 drops a category's code, but keeps its NaN
        matches = graph.cast(graph.op("Equal", "matches", q, graph.constant("zero", 0, dtype)), dtype)
        parts = each("Mul", "numbers", q, height == 0, 1), each("Mul", "indicators", matches, height, 1)
        q = graph.op("Add", "mixed", *parts)
    # Only NaN fails to pass this threshold, and so a gap becomes 0. IsNaN and Where take several times as long.
    q = graph.cast(each("Sub", "from_fills", q, shared + fill, 0), np.float32, dtype)
    q = graph.op("ThresholdedRelu", "features", q, alpha=-4.0 * limit)

    if model.encoding.missing != "reject":
        return q, None
    gaps = graph.cast(graph.op("IsNaN", "gaps", x), np.float32)
    count = graph.op("MatMul", "gap_count", gaps, graph.constant("ones", np.ones(len(column)), np.float32))
    return q, graph.op("Greater", "has_gap", count, graph.constant("none", 0, np.float32))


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
            inputs[at] = graph.cast(codes, dtype, np.float32)
    return graph.op("Concat", "used", *(inputs[at] for at in sources), axis=1)
