"""The search: families propose candidates, which race fold by fold until no further gain could be shown."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from pwl_export.train.search.choice import SLACK, choose
from pwl_export.train.search.family import Context, Family
from pwl_export.train.search.folds import Plan
from pwl_export.train.search.history import History, best_of
from pwl_export.train.search.trial import Standing, Trial, run_fold
from pwl_export.train.search.workers import Workers

_CHECKPOINTS = (1, 2, 3)  # the numbers of folds after which candidates may drop out
_DOUBT = 2.0  # the standard errors by which a candidate must trail to drop out
_FEW_ERRORS, _SMALL_SHARE = 4, 0.02  # even a perfect model must win on five rows to be shown better


class Search:
    """The trials of one search, in the order in which they were proposed."""

    def __init__(self, plan: Plan, context: Context, workers: Workers, bar: Any) -> None:
        self._plan = plan
        self._context = context
        self._workers = workers
        self._bar = bar
        self._leader: Trial | None = None
        self.trials: list[Trial] = []

    def run(self, families: list[Family]) -> None:
        """Let each family propose its candidates, with the cheapest families first."""
        for family in families:
            if family.cost and self._is_settled():
                break
            self._bar.set_postfix_str(f"trying {family.name}", refresh=False)
            history = History(family, self._context.effort, self._leader)
            for candidates in family.propose(self._plan.folds[0].train, self._context, history):
                self._race(history, candidates)
                if family.cost and self._is_settled():
                    break
        self._complete_leader()

    @property
    def finalists(self) -> list[Trial]:
        """The trials that have run on all the racing folds, and have the leader's standing."""
        complete = [trial for trial in self.trials if len(trial.results) >= self._plan.racing]
        return [trial for trial in complete if self._leader and trial.standing == self._leader.standing]

    def ranking(self) -> list[Trial]:
        """Return the trials that fit the budget: the choice first, and then the others from the best down."""
        ranked = []
        if finalists := self.finalists:
            losses = np.array([trial.losses for trial in finalists])
            sizes = np.array([trial.bytes for trial in finalists])
            ranked.append(finalists[choose(losses, sizes, self._context.budget.is_limited)])
        while best := best_of(trial for trial in self.trials if trial not in ranked):
            ranked.append(best)
        return ranked

    def extend(self, trials: list[Trial], folds: int) -> None:
        """Run each trial on as many more folds as make up this number."""
        due = {trial: self._plan.folds[len(trial.results) : folds] for trial in trials if not trial.has_failed}
        tasks = []
        for trial, own in due.items():
            tasks += [(trial.family, trial.candidate, fold.train, fold.held, self._context) for fold in own]
        results = iter(self._workers.map(run_fold, tasks))
        for trial, own in due.items():
            if own:
                trial.add([next(results) for _ in own])

    def _race(self, history: History, candidates: list[Hashable]) -> None:
        """Run the new candidates beside the leader, on no more folds than it takes to tell which is best."""
        new = {one: Trial(history.family, one) for one in candidates if one not in history.trials}
        history.trials |= new
        runners = [*filter(None, [self._leader]), *new.values()]
        for folds in (*_CHECKPOINTS, self._plan.racing):
            self.extend(runners, min(folds, self._plan.racing))
            best = best_of(runners)
            runners = [trial for trial in runners if best and self._can_catch_up(trial, best)]
            if len(runners) < 2:
                break
        self.trials += new.values()
        self._leader = history.leader = best or best_of(self.trials)
        self._bar.update((0.7 - self._bar.n) / 20)  # the number of rounds is not known in advance

    def _can_catch_up(self, trial: Trial, best: Trial) -> bool:
        """Return whether the folds that are still to come could well bring the trial level with the best."""
        if trial.standing < best.standing:
            return False
        unseen = 1 - min(len(trial.results), len(best.results)) / self._plan.racing
        lag = trial.lag_behind(best)
        slack = SLACK / len(best.losses) * len(best.results) / self._plan.racing
        return not unseen or lag.mean <= _DOUBT * lag.error * math.sqrt(unseen) + slack

    def _complete_leader(self) -> None:
        """Run the leader on all the racing folds. If one of them shows it up, the next best takes its place."""
        while self._leader and len(self._leader.results) < self._plan.racing:
            self.extend([self._leader], self._plan.racing)
            self._leader = best_of([self._leader, *self.trials])

    def _is_settled(self) -> bool:
        """Return whether the leader errs so seldom that no other model could be shown to be better on these rows."""
        if self._errs_seldom():
            self._complete_leader()
        return self._errs_seldom()

    def _errs_seldom(self) -> bool:
        if self._leader is None or self._leader.standing < Standing.MEETS_THE_NEEDS:
            return False
        rows = sum(len(fold.held) for fold in self._plan.folds[: self._plan.racing])
        return bool(self._leader.is_wrong.sum() <= min(_FEW_ERRORS, _SMALL_SHARE * rows))
