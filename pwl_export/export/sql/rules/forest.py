"""The forest rule in SQL."""

from collections import defaultdict
from functools import partial
from typing import Any

from pwl_export.errors import require
from pwl_export.export.sql.decision import Found, by_scores
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.features import Inputs
from pwl_export.export.sql.rules.pushes import tree_pushes
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import case, listed, total
from pwl_export.model import Forest, Model, Points, Split, Splits
from pwl_export.model.reasons import explained_owners
from pwl_export.model.rules import IN_SET, MISSING_RIGHT

_LEAST_BYTES = 35  # of a split


def forest(model: Model, rule: Forest, inputs: Inputs, extras: list[str], scope: Scope) -> Found:
    _check_size(rule, scope.dialect)
    codes = inputs.values
    explained = explained_owners(model) if "reasons" in extras else []
    pushes = {owner: _pushes(rule, owner, codes, scope) for owner in explained}
    push_values = [push for by_feature in pushes.values() for own in by_feature.values() for push in own]

    biases = rule.biases.tolist()
    terms = defaultdict(list)
    for owner, by_feature in pushes.items():  # a score is its pushes, on top of what the average row gets
        terms[owner] = [push for own in by_feature.values() for push in own]
        biases[owner] += sum(table.mean for table in rule.tables if table.owner == owner)
        biases[owner] += sum(tree.splits[0].mean for tree in rule.trees if tree.owner == owner)
    for table in (table for table in rule.tables if table.owner not in pushes):
        terms[table.owner].append(_points(table, codes, 0))
    for tree in (tree for tree in rule.trees if tree.owner not in pushes):
        for owner in range(len(model.classes)) if tree.owner is None else [tree.owner]:
            points = (tree.values[:, owner] if tree.owner is None else tree.values).tolist()
            terms[owner].append(_walk(tree, points, codes, scope.dialect))
    reads = [*codes.values(), *push_values]
    if crowded := [owner for owner in terms if owner not in pushes and scope.dialect.is_crowded(terms[owner])]:
        scope.begin("points", "The points of each table and tree.", reads)
        terms.update({c: [scope.define(f"points{c}_{at}", one) for at, one in enumerate(terms[c])] for c in crowded})
        reads += scope.defined
    scope.begin("scores", "A class scores its bias and the points of its tables and trees.", reads)
    sums = (total(((1, term) for term in terms[c]), bias) for c, bias in enumerate(biases))
    found = by_scores(model, sums, extras, scope)
    return found._replace(pushes=lambda owner, _: pushes[owner], more_reads=push_values)


def _pushes(rule: Forest, owner: int, codes: dict[int, str], scope: Scope) -> dict[int, list[str]]:
    """Define what each feature adds to the class's score, beyond what it adds on average."""
    pushes = defaultdict(list)
    scope.begin("tables", "The points of each table, less their average.", codes.values())
    for table in (table for table in rule.tables if table.owner == owner):
        pushes[table.feature].append(scope.define(f"table{table.feature}", _points(table, codes, table.mean)))
    if trees := [tree for tree in rule.trees if tree.owner == owner]:
        walk = partial(_walk, codes=codes, dialect=scope.dialect)
        for feature, push in tree_pushes(trees, walk, list(codes.values()), scope).items():
            pushes[feature].append(push)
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


def _walk(tree: Splits, values: Any, codes: dict[int, str], dialect: Dialect) -> str:
    """The entry of `values` for the row's leaf.

    The shallower branch is nested, and the deeper one goes on in the same CASE, which keeps the nesting low.
    """

    def below(at: int) -> tuple[list[tuple[str, str]], str, int]:
        """The arms, the ELSE, and how deeply they nest."""
        if at < 0:
            return [], str(values[~at]), 0
        split = tree.splits[at]
        left, right = below(split.left), below(split.right)
        if left == right:
            return left
        to_left, to_right = _tests(tree, split, codes[split.feature])
        test, inner, outer = (to_left, left, right) if left[2] <= right[2] else (to_right, right, left)
        return [(test, case(*inner[:2])), *outer[0]], outer[1], max(inner[2] + 1, outer[2])

    arms, otherwise, depth = below(0)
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
