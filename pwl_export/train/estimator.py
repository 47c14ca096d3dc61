"""What every scikit-learn estimator here shares: reading X and y, training, and predicting through the frozen model."""

import inspect
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pwl_export.data import TrainingTable
from pwl_export.data.derived import with_derived
from pwl_export.errors import notify
from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.leaks import leaking_columns
from pwl_export.evaluation.segments import time_order
from pwl_export.model import Grid
from pwl_export.model.baseline import with_baseline
from pwl_export.model.deriving import checked_formulas
from pwl_export.model.frame import Key, column_keys, counted
from pwl_export.model.limits import MAX_EXPONENT, Array
from pwl_export.train.estimate import estimate
from pwl_export.train.families import find_family
from pwl_export.train.options import Options, budget_of, check_decision, check_options, goal_of
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.groups import with_groups
from pwl_export.train.prepare.inputs import checked_labels, checked_matrix, training_table, weighted_dataset
from pwl_export.train.prepare.levels import tell_of_grouping
from pwl_export.train.search.family import EFFORTS, Context, Family
from pwl_export.train.search.workers import repeatable_arithmetic
from pwl_export.train.training import Trained, train


@dataclass(kw_only=True, eq=False, repr=False)
class PlaneClassifier(Options, ClassifierMixin, BaseEstimator):
    """Every fitted estimator has these attributes.

    model_ : Model
        The frozen model, which makes all the predictions.
    estimate_ : Assessment or None
        The accuracy, AUC and other figures to expect on new rows. It is None if no rows could be held out.
        For a model of events it has the F1 score, the hits, the misses and the false alarms.
    reached_ : Reached or None
        The threshold that was set, and the recall and precision that it gave on held-out rows.
    leaks_ : dict
        Each column of a table that nearly gives the label away, with the balanced accuracy that it reaches alone.
    trials_ : list of dict
        Each candidate's method, planes and bytes, and its accuracy on the folds that it ran on.
    """

    method: ClassVar[str]

    def __init_subclass__(cls) -> None:
        """Complete each estimator's docstring with those of its bases, so that `help` shows every parameter."""
        super().__init_subclass__()
        if cls.__module__.startswith("pwl_export.") and cls.__doc__:
            inherited = [Options.__doc__, PlaneClassifier.__doc__]
            if cls.__base__ is not PlaneClassifier:
                inherited = [cls.__base__.__doc__]
            cls.__doc__ = "\n\n".join(inspect.cleandoc(str(part)) for part in (cls.__doc__, *inherited))

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for the best model, train it on all the rows, and estimate its accuracy.

        X : array or data frame of shape (rows, columns)
        y : array of shape (rows,)
            The labels.
        sample_weight : array of shape (rows,) or None
            The weight of each row in training. Only the weights' ratios count.
        groups : array of shape (rows,) or None
            The subject or device of each row. Each stays on one side of every split.
        """
        check_options(self)
        self.fit_table(training_table(X, y, groups, self.categorical, self.time), sample_weight)
        if not column_keys(X):
            del self.feature_names_in_
        return self

    def fit_table(self, table: TrainingTable, sample_weight: Any = None) -> Self:
        """Do the work of `fit`, on rows that have been read and typed."""
        check_options(self)
        table = replace(table, labels=checked_labels(table.labels))
        inputs = table.features.columns
        data, table = derived_dataset(table, self.derive, sample_weight, self.class_weight)
        if self.time is not None and table.times:
            data = _in_time(data, table.times)
        families, context = self.search_space(data)
        data, how = with_groups(data, table)
        trained = train(data, families, context, self)
        model = trained.model
        trained = replace(trained, model=with_baseline(model, data.recoded_for(model).chunks(model)))

        self.feature_names_in_ = np.array(inputs, dtype=object)
        self.n_features_in_ = len(inputs)
        self.leaks_ = leaking_columns(data.columns, data.numbers, data.y, data.units, model.used_columns)
        with repeatable_arithmetic():
            self.adopt(trained, estimate(trained, data, how, table), data, table.labels.dtype)
        return self

    def predict(self, X: Any) -> Array:
        """Return the frozen model's label for each row of X, in an array of shape (rows,)."""
        rows = self._checked_rows(X)
        labels = self.model_.predict(rows)
        return labels if self.model_.can_abstain else labels.astype(self.classes_.dtype, copy=False)

    def predict_proba(self, X: Any) -> Array:
        """Return probabilities that were calibrated on held-out rows, in an array of shape (rows, classes).

        The predicted class has the highest, unless a threshold, a recall, a precision or costs decide it.
        """
        rows = self._checked_rows(X)
        return self.model_.predict_proba(rows)

    def search_space(self, data: Dataset) -> tuple[list[Family], Context]:
        """Check the parameters against these rows, and return the families to search with what they all must know."""
        check_decision(self, data.classes)
        context = self.context(data)
        families = self.families(data, context)
        for family in families:
            family.check(data, context)
        return families, context

    def context(self, data: Dataset) -> Context:
        """Return what holds for every candidate."""
        return Context(
            classes=data.classes,
            budget=budget_of(self),
            effort=EFFORTS[self.effort],
            seed=int(check_random_state(self.random_state).randint(2**31 - 1_000)),
            bits=self.bits,
            positive=goal_of(self).positive_among(data.classes),
        )

    def families(self, data: Dataset, context: Context) -> list[Family]:
        """Return the method's one family, with the parameters that this estimator has for it."""
        family: Any = find_family(self.method)
        return [family(**{field.name: getattr(self, field.name) for field in fields(family)})]

    def adopt(
        self, trained: Trained, assessment: Assessment | EventAssessment | None, data: Dataset, label_type: Any
    ) -> None:
        """Take on the results of a training as attributes, and tell the user what is odd about the model."""
        self.model_ = model = trained.model
        self.classes_: Array = np.array(data.classes, dtype=label_type)
        self.estimate_ = assessment
        self.reached_ = trained.reached
        self.trials_ = [trial.as_dict() for trial in trained.trials]
        self.__dict__.update(trained.attributes)
        for column in (model.encoding.columns[position] for position in model.used_columns):
            if isinstance(column.reader, Grid) and abs(column.reader.exponent) == MAX_EXPONENT:
                notify(f"the values of column {column.name!r} are too large or too small to resolve well; rescale it")
        if self.reject_unfamiliar and not model.familiar:
            notify("the model reads no column of numbers, so no row can be unfamiliar to it")
        if model.rule.plane_count:
            tell_of_grouping(model, data)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        if hasattr(self, "feature_names_in_") or self.model_.window:
            return X
        return validate_data(self, checked_matrix(X), reset=False, skip_check_array=True)


