"""Trees as nested tests in C, which is faster than walking their tables, and takes about twice the flash.

A test of a *raw* feature reads its column from the row, so that a column costs nothing until a tree needs it.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pwl_export.export.c.readers import ordered
from pwl_export.export.templating import short_label
from pwl_export.export.thresholds import thresholds
from pwl_export.model import MISSING_CODE, Encoding, Forest, Lookup, Model, Split, Splits, Tree
from pwl_export.model.limits import Array
from pwl_export.model.rules import IN_SET, MISSING_RIGHT

_MOST_SPLITS = 60_000  # a compiler takes too long over more
_WORD = 32
_MOST_NAMED = 2  # categories in a comment
_LEAST_SHIFT, _MOST_SHIFT = 14, 22  # of a key; a smaller shift would leave the keys too long to gain anything
_MOST_WHOLE = 2**31 - 2
_CODED_STEPS = Counter({"branch": 1, "far value": 1})  # a 16-bit code takes a long instruction to load


class Test(NamedTuple):
    """The C that is true for going right, and the steps that it takes. `meanings` describe the left and the right."""

    condition: str
    meanings: tuple[str, str]
    steps: Counter[str]


class Fork(NamedTuple):
    """A test with its branches. Each is a later fork, or `~leaf`."""

    test: Test
    left: int
    right: int


class Leaf(NamedTuple):
    """The points that it adds to each class, and the statement that ends it."""

    additions: tuple[tuple[int, int], ...]
    ending: str

    @property
    def statements(self) -> list[str]:
        return [*(f"totals[{owner}] += {points};" for owner, points in self.additions), self.ending]

    @property
    def steps(self) -> Counter[str]:
        """An instruction holds a constant of 8 bits, and a long one of 12."""
        sizes = [points.bit_length() for _, points in self.additions]
        longer = {"long addition": sum(size > 8 for size in sizes), "wide addition": sum(size > 12 for size in sizes)}
        return +Counter({"addition": len(sizes)} | longer)


class TreeCode:
    def __init__(self, forks: Sequence[Fork], leaves: Sequence[Leaf]) -> None:
        self.forks, self.leaves = forks, leaves
        self._sizes: dict[int, int] = {}
        for at, fork in reversed(list(enumerate(forks))):
            self._sizes[at] = 1 + self._sizes.get(fork.left, 0) + self._sizes.get(fork.right, 0)

    @property
    def lines(self) -> list[str]:
        lines = list(self._lines(0, "    "))
        return lines[:-1] if lines[-1] == "    return;" else lines

    def _lines(self, at: int, indent: str) -> Iterator[str]:
        """The smaller branch is nested, and the larger one follows it."""
        while at >= 0:
            test, left, right = self.forks[at]
            nests_right = self._sizes.get(right, 0) <= self._sizes.get(left, 0)
            condition = test.condition if nests_right else _negation(test.condition)
            yield f"{indent}if ({condition}) {{ /* {test.meanings[nests_right]} */"
            yield from self._lines(right if nests_right else left, indent + "    ")
            yield f"{indent}}}"
            at = left if nests_right else right
        yield from (indent + statement for statement in self.leaves[~at].statements)

    @property
    def reads(self) -> set[str]:
        """The parameters that it uses."""
        tests = " ".join(fork.test.condition for fork in self.forks)
        uses = {"x": "above(" in tests, "type": "above(" in tests, "q": "q[" in tests}
        uses["totals"] = any(leaf.additions for leaf in self.leaves)
        return {name for name, is_used in uses.items() if is_used}

    @property
    def all_steps(self) -> Counter[str]:
        """A compiler writes leaves that are alike only once."""
        steps = Counter({"tree": 1})
        for fork in self.forks:
            steps.update(fork.test.steps)
        for leaf in set(self.leaves):
            steps.update(leaf.steps)
        return steps

    @property
    def worst_steps(self) -> Counter[str]:
        """Of each kind of step, the most that any one path takes."""
        below = {~at: leaf.steps for at, leaf in enumerate(self.leaves)}
        for at, (test, left, right) in reversed(list(enumerate(self.forks))):
            below[at] = test.steps + (below[left] | below[right])
        return below[0] + Counter({"tree": 1})


def _negation(condition: str) -> str:
    if condition.startswith("above"):
        return f"!{condition}"
    return condition.replace(" > ", " <= ") if condition.count(" ") == 2 else f"!({condition})"


class Keys(NamedTuple):
    """How floats become integers that rise as they do: their ordered bits, shifted down and counted from a `base`.

    Each raw feature has a key for each of the `missing_ways`, which say whether a missing value goes right.
    """

    missing_ways: Sequence[bool] = ()
    shift: int = 0
    base: int = 0

    @staticmethod
    def for_cuts(cuts: Array, missing_ways: Sequence[bool]) -> "Keys":
        """Suit the ordered bits of the cuts, so that most fit the byte of a short instruction. Repeats count again."""
        all_bits = int(np.bitwise_or.reduce(cuts, initial=1 << _MOST_SHIFT))
        shift = (all_bits & -all_bits).bit_length() - 1
        if shift < _LEAST_SHIFT or not len(cuts):
            return Keys(missing_ways)
        keys = np.sort(cuts >> shift)
        within_a_byte = keys.searchsorted(keys + 256) - np.arange(len(keys))
        return Keys(missing_ways, shift, int(keys[within_a_byte.argmax()]))


class Branches:
    """The `raw` features are in the order in which C holds them."""

    def __init__(self, trees: list[TreeCode], raw: Sequence[int], keys: Keys) -> None:
        self.trees, self.raw, self.keys = trees, raw, keys
        self.all_steps, self.worst_steps = Counter[str](), Counter[str]()
        for tree in trees:
            self.all_steps.update(tree.all_steps)
            self.worst_steps.update(tree.worst_steps)
        self.reads_codes = any("q" in tree.reads for tree in trees)


# Forests


def takes_branches(rule: Forest) -> bool:
    """Return whether a header for speed writes the forest's trees as branches."""
    return 0 < sum(len(tree.splits) for tree in rule.trees) <= _MOST_SPLITS


