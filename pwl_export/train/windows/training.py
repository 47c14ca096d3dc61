"""Training on windows: choose their features, train a model behind those, and estimate its accuracy."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from pwl_export.data import TrainingTable
from pwl_export.errors import InputError, notify, silenced_notes
from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.streams import assess_windows
from pwl_export.model import Frame, Model
from pwl_export.model.frame import Key, counted
from pwl_export.model.limits import Array
from pwl_export.model.window import Window
from pwl_export.model.window.window import HIGHEST_COUNT
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.finish.faults import Guard, guardable
from pwl_export.train.finish.finisher import stages_for
from pwl_export.train.finish.stages import Finish
from pwl_export.train.options import budget_of, goal_of
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.inputs import weighted_dataset
from pwl_export.train.prepare.splits import Split, held_out_splits, sample_rows
from pwl_export.train.search.budget import Budget, OverBudget
from pwl_export.train.search.family import EFFORTS
from pwl_export.train.search.folds import enough_splits
from pwl_export.train.training import Trained, train
from pwl_export.train.windows.examples import Examples, seen_and_unseen
from pwl_export.train.windows.features import Choice, FeatureSearch
from pwl_export.train.windows.measures import Measures, features_of
from pwl_export.train.windows.trigger import Detector, TriggerSearch
from pwl_export.train.windows.variation import Variation, amplified, leeway, usual_offsets

_MOST_JUDGED, _MOST_JUDGED_FOR_EVENTS = 1_000, 2_000  # windows, by which sets of features are compared
_FEW_RECORDINGS = 20  # a class
_GAIN = 1.28


class _Fold(NamedTuple):
    model: Model
    data: Dataset
    split: Split


class WindowTraining:
    """`head` is the estimator for the features."""

    def __init__(self, head: PlaneClassifier, examples: Examples, most_channels: int | None) -> None:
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
        most = _MOST_JUDGED
        if examples.base.trigger:
            most = round(_MOST_JUDGED_FOR_EVENTS * min(1, EFFORTS[head.effort].length))
        self._judged, self._judged_weights = sample_rows(y, weights, most, np.random.default_rng(0))
        self._y = y
        self._variation = Variation.drawn(len(y), len(examples.base.channels))
        self._offsets = usual_offsets(examples.base, examples.windows.recordings.samples)
        judged = examples.windows.take(self._judged)
        self._measures = Measures(examples.base, judged, self._offsets, len(classes), self._budget)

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
        """Return the figures of windows that neither chose a model's features nor trained it."""
        examples = self._examples
        splits = held_out_splits(self._y, examples.groups, trained.context.seed)
        splits = enough_splits(splits, trained.context.effort.scoring_rows / 2)
        folds = self._folds(trained, splits)
        if not folds:
            return None
        tests = [(model, examples.windows.take(split.held), examples.labels[split.held]) for model, _, split in folds]
        groups = np.concatenate([examples.groups["group"][split.held] for split in splits])
        method = f"{counted(len(tests), 'fold')}, split {examples.how}"
        return replace(assess_windows(method, tests, groups, examples.labels), optimism=trained.optimism)

    def with_trigger(
        self, trained: Trained, data: Dataset, with_estimate: bool
    ) -> tuple[Model, EventAssessment | None]:
        """Choose the trigger on every fold's held-out streams. The estimate gives each fold the others' choice."""
        examples = self._examples
        assert examples.base.trigger
        background = np.unique(examples.labels).tolist()[examples.base.trigger.background]
        tests = []
        for fold in self._folds(trained, held_out_splits(self._y, examples.groups, trained.context.seed)):
            held = set(examples.groups["group"][fold.split.held].tolist())
            if background in fold.model.classes:
                streams = [take for take in examples.streams if take.group in held]
                tests.append((Detector.of(fold.model, fold.data, background), streams))
        search = TriggerSearch(tests, examples.base)
        model = Detector.of(trained.model, data, background).with_setting(search.best())
        if not (tests and with_estimate):
            return model, None
        nested = [(own.with_setting(search.best(position)), takes) for position, (own, takes) in enumerate(tests)]
        return model, EventAssessment.of(f"{counted(len(tests), 'fold')}, split {examples.how}", nested)

    def _folds(self, trained: Trained, splits: list[Split]) -> list[_Fold]:
        try:
            with silenced_notes():
                return [self._fold(trained, split) for split in splits]
        except InputError as error:
            notify(f"all the windows gave a model, but a part of them did not: {error}")
            return []

    def _fold(self, trained: Trained, split: Split) -> _Fold:
        """Train the winner as `train` did, but choose features afresh, since the held-out windows chose its own."""
        winner = trained.winner
        delivered = trained.model.window
        assert delivered
        for choice in self._search(split.train).choices(self._most_channels):
            window, data = self._dataset(choice, split.train)
            if window.trigger:  # the fold may lack a class
                window = replace(window, trigger=replace(window.trigger, background=0))
            budget = replace(trained.context.budget, forms=stages_for(self._head, data, window).forms)
            try:
                model = winner.family.fit(winner.candidate, data, replace(trained.context, budget=budget))
                # Behind the final model's own features, a few bytes too many are the fold's bad luck.
                if window.feature_names != delivered.feature_names:
                    budget.require_fit(model)
            except OverBudget:
                continue
            return _Fold(trained.finisher.finished(model, data, window)[0], data, split)
        raise InputError("no model of them keeps to the limits")

    def _search(self, rows: Array) -> FeatureSearch:
        judged = self._judged
        own = np.flatnonzero(np.isin(judged, rows))
        return FeatureSearch(self._measures, own, self._y[judged], self._judged_weights, self._places[judged])

    def _dataset(self, choice: Choice, rows: Array) -> tuple[Window, Dataset]:
        """Return the window with whatever tells a faulty sensor, and the features of those rows that have a weight."""
        if self._head.class_weight is not None:
            rows = rows[compute_sample_weight(self._head.class_weight, self._examples.labels)[rows] > 0]
        rows = rows[self._examples.weights[rows] > 0]
        windows = self._examples.windows.take(rows)
        recorded = features_of(choice.window, windows)
        window = guardable(choice.window, recorded)
        if window != choice.window:
            recorded = features_of(window, windows)
        varied = self._variation.take(rows).applied(window, recorded, choice.room)
        data = self._weighted(Frame(dict(zip(window.feature_names, varied.T, strict=True))), rows)
        louder = amplified(window, varied, np.full(len(rows), _GAIN))
        return window, replace(data, amplified=louder, recorded=recorded, leeway=leeway(window, self._offsets))

    def _weighted(self, features: Frame, rows: Array | slice = slice(None)) -> Dataset:
        labels = self._examples.labels[rows]
        weights = self._examples.weights[rows]
        table = TrainingTable(features, labels, [], Key("", self._places[rows]))
        return weighted_dataset(table, weights, self._head.class_weight)[0]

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
        finish = Finish("reject", has_offsets=bool(window.trigger), ranges=ranges, window=window, optimize=optimize)
        return replace(budget, forms=finish.forms)
