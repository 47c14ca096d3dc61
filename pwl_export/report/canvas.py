"""Drawing the layers of a picture: rows, regions, planes and prototypes."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from scipy.ndimage import binary_opening

from pwl_export.model import Category, Construction, Model, Regions, Tree
from pwl_export.model.limits import Array
from pwl_export.report.rules import is_argmax
from pwl_export.report.view import View

GREY, INK = (0.55, 0.55, 0.55), "#222222"
_PIXELS = 520
_MOST_LINES = 48  # more whole planes would hide the data


class Canvas:
    """`classes` holds each row's class index for its colour, or -1."""

    def __init__(self, view: View, classes: Array) -> None:
        self._view, self._model, self._classes = view, view.model, classes
        self.colours = np.array([*_palette(len(view.model.classes)), GREY])
        self._extent = [end for at in (0, 1) for end in self._ends(at)]
        self._xs, self._ys = (np.linspace(self._extent[at], self._extent[at + 1], _PIXELS) for at in (0, 2))
        points = np.stack(np.meshgrid(self._xs, self._ys), axis=-1).reshape(-1, 2)
        parts = [_survey(view.model, view.rows_at(some)) for some in np.array_split(points, _PIXELS // 4)]
        self._winners, self._is_open, self._pieces, *self._g = np.hstack(parts).reshape(-1, _PIXELS, _PIXELS)

    @property
    def has_open_areas(self) -> bool:
        """Whether any area is unclassifiable. The line along which two classes tie is not an area."""
        return bool(self._open_areas.mean() > 0.0005)

    @property
    def has_lines(self) -> bool:
        return bool(self._g)

    def rows(self, axes: Any, alpha: float = 0.85) -> None:
        points, rng = self._view.points.copy(), np.random.default_rng(0)
        for at, (axis, set_title, set_ticks) in enumerate(
            zip(self._view.axes, (axes.set_xlabel, axes.set_ylabel), (axes.set_xticks, axes.set_yticks), strict=True)
        ):
            set_title(shortened(axis.title, 80))
            if axis.levels:
                points[:, at] += rng.uniform(-0.3, 0.3, len(points))
                set_ticks(range(len(axis.levels)), [shortened(level, 16) for level in axis.levels])
            elif not axis.title:
                set_ticks([])
        size = float(np.clip(6_000 / len(points), 5, 18))
        style = {"linewidths": 0.3, "edgecolors": "white", "alpha": alpha, "rasterized": True, "zorder": 3}
        axes.scatter(*points.T, s=size, c=self.colours[self._classes], **style)
        axes.set(xlim=self._extent[:2], ylim=self._extent[2:])

    def regions(self, axes: Any) -> None:
        image = 0.76 + 0.24 * self.colours[self._winners.astype(np.int64)]
        image[_borders(self._pieces)] *= 0.82
        image[_borders(self._winners)] = 0.3
        axes.imshow(image, origin="lower", extent=self._extent, aspect="auto", interpolation="bilinear")
        if self.has_open_areas:
            axes.contourf(self._xs, self._ys, self._open_areas, [0.5, 1.5], colors=["#ffffffb0"], hatches=["////"])

    def planes(self, axes: Any, alpha: float = 0.35) -> None:
        for g in self._g:
            if g.min() <= 0 < g.max():
                axes.contour(self._xs, self._ys, g, [0.5], colors=INK, linewidths=0.7, linestyles="--", alpha=alpha)

    def graph(self, axes: Any, construction: Construction, all_edges: bool) -> None:
        points = self._view.place(_as_rows(self._model, construction.prototypes))
        first, second = construction.owners[construction.edges]
        segments = points[construction.edges.T]
        width = float(np.clip(12 / np.sqrt(len(segments)), 0.15, 1.2))
        if all_edges:
            axes.add_collection(LineCollection(segments[first == second], colors=[GREY], linewidths=width, zorder=4))
        axes.add_collection(LineCollection(segments[first != second], colors="crimson", linewidths=width, zorder=4))
        axes.scatter(*points.T, s=55, c=self.colours[construction.owners], marker="D", edgecolors=INK, zorder=5)

    @property
    def _open_areas(self) -> Array:
        return np.asarray(binary_opening(self._is_open > 0, np.ones((3, 3))))

    def _ends(self, at: int) -> tuple[float, float]:
        if levels := self._view.axes[at].levels:
            return -0.5, len(levels) - 0.5
        low, high = self._view.points[:, at].min(), self._view.points[:, at].max()
        margin = (high - low) / 16 or max(1.0, abs(low) / 16)
        return low - margin, high + margin


def shortened(text: str, most: int) -> str:
    text = "".join(char if char.isprintable() else " " for char in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def _palette(classes: int) -> Array:
    if classes <= 10:
        return np.asarray(matplotlib.colormaps["tab10"]([0, 1, 2, 3, 4, 5, 6, 8, 9, 7][:classes])[:, :3])
    # Steps of the golden ratio keep neighbours in the legend apart.
    steps = np.arange(classes)
    hsv = np.column_stack([steps * 0.618 % 1, 0.95 - 0.35 * (steps % 2), 0.95 - 0.2 * (steps % 3)])
    return np.asarray(matplotlib.colors.hsv_to_rgb(hsv))


def _survey(model: Model, rows: Array) -> Array:
    """For each row: its class, whether it is unclassifiable, its piece of that class, and g if planes are drawn."""
    inputs, rule = model.plane_inputs(rows), model.rule
    decision = rule.decide(model.planes, inputs, with_margin=True)
    found = [decision.winner, np.asarray(decision.margin) < max(1, model.min_margin)]
    if isinstance(rule, Tree):
        return np.array([*found, decision.leaf], dtype=np.float32)
    g = model.planes.evaluate(inputs)
    if isinstance(rule, Regions) and is_argmax(rule):  # here it is where two planes are equal that matters
        return np.array([*found, g.argmax(axis=0)], dtype=np.float32)
    return np.array([*found, decision.winner, *(g if len(g) <= _MOST_LINES else ())], dtype=np.float32)


def _borders(image: Array) -> Array:
    return np.asarray((np.diff(image, axis=0, prepend=image[:1]) != 0) | (np.diff(image, prepend=image[:, :1]) != 0))


def _as_rows(model: Model, features: Array) -> Array:
    """Raw rows for integer features. A category takes its strongest level."""
    source, columns = model.encoding.feature_table[0], []
    for at, column in enumerate(model.encoding.columns):
        own = features[:, source == at]
        columns.append(
            np.array([*column.codes.values()])[own.argmax(axis=1)]
            if isinstance(column, Category)
            else column.edge(own[:, 0] + 0.5)
        )
    return np.column_stack(columns)
