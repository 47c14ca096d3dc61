"""The three rules as ONNX nodes. Scores have shape (rows, classes)."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from pwl_export.export.onnx.graph import Graph
from pwl_export.export.onnx.planes import PlaneNodes
from pwl_export.model import Regions, Tree, Votes
from pwl_export.model.limits import Array

_PRODUCTS_A_GATHER = 32  # how many multiplications take as long as copying one value out of a tensor


def region_scores(graph: Graph, rule: Regions, planes: PlaneNodes) -> str:
    are_planes = all(len(region) == 1 for region in rule.regions)
    if are_planes or len(rule.regions) == len(rule.by_class):
        # A class is then one list of sides. Padded to equal lengths, one product and one reduction score them all.
        steps = _padded([[side for region in regions for side in region] for regions in rule.by_class])
        repeats = (steps.size - planes.count) * planes.width
        if steps.size <= 3 * planes.count and repeats <= _PRODUCTS_A_GATHER * steps.size:
            sides = planes.sides(steps.ravel().tolist())
            if len(steps) == 1:
                return sides
            stacked = graph.op("Reshape", "by_class", sides, graph.constant("shape", [0, *steps.shape]))
            return graph.op("ReduceMax" if are_planes else "ReduceMin", "class_scores", stacked, axes=[1], keepdims=0)

    # Gathering whole rows is far faster than gathering columns.
    sides = graph.op("Transpose", "by_plane", planes.all())
    if any(min(region) < 0 for region in rule.regions):
        sides = graph.op("Concat", "sides", sides, _other_sides(graph, sides, planes.dtype), axis=0)
    rows = [[side if side >= 0 else planes.count + ~side for side in region] for region in rule.regions]
    depths = _fold(graph, "Min", "depths", sides, rows)
    ends = accumulate(map(len, rule.by_class), initial=0)
    by_class = _fold(graph, "Max", "by_class", depths, [range(a, b) for a, b in pairwise(ends)])
    return graph.op("Transpose", "class_scores", by_class)


def vote_scores(graph: Graph, rule: Votes, planes: PlaneNodes) -> str:
    g, dtype = planes.all(), planes.dtype
    if rule.cap is None:
        # g is a whole number, so clipping it to 0..1 tells whether it is positive.
        step = graph.op("Clip", "is_positive", g, graph.constant("no", 0, dtype), graph.constant("yes", 1, dtype))
        totals = graph.linear("votes", step, 2 * rule.code, -rule.code.sum(axis=1), dtype)
    else:
        sides = graph.op("Concat", "sides", g, _other_sides(graph, g, dtype), axis=1)
        capped = graph.op("Min", "memberships", sides, graph.constant("cap", rule.cap, dtype))
        totals = graph.linear("votes", capped, np.hstack([rule.code > 0, rule.code < 0]), 0 * rule.offsets, dtype)
    if (rule.gains != 1).any():
        totals = graph.op("Mul", "weighted_votes", totals, graph.constant("gains", rule.gains, dtype))
    if rule.offsets.any():
        totals = graph.op("Add", "started_votes", totals, graph.constant("head_starts", rule.offsets, dtype))
    if rule.tiebreak_shift is None:
        return totals
    scale, negatives, wide = 2.0**-rule.tiebreak_shift, (rule.code < 0).sum(axis=1), graph.cast(g, np.float64, dtype)
    summed = graph.linear("summed_sides", wide, rule.code * scale, negatives * scale, np.float64)
    tiebreak = graph.cast(graph.op("Floor", "tiebreak", summed), dtype, np.float64)
    return graph.op("Add", "class_scores", totals, tiebreak)


def walk(graph: Graph, tree: Tree, planes: PlaneNodes, classes: int, with_margin: bool) -> tuple[str, str]:
    """Each row's answer and, if asked for, its margin. Shared nodes cost nothing extra."""
    # A row that reaches class c rests in state c, so the nodes are numbered after the classes.
    resting = [(0, c, c) for c in range(classes)]
    moving = [(plane, *(~to if to < 0 else classes + to for to in branches)) for plane, *branches in tree.nodes]
    plane, negative, positive = (
        graph.constant(name, values)
        for name, values in zip(("planes", "negative", "positive"), np.array(resting + moving).T, strict=True)
    )
    g, dtype = planes.all(), planes.dtype
    zero, first_node = graph.constant("zero", 0, dtype), graph.constant("first_node", classes)
    state, margin = first_node, ""
    for step in range(tree.depth):
        if step == 0:
            here = graph.gather("g_here", g, [tree.nodes[0].plane], axis=1)
        else:
            here = graph.op("GatherElements", "g_here", g, graph.op("Gather", "plane", plane, state), axis=1)
        if with_margin:
            side = graph.op("Max", "side", here, _other_sides(graph, here, dtype))
            if step:
                lowest = graph.op("Min", "lowest", margin, side)
                side = graph.op("Where", "margin", graph.op("Less", "rests", state, first_node), margin, lowest)
            margin = side
        branches = (graph.op("Gather", "branch", table, state) for table in (positive, negative))
        state = graph.op("Where", "state", graph.op("Greater", "is_positive", here, zero), *branches)
    return graph.gather("leaf", state, 0, axis=1), margin and graph.gather("margins", margin, 0, axis=1)


def _other_sides(graph: Graph, g: str, dtype: Any) -> str:
    return graph.op("Sub", "negative_sides", graph.constant("one", 1, dtype), g)


def _padded(groups: Sequence[Sequence[int]]) -> Array:
    """Shape (steps, groups). A short group repeats its members, which changes no minimum or maximum."""
    return np.array([[group[step % len(group)] for group in groups] for step in range(max(map(len, groups)))])


def _fold(graph: Graph, operator: str, name: str, rows: str, groups: Sequence[Sequence[int]]) -> str:
    """The Min or Max of each group of rows. It takes one member of every group a step, which bounds memory."""
    result = ""
    for step in _padded(groups):
        members = graph.gather("members", rows, step)
        result = graph.op(operator, name, result, members) if result else members
    return result
