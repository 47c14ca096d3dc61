"""The calibrated probabilities as ONNX nodes."""

from functools import partial

import numpy as np

from pwl_export.export.onnx.decision import Found, best_scores
from pwl_export.export.onnx.graph import Graph
from pwl_export.model import Calibration, Forest, Model
from pwl_export.model.calibration import LEAST_SHARE, LOWEST_LOGIT

_FEW_CLASSES = 16  # whose odds float32 adds up closely enough


def probabilities(graph: Graph, model: Model, found: Found, withheld: list[str]) -> str:
    """float32, shape (rows, classes). The rows that any of `withheld` marks get NaN."""
    link = model.calibrated()
    if link.link == "softmax" and found.float_scores and len(model.classes) <= _FEW_CLASSES:
        shares = _softmax(graph, model, found.float_scores)
    else:
        has_odds = link.link in ("calibrated", "softmax")
        parts = _odds(graph, model, found) if has_odds else _parts(graph, link, found.scores)
        if link.link not in ("sigmoids", "curve"):
            parts = graph.op("Div", "shares", parts, graph.op("ReduceSum", "total", parts, graph.constant("axis", [1])))
        shares = graph.cast(parts, np.float32)
    for rows in withheld:
        unknown = graph.constant("unknown", np.nan, np.float32)
        shares = graph.op("Where", "known_shares", graph.column(rows), unknown, shares)
    return shares


def _softmax(graph: Graph, model: Model, scores: str) -> str:
    """In few nodes, which decide the time of one row. Scaling the scores as they are would round their leads away."""
    if not (isinstance(model.rule, Forest) and model.rule.lone_class is not None):
        scores = graph.op("Sub", "leads", scores, graph.op("ReduceMax", "best", scores, axes=[1]))
    logits = graph.op("Mul", "logits", scores, graph.constant("scale", model.calibrated().scale, np.float32))
    return graph.op("Softmax", "shares", logits, axis=1)


def _parts(graph: Graph, link: Calibration, scores: str) -> str:
    """In float64, by one of the links that only an imported model has."""
    real, scores = partial(graph.constant, dtype=np.float64), graph.cast(scores, np.float64)
    if link.curve is not None:  # a sum of ramps
        (leads, probabilities), second, first = (
            link.curve.T,
            *(graph.gather("score", scores, [c], axis=1) for c in (1, 0)),
        )
        past = graph.op("Sub", "past", graph.op("Sub", "lead", second, first), real("knots", leads[:-1]))
        along = graph.op(
            "Clip",
            "along",
            graph.op("Div", "along", past, real("runs", np.diff(leads))),
            real("start", 0),
            real("end", 1),
        )
        risen = graph.op(
            "ReduceSum",
            "risen",
            graph.op("Mul", "rises", along, real("heights", np.diff(probabilities))),
            graph.constant("axis", [1]),
        )
        return graph.op(
            "Add",
            "probabilities",
            graph.op("Mul", "moves", risen, real("ways", [-1, 1])),
            real("lowest", [1 - probabilities[0], probabilities[0]]),
        )
    if link.link == "shares":
        return graph.op("Max", "parts", scores, real("least", LEAST_SHARE))
    logits = graph.op("Mul", "logits", scores, real("scale", -link.scale))
    logits = graph.op("Clip", "tame", logits, real("start", LOWEST_LOGIT), real("end", -LOWEST_LOGIT))
    odds = graph.cast(graph.op("Exp", "odds", graph.cast(logits, np.float32)), np.float64)
    return graph.op("Div", "parts", real("one", 1), graph.op("Add", "whole", odds, real("one", 1)))


def _odds(graph: Graph, model: Model, found: Found) -> str:
    """Logits are counted down from the winner's, so they stay accurate where a runtime takes doubles for float32."""
    calibration = model.calibrated()

    def real(name: str, value: object) -> str:
        return graph.constant(name, value, np.float64)

    if calibration.leaves is None:
        behind = _behind(graph, found)
        logits = graph.op("Mul", "logits", behind, real("scale", -calibration.scale))
    else:
        evidence = calibration.leaves - calibration.leaves.max(axis=1, keepdims=True)
        logits = graph.op("Gather", "logits", real("evidence", calibration.scale * evidence), found.leaf)
    if not calibration.is_plain:
        indices = graph.constant("indices", np.arange(len(model.classes)))
        is_winner = graph.op("Equal", "wins", indices, graph.column(found.winner))
        if calibration.leaves is None:
            others = graph.op("Where", "others", is_winner, real("out", 2.0**32), behind)
            margin = graph.op("ReduceMin", "margins", others, axes=[1])
        else:
            margin = graph.column(graph.cast(found.margin, np.float64))
        lead = graph.op("Mul", "lead", margin, real("slope", calibration.slope))
        lead = graph.op("Add", "lead", lead, real("bonus", calibration.bonus))
        logits = graph.op("Where", "logits", is_winner, real("top", 0), graph.op("Sub", "logits", logits, lead))
    # OpenCV has no Softmax of doubles, and one of float32 loses too much in adding up many classes.
    return graph.cast(graph.op("Exp", "odds", graph.cast(logits, np.float32)), np.float64)


def _behind(graph: Graph, found: Found) -> str:
    """How far each score is behind the best. That can pass int32, so the spans above and below 0 are taken apart."""
    best, zero = best_scores(graph, found), graph.constant("zero", 0, np.int32)
    spans = (
        graph.op("Sub", "span", *(graph.op(side, "clipped", one, zero) for one in (best, found.scores)))
        for side in ("Max", "Min")
    )
    return graph.fold("Add", "behind", (graph.cast(span, np.float64) for span in spans))
