"""A source's trees, in floating point and on its own inputs."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import require
from pwl_export.importing.source import OR_DISTIL
from pwl_export.model.cells import as_numbers, as_text, number_spelt
from pwl_export.model.limits import Array

_MOST_SPLITS, _MOST_POINTS = 1_000_000, 20_000_000


class Test(NamedTuple):
    """An input goes left if it is at most the `threshold` or, where there are `codes`, as `codes_go_left` says."""

    input: int
    threshold: float
    missing_goes_left: bool
    zero_is_missing: bool = False
    codes: frozenset[int] | None = None
    codes_go_left: bool = True

    def goes_right(self, values: Array) -> Array:
        is_left = (
            values <= self.threshold if self.codes is None else np.isin(values, list(self.codes)) == self.codes_go_left
        )
        return ~np.where(np.isnan(values) | ((values == 0) & self.zero_is_missing), self.missing_goes_left, is_left)


class SourceTree(NamedTuple):
    """Its root is node 0. `values` has an entry for each node, or with no `owner` a row for every class."""

    tests: Mapping[int, Test]  # for each node that is no leaf
    left: Sequence[int]
    right: Sequence[int]
    values: Array
    owner: int | None

    @property
    def depth(self) -> int:
        depth, nodes = 0, [0]
        while nodes := [to for at in nodes if at in self.tests for to in (self.left[at], self.right[at])]:
            depth += 1
        return depth

    def leaves(self, values: Array) -> Array:
        """Return the node at which each row ends. `values` are the inputs as the tests see them."""
        reached = np.zeros(len(values), dtype=np.int64)
        waiting = [(0, np.arange(len(values)))]
        while waiting:
            node, rows = waiting.pop()
            if node not in self.tests:
                reached[rows] = node
            elif len(rows):
                test = self.tests[node]
                is_right = test.goes_right(values[rows, test.input])
                waiting += [(self.left[node], rows[~is_right]), (self.right[node], rows[is_right])]
        return reached


class Known(NamedTuple):
    """What the user's rows show of one input: its distinct values, in a frame's own order if it declares one."""

    values: list[Any]
    is_text: bool
    is_declared: bool


@dataclass(frozen=True)
class Ensemble:
    """A class scores its start and its leaves. `prepared` does to the inputs what the library does before its tests."""

    trees: list[SourceTree]
    starts: Array
    dtype: type[np.floating[Any]] = np.float64
    prepared: Callable[[Array], Array] = lambda values: values
    takes_missing: bool = True
    absent: float = 0.0  # what a sparse matrix leaves out
    special: Sequence[float] = ()  # values that `prepared` treats apart from their neighbours
    find_levels: Callable[[list[Known]], dict[int, list[Any]]] | None = None
    levels: Mapping[int, list[Any]] = field(default_factory=dict)  # for the inputs that the library itself encodes
    is_count: bool = False  # the leaves are shares of a vote
    front: Any = None  # a transformer inside the classifier
    missing: float = np.nan  # a value that counts as missing, as NaN does
    is_missing_assumed: bool = False  # the source does not say which value that is
    unnamed: Sequence[int] = ()  # the inputs that are categories whose names the source does not hold
    rounds_integers: bool = False  # the library reads an array of integers as float32
    leaf_shares: Sequence[Array] = ()  # for the first trees, the share of the training rows that ended at each node

    @cached_property
    def tests(self) -> dict[int, list[Test]]:
        """The tests of each input that has any."""
        by_input = defaultdict(list)
        for tree in self.trees:
            for test in tree.tests.values():
                by_input[test.input].append(test)
        return dict(by_input)

    def scores(self, numbers: Array) -> Array:
        """Return each class's score in floating point, shape (rows, classes)."""
        values = self.tested(numbers)
        scores = np.tile(self.starts, (len(values), 1))
        for tree in self.trees:
            served = slice(None) if tree.owner is None else tree.owner
            scores[:, served] += tree.values[tree.leaves(values)]
        return scores

    def check(self, width: int) -> None:
        for tree in self.trees:
            reached, waiting = {0}, [0]
            while waiting:
                if test := tree.tests.get(at := waiting.pop()):
                    waiting += (ways := [tree.left[at], tree.right[at]])
                    is_new = (
                        ways[0] != ways[1]
                        and reached.isdisjoint(ways)
                        and 0 < min(ways) <= max(ways) < len(tree.values)
                    )
                    require(is_new and 0 <= test.input < width, "a tree's branches do not fit together")
                    require(test.threshold == test.threshold, "a threshold is not a number")
                    reached.update(ways)
            require(
                tree.owner in range(len(self.starts)) or tree.values.shape[1:] == self.starts.shape,
                "a tree fits no class",
            )
            require((np.abs(tree.values[list(reached - tree.tests.keys())]) < 1e30).all(), "a leaf is not a number")
        require(self.trees and (np.abs(self.starts) < 1e30).all(), "it has no trees, or no sound start")

    def rescaled(self, factors: Array, shifts: Array) -> "Ensemble":
        trees = [
            one._replace(values=one.values * (factors if one.owner is None else factors[one.owner]))
            for one in self.trees
        ]
        return replace(self, trees=trees, starts=self.starts * factors + shifts, is_count=False)

    def numbers(self, inputs: Any) -> Array:
        """The inputs as a matrix, with the library's codes for its categories."""
        if hasattr(inputs, "tocoo"):
            matrix, cells = np.full(inputs.shape, self.absent), inputs.tocoo()
            matrix[cells.row, cells.col] = cells.data
            return matrix
        return np.column_stack([self._column(at, values) for at, values in enumerate(columns_of(inputs))])

    def tested(self, numbers: Array) -> Array:
        """Those numbers as the tests see them."""
        with np.errstate(over="ignore", under="ignore"):
            return self.prepared(self.with_missing(numbers.astype(self.dtype).astype(np.float64)))

    def with_missing(self, numbers: Array) -> Array:
        """Return the numbers with NaN in place of the value that counts as missing."""
        with np.errstate(over="ignore", under="ignore"):
            return np.where(numbers.astype(self.dtype) == self.dtype(self.missing), np.nan, numbers)

    def _column(self, at: int, values: Array) -> Array:
        if at not in self.levels:
            advice = "; its file names no categories for that column, so give the codes that it was trained on"
            return as_numbers(values, f"input {at + 1} of the source", advice)
        words = as_text(np.array(self.levels[at], dtype=object)).tolist()
        codes = {_meaning(word): code for code, word in enumerate(words)} | {
            word: code for code, word in enumerate(words)
        }
        found = {
            word: codes.get(word, codes.get(_meaning(word), np.nan)) for word in set(as_text(values).tolist()) - {None}
        }
        return np.array([found.get(word, np.nan) for word in as_text(values).tolist()], dtype=np.float64)


def check_size(name: str, splits: int, points: int) -> None:
    limits = f"{_MOST_SPLITS:,} splits or {_MOST_POINTS:,} values of leaves"
    require(
        splits <= _MOST_SPLITS and points <= _MOST_POINTS,
        f"cannot import {name}: with {splits:,} splits it passes the limit of {limits}; {OR_DISTIL}",
    )


def columns_of(inputs: Any) -> list[Array]:
    if hasattr(inputs, "columns"):
        return [np.asarray(inputs[name]) for name in inputs.columns]
    return list(np.asarray(inputs).T)


def _meaning(word: str | None) -> object:
    """A file may spell the level 007 as 7, and True as true."""
    return word if word is None or (value := number_spelt(word)) is None else value
