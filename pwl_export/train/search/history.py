"""What a family knows of the search so far, and the two ways in which families move through their candidates."""

from collections.abc import Callable, Generator, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pwl_export.train.search.family import Effort, Family, Proposals
from pwl_export.train.search.trial import Standing, Trial

_FLAT = 0.001  # of the loss
_RUNGS_AHEAD = 3  # gains shrink up a ladder, and all that remain come to about this many times the latest


@dataclass
class History:
    """The trials of one family. `leader` is the best so far of any family."""

    family: Family
    effort: Effort
    leader: Trial | None = None
    trials: dict[Hashable, Trial] = field(default_factory=dict)

    @property
    def best(self) -> Trial | None:
        """The family's best trial that fits the budget. A later one must be clearly better to take that place."""
        return best_of(self.trials.values(), doubt=1)

    def is_promising(self, before: Trial, after: Trial, steps: int = 1) -> bool:
        """Return whether this many more gains like the one from `before` to `after` could lead to a new leader."""
        if self.leader is None or after.standing < self.leader.standing:
            return True
        gain = before.lag_behind(after).mean
        lag = after.lag_behind(self.leader)
        return self.effort.patience * steps * gain + lag.error > lag.mean

    def ladder(self, candidates: Iterable[Hashable]) -> Generator[list[Hashable], None, Trial | None]:
        """Propose ever larger candidates while they fit and the gains are promising, and return the best of them."""
        rungs: list[Trial] = []
        for candidate in candidates:
            yield [candidate]
            rungs.append(self.trials[candidate])
            if rungs[-1].standing == Standing.UNUSABLE:
                break
            if len(rungs) > 1:
                is_flat = abs(rungs[-1].lag_behind(rungs[-2]).mean) < _FLAT * rungs[-1].losses.mean()
                if is_flat or not self.is_promising(rungs[-2], rungs[-1], _RUNGS_AHEAD):
                    break
        return best_of(rungs)

    def climb(self, neighbours: Callable[[Any], Iterable[Hashable]]) -> Proposals:
        """Propose the neighbours of the best candidate, for as long as one of them is better."""
        visited = []
        while (best := self.best) and best not in visited:
            visited.append(best)
            yield list(neighbours(best.candidate))


def best_of(trials: Iterable[Trial], doubt: float = 0) -> Trial | None:
    """Return the best of the trials that fit the budget. A later one must lead by `doubt` standard errors."""
    best = None
    for trial in trials:
        if trial.standing > Standing.UNUSABLE and (best is None or trial.beats(best, doubt)):
            best = trial
    return best
