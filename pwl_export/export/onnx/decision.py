"""From class scores to a class, and abstaining, as ONNX nodes."""

from typing import Any, NamedTuple

import numpy as np

from pwl_export.export.onnx.graph import Graph
from pwl_export.model import Model


class Found(NamedTuple):
    """A rule's class index, with int32 scores of shape (rows, classes), or else its leaf and int32 margin."""

    winner: str
    scores: str = ""
    leaf: str = ""
    margin: str = ""
    float_scores: str = ""  # the scores as float32, where that holds them


def by_scores(graph: Graph, scores: str, dtype: Any) -> Found:
    """ArgMax gives a tie to the first class."""
    winner = graph.op("ArgMax", "winner", scores, axis=1, keepdims=0)
    return Found(winner, graph.cast(scores, np.int32, dtype), float_scores=scores if dtype == np.float32 else "")


def best_scores(graph: Graph, found: Found) -> str:
    """Shape (rows, 1)."""
    return graph.op("GatherElements", "best", found.scores, graph.column(found.winner), axis=1)


def is_unsure(graph: Graph, model: Model, found: Found) -> str:
    """Whether a tree's margin is too small, or else whether a second score comes too close to the best."""
    least = graph.constant("least_margin", model.min_margin, np.int32)
    if found.margin:
        return graph.op("Less", "is_unsure", found.margin, least)
    # No score is as low as the least int32, so stopping there changes nothing, and avoids an overflow.
    lowest = graph.constant("lowest_best", model.min_margin - 2**31, np.int32)
    bar = graph.op("Sub", "bar", graph.op("Max", "best", best_scores(graph, found), lowest), least)
    return graph.count_exceeds("is_unsure", graph.op("Greater", "is_close", found.scores, bar), len(model.classes), 1)
