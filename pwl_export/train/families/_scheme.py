"""What the multiclass schemes of Abe's textbook on SVMs share: a linear classifier for each column of a code."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from sklearn.utils.validation import has_fit_parameter

from pwl_export.errors import require
from pwl_export.model import Model, PlaneRule
from pwl_export.model.limits import MAX_FILE_BYTES, MAX_PLANES, Array
from pwl_export.train.checks import check_choice, check_range
from pwl_export.train.finish.quantise import Draft, freeze
from pwl_export.train.optimisers.codes import SIGN_OF_PLANE
from pwl_export.train.prepare.dataset import Dataset, width_of
from pwl_export.train.prepare.scaling import Scaling
from pwl_export.train.search.family import Context, Family, Proposals
from pwl_export.train.search.history import History

_COSTS = (1.0, 0.1, 10.0, 0.01, 100.0)
_MOST_ROWS = 200_000
_MOST_WEIGHTS = MAX_FILE_BYTES // 2  # a digit and a comma each


class _Prepared(NamedTuple):
    scaling: Scaling
    rows: Dataset
    z: Array
    code: Array
    rule: PlaneRule


@dataclass(frozen=True, eq=False)
class Scheme(Family):
    """A candidate is a value of C, or None to leave the user's own learner as it is."""

    decisions: ClassVar[tuple[str, ...]]

    decide: str
    C: float | None = None
    estimator: Any = None

    @classmethod
    def for_auto(cls, data: Dataset, context: Context) -> Self | None:
        return None

    def check(self, data: Dataset, context: Context) -> None:
        check_choice("decide", self.decide, self.decisions)
        check_range("C", self.C, 1e-12, 1e12)
        if (learner := self.estimator) is not None:
            is_estimator = hasattr(learner, "fit") and hasattr(learner, "get_params") and not isinstance(learner, type)
            require(is_estimator, f"estimator must be a scikit-learn linear classifier, not {learner!r}")
            require(self.C is None or "C" in learner.get_params(), f"{type(learner).__name__} takes no C")
        planes = self.count_planes(len(data.classes))
        features = sum(map(width_of, data.columns))
        require(planes <= MAX_PLANES, f"{planes:,} planes pass the limit of {MAX_PLANES:,}")
        require(
            planes * features <= _MOST_WEIGHTS,
            f"{planes:,} planes of {features:,} features would not fit a model file of {MAX_FILE_BYTES >> 20} MB",
        )

    def propose(self, data: Dataset, context: Context, history: History) -> Proposals:
        yield self.smallest(data, context)

    def smallest(self, data: Dataset, context: Context) -> list[float | None]:
        return list(_COSTS) if self.C is None and self.estimator is None else [self.C]

    def fit(self, candidate: float | None, data: Dataset, context: Context) -> Model:
        scaling, rows, z, code, rule = self._prepared(data, context)
        planes = self.fit_planes(self._learner(candidate, context.seed), code, z, rows)
        return freeze(Draft(scaling, planes[:, :-1], planes[:, -1], rule), rows, context.bits, context.budget)

    def attributes(self, candidate: float | None, data: Dataset, context: Context) -> dict[str, Any]:
        return {"C_": candidate, "code_": self._prepared(data, context).code}

    def count_planes(self, classes: int) -> int:
        """Return how many columns the code will have, at most."""
        return classes

    @abstractmethod
    def design(self, data: Dataset, z: Array, context: Context) -> tuple[Array, PlaneRule]:
        """Return the code and the rule for three classes or more. `z` holds the standardised rows."""

    def fit_planes(self, learner: Any, code: Array, z: Array, data: Dataset) -> Array:
        """Return an array of shape (planes, features + 1), with the bias last."""
        planes = []
        for sides in code.T:
            rows = np.flatnonzero(sides[data.y])
            planes.append(fitted_planes(learner, z[rows], sides[data.y[rows]], data.weights[rows]))
        return np.vstack(planes)

    def _prepared(self, data: Dataset, context: Context) -> _Prepared:
        def prepare() -> _Prepared:
            scaling = Scaling.compact(data)
            rows = data.sample(_MOST_ROWS, np.random.default_rng(0))
            z = scaling.standardise(rows.numbers).astype(np.float64)
            if len(rows.classes) == 2:
                return _Prepared(scaling, rows, z, np.array([[-1], [1]]), SIGN_OF_PLANE)
            return _Prepared(scaling, rows, z, *self.design(rows, z, context))

        return data.cached(self.name, prepare)

    def _learner(self, cost: float | None, seed: int) -> Any:
        if self.estimator is None:
            return LinearSVC(C=cost, dual=False)
        learner = clone(self.estimator)
        if learner.get_params().get("random_state", 0) is None:
            learner.set_params(random_state=seed)
        return learner.set_params(C=cost) if cost else learner


def fitted_planes(learner: Any, z: Array, y: Array, weights: Array) -> Array:
    """Fit a scikit-learn linear classifier, and return its coefficients with the intercept last."""
    name = type(learner).__name__
    weighting = {"sample_weight": weights} if np.ptp(weights) > 0 else {}
    require(not weighting or has_fit_parameter(learner, "sample_weight"), f"{name} cannot take weights")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # held-out rows judge the result
        learner.fit(z, y, **weighting)
    require(hasattr(learner, "coef_"), f"{name} is not a linear classifier: it has no coef_")
    coefficients = np.atleast_2d(learner.coef_)
    return np.column_stack([coefficients, np.broadcast_to(learner.intercept_, len(coefficients))])
