"""The three ways in which planes decide a class.

A *side* is a plane's number `p` for its positive side, which scores `g`, or `~p` (that is, `-1 - p`) for
its negative side, which scores `1 - g`. Exactly one of the two scores is positive.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from pwl_export.errors import require
from pwl_export.model.limits import MAX_PLANES, MAX_SUM, Array, check_integer, integer_array
from pwl_export.model.planes import Planes

NO_CLASS = -1


class Decision(NamedTuple):
    """For each row: the class index, by how much it won, and the scores (classes, rows) or else the tree's leaf."""

    winner: Array
    margin: Array | None
    scores: Array | None
    leaf: Array | None = None


def plane_of(side: int) -> int:
    return side if side >= 0 else ~side


def _largest(scores: Array, with_margin: bool) -> Decision:
    winner = scores.argmax(axis=0)
    if not with_margin:
        return Decision(winner, None, scores)
    second, best = np.partition(scores, -2, axis=0)[-2:].astype(np.int64)
    return Decision(winner, best - second, scores)


@dataclass(frozen=True)
class Regions:
    """A class scores the best of its regions, and a region scores the worst of its sides."""

    by_class: tuple[tuple[tuple[int, ...], ...], ...]

    @staticmethod
    def argmax(owners: Array) -> "Regions":
        """The rule "the largest plane wins", for planes that belong to the classes `owners`."""
        planes = (np.flatnonzero(owners == c).tolist() for c in range(owners.max() + 1))
        return Regions(tuple(tuple((plane,) for plane in own) for own in planes))

    @cached_property
    def regions(self) -> list[tuple[int, ...]]:
        return [region for regions in self.by_class for region in regions]

    def check(self, planes: int, classes: int) -> None:
        require(len(self.by_class) == classes and all(self.by_class), "every class needs a region")
        require(all(self.regions), "a region has no sides")
        require(len(self.regions) <= MAX_PLANES, f"a model has at most {MAX_PLANES:,} regions")
        for region in self.regions:
            for side in region:
                check_integer(side, "a region's side", -planes, planes - 1)

    def bound(self, plane_bounds: Array) -> int:
        return int(plane_bounds.max()) + 1

    def decide(self, planes: Planes, q: Array, with_margin: bool) -> Decision:
        sides = planes.evaluate(q)
        if self._has_negative_sides:
            sides = np.concatenate([sides, 1 - sides[::-1]])  # row ~p, counted from the end, is p's other side
        scores = np.full((len(self.by_class), q.shape[1]), -np.inf, dtype=sides.dtype)
        for score, regions in zip(scores, self.by_class, strict=True):
            for region in regions:
                depth = sides[region[0]] if len(region) == 1 else sides[list(region)].min(axis=0)
                np.maximum(score, depth, out=score)
        return _largest(scores, with_margin)

    @cached_property
    def _has_negative_sides(self) -> bool:
        return any(min(region) < 0 for region in self.regions)


@dataclass(frozen=True, eq=False)
class Votes:
    """Class c scores `gains[c] * sum(f(side)) + offsets[c]` over the sides that row c of `code` names.

    f is the sign, or `min(cap, side)` when there is a cap. With a `tiebreak_shift`, the sum of the sides
    themselves is added, divided by `2^tiebreak_shift` and rounded down.
    """

    code: Array
    gains: Array
    offsets: Array
    cap: int | None = None
    tiebreak_shift: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "code", integer_array(self.code, "the code", 2, 1))
        object.__setattr__(self, "gains", integer_array(self.gains, "the gains", 1, MAX_SUM))
        object.__setattr__(self, "offsets", integer_array(self.offsets, "the vote offsets", 1, MAX_SUM))

    @cached_property
    def sides(self) -> list[list[int]]:
        return [[p if row[p] > 0 else ~p for p in np.flatnonzero(row).tolist()] for row in self.code]

    def check(self, planes: int, classes: int) -> None:
        require(self.code.shape == (classes, planes), "the code needs a row a class and a column a plane")
        require(self.code.any(axis=1).all(), "every class needs a side in the code")
        require(len(self.gains) == len(self.offsets) == classes, "every class needs a gain and an offset")
        require((self.gains > 0).all(), "the gains must be positive")
        if self.cap is not None:
            check_integer(self.cap, "the cap", 1, MAX_SUM)
        if self.tiebreak_shift is not None:
            check_integer(self.tiebreak_shift, "the tie-break's shift", 0, 40)

    def summed_sides_bounds(self, plane_bounds: Array) -> Array:
        bounds: Array = np.abs(self.code) @ (plane_bounds + 1)
        return bounds

    def bound(self, plane_bounds: Array) -> int:
        summed = self.summed_sides_bounds(plane_bounds)
        totals = np.abs(self.code).sum(axis=1) if self.cap is None else summed
        bounds = self.gains.astype(object) * totals + np.abs(self.offsets)  # Python's integers cannot wrap
        if self.tiebreak_shift is not None:
            bounds += (summed >> self.tiebreak_shift) + 1
        return int(bounds.max())

    def decide(self, planes: Planes, q: Array, with_margin: bool) -> Decision:
        g = planes.evaluate(q)
        positive, negative = ((self.code == sign).astype(g.dtype) for sign in (1, -1))
        if self.cap is None:
            totals = (positive - negative) @ (2 * (g > 0).astype(g.dtype) - 1)
        else:
            totals = positive @ np.minimum(g, self.cap) + negative @ np.minimum(1 - g, self.cap)
        scores = totals * self.gains[:, None] + self.offsets[:, None]
        if self.tiebreak_shift is not None:
            summed = self.code.astype(np.float64) @ g + negative.sum(axis=1, keepdims=True)
            scores += np.floor(summed * 2.0**-self.tiebreak_shift)
        return _largest(scores, with_margin)


