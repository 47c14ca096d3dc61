"""A picture of a window model: a typical window of each class, and its answers beside the truth over time."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pwl_export.evaluation.assessment import Timeline
from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Windows
from pwl_export.report.canvas import GREY, class_colours, shortened

_MOST_CLASSES, _MOST_CHANNELS, _MOST_SAMPLED = 12, 6, 200
_ROWS, _MOST_IN_A_ROW, _MOST_BORDERS = 4, 250, 80


class Strip(NamedTuple):
    """The lower half of the picture. The timeline's starts are within the recordings of these windows."""

    title: str
    windows: Windows
    timeline: Timeline


def signals_figure(model: Model, examples: tuple[Windows, Array] | None = None, strip: Strip | None = None) -> Figure:
    """Draw a typical one of these labelled windows for each class, or the strip, or the one above the other."""
    rows = min(_ROWS, -(-len(strip.timeline.starts) // _MOST_IN_A_ROW)) if strip else 0
    heights = [0.8 + 0.85 * max(len(model.used_inputs[:_MOST_CHANNELS]), 1.5)] if examples else []
    if strip:
        heights.append(1.3 + 0.6 * rows)
    figure = Figure(figsize=(10, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    if examples:
        _draw_typical(parts[0], model, *examples)
    if strip:
        _draw_timeline(parts[-1], strip, class_colours(model), rows)
    return figure


def _draw_typical(top: Any, model: Model, windows: Windows, labels: Array) -> None:
    classes = [one for one in map(str, model.classes) if one in labels.astype(str)][:_MOST_CLASSES]
    channels = model.used_inputs[:_MOST_CHANNELS]
    colours = class_colours(model)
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


def _typical(model: Model, windows: Windows) -> Array:
    """The one whose features lie nearest to the median."""
    some = windows.take(slice(None, None, 1 + len(windows) // _MOST_SAMPLED))
    rows = np.nan_to_num(np.vstack(list(model.chunks(some))))[:, model.used_columns]
    distances = (np.abs(rows - np.median(rows, axis=0)) / (rows.std(axis=0) + 1e-9)).sum(axis=1)
    return np.asarray(some[[distances.argmin()]][0])


def _draw_timeline(figure: Any, strip: Strip, colours: dict[str, Any], rows: int) -> None:
    timeline = strip.timeline
    owners = replace(strip.windows, starts=timeline.starts).owners
    count = len(owners)
    # Too many windows to see are thinned to a few long stretches.
    width = min(_MOST_IN_A_ROW * 2, -(-count // rows))
    bands = {"truth": timeline.labels, "answer": timeline.answers}
    starts = np.linspace(0, max(count, rows * width) - width, rows).astype(int)
    for axes, start in zip(figure.subplots(rows, squeeze=False)[:, 0], starts, strict=True):
        part = slice(start, min(count, start + width))
        image = [[colours.get(str(one), GREY)[:3] for one in band[part]] for band in bands.values()]
        axes.imshow(image, aspect="auto", interpolation="nearest", extent=(part.start, part.stop, len(bands), 0))
        if len(borders := np.flatnonzero(np.diff(owners[part])) + start + 1) <= _MOST_BORDERS:
            axes.vlines(borders, 0, len(bands), color="black", linewidth=0.6)
        axes.axhline(1, color="white", linewidth=2)
        axes.set_yticks(np.arange(len(bands)) + 0.5, list(bands))
        axes.set_xlim(start, start + width)
        axes.tick_params(labelsize=7)
    handles = [
        Patch(color=colour, label=shortened(label, 24)) for label, colour in list(colours.items())[: 2 * _MOST_CLASSES]
    ]
    handles += [Patch(color=GREY, label="no class")] * (None in timeline.answers)
    figure.legend(handles=handles, loc="outside right center", frameon=False, ncols=1 + len(handles) // 11, fontsize=8)
    figure.suptitle(strip.title, fontweight="bold")
    figure.supxlabel("windows, in time order; a black line starts another recording", fontsize=9)
