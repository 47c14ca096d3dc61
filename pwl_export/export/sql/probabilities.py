"""The calibrated probabilities in SQL."""

from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import case, extreme, total
from pwl_export.model import Calibration
from pwl_export.model.calibration import LOWEST_LOGIT
from pwl_export.model.limits import Array


def of_scores(
    calibration: Calibration, scores: list[str], winner: str, margin: str, dialect: Dialect, scope: Scope
) -> list[str]:
    scope.begin("leads", "By how much the winner's log-odds lead.")
    best = scope.define("best", extreme(dialect.greatest, scores))
    scale = _real(calibration.scale, dialect)
    evidence = [f"{scale} * (CAST({score} AS {dialect.double}) - {best})" for score in scores]
    return _shares(calibration, evidence, winner, margin, dialect, scope)


def of_leaves(
    calibration: Calibration, leaf: str, winner: str, margin: str, dialect: Dialect, scope: Scope
) -> list[str]:
    def lookup(values: Array) -> str:
        """The lowest value, which most leaves of most classes share or nearly so, is the ELSE."""
        arms = [(str(at), f"{value:.9e}") for at, value in enumerate(values) if value > values.min()]
        return f"CAST({case(arms, f'{values.min():.9e}', leaf) if arms else f'{values[0]:.9e}'} AS {dialect.double})"

    assert calibration.leaves is not None
    scope.begin("leads", "By how much the winner's log-odds lead.")
    evidence = calibration.scale * (calibration.leaves - calibration.leaves.max(axis=1, keepdims=True))
    return _shares(calibration, list(map(lookup, evidence.T)), winner, margin, dialect, scope)


def _shares(
    calibration: Calibration, evidence: list[str], winner: str, margin: str, dialect: Dialect, scope: Scope
) -> list[str]:
    winner = scope.define("class", winner)
    slope, bonus = _real(calibration.slope, dialect), _real(calibration.bonus, dialect)
    lead = scope.define("lead", f"{slope} * ({margin}) + {bonus}", is_real=True)
    scope.begin("odds", "Each class's odds against the winner.")
    odds = [
        scope.define(
            f"odds{c}",
            case([(str(c), "1")], f"EXP({dialect.greatest}({logit} - {lead}, {LOWEST_LOGIT}))", winner),
            is_real=True,
        )
        for c, logit in enumerate(evidence)
    ]
    scope.begin("totals", "What the odds add up to.")
    whole = scope.define("all_odds", f"CAST({total((1, one) for one in odds)} AS {dialect.double})", is_real=True)
    return [f"{one} / {whole}" for one in odds]


def _real(value: float, dialect: Dialect) -> str:
    return dialect.literal(float(value))
