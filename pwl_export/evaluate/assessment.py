"""Estimating accuracy on rows that a model never saw."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import t as student
from sklearn.base import clone

from pwl_export.evaluate.ranking import Ranking
from pwl_export.model import Frame, Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Windows
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.search.folds import enough_for_rare, held_out_folds

_ENOUGH_ROWS = 800


@dataclass(frozen=True)
class Assessment:
    """`confusion[i, j]` counts rows of class i given class j; its last column is for no class."""

    method: str
    classes: list[str]
    confusion: Array
    commonest: str  # in training
    rankings: tuple[Ranking, ...] = ()  # of each class that some of the rows have and some lack
    positive: str | None = None
    unit: str = "rows"
    worth: float = 1  # of a row, as a share of an independent one
    smoothed: float | None = None  # the accuracy of a stream's answers
    is_held_out: bool = True  # or else the model's source may have trained on the rows

    @staticmethod
    def of(method: str, tests: list[tuple[Model, Any, Array]], training_labels: Array) -> "Assessment":
        """Each test is a model, rows that it never saw, and their labels."""
        truth = np.concatenate([labels for *_, labels in tests]).astype(str).astype(object)
        predicted = np.concatenate([labels_as_text(model, rows) for model, rows, _ in tests])
        classes = sorted({*truth, *predicted} - {None}, key=lambda label: (len(label) * label.isdigit(), label))
        position = {label: at for at, label in enumerate([*classes, None])}
        confusion = np.zeros((len(classes), len(classes) + 1), dtype=np.int64)
        np.add.at(confusion, ([position[label] for label in truth], [position[label] for label in predicted]), 1)
        labels, counts = np.unique(training_labels, return_counts=True)
        positive = next((str(model.positive) for model, *_ in tests if model.positive is not None), None)
        return Assessment(
            method,
            classes,
            confusion,
            str(labels[counts.argmax()]),
            _rankings(tests, truth) if tests[0][0].calibration else (),
            positive,
            "windows" if tests[0][0].window else "rows",
        )

    def clustered(self, is_right: Array, groups: Array) -> "Assessment":
        """Rows of one group err together, so they tell less than as many separate rows would."""
        group = np.unique(groups, return_inverse=True)[1]
        errors, count = np.bincount(group, is_right - is_right.mean()), group.max() + 1
        if count < 2 or not errors.any():
            return replace(self, worth=count / len(group))
        spread = (errors**2).sum() * count / (count - 1) * (student.ppf(0.975, count - 1) / 1.96) ** 2
        return replace(self, worth=float(np.clip(is_right.var() * len(group) / spread, count / len(group), 1)))

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.rows)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest near 100%."""
        p, k = self.accuracy, 1.96**2 / (self.rows * self.worth)
        reach = math.sqrt(k * p * (1 - p) + k * k / 4)
        return (p + k / 2 - reach) / (1 + k), (p + k / 2 + reach) / (1 + k)

    @property
    def recalls(self) -> dict[str, float]:
        """For each class that has rows, the share of them that were right."""
        sizes = self.confusion.sum(axis=1)
        return {label: self.confusion[c, c] / sizes[c] for c, label in enumerate(self.classes) if sizes[c]}

    @property
    def precisions(self) -> dict[str, float]:
        """For each class that was given, the share of those answers that were right."""
        sizes = self.confusion.sum(axis=0)
        return {label: self.confusion[c, c] / sizes[c] for c, label in enumerate(self.classes) if sizes[c]}

    @property
    def focus(self) -> Ranking:
        """Of the positive class, or else of the rarest."""
        return min(self.rankings, key=lambda one: (one.label != self.positive, one.truth.sum()))

    @property
    def is_about_one(self) -> bool:
        return len(self.rankings) == 2 or self.focus.label == self.positive

    @property
    def auc(self) -> float:
        return self.focus.auc if self.is_about_one else float(np.mean([one.auc for one in self.rankings]))

    @property
    def log_loss(self) -> float:
        return float(-np.log(np.concatenate([one.chances[one.truth] for one in self.rankings]).clip(1e-15)).mean())

    @property
    def baseline(self) -> float:
        """The accuracy of always giving the commonest class."""
        return float(self.confusion[np.array(self.classes) == self.commonest].sum() / self.rows)

    @property
    def unclassified(self) -> float:
        return float(self.confusion[:, -1].sum() / self.rows)


def _rankings(tests: list[tuple[Model, Any, Array]], truth: Array) -> tuple[Ranking, ...]:
    labels, parts = np.unique(truth).tolist(), []
    for model, rows, _ in tests:
        chances, own = np.vstack(list(map(model.probabilities, model.chunks(rows)))), list(map(str, model.classes))
        parts.append([chances[:, own.index(label)] if label in own else 0 * chances[:, 0] for label in labels])
    chances = np.hstack(parts)
    scored = ~np.isnan(chances[0])
    found = (Ranking(label, truth[scored] == label, own[scored]) for label, own in zip(labels, chances, strict=True))
    return tuple(one for one in found if 0 < one.truth.sum() < len(one.truth))


def assess_imported(model: Model, rows: Frame, labels: Array, title: str) -> Assessment:
    """Measure an imported model on the rows that it was imported with, which its source may have trained on."""
    return replace(Assessment.of(f"of {title}", [(model, rows, labels)], labels), is_held_out=False)


def labels_as_text(model: Model, rows: Any) -> Array:
    return np.asarray(np.array([*map(str, model.classes), None], dtype=object)[model.predict_index(rows)])


def repeated_rows(model: Model, test: Frame, training: Frame) -> int:
    """How many test rows are in training too, or 0 if about as many repeat within training itself."""
    tested, trained = ([row.tobytes() for row in model.encoding.numbers(rows)] for rows in (test, training))
    seen = Counter(trained)
    repeats, by_chance = sum(row in seen for row in tested), sum(seen[row] > 1 for row in trained) / len(trained)
    return repeats if repeats / len(tested) > by_chance + 0.05 else 0


def fold_models(
    estimator: PlaneClassifier, rows: Frame | Windows, labels: Array, groups: Array | None, enough: int = _ENOUGH_ROWS
) -> Iterator[tuple[Model, Array]]:
    """For each fold, a model made by the whole of training and the rows that were kept from it."""
    y = np.unique(labels, return_inverse=True)[1]
    for train, held in held_out_folds(y, groups, enough_for_rare(y, enough), estimator.random_state):
        part = None if groups is None else groups[train]
        fold = clone(estimator)
        fold._is_fold = True
        yield fold.fit(rows.take(train), labels[train], groups=part).model_, held


def assess(folds: list[tuple[Model, Array]], rows: Frame | Windows, labels: Array) -> Assessment | None:
    """None when there were too few rows to hold any out."""
    if not folds:
        return None
    method = "one split" if len(folds) == 1 else f"{len(folds)} folds"
    return Assessment.of(method, [(model, rows.take(held), labels[held]) for model, held in folds], labels)
