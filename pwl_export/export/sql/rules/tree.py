"""The tree rule in SQL."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from pwl_export.errors import require
from pwl_export.export.sql import probabilities
from pwl_export.export.sql.decision import Found
from pwl_export.export.sql.features import Inputs
from pwl_export.export.sql.readers import spelt_cut
from pwl_export.export.sql.rules.sides import named_sides
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import SPACE, case, extreme
from pwl_export.export.thresholds import thresholds
from pwl_export.model import Model, Tree

_Finish = Callable[[int, list[str]], str]  # from where a walk ends and the sides that it took, to its result


def tree(model: Model, rule: Tree, inputs: Inputs, extras: list[str], scope: Scope) -> Found:
    labels = list(map(scope.dialect.label, model.classes))
    if not extras:
        return _walk(rule, inputs, labels, model.min_margin, _raw_tests(model, rule, inputs, scope), scope)
    state, margin = _trace(rule, inputs, scope)
    leaf, classes = f"-1 - {state}", list(enumerate(rule.leaf_classes.tolist()))
    found = Found([state, margin], case([(str(at), labels[c]) for at, c in classes], "NULL", leaf), margin)
    if "proba" not in extras:
        return found
    winner = case([(str(at), str(c)) for at, c in classes], "NULL", leaf)
    shares, reads = probabilities.of_leaves(model.calibrated(), leaf, winner, margin, [state, margin], scope)
    return found._replace(reads=[state, margin, *reads], shares=shares)


def _raw_tests(model: Model, tree: Tree, inputs: Inputs, scope: Scope) -> dict[int, tuple[str, str]]:
    """Return, for each plane that tests a column's own value, the tests for its negative and its positive side."""
    encoding, tests = model.encoding, {}
    for node, test in zip(tree.nodes, thresholds(model, tree) or [], strict=False):
        if test.feature in inputs.cells:
            cell, lowest = inputs.cells[test.feature].comparable(scope), test.lowest_above(encoding)
            cut = spelt_cut(math.ceil(lowest) if cell.is_date else lowest, cell, scope.dialect)
            sides = [f"{cell.value} < {cut}", f"{cell.value} >= {cut}"]
            if encoding.missing == "fill":
                sides[encoding.features[test.feature].fill > test.rank] += f"{SPACE}OR {cell.is_missing}"
            tests[node.plane] = (sides[0], sides[1]) if test.rises else (sides[1], sides[0])
    return tests


def _walk(
    tree: Tree, inputs: Inputs, labels: list[str], min_margin: int, tests: dict[int, tuple[str, str]], scope: Scope
) -> Found:
    """The label at the end of each row's walk. Only the planes on the way are computed."""
    g, reads = dict(enumerate(inputs.sums(tree.planes, scope))), list(inputs.values.values())
    if not tests and scope.dialect.is_crowded(g.values()):
        g, reads = named_sides(tree.planes, (node.plane for node in tree.nodes), inputs, scope)
    reads += [cell.value for cell in inputs.cells.values()]
    cases = _Cases(tree, g, min_margin, scope)
    cases.tests = tests
    if not cases.shared:
        return Found(reads, cases.write(0, lambda leaf, _: labels[~leaf]))
    state = ""
    for level, entries in enumerate(_levels(tree, cases.shared)):
        scope.begin(f"walk{level}", "Where each row stands: at a node, or at -1 - class.", [*reads, state])
        state = scope.define(f"node{level}", cases.step(state, entries, lambda to, _: str(to), state))
    return Found([state], case([(str(~c), label) for c, label in enumerate(labels)], "NULL", state))


