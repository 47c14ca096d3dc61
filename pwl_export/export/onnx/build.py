"""Putting a model's graph together."""

import json
from typing import Any

import numpy as np
import onnx

from pwl_export.errors import require
from pwl_export.export.names import check_name
from pwl_export.export.onnx import rules
from pwl_export.export.onnx.features import features
from pwl_export.export.onnx.graph import Graph
from pwl_export.export.onnx.probabilities import probabilities
from pwl_export.model import Model, Regions, Tree, as_model
from pwl_export.model.limits import exact_float
from pwl_export.model.rules import NO_CLASS


def to_onnx(model: Model, name: str = "model", *, input_type: str = "float32", proba: bool = False) -> onnx.ModelProto:
    """A graph of standard operators. Numbers go in as `input_type`, "float32" or "float64".

    `proba` adds the output `probabilities`.
    """
    model = as_model(model)
    check_name(name)
    require(input_type in ("float32", "float64"), f"input_type must be float32 or float64, not {input_type!r}")
    graph = Graph(["label", "class_index", "scores", "probabilities"])
    dtype = exact_float(model.bound)
    q, has_gap = features(graph, model, np.dtype(input_type), dtype)
    g = _planes(graph, model, q, dtype)

    with_margin, leaf = model.min_margin > 0 or proba, ""
    if isinstance(model.rule, Tree):
        scores, leaves = "", model.rule.leaf_classes
        leaf, margin = rules.walk(graph, model.rule.by_leaf, g, len(leaves), dtype, with_margin)
        winner = graph.op("Gather", "winner", graph.constant("leaf_classes", leaves), leaf)
    else:
        if isinstance(model.rule, Regions):
            scores = rules.region_scores(graph, model.rule, g, len(model.planes), dtype)
        else:
            scores = rules.vote_scores(graph, model.rule, g, dtype)
        winner = graph.op("ArgMax", "winner", scores, axis=0, keepdims=0)
        margin = _margin(graph, scores, winner, len(model.classes), dtype) if with_margin else ""
    shares = probabilities(graph, model, scores, leaf, winner, margin, has_gap) if proba else ""

    unsure = None
    if model.min_margin:
        least = graph.constant("least_margin", model.min_margin, np.float64)
        unsure = graph.op("Less", "is_unsure", graph.cast(margin, np.float64), least)
    for rejected in filter(None, (has_gap, unsure)):
        winner = graph.op("Where", "answer", rejected, graph.constant("no_class", NO_CLASS), winner)

    # Gather reads index -1 as the last entry, which is where the reject label sits.
    labels = np.array([*model.classes, *([model.reject_label] if model.can_abstain else [])])
    label_type = object if labels.dtype.kind == "U" else labels.dtype
    graph.output("label", graph.op("Gather", "named", graph.constant("labels", labels, label_type), winner), label_type)
    graph.output("class_index", winner, np.int64)
    if scores:
        by_row = graph.op("Transpose", "scores_by_row", graph.cast(scores, np.int32))
        graph.output("scores", by_row, np.int32, len(model.classes))
    if shares:
        graph.output("probabilities", shares, np.float32, len(model.classes))
    metadata = {"features": json.dumps(model.features), "classes": json.dumps(model.classes)}
    return graph.finish(name, metadata | {"fingerprint": model.fingerprint})


def _planes(graph: Graph, model: Model, q: str, dtype: Any) -> str:
    biases = graph.constant("biases", model.planes.biases[:, None], dtype)
    if not model.projection:
        weights = graph.constant("weights", model.planes.weights[:, model.used_features], dtype)
        return graph.op("Gemm", "g", weights, q, biases, transB=1)
    # Scaling by a power of two rounds nothing, so the shift folds into the weights.
    scaled = model.projection.weights[:, model.used_features] * 2.0**-model.projection.shift
    mixed = graph.op("Gemm", "mixed", graph.constant("projection", scaled, dtype), q, transB=1)
    limits = (graph.constant("limit", sign * model.encoding.limit, dtype) for sign in (-1, 1))
    projected = graph.op("Clip", "projected", graph.op("Floor", "floored", mixed), *limits)
    return graph.op("Gemm", "g", graph.constant("weights", model.planes.weights, dtype), projected, biases)


def _margin(graph: Graph, scores: str, winner: str, classes: int, dtype: Any) -> str:
    """The gap between the best two scores, in doubles since it can be twice any score."""
    is_winner = graph.op("Equal", "is_winner", graph.constant("indices", np.arange(classes)[:, None]), winner)
    others = graph.op("Where", "others", is_winner, graph.constant("out", -np.inf, dtype), scores)
    best, second = (
        graph.cast(graph.op("ReduceMax", name, rows, axes=[0], keepdims=0), np.float64)
        for name, rows in (("best", scores), ("second", others))
    )
    return graph.op("Sub", "margins", best, second)
