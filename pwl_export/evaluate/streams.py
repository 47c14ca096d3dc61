"""The figures of a model of windows, whose answers come as a stream."""

from dataclasses import replace

import numpy as np

from pwl_export.evaluate.assessment import Assessment, Predictions, Timeline, as_text
from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Windows

Test = tuple[Model, Windows, Array]  # a model, some windows of one set of recordings, and their labels


def assess_windows(method: str, tests: list[Test], groups: Array, training_labels: Array) -> Assessment:
    """Measure each model on its windows. `groups` has the subject or the recording of each window, test by test."""
    parts = [Predictions.of(model, model.chunks(windows), labels) for model, windows, labels in tests]
    is_right = np.concatenate([part.answers == part.truth for part in parts])
    assessment = Assessment.of(method, parts, training_labels).clustered(is_right, groups)
    streamed = timeline(tests)
    window = tests[0][0].window
    if window and window.smooth > 1:
        assessment = replace(assessment, smoothed=float(np.mean(streamed.answers == streamed.labels.astype(str))))
    return replace(assessment, timeline=streamed)


def timeline(tests: list[Test]) -> Timeline:
    """Return the smoothed answers of each model to its windows, merged in time order."""
    answers = []
    for model, windows, _ in tests:
        assert model.window
        answers.append(as_text(model, model.window.smoothed(model.predict_index(windows), windows.owners)))
    starts = np.concatenate([windows.starts for _, windows, _ in tests])
    labels = np.concatenate([labels for _, _, labels in tests])
    order = np.argsort(starts)
    return Timeline(starts[order], labels[order], np.concatenate(answers)[order])
