"""A picture of a model over its data."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pwl_export.model import Construction, Forest, Frame, Model
from pwl_export.model.frame import counted
from pwl_export.model.limits import Array
from pwl_export.report.canvas import GREY, INK, Canvas, shortened
from pwl_export.report.figures import drawn
from pwl_export.report.points import points_figure
from pwl_export.report.view import choose_view

_MOST_ROWS, _MOST_VALUES, _MOST_IN_LEGEND = 3_000, 2_000_000, 30


def picture(
    model: Model,
    rows: Frame,
    labels: Array | None,
    kind: str,
    on: Sequence[int] | str | None = None,
    steps: bool = True,
) -> bytes:
    """`on` is two columns, "projection", or None to choose. With `steps`, a model's construction is drawn too."""
    some = np.random.default_rng(0).permutation(len(rows))[
        : min(_MOST_ROWS, _MOST_VALUES // len(model.encoding.features))
    ]
    numbers = model.encoding.numbers(model.encoding.frame(rows.take(some), _present(model, rows)))
    if on is None and shows_points(model):
        return drawn(lambda: points_figure(model, numbers), kind)
    positions = {str(label): at for at, label in enumerate(model.classes)}
    classes = model.decide(numbers).winner
    if labels is not None:
        classes = np.array([positions.get(str(label), -1) for label in labels[some]])
    canvas = Canvas(model, choose_view(model, numbers, classes, on), numbers, classes)
    caption = _caption(canvas, labels is not None, len(rows))
    return drawn(lambda: _figure(canvas, caption, steps), kind)


def shows_points(model: Model) -> bool:
    """Regions say more of trees on one or two columns."""
    return (
        isinstance(model.rule, Forest)
        and model.rule.has_pushes
        and not (model.rule.trees and len(model.used_columns) <= 2)
    )


def _present(model: Model, rows: Frame) -> list[int]:
    return [at for at, name in enumerate(model.features) if name in rows.columns]


def _caption(canvas: Canvas, has_labels: bool, total: int) -> str:
    wrong, unanswered, shown = canvas.is_wrong.sum(), canvas.is_unanswered.sum(), counted(len(canvas.points), "row")
    sentences = [
        (canvas.view.survey, "Each row lies in the area of the answer that the model gives it."),
        (canvas.view.about, canvas.view.about),
        (not has_labels, f"Colours show the predicted classes of {shown}."),
        (has_labels, f"Colours show the true classes of {shown}, and the model makes {counted(wrong, 'mistake')}."),
        (unanswered, f"The model gives no class to {unanswered:,} of them."),
        (total > len(canvas.points) + canvas.far + canvas.refused, f"The rows are a random sample of the {total:,}."),
        (canvas.far, f"Not drawn: {counted(canvas.far, 'row')} far outside the frame."),
        (
            canvas.refused,
            f"Not drawn: {counted(canvas.refused, 'row')} with a missing value, which has no place on these axes.",
        ),
    ]
    return " ".join(sentence for applies, sentence in sentences if applies)


def _figure(canvas: Canvas, caption: str, steps: bool) -> Figure:
    model = canvas.model
    construction = model.construction if steps else None
    figure = Figure(figsize=(11, 9) if construction else (8, 5.4), layout="constrained")
    if construction:
        graph, planes, main, curve = figure.subplots(2, 2).flat
        _steps(canvas, construction, graph, planes)
        _curve(curve, construction)
        main.set_title("3. Regions" if canvas.view.survey else "3. The rows")
    else:
        main = figure.subplots()
    canvas.regions(main)
    canvas.planes(main)
    canvas.rows(main)
    figure.suptitle(f"{shortened(model.method, 40)}: {model.rule.size}", fontweight="bold")
    figure.supxlabel(textwrap.fill(caption, int(15 * figure.get_figwidth())), fontsize=8, color="#555555")
    figure.legend(*zip(*_keys(model, canvas, construction), strict=True), loc="outside right center", frameon=False)
    return figure


def _steps(canvas: Canvas, construction: Construction, graph: Any, planes: Any) -> None:
    for axes in (graph, planes):
        canvas.rows(axes, faint=True)
        canvas.graph(axes, construction, all_edges=axes is graph)
    canvas.planes(planes, alpha=0.9)
    graph.set_title("1. Prototypes, their Gabriel graph and its links")
    planes.set_title(
        "2. The planes placed across the links" if canvas.has_lines else "2. The links to cut (planes not drawn)"
    )


def _curve(axes: Any, construction: Construction) -> None:
    limits, planes, model_bits, label_bits = construction.curve.T
    at = np.arange(len(limits))
    for bits, title in ((model_bits + label_bits, "total"), (model_bits, "model"), (label_bits, "labels")):
        axes.plot(at, bits, "o-" if title == "total" else ".:", label=title, color=INK if title == "total" else None)
    axes.axvline(np.abs(limits - construction.max_error).argmin(), color="crimson", linewidth=1, label="chosen")
    axes.set_xticks(at, [f"{100 * limit:g}%\n{count:.0f}" for limit, count in zip(limits, planes, strict=True)])
    axes.set(title="4. Description length", xlabel="error limit, and the planes that it takes", ylabel="bits")
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)


def _keys(model: Model, canvas: Canvas, construction: Construction | None) -> list[tuple[Any, str]]:
    keys: list[tuple[Any, str]] = [
        (Line2D([], [], marker="o", linestyle="", color=colour), shortened(str(label), 28))
        for label, colour in zip(model.classes[:_MOST_IN_LEGEND], canvas.colours, strict=False)
    ]
    if (canvas.classes[~canvas.is_unanswered] < 0).any():
        keys.append((Line2D([], [], marker="o", linestyle="", color=GREY), "another class"))
    if canvas.is_wrong.any():
        keys.append((Line2D([], [], marker="X", linestyle="", color="white", markeredgecolor=INK), "mistake"))
    if canvas.is_unanswered.any():
        keys.append((Line2D([], [], marker="o", linestyle="", color="white", markeredgecolor=INK), "row with no class"))
    if canvas.has_lines:
        keys.append((Line2D([], [], color=INK, linestyle="--", linewidth=0.8), "plane"))
    if canvas.has_open_areas:
        outcome = "no class" if model.min_margin else "tie, to the first class"
        keys.append((Patch(facecolor="white", edgecolor=GREY, hatch="////", linewidth=0), outcome))
    if construction:
        keys += [
            (Line2D([], [], marker="D", linestyle="", color="white", markeredgecolor=INK), "prototype"),
            (Line2D([], [], color="crimson"), "link"),
            (Line2D([], [], color=GREY), "other edge"),
        ]
    return keys
