"""What every scikit-learn estimator here shares: reading X and y, and predicting through the frozen model."""

import math
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from pwl_export.data.frames import is_declared_categorical, typed_frame
from pwl_export.errors import InputError, notify, require
from pwl_export.export.c import flash_bytes, to_c
from pwl_export.export.c.size import linked_bytes
from pwl_export.model import Frame, Grid, Model
from pwl_export.model.cells import as_text, is_missing
from pwl_export.model.frame import as_array, column_keys
from pwl_export.model.limits import MAX_EXPONENT, Array
from pwl_export.model.precision import with_input_type
from pwl_export.model.pruning import pruned
from pwl_export.model.window import Window
from pwl_export.train.finish.calibrate import HeldOut, calibrate
from pwl_export.train.finish.decide import Goal
from pwl_export.train.finish.familiar import ranges_to_watch
from pwl_export.train.finish.quantise import BITS
from pwl_export.train.finish.stages import Finish
from pwl_export.train.prepare.columns import best_columns
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.levels import tell_of_grouping
from pwl_export.train.search.budget import Budget, parse_bytes
from pwl_export.train.validation import validation_folds

_ENOUGH_TO_CALIBRATE = 1_000


@dataclass(kw_only=True, eq=False, repr=False)
class PlaneClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose `model_` is a frozen `Model`.

    Parameters that all of them take:

    bits : 4, 8, 16 or None
        The width of a weight. None picks the fewest bits that keep the accuracy.
    budget : int, str such as "2KB", or None
        The most flash that the C export may take, code included.
    max_instructions : int or None
        The most Cortex-M4F instructions that a prediction may take. The budget then counts the header for speed.
    max_ram : int, str such as "2KB", or None
        The most RAM that a prediction may take.
    max_features : int or None
        The most columns that the model may read.
    missing : "fill" or "reject"
        Whether a row with a gap is scored, or gets no class. Planes take the median or the commonest category for it.
    ties : "first" or "reject"
        Whether a tie goes to the lowest class index, or gives no class.
    min_confidence : float or None
        Give no class where the margin is too low for the answer to be right this often.
    reject_unfamiliar : bool
        Give no class to a row with a number far outside its range in training.
    positive : a label or None
        The class that is looked for. Reasons, and the next three parameters, are about it.
    threshold, recall, precision : float or None
        Give the positive class from this probability up, or wherever held-out rows reach this recall or precision.
        `reached_` says what came of it.
    miss_cost : dict or None
        What missing a row of each class costs, and 1 for a class that is not named. The cheapest answer is given.
    categorical : list of str or None
        Columns to treat as categories, even if they hold numbers.
    class_weight : "balanced", dict or None
    random_state : int, RandomState or None
    verbose : bool
        Whether to show a progress bar.
    """

    _method: ClassVar[str]
    _is_fold = False  # a fold may lack a rare class, so its parameters are checked against all the rows instead
    _window = cast(Window | None, None)  # whose features the rows are
    _louder = cast(Array | None, None)  # as in `Dataset`

    bits: int | None = None
    budget: int | str | None = None
    max_instructions: int | None = None
    max_ram: int | str | None = None
    max_features: int | None = None
    missing: str = "fill"
    ties: str = "first"
    min_confidence: float | None = None
    reject_unfamiliar: bool = False
    positive: Any = None
    threshold: float | None = None
    recall: float | None = None
    precision: float | None = None
    miss_cost: Mapping[Any, float] | None = None
    categorical: Collection[str] | None = None
    class_weight: Any = None
    random_state: Any = 0
    verbose: bool = False

    def _check(self, data: Dataset) -> None:
        """Refuse the method's own parameters if they are wrong, or wrong for this data, before any training."""

    def _train(self, data: Dataset, budget: Budget, seed: int) -> Model:
        raise NotImplementedError

    def _settled(self) -> dict[str, Any]:
        """The parameters that the last training chose, so that a repeat need not choose them again."""
        return {}

    def _goal(self) -> Goal:
        return Goal(self.positive, self.threshold, self.recall, self.precision, self.miss_cost)

    def _train_and_hold_out(self, data: Dataset, budget: Budget, seed: int) -> tuple[Model, HeldOut]:
        """The model, and models like it that have not seen some of the rows."""
        model = budget.require_fit(self._train(best_columns(data, self.max_features, seed), budget, seed))
        bits = self.bits or model.rule.bits
        repeat = copy(self)
        # Not set_params, which knows only the parameters that a subclass's constructor names.
        repeat.__dict__.update(bits=bits, verbose=False, **self._settled())
        held_out, enough = [], max(_ENOUGH_TO_CALIBRATE, self._goal().enough_rows)
        for train, held in validation_folds(data, enough, self.max_features, seed):
            with suppress(InputError):  # such as a user's code, once a fold lacks a rare class
                held_out.append((repeat._train(train, Budget(), seed), train, held))
        # Without a rare class a tree can shrink to one plane, whose answers say little about the whole.
        return model, [fold for fold in held_out if fold[0].has_scores == model.has_scores]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on X, an array or data frame of shape (rows, columns).

        `groups`, shape (rows,), keeps each subject or device on one side of every validation split.
        """
        data = self._checked_dataset(X, y, sample_weight, groups)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        finish = self._finish(data, seed)
        budget = self._budget(finish)
        model, most = self._finished_model(data, finish, budget, seed), budget.most
        # The size is worked out for one compiler. Where there is one, its own word is final.
        while most < math.inf and not self._is_fold and (excess := _largest_size(model) - most) > 0:
            budget = replace(budget, most=min(budget.most, flash_bytes(model)) - excess)
            model = self._finished_model(data, finish, budget, seed)
        method = self._method if model.method == "custom" else model.method
        self.model_ = replace(model, method=method)
        _warn_of_extreme_scales(model)
        if self.reject_unfamiliar and not model.familiar:
            notify("the model reads no column of numbers, so no row can be unfamiliar to it")
        if not self._is_fold and model.rule.plane_count:
            tell_of_grouping(self.model_, data)
        return self

    def _finish(self, data: Dataset, seed: int) -> Finish:
        return Finish(
            "reject" if self._window else self.missing,
            self.ties,
            bool(self.min_confidence),
            bool(self._goal().targets),
            ranges_to_watch(data, seed, self._window, self.reject_unfamiliar),
            self._window,
            "size" if self.max_instructions is None else "speed",
        )

    def _budget(self, finish: Finish) -> Budget:
        check_range("max_instructions", self.max_instructions, 1)
        most = math.inf if self.budget is None else parse_bytes(self.budget)
        most_ram = math.inf if self.max_ram is None else parse_bytes(self.max_ram, "max_ram")
        return Budget(most, finish.forms, self.max_instructions or math.inf, most_ram)

    def _finished_model(self, data: Dataset, finish: Finish, budget: Budget, seed: int) -> Model:
        # Threads would add up in varying order, and the same seed must give the same file.
        with threadpool_limits(1), np.errstate(under="ignore"):  # importing emlearn makes underflow an error
            model, held_out = self._train_and_hold_out(data, budget, seed)
            model = calibrate(finish.abstaining(model), data, held_out or [(model, data, data)], self.min_confidence)
            model, self.reached_ = self._goal().apply(model, data, held_out)
            model = data.describing(finish.complete(model))
            return pruned(with_input_type(model, data.numbers), data.numbers)

    def predict(self, X: Any) -> Array:
        """The frozen model's label for each row, shape (rows,)."""
        rows = self._rows(X)
        labels = self.model_.predict(rows)
        return labels if self.model_.can_abstain else labels.astype(self.classes_.dtype, copy=False)

    def predict_proba(self, X: Any) -> Array:
        """Probabilities calibrated on held-out rows, shape (rows, classes).

        The predicted class has the highest, unless a threshold, a recall, a precision or costs decide it.
        """
        rows = self._rows(X)
        return self.model_.predict_proba(rows)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked_dataset(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        check_choice("bits", self.bits, (None, *BITS))
        check_choice("missing", self.missing, ("fill", "reject"))
        check_choice("ties", self.ties, ("first", "reject"))
        check_range("max_features", self.max_features, 1)
        check_range("min_confidence", self.min_confidence, 0.0, 0.9999)
        check_list("categorical", self.categorical)
        for name in ("verbose", "reject_unfamiliar"):
            value = getattr(self, name)
            require(isinstance(value, Integral | np.bool_ | None), f"{name} must be True or False, not {value!r}")
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                check_range(f"the class_weight of {label!r}", weight, 0.0, 1e300)
        data = self._dataset(X, y, sample_weight, groups)
        if not self._is_fold:
            self._goal().check(data.classes)
            if targets := self._goal().targets:
                abstains = "min_confidence" if self.min_confidence else "ties=reject" * (self.ties == "reject")
                require(not abstains, f"give {targets[0]} or {abstains}, but not both")
                if self.class_weight is not None and not self._goal().enough_rows:
                    notify(
                        f"with weighted classes the probabilities are not the true ones, and {targets[0]} goes by them"
                    )
            self._check(data)
        return data

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        if hasattr(self, "feature_names_in_"):
            return X
        return validate_data(self, self._matrix(X), reset=False, skip_check_array=True)

    def _matrix(self, X: Any) -> Array:
        matrix = as_array(X)
        has_text = matrix.dtype == object and any(isinstance(value, str) for value in matrix.flat)
        checked: Array = check_array(
            matrix, dtype=None if has_text else np.float64, ensure_all_finite=False, estimator=self
        )
        return checked

    def _table(self, X: Any, y: Any) -> tuple[Frame, Array, set[str]]:
        """X with its columns typed, the labels, and the columns that are categories."""
        require(y is not None, f"{type(self).__name__} requires y to be passed, but the target y is None")
        categorical, declared = set(map(str, self.categorical or ())), set[str]()
        if hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if keys := column_keys(X):
            frame = Frame({name: X[key] for name, key in keys.items()})
            declared = {name for name, key in keys.items() if is_declared_categorical(X[key])}
            self.feature_names_in_: Array = np.array(list(keys), dtype=object)
        else:
            frame = Frame({f"x{at}": values for at, values in enumerate(self._matrix(X).T)})
        self.n_features_in_ = len(frame.columns)
        if not isinstance(X, Frame):  # which has been typed already
            frame = typed_frame(frame, categorical, declared)

        labels = column_or_1d(as_array(y) if np.ma.is_masked(y) else np.asarray(y), warn=True)
        require(len(labels), "there are no rows to train on")
        if labels.dtype == object:
            require(not any(map(is_missing, labels)), "y has missing labels; leave those rows out")
            require(len({isinstance(label, str) for label in labels}) == 1, "y mixes text and numbers")
            labels = labels if isinstance(labels[0], str) else np.array(labels.tolist())
            labels = as_text(labels) if labels.dtype == object else labels  # such as the intervals of pd.cut
        check_classification_targets(labels)
        return frame, labels, categorical | declared

    def _dataset(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        frame, labels, categorical = self._table(X, y)
        weights = np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        check_consistent_length(frame[frame.columns[0]], labels, groups)
        require(weights.shape == labels.shape, f"sample_weight has shape {weights.shape}, not {labels.shape}")
        require((np.isfinite(weights) & (weights >= 0)).all(), "sample weights must be finite and not negative")
        weights = weights * (emphasis := compute_sample_weight(self.class_weight, labels))
        kept = np.flatnonzero(weights)
        require(len(kept), "every sample weight is zero")
        if len(kept) < len(labels):
            frame, labels, weights = frame.take(kept), labels[kept], weights[kept]
        self.classes_: Array = np.unique(labels)
        data = Dataset.of(frame, labels, weights, None if groups is None else np.asarray(groups)[kept], categorical)
        return replace(data, emphasis=emphasis[kept], louder=None if self._louder is None else self._louder[kept])


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(value is choice or (isinstance(value, str | Integral) and value == choice) for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def check_list(name: str, value: object) -> None:
    """None passes."""
    require(isinstance(value, Iterable | None), f"{name} must be a list, not {value!r}")


def check_range(name: str, value: Any, low: float, high: float = np.inf) -> None:
    """None passes. Where `low` is an integer, the value must be one too."""
    kind = Integral if isinstance(low, int) else Real
    span = f"from {low} to {high}" if high < np.inf else f"of {low} or more"
    require(
        value is None or (isinstance(value, kind) and low <= value <= high),  # type: ignore[operator]
        f"{name} must be a {'whole ' * (kind is Integral)}number {span}, not {value!r}",
    )


def _largest_size(model: Model) -> int:
    return max(flash_bytes(model), linked_bytes(model, to_c(model), model.optimize == "speed"))


def _warn_of_extreme_scales(model: Model) -> None:
    for column in (model.encoding.columns[at] for at in model.used_columns):
        if isinstance(column.reader, Grid) and abs(column.reader.exponent) == MAX_EXPONENT:
            notify(f"the values of column {column.name!r} are too large or too small to resolve well; rescale it")
