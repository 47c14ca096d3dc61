"""A picture of a window model: a typical window of each class, and its answers beside the truth over time."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pwl_export.evaluate.assessment import Assessment, labels_as_text
from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Windows
from pwl_export.report.canvas import GREY, palette, shortened
from pwl_export.train.search.folds import group_ids

Test = tuple[Model, Windows, Array]

_MOST_CLASSES, _MOST_CHANNELS, _MOST_SAMPLED = 12, 6, 200
_ROWS, _MOST_IN_A_ROW, _MOST_BORDERS = 4, 250, 80


class Timeline(NamedTuple):
    """Windows in time order, with their labels and their answers as text. None is no class."""

    title: str
    windows: Windows
    labels: Array
    answers: Array


def assess_windows(
    how: str, tests: list[Test], clusters: Array, labels: Array, training: Test
) -> tuple[Assessment | None, Timeline]:
    """Each test is a model, windows that it never saw, and their labels. With none, the training windows are drawn."""
    shown = tests or [training]
    starts, truth, answers = map(
        np.concatenate,
        zip(*((windows.starts, own, streamed(model, windows)) for model, windows, own in shown), strict=True),
    )
    order, title = np.argsort(starts), f"Answers to {'held-out' if tests else 'training'} windows"
    timeline = Timeline(title, replace(shown[0][1], starts=starts[order]), truth[order], answers[order])
    if not tests:
        return None, timeline
    is_right = np.concatenate([labels_as_text(model, windows) for model, windows, _ in tests]) == truth.astype(str)
    found = Assessment.of(how, tests, labels).clustered(is_right, group_ids(clusters))
    is_smoothed = training[0].window and training[0].window.smooth > 1
    return replace(found, smoothed=float(np.mean(answers == truth.astype(str))) if is_smoothed else None), timeline


def signals_figure(model: Model, windows: Windows, labels: Array, timeline: Timeline) -> Figure:
    classes = [one for one in map(str, model.classes) if one in labels.astype(str)][:_MOST_CLASSES]
    channels = model.used_inputs[:_MOST_CHANNELS]
    rows = min(_ROWS, -(-len(timeline.windows) // _MOST_IN_A_ROW))
    heights = (0.8 + 0.85 * max(len(channels), 1.5), 1.3 + 0.6 * rows)
    figure = Figure(figsize=(10, sum(heights)), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=heights, squeeze=False)[:, 0]
    colours = dict(zip(map(str, model.classes), palette(len(model.classes)), strict=True))
    panels = top.subplots(len(channels), max(1, len(classes)), sharex=True, sharey="row", squeeze=False)
    for label, column in zip(classes, panels.T, strict=False):
        samples = _typical(model, windows.take(np.flatnonzero(labels.astype(str) == label)))
        column[0].set_title(shortened(label, 100 // len(classes)), fontsize=9)
        for channel, axes in zip(channels, column, strict=True):
            axes.plot(samples[:, channel], color=colours[label], linewidth=0.8)
            axes.tick_params(labelsize=7)
    for channel, axes in zip(channels, panels[:, 0], strict=True):
        axes.set_ylabel(shortened(model.features[channel], 12))
    top.suptitle("A typical window of each class, on the channels that the model reads", fontweight="bold")
    top.supxlabel("samples", fontsize=9)
    _draw_timeline(bottom, timeline, colours, rows)
    return figure


def _typical(model: Model, windows: Windows) -> Array:
    """The one whose features lie nearest to the median."""
    some = windows.take(slice(None, None, 1 + len(windows) // _MOST_SAMPLED))
    rows = np.nan_to_num(np.vstack(list(model.chunks(some))))[:, model.used_columns]
    distances = (np.abs(rows - np.median(rows, axis=0)) / (rows.std(axis=0) + 1e-9)).sum(axis=1)
    return np.asarray(some[[distances.argmin()]][0])


def _draw_timeline(figure: Any, timeline: Timeline, colours: dict[str, Any], rows: int) -> None:
    count = len(timeline.windows)
    # Too many windows to see are thinned to a few long stretches.
    width = min(_MOST_IN_A_ROW * 2, -(-count // rows))
    strips = {"truth": timeline.labels, "answer": timeline.answers}
    starts = np.linspace(0, max(count, rows * width) - width, rows).astype(int)
    for axes, start in zip(figure.subplots(rows, squeeze=False)[:, 0], starts, strict=True):
        part = slice(start, min(count, start + width))
        image = [[colours.get(str(one), GREY)[:3] for one in strip[part]] for strip in strips.values()]
        axes.imshow(image, aspect="auto", interpolation="nearest", extent=(part.start, part.stop, len(strips), 0))
        if len(borders := np.flatnonzero(np.diff(timeline.windows.owners[part])) + start + 1) <= _MOST_BORDERS:
            axes.vlines(borders, 0, len(strips), color="black", linewidth=0.6)
        axes.axhline(1, color="white", linewidth=2)
        axes.set_yticks(np.arange(len(strips)) + 0.5, list(strips))
        axes.set_xlim(start, start + width)
        axes.tick_params(labelsize=7)
    handles = [
        Patch(color=colour, label=shortened(label, 24)) for label, colour in list(colours.items())[: 2 * _MOST_CLASSES]
    ]
    handles += [Patch(color=GREY, label="no class")] * (None in timeline.answers)
    figure.legend(handles=handles, loc="outside right center", frameon=False, ncols=1 + len(handles) // 11, fontsize=8)
    figure.suptitle(timeline.title, fontweight="bold")
    figure.supxlabel("windows, in time order; a black line starts another recording", fontsize=9)


def streamed(model: Model, windows: Windows) -> Array:
    """Each window's smoothed answer as text, or None."""
    assert model.window
    answers = model.window.smoothed(model.predict_index(windows), windows.owners)
    return np.asarray(np.array([*map(str, model.classes), None], dtype=object)[answers])
