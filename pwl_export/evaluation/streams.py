"""The figures of a model of windows, whose answers come as a stream."""

from collections import Counter
from dataclasses import replace

import numpy as np

from pwl_export.evaluation.assessment import Assessment, Predictions, Timeline, as_text
from pwl_export.evaluation.conditions import Change, Robustness, robustness
from pwl_export.evaluation.takes import Event, Joiner, Take, windows_of
from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Recordings, Windows

Test = tuple[Model, Windows, Array]  # a model, some windows of one set of recordings, and their labels

_MOST_VALUES = 1_000_000  # in the windows that are scored again under each changed condition
_MOST_CLIPS = 500


def assess_windows(method: str, tests: list[Test], groups: Array, training_labels: Array) -> Assessment:
    """Measure each model on its windows. `groups` has the subject or the recording of each window, test by test."""
    parts = [Predictions.of(model, model.chunks(windows), labels) for model, windows, labels in tests]
    assessment = replace(Assessment.of(method, parts, training_labels), groups=groups)
    streamed = timeline(tests)
    window = tests[0][0].window
    if window and window.smooth > 1:
        assessment = replace(assessment, smoothed=float(np.mean(streamed.answers == streamed.labels.astype(str))))
    return replace(
        assessment,
        timeline=streamed,
        robustness=_robustness(tests),
        off_centre=_off_centre(tests),
        mistakes=_mistakes(tests, parts),
    )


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


def repeated_recordings(test: Recordings, training: Recordings, channels: list[int]) -> int:
    """Count the test recordings that are the same as a training recording in these channels, and are not flat."""
    trained = {hash(samples[:, channels].tobytes()) for samples in training.each}
    moving = [samples[:, channels] for samples in test.each if np.ptp(samples[:, channels], axis=0).any()]
    return sum(hash(samples.tobytes()) in trained for samples in moving)


def _is_right(model: Model, windows: Array | Windows, labels: Array) -> Array:
    return np.asarray(as_text(model, model.predict_index(windows)) == labels.astype(str))


def _robustness(tests: list[Test]) -> Robustness:
    window = tests[0][0].window
    assert window
    values = sum(np.prod(windows.shape) for _, windows, _ in tests)
    stride = 1 + int(values) // _MOST_VALUES
    some = [(model, windows[::stride], labels[::stride]) for model, windows, labels in tests]

    def fitted(samples: Array) -> Array:
        """Return the middle of windows that have grown, and mirror the ends of those that have shrunk."""
        lacking = max(0, window.length - samples.shape[1])
        samples = np.pad(samples, ((0, 0), (lacking // 2, lacking - lacking // 2), (0, 0)), "reflect")
        first = (samples.shape[1] - window.length) // 2
        return samples[:, first : first + window.length]

    def score(change: Change) -> float:
        is_right = [_is_right(model, fitted(change(samples)), labels) for model, samples, labels in some]
        return float(np.concatenate(is_right).mean())

    return robustness(window, np.concatenate([samples for _, samples, _ in some]).reshape(-1, len(window.names)), score)


def _off_centre(tests: list[Test]) -> float | None:
    """Return the accuracy on the windows that hold at least half of a clip, if a stream would meet clips that way."""
    window = tests[0][0].window
    recordings = tests[0][1].recordings
    assert window
    are_clips = recordings.names and np.median(np.diff(recordings.edges)) < 2 * window.length
    if not are_clips or window.hop >= window.length:
        return None
    each = recordings.each
    is_right = []
    for model, windows, labels in tests:
        label_of = dict(zip(windows.owners.tolist(), labels, strict=True))
        clips = [Take(each[owner], [Event(0, len(each[owner]), label)], [(0, "")]) for owner, label in label_of.items()]
        clips = clips[:: 1 + len(clips) * len(tests) // _MOST_CLIPS]
        stream = Joiner(clips, window).joined(clips, np.random.default_rng(0))
        met = windows_of([stream], window)
        for event in stream.events:
            shared = np.minimum(met.starts + window.length, event.end) - np.maximum(met.starts, event.start)
            near = met.take(2 * shared >= window.length)
            is_right.append(_is_right(model, near, np.full(len(near), str(event.label))))
    return float(np.concatenate(is_right).mean())


def _mistakes(tests: list[Test], parts: list[Predictions]) -> dict[str, Counter[str]]:
    mistakes: dict[str, Counter[str]] = {}
    for (_, windows, _), part in zip(tests, parts, strict=True):
        is_wrong = part.answers != part.truth
        for owner, truth, answer in zip(
            windows.owners[is_wrong], part.truth[is_wrong], part.answers[is_wrong], strict=True
        ):
            what = f"{truth} got no class" if answer is None else f"{truth} taken for {answer}"
            mistakes.setdefault(windows.recordings.name_of(owner), Counter())[what] += 1
    return dict(sorted(mistakes.items(), key=lambda item: -item[1].total()))
