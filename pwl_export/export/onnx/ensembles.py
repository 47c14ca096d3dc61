"""The operator for tree ensembles, which is far faster than standard operators, and which only onnxruntime has."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pwl_export.export.onnx.graph import ML_DOMAIN, Graph
from pwl_export.model import Forest, Rule
from pwl_export.model.limits import Array

_MOST_PLAIN_SPLITS = 1_000


class TreeNode(NamedTuple):
    """Its fields are named as the operator's attributes are."""

    treeids: int
    nodeids: int
    modes: str = "LEAF"
    featureids: int = 0
    values: float = 0.0
    truenodeids: int = 0
    falsenodeids: int = 0
    missing_value_tracks_true: int = 0


class Target(NamedTuple):
    treeids: int
    nodeids: int
    ids: int
    weights: float


def takes_ensemble(rule: Rule) -> bool:
    """A small forest does without, so that more runtimes can run it."""
    trees = rule.trees if isinstance(rule, Forest) else ()
    return sum(len(tree.splits) for tree in trees) > _MOST_PLAIN_SPLITS or any(
        one.sets or one.owner is None for one in trees
    )


def ensemble(graph: Graph, wish: str, x: str, nodes: Sequence[TreeNode], targets: Sequence[Target], width: int) -> str:
    """Add up the weights of the leaves that each row of `x` reaches, in `width` columns.

    The tests must all be of one kind, with which onnxruntime is quickest. Some of its versions misread a run of tests
    for equality.
    """
    attributes: dict[str, object] = {"n_targets": width}
    for position, field in enumerate(TreeNode._fields):
        attributes[f"nodes_{field}"] = [node[position] for node in nodes]
    for position, field in enumerate(Target._fields):
        attributes[f"target_{field}"] = [target[position] for target in targets]
    return graph.op("TreeEnsembleRegressor", wish, x, domain=ML_DOMAIN, **attributes)


def by_cuts(graph: Graph, x: str, cuts: list[Array], values: list[Array]) -> str:
    """For each float32 column of x, the value of the cell that it falls in. A column's cuts are a balanced tree."""
    nodes, targets = [], []

    def below(column: int, first: int, last: int) -> Iterator[TreeNode]:
        """Over these cells. A cell's node is twice its number, and a cut's lies between those of its cells."""
        if first == last:
            targets.append(Target(column, 2 * first, column, float(values[column][first])))
            yield TreeNode(column, 2 * first)
            return
        cut = (first + last) // 2
        left, right = list(below(column, first, cut)), list(below(column, cut + 1, last))
        threshold = float(np.float32(cuts[column][cut]))
        yield TreeNode(column, 2 * cut + 1, "BRANCH_LEQ", column, threshold, left[0].nodeids, right[0].nodeids)
        yield from (*left, *right)

    for column, own in enumerate(cuts):
        nodes += list(below(column, 0, len(own)))
    return ensemble(graph, "cells", x, nodes, targets, len(cuts))
