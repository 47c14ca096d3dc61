"""The tree rule in SQL."""

from collections import Counter
from collections.abc import Callable

from pwl_export.errors import require
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import case
from pwl_export.model import Tree


def walk(tree: Tree, sums: list[str], answers: list[str], min_margin: int, dialect: Dialect, scope: Scope) -> str:
    """The answer at the end of each row's walk. Only the planes on the way are computed."""
    parents = Counter(branch for node in tree.nodes for branch in node[1:])
    # Writing a shared node out under each parent would grow exponentially, so a stage ends there instead.
    shared = {node for node, count in parents.items() if node >= 0 and count > 1 and scope.shares_values}
    nesting = _nesting(tree, shared)
    require(
        max(nesting.values()) <= dialect.max_nested_cases,
        f"this tree nests {max(nesting.values())} CASEs and {dialect.title} takes {dialect.max_nested_cases}; "
        + ("export it for duckdb" if scope.shares_values else "export the query instead, without --expression"),
    )

    def cases(at: int, finish: Callable[[int], str]) -> str:
        """One CASE follows the deeper branch of each node, so that nesting grows with the log of the size."""
        arms = []
        while True:
            plane, negative, positive = tree.nodes[at]
            if min_margin > 1:
                arms.append((f"{sums[plane]} BETWEEN {2 - min_margin} AND {min_margin - 1}", "NULL"))
            depths = [0 if branch in shared else nesting.get(branch, 0) for branch in (negative, positive)]
            test, side, at = ("> 0", positive, negative) if depths[0] >= depths[1] else ("<= 0", negative, positive)
            arms.append((f"{sums[plane]} {test}", cases(side, finish) if min(depths) else finish(side)))
            if not max(depths):
                return scope.check(case(arms, finish(at)))

    if not shared:
        return cases(0, lambda leaf: answers[~leaf])
    state = ""
    for level, entries in enumerate(_levels(tree, shared)):
        scope.begin(f"walk{level}", "Where each row stands: at a node, or at -1 - class.")
        step = case([(str(at), cases(at, str)) for at in entries], state, state) if state else cases(0, str)
        state = scope.define(f"node{level}", step)
    return case([(str(~c), answer) for c, answer in enumerate(answers)], "NULL", state)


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