def _trace(tree: Tree, inputs: Inputs, scope: Scope) -> tuple[str, str]:
    """-1 - the leaf at which each row's walk ends, and the lowest side on the way."""
    g, reads = named_sides(tree.planes, (node.plane for node in tree.nodes), inputs, scope)
    cases = _Cases(tree.by_leaf, g, 0, scope)
    state = margin = ""
    for level, entries in enumerate(_levels(tree, cases.shared)):

        def lowest(_: int, sides: list[str], so_far: str = margin) -> str:
            return extreme(scope.dialect.least, [so_far, *sides] if so_far else sides)

        remark = "Where each row stands, at a node or at -1 - leaf, and its lowest side so far."
        scope.begin(f"walk{level}", remark, [*reads, state, margin])
        margin = scope.define(f"margin{level}", cases.step(state, entries, lowest, margin))
        state = scope.define(f"node{level}", cases.step(state, entries, lambda to, _: str(to), state))
    return state, margin


class _Cases:
    """Writes the walk from a node as far as a leaf or a shared node."""

    def __init__(self, tree: Tree, g: dict[int, str], min_margin: int, scope: Scope) -> None:
        self._nodes, self._g, self._min_margin, self._scope = tree.nodes, g, min_margin, scope
        self.tests: dict[int, tuple[str, str]] = {}  # for the planes whose own value is not needed
        parents = Counter(branch for node in tree.nodes for branch in node[1:])
        # Writing a shared node out under each parent would grow exponentially, so a stage ends there instead.
        self.shared = {node for node, count in parents.items() if node >= 0 and count > 1 and scope.shares_values}
        self._nesting = _nesting(tree, self.shared)
        deepest, dialect = max(self._nesting.values()), scope.dialect
        require(
            deepest <= dialect.max_nested_cases,
            f"this tree nests {deepest} CASEs and {dialect.title} takes {dialect.max_nested_cases}; "
            + ("export it for duckdb" if scope.shares_values else "export the query instead, without --expression"),
        )

    def step(self, state: str, entries: list[int], finish: _Finish, otherwise: str) -> str:
        """The walk from whichever of the `entries` a row is at."""
        if not state:
            return self.write(0, finish)
        return case([(str(at), self.write(at, finish)) for at in entries], otherwise, state)

    def write(self, at: int, finish: _Finish, before: Sequence[str] = ()) -> str:
        """One CASE follows the deeper branch of each node, so that nesting grows with the log of the size."""
        arms, sides = [], list(before)
        while True:
            plane, *branches = self._nodes[at]
            g = self._g[plane]
            if self._min_margin > 1:
                arms.append((f"{g} BETWEEN {2 - self._min_margin} AND {self._min_margin - 1}", "NULL"))
            depths = [0 if branch in self.shared else self._nesting.get(branch, 0) for branch in branches]
            aside, scores = int(depths[0] >= depths[1]), (f"1 - {g}", g)
            to, taken = branches[aside], [*sides, scores[aside]]
            result = self.write(to, finish, taken) if min(depths) else finish(to, taken)
            arms.append((self.tests.get(plane, (f"{g} <= 0", f"{g} > 0"))[aside], result))
            at, sides = branches[1 - aside], [*sides, scores[1 - aside]]
            if not max(depths):
                return self._scope.check(case(arms, finish(at, sides)))


def _nesting(tree: Tree, shared: set[int]) -> dict[int, int]:
    """How deep the CASEs nest from each node down."""
    nesting: dict[int, int] = {}
    for at, node in reversed(list(enumerate(tree.nodes))):
        low, high = sorted(0 if branch in shared else nesting.get(branch, 0) for branch in node[1:])
        nesting[at] = max(low + 1, high)
    return nesting


def _levels(tree: Tree, shared: set[int]) -> list[list[int]]:
    """The root and the shared nodes, grouped by the first stage at which every row can have reached them."""
    level = [0] * len(tree.nodes)
    for at, node in enumerate(tree.nodes):
        for branch in node[1:]:
            if branch >= 0:
                level[branch] = max(level[branch], level[at] + (branch in shared))
    return [[at for at in sorted({0, *shared}) if level[at] == stage] for stage in range(max(level) + 1)]
