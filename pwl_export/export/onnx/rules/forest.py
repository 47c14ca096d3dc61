"""The forest rule as ONNX nodes."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

from pwl_export.export.onnx.decision import Found, by_scores
from pwl_export.export.onnx.ensembles import Target, TreeNode, ensemble, takes_ensemble
from pwl_export.export.onnx.graph import Graph
from pwl_export.export.onnx.planes import Inputs
from pwl_export.export.onnx.tested import Tested
from pwl_export.model import Forest, Points, Split, Splits
from pwl_export.model.limits import MAX_FEATURE
from pwl_export.model.rules import MISSING_RIGHT


def forest(graph: Graph, rule: Forest, inputs: Inputs, with_margin: bool) -> Found:
    places = {feature: place for place, feature in enumerate(inputs.order)}
    classes = np.arange(len(rule.biases))
    points = [_tables(graph, rule.tables, inputs.tensor, places)] if rule.tables else []
    owners = [table.owner for table in rule.tables]
    biases = rule.biases.copy()
    if takes_ensemble(rule):
        # With one column of points, onnxruntime has a quicker way.
        served = classes.tolist() if rule.shares_trees else sorted({tree.owner or 0 for tree in rule.trees})
        points.append(_ensemble(graph, rule, inputs, served))
        owners += served
        biases[served] = 0
    elif rule.trees:
        points.append(_walk(graph, rule.trees, _both_ways(graph, rule.trees, inputs.tensor), places))
        owners += [tree.owner or 0 for tree in rule.trees]

    sums = graph.side_by_side("points", points)
    is_owner = classes[:, None] == owners
    if len(owners) == 1 and not biases.any():
        sums = graph.op("Mul", "sums", sums, graph.constant("is_owner", is_owner.ravel(), np.float32))
    elif owners != classes.tolist() or biases.any():
        sums = graph.linear("sums", sums, is_owner, biases)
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


def _ensemble(graph: Graph, rule: Forest, inputs: Inputs, served: list[int]) -> str:
    """Return the points and the bias of each class that is `served`.

    A bias goes into the class's first tree, since onnxruntime drops a base value where no leaf adds to it.
    """
    nodes, targets = [], []
    biases = rule.biases.copy()
    for number, tree in enumerate(rule.trees):
        owners = slice(None) if tree.owner is None else tree.owner
        values = tree.values + biases[owners]
        biases[owners] = 0
        end = len(tree.splits) + len(tree.values)  # a leaf counts back from here, and further tests count on
        spare_ids = count(end)
        for at, split in enumerate(tree.splits):
            ways = [to if to >= 0 else end + to for to in (split.left, split.right)]
            tested = inputs.tested[split.feature]
            place, tests = tested.place, _tests(tree, split, tested)
            ids = [at, *(next(spare_ids) for _ in tests[1:]), ways[not tests[-1][1]]]
            for (cut, goes_right, takes_missing), here, onward in zip(tests, ids, ids[1:], strict=False):
                nodes.append(TreeNode(number, here, "BRANCH_GT", place, cut, ways[goes_right], onward, takes_missing))
        for leaf, points in enumerate(values.tolist()):
            nodes.append(TreeNode(number, end + ~leaf))
            targets += [Target(number, end + ~leaf, *share) for share in _shares(points, tree.owner, served)]
    return ensemble(graph, "tree_points", inputs.values, nodes, targets, len(served))


def _tests(tree: Splits, split: Split, tested: Tested) -> list[tuple[float, bool, int]]:
    """Return the split as a chain of tests, each with a cut, whether a value above it goes right, and whether NaN does.

    A value that lies above none of the cuts goes the other way than the last one sends.
    """
    runs = tree.runs(split, len(tested.cuts))
    missing_goes_right = tree.sends_right(split, tested.fill)
    ends = [(float(tested.cuts[run.first - 1]), run.goes_right) for run in reversed(runs[1:])]
    if not ends:  # only a missing value can go the other way
        ends = [(np.inf, not runs[0].goes_right)]
    return [(cut, goes_right, int(goes_right == missing_goes_right)) for cut, goes_right in ends]


def _shares(points: Any, owner: int | None, served: list[int]) -> list[tuple[int, float]]:
    """Return a leaf's points by their columns. Every leaf needs at least one."""
    if owner is not None:
        return [(served.index(owner), float(points))]
    return [(column, float(value)) for column, value in enumerate(points) if value] or [(0, 0.0)]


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
