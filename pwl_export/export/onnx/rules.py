"""The three rules as ONNX nodes. Planes and scores have shape (planes or classes, rows)."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from pwl_export.export.onnx.graph import Graph
from pwl_export.model import Regions, Tree, Votes


def region_scores(graph: Graph, rule: Regions, g: str, planes: int, dtype: Any) -> str:
    sides = g
    if any(min(region) < 0 for region in rule.regions):
        sides = graph.op("Concat", "sides", g, _other_sides(graph, g, dtype), axis=0)
    rows = [[side if side >= 0 else planes + ~side for side in region] for region in rule.regions]
    ends = list(accumulate(map(len, rule.by_class), initial=0))
    if all(len(region) == 1 for region in rows):
        return _fold(graph, "Max", "class_scores", sides, [[r for [r] in rows[a:b]] for a, b in pairwise(ends)])
    depths = _fold(graph, "Min", "depths", sides, rows)
    return _fold(graph, "Max", "class_scores", depths, [range(a, b) for a, b in pairwise(ends)])


def vote_scores(graph: Graph, rule: Votes, g: str, dtype: Any) -> str:
    def weighted(name: str, weights: Any, rows: str, plus: Any, dtype: Any = dtype) -> str:
        constants = (
            graph.constant(f"{name}_weights", weights, dtype),
            graph.constant(f"{name}_plus", plus, dtype),
        )
        return graph.op("Gemm", name, constants[0], rows, constants[1])

    gains, offsets = rule.gains[:, None], rule.offsets[:, None]
    if rule.cap is None:
        # g is a whole number, so clipping it to 0..1 tells whether it is positive.
        step = graph.op("Clip", "is_positive", g, graph.constant("no", 0, dtype), graph.constant("yes", 1, dtype))
        totals = weighted("votes", 2 * rule.code, step, -rule.code.sum(axis=1, keepdims=True))
    else:
        sides = graph.op("Concat", "sides", g, _other_sides(graph, g, dtype), axis=0)
        capped = graph.op("Min", "memberships", sides, graph.constant("cap", rule.cap, dtype))
        totals = weighted("votes", np.hstack([rule.code > 0, rule.code < 0]), capped, 0 * offsets)
    if (gains != 1).any():
        totals = graph.op("Mul", "weighted_votes", totals, graph.constant("gains", gains, dtype))
    if offsets.any():
        totals = graph.op("Add", "started_votes", totals, graph.constant("head_starts", offsets, dtype))
    if rule.tiebreak_shift is None:
        return totals
    scale, negatives = 2.0**-rule.tiebreak_shift, (rule.code < 0).sum(axis=1, keepdims=True)
    summed = weighted("summed_sides", rule.code * scale, graph.cast(g, np.float64), negatives * scale, np.float64)
    return graph.op("Add", "class_scores", totals, graph.cast(graph.op("Floor", "tiebreak", summed), dtype))


def walk(graph: Graph, tree: Tree, g: str, classes: int, dtype: Any, with_margin: bool) -> tuple[str, str]:
    """Each row's answer and, if asked for, its margin. Shared nodes cost nothing extra."""
    # A row that reaches class c rests in state c, so the nodes are numbered after the classes.
    resting = [(0, c, c) for c in range(classes)]
    moving = [(plane, *(~to if to < 0 else classes + to for to in branches)) for plane, *branches in tree.nodes]
    plane, negative, positive = (
        graph.constant(name, values)
        for name, values in zip(("planes", "negative", "positive"), np.array(resting + moving).T, strict=True)
    )
    zero, first_node = graph.constant("zero", 0, dtype), graph.constant("first_node", classes)
    state, margin = first_node, ""
    for step in range(tree.depth):
        if step == 0:
            here = graph.gather("g_here", g, [tree.nodes[0].plane])
        else:
            here = graph.op("GatherElements", "g_here", g, graph.op("Gather", "plane", plane, state), axis=0)
        if with_margin:
            side = graph.op("Max", "side", here, _other_sides(graph, here, dtype))
            if step:
                lowest = graph.op("Min", "lowest", margin, side)
                side = graph.op("Where", "margin", graph.op("Less", "rests", state, first_node), margin, lowest)
            margin = side
        branches = (graph.op("Gather", "branch", table, state) for table in (positive, negative))
        state = graph.op("Where", "state", graph.op("Greater", "is_positive", here, zero), *branches)
    return graph.gather("leaf", state, 0), margin and graph.gather("margins", margin, 0)


def _other_sides(graph: Graph, g: str, dtype: Any) -> str:
    return graph.op("Sub", "negative_sides", graph.constant("one", 1, dtype), g)


def _fold(graph: Graph, operator: str, name: str, rows: str, groups: Sequence[Sequence[int]]) -> str:
    """The Min or Max of each group of rows. It takes one member of every group a step, which bounds memory."""
    result = ""
    for step in range(max(map(len, groups))):
        members = graph.gather("members", rows, [group[step % len(group)] for group in groups])
        result = graph.op(operator, name, result, members) if step else members
    return result
