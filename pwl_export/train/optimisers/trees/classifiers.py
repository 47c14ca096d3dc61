"""The scikit-learn estimators for trees of planes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from pwl_export.model import Model
from pwl_export.train.estimator import PlaneClassifier, check_range
from pwl_export.train.finish.calibrate import HeldOut
from pwl_export.train.optimisers.trees.oblique import MOST_PLANES
from pwl_export.train.optimisers.trees.search import try_oblique_trees, try_sparse_trees
from pwl_export.train.optimisers.trees.sparse import MOST_SPLITS, GrownTree
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.budget import Budget
from pwl_export.train.search.progress import progress_bar
from pwl_export.train.validation import Contest


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassifier(PlaneClassifier):
    """Besides the parameters of `PlaneClassifier`:

    planes : int or None
        The most planes. None leaves the number to validation and the budget.
    """

    _most_planes = MOST_PLANES

    planes: int | None = None

    def _check(self, data: Dataset) -> None:
        check_range("planes", self.planes, 1, self._most_planes)

    def _train_and_hold_out(self, data: Dataset, budget: Budget, seed: int) -> tuple[Model, HeldOut]:
        with progress_bar("Training", 1, self.verbose) as bar:
            contest = Contest(data, budget, self.max_features, seed, bar)
            return contest.final_model(self._enter(contest, seed), self._goal().enough_rows)

    def _enter(self, contest: Contest, seed: int) -> Callable[[], Model]:
        """Makes the trials, and gives a way to the smallest model."""
        raise NotImplementedError


@dataclass(kw_only=True, eq=False, repr=False)
class SparseTreeClassifier(TreeClassifier):
    """A tree whose planes each read one feature. It takes the parameters of `TreeClassifier`."""

    _method, _most_planes = "sparse-tree", MOST_SPLITS

    def _enter(self, contest: Contest, seed: int) -> Callable[[], Model]:
        grown = cache(partial(GrownTree, seed=seed))
        smallest = contest.budget.require_fit(grown(contest.data).model(1))
        try_sparse_trees(contest, grown, self.planes)
        return lambda: smallest


@dataclass(kw_only=True, eq=False, repr=False)
class ObliqueTreeClassifier(TreeClassifier):
    """A tree whose planes read all the features. It takes the parameters of `TreeClassifier`."""

    _method = "oblique-tree"

    def _enter(self, contest: Contest, seed: int) -> Callable[[], Model]:
        return try_oblique_trees(contest, seed, self.planes, self.bits)
