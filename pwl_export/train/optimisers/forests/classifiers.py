"""The scikit-learn estimators for scorecards and forests."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from pwl_export.errors import require
from pwl_export.model import Model
from pwl_export.model.frame import Names, listing
from pwl_export.train.estimator import PlaneClassifier, check_list
from pwl_export.train.finish.calibrate import HeldOut
from pwl_export.train.optimisers.forests.bins import Aim
from pwl_export.train.optimisers.forests.search import ForestSearch
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.budget import Budget
from pwl_export.train.search.progress import progress_bar
from pwl_export.train.validation import Contest


@dataclass(kw_only=True, eq=False, repr=False)
class TableClassifier(PlaneClassifier):
    """Besides the parameters of `PlaneClassifier`:

    increasing, decreasing : list of str or None
        Columns with which the score and the probability of the positive class never fall, or never rise. Of two
        classes, the positive one is the second unless `positive` says otherwise.
    """

    _has_only_points = True

    increasing: Collection[str] | None = None
    decreasing: Collection[str] | None = None

    def _check(self, data: Dataset) -> None:
        is_monotone = bool(self._aim(data).directions)
        require(self.bits != 4 or not (is_monotone or self._has_only_points), "points take 8 or 16 bits, and not 4")
        require(
            not is_monotone or self.positive is not None or len(data.classes) == 2,
            "increasing and decreasing are about one class; name it with --positive",
        )

    def _aim(self, data: Dataset) -> Aim:
        columns, directions = {column.name: column for column in data.columns}, dict[str, int]()
        for option, direction in (("increasing", 1), ("decreasing", -1)):
            check_list(option, given := getattr(self, option))
            for name in [given] if isinstance(given, str) else map(str, () if given is None else given):
                found = str(Names(columns).find(name))
                require(found in columns, f"{option} names {name!r}, but the columns are {listing(list(columns))}")
                require(not columns[found].levels, f"{name!r} holds categories, which have no order to be {option} in")
                require(directions.setdefault(found, direction) == direction, f"{name!r} cannot both rise and fall")
        return Aim(self._goal().positive_among(data.classes), directions)

    def _train_and_hold_out(self, data: Dataset, budget: Budget, seed: int) -> tuple[Model, HeldOut]:
        with progress_bar("Training", 1, self.verbose) as bar:
            contest = Contest(data, budget, self.max_features, seed, bar)
            search = ForestSearch(contest, self._aim(data), self.bits)
            budget.require_fit(search.smallest())
            self._enter(search)
            model, held_out = contest.final_model(lambda: search.scorecard(contest.data), self._goal().enough_rows)
        return replace(model, method=self._method), held_out

    def _enter(self, search: ForestSearch) -> None:
        raise NotImplementedError


@dataclass(kw_only=True, eq=False, repr=False)
class ScorecardClassifier(TableClassifier):
    """A table of points for each column, which add up to the log-odds. It takes the parameters of `TableClassifier`."""

    _method = "scorecard"

    def _enter(self, search: ForestSearch) -> None:
        search.try_scorecard()


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(TableClassifier):
    """Boosted trees, which may start from a scorecard. It takes the parameters of `TableClassifier`."""

    _method = "forest"

    def _enter(self, search: ForestSearch) -> None:
        search.try_forests()
