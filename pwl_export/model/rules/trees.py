"""The trees of a forest, and all their splits laid out in one set of arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pwl_export.errors import require
from pwl_export.model.limits import (
    MAX_CLASSES,
    MAX_DEPTH,
    MAX_FEATURE,
    MAX_FEATURES,
    MAX_POINTS,
    MAX_SPLITS,
    Array,
    check_integer,
    integer_array,
)

MISSING_CODE = -1  # the code of a missing value that counts as no cell
MISSING_LEFT, MISSING_RIGHT, IN_SET = range(3)  # the kinds of split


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


class Run(NamedTuple):
    """Consecutive codes that a split sends the same way."""

    first: int
    last: int
    goes_right: bool


@dataclass(frozen=True, eq=False)
class Splits:
    """A tree whose `values` are its leaves' points for the class `owner` or, with no owner, rows of every class's."""

    owner: int | None
    splits: tuple[Split, ...]
    values: Array
    sets: tuple[tuple[int, ...], ...] = ()

    def __post_init__(self) -> None:
        check_integer(0 if self.owner is None else self.owner, "a tree's class", 0, MAX_CLASSES - 1)
        values = integer_array(self.values, "a tree's points", 1 + (self.owner is None), MAX_POINTS)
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

    def leaves(self, q: Array) -> Array:
        """Return the leaf that each row reaches."""
        return np.asarray(self.nodes.leaves(q)[0])

    def sends_right(self, split: Split, code: int) -> bool:
        if split.kind == IN_SET:
            return code in self.sets[split.rank]
        return code > split.rank or (code == MISSING_CODE and split.kind == MISSING_RIGHT)

    def runs(self, split: Split, last_code: int) -> list[Run]:
        """Return the codes from 0 to `last_code` as runs that the split sends one way, from the lowest up."""
        if split.kind != IN_SET:
            both = [Run(0, min(split.rank, last_code), False), Run(split.rank + 1, last_code, True)]
            return [run for run in both if run.first <= run.last]
        runs = []
        for goes_right, codes in groupby(range(last_code + 1), set(self.sets[split.rank]).__contains__):
            own = list(codes)
            runs.append(Run(own[0], own[-1], goes_right))
        return runs

    @cached_property
    def nodes(self) -> "Nodes":
        return Nodes([self])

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
        return np.ascontiguousarray(integer_array(list(map(list, self.splits)), "the splits", 2, MAX_POINTS).T)


class Nodes:
    """The splits of several trees, which are numbered on from one tree to the next, as their leaves are.

    `branches` has a row for each split, with its left and its right branch: another split, or `~leaf`.
    """

    def __init__(self, trees: Sequence[Splits]) -> None:
        sizes = np.array([len(tree.splits) for tree in trees])
        self.roots = np.cumsum(sizes) - sizes
        self.leaf_counts = sizes + 1
        self.first_leaves = self.roots + np.arange(len(trees))
        self.features, self.ranks, self.kinds, left, right, _ = np.hstack([tree.table for tree in trees])
        own = np.column_stack([left, right])
        roots, first_leaves = (starts.repeat(sizes)[:, None] for starts in (self.roots, self.first_leaves))
        self.branches = np.where(own >= 0, own + roots, own - first_leaves)

        sets = [codes for tree in trees for codes in tree.sets]
        set_counts = np.array([len(tree.sets) for tree in trees])
        first_sets = np.cumsum(set_counts) - set_counts
        self.ranks = self.ranks + (self.kinds == IN_SET) * first_sets.repeat(sizes)
        # The last column is a missing value's, and the one before it is for any code that no set holds.
        self.members = np.zeros((len(sets), max(map(max, sets), default=0) + 3), dtype=bool)
        for members, codes in zip(self.members, sets, strict=True):
            members[list(codes)] = True

    def goes_right(self, splits: Array, codes: Array) -> Array:
        """Return whether each of these splits sends its code to the right."""
        ranks = self.ranks.take(splits)
        kinds = self.kinds.take(splits)
        is_right = (codes > ranks) | ((codes < 0) & (kinds == MISSING_RIGHT))
        if len(self.members):
            by_set = kinds == IN_SET
            known_codes = np.minimum(codes[by_set], self.members.shape[1] - 2)
            is_right[by_set] = self.members[ranks[by_set], known_codes]
        return np.asarray(is_right)

    def walk(self, codes: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Walk every row down every tree, for codes of shape (features, rows).

        Each step yields the walks that are still under way, the splits that they are at, and the branches that they
        take. A walk's number is `row * trees + tree`.
        """
        features, rows = codes.shape
        by_row = codes.T.ravel()
        walks = np.arange(rows * len(self.roots))
        row_starts = (np.arange(rows) * features).repeat(len(self.roots))
        splits = np.tile(self.roots, rows)
        while len(walks):
            is_right = self.goes_right(splits, by_row.take(row_starts + self.features.take(splits)))
            branches = self.branches.take(2 * splits + is_right)
            yield walks, splits, branches
            onward = np.flatnonzero(branches >= 0)
            walks, row_starts, splits = walks.take(onward), row_starts.take(onward), branches.take(onward)

    def leaves(self, codes: Array) -> Array:
        """Return the leaf that each row reaches in each tree, shape (trees, rows)."""
        ends = np.empty(codes.shape[1] * len(self.roots), dtype=np.int64)
        for walks, _, branches in self.walk(codes):
            ends[walks] = branches
        return ~ends.reshape(-1, len(self.roots)).T

    def levels(self) -> Iterator[Array]:
        """Yield the splits at each depth, from the roots down."""
        splits = self.roots
        while len(splits):
            yield splits
            below = self.branches[splits].ravel()
            splits = below[below >= 0]

    @cached_property
    def mean_steps(self) -> float:
        """The splits that a row meets in all the trees, if it is as likely to reach one leaf as another."""
        depths = np.zeros(len(self.branches) + len(self.roots))
        for depth, splits in enumerate(self.levels(), 1):
            below = self.branches[splits]
            depths[~below[below < 0]] = depth
        return float((np.add.reduceat(depths, self.first_leaves) / self.leaf_counts).sum())

    def highest_codes(self) -> dict[int, int]:
        """Return, for each feature that is tested, the code above which all codes go alike."""
        last_members = self.members.shape[1] - 2 - self.members[:, -2::-1].argmax(axis=1)
        last_codes = self.ranks.copy()
        by_set = self.kinds == IN_SET
        last_codes[by_set] = last_members[self.ranks[by_set]]
        highest = np.zeros(self.features.max() + 1, dtype=np.int64)
        np.maximum.at(highest, self.features, last_codes + 1)
        return {feature: int(highest[feature]) for feature in np.unique(self.features).tolist()}
