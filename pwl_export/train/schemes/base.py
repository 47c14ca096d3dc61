"""What the schemes share: one linear classifier for each column of a code, and the choice of C."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from sklearn.utils.validation import has_fit_parameter

from pwl_export.errors import require
from pwl_export.evaluate.ranking import only_ranks
from pwl_export.model import Model, PlaneRule
from pwl_export.model.limits import MAX_FILE_BYTES, MAX_PLANES, Array
from pwl_export.train.estimator import PlaneClassifier, check_choice, check_range
from pwl_export.train.finish.calibrate import log_losses
from pwl_export.train.finish.quantise import Draft, freeze
from pwl_export.train.prepare.dataset import Dataset, width_of
from pwl_export.train.prepare.scaling import Scaling
from pwl_export.train.schemes.decisions import SIGN_OF_PLANE
from pwl_export.train.search.budget import Budget
from pwl_export.train.search.folds import enough_for_rare, held_out_folds, sample_rows
from pwl_export.train.search.progress import progress_bar

_COSTS = (1.0, 0.1, 10.0, 0.01, 100.0)  # in order of preference, when validation cannot tell them apart
_MOST_ROWS, _MOST_ROWS_TO_CHOOSE = 200_000, 20_000
_MOST_WEIGHTS = MAX_FILE_BYTES // 2  # a digit and a comma each


@dataclass(kw_only=True, eq=False, repr=False)
class Scheme(PlaneClassifier):
    """Besides the parameters of `PlaneClassifier`:

    C : float or None
        The SVMs' cost of errors. None chooses by validation, and `C_` holds the choice.
    estimator : a scikit-learn linear classifier or None
        What fits each plane, on standardised features. None means a linear SVM.

    `code_`, shape (classes, planes), holds each class's side of each plane: +1, -1, or 0 for neither.
    """

    decisions: ClassVar[tuple[str, ...]]

    decide: str
    C: float | None = None
    estimator: Any = None

    def _check(self, data: Dataset) -> None:
        check_choice("decide", self.decide, self.decisions)
        check_range("C", self.C, 1e-12, 1e12)
        if (learner := self.estimator) is not None:
            is_estimator = hasattr(learner, "fit") and hasattr(learner, "get_params") and not isinstance(learner, type)
            require(is_estimator, f"estimator must be a scikit-learn linear classifier, not {learner!r}")
            require(self.C is None or "C" in learner.get_params(), f"{type(learner).__name__} takes no C")
        planes, features = self._count_planes(len(data.classes)), sum(map(width_of, data.columns))
        require(planes <= MAX_PLANES, f"{planes:,} planes pass the limit of {MAX_PLANES:,}")
        require(
            planes * features <= _MOST_WEIGHTS,
            f"{planes:,} planes of {features:,} features would not fit a model file of {MAX_FILE_BYTES >> 20} MB",
        )

    def _count_planes(self, classes: int) -> int:
        """How many columns the code will have, at most."""
        return classes

    def _design(self, data: Dataset, z: Array, seed: int) -> tuple[Array, PlaneRule]:
        """The code and the rule, for three classes or more."""
        raise NotImplementedError

    def _train(self, data: Dataset, budget: Budget, seed: int) -> Model:
        scaling, rng = Scaling.compact(data), np.random.default_rng(seed)
        data = data.sample(_MOST_ROWS, rng)
        z = scaling.standardise(data.numbers).astype(np.float64)
        self.code_, rule = self._design(data, z, seed) if data.classes[2:] else (np.array([[-1], [1]]), SIGN_OF_PLANE)

        folds = _folds(data, rng, seed) if self.C is None and self.estimator is None else []
        with progress_bar("Training", 1 + len(folds) * len(_COSTS), self.verbose) as bar:

            def draft(cost: float | None, rows: Array | slice) -> Draft:
                planes = self._fit_planes(self._learner(cost, seed), z[rows], data.y[rows], data.weights[rows])
                bar.update()
                return Draft(scaling, planes[:, :-1], planes[:, -1], rule)

            self.C_ = _best_cost(draft, data, folds) if folds else self.C
            return freeze(draft(self.C_, slice(None)), data, self.bits, budget)

    def _settled(self) -> dict[str, Any]:
        return {"C": self.C_ or (1.0 if self.estimator is None else None)}

    def _learner(self, cost: float | None, seed: int) -> Any:
        if self.estimator is None:
            return LinearSVC(C=cost or 1.0, dual=False)
        learner = clone(self.estimator)
        if learner.get_params().get("random_state", 0) is None:
            learner.set_params(random_state=seed)
        return learner.set_params(C=cost) if cost else learner

    def _fit_planes(self, learner: Any, z: Array, y: Array, weights: Array) -> Array:
        """Shape (planes, features + 1), with the bias last."""
        planes = []
        for sides in self.code_.T:
            rows = np.flatnonzero(sides[y])
            planes.append(fitted_planes(learner, z[rows], sides[y[rows]], weights[rows]))
        return np.vstack(planes)


def fitted_planes(learner: Any, z: Array, y: Array, weights: Array) -> Array:
    name, is_weighted = type(learner).__name__, np.ptp(weights) > 0
    require(not is_weighted or has_fit_parameter(learner, "sample_weight"), f"{name} cannot take weights")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # validation judges the result
        learner.fit(z, y, **{"sample_weight": weights} if is_weighted else {})
    require(hasattr(learner, "coef_"), f"{name} is not a linear classifier: it has no coef_")
    coefficients = np.atleast_2d(learner.coef_)
    return np.column_stack([coefficients, np.broadcast_to(learner.intercept_, len(coefficients))])


def _folds(data: Dataset, rng: np.random.Generator, seed: int) -> list[tuple[Array, Array]]:
    """Folds that train on every class, since the code has a row for each."""
    rows, _ = sample_rows(data.y, data.weights, _MOST_ROWS_TO_CHOOSE, rng)
    folds = held_out_folds(
        data.y[rows], None if data.groups is None else data.groups[rows], enough_for_rare(data.y, 800), seed
    )
    return [(rows[train], rows[held]) for train, held in folds if len(set(data.y[rows[train]])) == len(data.classes)]


def _best_cost(draft: Callable[[float, Array], Draft], data: Dataset, folds: list[tuple[Array, Array]]) -> float:
    """The most preferred cost that validation does not show to be worse than the best."""
    parts = [(train, data.take(train), data.take(held)) for train, held in folds]
    tried = [
        [(freeze(draft(cost, at), data, 16, Budget()), train, held) for at, train, held in parts] for cost in _COSTS
    ]
    misses = [np.concatenate([held.misses(model) for model, _, held in held_out]) for held_out in tried]
    if only_ranks(min(misses, key=np.sum), data.y, data.weights):
        return _COSTS[int(np.argmin([log_losses(held_out).sum() for held_out in tried]))]
    behind = np.array(misses) - min(misses, key=np.sum)
    return _COSTS[int(np.argmax(behind.sum(axis=1) <= 2 * np.sqrt((behind**2).sum(axis=1))))]
