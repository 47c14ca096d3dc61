"""The forest rule as ONNX nodes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pwl_export.export.onnx.decision import Found, by_scores
from pwl_export.export.onnx.ensembles import Target, TreeNode, ensemble, takes_ensemble
from pwl_export.export.onnx.graph import Graph
from pwl_export.export.onnx.planes import Inputs
from pwl_export.model import Forest, Points, Splits
from pwl_export.model.limits import MAX_FEATURE
from pwl_export.model.rules import IN_SET, MISSING_RIGHT


def forest(graph: Graph, rule: Forest, inputs: Inputs, with_margin: bool) -> Found:
    places = {feature: place for place, feature in enumerate(inputs.order)}
    is_ensemble, classes = takes_ensemble(rule), len(rule.biases)
    points = [_tables(graph, rule.tables, inputs.tensor, places)] if rule.tables else []
    owners = [term.owner for term in (rule.tables if is_ensemble else rule.terms)] + list(range(classes)) * is_ensemble
    if rule.trees:
        q = _both_ways(graph, rule.trees, inputs.tensor)
        points.append(
            _ensemble(graph, rule.trees, q, places, classes) if is_ensemble else _walk(graph, rule.trees, q, places)
        )
    sums = graph.linear(
        "sums", graph.side_by_side("points", points), np.arange(classes)[:, None] == owners, rule.biases
    )
    return by_scores(graph, sums, np.float32)


def _tables(graph: Graph, tables: Sequence[Points], q: str, places: dict[int, int]) -> str:
    codes = graph.cast(graph.gather("codes", q, [places[table.feature] for table in tables], axis=1), np.int64)
    zeros = np.cumsum([0, *(len(table.values) for table in tables[:-1])]) - [table.first for table in tables]
    values = graph.constant("points", np.concatenate([table.values for table in tables]), np.float32)
    return graph.op("Gather", "table_points", values, graph.op("Add", "at", codes, graph.constant("zeros", zeros)))


def _both_ways(graph: Graph, trees: Sequence[Splits], q: str) -> str:
    """The codes, and for the splits that send missing values right, a copy in which those are highest."""
    if not any((tree.table[2] == MISSING_RIGHT).any() for tree in trees):
        return q
    is_missing = graph.op("Less", "is_missing", q, graph.constant("zero", 0, np.float32))
    missing_as_highest = graph.op(
        "Where", "missing_as_highest", is_missing, graph.constant("highest", MAX_FEATURE, np.float32), q
    )
    return graph.side_by_side("both_ways", [q, missing_as_highest])


def _ensemble(graph: Graph, trees: Sequence[Splits], q: str, places: dict[int, int], classes: int) -> str:
    """Each class's points. A set is a chain of tests for equality that all lead to one node."""
    nodes, targets = [], []
    for number, tree in enumerate(trees):
        spare = end = len(tree.splits) + len(tree.values)
        for at, (feature, rank, kind, *branches, _) in enumerate(tree.splits):
            left, right = (to + end * (to < 0) for to in branches)
            if kind != IN_SET:
                nodes.append(
                    TreeNode(number, at, "BRANCH_LEQ", places[feature] + len(places) * kind, float(rank), left, right)
                )
                continue
            chain = [at, *range(spare, spare := spare + len(tree.sets[rank]) - 1), left]
            for code, (here, onward) in zip(tree.sets[rank], pairwise(chain), strict=True):
                nodes.append(TreeNode(number, here, "BRANCH_EQ", places[feature], float(code), right, onward))
        for leaf, points in enumerate(tree.values.tolist()):
            nodes.append(TreeNode(number, end + ~leaf))
            shares = [(tree.owner, points)] if tree.owner is not None else [one for one in enumerate(points) if one[1]]
            targets += [Target(number, end + ~leaf, c, float(value)) for c, value in shares or [(0, 0)]]
    return ensemble(graph, "tree_points", q, nodes, targets, classes)


def _walk(graph: Graph, trees: Sequence[Splits], q: str, places: dict[int, int]) -> str:
    """All the trees take each step together. A state is a split, or a leaf that leads to itself."""
    states, roots = list[tuple[int, ...]](), []
    for tree in trees:
        roots.append(root := len(states))
        end = root + len(tree.splits) + len(tree.values)
        for split in tree.splits:
            branches = (to + (root if to >= 0 else end) for to in (split.left, split.right))
            states.append((places[split.feature] + len(places) * split.kind, split.rank, *branches, 0))
        states += [(0, 0, at, at, value) for at, value in enumerate(tree.values[::-1].tolist(), len(states))]
    table = np.array(states).T
    feature, rank, left, right, value = (
        graph.constant(name, values, np.float32 if name in ("ranks", "leaves") else np.int64)
        for name, values in zip(("tested", "ranks", "left", "right", "leaves"), table, strict=True)
    )
    state, codes = graph.constant("roots", roots), graph.gather("codes", q, table[0, roots], axis=1)
    for step in range(max(tree.depth for tree in trees)):
        if step:
            codes = graph.op("GatherElements", "codes", q, graph.op("Gather", "feature", feature, state), axis=1)
        goes_right = graph.op("Greater", "goes_right", codes, graph.op("Gather", "rank", rank, state))
        state = graph.op("Where", "state", goes_right, *(graph.op("Gather", "to", way, state) for way in (right, left)))
    return graph.op("Gather", "tree_points", value, state)
