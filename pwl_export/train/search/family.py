"""What the search asks of a family of models, and what it tells each of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from pwl_export.model import Label, Model
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.budget import Budget

if TYPE_CHECKING:
    from pwl_export.train.search.history import History
    from pwl_export.train.search.trial import Trial

Proposals = Iterator[list[Any]]


class Effort(NamedTuple):
    """How much work a search does."""

    racing_rows: int  # held out to choose among the candidates
    scoring_rows: int  # held out from the winner, to calibrate it and to estimate its accuracy
    length: float  # of each training, as a multiple of the usual
    patience: float  # with a family that trails, as a multiple of the usual


EFFORTS = {
    "quick": Effort(racing_rows=1, scoring_rows=500, length=0.25, patience=0.5),
    "normal": Effort(racing_rows=2_800, scoring_rows=2_800, length=1, patience=1),
    "thorough": Effort(racing_rows=10_000, scoring_rows=10_000, length=3, patience=6),
}


@dataclass(frozen=True)
class Context:
    """What holds for every candidate of one search."""

    classes: tuple[Label, ...]  # of all the rows, since a fold may lack a rare one
    budget: Budget
    effort: Effort
    seed: int
    bits: int | None = None
    positive: Label | None = None
    directions: dict[str, int] = field(default_factory=dict)  # 1 or -1, for each column that is to be monotone
    needs: frozenset[str] = frozenset()  # "reasons", "ranking" or "confidence"
    is_final: bool = False  # whether the model is the one that the user gets


class Family(ABC):
    """A method of training. Its fields are the parameters that the user has fixed.

    A candidate is a hashable, picklable value that says how to train one model of the family.
    """

    name: ClassVar[str]  # that of its module, with hyphens
    cost: ClassVar[int] = 9  # a search takes cheap families first, and runs all those of cost 0
    is_monotone: ClassVar[bool] = False  # whether it obeys `Context.directions`

    def __init_subclass__(cls) -> None:
        cls.name = cls.__module__.rpartition(".")[2].replace("_", "-")

    @classmethod
    def for_auto(cls, data: Dataset, context: Context) -> Self | None:
        """Return the family as `auto` should try it on these rows, or None if it is not worth trying."""
        return cls()

    def check(self, data: Dataset, context: Context) -> None:
        """Refuse parameters that are wrong, or wrong for these rows, before any training."""
        return

    @abstractmethod
    def propose(self, data: Dataset, context: Context, history: "History") -> Proposals:
        """Yield lists of candidates for the first fold's training rows. `history` has each list's results at once."""

    @abstractmethod
    def fit(self, candidate: Any, data: Dataset, context: Context) -> Model:
        """Train the candidate on all of these rows. The same arguments must give the same model."""

    @abstractmethod
    def smallest(self, data: Dataset, context: Context) -> list[Any]:
        """Return the candidates that may give the smallest model, to fall back on when no trial fits the budget."""

    def starts(self, trial: "Trial") -> int:
        """Return from how many seeds a winner's final model is trained. The one with the fewest errors is kept."""
        return 1

    def attributes(self, candidate: Any, data: Dataset, context: Context) -> dict[str, Any]:
        """Return what an estimator shows of the final model's making, by the names of its attributes."""
        return {}
