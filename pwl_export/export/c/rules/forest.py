"""The forest rule in C. Each table and tree counts up from its lowest value, which goes into the bias."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import ClassVar

import numpy as np

from pwl_export.export.c.loop import Loop, feature_labels
from pwl_export.export.c.piece import Piece
from pwl_export.export.c.rules.base import RulePiece
from pwl_export.export.c.rules.branches import forest_branches, raw_in_forest, takes_branches
from pwl_export.export.c.rules.masks import MasksPiece, masks_for
from pwl_export.export.c.tables import Part, each, literals
from pwl_export.model import Forest, Model, Points, Splits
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


_WALKING = 16  # times the instructions of branches, at most, for trees that stay in tables
_MOST_ZEROED = 32  # totals that are cleared one by one, as in the template
_WALKED = ("tests", "ranks", "lefts", "leaves", "set_starts", "set_widths", "set_bits")


class ForestPiece(RulePiece):
    template = "c/rules/forest.h.j2"
    floats_need_codes = False
    code_bytes: ClassVar = {
        "tables": 72,
        "tables and trees": 108,
        "tables and trees, margin": 140,
        "tables, margin": 96,
        "trees": 84,
        "trees, margin": 116,
        "trees, shared": 124,
        "trees, shared, margin": 144,
        "call": 8,
        "check for missing": 8,
        "long literal": 4,
        "offsets": 0,
        "power of two": 0,
        "scale": 8,
        "several calls": 0,
        "start": 0,
        "step": 8,
        "table": 12,
    }
    more_bytes: ClassVar = {
        "addition": 6.0,
        "branch": 8.0,
        "check of keys": 40.0,
        "entry": 0.0,
        "far value": 0.0,
        "for speed": 0.0,
        "keys": 26.0,
        "long addition": 2.0,
        "long key": 4.0,
        "long whole cut": 0.0,
        "tree": 10.0,
        "wide addition": 2.0,
        "word of a set": 14.0,
        "zero": 0.0,
    }
    instructions: ClassVar = {
        "addition": 3.0,
        "branch": 3.0,
        "class": 8.1,
        "entry": 34.4,
        "far value": 0.9,
        "long addition": 0.0,
        "long key": 0.0,
        "long whole cut": 1.0,
        "margin": 10.9,
        "points": 13.5,
        "table": 0.0,
        "tree": 4.0,
        "wide addition": 1.6,
        "word of a set": 5.0,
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
        self._table("biases", biases, "The points that each class starts with.")
        if tables:
            self._add_tables(tables)
        self._trees = trees
        if trees:
            self._add_trees(trees)
            self.helpers = [WalkPiece(self)]

    def extras(self) -> Counter[str]:
        walked = self.helpers[0].extras() if self.helpers else Counter()
        return super().extras() - walked + literals(len(self.rule.trees))

    def additions(self, speed: bool) -> Counter[str]:
        keys = len(self.branches.keys.missing_ways) if self.branches else 0
        checks = int(keys and self.model.encoding.missing == "reject")
        zeros = len(self.classes) if self.branches and len(self.classes) <= _MOST_ZEROED else 0
        return super().additions(speed) + Counter({"keys": keys, "check of keys": checks, "zero": zeros})

    def work(self) -> Counter[str]:
        work = super().work() + Counter({"points": len(self.rule.tables)})
        if self.branches:
            looped = len(self.classes) * (len(self.classes) > _MOST_ZEROED)
            return work + self.branches.worst_steps + Counter({"zero in a loop": looped})
        steps = {"tree": len(self.rule.trees), "branch": sum(tree.depth for tree in self.rule.trees)}
        return work + Counter({step: _WALKING * count for step, count in steps.items()})

    @staticmethod
    def raw_features(model: Model) -> list[int]:
        assert isinstance(model.rule, Forest)
        return raw_in_forest(model, model.rule)

    def favour_speed(self, lazy_loops: Sequence[Loop]) -> None:
        if not takes_branches(self.rule):
            return
        raw = [feature for loop in lazy_loops for feature in loop.block.positions]
        self.branches = forest_branches(self.model, self.rule, self._places, raw)
        self.array_bytes = 4 * (len(self.classes) + len(raw) * len(self.branches.keys.missing_ways))
        self.helpers = []
        self.tables = {name: one for name, one in self.tables.items() if not name.startswith((*_WALKED, "tree", "mix"))}
        for loop in lazy_loops:
            self.tables["key_columns"] = loop.tables["columns"]

    def masks(self) -> MasksPiece | None:
        return masks_for(self.model, self._trees, self._places) if self.branches else None

    def _shape(self) -> str:
        return self.kinds + ", shared" * bool(self.rule.shares_trees)

    def _ends(self, kind: str, terms: Sequence[Points | Splits]) -> None:
        ends = np.bincount([term.owner or 0 for term in terms], minlength=len(self.classes)).cumsum()
        self._table(f"{kind}_ends", ends, f"Where each class's {kind}s end.")

    def _add_tables(self, tables: list[Points]) -> None:
        names = [f"{self.classes[one.owner]}: {self._names[one.feature]}" for one in tables]
        starts = accumulate((len(one.values) for one in tables), initial=0)
        self._ends("table", tables)
        self._table("table_features", (self._places[one.feature] for one in tables), "What each table reads.")
        zeros = (start - one.first for start, one in zip(starts, tables, strict=False))
        self._table("table_starts", zeros, "Where each has the points of the code 0.")
        parts = [
            Part(f"{name}, from the code {one.first}", len(one.values)) for name, one in zip(names, tables, strict=True)
        ]
        self._table("points", np.concatenate([one.values - one.values.min() for one in tables]), "The points.", parts)

    def _add_trees(self, trees: list[Splits]) -> None:
        laid_out = list(map(_in_order, trees))
        feature, rank, kind = np.hstack([tree.table[:3, own[0]] for tree, own in zip(trees, laid_out, strict=True)])
        leaves = np.concatenate(
            [(tree.values - tree.values.min())[own[2]] for tree, own in zip(trees, laid_out, strict=True)]
        )
        self.sends_missing_right, self.kind_bits = bool((kind == MISSING_RIGHT).any()), int(kind.max())
        parts = [Part(f"tree {number}", len(tree.splits)) for number, tree in enumerate(trees, 1)]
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
            parts,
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
            parts,
        )
        self._table(
            "lefts", (size for own in laid_out for size in own[1]), "How many splits lie to the left of each.", parts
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
        names = each(self._names[at] for at in numbers)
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
