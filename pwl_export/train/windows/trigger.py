"""Choosing a trigger, and how sure a window must be, on streams that the models did not learn from."""

import math
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d

from pwl_export.evaluation.events import counts_of, f1_of, outcomes_of
from pwl_export.evaluation.takes import Take, windows_of
from pwl_export.model import Model
from pwl_export.model.limits import MAX_SMOOTH, Array
from pwl_export.model.window import Trigger, Window
from pwl_export.train.finish.decide import favouring
from pwl_export.train.finish.thresholds import leads
from pwl_export.train.prepare.dataset import Dataset

# The lead over the background that an event needs, as a share of its usual one. Probabilities would be a poor measure,
# since they say next to nothing where no held-out window was wrong.
_LEADS = (-0.3, -0.15, 0, 0.1, 0.2, 0.3, 0.45, 0.6)
_RUNS = np.arange(7) / 16  # in window lengths, from the first window of a run to the one that fires
_QUIET_TIMES = (0.5, 0.25, 0.75)  # likewise
_HOLD = 0.35


class Setting(NamedTuple):
    lead: float
    run: int
    quiet: int


class Detector(NamedTuple):
    """A model whose trigger is yet to be set, with the position of its background and the usual lead of an event."""

    model: Model
    background: int
    usual_lead: float

    @staticmethod
    def of(model: Model, data: Dataset, background: object) -> "Detector":
        """Measure the leads on the model's training rows."""
        index = model.classes.index(background)
        of_events = -leads(model.head, data, index)
        ahead = of_events[of_events > 0]
        return Detector(model, index, float(np.median(ahead)) if len(ahead) else 0.0)

    def with_setting(self, setting: Setting) -> Model:
        """Return the model with this trigger, and with the offset that favours the background."""
        window = self.model.window
        assert window
        model = favouring(self.model, self.background, setting.lead * self.usual_lead)
        return replace(model, window=replace(window, trigger=_trigger(window, setting, self.background)))


class TriggerSearch:
    """It streams each fold's held-out takes under every setting."""

    def __init__(self, tests: list[tuple[Detector, list[Take]]], window: Window) -> None:
        runs = sorted({1 + _windows_in(share, window) for share in _RUNS} - {MAX_SMOOTH + 1})
        quiet_times = list(dict.fromkeys(_windows_in(share, window) for share in _QUIET_TIMES))
        self._shape = (len(_LEADS), len(runs), len(quiet_times))
        self._settings = [Setting(*values) for values in product(_LEADS, runs, quiet_times)]
        self._counts = np.array([self._stream(detector, takes) for detector, takes in tests])
        self._usual = Setting(0.1, runs[(len(runs) - 1) // 2], quiet_times[0])

    def best(self, without_fold: int | None = None) -> Setting:
        """Return the setting that does best together with its neighbours, since a lone peak is mostly luck."""
        counts = [counts for fold, counts in enumerate(self._counts) if fold != without_fold]
        if not counts:
            return self._usual
        scores = f1_of(np.sum(counts, axis=0)).reshape(self._shape)
        for axis in (0, 1):
            scores = convolve1d(scores, [0.25, 0.5, 0.25], axis, mode="nearest")
        # Where many do as well, the middle of their range leaves the most room on either side.
        ties = np.argwhere(scores >= scores.max() - 1e-3)
        ties = ties[ties[:, 2] == ties[:, 2].min()]
        middle = ties[np.abs(ties - ties.mean(axis=0)).sum(axis=1).argmin()]
        return self._settings[int(np.ravel_multi_index(tuple(middle), self._shape))]

    def _stream(self, detector: Detector, takes: list[Take]) -> Array:
        """Return the hits, misses and false alarms of each setting."""
        model = detector.model
        assert model.window
        windows = windows_of(takes, model.window)
        owners = windows.owners
        features = np.vstack(list(model.chunks(windows)))
        chunks = np.array_split(features, 1 + len(features) // model.chunk_rows)
        classes = {}
        for lead in _LEADS:
            moved = favouring(model, detector.background, lead * detector.usual_lead)
            classes[lead] = np.concatenate([moved.decide(chunk).winner for chunk in chunks])
        counts = []
        for setting in self._settings:
            answers = _trigger(model.window, setting, detector.background).answers(classes[setting.lead], owners)
            counts.append(counts_of(outcomes_of(model, takes, windows, answers)))
        return np.array(counts)


def _windows_in(lengths: float, window: Window) -> int:
    return min(MAX_SMOOTH, math.floor(lengths * window.length / window.hop + 0.5))


def _trigger(window: Window, setting: Setting, background: int) -> Trigger:
    return Trigger(background, setting.run, max(1, _windows_in(_HOLD, window)), setting.quiet)
