"""Picking the family, size and bits on validation rows."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.stats import entropy

from pwl_export.errors import InputError, require
from pwl_export.model import Model
from pwl_export.train.estimator import PlaneClassifier, check_range
from pwl_export.train.finish.calibrate import HeldOut
from pwl_export.train.optimisers.forests import TableClassifier
from pwl_export.train.optimisers.forests.search import ForestSearch
from pwl_export.train.optimisers.prototypes.search import MOST_PLANES, Search
from pwl_export.train.optimisers.tenmoto import TenmotoClassifier
from pwl_export.train.optimisers.trees.search import try_oblique_trees, try_sparse_trees
from pwl_export.train.optimisers.trees.sparse import GrownTree
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.levels import is_crowded
from pwl_export.train.schemes import AllAtOnceClassifier, PairwiseClassifier
from pwl_export.train.search.budget import Budget
from pwl_export.train.search.progress import progress_bar
from pwl_export.train.validation import Contest, Trial

_MOST_TABLE_CLASSES, _MOST_TABLES = 8, 1_000  # each class needs tables or trees of its own
_SURELY_ENOUGH = 768  # bytes, below which the code of a scorecard leaves little for its points
_FEW_ROWS = 2_000
_NEARLY_SURE = 0.25  # of the log loss of knowing nothing
_MOST_PAIRWISE_WEIGHTS = 30_000
_MOST_TENMOTO_CLASSES, _MOST_TENMOTO_COLUMNS = 12, 64  # beyond these it is slow, and trails the prototypes


@dataclass(kw_only=True, eq=False, repr=False)
class AutoClassifier(TableClassifier):
    """The model with the least log loss within the budget or, with no budget, the smallest that keeps up with it.

    It tries a scorecard, forests, sparse trees, linear and pairwise SVMs, prototypes and Tenmoto's method, and
    with `max_instructions` oblique trees. `model_.method` names the pick, and `trials_` records each candidate's
    method, planes, bytes and validation accuracy. Besides the parameters of `TableClassifier`:

    planes : int or None
        A fixed number of planes, which leaves only prototypes to try.
    """

    _method, _has_only_points = "auto", False

    planes: int | None = None

    def _check(self, data: Dataset) -> None:
        super()._check(data)
        check_range("planes, which need one a class,", self.planes, len(data.classes), MOST_PLANES)
        require(not (self.planes and self._aim(data).directions), "planes cannot obey increasing or decreasing")

    def _train_and_hold_out(self, data: Dataset, budget: Budget, seed: int) -> tuple[Model, HeldOut]:
        grown, aim = cache(partial(GrownTree, seed=seed)), self._aim(data)
        with progress_bar("Training", 1, self.verbose) as bar:
            contest = Contest(data, budget, self.max_features, seed, bar)
            search = Search(contest, seed, lambda share: bar.update(min(0.4 * share, 1 - bar.n)))
            forests = ForestSearch(contest, aim, self.bits)
            if self.planes:
                search.run(self.planes, self.bits)
                fallback: Callable[[], Model] = partial(search.smallest, self.planes, self.bits)
            elif aim.directions:
                fallback = partial(budget.require_fit, budget.require_fit(forests.smallest()))
                forests.try_scorecard()
                forests.try_forests()
            else:
                fallback = cache(lambda: budget.require_fit(grown(contest.data).model(1)))
                if budget.most < _SURELY_ENOUGH or min(budget.most_instructions, budget.most_ram) < math.inf:
                    fallback()
                # Few rows take little time, and often need no more than a plane or a few thresholds.
                steps = [
                    partial(self._tables_suffice, contest, forests, search),
                    partial(self._simple_suffice, contest, grown, seed),
                ]
                if not any(step() for step in steps[:: -1 if len(data) < _FEW_ROWS else 1]):
                    self._try_planes(contest, search, seed)
            chosen = contest.final_model(fallback, self._goal().enough_rows)
        self.trials_ = [
            {"method": one.method, "planes": one.planes, "bytes": one.bytes, "accuracy": 1 - one.error}
            for one in contest.trials
        ]
        return chosen

    def _tables_suffice(self, contest: Contest, forests: ForestSearch, search: Search) -> bool:
        """Tries a scorecard and forests, which are quick, and says whether the long search among planes is needless."""
        data, budget = contest.data, contest.budget
        classes, columns = len(data.classes), len(data.columns)
        if self.bits == 4 or classes > _MOST_TABLE_CLASSES or classes * columns > _MOST_TABLES:
            return False
        try:
            scorecard = forests.try_scorecard()
            forests.try_forests()
        except InputError:
            return False
        least = min((one.log_loss for one in contest.trials if one.fits), default=0)
        # Where errors are few, sharp planes or thresholds may leave none.
        if budget.most < _SURELY_ENOUGH or len(data) < _FEW_ROWS or least < _NEARLY_SURE * _entropy(data):
            return False
        # Planes have promise if a first few beat the scorecard, and get at least halfway from it to the forests.
        probe = search.probe(self.bits)
        return not probe or scorecard.keeps_up_with(probe) or probe.log_loss > (scorecard.log_loss + least) / 2

    def _simple_suffice(self, contest: Contest, grown: Callable[[Dataset], GrownTree], seed: int) -> bool:
        """Tries sparse trees and a linear model, and says whether nothing larger could be shown to be better."""
        if not self.min_confidence:  # the distance to one threshold says little about a leaf's errors
            with suppress(InputError):
                try_sparse_trees(contest, grown)
        linear = self._attempt(contest, AllAtOnceClassifier(C=1), seed)
        return bool(linear and not linear.misses.any() and linear.fits)

    def _attempt(self, contest: Contest, estimator: PlaneClassifier, seed: int) -> Trial | None:
        estimator.bits = self.bits

        def fit(rows: Dataset, final: bool) -> Model:
            return replace(estimator._train(rows, contest.budget, seed), method=estimator._method)

        with suppress(InputError):  # a family that cannot learn these rows just drops out
            return contest.enter(estimator._method, fit)
        return None

    def _try_planes(self, contest: Contest, search: Search, seed: int) -> None:
        data, budget = contest.data, contest.budget
        classes, columns = len(data.classes), len(data.columns)
        linear = next((one for one in contest.trials if one.method == AllAtOnceClassifier._method), None)
        pairwise_weights = classes * (classes - 1) // 2 * columns
        if classes > 2 and pairwise_weights <= min(_MOST_PAIRWISE_WEIGHTS, 2 * budget.most):
            self._attempt(contest, PairwiseClassifier(C=1), seed)
        search.run(None, self.bits)
        if budget.most_instructions < math.inf:
            with suppress(InputError):
                try_oblique_trees(contest, seed, None, self.bits)
        is_curved = not linear or not all(map(linear.is_within_noise_of, contest.trials))
        if is_curved and classes <= _MOST_TENMOTO_CLASSES and columns <= _MOST_TENMOTO_COLUMNS and not is_crowded(data):
            self._attempt(contest, TenmotoClassifier(max_error=0.08), seed)


def _entropy(data: Dataset) -> float:
    """The log loss of knowing only how common each class is."""
    return float(entropy(np.bincount(data.y, data.weights)))
