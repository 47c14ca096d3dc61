"""The forest rule in C. Each table and tree counts up from its lowest value, which goes into the bias."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import ClassVar

import numpy as np

from pwl_export.export.c.loop import feature_labels
from pwl_export.export.c.piece import Piece
from pwl_export.export.c.rules.base import RulePiece
from pwl_export.export.c.rules.branches import branch_lines, worst_walk
from pwl_export.export.c.tables import literals
from pwl_export.model import Model, Points, Splits
from pwl_export.model.limits import Array
from pwl_export.model.rules import IN_SET, MISSING_RIGHT


class WalkPiece(Piece):
    """The function that walks one tree."""

    code_bytes: ClassVar = {
        "walk": 32,
        "walk, missing right": 48,
        "walk, missing right, sets": 84,
        "walk, sets": 76,
        "long literal": 0,
        "start": 4,
        "step": 4,
        "table": 12,
    }
    more_bytes: ClassVar = {}
    instructions: ClassVar = {}
    function = "leaf_of"

    def __init__(self, forest: "ForestPiece") -> None:
        self._forest, self.tables = forest, {}

    def shape(self) -> str:
        forest = self._forest
        return "walk" + ", missing right" * forest.sends_missing_right + ", sets" * ("set_bits" in forest.tables)

    def extras(self) -> Counter[str]:
        return sum((self._forest.tables[name].parts for name in _WALKED if name in self._forest.tables), Counter[str]())


_WALKING = 8  # times the instructions of branches, at most, for trees that stay in tables
_MOST_UNROLLED = 60_000  # splits; a compiler takes too long over more
_WALKED = ("tests", "ranks", "lefts", "leaves", "set_starts", "set_widths", "set_bits")


class ForestPiece(RulePiece):
    template = "c/rules/forest.h.j2"
    branches: Sequence[list[str]] = ()  # each tree's code, where the trees are not held in tables
    code_bytes: ClassVar = {
        "tables": 72,
        "tables and trees": 106,
        "tables and trees, margin": 142,
        "tables, margin": 94,
        "trees": 86,
        "trees, margin": 116,
        "trees, shared": 124,
        "trees, shared, margin": 142,
        "call": 8,
        "check for missing": 10,
        "long literal": 6,
        "offsets": 0,
        "power of two": 0,
        "scale": 8,
        "several calls": 0,
        "start": 0,
        "step": 6,
        "table": 12,
    }
    more_bytes: ClassVar = {
        "addition": 5.7,
        "branch": 5.8,
        "entry": 18.0,
        "for speed": 0.0,
        "tree": 9.6,
        "word of a set": 5.7,
    }
    instructions: ClassVar = {
        "addition": 3.5,
        "branch": 3.0,
        "class": 9.5,
        "entry": 34.1,
        "margin": 7.7,
        "points": 12.8,
        "table": 1.0,
        "tree": 2.5,
        "word of a set": 4.3,
    }

    def __init__(self, model: Model, order: Sequence[int], inputs: str) -> None:
        super().__init__(model, order, inputs)
        self._places = {feature: place for place, feature in enumerate(order)}
        blocks = model.encoding.blocks(order)
        self._names = {at: name for one in blocks for at, name in zip(one.positions, feature_labels(one), strict=True)}
        tables, trees = (
            sorted(terms, key=lambda term: term.owner or 0) for terms in (self.rule.tables, self.rule.trees)
        )
        self.kinds = " and ".join(["tables"] * bool(tables) + ["trees"] * bool(trees))
        biases = self.rule.biases.copy()
        for term in self.rule.terms:
            biases[slice(None) if term.owner is None else term.owner] += term.values.min()
        self._table("biases", biases, "The points that each class starts with.", self.classes)
        if tables:
            self._add_tables(tables)
        if trees:
            self._add_trees(trees)
            self.helpers = [WalkPiece(self)]

    def extras(self) -> Counter[str]:
        walked = self.helpers[0].extras() if self.helpers else Counter()
        return super().extras() - walked + literals(len(self.rule.trees))

    def additions(self, speed: bool) -> Counter[str]:
        code = "".join(line for lines in self.branches for line in lines)
        counts = {"branch": code.count("if ("), "addition": code.count("+="), "word of a set": code.count("ul >>")}
        return super().additions(speed) + Counter(counts | {"tree": len(self.branches)})

    def work(self) -> Counter[str]:
        work = Counter({"points": len(self.rule.tables), "tree": len(self.rule.trees)})
        for tree in self.rule.trees:
            work += worst_walk(tree)
        return super().work() + Counter({part: n * (_WALKING if self.helpers else 1) for part, n in work.items()})

    def favour_speed(self) -> None:
        if 0 < sum(len(tree.splits) for tree in self.rule.trees) <= _MOST_UNROLLED:
            self.branches, self.array_bytes = (
                [branch_lines(tree, self._places) for tree in self.rule.trees],
                4 * len(self.classes),
            )
            self.tables = {
                name: one for name, one in self.tables.items() if not name.startswith((*_WALKED, "tree", "mix"))
            }
            self.helpers = []

    def _shape(self) -> str:
        return self.kinds + ", shared" * bool(self.rule.shares_trees)

    def _ends(self, kind: str, terms: Sequence[Points | Splits]) -> None:
        ends = np.bincount([term.owner or 0 for term in terms], minlength=len(self.classes)).cumsum()
        self._table(f"{kind}_ends", ends, f"Where each class's {kind}s end.", self.classes)

    def _add_tables(self, tables: list[Points]) -> None:
        names = [f"{self.classes[one.owner]}: {self._names[one.feature]}" for one in tables]
        starts = accumulate((len(one.values) for one in tables), initial=0)
        self._ends("table", tables)
        self._table("table_features", (self._places[one.feature] for one in tables), "What each table reads.", names)
        zeros = (start - one.first for start, one in zip(starts, tables, strict=False))
        self._table("table_starts", zeros, "Where each has the points of the code 0.", names)
        labels = [
            f"{n}, code {one.first + at}" for n, one in zip(names, tables, strict=True) for at in range(len(one.values))
        ]
        self._table("points", np.concatenate([one.values - one.values.min() for one in tables]), "The points.", labels)

    def _add_trees(self, trees: list[Splits]) -> None:
        laid_out = list(map(_in_order, trees))
        feature, rank, kind = np.hstack([tree.table[:3, own[0]] for tree, own in zip(trees, laid_out, strict=True)])
        leaves = np.concatenate(
            [(tree.values - tree.values.min())[own[2]] for tree, own in zip(trees, laid_out, strict=True)]
        )
        self.sends_missing_right, self.kind_bits = bool((kind == MISSING_RIGHT).any()), int(kind.max())
        labels = [self._names[at] for at in feature.tolist()]
        remark = (
            "",
            ", times 2, plus 1 if missing values go right",
            ", times 4, plus 1 if missing values go right or 2 for a set",
        )
        self._table("tree_sizes", (len(tree.splits) for tree in trees), "How many splits each tree has.")
        places = np.array([self._places[at] for at in feature.tolist()])
        self._table(
            "tests",
            (places << self.kind_bits) + kind,
            f"The feature that each split tests{remark[self.kind_bits]}.",
            labels,
        )
        rank += 1
        if (by_set := kind == IN_SET).any():
            sets = [
                tree.sets[tree.splits[at].rank]
                for tree, own in zip(trees, laid_out, strict=True)
                for at in own[0]
                if tree.splits[at].kind == IN_SET
            ]
            rank[by_set] = self._add_sets(feature[by_set].tolist(), sets)
        self._table(
            "ranks",
            rank,
            "The lowest code that goes right" + ", or which of the feature's sets does" * bool(by_set.any()) + ".",
            labels,
        )
        self._table(
            "lefts", (size for own in laid_out for size in own[1]), "How many splits lie to the left of each.", labels
        )
        if self.rule.shares_trees:
            self._add_mixes(leaves)
        else:
            self._ends("tree", trees)
            self._table("leaves", leaves, "The points of each leaf, from left to right.")

    def _add_sets(self, features: list[int], sets: list[tuple[int, ...]]) -> list[int]:
        """It gives each set's number among those of its feature."""
        numbers: dict[int, dict[tuple[int, ...], int]] = {at: {} for at in self._places}
        found = [numbers[at].setdefault(own, len(numbers[at])) for at, own in zip(features, sets, strict=True)]
        spans, bits, starts = self.model.encoding.spans, list[bool](), []
        for at, own in numbers.items():
            low, high = spans[at]
            starts.append(len(bits) - low if own else 0)
            bits += [code in members for members in map(set, own) for code in range(low, high + 1)]
        names = [self._names[at] for at in numbers]
        self._table("set_starts", starts, "Where each feature's first set has the bit of the code 0.", names)
        widths = ((spans[at][1] - spans[at][0] + 1) * bool(own) for at, own in numbers.items())
        self._table("set_widths", widths, "How many bits each of its sets takes.", names)
        self._table("set_bits", np.packbits(bits, bitorder="little"), "A bit for each code: whether it goes right.")
        return found

    def _add_mixes(self, leaves: Array) -> None:
        """Most leaves of a random forest are alike, and give points to few classes."""
        mixes, mix = np.unique(leaves[:, ::-1], axis=0, return_inverse=True)
        at, classes = np.nonzero(mixes := mixes[:, ::-1])
        self.array_bytes = 4 * len(self.classes)
        self._table("leaves", mix.ravel(), "Which mix of points each leaf gives, from left to right.")
        self._table("mix_starts", np.searchsorted(at, np.arange(len(mixes) + 1)), "Where each mix starts below.")
        self._table("mix_classes", classes if len(at) else [0], "The classes in the mixes.")
        self._table("mix_points", mixes[at, classes] if len(at) else [0], "Their points.")


def _in_order(tree: Splits) -> tuple[list[int], list[int], list[int]]:
    """From the root down and from the left: the splits, how many lie to the left of each, and the leaves."""
    sizes: dict[int, int] = {}
    for at, split in reversed(list(enumerate(tree.splits))):
        sizes[at] = 1 + sizes.get(split.left, 0) + sizes.get(split.right, 0)
    splits, leaves, waiting = [], [], [0]
    while waiting:
        if (at := waiting.pop()) < 0:
            leaves.append(~at)
        else:
            splits.append(at)
            waiting += [tree.splits[at].right, tree.splits[at].left]
    return splits, [sizes.get(tree.splits[at].left, 0) for at in splits], leaves
