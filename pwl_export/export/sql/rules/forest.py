"""The forest rule in SQL."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from pwl_export.errors import require
from pwl_export.export.sql.decision import Found, by_scores
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.features import Inputs
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import case, listed, total
from pwl_export.model import Forest, Model, Points, Split, Splits
from pwl_export.model.rules import IN_SET, MISSING_RIGHT

_LEAST_BYTES = 35  # of a split
_Way = list[tuple[int, int]]  # for each split on it, its number and the branch taken


def forest(model: Model, rule: Forest, inputs: Inputs, extras: list[str], scope: Scope) -> Found:
    codes, terms = inputs.values, defaultdict(list)
    for table in rule.tables:
        terms[table.owner].append(_points(table, codes, 0))
    _check_size(rule, scope.dialect)
    for tree in rule.trees:
        for owner in range(len(model.classes)) if tree.owner is None else [tree.owner]:
            points = (tree.values[:, owner] if tree.owner is None else tree.values).tolist()
            terms[owner].append(_walk(tree, codes, partial(_leaf_points, points), scope.dialect))
    reads = list(codes.values())
    if any(map(scope.dialect.is_crowded, terms.values())):
        scope.begin("points", "The points of each table and tree.", reads)
        terms.update({c: [scope.define(f"points{c}_{at}", one) for at, one in enumerate(terms[c])] for c in terms})
        reads = scope.defined
    scope.begin("scores", "A class scores its bias and the points of its tables and trees.", reads)
    sums = (total(((1, term) for term in terms[c]), bias) for c, bias in enumerate(rule.biases.tolist()))
    found = by_scores(model, sums, extras, scope)
    return found._replace(pushes=partial(_pushes, rule, codes), more_reads=list(codes.values()))


def _pushes(rule: Forest, codes: dict[int, str], owner: int, scope: Scope) -> dict[int, list[str]]:
    pushes = defaultdict(list)
    for table in (table for table in rule.tables if table.owner == owner):
        pushes[table.feature].append(_points(table, codes, table.mean))
    for tree in (tree for tree in rule.trees if tree.owner == owner):
        for feature in dict.fromkeys(split.feature for split in tree.splits):
            pushes[feature].append(_walk(tree, codes, partial(_leaf_push, tree, feature), scope.dialect))
    return pushes


def _points(table: Points, codes: dict[int, str], less: int) -> str:
    *arms, (_, last) = ((str(code), str(value - less)) for code, value in enumerate(table.values.tolist(), table.first))
    return case(arms, last, codes[table.feature], is_short=True)


def _check_size(rule: Forest, dialect: Dialect) -> None:
    """Before the slow work of writing it out."""
    splits = sum(len(tree.splits) for tree in rule.trees)
    require(
        _LEAST_BYTES * splits <= dialect.max_bytes,
        f"this model's {splits:,} splits pass the {dialect.max_bytes:,} bytes of one statement for {dialect.title};"
        " the C and ONNX exports have no such limit, and a model imported with --budget would fit",
    )


def _leaf_points(points: list[int], way: _Way) -> int:
    return points[~way[-1][1]]


def _leaf_push(tree: Splits, feature: int, way: _Way) -> int:
    return sum(int(tree.expected[to] - tree.expected[at]) for at, to in way if tree.splits[at].feature == feature)


def _walk(tree: Splits, codes: dict[int, str], value: Callable[[_Way], int], dialect: Dialect) -> str:
    """The shallower branch is nested, and the deeper one goes on in the same CASE, which keeps the nesting low."""

    def below(at: int, way: _Way) -> tuple[list[tuple[str, str]], str, int]:
        """The arms, the ELSE, and how deeply they nest."""
        if at < 0:
            return [], str(value(way)), 0
        split = tree.splits[at]
        left, right = (below(to, [*way, (at, to)]) for to in (split.left, split.right))
        if left == right:
            return left
        to_left, to_right = _tests(tree, split, codes[split.feature])
        test, inner, outer = (to_left, left, right) if left[2] <= right[2] else (to_right, right, left)
        return [(test, case(*inner[:2])), *outer[0]], outer[1], max(inner[2] + 1, outer[2])

    arms, otherwise, depth = below(0, [])
    most = dialect.max_nested_cases
    require(depth <= most, f"a tree nests {depth} CASEs and {dialect.title} takes {most}; import with --budget")
    return case(arms, otherwise)


def _tests(tree: Splits, split: Split, code: str) -> tuple[str, str]:
    """For going left, and for going right."""
    if split.kind == IN_SET:
        members = listed(map(str, tree.sets[split.rank]))
        return f"{code} NOT IN ({members})", f"{code} IN ({members})"
    if split.kind == MISSING_RIGHT:
        return f"{code} BETWEEN 0 AND {split.rank}", f"{code} NOT BETWEEN 0 AND {split.rank}"
    return f"{code} <= {split.rank}", f"{code} > {split.rank}"
