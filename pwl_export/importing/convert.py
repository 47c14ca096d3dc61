"""`import_model` and `from_sklearn`, and the import with labels that `build` and the command share."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import InputError, notify, require
from pwl_export.export.c import flash_bytes
from pwl_export.importing.deciding import decided
from pwl_export.importing.derived import Derivation
from pwl_export.importing.distilling import distil
from pwl_export.importing.ensemble import Ensemble
from pwl_export.importing.following.recasting import recast, with_own_columns
from pwl_export.importing.guesses import check_guesses, numbered_categories
from pwl_export.importing.labels import (
    check_guesses_on_labels,
    class_positions,
    ordered_by_labels,
    spelt_as_classes,
    with_classes,
)
from pwl_export.importing.libraries import read_source
from pwl_export.importing.lowering import most_faithful, with_rows
from pwl_export.importing.pipeline import FittedPipeline
from pwl_export.importing.source import Source, refusal
from pwl_export.model import Frame, Label, Model, load
from pwl_export.model.baseline import with_baseline
from pwl_export.model.cells import is_missing
from pwl_export.model.fileformat import is_model_file
from pwl_export.model.frame import as_array, listing
from pwl_export.model.limits import Array
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.finish.calibrate import calibrate
from pwl_export.train.finish.decide import Goal
from pwl_export.train.finish.thresholds import Reached
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.budget import parse_bytes


class Labelled(NamedTuple):
    """The rows that have a label, in a model's columns, and those labels."""

    rows: Frame
    labels: Array


class Imported(NamedTuple):
    """A model and, if there were labels, its labelled rows. Each label is text, spelt as the model spells its class."""

    model: Model
    labelled: Labelled | None
    reached: Reached | None = None  # if it was given a threshold


def import_model(
    source: Any,
    X: Any,
    y: Any = None,
    *,
    classes: Sequence[Label] | None = None,
    budget: int | str | None = None,
    missing_value: float | None = None,
    derive: Mapping[str, str] | None = None,
    positive: Any = None,
    threshold: float | None = None,
    recall: float | None = None,
    precision: float | None = None,
    miss_cost: Mapping[Any, float] | None = None,
) -> Model:
    """A `Model` that decides as the source does: a fitted classifier, pipeline or booster, or a saved file's path.

    X is a sample of raw rows, in the form that the source takes. It gives the columns' names, categories and ranges.
    `classes` names the source's classes in order, since a booster's file does not. `missing_value` is what XGBoost was
    trained to take as missing, which is 0 for a sparse matrix. A source that does not fit the `budget` is distilled.
    The model's `agreement` is the share of X on which the two give the same class, where no row is helped by a
    spelling that only it supplied. A source that the model cannot follow is refused.

    `derive` gives formulas for those of the source's columns that were worked out from others, as in the estimators.
    X then holds those others, and so do the model's inputs.

    The source may also be a `Model` or its file. `positive`, `threshold`, `recall`, `precision` and `miss_cost` give
    the model a decision of its own, as in the estimators. A recall or a precision is met on X and its labels y, so
    those should be rows that the source never saw.
    """
    read_labelled = None if y is None else partial(labelled_in_memory, X=X, y=y)
    goal = Goal(positive, threshold, recall, precision, miss_cost)
    imported = import_with_labels(
        source, X, read_labelled, classes=classes, budget=budget, missing_value=missing_value, goal=goal, derive=derive
    )
    return counting(imported.model, X)


def from_sklearn(estimator: Any, X: Any, y: Any = None) -> Model:
    """As `import_model`. With y, the true labels of X, the probabilities are calibrated afresh.

    X should then be rows that the estimator never saw.
    """
    model = import_model(estimator, X)
    if y is None or isinstance(estimator, PlaneClassifier):
        return model
    return recalibrated(model, X, np.asarray(y))


def import_with_labels(
    source: Any,
    X: Any,
    read_labelled: Callable[[Model], Labelled] | None,
    *,
    classes: Sequence[Label] | None = None,
    budget: int | str | None = None,
    missing_value: float | None = None,
    goal: Goal | None = None,
    derive: Mapping[str, str] | None = None,
    only_operands: Sequence[str] = (),
) -> Imported:
    """Import as `import_model` does, and check what the source does not say against the labels, if there are any.

    `only_operands` are columns of X that formulas read, and that are no inputs of a source without names.
    """
    most_bytes = None if budget is None else parse_bytes(budget)
    pipeline = None
    model = own_model(source)
    if model:
        require(not model.window, "only a model of rows can be imported; export and evaluate take this one")
        require(missing_value is None, "a pwl-export model knows its missing values, so `missing_value` does not apply")
        require(not derive, "a pwl-export model has its formulas already, so `derive` does not apply")
    elif derive:
        derivation = Derivation(derive, X)
        model, pipeline = _followed(source, missing_value, derivation.for_source(list(only_operands)))
        if not pipeline.has_names:
            notify(f"the source names no columns, so they are taken in this order: {', '.join(pipeline.rows.columns)}")
        model, X = derivation.attached(model), derivation.raw
    else:
        model, pipeline = _followed(source, missing_value, X)
    if pipeline and pipeline.is_unsure and classes is None:
        cause = "it was trained with a custom loss, so it does not say whether it gives classes"
        advice = "if its highest score wins, or one above 0 for the second of two, name them with --classes (classes=)"
        raise refusal(pipeline.name, f"{cause}; {advice}")
    if classes is not None:
        model = with_classes(model, classes)
    labelled = None
    if read_labelled:
        rows, labels = read_labelled(model)
        if pipeline:  # one of our own models has had its classes settled
            model = ordered_by_labels(model, rows, labels, are_named=classes is not None)
        is_known = (class_positions(model, labels) >= 0).any()
        require(is_known, f"none of the labels is among the model's classes, {listing(model.classes)}")
        if pipeline and isinstance(pipeline.head, Ensemble) and not pipeline.steps:
            completed = model.encoding.completed(rows)
            inputs = Frame({name: completed[name] for name in pipeline.rows.columns})
            check_guesses_on_labels(pipeline.name, pipeline.head, inputs, class_positions(model, labels))
        labelled = Labelled(rows, spelt_as_classes(model, labels))
    if goal and goal.targets and labelled and not model.calibration:
        model = recalibrated(model, *labelled)
    model = _finished(model, X, most_bytes)
    if pipeline:
        model = counting(model, X if model.encoding.formulas else pipeline.rows)
    if not goal or goal == Goal():
        return Imported(model, labelled)
    if labelled:
        model, reached = decided(model, goal, *labelled)
    else:
        model, reached = decided(model, goal, model.encoding.frame(X, model.used_columns), None)
    require(most_bytes is None or flash_bytes(model) <= most_bytes, "the decision takes the model past its `budget`")
    return Imported(model, labelled, reached)


