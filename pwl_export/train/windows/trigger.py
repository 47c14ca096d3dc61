"""Choosing a trigger, and how sure a window must be, on streams that the models did not learn from."""

import math
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d

from pwl_export.evaluate.events import counts_of, f1_of, outcomes_of
from pwl_export.evaluate.takes import Take, windows_of
from pwl_export.model import Model
from pwl_export.model.limits import MAX_SMOOTH, Array
from pwl_export.model.window import Trigger, Window
from pwl_export.train.finish.decide import favouring

_LOG_ODDS = (-1.5, -0.75, 0, 0.75, 1.5, 2.25, 3, 4)  # by which an event must lead the background
_RUNS = np.arange(7) / 16  # in window lengths, from the first window of a run to the one that fires
_QUIET_TIMES = (0.5, 0.25, 0.75)  # likewise
_HOLD = 0.35


class Setting(NamedTuple):
    log_odds: float
    run: int
    quiet: int


def with_setting(model: Model, setting: Setting, background: object) -> Model:
    """Return the model with this trigger, and with the offset that favours the background."""
    assert model.window
    index = model.classes.index(background)
    return replace(favouring(model, index, setting.log_odds), window=_window(model.window, setting, index))


class TriggerSearch:
    """It streams each fold's held-out takes under every setting."""

    def __init__(self, tests: list[tuple[Model, list[Take]]], window: Window, background: object) -> None:
        self._background = background
        runs = sorted({1 + _windows_in(share, window) for share in _RUNS} - {MAX_SMOOTH + 1})
        quiet_times = list(dict.fromkeys(_windows_in(share, window) for share in _QUIET_TIMES))
        self._shape = (len(_LOG_ODDS), len(runs), len(quiet_times))
        self._settings = [Setting(*values) for values in product(_LOG_ODDS, runs, quiet_times)]
        self._counts = np.array([self._stream(model, takes) for model, takes in tests])
        self._usual = Setting(0.75, runs[(len(runs) - 1) // 2], quiet_times[0])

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

    def _stream(self, model: Model, takes: list[Take]) -> Array:
        """Return the hits, misses and false alarms of each setting."""
        assert model.window
        index = model.classes.index(self._background)
        windows = windows_of(takes, model.window)
        owners = windows.owners
        classes: dict[float, list[Array]] = {log_odds: [] for log_odds in _LOG_ODDS}
        models = {log_odds: favouring(model, index, log_odds) for log_odds in _LOG_ODDS}
        features = np.vstack(list(model.chunks(windows)))
        for start in range(0, len(features) or 1, model.chunk_rows):
            for log_odds, parts in classes.items():
                parts.append(models[log_odds].decide(features[start : start + model.chunk_rows]).winner)
        counts = []
        for setting in self._settings:
            answers = _trigger(model.window, setting, index).answers(np.concatenate(classes[setting.log_odds]), owners)
            counts.append(counts_of(outcomes_of(model, takes, windows, answers)))
        return np.array(counts)


def _windows_in(lengths: float, window: Window) -> int:
    return min(MAX_SMOOTH, math.floor(lengths * window.length / window.hop + 0.5))


def _trigger(window: Window, setting: Setting, background: int) -> Trigger:
    return Trigger(background, setting.run, max(1, _windows_in(_HOLD, window)), setting.quiet)


def _window(window: Window, setting: Setting, background: int) -> Window:
    return replace(window, trigger=_trigger(window, setting, background))
