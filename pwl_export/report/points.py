"""A picture of the points that each column gives: a scorecard's curves, or the spread of a forest's."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pwl_export.model import MISSING_CODE, Model
from pwl_export.model.limits import Array
from pwl_export.report.canvas import palette, shortened
from pwl_export.report.cells import MISSING, OTHER, Cells

_MOST_PANELS, _ACROSS, _MOST_TICKS = 24, 4, 7


def points_figure(model: Model, numbers: Array) -> Figure:
    """`numbers` are rows as C takes them, and a scorecard needs none."""
    rule: Any = model.rule
    codes, owners = model.rule_inputs(numbers).astype(np.int64), sorted({term.owner for term in rule.terms})
    pushes = np.array([rule.pushes(codes, owner, codes[:, :0]) for owner in owners])
    spans = [sum(np.ptp(one.values) for one in rule.tables if one.feature == at) for at in range(len(codes))]
    sway = np.abs(pushes).sum(axis=(0, 2)) if len(numbers) else np.array(spans)
    shown = sorted(rule.used_inputs, key=lambda at: -sway[at])[:_MOST_PANELS]
    across, colours = min(_ACROSS, len(shown)), palette(len(model.classes))
    down = -(-len(shown) // across)
    figure, first = Figure(figsize=(max(6.5, 2.9 * across), 1 + 2.5 * down), layout="constrained"), None
    for place, feature in enumerate(shown):
        axes = figure.add_subplot(down, across, place + 1, sharey=first)
        first, panel = first or axes, _Panel(axes, Cells(model, feature), codes[feature])
        for owner, own in zip(owners, pushes, strict=True):
            tables = [one for one in rule.tables if (one.owner, one.feature) == (owner, feature)]
            if rule.trees:
                panel.spread(own[feature], colours[owner])
            else:
                panel.curve(
                    [sum(one.values[code - one.first] for one in tables) for code in panel.codes], colours[owner]
                )
        axes.set_ylabel("points" * (place % across == 0))
    figure.suptitle(f"{shortened(model.method, 40)}: {rule.size}", fontweight="bold")
    keys = [
        Line2D([], [], color=colours[owner], label=shortened(str(model.classes[owner]), 28)) for owner in owners[:12]
    ]
    figure.legend(handles=keys, loc="outside upper right", ncols=6, frameon=False)
    caption = (
        "Each dot is the points that one row gets from the column. They spread where other columns change its effect."
        if rule.trees
        else "The points that each value adds to the class's score."
    )
    caption += " The ranges between cuts are drawn equally wide." + " Grey bars show where the rows lie." * bool(
        len(numbers)
    )
    caption += f" {len(rule.used_inputs) - len(shown)} weaker columns are not drawn." * (
        len(shown) < len(rule.used_inputs)
    )
    figure.supxlabel(textwrap.fill(caption, int(15 * figure.get_figwidth())), fontsize=8, color="#555555")
    return figure


class _Panel:
    """One feature's codes side by side, with a missing value's last."""

    def __init__(self, axes: Any, cells: Cells, rows: Array) -> None:
        members = cells.members()
        self._axes, self.codes = axes, list(members)
        self._places = np.array([self.codes.index(code) if code in members else np.nan for code in rows.tolist()])
        self._ranges = sum(code != MISSING_CODE for code in members) * (cells.is_ordered and not cells.is_flag)
        axes.set(title=shortened(cells.reading.name, 32), xlim=(-0.5, len(members) - 0.5))
        axes.axhline(0, color="#999999", linewidth=0.6)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        if self._ranges:
            cuts = range(0, self._ranges - 1, 1 + (self._ranges - 2) // _MOST_TICKS or 1)
            ticks = {at + 0.5: cells.cut(at) for at in cuts} | dict.fromkeys(
                range(self._ranges, len(members)), "missing"
            )
        else:
            levels = ([one for one in own if one not in (MISSING, OTHER)] or own[:1] for own in members.values())
            names = (shortened(own[0], 18) + f" and {len(own) - 1} more" * (len(own) > 1) for own in levels)
            ticks = dict(list(enumerate(names))[:: 1 + len(members) // 17])
        tilt: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(list(ticks), ticks.values(), fontsize=7, **tilt if sum(map(len, ticks.values())) > 24 else {})
        counts = (self._places == np.arange(len(members))[:, None]).sum(axis=1)
        shares = 0.3 * counts / max(1, counts.max())
        axes.bar(range(len(members)), shares, 0.9, color="#e4e4e4", zorder=0, transform=axes.get_xaxis_transform())

    def curve(self, points: list[int], colour: Array) -> None:
        if self._ranges:
            edges = np.arange(self._ranges + 1) - 0.5
            self._axes.stairs(points[: self._ranges], edges, baseline=None, color=colour, linewidth=1.6)
        self._axes.plot(range(self._ranges, len(points)), points[self._ranges :], "o", color=colour, markersize=5)

    def spread(self, points: Array, colour: Array) -> None:
        places = self._places + np.random.default_rng(0).uniform(-0.35, 0.35, len(points))
        self._axes.scatter(places, points, s=3, color=colour, alpha=0.3, linewidths=0, rasterized=True)
