"""From class scores to a class, its margin and probabilities, in SQL."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

from pwl_export.export.names import slug
from pwl_export.export.sql import probabilities
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import SPACE, case, extreme, total
from pwl_export.model import Forest, Model
from pwl_export.model.cutoff import least_lead, least_probability


class Found(NamedTuple):
    """What a rule found, as far as it was asked for, and the values that all this reads."""

    reads: Sequence[str]
    label: str
    margin: str = ""
    scores: Sequence[str] = ()
    shares: Sequence[str] = ()
    winner: str = ""  # the class's index
    pushes: Callable[[int, Scope], dict[int, list[str]]] | None = None  # for a class, the terms of each feature's push
    more_reads: Sequence[str] = ()  # that the pushes need


def by_scores(model: Model, sums: Iterable[str], extras: list[str], scope: Scope) -> Found:
    """Defines each class's score in the stage that the rule has begun, and goes on from there."""
    scores = [scope.define(f"score_{slug(model.classes[c], c)}", sql) for c, sql in enumerate(sums)]
    moved = [total([(1, score)], offset) for score, offset in zip(scores, model.offsets or repeat(0), strict=False)]
    labels = list(map(scope.dialect.label, model.classes))
    label = _of_two(model, scores, labels) if len(scores) == 2 else _largest(moved, labels, scope)
    found = Found(list(scores), label, scores=scores, winner=_largest(moved, _indices(scores), scope))
    if model.min_margin or "margin" in extras:
        _, margin, more = _lead(moved, scores, scope)
        found = found._replace(reads=[*found.reads, *more], margin=margin)
    if "proba" not in extras:
        return found
    calibration = model.calibrated()
    if calibration.link not in ("calibrated", "softmax"):
        shares, more = probabilities.of_sources_link(calibration, scores, scope)
    elif len(scores) == 2:
        shares, more = probabilities.of_two_scores(calibration, scores, scope)
    else:
        winner, margin, more = ("", "", []) if calibration.is_plain else _lead(scores, scores, scope)
        shares, more = probabilities.of_scores(calibration, scores, winner, margin, scores + more, scope)
    return found._replace(reads=[*found.reads, *more], shares=shares)


def _of_two(model: Model, scores: list[str], labels: list[str]) -> str:
    """Say from which lead the class that matters wins, and from which probability that is."""
    lone = model.rule.lone_class if isinstance(model.rule, Forest) else None
    if lone is None and not model.offsets:
        return case([(f"{scores[0]} >= {scores[1]}", labels[0])], labels[1])
    own = (model.focus or 0) if lone is None else lone
    lead = least_lead(model, own)
    least = total([(1, scores[1 - own])], lead) if lone is None else str(lead)
    test = f"{scores[own]} >= {least}"
    if (threshold := least_probability(model, own)) is not None:
        test += f"{SPACE}/* a probability of {threshold:g} or more */"
    return case([(test, labels[own])], labels[1 - own])


def _lead(values: list[str], reads: list[str], scope: Scope) -> tuple[str, str, list[str]]:
    """The index of the largest value, its lead over the next, and what more those read."""
    dialect, winner = scope.dialect, _largest(values, _indices(values), scope)
    if len(values) == 2:
        return winner, f"ABS(CAST({values[0]} AS {dialect.big_integer}) - ({values[1]}))", []
    scope.begin("winners", "The index of the largest score.", reads)
    winner = scope.define("winner", winner)
    others = [f"CASE {winner} WHEN {c} THEN {-(2**31) + 1} ELSE {value} END" for c, value in enumerate(values)]
    best, second = (extreme(dialect.greatest, some) for some in (values, others))
    return winner, f"CAST({best} AS {dialect.big_integer}) - {second}", [winner]


def _indices(values: list[str]) -> list[str]:
    return [str(c) for c in range(len(values))]


def _largest(scores: list[str], answers: list[str], scope: Scope) -> str:
    """The answer of the largest score; the first wins a tie."""
    if len(scores) == 2:
        return case([(f"{scores[0]} >= {scores[1]}", answers[0])], answers[1])
    return case(zip(scores[:-1], answers, strict=False), answers[-1], extreme(scope.dialect.greatest, scores))
