"""A picture of the events in some streams over time, and of where the trigger fired."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pwl_export.evaluation.events import Outcome
from pwl_export.model import Model
from pwl_export.report.canvas import GREY, INK, class_colours, shortened

_MOST_ROWS, _WINDOWS_IN_A_ROW, _MOST_CLASSES = 8, 100, 20


def firings_figure(model: Model, outcomes: list[Outcome], title: str) -> Figure:
    """Draw the streams end to end. If they are too long to see whole, the rows are spread evenly over them."""
    window = model.window
    assert window and window.trigger
    unit = window.rate or 1
    edges = np.cumsum([0, *(len(outcome.take.samples) for outcome in outcomes)]) / unit
    needed = int(np.ceil(edges[-1] * unit / (_WINDOWS_IN_A_ROW * window.length)))
    width = edges[-1] / needed
    rows = min(_MOST_ROWS, needed)
    figure = Figure(figsize=(10, 1.5 + 0.62 * rows), layout="constrained")
    colours = class_colours(model)
    starts = np.linspace(0, (needed - 1) * width, rows)
    for axes, start in zip(figure.subplots(rows, squeeze=False)[:, 0], starts, strict=True):
        for outcome, first, last in zip(outcomes, edges, edges[1:], strict=False):
            if first < start + width and last > start:
                _draw_outcome(axes, outcome, first, unit, colours, (start, start + width))
        axes.set(xlim=(start, start + width), ylim=(0, 2))
        axes.set_yticks([0.5, 1.5], ["fired", "event"])
        axes.tick_params(labelsize=7)

    del colours[str(model.classes[window.trigger.background])]
    handles: list[Any] = [Patch(color=colour, label=shortened(label, 24)) for label, colour in colours.items()]
    del handles[_MOST_CLASSES:]
    for label, marker in (("hit", "^"), ("false alarm", "X"), ("missed", "o")):
        face = "white" if label == "missed" else GREY
        handles.append(Line2D([], [], marker=marker, linestyle="", color=INK, markerfacecolor=face, label=label))
    figure.legend(handles=handles, loc="outside right center", frameon=False, ncols=1 + len(handles) // 14, fontsize=8)
    figure.suptitle(title + f" ({rows / needed:.0%} of the time is shown)" * (rows < needed), fontweight="bold")
    figure.supxlabel(f"{'seconds' if window.rate else 'samples'}; a black line starts another stream", fontsize=9)
    return figure


def _draw_outcome(
    axes: Any, outcome: Outcome, first: float, unit: float, colours: dict[str, Any], shown: tuple[float, float]
) -> None:
    def mark(places: list[tuple[float, object]], **style: Any) -> None:
        times = [(first + position / unit, label) for position, label in places]
        times = [(time, label) for time, label in times if shown[0] <= time <= shown[1]]
        faces = style.pop("c", [colours.get(str(label), GREY) for _, label in times])
        if times:
            axes.scatter([time for time, _ in times], [0.5] * len(times), c=faces, edgecolors=INK, **style)

    events = [event for event in outcome.take.events if shown[0] <= first + event.end / unit]
    events = [event for event in events if first + event.start / unit <= shown[1]]
    spans = [(first + event.start / unit, (event.end - event.start) / unit) for event in events]
    axes.broken_barh(spans, (1.1, 0.8), facecolors=[colours.get(str(event.label), GREY) for event in events])
    axes.axvline(first, color="black", linewidth=0.6)
    mark([firing[:2] for firing in outcome.hits], marker="^", s=30, linewidths=0.3)
    mark([firing[:2] for firing in outcome.false_alarms], marker="X", s=70, linewidths=0.8)
    mark([((event.start + event.end) / 2, event.label) for event in outcome.misses], marker="o", s=45, c="white")
