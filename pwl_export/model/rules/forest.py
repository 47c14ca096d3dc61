"""Scores that are sums of tables and trees over codes."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from pwl_export.errors import require
from pwl_export.model.frame import counted
from pwl_export.model.limits import (
    FLOAT32_EXACT,
    MAX_CLASSES,
    MAX_FEATURES,
    MAX_POINTS,
    Array,
    check_integer,
    integer_array,
)
from pwl_export.model.rules.base import Rule
from pwl_export.model.rules.masks import LeafMasks
from pwl_export.model.rules.slices import BitSlices
from pwl_export.model.rules.trees import IN_SET, MISSING_CODE, Nodes, Splits

_MOST_MASK_BYTES = 2**23
_MOST_GATHERED = 2**19  # points at a time
_MANY_ROWS = 4_096  # over which the calls of numpy for each feature no longer count
_FEW_ROWS = 32  # fewer do not fill the words of a bit slice


@dataclass(frozen=True, eq=False)
class Points:
    """A table for the class `owner`: `values` holds the points of the feature's codes from `first` up.

    `mean` is what it gave the training rows on average.
    """

    owner: int
    feature: int
    values: Array
    first: int = 0
    mean: int = 0

    def __post_init__(self) -> None:
        check_integer(self.owner, "a table's class", 0, MAX_CLASSES - 1)
        check_integer(self.feature, "a table's feature", 0, MAX_FEATURES - 1)
        check_integer(self.first, "a table's first code", MISSING_CODE, 0)
        check_integer(self.mean, "a table's mean", -MAX_POINTS, MAX_POINTS)
        object.__setattr__(self, "values", integer_array(self.values, "a table's points", 1, MAX_POINTS))

    def points(self, q: Array) -> Array:
        return np.asarray(self.values[q[self.feature].astype(np.int64) - self.first])


@dataclass(frozen=True, eq=False)
class Forest(Rule):
    """A class scores its bias, plus the points of its tables and trees. With no trees it is a scorecard."""

    kind, reads_codes = "forest", True

    biases: Array
    tables: tuple[Points, ...] = ()
    trees: tuple[Splits, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "biases", integer_array(self.biases, "the biases", 1, FLOAT32_EXACT))

    @property
    def terms(self) -> list[Points | Splits]:
        return [*self.tables, *self.trees]

    @cached_property
    def shares_trees(self) -> bool:
        """Whether each tree serves every class."""
        return any(tree.owner is None for tree in self.trees[:1])

    @property
    def lone_class(self) -> int | None:
        """Of two classes, the one that gets all the points, if the other always scores 0."""
        [owner, *others] = {term.owner for term in self.terms}
        if len(self.biases) != 2 or owner is None or others:
            return None
        return None if self.biases[1 - owner] else owner

    def check(self, classes: int) -> None:
        require(len(self.biases) == classes, "every class needs a bias")
        require(self.terms, "a forest needs a table or a tree")
        require(
            max(term.owner or 0 for term in self.terms) < classes, "a table or tree is for a class that does not exist"
        )
        shapes = {tree.values.shape[1:] for tree in self.trees}
        require(
            shapes <= {()} or shapes == {(classes,)}, "the trees must each serve one class, or all serve every class"
        )

    def check_codes(self, spans: list[tuple[int, int]]) -> None:
        require(max(self.used_inputs) < len(spans), "a table or tree reads a feature that does not exist")
        require(
            min(spans[at][0] for at in self.used_inputs) >= MISSING_CODE, "a forest reads codes, and not a grid's cells"
        )
        for table in self.tables:
            low, high = spans[table.feature]
            require(table.first <= low and high < table.first + len(table.values), "a table lacks some code's points")
        for tree in (tree for tree in self.trees if tree.sets):
            for feature, at in tree.table[:2, tree.table[2] == IN_SET].T.tolist():
                require(max(tree.sets[at]) <= spans[feature][1], "a set holds a code that its feature lacks")

    def bound(self, input_bounds: Array) -> int:
        reach = np.abs(self.biases)
        for term in self.terms:
            reach[_served(term)] += np.abs(term.values).max()
        require(reach.max() <= FLOAT32_EXACT, "a forest's points are too large to add up exactly everywhere")
        return 3 * int(reach.max())  # C counts each term up from its lowest value

    def scores(self, q: Array) -> Array:
        codes = q.astype(np.int16)
        scores = self.biases[:, None].repeat(q.shape[1], axis=1)
        for table in self.tables:
            scores[table.owner] += table.points(codes)
        if not self.trees:
            return scores
        if q.shape[1] <= _FEW_ROWS:
            return np.asarray(scores + self._points_of(slice(None), self._finder_for_few.leaves(codes)))
        for start in range(0, q.shape[1], _MANY_ROWS):
            block = slice(start, start + _MANY_ROWS)
            for trees, leaves in self._slices.leaves(codes[:, block]):
                scores[:, block] += self._points_of(trees, leaves)
        return scores

    def pushes(self, q: Array, owner: int, typical: Array) -> Array:
        """In a tree, each split's feature gets the change in the mean from that split to the next."""
        codes, pushes = q.astype(np.int64), np.zeros(q.shape, dtype=np.int64)
        for table in (table for table in self.tables if table.owner == owner):
            pushes[table.feature] += table.points(codes) - table.mean
        for tree in (tree for tree in self.trees if tree.owner == owner):
            for rows, at, branch in tree.nodes.walk(codes):
                pushes[tree.table[0, at], rows] += tree.expected[branch] - tree.expected[at]
        return pushes

    def _points_of(self, trees: slice, leaves: Array) -> Array:
        """Return each class's points from these trees, for their leaves of shape (trees, rows)."""
        if not self.shares_trees:
            return np.asarray(self._owners[:, trees] @ self._leaf_points.take(leaves, mode="clip"), dtype=np.int64)
        totals = np.zeros((leaves.shape[1], len(self.biases)), dtype=np.int64)
        step = max(1, _MOST_GATHERED // max(1, totals.size))
        for first in range(0, len(leaves), step):
            totals += self._leaf_points.take(leaves[first : first + step], axis=0).sum(axis=0).astype(np.int64)
        return totals.T

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # without what can be worked out again

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes(self.trees)

    @cached_property
    def _slices(self) -> BitSlices:
        return BitSlices(self.trees, self.nodes)

    @cached_property
    def _finder_for_few(self) -> LeafMasks | Nodes:
        spans = {feature: (MISSING_CODE, highest) for feature, highest in self.nodes.highest_codes().items()}
        masks = LeafMasks(self.nodes, spans)
        return masks if masks.table_bytes <= _MOST_MASK_BYTES else self.nodes

    @cached_property
    def _leaf_points(self) -> Array:
        """Those of all the trees. `bound` proves that float32 adds them up exactly."""
        return np.concatenate([tree.values for tree in self.trees]).astype(np.float32)

    @cached_property
    def _owners(self) -> Array:
        """A 1 where a tree serves a class, shape (classes, trees)."""
        return np.eye(len(self.biases), dtype=np.float32)[:, [tree.owner or 0 for tree in self.trees]]

    @property
    def has_pushes(self) -> bool:
        return not self.shares_trees

    @cached_property
    def used_inputs(self) -> list[int]:
        tested = {at for tree in self.trees for at in tree.table[0].tolist()}
        return sorted(tested | {table.feature for table in self.tables})

    @property
    def bits(self) -> int:
        spread = max(int(np.ptp(term.values)) for term in self.terms)
        return next(bits for bits in (8, 16, 32) if spread < 2**bits)

    @property
    def size(self) -> str:
        splits = sum(len(tree.splits) for tree in self.trees)
        trees = f"{counted(len(self.trees), 'tree')} of {counted(splits, 'split')}"
        return " and ".join([counted(len(self.tables), "table")] * bool(self.tables) + [trees] * bool(self.trees))

    @property
    def values_a_row(self) -> int:
        return len(self.biases)

    @property
    def best_rows(self) -> int:
        return _MANY_ROWS if self.trees else 0


def _served(term: Points | Splits) -> int | slice:
    return slice(None) if term.owner is None else term.owner
