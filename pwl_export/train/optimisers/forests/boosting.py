"""Boosted trees that mind their bytes: a cut or a column that is already paid for is cheaper than a new one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.forests.bins import Binned, Feature
from pwl_export.train.optimisers.forests.curves import Curve, logits_of
from pwl_export.train.optimisers.forests.odds import derivatives

_SPLIT_BYTES = 4
_LONGEST_STEP = 2.0  # of a leaf, in log-odds
_LEAST_HESSIAN = 0.1
_RIDGE = 3.0
_FEW_VALUES = 15_000
_NEW_BYTES_SHARE = 0.35  # how much of a new cut's bytes count against the first split that uses it
_PENALTY_A_LEVEL = 0.5  # in nats; ranking levels by the label earns about a third of one from noise alone


@dataclass(eq=False)
class Node:
    """A leaf until it has `branches`. A bin above `last` goes right, and a missing value if `missing_right`."""

    value: float
    weight: float
    feature: int = 0
    last: int = 0
    missing_right: bool = False
    branches: tuple["Node", ...] = ()

    def goes_right(self, bins: Array) -> Array:
        return (bins > self.last) | (bins == 0) if self.missing_right else bins > self.last


class _Leaf(NamedTuple):
    node: Node
    rows: Array
    histogram: Array  # the gradient and the Hessian in each bin
    bounds: tuple[float, float] = (-_LONGEST_STEP, _LONGEST_STEP)  # narrowed to keep the monotone columns so


class _BestSplit(NamedTuple):
    """A leaf's best test, what that gains for each of its bytes, and Newton's step on either side of it."""

    gain: float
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

        # One histogram has the bins of all the features, side by side.
        features = rows.features
        starts = np.cumsum([0, *(feature.size for feature in features)])
        self._width = starts[-1]
        self._bins = (np.column_stack([feature.bins for feature in features]) + starts[:-1]).astype(np.int32)
        self._ones = np.ones(self._bins.size)

        # A test is a feature, its last bin on the left, and a side for missing values. These arrays list them all.
        tests = [
            (position, last, missing_right)
            for position, feature in enumerate(features)
            for missing_right in range(1 + feature.has_missing)
            for last in range(missing_right, feature.size - 1)
        ]
        self._feature, self._last, self._missing_right = np.array(tests).T
        self._start = starts[self._feature] + self._missing_right
        self._end = starts[self._feature] + self._last + 1
        is_cut = self._last >= self._by_test(lambda feature: feature.has_missing)
        self._directions = self._by_test(lambda feature: feature.direction) * is_cut
        self._cut_bytes = self._by_test(lambda feature: feature.cut_bytes) * is_cut
        self._entry_bytes = self._by_test(lambda feature: feature.entry_bytes)
        self._penalty = _PENALTY_A_LEVEL * self._by_test(lambda feature: feature.size if feature.reading.levels else 0)
        for curve in curves:
            self._pay_for_table(curve)

    def grow(self, rounds: int, most_trees: int, most_bytes: float) -> list[tuple[int, Node]]:
        """Return the trees of the first rounds, each with its owner's position. A round has a tree for each owner."""
        rounds = min(rounds, math.ceil(most_trees / len(self.rows.owners)))
        while len(self._rounds) < rounds and self._bytes < most_bytes:
            if self._rounds and not self._rounds[-1]:  # no split is left that gains
                break
            by_owner = np.stack(derivatives(self._logits, self.rows.targets, self.rows.data.weights), axis=2)
            trees = [self._tree(owner, by_row) for owner, by_row in enumerate(by_owner)]
            self._rounds.append([(owner, tree) for owner, tree in enumerate(trees) if tree.branches])
        return [tree for trees in self._rounds[:rounds] for tree in trees]

    def _by_test(self, of_feature: Callable[[Feature], int]) -> Array:
        return np.asarray(np.array([of_feature(feature) for feature in self.rows.features])[self._feature])

    def _tree(self, owner: int, by_row: Array) -> Node:
        """Grow a tree best split first. `by_row` has each row's gradient and Hessian."""
        rows = np.arange(len(by_row))
        root = Node(0.0, float(self.rows.data.weights.sum()))
        directions = self._directions * (1 if self.rows.owners[owner] == self.rows.focus else -1)
        splits = self._best_splits([_Leaf(root, rows, self._histogram(rows, by_row))], directions)
        while len(splits) < self._leaves and splits[-1].gain > 0:
            best = splits.pop()
            splits += self._best_splits(self._split(best, by_row, directions[best.test]), directions)
            splits.sort(key=lambda split: split.gain)
        for split in splits:
            self._logits[owner, split.leaf.rows] += split.leaf.node.value
        self._bytes += bool(root.branches)
        return root

    def _split(self, split: _BestSplit, by_row: Array, direction: int) -> list[_Leaf]:
        node, rows, histogram, (low, high) = split.leaf
        node.feature = int(self._feature[split.test])
        node.last = int(self._last[split.test])
        node.missing_right = bool(self._missing_right[split.test])
        self._pay_for_test(split.test)

        is_right = node.goes_right(self.rows.features[node.feature].bins.take(rows))
        sides = rows[~is_right], rows[is_right]
        values = [min(high, max(low, self._learning_rate * step)) for step in split.steps]
        weights = [float(self.rows.data.weights.take(side).sum()) for side in sides]
        node.branches = tuple(map(Node, values, weights))

        # Only the smaller side is counted, and the other is what remains.
        smaller = self._histogram(min(sides, key=len), by_row)
        histograms = [smaller, histogram - smaller]
        if len(sides[0]) > len(sides[1]):
            histograms.reverse()
        middle = sum(values) / 2
        bounds = [(low, middle), (middle, high)] if direction else [(low, high), (low, high)]
        if direction < 0:
            bounds.reverse()
        return list(map(_Leaf, node.branches, sides, histograms, bounds))

    def _histogram(self, rows: Array, by_row: Array) -> Array:
        """Return the sums in each bin, shape (2, bins). A sparse product is fastest, once it has enough to do."""
        bins = self._bins.take(rows, axis=0)
        values = by_row.take(rows, axis=0)
        if bins.size < _FEW_VALUES:
            return np.array([np.bincount(bins.ravel(), kind.repeat(bins.shape[1]), self._width) for kind in values.T])
        ends = np.arange(0, bins.size + 1, bins.shape[1], dtype=np.int32)
        indicators = sparse.csc_array((self._ones[: bins.size], bins.ravel(), ends), (self._width, len(rows)))
        return np.asarray((indicators @ values).T)

    def _best_splits(self, leaves: list[_Leaf], directions: Array) -> list[_BestSplit]:
        running = np.zeros((2, len(leaves), self._width + 1))
        np.array([leaf.histogram for leaf in leaves]).swapaxes(0, 1).cumsum(axis=2, out=running[..., 1:])
        whole = running[..., self.rows.features[0].size, None]
        left = running.take(self._end, axis=2) - running.take(self._start, axis=2)
        right = whole - left
        left_step, right_step, step = (gradient / (hessian + _RIDGE) for gradient, hessian in (left, right, whole))
        nats = (left_step * left[0] + right_step * right[0] - step * whole[0]) / 2 - self._penalty
        is_allowed = (np.minimum(left[1], right[1]) >= _LEAST_HESSIAN) & ((right_step - left_step) * directions >= 0)
        gains = nats * is_allowed / (_SPLIT_BYTES + _NEW_BYTES_SHARE * (self._cut_bytes + self._entry_bytes))
        return [
            _BestSplit(gains[at, test], test, [float(left_step[at, test]), float(right_step[at, test])], leaves[at])
            for at, test in enumerate(gains.argmax(axis=1).tolist())
        ]

    def _pay_for_table(self, curve: Curve) -> None:
        """Count a table's bytes. Its cuts then cost a tree nothing, and a new one costs the table a line too."""
        feature = curve.feature
        self._bytes += feature.entry_bytes + curve.cells.max() * (feature.cut_bytes + len(self.rows.owners))
        tests = self._feature == self.rows.features.index(feature)
        self._entry_bytes[tests] = 0
        self._cut_bytes[tests] = np.where(np.diff(curve.cells)[self._last[tests]], 0, self._cut_bytes[tests] + 1)

    def _pay_for_test(self, test: int) -> None:
        new_bytes = int(self._cut_bytes[test] + self._entry_bytes[test])
        self._bytes += _SPLIT_BYTES + new_bytes
        if new_bytes or self._penalty[test]:
            tests = self._feature == self._feature[test]
            self._entry_bytes[tests] = 0
            self._penalty[tests] = 0
            self._cut_bytes[tests & (self._last == self._last[test])] = 0
