"""The calibrated probabilities in SQL. Each function also gives the values that they read."""

from itertools import pairwise

from pwl_export.export.sql.stages import REAL, Scope
from pwl_export.export.sql.syntax import SPACE, case, extreme, total
from pwl_export.model import Calibration
from pwl_export.model.calibration import LEAST_SHARE, LOWEST_LOGIT
from pwl_export.model.limits import Array

Shares = tuple[list[str], list[str]]


def of_two_scores(calibration: Calibration, scores: list[str], scope: Scope) -> Shares:
    """Two classes need only one exponential."""
    dialect, (first, second) = scope.dialect, scores
    steepness = dialect.literal(float(calibration.scale + calibration.slope))
    logit = f"{steepness}{SPACE}* (CAST({first} AS {dialect.double}) - {second})"
    if not calibration.is_plain:
        bonus = dialect.literal(float(calibration.bonus))
        logit += f"{SPACE}+ {bonus}{SPACE}* CASE WHEN {first} >= {second} THEN 1 ELSE -1 END"
    scope.begin("exponential", "The first class's odds against the second.", scores)
    odds = scope.define("odds", f"EXP({_tame(logit, scope)})", REAL)
    return [f"{odds} / (1.0e0 + {odds})", f"1.0e0 / (1.0e0 + {odds})"], [odds]


def of_scores(
    calibration: Calibration, scores: list[str], winner: str, margin: str, reads: list[str], scope: Scope
) -> Shares:
    dialect = scope.dialect
    scope.begin("leads", "What each class's odds are counted from.", reads)
    best, scale = scope.define("best", extreme(dialect.greatest, scores)), dialect.literal(float(calibration.scale))
    evidence = [f"{scale}{SPACE}* (CAST({score} AS {dialect.double}) - {best})" for score in scores]
    return _shares(calibration, evidence, winner, margin, [*scores, best], scope)


def of_sources_link(calibration: Calibration, scores: list[str], scope: Scope) -> Shares:
    """The links that only an imported model has."""
    dialect, reals = scope.dialect, [f"CAST({score} AS {scope.dialect.double})" for score in scores]
    scope.begin("parts", "Each class's part, as the model's source works it out.", scores)
    if calibration.curve is not None:
        lead, knots = f"({reals[1]} - {reals[0]})", calibration.curve.tolist()
        arms = [(f"{lead} <= {knots[0][0]:.0f}", dialect.literal(knots[0][1]))]
        for (start, low), (end, high) in pairwise(knots):
            rise = total(
                [
                    (1, dialect.literal(low)),
                    (1, f"{dialect.literal((high - low) / (end - start))}{SPACE}* ({total([(1, lead)], -int(start))})"),
                ]
            )
            arms.append((f"{lead} <= {end:.0f}", rise))
        second = scope.define("part", case(arms, dialect.literal(knots[-1][1])), REAL)
        return [f"1.0e0 - {second}", second], [second]
    if calibration.link == "shares":
        parts = [extreme(dialect.greatest, [real, dialect.literal(LEAST_SHARE)]) for real in reals]
    else:
        logits = (_tame(f"{dialect.literal(-float(calibration.scale))}{SPACE}* {real}", scope) for real in reals)
        parts = [f"1.0e0 / (1.0e0 + EXP({logit}))" for logit in logits]
    parts = [scope.define(f"part{c}", part, REAL) for c, part in enumerate(parts)]
    return (parts, parts) if calibration.link == "sigmoids" else _of_their_sum(parts, scope)


def of_leaves(calibration: Calibration, leaf: str, winner: str, margin: str, reads: list[str], scope: Scope) -> Shares:
    def lookup(values: Array) -> str:
        """The lowest value, which most leaves of most classes share or nearly so, is the ELSE."""
        arms = [(str(at), f"{value:.9e}") for at, value in enumerate(values) if value > values.min()]
        return f"CAST({case(arms, f'{values.min():.9e}', leaf)} AS {scope.dialect.double})"

    assert calibration.leaves is not None
    scope.begin("leads", "By how much the winner's log-odds lead.", reads)
    evidence = calibration.scale * (calibration.leaves - calibration.leaves.max(axis=1, keepdims=True))
    return _shares(calibration, list(map(lookup, evidence.T)), winner, margin, reads, scope)


def _shares(
    calibration: Calibration, evidence: list[str], winner: str, margin: str, reads: list[str], scope: Scope
) -> Shares:
    dialect, lead = scope.dialect, ""
    if not calibration.is_plain:
        slope, bonus = (dialect.literal(float(value)) for value in (calibration.slope, calibration.bonus))
        winner = scope.define("class", winner)
        lead = scope.define("lead", f"{slope}{SPACE}* ({margin}){SPACE}+ {bonus}", REAL)
    scope.begin("odds", "Each class's odds against the likeliest.", [*reads, winner, lead])
    logits = (extreme(dialect.greatest, [one + f"{SPACE}- {lead}" * bool(lead), str(LOWEST_LOGIT)]) for one in evidence)
    odds = [
        scope.define(f"odds{c}", case([(str(c), "1")] * bool(lead), f"EXP({logit})", winner), REAL)
        for c, logit in enumerate(logits)
    ]
    return _of_their_sum(odds, scope)


def _of_their_sum(odds: list[str], scope: Scope) -> Shares:
    scope.begin("totals", "What those add up to.", odds)
    whole = scope.define("all_odds", f"CAST({total((1, one) for one in odds)} AS {scope.dialect.double})", REAL)
    return [f"{one} / {whole}" for one in odds], [*odds, whole]


def _tame(logit: str, scope: Scope) -> str:
    return extreme(
        scope.dialect.least, [extreme(scope.dialect.greatest, [logit, str(LOWEST_LOGIT)]), str(-LOWEST_LOGIT)]
    )