def own_model(source: Any) -> Model | None:
    """Return the source as a model, if it is one of ours, its file, or a fitted estimator."""
    if isinstance(source, PlaneClassifier) and hasattr(source, "model_"):
        source = source.model_
    if isinstance(source, str | os.PathLike) and is_model_file(Path(source)):
        source = load(source)
    return source if isinstance(source, Model) else None


def counting(model: Model, X: Any) -> Model:
    """Return the model with a baseline, which counts these rows unless it has one."""
    return model if model.baseline else with_baseline(model, model.chunks(X))


def labelled_in_memory(model: Model, X: Any, y: Any, columns: Sequence[int] | None = None) -> Labelled:
    """Return the rows of X that have a label in y, in these columns or else in those that the model reads."""
    rows = model.encoding.frame(X, model.used_columns if columns is None else columns)
    labels = as_array(y)
    require(labels.shape == (len(rows),), f"y has shape {labels.shape}, but X has {len(rows):,} rows")
    known = np.flatnonzero([not is_missing(label) for label in labels.tolist()])
    require(len(known), "y holds no labels")
    return Labelled(rows.take(known), as_array(labels[known].tolist()))


def recalibrated(model: Model, X: Any, labels: Array) -> Model:
    """Return the model with probabilities that are fitted to the true labels of X."""
    numbers = np.vstack(list(model.chunks(X))).astype(np.float64)
    require(labels.shape == (len(numbers),), f"y has shape {labels.shape}, but X has {len(numbers):,} rows")
    y = class_positions(model, labels)
    unknown = list(dict.fromkeys(labels[y < 0].tolist()))
    require(not unknown, f"y holds {listing(unknown)}, which the estimator does not know")
    require(len(set(y)) == len(model.classes), "y must hold every class at least once")
    data = Dataset(model.encoding.columns, numbers, y, model.classes, np.ones(len(y)))
    model = replace(model, calibration=None)
    origin = model.origin and replace(model.origin, probability_gap=None)
    return replace(calibrate(model, data), origin=origin)


def _finished(model: Model, X: Any, most_bytes: int | None) -> Model:
    """Every import ends here, once it has been compared with its source and its classes are named."""
    if most_bytes is None or flash_bytes(model) <= most_bytes:
        return model
    notify(f"the source takes {flash_bytes(model):,} bytes, so a smaller model is trained to imitate it")
    return distil(model, X, budget=most_bytes)


def _followed(given: Any, missing_value: float | None, X: Any) -> tuple[Model, FittedPipeline]:
    """Convert a source, and make derived columns of the arithmetic in any steps of the user's own."""
    read = partial(read_source, missing_value=missing_value)
    source = with_own_columns(read(given), X)
    followed = recast(given, source, read, X)
    if not followed:
        return _converted(source, X)
    try:
        model, pipeline = _converted(followed.source, followed.X) if followed.is_needed else _converted(source, X)
    except InputError:
        if followed.faults:
            raise followed.refusal() from None
        raise
    return followed.attached(model), pipeline


def _converted(source: Source, X: Any) -> tuple[Model, FittedPipeline]:
    pipeline = with_rows(source, X)
    guessed: tuple[str, ...] = ()
    head = pipeline.head
    if isinstance(head, Ensemble) and (head.unnamed or head.is_missing_assumed or numbered_categories(head)):
        numbers = pipeline.numbers(pipeline.rows)
        names = [f"input {at + 1}" for at in range(numbers.shape[1])] if pipeline.steps else pipeline.rows.columns
        check_guesses(source.name, head, numbers, names, pipeline.declared_inputs)
        guessed = tuple(names[at] for at in head.unnamed if at in head.levels and at in head.tests)
    model = most_faithful(pipeline)
    assert model.origin
    was_compared = model.origin.rows > 0
    if source.unknown_fields:
        fields = f"holds {listing(source.unknown_fields)}, which pwl-export does not know"
        if not was_compared:
            advice = f"install a version of {source.name} as new as the file, so that the model can be compared with it"
            raise refusal(source.name, f"it {fields} and which may change its answers; {advice}")
        notify(f"the source {fields}; the model still answers as {source.name} does")
    if guessed:
        notify(f"the source names no categories for {listing(guessed)}, so those of the rows are taken, in order")
    origin = replace(
        model.origin,
        untested="" if was_compared else source.untested,
        unknown_fields=source.unknown_fields,
        guessed_categories=guessed,
    )
    if origin.untested:
        notify(f"the source is of {origin.untested}, which is newer than any that was tested, and it could not be run")
    return replace(model, origin=origin), pipeline
