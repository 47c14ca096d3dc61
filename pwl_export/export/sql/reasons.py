"""The columns that push a row furthest, in SQL."""

from collections import defaultdict

from pwl_export.export.names import slug
from pwl_export.export.sql.decision import Found
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import case, extreme, total
from pwl_export.model import Model
from pwl_export.model.reasons import signed_owners


def strongest(
    model: Model, found: Found, count: int, texts: dict[int, str], scope: Scope
) -> tuple[dict[str, str], list[str]]:
    """The SQL of each reason by its column's name, and the values that those read.

    With the `texts` of the table's columns, each reason is followed by its value and its points.
    """
    dialect, width = scope.dialect, len(model.encoding.names)
    keys = _keys(model, found, scope)
    tops: list[str] = []
    for at in range(1, min(count, len(keys)) + 1):
        scope.begin(
            f"reasons{at}", "The largest key that is left." if tops else "The largest key.", [*keys.values(), *tops]
        )
        left = [f"CASE WHEN {key} < {tops[-1]} THEN {key} ELSE 0 END" if tops else key for key in keys.values()]
        tops.append(scope.define(f"top{at}", extreme(dialect.greatest, left)))
    names = [(str(width - 1 - at), dialect.label(model.encoding.names[at])) for at in keys]
    values = [(str(width - 1 - at), texts[at]) for at in keys if texts]
    results: dict[str, str] = {}
    for number in range(1, count + 1):
        parts = dict.fromkeys(["", "_value", "_points"] if texts else [""], "NULL")
        if number <= len(tops):
            top = tops[number - 1]
            place = dialect.remainder(top, width)
            given = {
                "": case(names, "NULL", place),
                "_value": case(values, "NULL", place),
                "_points": f"CAST(({top} - {place}) / {width} AS {dialect.big_integer})",
            }
            parts = {suffix: case([(f"{top} >= {width}", given[suffix])], "NULL") for suffix in parts}
        results |= {f"reason_{number}{suffix}": sql for suffix, sql in parts.items()}
    return results, tops


def _keys(model: Model, found: Found, scope: Scope) -> dict[int, str]:
    """For each column a number that no other has: its push, with its place from the end as a last digit."""
    assert found.pushes
    targets = range(len(model.classes)) if model.focus is None else [model.focus]
    reads = [*found.more_reads, *found.scores]
    scope.begin("sides", "The side that gives each class its score.", reads)
    terms: dict[int, dict[int, list[tuple[int, str]]]] = defaultdict(lambda: defaultdict(list))
    for target in targets:
        for owner, sign in signed_owners(model, target):
            for feature, pushes in found.pushes(owner, scope).items():
                terms[int(model.encoding.sources[feature])][target] += [(sign, f"({push})") for push in pushes]
    reads += scope.defined
    scope.begin("keys", "How far each column pushes the row, as a key that puts an earlier column first.", reads)
    keys, width = {}, len(model.encoding.names)
    for at, by_target in sorted(terms.items()):
        sums = [(str(target), total(own)) for target, own in by_target.items()]
        push = case(sums, "0", found.winner) if model.focus is None else sums[0][1]
        key = total([(width, f"CAST({push} AS {scope.dialect.big_integer})")], width - 1 - at)
        keys[at] = scope.define(f"key_{slug(model.encoding.names[at], at)}", key)
    return keys
