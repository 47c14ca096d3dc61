"""The regions and votes rules in SQL: class scores, and the largest of them."""

from pwl_export.export.names import slug
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import case, extreme, total
from pwl_export.model import Model, Regions, Votes
from pwl_export.model.rules import plane_of


def class_scores(model: Model, rule: Regions | Votes, sums: list[str], dialect: Dialect, scope: Scope) -> list[str]:
    lists = rule.regions if isinstance(rule, Regions) else rule.sides
    planes = [plane_of(side) for sides in lists for side in sides]
    if len(planes) == len(set(planes)) and isinstance(rule, Regions):  # nothing to share
        g = dict(enumerate(sums))
        sides = g | {~plane: f"1 - ({sql})" for plane, sql in g.items()}
    else:
        scope.begin("planes", "Each plane's value.")
        g = {plane: scope.define(f"plane{plane}", sums[plane]) for plane in sorted(set(planes))}
        sides = g | {~plane: f"(1 - {name})" for plane, name in g.items()}

    if isinstance(rule, Regions):
        scope.begin("scores", "A class scores the best of its regions, and a region the worst of its sides.")
        scores = (
            extreme(
                dialect.greatest,
                [scope.check(extreme(dialect.least, [sides[s] for s in r])) for r in regions],
            )
            for regions in rule.by_class
        )
    else:
        scope.begin("scores", "A class scores the votes of its sides.")
        scores = (_votes(rule, c, g, sides, dialect) for c in range(len(model.classes)))
    return [scope.define(f"score_{slug(model.classes[c], c)}", sql) for c, sql in enumerate(scores)]


def _votes(rule: Votes, c: int, g: dict[int, str], sides: dict[int, str], dialect: Dialect) -> str:
    own = rule.sides[c]
    if rule.cap is None:
        votes = [(1 if side >= 0 else -1, f"CASE WHEN {g[plane_of(side)]} > 0 THEN 1 ELSE -1 END") for side in own]
    else:
        votes = [(1, f"{dialect.least}({sides[side]}, {rule.cap})") for side in own]
    terms = [(int(rule.gains[c]), f"({total(votes)})")]
    if rule.tiebreak_shift is not None:
        summed = total((1, f"CAST({sides[side]} AS {dialect.double})") for side in own)
        terms.append((1, f"CAST(FLOOR(({summed}) / {2**rule.tiebreak_shift}) AS {dialect.integer})"))
    return total(terms, int(rule.offsets[c]))


def winner(scores: list[str], answers: list[str], dialect: Dialect) -> str:
    """The answer of the largest score; the first wins a tie."""
    if len(scores) == 2:
        return case([(f"{scores[0]} >= {scores[1]}", answers[0])], answers[1])
    return case(zip(scores[:-1], answers, strict=False), answers[-1], extreme(dialect.greatest, scores))


def margin(scores: list[str], dialect: Dialect, scope: Scope) -> tuple[str, str]:
    """The gap between the best two scores, and the index of the best."""
    first = winner(scores, [str(c) for c in range(len(scores))], dialect)
    if len(scores) == 2:
        return f"ABS(CAST({scores[0]} AS {dialect.big_integer}) - {scores[1]})", first
    scope.begin("winners", "The index of the largest score.")
    first = scope.define("winner", first)
    others = [f"CASE {first} WHEN {c} THEN {-(2**31) + 1} ELSE {score} END" for c, score in enumerate(scores)]
    best, second = (extreme(dialect.greatest, values) for values in (scores, others))
    return f"CAST({best} AS {dialect.big_integer}) - {second}", first
