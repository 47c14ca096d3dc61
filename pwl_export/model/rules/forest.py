"""Scores that are sums of tables and trees over codes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pwl_export.errors import require
from pwl_export.model.frame import counted
from pwl_export.model.limits import (
    FLOAT32_EXACT,
    MAX_CLASSES,
    MAX_DEPTH,
    MAX_FEATURE,
    MAX_FEATURES,
    MAX_SPLITS,
    Array,
    check_integer,
    integer_array,
)
from pwl_export.model.rules.base import Rule

MISSING_CODE = -1  # the code of a missing value that counts as no cell
MISSING_LEFT, MISSING_RIGHT, IN_SET = range(3)  # the kinds of split
_MOST_POINTS = 2**23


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
        check_integer(self.mean, "a table's mean", -_MOST_POINTS, _MOST_POINTS)
        object.__setattr__(self, "values", integer_array(self.values, "a table's points", 1, _MOST_POINTS))

    def points(self, q: Array) -> Array:
        return np.asarray(self.values[q[self.feature] - self.first])


class Split(NamedTuple):
    """A code above `rank` goes right, and a missing value goes as the `kind` says.

    A branch is a later split or `~leaf`.

    In the kind `IN_SET`, the codes that go right are the tree's set at the position `rank`. `mean` is what the tree
    gave, on average, to the training rows that came here.
    """

    feature: int
    rank: int
    kind: int
    left: int
    right: int
    mean: int


@dataclass(frozen=True, eq=False)
class Splits:
    """A tree whose `values` are its leaves' points for the class `owner` or, with no owner, rows of every class's."""

    owner: int | None
    splits: tuple[Split, ...]
    values: Array
    sets: tuple[tuple[int, ...], ...] = ()

    def __post_init__(self) -> None:
        check_integer(0 if self.owner is None else self.owner, "a tree's class", 0, MAX_CLASSES - 1)
        values = integer_array(self.values, "a tree's points", 1 + (self.owner is None), _MOST_POINTS)
        object.__setattr__(self, "values", values)
        count = len(self.splits)
        require(1 <= count <= MAX_SPLITS, f"a forest's tree has 1 to {MAX_SPLITS:,} splits, not {count:,}")
        for code in (code for own in self.sets for code in own):
            check_integer(code, "a code in a set", MISSING_CODE, MAX_FEATURE)
        feature, rank, kind, *branches, _ = self.table
        lowest, highest = (
            np.where(kind == MISSING_LEFT, MISSING_CODE, 0),
            np.where(kind == IN_SET, len(self.sets), MAX_FEATURE),
        )
        is_sound = (feature >= 0) & (feature < MAX_FEATURES) & np.isin(kind, range(3)) & (lowest <= rank)
        require((is_sound & (rank < highest)).all() and all(self.sets), "a split tests what does not exist")
        ways = np.array(branches)
        require(((ways < 0) | (ways > np.arange(count))).all(), "a split leads back to an earlier one")
        is_whole = np.array_equal(np.sort(ways, axis=None), np.r_[-count - 1 : 0, 1:count])
        require(is_whole and len(values) == count + 1, "each split and leaf needs one way to it")
        require(self.depth <= MAX_DEPTH, f"a forest's tree is at most {MAX_DEPTH} splits deep, not {self.depth:,}")

    def goes_right(self, at: Array, codes: Array) -> Array:
        """Each of these splits, for its code."""
        rank, kind = self.table[1].take(at), self.table[2].take(at)
        is_right = np.where(codes < 0, kind, codes > rank) > 0
        if self.sets:
            by_set = kind == IN_SET
            is_right[by_set] = self._members[rank[by_set], np.minimum(codes[by_set], self._members.shape[1] - 2)]
        return np.asarray(is_right)

    def walk(self, q: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For each step: the rows still walking, the splits that they are at, and the branches taken."""
        feature, _, _, left, right, _ = self.table
        rows, at = np.arange(q.shape[1]), np.zeros(q.shape[1], dtype=np.int64)
        while len(rows):
            branch = np.where(self.goes_right(at, q[feature.take(at), rows]), right.take(at), left.take(at))
            yield rows, at, branch
            rows, at = rows[branch >= 0], branch[branch >= 0]

    def leaves(self, q: Array) -> Array:
        found = np.empty(q.shape[1], dtype=np.int64)
        for rows, _, branch in self.walk(q):
            found[rows] = branch
        return ~found

    def points(self, q: Array) -> Array:
        return np.asarray(self.values[self.leaves(q)].T)

    @cached_property
    def _members(self) -> Array:
        """By a set and a code. The last column is a missing value's, and the one before is for any higher code."""
        members = np.zeros((len(self.sets), max(map(max, self.sets)) + 3), dtype=bool)
        for own, codes in zip(members, self.sets, strict=True):
            own[list(codes)] = True
        return members

    @cached_property
    def expected(self) -> Array:
        """By a branch: the mean of the split that it leads to, or the points of its leaf."""
        return np.concatenate([self.table[-1], self.values[::-1]])

    @cached_property
    def depth(self) -> int:
        below: dict[int, int] = {}
        for at, split in reversed(list(enumerate(self.splits))):
            below[at] = 1 + max(below.get(split.left, 0), below.get(split.right, 0))
        return below[0]

    @cached_property
    def table(self) -> Array:
        return np.ascontiguousarray(integer_array(list(map(list, self.splits)), "the splits", 2, _MOST_POINTS).T)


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

    @property
    def shares_trees(self) -> bool:
        """Whether each tree serves every class."""
        return any(tree.owner is None for tree in self.trees[:1])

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
        codes, scores = q.astype(np.int64), np.repeat(self.biases[:, None], q.shape[1], axis=1)
        for term in self.terms:
            scores[_served(term)] += term.points(codes)
        return scores

    def pushes(self, q: Array, owner: int, typical: Array) -> Array:
        """In a tree, each split's feature gets the change in the mean from that split to the next."""
        codes, pushes = q.astype(np.int64), np.zeros(q.shape, dtype=np.int64)
        for table in (table for table in self.tables if table.owner == owner):
            pushes[table.feature] += table.points(codes) - table.mean
        for tree in (tree for tree in self.trees if tree.owner == owner):
            for rows, at, branch in tree.walk(codes):
                pushes[tree.table[0, at], rows] += tree.expected[branch] - tree.expected[at]
        return pushes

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


def _served(term: Points | Splits) -> int | slice:
    return slice(None) if term.owner is None else term.owner
