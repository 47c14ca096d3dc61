"""The calibrated probabilities as ONNX nodes."""

import numpy as np

from pwl_export.export.onnx.graph import Graph
from pwl_export.model import Model


def probabilities(
    graph: Graph, model: Model, scores: str, leaf: str, winner: str, margin: str, has_gap: str | None
) -> str:
    """float32, shape (rows, classes). They are worked out in doubles, which hold every score."""
    calibration = model.calibrated()

    def real(name: str, value: object) -> str:
        return graph.constant(name, value, np.float64)

    if calibration.leaves is None:
        logits = graph.op("Mul", "logits", graph.cast(scores, np.float64), real("scale", calibration.scale))
    else:
        logits = graph.op("Gather", "logits", real("evidence", calibration.scale * calibration.leaves), leaf)
    lead = graph.op("Mul", "lead", graph.cast(margin, np.float64), real("slope", calibration.slope))
    lead = graph.op("Add", "lead", graph.column(lead), real("bonus", calibration.bonus))
    is_winner = graph.op(
        "Equal", "wins", graph.constant("indices", np.arange(len(model.classes))), graph.column(winner)
    )
    logits = graph.op("Add", "logits", logits, graph.op("Mul", "leads", graph.cast(is_winner, np.float64), lead))
    shares = graph.cast(graph.op("Softmax", "shares", logits, axis=1), np.float32)
    if has_gap:
        unknown = graph.constant("unknown", np.nan, np.float32)
        return graph.op("Where", "known_shares", graph.column(has_gap), unknown, shares)
    return shares