def derived_dataset(
    table: TrainingTable, derive: Any, sample_weight: Any, class_weight: Any
) -> tuple[Dataset, TrainingTable]:
    """Return the rows to train on and their table, with the derived columns, and with the hidden ones blank."""
    formulas = checked_formulas(derive or {}, table.features.columns)
    table = replace(table, features=with_derived(table.features, formulas))
    data, table = weighted_dataset(table, sample_weight, class_weight)
    return replace(_hiding(data, table.hidden), formulas=formulas), table


def _in_time(data: Dataset, times: Key) -> Dataset:
    """Return the rows with their times. Later rows have new times, so only a date's column is still learned from."""
    order = time_order(times)
    if undated := int(np.isnan(order).sum()):
        notify(f"{times.name!r} is missing in {counted(undated, 'row')}, which only the final model trains on")
    is_dated = any(column.name == times.name and column.is_date for column in data.columns)
    return replace(_hiding(data, () if is_dated else (times.name,)), times=order)


def _hiding(data: Dataset, names: Collection[str]) -> Dataset:
    """Blank these columns. The model still records their ranges, since a formula may read them."""
    if not names:
        return data
    kept = [at for at, column in enumerate(data.columns) if column.name not in names]
    return replace(data.keeping(kept), recorded=data.numbers if data.recorded is None else data.recorded)