def raw_in_forest(model: Model, rule: Forest) -> list[int]:
    """Return the features that only thresholds test, and whose cuts stay apart as floats and fit whole numbers."""
    if not takes_branches(rule):
        return []
    coded = {table.feature for table in rule.tables} | set(rule.nodes.features[rule.nodes.kinds == IN_SET].tolist())

    def is_plain(reading: Any) -> bool:
        cuts = reading.reader
        return bool(cuts.cuts and np.abs(cuts.doubles).max() < _MOST_WHOLE and (np.diff(cuts.floats) > 0).all())

    readings = {at: model.encoding.readings[at] for at in model.used_features if at not in coded}
    return [at for at, reading in readings.items() if reading.is_ranked and is_plain(reading)]


def forest_branches(model: Model, rule: Forest, places: Mapping[int, int], raw: Sequence[int]) -> Branches:
    """Each leaf adds its points, less the tree's lowest, to `totals`."""
    encoding = model.encoding
    key_places = {feature: place for place, feature in enumerate(raw)}
    raw_splits = [(tree, split) for tree in rule.trees for split in tree.splits if split.feature in key_places]
    missing_ways = sorted(
        {tree.sends_right(split, encoding.features[split.feature].fill) for tree, split in raw_splits}
    )
    readers: list[Any] = [reading.reader for reading in encoding.readings]
    bits = {feature: ordered(readers[feature].floats.view(np.int32)) for feature in raw}
    tested = [bits[split.feature][max(0, split.rank) :][:1] for _, split in raw_splits]
    keys = Keys.for_cuts(np.concatenate([*bits.values(), *tested, np.empty(0, np.int32)]), missing_ways)

    def test(tree: Splits, split: Split) -> Test:
        if split.feature not in key_places:
            return _coded_test(tree, split, f"q[{places[split.feature]}]", _meanings(tree, split, encoding))
        key = len(missing_ways) * key_places[split.feature]
        key += missing_ways.index(tree.sends_right(split, encoding.features[split.feature].fill))
        return _raw_test(tree, split, encoding, key, (bits[split.feature] >> keys.shift) - keys.base)

    trees = []
    for tree in rule.trees:
        forks = [Fork(test(tree, split), split.left, split.right) for split in tree.splits]
        points = (tree.values - tree.values.min()).reshape(len(tree.values), -1).tolist()
        owners = range(len(model.classes)) if tree.owner is None else [tree.owner]
        additions = [tuple((c, value) for c, value in zip(owners, row, strict=True) if value) for row in points]
        trees.append(TreeCode(forks, [Leaf(some, "return;") for some in additions]))
    return Branches(trees, raw, keys)


def _raw_test(tree: Splits, split: Split, encoding: Encoding, key: int, key_cuts: Array) -> Test:
    cuts: Any = encoding.readings[split.feature].reader
    column, meanings = int(encoding.sources[split.feature]), _meanings(tree, split, encoding)
    if split.rank >= len(cuts.cuts):  # only a missing value can go right
        condition = f"type < I32 && above(x, type, {column}, 0, {key}, {_MOST_WHOLE})"
        return Test(condition, meanings, _raw_steps(0, _MOST_WHOLE, key))
    if split.rank == MISSING_CODE:
        condition = f"type >= I32 || above(x, type, {column}, 0, {key}, -{_MOST_WHOLE})"
        return Test(condition, meanings, _raw_steps(0, -_MOST_WHOLE, key))
    whole_cut, key_cut = math.floor(cuts.cuts[split.rank]), int(key_cuts[split.rank])
    condition = f"above(x, type, {column}, {whole_cut}, {key}, {key_cut})"
    return Test(condition, meanings, _raw_steps(whole_cut, key_cut, max(column, key)))


