"""The scikit-learn estimator for prototypes."""

from dataclasses import dataclass

from pwl_export.model import Model
from pwl_export.train.estimator import PlaneClassifier, check_range
from pwl_export.train.finish.calibrate import HeldOut
from pwl_export.train.optimisers.prototypes.search import MOST_PLANES, Search
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.budget import Budget
from pwl_export.train.search.progress import progress_bar
from pwl_export.train.validation import Contest


@dataclass(kw_only=True, eq=False, repr=False)
class PrototypeClassifier(PlaneClassifier):
    """Several planes for each class, of which the largest wins. Besides the parameters of `PlaneClassifier`:

    planes : int or None
        How many in all. None takes the most accurate number within the budget or, with no budget, the smallest
        that is within noise of the best.
    """

    _method = "prototypes"

    planes: int | None = None

    def _check(self, data: Dataset) -> None:
        check_range("planes, which need one a class,", self.planes, len(data.classes), MOST_PLANES)

    def _train_and_hold_out(self, data: Dataset, budget: Budget, seed: int) -> tuple[Model, HeldOut]:
        with progress_bar("Training", 1, self.verbose) as bar:
            contest = Contest(data, budget, self.max_features, seed, bar)
            search = Search(contest, seed, lambda share: bar.update(min(0.4 * share, 1 - bar.n)))
            search.run(self.planes, self.bits)
            return contest.final_model(lambda: search.smallest(self.planes, self.bits), self._goal().enough_rows)
