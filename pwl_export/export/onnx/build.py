"""Putting a model's graph together."""

import json

import numpy as np
import onnx

from pwl_export.errors import notify, require
from pwl_export.export.names import check_name
from pwl_export.export.onnx.decision import by_scores, is_unsure
from pwl_export.export.onnx.features import MATRIX, OUTPUTS, features, input_names
from pwl_export.export.onnx.graph import Graph
from pwl_export.export.onnx.planes import through_layer
from pwl_export.export.onnx.probabilities import probabilities
from pwl_export.export.onnx.rules import RULES
from pwl_export.export.onnx.runtimes import exact_runtimes, obstacles, tell_runtimes
from pwl_export.model import NO_CLASS, Model, as_model

_MOST_NAMED = 8


def to_onnx(
    model: Model, name: str = "model", *, input_type: str | None = None, proba: bool = False
) -> onnx.ModelProto:
    """A graph of standard operators. Numbers go in as `input_type`, "float32" or "float64".

    The default is float32, unless that is too coarse for the model's columns. `proba` adds the output `probabilities`.
    It warns if an input cannot have its column's name, or if some runtime would load the graph and give other answers.
    """
    model = as_model(model)
    check_name(name)
    input_type = model.input_type if input_type is None else input_type
    require(input_type in ("float32", "float64"), f"input_type must be float32 or float64, not {input_type!r}")
    inputs = input_names(model)
    proto = _graph(model, list(inputs.values()) or [MATRIX], input_type, proba).finish(name)
    facts: dict[str, object]
    facts = {"features": model.features, "classes": model.classes, "inputs": inputs, "runtimes": exact_runtimes(proto)}
    facts["dates"] = [column.name for column in model.encoding.columns if column.is_date]
    facts["window"] = model.window and {"length": model.window.length, "hop": model.window.hop}
    metadata = {key: json.dumps(value) for key, value in facts.items() if value}
    onnx.helper.set_model_props(proto, metadata | {"fingerprint": model.fingerprint})
    if renamed := [f"{column!r} is fed as {given!r}" for column, given in inputs.items() if column != given]:
        more = f", and {len(renamed) - _MOST_NAMED:,} more as its metadata lists" * (len(renamed) > _MOST_NAMED)
        notify(f"to keep the ONNX graph's names apart, column {', '.join(renamed[:_MOST_NAMED])}{more}")
    if any(obstacle.is_silent for obstacle in obstacles(proto)):
        tell_runtimes(proto)
    return proto


def _graph(model: Model, inputs: list[str], input_type: str, proba: bool) -> Graph:
    graph = Graph([*OUTPUTS, *inputs])
    q, has_missing, is_unfamiliar = features(graph, model, np.dtype(input_type))
    for layer in model.layers:
        q = through_layer(graph, layer, q)
    found = RULES.of(model.rule)(
        graph, model.rule, q, model.min_margin > 0 or (proba and not model.calibrated().is_plain)
    )
    withheld = list(filter(None, (has_missing, is_unfamiliar if model.withholds_probabilities else None)))
    scores, shares = found.scores, probabilities(graph, model, found, withheld) if proba else ""
    if model.offsets:
        moved = graph.op("Add", "moved_scores", scores, graph.constant("offsets", model.offsets, np.int32))
        found = by_scores(graph, moved, np.int32)
    winner = found.winner
    for rejected in filter(
        None, (has_missing, is_unfamiliar, is_unsure(graph, model, found) if model.min_margin else None)
    ):
        winner = graph.op("Where", "answer", rejected, graph.constant("no_class", NO_CLASS), winner)

    _label(graph, model, winner)
    graph.output("class_index", winner, np.int64)
    if scores:
        graph.output("scores", scores, np.int32, len(model.classes))
    if shares:
        graph.output("probabilities", shares, np.float32, len(model.classes))
    return graph


def _label(graph: Graph, model: Model, winner: str) -> None:
    # Gather reads index -1 as the last entry, which is where the reject label sits.
    labels = np.array([*model.classes, *([model.reject_label] if model.can_abstain else [])])
    dtype = object if labels.dtype.kind == "U" else labels.dtype
    if dtype == np.int64 and (labels == np.arange(len(labels))).all():
        graph.output("label", graph.op("Identity", "named", winner), dtype)
    else:
        graph.output("label", graph.op("Gather", "named", graph.constant("labels", labels, dtype), winner), dtype)
