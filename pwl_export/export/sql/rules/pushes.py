"""What each feature adds to a forest's score, in SQL that walks each tree only once.

The walk gives the leaf, and the leaf says what its path credits to each feature. Several features share one 64-bit
sum, each in bits of its own, since looking a number up costs far more than adding it.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import total
from pwl_export.model import Splits

_WORD_BITS = 62
_TREES_A_STAGE = 200  # engines limit the columns of a stage, and the terms of a sum


class Field(NamedTuple):
    """The bits of a word that hold a feature's push, counted up from its `lowest`."""

    feature: int
    shift: int
    bits: int
    lowest: int


class Paths(NamedTuple):
    """A tree's leaves from left to right."""

    places: dict[int, int]  # of each leaf, from 1
    pushes: list[dict[int, int]]  # for each place, by feature

    @staticmethod
    def of(tree: Splits) -> "Paths":
        paths = Paths({}, [])
        waiting: list[tuple[int, dict[int, int]]] = [(0, {})]
        while waiting:
            at, pushes = waiting.pop()
            if at < 0:
                paths.pushes.append(pushes)
                paths.places[~at] = len(paths.pushes)
                continue
            split = tree.splits[at]
            for to in (split.right, split.left):
                push = pushes.get(split.feature, 0) + int(tree.expected[to] - tree.expected[at])
                waiting.append((to, pushes | {split.feature: push}))
        return paths


def tree_pushes(
    trees: Sequence[Splits], walk: Callable[[Splits, dict[int, int]], str], reads: list[str], scope: Scope
) -> dict[int, str]:
    """Define each feature's push over these trees. `walk` gives the SQL for a tree with these values at its leaves."""
    dialect = scope.dialect
    paths = list(map(Paths.of, trees))
    words = _words(paths)
    sums: list[str] = []
    for first in range(0, len(trees), _TREES_A_STAGE):
        some = range(first, min(first + _TREES_A_STAGE, len(trees)))
        scope.begin("leaves", "The leaf that the row reaches in each tree, counted from the left.", reads)
        leaves = {at: scope.define(f"t{at + 1}", walk(trees[at], paths[at].places)) for at in some}
        remark = "The points that each leaf's path credits to the columns, with several columns packed into each sum."
        scope.begin("packed", remark, [*leaves.values(), *sums])
        for number, word in enumerate(words):
            tables = {at: [_packed(pushes, word) for pushes in paths[at].pushes] for at in some}
            terms = [(1, dialect.pick(leaves[at], table)) for at, table in tables.items() if any(table)]
            if sums:
                sql = total([(1, sums[number]), *terms])
            else:
                sql = total(terms, -_packed({field.feature: field.lowest for field in word}, word))
            scope.define(f"packed{number + 1}", f"CAST({sql} AS {dialect.big_integer})")
        sums = scope.defined
    scope.begin("pushes", "The points that the trees credit to each column.", sums)
    pushes = {}
    for word, packed in zip(words, sums, strict=True):
        for field in word:
            bits = dialect.remainder(dialect.shifted(packed, field.shift) if field.shift else packed, 2**field.bits)
            push = total([(1, f"CAST({bits} AS {dialect.integer})")], field.lowest)
            pushes[field.feature] = scope.define(f"push{field.feature}", push)
    return pushes


def _packed(pushes: dict[int, int], word: list[Field]) -> int:
    return sum(pushes.get(field.feature, 0) << field.shift for field in word)


def _words(paths: list[Paths]) -> list[list[Field]]:
    """Give each feature room for any sum of its pushes. Those on most paths get the low bits, and so few digits."""
    width = 1 + max(feature for tree in paths for pushes in tree.pushes for feature in pushes)
    lowest, highest, uses = np.zeros((3, width), dtype=np.int64)
    for tree in paths:
        table = np.zeros((len(tree.pushes), width), dtype=np.int64)
        for row, pushes in zip(table, tree.pushes, strict=True):
            row[list(pushes)] = list(pushes.values())
        lowest += table.min(axis=0, initial=0)
        highest += table.max(axis=0, initial=0)
        uses += np.count_nonzero(table, axis=0)
    features = [feature for feature in np.argsort(-uses, kind="stable").tolist() if uses[feature]] or [0]
    bits = {feature: max(1, int(highest[feature] - lowest[feature]).bit_length()) for feature in features}
    words: list[list[Field]] = [[] for _ in range(math.ceil(sum(bits.values()) / _WORD_BITS))]
    for feature in features:
        word = min(words, key=_bits_of)
        if _bits_of(word) + bits[feature] > _WORD_BITS:
            word = []
            words.append(word)
        word.append(Field(feature, _bits_of(word), bits[feature], int(lowest[feature])))
    return words


def _bits_of(word: list[Field]) -> int:
    return sum(field.bits for field in word)
