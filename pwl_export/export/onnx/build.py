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
from pwl_export.export.onnx.planes import PlaneNodes
from pwl_export.export.onnx.probabilities import probabilities
from pwl_export.model import Model, Regions, Tree, as_model
from pwl_export.model.rules import NO_CLASS


def to_onnx(model: Model, name: str = "model", *, input_type: str = "float32", proba: bool = False) -> onnx.ModelProto:
    """A graph of standard operators. Numbers go in as `input_type`, "float32" or "float64".

    `proba` adds the output `probabilities`.
    """
    model = as_model(model)
    check_name(name)
    require(input_type in ("float32", "float64"), f"input_type must be float32 or float64, not {input_type!r}")
    graph = Graph(["label", "class_index", "scores", "probabilities"])
    q, has_gap = features(graph, model, np.dtype(input_type))
    planes = PlaneNodes(graph, model, q)

    with_margin, leaf = model.min_margin > 0 or proba, ""
    if isinstance(model.rule, Tree):
        scores, leaves = "", model.rule.leaf_classes
        leaf, margin = rules.walk(graph, model.rule.by_leaf, planes, len(leaves), with_margin)
        winner = graph.op("Gather", "winner", graph.constant("leaf_classes", leaves), leaf)
    else:
        if isinstance(model.rule, Regions):
            scores = rules.region_scores(graph, model.rule, planes)
        else:
            scores = rules.vote_scores(graph, model.rule, planes)
        winner = graph.op("ArgMax", "winner", scores, axis=1, keepdims=0)
        margin = _margin(graph, scores, winner, len(model.classes), planes.dtype) if with_margin else ""
    shares = probabilities(graph, model, scores, leaf, winner, margin, has_gap) if proba else ""

    unsure = None
    if model.min_margin:
        least = graph.constant("least_margin", model.min_margin, np.float64)
        unsure = graph.op("Less", "is_unsure", graph.cast(margin, np.float64), least)
    for rejected in filter(None, (has_gap, unsure)):
        winner = graph.op("Where", "answer", rejected, graph.constant("no_class", NO_CLASS), winner)

    _label(graph, model, winner)
    graph.output("class_index", winner, np.int64)
    if scores:
        graph.output("scores", graph.cast(scores, np.int32), np.int32, len(model.classes))
    if shares:
        graph.output("probabilities", shares, np.float32, len(model.classes))
    metadata = {"features": json.dumps(model.features), "classes": json.dumps(model.classes)}
    return graph.finish(name, metadata | {"fingerprint": model.fingerprint})


def _label(graph: Graph, model: Model, winner: str) -> None:
    # Gather reads index -1 as the last entry, which is where the reject label sits.
    labels = np.array([*model.classes, *([model.reject_label] if model.can_abstain else [])])
    dtype = object if labels.dtype.kind == "U" else labels.dtype
    if dtype == np.int64 and (labels == np.arange(len(labels))).all():
        graph.output("label", graph.op("Identity", "named", winner), dtype)
    else:
        graph.output("label", graph.op("Gather", "named", graph.constant("labels", labels, dtype), winner), dtype)


def _margin(graph: Graph, scores: str, winner: str, classes: int, dtype: Any) -> str:
    """The gap between the best two scores, in doubles since it can be twice any score."""
    is_winner = graph.op("Equal", "is_winner", graph.constant("indices", np.arange(classes)), graph.column(winner))
    others = graph.op("Where", "others", is_winner, graph.constant("out", -np.inf, dtype), scores)
    best, second = (
        graph.cast(graph.op("ReduceMax", name, rows, axes=[1], keepdims=0), np.float64)
        for name, rows in (("best", scores), ("second", others))
    )
    return graph.op("Sub", "margins", best, second)
