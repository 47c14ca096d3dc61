"""The regions rule in SQL."""

from collections.abc import Sequence
from functools import partial

from pwl_export.export.sql.decision import Found, by_scores
from pwl_export.export.sql.features import Inputs, Term
from pwl_export.export.sql.rules.sides import named_sides
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import case, extreme, total
from pwl_export.model import Model, Regions
from pwl_export.model.rules import plane_of


def regions(model: Model, rule: Regions, inputs: Inputs, extras: list[str], scope: Scope) -> Found:
    used = [side for region in rule.regions for side in region]
    sums, reads = inputs.sums(rule.planes, scope), list(inputs.values.values())
    if len(used) > len(set(map(plane_of, used))) or scope.dialect.is_crowded(sums):
        sides, reads = named_sides(rule.planes, used, inputs, scope)
    else:  # nothing to share
        sides = {side: sums[side] if side >= 0 else f"1 - ({sums[~side]})" for side in used}
    remark = "A class scores the best of its regions, and a region the worst of its sides."
    if all(len(region) == 1 for region in rule.regions):
        remark = "A class scores the largest of its weighted sums."
    scope.begin("scores", remark, reads)
    least, greatest = scope.dialect.least, scope.dialect.greatest
    depths = ([scope.check(extreme(least, [sides[side] for side in one])) for one in own] for own in rule.by_class)
    found = by_scores(model, (extreme(greatest, own) for own in depths), extras, scope)
    return found._replace(
        pushes=partial(_pushes, model, rule, inputs, sides, found.scores), more_reads=[*reads, *inputs.values.values()]
    )


def _pushes(
    model: Model, rule: Regions, inputs: Inputs, sides: dict[int, str], scores: Sequence[str], owner: int, scope: Scope
) -> dict[int, list[str]]:
    """Defines which side gives the class its score, in the stage that has been begun."""
    own, typical = rule.sides_of(owner), [feature.fill for feature in model.encoding.features]
    arms = [(f"({sides[side]})", str(at)) for at, side in enumerate(own)]
    active = scope.define(f"side{owner}", case(arms[:-1], arms[-1][1], scores[owner])) if own[1:] else ""
    weights = [(rule.planes.weights[plane_of(side)] * (1 if side >= 0 else -1)).tolist() for side in own]

    def push(span: slice, term: Term, row: list[int]) -> str:
        usual = sum(weight * value for weight, value in zip(row[span], typical[span], strict=True))
        factor, value = term(row[span])
        return total([(factor, f"CAST({value} AS {scope.dialect.big_integer})")], -usual)

    by_side = {span.start: [push(span, term, row) for row in weights] for span, term in inputs.terms}
    return {
        feature: [f"({case([(str(at), sql) for at, sql in enumerate(sums[:-1])], sums[-1], active)})"]
        for feature, sums in by_side.items()
    }
