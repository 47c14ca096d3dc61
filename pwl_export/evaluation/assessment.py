"""A model's accuracy and other figures, from its answers to rows that it did not learn from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pwl_export.evaluation.conditions import Robustness
from pwl_export.evaluation.intervals import Z, effective_rows, spread_between, wilson_interval
from pwl_export.evaluation.ranking import Ranking
from pwl_export.evaluation.segments import segments_of
from pwl_export.model import Frame, Model
from pwl_export.model.frame import Key
from pwl_export.model.limits import Array

_CLEARLY = 2.33  # standard errors, which chance passes once in a hundred times
_LEAST_GAP = 0.01  # which fewer rows to train on may explain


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

    @staticmethod
    def joined(parts: list["Predictions"]) -> "Predictions":
        """Put several models' rows together. A model gives no probability to a class that it lacks."""
        truth = np.concatenate([part.truth for part in parts])
        probabilities = {}
        if parts[0].probabilities:
            # The product keeps NaN where a row has no probabilities at all.
            nothing = [0 * next(iter(part.probabilities.values())) for part in parts]
            for label in np.unique(truth).tolist():
                own = [part.probabilities.get(label, zeros) for part, zeros in zip(parts, nothing, strict=True)]
                probabilities[label] = np.concatenate(own)
        positive = next((part.positive for part in parts if part.positive is not None), None)
        return Predictions(truth, np.concatenate([part.answers for part in parts]), probabilities, positive)

    def take(self, rows: Array) -> "Predictions":
        probabilities = {label: values[rows] for label, values in self.probabilities.items()}
        return Predictions(self.truth[rows], self.answers[rows], probabilities, self.positive)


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


