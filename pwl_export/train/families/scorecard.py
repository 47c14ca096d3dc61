"""A table of points for each column, which add up to the log-odds."""

from dataclasses import dataclass
from typing import Any, Self

from pwl_export.errors import require
from pwl_export.model import Model
from pwl_export.train.optimisers.forests.bins import Binned
from pwl_export.train.optimisers.forests.scorecard import Scorecards
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context, Family, Proposals
from pwl_export.train.search.history import History

# Each class needs tables or trees of its own. Only they read a date's weekday and month, which is worth more time.
_MOST_CLASSES, _MOST_TABLES, _FOR_DATES = 8, 1_000, 8
_TRIAL_SWEEPS, _FINAL_SWEEPS = 14, 24


@dataclass(frozen=True)
class Scorecard(Family):
    """There is one candidate, since the rows themselves say how smooth each table should be."""

    cost = 1
    is_monotone = True

    @classmethod
    def for_auto(cls, data: Dataset, context: Context) -> Self | None:
        room = _FOR_DATES if any(column.is_date for column in data.columns) else 1
        classes = len(data.classes)
        is_affordable = classes <= _MOST_CLASSES * room and classes * len(data.columns) <= _MOST_TABLES * room
        return cls() if is_affordable and context.bits != 4 else None

    def check(self, data: Dataset, context: Context) -> None:
        require(context.bits != 4, "points take 8 or 16 bits, and not 4")

    def propose(self, data: Dataset, context: Context, history: History) -> Proposals:
        yield [None]

    def smallest(self, data: Dataset, context: Context) -> list[Any]:
        return [None]

    def fit(self, candidate: None, data: Dataset, context: Context) -> Model:
        return scorecards(data, context).model(context.budget)


def binned(data: Dataset, context: Context) -> Binned:
    return data.cached("binned", lambda: Binned(data, context.positive, context.directions, not context.is_final))


def scorecards(data: Dataset, context: Context) -> Scorecards:
    sweeps = _FINAL_SWEEPS if context.is_final else round(_TRIAL_SWEEPS * context.effort.length**0.5)
    return data.cached("scorecards", lambda: Scorecards(binned(data, context), context.bits, sweeps))
