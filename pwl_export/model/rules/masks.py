"""Finding the leaves of many trees at once, with a bit for each leaf.

For each feature and code, a row of words marks the leaves that a value with that code can reach. The rows of a row's
codes have one leaf of each tree in common. The idea is QuickScorer's (Lucchese and others, SIGIR 2015).
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.model.rules.trees import Nodes


class LeafMasks:
    """`spans` gives each tested feature its lowest and highest code. A tree takes as many words as its leaves need."""

    def __init__(self, nodes: Nodes, spans: Mapping[int, tuple[int, int]], least_bits: int = 8) -> None:
        self._nodes = nodes
        self.features = np.array(list(spans))
        self._lowest, self._highest = np.array(list(spans.values())).T
        code_counts = self._highest - self._lowest + 1
        self.row_count = int(code_counts.sum())
        self.zero_rows = np.cumsum(code_counts) - code_counts - self._lowest  # each feature's row for the code 0

        leaf_counts = nodes.leaf_counts
        fitting = [bits for bits in (8, 16, 32) if bits >= max(least_bits, leaf_counts.max())]
        self.word_bits = min(fitting, default=64)
        word_counts = -(-leaf_counts // self.word_bits)
        self.word_count = int(word_counts.sum())
        self.first_words = np.cumsum(word_counts) - word_counts  # of each tree
        shifts = self.first_words * self.word_bits - nodes.first_leaves
        self.leaf_bits = np.arange(leaf_counts.sum()) + shifts.repeat(leaf_counts)  # each leaf's place in a row
        self.first_leaves = np.arange(self.word_count) * self.word_bits - shifts.repeat(word_counts)  # of each word

    @property
    def row_bytes(self) -> int:
        return self.word_count * self.word_bits // 8

    @property
    def table_bytes(self) -> int:
        return self.row_count * self.row_bytes

    @cached_property
    def table(self) -> Array:
        """The masks, shape (rows, words)."""
        parts = map(self._rows_of, self.features, self._lowest, self._highest)
        return np.vstack(list(parts)).view(f"<u{self.word_bits // 8}")

    def _rows_of(self, feature: int, lowest: int, highest: int) -> Array:
        """Return the feature's rows as bytes, by passing its codes down the trees."""
        nodes = self._nodes
        codes = np.arange(lowest, highest + 1)
        # A leaf is a negative branch, and so counts from the end.
        reaches = np.ones((len(nodes.branches) + len(self.leaf_bits), len(codes)), dtype=bool)
        for splits in nodes.levels():
            reaches[nodes.branches[splits]] = reaches[splits, None]
            own = splits[nodes.features[splits] == feature]
            is_right = nodes.goes_right(own.repeat(len(codes)), np.tile(codes, len(own))).reshape(-1, len(codes))
            reaches[nodes.branches[own, 0]] &= ~is_right
            reaches[nodes.branches[own, 1]] &= is_right
        bits = np.zeros((len(codes), 8 * self.row_bytes), dtype=bool)
        bits[:, self.leaf_bits] = reaches[~np.arange(len(self.leaf_bits))].T
        return np.packbits(bits, axis=1, bitorder="little")

    def leaves(self, codes: Array) -> Array:
        """Return the leaf that each row reaches in each tree, shape (trees, rows), for codes (features, rows)."""
        rows = np.minimum(codes.take(self.features, axis=0).T, self._highest) + self.zero_rows
        words = np.bitwise_and.reduce(self.table.take(rows, axis=0), axis=1)
        leaves = self.first_leaves + np.bitwise_count(words - 1)
        if self.word_count > len(self.first_words):  # of a tree's words, only one is not zero
            leaves = leaves[words != 0].reshape(len(rows), len(self.first_words))
        return np.asarray(leaves.T)