@dataclass(frozen=True, eq=False)
class Assessment:
    """The figures of some predictions. `method` says in words where their rows came from."""

    method: str
    predictions: Predictions = field(repr=False)
    commonest: str  # in training
    optimism: Optimism = field(default_factory=Optimism)
    is_held_out: bool | None = True  # False if the model may well have trained on the rows, and None if nobody knows
    groups: Array | None = field(default=None, repr=False)  # whose rows err together, which widens the intervals
    by: Key | None = field(default=None, repr=False)  # the column by which the figures are broken down
    is_forecast: bool = False  # whether the rows are the latest by that column, and stand for the periods to come
    second: "Assessment | None" = field(default=None, repr=False)  # of a dated table, the split that does not lead
    timeline: Timeline | None = field(default=None, repr=False)  # if the rows are windows
    smoothed: float | None = None  # the accuracy of a stream's answers
    off_centre: float | None = None  # the accuracy on clips as a stream meets them
    robustness: Robustness | None = field(default=None, repr=False)
    mistakes: dict[str, Counter[str]] = field(default_factory=dict, repr=False)  # by recording, with the worst first

    @staticmethod
    def of(method: str, parts: list[Predictions], training_labels: Array) -> "Assessment":
        labels, counts = np.unique(training_labels, return_counts=True)
        return Assessment(method, Predictions.joined(parts), str(labels[counts.argmax()]))

    @staticmethod
    def on(model: Model, rows: Any, labels: Array, method: str, training_labels: Array) -> "Assessment":
        """Measure one model on rows as `Model.predict` takes them."""
        return Assessment.of(method, [Predictions.of(model, model.chunks(rows), labels)], training_labels)

    @cached_property
    def classes(self) -> list[str]:
        labels = {*self.predictions.truth, *self.predictions.answers} - {None}
        return sorted(labels, key=lambda label: (len(label) * label.isdigit(), label))

    @cached_property
    def confusion(self) -> Array:
        """Entry [i, j] counts the rows of class i that were given class j. The last column is for no class."""
        position = {label: at for at, label in enumerate([*self.classes, None])}
        truth = [position[label] for label in self.predictions.truth]
        answers = [position[label] for label in self.predictions.answers]
        confusion = np.zeros((len(self.classes), len(self.classes) + 1), dtype=np.int64)
        np.add.at(confusion, (truth, answers), 1)
        return confusion

    @cached_property
    def rankings(self) -> tuple[Ranking, ...]:
        """The ranking of each class that some rows have and some lack."""
        rankings = []
        for label, probabilities in self.predictions.probabilities.items():
            is_scored = ~np.isnan(probabilities)
            rankings.append(Ranking(label, self.predictions.truth[is_scored] == label, probabilities[is_scored]))
        return tuple(ranking for ranking in rankings if 0 < ranking.truth.sum() < len(ranking.truth))

    def take(self, rows: Array) -> "Assessment":
        """Return the figures of some of the rows. They are about the same class as those of all the rows."""
        predictions = self.predictions.take(rows)._replace(positive=self.label)
        groups = None if self.groups is None else self.groups[rows]
        return Assessment(self.method, predictions, self.commonest, is_held_out=self.is_held_out, groups=groups)

    @property
    def positive(self) -> str | None:
        return self.predictions.positive

    @property
    def unit(self) -> str:
        return "windows" if self.timeline else "rows"

    @property
    def rows(self) -> int:
        return len(self.predictions.truth)

    @property
    def is_right(self) -> Array:
        return np.asarray(self.predictions.answers == self.predictions.truth)

    @property
    def accuracy(self) -> float:
        return max(0.0, float(self.confusion.trace() / self.rows) - self.optimism.accuracy)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.accuracy, self._effective_rows(self.is_right, np.arange(self.rows)))

    def recall_interval(self, label: str) -> tuple[float, float]:
        rows = np.flatnonzero(self.predictions.truth == label)
        is_found = self.predictions.answers[rows] == label
        return wilson_interval(self.recalls[label], self._effective_rows(is_found, rows))

    def precision_interval(self, label: str) -> tuple[float, float]:
        rows = np.flatnonzero(self.predictions.answers == label)
        is_right = self.predictions.truth[rows] == label
        return wilson_interval(self.precisions[label], self._effective_rows(is_right, rows))

    def share_given(self, label: str) -> float:
        return float(np.mean(self.predictions.answers == label))

    def share_of(self, label: str) -> float:
        return float(np.mean(self.predictions.truth == label))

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
    def label(self) -> str | None:
        """The one class that the figures are about, if there is one."""
        return self.focus.label if self.rankings and self.is_about_one else self.positive

    @property
    def auc(self) -> float:
        return float(np.mean([ranking.auc for ranking in self._leading_rankings])) - self.optimism.auc

    @property
    def auc_parts(self) -> Array:
        """The part in the AUC of each row that has probabilities."""
        return np.asarray(np.mean([ranking.parts for ranking in self._leading_rankings], axis=0))

    @cached_property
    def auc_interval(self) -> tuple[float, float]:
        """Wilson's interval for as many trials as would have DeLong's variance."""
        parts = self.auc_parts
        scored = np.flatnonzero(~np.isnan(self.predictions.probabilities[self.focus.label]))
        rows = self._effective_rows(parts, scored)
        auc = float(np.clip(self.auc, 0, 1))
        if parts.var() > 1e-12 and 0 < auc < 1:
            return wilson_interval(auc, auc * (1 - auc) * rows / parts.var())
        return wilson_interval(auc, min(rows, *(ranking.truth.sum() for ranking in self.rankings)))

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

    def is_clearly_worse(self, other: "Assessment") -> bool:
        """Return whether the accuracy, the AUC or the positive class's recall trails by more than chance explains."""
        figures = [(self.accuracy, self.interval, other.accuracy, other.interval)]
        if self.rankings and other.rankings:
            figures.append((self.auc, self.auc_interval, other.auc, other.auc_interval))
        label = self.positive
        if label in self.recalls and label in other.recalls:
            ours, theirs = self.recall_interval(label), other.recall_interval(label)
            figures.append((self.recalls[label], ours, other.recalls[label], theirs))
        for own, (_, own_highest), rival, (rival_lowest, _) in figures:
            error = np.hypot(own_highest - own, rival - rival_lowest) / Z
            if rival - own > max(_CLEARLY * error, _LEAST_GAP):
                return True
        return False

    @property
    def _leading_rankings(self) -> tuple[Ranking, ...]:
        return (self.focus,) if self.is_about_one else self.rankings

    def _effective_rows(self, values: Array, rows: Array) -> float:
        """Return how many independent rows these are worth, for the mean of these values of theirs."""
        count = effective_rows(values, None if self.groups is None else self.groups[rows])
        if not (self.is_forecast and values.var()):
            return count
        # A period to come has a level of its own, and these periods show their mean level only roughly. Chance among
        # the rows counts twice: for these, and for those to come.
        periods = self._periods[rows]
        between = spread_between(values, periods) ** 2 * (1 + 1 / len(np.unique(periods)))
        return float(1 / (2 / count + between / values.var()))

    @cached_property
    def _periods(self) -> Array:
        assert self.by
        periods = np.zeros(self.rows, dtype=np.int64)
        for at, rows in enumerate(segments_of(self.by).values()):
            periods[rows] = at
        return periods


def assess_imported(model: Model, rows: Frame, labels: Array, title: str) -> Assessment:
    """Measure a model on the rows that it was imported with, which it may have been trained on."""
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
