"""Finding the leaves of many rows at once, with a bit for each row.

Each distinct test is made once, on all the rows. The rows then pass down the trees 64 to a word, which is bit slicing.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.model.rules.trees import IN_SET, MISSING_CODE, MISSING_RIGHT, Nodes, Splits

_WORD_BITS = 64
_GROUP_SPLITS = 1_000  # keeps the words of a group of trees in the processor's cache


class Tests(NamedTuple):
    """The distinct ranks, or sets, with which one kind of split tests one feature."""

    feature: int
    kind: int
    ranks: Array


class Level(NamedTuple):
    """The splits at one depth. Their left branches lie from `start` on, and their right branches after those."""

    sources: Array  # where the branch that leads to each lies
    tests: Array
    start: int


class Group:
    """Some consecutive trees. Among its words, place 0 holds every row, place 1 none, and each other a branch's."""

    def __init__(self, nodes: Nodes, test_numbers: Array) -> None:
        places = np.zeros(len(nodes.branches) + nodes.leaf_counts.sum(), dtype=np.int64)  # a leaf counts from the end
        self._levels = []
        self._size = 2
        for splits in nodes.levels():
            self._levels.append(Level(places[splits], test_numbers[splits], self._size))
            places[nodes.branches[splits].T.ravel()] = self._size + np.arange(2 * len(splits))
            self._size += 2 * len(splits)

        numbers = np.arange(nodes.leaf_counts.max())
        leaves = np.minimum(numbers[:, None], nodes.leaf_counts - 1) + nodes.first_leaves
        by_number = np.where(numbers[:, None] < nodes.leaf_counts, places[~leaves], 1)
        bits = reversed(range(int(numbers[-1]).bit_length()))
        self._places_by_bit = [by_number[(numbers >> bit) % 2 == 1] for bit in bits]
        self._number_type = np.min_scalar_type(numbers[-1])

    def leaf_numbers(self, go_right: Array, rows: int) -> Array:
        """Return the number of each row's leaf within each tree, given the rows that each test sends right."""
        words = np.empty((self._size, go_right.shape[1]), dtype=np.uint64)
        words[0] = np.iinfo(np.uint64).max
        words[1] = 0
        for sources, tests, start in self._levels:
            left, right = words[start : start + 2 * len(tests)].reshape(2, len(tests), -1)
            words[:start].take(sources, axis=0, out=left, mode="clip")  # the usual mode would copy them once more
            go_right.take(tests, axis=0, out=right, mode="clip")
            right &= left
            left ^= right

        numbers = np.zeros((self._places_by_bit[0].shape[1], rows), dtype=self._number_type)
        for places in self._places_by_bit:
            have_bit = np.bitwise_or.reduce(words.take(places, axis=0))
            numbers += numbers
            numbers += np.unpackbits(have_bit.view(np.uint8), axis=1, count=rows)
        return numbers


class BitSlices:
    def __init__(self, trees: Sequence[Splits], nodes: Nodes) -> None:
        self._nodes = nodes
        keys = np.column_stack([nodes.features, nodes.kinds, nodes.ranks])
        distinct, test_numbers = np.unique(keys, axis=0, return_inverse=True)
        _, starts = np.unique(distinct[:, :2], axis=0, return_index=True)
        self._tests = [Tests(own[0, 0], own[0, 1], own[:, 2:]) for own in np.split(distinct, starts[1:])]

        firsts = np.unique(nodes.roots // _GROUP_SPLITS, return_index=True)[1].tolist()
        self._groups = []
        for first, end in zip(firsts, [*firsts[1:], len(trees)], strict=True):
            group = Group(Nodes(trees[first:end]), test_numbers.ravel()[nodes.roots[first] :])
            self._groups.append((slice(first, end), group))

    def leaves(self, codes: Array) -> Iterator[tuple[slice, Array]]:
        """Yield some of the trees at a time, with the leaf that each row reaches in each, shape (trees, rows)."""
        rows = codes.shape[1]
        padded = np.zeros((len(codes), rows + -rows % _WORD_BITS), dtype=np.int16)
        padded[:, :rows] = codes
        go_right = np.vstack([self._go_right(tests, padded[tests.feature]) for tests in self._tests])
        for trees, group in self._groups:
            yield trees, group.leaf_numbers(go_right.view(np.uint64), rows) + self._nodes.first_leaves[trees, None]

    def _go_right(self, tests: Tests, codes: Array) -> Array:
        """Return, for each of the tests, a bit for each row that it sends right."""
        if tests.kind == IN_SET:
            sets = self._nodes.members[tests.ranks[:, 0]]
            go_right = np.zeros((len(sets), len(codes) // 8), dtype=np.uint8)
            for member in np.flatnonzero(sets.any(axis=0)).tolist():
                code = MISSING_CODE if member == sets.shape[1] - 1 else member
                go_right[sets[:, member]] |= np.packbits(codes == code)
            return go_right
        if tests.kind == MISSING_RIGHT:  # without its sign, a missing value's code is the highest
            codes = codes.view(np.uint16)
        return np.packbits(codes > tests.ranks.astype(codes.dtype), axis=1)
