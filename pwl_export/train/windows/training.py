"""Training on windows: choose their features, train a model behind those, and estimate its accuracy."""

import math
from dataclasses import replace

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from pwl_export.errors import InputError, notify, silenced_notes
from pwl_export.evaluate.assessment import Assessment
from pwl_export.evaluate.streams import assess_windows
from pwl_export.model import Frame
from pwl_export.model.frame import counted
from pwl_export.model.limits import Array
from pwl_export.model.window import Window
from pwl_export.model.window.window import HIGHEST_COUNT
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.finish.faults import Guard, guardable
from pwl_export.train.finish.stages import Finish
from pwl_export.train.options import budget_of, goal_of
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.inputs import Table, weighted_dataset
from pwl_export.train.prepare.splits import held_out_splits, sample_rows
from pwl_export.train.search.budget import Budget, OverBudget
from pwl_export.train.search.folds import enough_splits
from pwl_export.train.training import Trained, train
from pwl_export.train.windows.examples import Examples, seen_and_unseen
from pwl_export.train.windows.features import FeatureSearch
from pwl_export.train.windows.measures import Measures, features_of

_MOST_JUDGED = 1_000  # windows, by which sets of features are compared
_FEW_RECORDINGS = 20  # a class
_GAIN, _CHUNK = 1.28, 64


class WindowTraining:
    """`head` is the estimator for the features, and `base` is the window before any have been chosen."""

    def __init__(self, head: PlaneClassifier, base: Window, examples: Examples, most_channels: int | None) -> None:
        self._head = head
        self._examples = examples
        self._most_channels = most_channels
        self._places = examples.groups
        if self._has_few_recordings():
            self._places = seen_and_unseen(examples.groups, examples.labels)
        # Wrong parameters are refused before the long search.
        head.search_space(self._weighted(Frame({"x": np.zeros(len(examples.labels))})))

        classes, y = np.unique(examples.labels, return_inverse=True)
        weights = compute_sample_weight(head.class_weight, examples.labels) * examples.weights + 1e-12
        self._judged, self._judged_weights = sample_rows(y, weights, _MOST_JUDGED, np.random.default_rng(0))
        self._y = y
        self._measures = Measures(base, examples.windows.take(self._judged), len(classes), self._budget)

    def train(self) -> tuple[Trained, Dataset]:
        """Train behind the best features that leave room for a model, and return it with the rows of features."""
        refusals = []
        for choice in self._search(np.arange(len(self._y))).choices(self._most_channels):
            window, data = self._dataset(choice, np.arange(len(self._y)))
            try:
                return train(data, *self._head.search_space(data), self._head, window), data
            except OverBudget as refusal:
                refusals.append(refusal)
        raise min(refusals, key=lambda refusal: refusal.excess)

    def estimate(self, trained: Trained) -> Assessment | None:
        """Choose features afresh in each fold, since the search's own folds held out windows that chose them."""
        examples = self._examples
        winner = trained.winner
        splits = held_out_splits(self._y, examples.groups, trained.context.seed)
        splits = enough_splits(splits, trained.context.effort.scoring_rows / 2)
        tests = []
        try:
            with silenced_notes():
                for split in splits:
                    choice = next(self._search(split.train).choices(self._most_channels))
                    window, data = self._dataset(choice, split.train)
                    budget = replace(trained.context.budget, forms=self._budget(window).forms)
                    model = winner.family.fit(winner.candidate, data, replace(trained.context, budget=budget))
                    model, _ = trained.finisher.finished(model, data, window)
                    tests.append((model, examples.windows.take(split.held), examples.labels[split.held]))
        except InputError as error:
            notify(f"all the windows gave a model, but a part of them did not: {error}")
            return None
        if not tests:
            return None
        groups = np.concatenate([examples.groups["group"][split.held] for split in splits])
        method = f"{counted(len(tests), 'fold')}, split {examples.how}"
        return replace(assess_windows(method, tests, groups, examples.labels), optimism=trained.optimism)

    def _search(self, rows: Array) -> FeatureSearch:
        judged = self._judged
        own = np.flatnonzero(np.isin(judged, rows))
        return FeatureSearch(self._measures, own, self._y[judged], self._judged_weights, self._places[judged])

    def _dataset(self, choice: Window, rows: Array) -> tuple[Window, Dataset]:
        """Return the window with whatever tells a faulty sensor, and the features of those rows that have a weight."""
        rows = rows[self._examples.weights[rows] > 0]
        windows = self._examples.windows.take(rows)
        features = features_of(choice, windows)
        window = guardable(choice, features)
        if window != choice:
            features = features_of(window, windows)
        data = self._weighted(Frame(dict(zip(window.feature_names, features.T, strict=True))), rows)
        if len(data) < len(rows):  # a class has no weight
            return window, data
        amplified = [_amplified(window, windows[start : start + _CHUNK]) for start in range(0, len(rows), _CHUNK)]
        return window, replace(data, amplified=np.vstack(amplified))

    def _weighted(self, features: Frame, rows: Array | slice = slice(None)) -> Dataset:
        labels = self._examples.labels[rows]
        weights = self._examples.weights[rows]
        return weighted_dataset(Table(features, []), labels, weights, self._head.class_weight, self._places[rows])

    def _has_few_recordings(self) -> bool:
        """A confidence or a recall is a promise, so it faces new recordings alone, however few there are."""
        places = self._examples.groups
        is_by_recording = np.array_equal(places["group"], places["recording"])
        is_few = len(np.unique(places["recording"])) < _FEW_RECORDINGS * len(np.unique(self._examples.labels))
        return is_by_recording and is_few and not (self._head.min_confidence or goal_of(self._head).targets)

    def _budget(self, window: Window) -> Budget:
        """Return the limits for a stand-in model, whose made-up ranges take about the room that real ones will."""
        ranges: dict[int, tuple[float, float]]
        if self._head.reject_unfamiliar:
            ranges = {column: (-1e4 - column, 1e4) for column in range(window.frames * window.width)}
        else:
            ranges = {part.place: Guard(0.0, float(HIGHEST_COUNT)) for part in window.parts}
        budget = budget_of(self._head)
        optimize = "speed" if budget.most_instructions < math.inf else "size"
        return replace(budget, forms=Finish("reject", ranges=ranges, window=window, optimize=optimize).forms)


def _amplified(window: Window, samples: Array) -> Array:
    """Return the features of the same windows, were they to swing further about their means."""
    means = samples.mean(axis=1, keepdims=True)
    return window.rows(means + _GAIN * (samples - means), [])
