"""A model's accuracy and other figures, from its answers to rows that it did not learn from."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from pwl_export.evaluation.conditions import Robustness
from pwl_export.evaluation.ranking import Ranking
from pwl_export.model import Frame, Model
from pwl_export.model.limits import Array

_Z = 1.96  # for 95%


class Predictions(NamedTuple):
    """One model's answers to some rows, beside the truth. Labels are text, and None stands for no class."""

    truth: Array
    answers: Array
    probabilities: dict[str, Array]  # by class, if the model has any
    positive: str | None

    @staticmethod
    def of(model: Model, chunks: Iterable[Array], labels: Array) -> "Predictions":
        """Score rows that come in chunks of the numbers that `Model.decide` takes."""
        winners = []
        probabilities = []
        for chunk in chunks:
            winners.append(model.decide(chunk).winner)
            if model.calibration:
                probabilities.append(model.probabilities(chunk))
        by_class = dict(zip(map(str, model.classes), np.vstack(probabilities).T, strict=True)) if probabilities else {}
        positive = None if model.positive is None else str(model.positive)
        return Predictions(
            labels.astype(str).astype(object), as_text(model, np.concatenate(winners)), by_class, positive
        )


class Optimism(NamedTuple):
    """By how much each figure flatters a model that was chosen on the same rows."""

    accuracy: float = 0.0
    auc: float = 0.0
    log_loss: float = 0.0


class Timeline(NamedTuple):
    """Where some windows start, in time order, with their labels and a stream's answers to them."""

    starts: Array
    labels: Array
    answers: Array


@dataclass(frozen=True)
class Assessment:
    """`confusion[i, j]` counts rows of class i given class j, and its last column is for no class."""

    method: str
    classes: list[str] = field(repr=False)
    confusion: Array = field(repr=False)
    commonest: str  # in training
    rankings: tuple[Ranking, ...] = field(default=(), repr=False)  # of each class that some rows have and some lack
    positive: str | None = None
    optimism: Optimism = field(default_factory=Optimism)
    is_held_out: bool = True  # or else the model's source may have trained on the rows
    worth: float = 1  # of a row, as a share of an independent one
    timeline: Timeline | None = field(default=None, repr=False)  # if the rows are windows
    smoothed: float | None = None  # the accuracy of a stream's answers
    off_centre: float | None = None  # the accuracy on clips as a stream meets them
    robustness: Robustness | None = field(default=None, repr=False)
    mistakes: dict[str, Counter[str]] = field(default_factory=dict, repr=False)  # by recording, with the worst first

    @staticmethod
    def of(method: str, parts: list[Predictions], training_labels: Array) -> "Assessment":
        truth = np.concatenate([part.truth for part in parts])
        answers = np.concatenate([part.answers for part in parts])
        classes = sorted({*truth, *answers} - {None}, key=lambda label: (len(label) * label.isdigit(), label))
        position = {label: at for at, label in enumerate([*classes, None])}
        confusion = np.zeros((len(classes), len(classes) + 1), dtype=np.int64)
        np.add.at(confusion, ([position[label] for label in truth], [position[label] for label in answers]), 1)
        labels, counts = np.unique(training_labels, return_counts=True)
        positive = next((part.positive for part in parts if part.positive is not None), None)
        return Assessment(method, classes, confusion, str(labels[counts.argmax()]), _rankings(parts, truth), positive)

    @staticmethod
    def on(model: Model, rows: Any, labels: Array, method: str, training_labels: Array) -> "Assessment":
        """Measure one model on rows as `Model.predict` takes them."""
        return Assessment.of(method, [Predictions.of(model, model.chunks(rows), labels)], training_labels)

    def clustered(self, is_right: Array, groups: Array) -> "Assessment":
        """Widen the interval for rows that come in groups, which err together and so tell less than separate rows."""
        group_of_row = np.unique(groups, return_inverse=True)[1]
        count = group_of_row.max() + 1
        least = count / len(groups)
        errors = np.bincount(group_of_row, is_right - is_right.mean())
        if count < 2 or not errors.any():
            return replace(self, worth=least)
        variance = (errors**2).sum() * count / (count - 1) * (stdtrit(count - 1, 0.975) / _Z) ** 2
        return replace(self, worth=float(np.clip(is_right.var() * len(groups) / variance, least, 1)))

    @property
    def unit(self) -> str:
        return "windows" if self.timeline else "rows"

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return max(0.0, float(self.confusion.trace() / self.rows) - self.optimism.accuracy)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.accuracy, self.rows * self.worth)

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
        """The ranking of the positive class, or else of the rarest."""
        return min(self.rankings, key=lambda ranking: (ranking.label != self.positive, ranking.truth.sum()))

    @property
    def is_about_one(self) -> bool:
        return len(self.rankings) == 2 or self.focus.label == self.positive

    @property
    def auc(self) -> float:
        rankings = [self.focus] if self.is_about_one else self.rankings
        return float(np.mean([ranking.auc for ranking in rankings])) - self.optimism.auc

    @property
    def log_loss(self) -> float:
        of_truth = np.concatenate([ranking.probabilities[ranking.truth] for ranking in self.rankings])
        return float(-np.log(of_truth.clip(1e-15)).mean()) + self.optimism.log_loss

    @property
    def baseline(self) -> float:
        """The accuracy of always giving the commonest class."""
        return float(self.confusion[np.array(self.classes) == self.commonest].sum() / self.rows)

    @property
    def unclassified(self) -> float:
        return float(self.confusion[:, -1].sum() / self.rows)


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for a share of this many trials, which stays honest near 100%."""
    k = _Z**2 / count
    reach = math.sqrt(k * share * (1 - share) + k * k / 4)
    return (share + k / 2 - reach) / (1 + k), (share + k / 2 + reach) / (1 + k)


def assess_imported(model: Model, rows: Frame, labels: Array, title: str) -> Assessment:
    """Measure an imported model on the rows that it was imported with, which its source may have trained on."""
    return replace(Assessment.on(model, rows, labels, f"of {title}", labels), is_held_out=False)


def as_text(model: Model, positions: Array) -> Array:
    """Return the classes at these positions as text, with None for no class."""
    return np.asarray(np.array([*map(str, model.classes), None], dtype=object)[positions])


def repeated_rows(model: Model, test: Frame, training: Frame) -> int:
    """Count the test rows that are in training too, or return 0 if about as many repeat within training itself."""
    trained = Counter(row.tobytes() for row in model.encoding.numbers(training))
    repeats = sum(row.tobytes() in trained for row in model.encoding.numbers(test))
    by_chance = sum(count for count in trained.values() if count > 1) / len(training)
    return repeats if repeats / len(test) > by_chance + 0.05 else 0


def _rankings(parts: list[Predictions], truth: Array) -> tuple[Ranking, ...]:
    if not parts[0].probabilities:
        return ()
    rankings = []
    for label in np.unique(truth).tolist():
        # A model that lacks the class gives it nothing, or NaN where it gives no probabilities at all.
        own = [part.probabilities.get(label, 0 * next(iter(part.probabilities.values()))) for part in parts]
        probabilities = np.concatenate(own)
        is_scored = ~np.isnan(probabilities)
        rankings.append(Ranking(label, truth[is_scored] == label, probabilities[is_scored]))
    return tuple(ranking for ranking in rankings if 0 < ranking.truth.sum() < len(ranking.truth))
