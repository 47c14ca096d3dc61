"""Drawing the layers of a picture: rows, regions, planes and prototypes."""

from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from scipy.ndimage import binary_opening

from pwl_export.model import NO_CLASS, Construction, Model
from pwl_export.model.limits import Array
from pwl_export.report.axes import as_rows, tame_range
from pwl_export.report.view import View

GREY, INK = (0.55, 0.55, 0.55), "#222222"
_PIXELS, _MOST_TICKS = 520, 40


class Canvas:
    """`classes` holds each row's class index for its colour, or -1 for one that the model lacks."""

    def __init__(self, model: Model, view: View, numbers: Array, classes: Array) -> None:
        self.model, self.view = model, view
        self.colours = np.array([*palette(len(model.classes)), GREY])
        points = view.place(numbers)
        low, high = tame_range(points)
        is_near = ((low <= points) & (points <= high) | [bool(axis.levels) for axis in view.axes]).all(axis=1)
        self._extent = [end for at in (0, 1) for end in self._ends(at, points[is_near, at])]
        # A row with a missing value has no place if the model refuses it, or treats it as a value of its own.
        is_refused = model.has_missing(numbers) & (model.encoding.missing == "reject")
        is_refused |= np.isnan(numbers[:, [at for axis in view.axes for at in axis.omits_missing]]).any(axis=1)
        self.far, self.refused = int((~is_near & ~is_refused).sum()), int(is_refused.sum())
        drawn = is_near & ~is_refused
        self.points, self.classes, answers = points[drawn], classes[drawn], model.decide(numbers).winner[drawn]
        self.is_unanswered = answers == NO_CLASS
        self.is_wrong = (answers != self.classes) & ~self.is_unanswered

        self._xs, self._ys = (np.linspace(self._extent[at], self._extent[at + 1], _PIXELS) for at in (0, 2))
        self._g: list[Array] = []
        self.has_open_areas = False
        if view.survey:
            grid = np.stack(np.meshgrid(self._xs, self._ys), axis=-1).reshape(-1, 2)
            parts = [np.vstack(view.survey(some), dtype=np.float32) for some in np.array_split(grid, _PIXELS // 4)]
            self._winners, margins, self._pieces, *self._g = np.hstack(parts).reshape(-1, _PIXELS, _PIXELS)
            # The line along which two classes tie is not an area.
            self._open_areas = binary_opening(margins < max(1, model.min_margin), np.ones((3, 3)))
            self.has_open_areas = bool(self._open_areas.mean() > 0.0005)

    @property
    def has_lines(self) -> bool:
        return bool(self._g)

    def rows(self, axes: Any, faint: bool = False) -> None:
        """Dots, with crosses for mistakes and rings for rows with no class. Faint rows are all dots."""
        points, rng = self.points.copy(), np.random.default_rng(0)
        for at, (axis, side) in enumerate(zip(self.view.axes, (axes.xaxis, axes.yaxis), strict=True)):
            side.set_label_text(shortened(axis.title, 80))
            if axis.levels:
                points[:, at] += rng.uniform(-0.3, 0.3, len(points))
                ticks = range(0, len(axis.levels), 1 + len(axis.levels) // _MOST_TICKS)
                upright = 90 * (at == 0 and len(ticks) > 6)
                side.set_ticks(ticks, [shortened(axis.levels[tick], 16) for tick in ticks], rotation=upright)
            elif not axis.title:
                side.set_ticks([])
        colours, size = self.colours[self.classes], float(np.clip(6_000 / max(1, len(points)), 6, 18))
        wrong, unanswered = self.is_wrong & (not faint), self.is_unanswered & (not faint)
        plain, cross = ~wrong & ~unanswered, float(np.clip(2_000 / max(1, wrong.sum()), 1.5 * size, 60))
        dots = partial(axes.scatter, rasterized=True, zorder=3)
        dots(*points[plain].T, s=size, c=colours[plain], edgecolors="white", lw=0.3, alpha=0.3 if faint else 0.85)
        dots(*points[unanswered].T, s=1.3 * size, c="white", edgecolors=colours[unanswered], lw=size / 16)
        dots(*points[wrong].T, s=cross, c=colours[wrong], marker="X", edgecolors=INK, lw=cross / 80)
        axes.set(xlim=self._extent[:2], ylim=self._extent[2:])

    def regions(self, axes: Any) -> None:
        if not self.view.survey:
            return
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
        points = self.view.place(as_rows(self.model, construction.prototypes))
        first, second = construction.owners[construction.edges]
        segments = points[construction.edges.T]
        width = float(np.clip(12 / np.sqrt(len(segments)), 0.15, 1.2))
        if all_edges:
            axes.add_collection(LineCollection(segments[first == second], colors=[GREY], linewidths=width, zorder=4))
        axes.add_collection(LineCollection(segments[first != second], colors="crimson", linewidths=width, zorder=4))
        axes.scatter(*points.T, s=55, c=self.colours[construction.owners], marker="D", edgecolors=INK, zorder=5)

    def _ends(self, at: int, positions: Array) -> tuple[float, float]:
        if levels := self.view.axes[at].levels:
            return -0.5, len(levels) - 0.5
        low, high = positions.min(), positions.max()
        margin = (high - low) / 16 or max(1.0, abs(low) / 16)
        return low - margin, high + margin


def shortened(text: str, most: int) -> str:
    text = "".join(char if char.isprintable() else " " for char in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def class_colours(model: Model) -> dict[str, Any]:
    """Return each class's colour, which is the same in every picture of the model."""
    return dict(zip(map(str, model.classes), palette(len(model.classes)), strict=True))


def palette(classes: int) -> Array:
    if classes <= 10:
        return np.asarray(matplotlib.colormaps["tab10"]([0, 1, 2, 3, 4, 5, 6, 8, 9, 7][:classes])[:, :3])
    # Steps of the golden ratio keep neighbours in the legend apart.
    steps = np.arange(classes)
    hsv = np.column_stack([steps * 0.618 % 1, 0.95 - 0.35 * (steps % 2), 0.95 - 0.2 * (steps % 3)])
    return np.asarray(matplotlib.colors.hsv_to_rgb(hsv))


def _borders(image: Array) -> Array:
    return np.asarray((np.diff(image, axis=0, prepend=image[:1]) != 0) | (np.diff(image, prepend=image[:, :1]) != 0))
