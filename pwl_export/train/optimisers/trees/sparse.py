"""A tree whose planes each read one feature, which suits data with sharp thresholds."""

import math

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from pwl_export.errors import require
from pwl_export.model import Column, Encoding, Model, Node, Planes, Tree
from pwl_export.model.limits import MAX_EXPONENT, MAX_FEATURE, MAX_OFFSET, Array
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.levels import Grouping

MOST_SPLITS = 512
_MOST_ROWS = 250_000
_LIGHTEST_LEAF = 0.01  # in average rows: rows that weigh next to nothing do not earn a leaf


class GrownTree:
    """A tree grown best split first, so that its first splits are the tree of each smaller size."""

    def __init__(self, data: Dataset) -> None:
        self._grouping = Grouping.learn(data)
        self._data = data = self._grouping.narrow(data).sample(_MOST_ROWS, np.random.default_rng(0))
        self._fills: list[float] = []  # for each column
        self._values = []  # the distinct ones of each feature, in order
        ranks = []
        for column, values in zip(data.columns, data.numbers.T, strict=True):
            self._fills.append(_fill(column, values))
            filled = np.clip(np.where(np.isnan(values), self._fills[-1], values), -1e100, 1e100)
            for feature in [filled == code for code in column.codes.values()] if column.levels else [filled]:
                # Ranks, since scikit-learn's float32 could not tell close values apart.
                distinct, rank = np.unique(feature, return_inverse=True)
                self._values.append(distinct.astype(np.float64))
                ranks.append(rank.astype(np.float32))
        grower = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=MOST_SPLITS + 1, random_state=0)
        grower.min_weight_fraction_leaf = _LIGHTEST_LEAF / len(data)
        self._tree = grower.fit(np.array(ranks).T, data.y, data.weights).tree_
        require(self._tree.node_count > 1, "no column varies, so nothing can tell the classes apart")

    def model(self, splits: int) -> Model:
        """Return the tree of the first `splits` splits, less those that change no answer."""
        tree = self._tree
        answers: dict[int, int | None] = {}  # a node's class, if all the leaves below it agree
        for node in reversed(range(min(tree.node_count, 2 * splits + 1))):
            left = tree.children_left[node]
            right = tree.children_right[node]
            if left not in answers:
                answers[node] = int(tree.value[node, 0].argmax())
            else:
                answers[node] = answers[left] if answers[left] == answers[right] and node else None
        tests = sorted(node for node, answer in answers.items() if answer is None)
        branch = {node: tests.index(node) if answer is None else ~answer for node, answer in answers.items()}
        nodes = (
            Node(at, branch[tree.children_left[node]], branch[tree.children_right[node]])
            for at, node in enumerate(tests)
        )
        encoding, planes = self._planes(tree.feature[tests], tree.threshold[tests])
        return Model(encoding, Tree(tuple(nodes), planes=planes), self._data.classes)

    def _planes(self, features: Array, ranks: Array) -> tuple[Encoding, Planes]:
        # Each threshold may lie anywhere between these two neighbouring values.
        intervals = np.array(
            [self._values[feature][int(rank) : int(rank) + 2] for feature, rank in zip(features, ranks, strict=True)]
        )
        sources = Encoding(self._data.columns, MAX_FEATURE).sources[features]
        columns = tuple(
            _quantiser(column, intervals[sources == at], self._fills[at])
            for at, column in enumerate(self._data.columns)
        )
        weights = np.zeros((len(features), len(self._values)), dtype=np.int64)
        biases = []
        weights[np.arange(len(features)), features] = 1
        for source, (below, above) in zip(sources, intervals, strict=True):
            column = columns[source]
            first = 1  # the lowest feature that goes right
            if not column.levels:
                first = math.ceil(math.ldexp((below + above) / 2, column.grid.exponent)) - column.grid.offset
            biases.append(int(np.clip(1 - first, -MAX_FEATURE, MAX_FEATURE)))
        encoding = self._grouping.encoding(Encoding(columns, MAX_FEATURE))
        return encoding, Planes(self._grouping.widen(weights), np.array(biases))


def _fill(column: Column, values: Array) -> float:
    known = values[np.isfinite(values)]
    if column.levels:
        return max(column.codes.values(), key=lambda code: np.count_nonzero(known == code))
    return float(np.quantile(known, 0.5, method="nearest")) if len(known) else 0.0


def _quantiser(column: Column, intervals: Array, fill: float) -> Column:
    """Return a grid whose range holds the thresholds, and whose cells are finer than the intervals around them."""
    if column.levels:
        return column.with_map(fill=list(column.codes.values()).index(int(fill)))
    if not len(intervals):
        return column
    thresholds = intervals.mean(axis=1)
    middle = (thresholds.max() + thresholds.min()) / 2
    reach = np.ptp(thresholds) / 2
    exponent = 0 if (intervals == np.floor(intervals)).all() else math.ceil(3 - math.log2(np.diff(intervals).min()))
    for size, room in ((reach, MAX_FEATURE - 2), (abs(middle), MAX_OFFSET)):
        if size:
            exponent = min(exponent, math.floor(math.log2(room) - math.log2(size)))
    exponent = max(-MAX_EXPONENT, min(MAX_EXPONENT, exponent))
    offset = 0
    if math.ldexp(abs(middle) + reach, exponent) > MAX_FEATURE - 2:
        offset = max(-MAX_OFFSET, min(MAX_OFFSET, round(math.ldexp(middle, exponent))))
    cell = max(-MAX_FEATURE, min(MAX_FEATURE, math.floor(math.ldexp(fill, exponent)) - offset))
    return Column.number(column.name, exponent, offset, cell)