def _meanings(tree: Splits, split: Split, encoding: Encoding) -> tuple[str, str]:
    """Describe the values that go left, and those that go right."""
    reading: Any = encoding.readings[split.feature]
    label = _label(encoding, split.feature)
    if split.rank == MISSING_CODE:
        return f"{label} is missing", f"{label} is known"
    if reading.levels and isinstance(reading.map, Lookup):
        names = [*map(short_label, reading.levels), "another"]
        goes_right = [tree.sends_right(split, code) for code in (*reading.map.values, reading.map.unseen)]
        ways = [[name for name, way in zip(names, goes_right, strict=True) if way == side] for side in (False, True)]
        sides = [f"{label} is {_first_few(some)}" for some in ways]
    elif reading.is_ranked and split.kind != IN_SET and split.rank < len(reading.reader.cuts):
        sides = [f"{label} {sign} {reading.reader.cuts[split.rank]}" for sign in ("<=", ">")]
    else:
        return label, label
    if encoding.missing == "fill":
        sides[tree.sends_right(split, reading.map.fill)] += ", or missing"
    return sides[0], sides[1]


def _first_few(names: list[str]) -> str:
    more = f" or {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more if names else "none of its categories"


def _coded_test(tree: Splits, split: Split, code: str, meanings: tuple[str, str]) -> Test:
    if split.kind != IN_SET:
        condition = f"(uint16_t){code} > {split.rank}u" if split.kind == MISSING_RIGHT else f"{code} > {split.rank}"
        return Test(condition, meanings, _CODED_STEPS)
    members = np.array(tree.sets[split.rank]) - MISSING_CODE
    tests = []
    for word in np.unique(members // _WORD).tolist():
        first = MISSING_CODE + word * _WORD
        bit = f"(uint16_t)({code} {'-' if first > 0 else '+'} {abs(first)})"
        mask = (1 << members[members // _WORD == word] % _WORD).sum()
        tests.append(f"({bit} < {_WORD}u && (({mask:#x}ul >> ({bit} & {_WORD - 1}u)) & 1u))")
    condition = " || ".join(tests) if tests[1:] else tests[0][1:-1]
    return Test(condition, meanings, _CODED_STEPS + Counter({"word of a set": len(tests)}))


# Trees of planes


def raw_in_tree(model: Model, rule: Tree) -> list[int]:
    """Return the features that lie on a grid, and whose thresholds fit whole numbers."""
    tests = thresholds(model, rule) if len(rule.nodes) <= _MOST_SPLITS else None
    on_grid = [test for test in tests or [] if test.is_on_grid(model.encoding)]
    far = {test.feature for test in on_grid if abs(test.lowest_above(model.encoding)) >= _MOST_WHOLE}
    return sorted({test.feature for test in on_grid} - far)


def tree_branches(model: Model, rule: Tree, places: Mapping[int, int], raw: Sequence[int]) -> Branches | None:
    """Each leaf returns its class."""
    encoding = model.encoding
    if not raw or not (tests := thresholds(model, rule)):
        return None
    forks = []
    for (_, negative, positive), test in zip(rule.by_leaf.nodes, tests, strict=True):
        place, label = places[test.feature], _label(encoding, test.feature)
        if test.feature in raw:
            lowest, column = test.lowest_above(encoding), int(encoding.sources[test.feature])
            condition = f"above(x, type, {column}, {math.ceil(lowest) - 1}, {place}, {test.rank})"
            steps = _raw_steps(math.ceil(lowest) - 1, test.rank, column)
            made = Test(condition, (f"{label} < {lowest}", f"{label} >= {lowest}"), steps)
        else:
            made = Test(f"q[{place}] > {test.rank}", (f"not {label}", label), _CODED_STEPS)
        forks.append(Fork(made, negative, positive) if test.rises else Fork(made, positive, negative))
    leaves = [Leaf((), f"return {c}; /* {short_label(model.classes[c])} */") for c in rule.leaf_classes.tolist()]
    return Branches([TreeCode(forks, leaves)], raw, Keys())


def _raw_steps(whole_cut: int, key_cut: int, place: int) -> Counter[str]:
    """A short instruction holds a constant of one byte, and reaches the first 32 words of an array."""
    long_cuts = [int(not 0 <= cut <= 255) for cut in (whole_cut, key_cut)]
    return +Counter(
        {"branch": 1, "long whole cut": long_cuts[0], "long key": long_cuts[1], "far value": int(place >= 32)}
    )


def _label(encoding: Encoding, feature: int) -> str:
    level = encoding.features[feature].level
    return short_label(encoding.readings[feature].name) + ("" if level is None else f" is {short_label(level)}")
