"""The forest rule in SQL."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

from pwl_export.errors import require
from pwl_export.export.names import slug
from pwl_export.export.sql.decision import Found, by_scores
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.features import Inputs
from pwl_export.export.sql.rules.pushes import tree_pushes
from pwl_export.export.sql.rules.subjects import Coded, Codes, DatePart, Subject, raw_kind
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import case, total
from pwl_export.model import Forest, Model, Points, Splits
from pwl_export.model.reasons import explained_owners

_LEAST_BYTES = 35  # of a split


def forest(model: Model, rule: Forest, inputs: Inputs, extras: list[str], scope: Scope) -> Found:
    _check_size(rule, scope.dialect)
    subjects = _subjects(model, rule, inputs, scope)
    reads = [*(cell.value for cell in inputs.cells.values()), *(subject.value for subject in subjects.values())]
    explained = explained_owners(model) if "reasons" in extras else []
    walk = partial(_walk, subjects=subjects, dialect=scope.dialect)

    terms: dict[int, list[str]] = defaultdict(list)
    pushes: dict[int, dict[int, list[str]]] = {owner: defaultdict(list) for owner in explained}
    kinds = " and ".join(kind for kind, some in (("column", rule.tables), ("tree", rule.trees)) if some)
    scope.begin("points", f"The points that each {kinds} gives.", reads)
    count = len(rule.tables) + len(rule.trees) * (len(model.classes) if rule.shares_trees else 1)
    has_room = count <= scope.dialect.max_columns // 2
    for table in rule.tables:
        points = subjects[table.feature].lookup(dict(enumerate(table.values.tolist(), table.first)))
        if has_room or table.owner in pushes:
            points = scope.define(_table_name(model, rule, table), points)
        terms[table.owner].append(points)
        if table.owner in pushes:
            pushes[table.owner][table.feature].append(total([(1, points)], -table.mean))
    for number, tree in enumerate(rule.trees, 1):
        for owner in range(len(model.classes)) if tree.owner is None else {tree.owner}.difference(pushes):
            points = walk(tree, (tree.values[:, owner] if tree.owner is None else tree.values).tolist())
            name = f"tree_{number}" + (f"_for_{slug(model.classes[owner], owner)}" if tree.owner is None else "")
            terms[owner].append(scope.define(name, points) if has_room else points)
    named = scope.defined

    biases = rule.biases.tolist()
    for owner in explained:  # the trees give their pushes, on top of what the average row gets from them
        if trees := [tree for tree in rule.trees if tree.owner == owner]:
            biases[owner] += sum(tree.splits[0].mean for tree in trees)
            for feature, push in tree_pushes(trees, walk, reads, scope).items():
                pushes[owner][feature].append(push)
                terms[owner].append(push)
                named.append(push)

    reads = named if has_room else reads + named
    crowded = [owner for owner in terms if owner not in pushes and scope.dialect.is_crowded(terms[owner])]
    if crowded and not has_room:
        scope.begin("terms", "The points of each table and tree.", reads)
        terms.update({c: [scope.define(f"term{c}_{at}", one) for at, one in enumerate(terms[c])] for c in crowded})
        reads = reads + scope.defined
    scope.begin("scores", "A class scores its points, and those that it starts from.", reads)
    sums = (total(((1, term) for term in terms[c]), bias) for c, bias in enumerate(biases))
    found = by_scores(model, sums, extras, scope)
    return found._replace(pushes=lambda owner, _: pushes[owner], more_reads=named)


def _subjects(model: Model, rule: Forest, inputs: Inputs, scope: Scope) -> dict[int, Subject]:
    spans = model.encoding.spans
    subjects: dict[int, Subject] = {feature: Coded(value, spans[feature]) for feature, value in inputs.values.items()}
    tested = set(rule.nodes.features.tolist()) if rule.trees else set()
    remark = "Each category in one spelling."
    if any(raw_kind(model, feature) is DatePart for feature in inputs.cells):
        remark = "Each category in one spelling, a month from 1 for January, and a weekday from 1 for Monday."
    scope.begin("categories", remark, [cell.value for cell in inputs.cells.values()])
    for feature, cell in inputs.cells.items():
        kind = raw_kind(model, feature)
        assert kind
        subjects[feature] = subject = kind(model, feature, cell, scope)
        if feature in tested or subject.looks_up_prepared:
            subject.prepare(scope)
    return subjects


def _table_name(model: Model, rule: Forest, table: Points) -> str:
    name = slug(model.encoding.readings[table.feature].name, int(model.encoding.sources[table.feature]))
    has_one_owner = len({one.owner for one in rule.tables}) == 1
    return f"{name}_points" if has_one_owner else f"{name}_for_{slug(model.classes[table.owner], table.owner)}"


def _check_size(rule: Forest, dialect: Dialect) -> None:
    """Before the slow work of writing it out."""
    splits = sum(len(tree.splits) for tree in rule.trees)
    require(
        _LEAST_BYTES * splits <= dialect.max_bytes,
        f"this model's {splits:,} splits pass the {dialect.max_bytes:,} bytes of one statement for {dialect.title};"
        " the C and ONNX exports have no such limit, and a model imported with --budget would fit",
    )


def _walk(tree: Splits, values: Any, subjects: Mapping[int, Subject], dialect: Dialect) -> str:
    """The entry of `values` for the row's leaf. A test that those above it have settled is left out.

    The shallower branch is nested, and the deeper one goes on in the same CASE, which keeps the nesting low.
    """

    def below(at: int, possible: dict[int, Codes]) -> tuple[list[tuple[str, str]], str, int]:
        """The arms, the ELSE, and how deeply they nest. `possible` has the parts of each feature that come here."""
        if at < 0:
            return [], str(values[~at]), 0
        split = tree.splits[at]
        subject = subjects[split.feature]
        here = possible.get(split.feature) or frozenset(subject.parts)
        rights = frozenset(part for part in here if tree.sends_right(split, subject.parts[part]))
        lefts = here - rights
        if not (lefts and rights):
            return below(split.right if rights else split.left, possible)
        left = below(split.left, possible | {split.feature: lefts})
        right = below(split.right, possible | {split.feature: rights})
        if left == right:
            return left
        nests_left = left[2] < right[2] or (left[2] == right[2] and not subject.is_clumsy(lefts))
        test = subject.test(lefts, rights) if nests_left else subject.test(rights, lefts)
        inner, outer = (left, right) if nests_left else (right, left)
        return [(test, case(*inner[:2])), *outer[0]], outer[1], max(inner[2] + 1, outer[2])

    arms, otherwise, depth = below(0, {})
    most = dialect.max_nested_cases
    require(depth <= most, f"a tree nests {depth} CASEs and {dialect.title} takes {most}; import with --budget")
    return case(arms, otherwise)
