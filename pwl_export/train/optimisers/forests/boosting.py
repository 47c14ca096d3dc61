"""Boosted trees that mind their bytes: a cut or a column that is already paid for is cheaper than a new one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.forests.bins import Binned
from pwl_export.train.optimisers.forests.curves import Curve, logits_of
from pwl_export.train.optimisers.forests.odds import derivatives

_SPLIT_BYTES = 4
_LONGEST_STEP = 2.0  # of a leaf, in log-odds
_LEAST_HESSIAN, _RIDGE = 0.1, 3.0
_FEW_VALUES = 15_000
_NEW_BYTES_SHARE = 0.35  # how much of a new cut's bytes count against the first split that uses it
_EVIDENCE_A_LEVEL = 0.5  # in nats; ranking levels by the label earns about a third of one by chance


@dataclass(eq=False)
class Node:
    """A leaf until it has `branches`. A bin above `last` goes right, and a gap goes as `gap_right` says."""

    value: float
    weight: float
    feature: int = 0
    last: int = 0
    gap_right: bool = False
    branches: tuple["Node", ...] = ()

    def goes_right(self, bins: Array) -> Array:
        return (bins > self.last) | (bins == 0) if self.gap_right else bins > self.last


class _Leaf(NamedTuple):
    node: Node
    rows: Array
    sums: Array  # the gradient and the hessian in each bin
    bounds: tuple[float, float] = (-_LONGEST_STEP, _LONGEST_STEP)  # narrowed to keep the monotone columns so


class _Offer(NamedTuple):
    """A leaf's best test, what that earns for each of its bytes, and Newton's step on either side of it."""

    worth: float
    test: int
    steps: list[float]
    leaf: _Leaf


class Booster:
    """A forest that grows as longer ones are asked of it. It starts from the scorecard of `curves`, if it has any."""

    def __init__(self, rows: Binned, leaves: int, learning_rate: float, curves: Sequence[Curve]) -> None:
        self.rows = rows
        self.curves = curves
        self._leaves = leaves
        self._learning_rate = learning_rate
        self._rounds: list[list[tuple[int, Node]]] = []
        self._bytes = 0  # roughly
        self._logits = logits_of(rows, curves)
        features = rows.features
        starts = np.cumsum([0, *(one.size for one in features)])
        self._places = np.column_stack([one.bins for one in features]).astype(np.int32) + starts[:-1].astype(np.int32)
        self._width, self._ones = starts[-1], np.ones(self._places.size)
        # A test is a feature, its last bin on the left, and a side for gaps.
        tests = [
            (at, last, gap_right)
            for at, one in enumerate(features)
            for gap_right in range(1 + one.has_gap)
            for last in range(gap_right, one.size - 1)
        ]
        self._feature, self._last, self._gap_right = np.array(tests).T
        self._start, self._end = starts[self._feature] + [self._gap_right, self._last + 1]
        has_gap, directions, cut_bytes, entry_bytes, levels = np.array(
            [
                (one.has_gap, one.direction, one.cut_bytes, one.entry_bytes, one.size * bool(one.reading.levels))
                for one in features
            ]
        )[self._feature].T
        is_cut = self._last >= has_gap
        self._directions, self._cut_bytes, self._entry_bytes = directions * is_cut, cut_bytes * is_cut, entry_bytes
        self._doubt = _EVIDENCE_A_LEVEL * levels
        for curve in curves:
            own = self._feature == features.index(curve.feature)
            self._bytes += curve.feature.entry_bytes + curve.cells.max() * (curve.feature.cut_bytes + len(rows.owners))
            self._entry_bytes[own] = 0
            self._cut_bytes[own] = np.where(np.diff(curve.cells)[self._last[own]], 0, self._cut_bytes[own] + 1)

    def grow(self, rounds: int, most_trees: int, most_bytes: float) -> list[tuple[int, Node]]:
        """Return the trees of the first rounds, each with its owner's position. A round has a tree for each owner."""
        rounds = min(rounds, math.ceil(most_trees / len(self.rows.owners)))
        while len(self._rounds) < rounds and self._bytes < most_bytes and all(self._rounds[-1:]):
            gradients, hessians = derivatives(self._logits, self.rows.targets, self.rows.data.weights)
            trees = [self._tree(at, np.column_stack([gradients[at], hessians[at]])) for at in range(len(gradients))]
            self._rounds.append([(at, tree) for at, tree in enumerate(trees) if tree.branches])
        return [tree for trees in self._rounds[:rounds] for tree in trees]

    def _tree(self, at: int, by_row: Array) -> Node:
        rows, root = np.arange(len(by_row)), Node(0.0, float(self.rows.data.weights.sum()))
        directions = self._directions * (1 if self.rows.owners[at] == self.rows.focus else -1)
        offers = self._offers([_Leaf(root, rows, self._sums(rows, by_row))], directions)
        while len(offers) < self._leaves and offers[-1].worth > 0:
            best = offers.pop()
            offers += self._offers(self._split(best, by_row, directions[best.test]), directions)
            offers.sort(key=lambda one: one.worth)
        for *_, leaf in offers:
            self._logits[at, leaf.rows] += leaf.node.value
        self._bytes += bool(root.branches)
        return root

    def _split(self, offer: _Offer, by_row: Array, direction: int) -> list[_Leaf]:
        (node, rows, sums, (low, high)), test = offer.leaf, offer.test
        node.feature, node.last = int(self._feature[test]), int(self._last[test])
        node.gap_right = bool(self._gap_right[test])
        self._pay_for(test)
        is_right = node.goes_right(self.rows.features[node.feature].bins.take(rows))
        sides = rows[~is_right], rows[is_right]
        values = [min(high, max(low, self._learning_rate * step)) for step in offer.steps]
        weights = (float(self.rows.data.weights.take(own).sum()) for own in sides)
        node.branches = tuple(map(Node, values, weights))
        smaller, middle = self._sums(min(sides, key=len), by_row), sum(values) / 2
        both = (smaller, sums - smaller)[:: 1 if len(sides[0]) <= len(sides[1]) else -1]
        bounds = [(low, middle), (middle, high)][::direction] if direction else [(low, high)] * 2
        return list(map(_Leaf, node.branches, sides, both, bounds))

    def _sums(self, rows: Array, by_row: Array) -> Array:
        """Shape (2, bins). A sparse product is the fastest histogram to be had, once it has enough to do."""
        places, own = self._places.take(rows, axis=0), by_row.take(rows, axis=0)
        if places.size < _FEW_VALUES:
            return np.array([np.bincount(places.ravel(), one.repeat(places.shape[1]), self._width) for one in own.T])
        ends = np.arange(0, places.size + 1, places.shape[1], dtype=np.int32)
        indicators = sparse.csc_array((self._ones[: places.size], places.ravel(), ends), (self._width, len(rows)))
        return np.asarray((indicators @ own).T)

    def _offers(self, leaves: list[_Leaf], directions: Array) -> list[_Offer]:
        running = np.zeros((2, len(leaves), self._width + 1))
        np.array([one.sums for one in leaves]).swapaxes(0, 1).cumsum(axis=2, out=running[..., 1:])
        whole = running[..., self.rows.features[0].size, None]
        left = running.take(self._end, axis=2) - running.take(self._start, axis=2)
        right = whole - left
        low, high, same = (gradient / (hessian + _RIDGE) for gradient, hessian in (left, right, whole))
        nats = (low * left[0] + high * right[0] - same * whole[0]) / 2 - self._doubt
        is_allowed = (np.minimum(left[1], right[1]) >= _LEAST_HESSIAN) & ((high - low) * directions >= 0)
        worth = nats * is_allowed / (_SPLIT_BYTES + _NEW_BYTES_SHARE * (self._cut_bytes + self._entry_bytes))
        return [
            _Offer(worth[at, test], test, [float(low[at, test]), float(high[at, test])], leaves[at])
            for at, test in enumerate(worth.argmax(axis=1).tolist())
        ]

    def _pay_for(self, test: int) -> None:
        self._bytes += _SPLIT_BYTES + (more := int(self._cut_bytes[test] + self._entry_bytes[test]))
        if more or self._doubt[test]:
            own = self._feature == self._feature[test]
            self._entry_bytes[own] = self._doubt[own] = self._cut_bytes[own & (self._last == self._last[test])] = 0