class Node(NamedTuple):
    """A test of one plane. Each branch holds a later node's number, or `~c` to answer class c."""

    plane: int
    negative: int
    positive: int


@dataclass(frozen=True)
class Tree:
    """A walk from node 0. Its margin is the lowest score among the sides that it takes."""

    nodes: tuple[Node, ...]

    def check(self, planes: int, classes: int) -> None:
        require(1 <= len(self.nodes) <= MAX_PLANES, f"a tree has 1 to {MAX_PLANES:,} nodes")
        for at, (plane, *branches) in enumerate(self.nodes):
            check_integer(plane, "a node's plane", 0, planes - 1)
            for branch in branches:
                check_integer(branch, "a branch", -classes, len(self.nodes) - 1)
                require(not 0 <= branch <= at, f"node {at} leads back to node {branch}")
        reached = {branch for node in self.nodes for branch in node[1:]}
        require(reached.issuperset(range(1, len(self.nodes))), "the tree has a node that nothing leads to")

    def bound(self, plane_bounds: Array) -> int:
        return int(plane_bounds.max()) + 1

    @cached_property
    def depth(self) -> int:
        """The most planes that one row meets."""
        below: dict[int, int] = {}
        for at, node in reversed(list(enumerate(self.nodes))):
            below[at] = 1 + max(below.get(node.negative, 0), below.get(node.positive, 0))
        return below[0]

    @cached_property
    def leaf_classes(self) -> Array:
        """The class of each leaf: each branch that answers, in the order of the nodes."""
        return np.array([~branch for node in self.nodes for branch in node[1:] if branch < 0])

    @cached_property
    def by_leaf(self) -> "Tree":
        """The same tree, answering with the leaf's number instead of its class."""
        leaves = count()
        return Tree(tuple(Node(p, *(to if to >= 0 else ~next(leaves) for to in both)) for p, *both in self.nodes))

    def walk(self, planes: Planes, q: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """For each step: the rows still walking, the nodes they are at, g there, and the branches taken."""
        rows, at = np.arange(q.shape[1]), np.zeros(q.shape[1], dtype=np.int64)
        features = np.ascontiguousarray(q.T, dtype=np.int64)
        while len(rows):
            plane, negative, positive = self._table[:, at]
            g = np.einsum("ij,ij->i", planes.weights[plane], features[rows]) + planes.biases[plane]
            branch = np.where(g > 0, positive, negative)
            yield rows, at, g, branch
            rows, at = rows[branch >= 0], branch[branch >= 0]

    def decide(self, planes: Planes, q: Array, with_margin: bool) -> Decision:
        leaf, margin = np.zeros(q.shape[1], dtype=np.int64), np.full(q.shape[1], MAX_SUM + 1)
        for rows, _, g, branch in self.by_leaf.walk(planes, q):
            leaf[rows] = ~branch
            if with_margin:
                margin[rows] = np.minimum(margin[rows], np.maximum(g, 1 - g))
        return Decision(self.leaf_classes[leaf], margin if with_margin else None, None, leaf)

    @cached_property
    def _table(self) -> Array:
        return np.array(self.nodes).T


Rule = Regions | Votes | Tree
