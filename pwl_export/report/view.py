"""Which axes to draw a model on. All that a picture knows of rules is here.

A view has regions only if a row's place on its axes settles the model's answer. A slice through more columns than two
would put rows in the colour of a class that the model does not give them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pwl_export.errors import InputError
from pwl_export.model import Model, PlaneRule, Planes, Regions, Rule, Votes
from pwl_export.model.decision import largest
from pwl_export.model.frame import counted
from pwl_export.model.limits import Array
from pwl_export.report.axes import Axis, Pair, column_axis, columns, mixtures, telling_columns

_MOST_LINES = 48  # more whole planes would hide the data


class Survey(NamedTuple):
    """For each point: its class, its margin, its piece of that class, and g for the planes to draw."""

    winner: Array
    margin: Array
    piece: Array
    g: Array


@dataclass(frozen=True)
class View:
    """`about` says what the axes are. `survey` answers for points, shape (points, 2), where that is exact."""

    axes: tuple[Axis, Axis]
    about: str
    survey: Callable[[Array], Survey] | None = None

    def place(self, numbers: Array) -> Array:
        return np.column_stack([axis.place(numbers) for axis in self.axes]).astype(np.float64)


def choose_view(model: Model, numbers: Array, classes: Array, on: Sequence[int] | str | None = None) -> View:
    """`on` is two columns, "projection", or None for a view with regions if the model has one."""
    if on is None and len(model.used_columns) <= 2 and len(model.used_features) <= _MOST_LINES:
        on = model.used_columns
    if on is None:
        beside = column_axis(model, numbers, telling_columns(model, numbers, classes)[0])
        # A construction is about its planes, which the leads do not show.
        for find in (_on_planes, _on_leads) if model.construction else (_on_leads, _on_planes):
            if view := find(model, beside):
                return view
    elif not isinstance(on, str):
        return _on_columns(model, columns(model, numbers, on), "")
    if pair := mixtures(model, numbers, classes):
        return _on_columns(model, pair, "The axes are the two combinations of columns that best separate the classes.")
    raise InputError("a projection needs a model that reads two columns or more")


def _on_columns(model: Model, pair: Pair, about: str) -> View:
    if rows_at := pair.rows_at:
        return View(pair.axes, about, lambda at: _survey(model, model.rule, model.rule_inputs(rows_at(at))))
    why = f"No regions are drawn, since the model reads {counted(len(model.used_columns), 'column')}"
    return View(pair.axes, f"{about} {why} and these axes do not settle its answer.".strip())


def _on_leads(model: Model, beside: Axis) -> View | None:
    """The largest score wins, so among three classes two differences of scores settle it."""
    count = len(model.classes)
    is_count_of_votes = isinstance(model.rule, Votes) and model.rule.cap is None  # the rows would fall on a few points
    if count > 3 or not model.has_scores or is_count_of_votes:
        return None

    def leads(rows: Array) -> Array:
        scores = np.asarray(model.decide(rows).scores, np.float64)
        return np.asarray(scores[1:] - scores[0])

    titles = [f"lead of {label!s:.28} over {model.classes[0]!s:.28}" for label in model.classes[1:]]
    planes = Planes(np.eye(count, count - 1, -1, dtype=np.int64), np.zeros(count, np.int64))
    about = "A lead is one class's score less another's, and the highest score wins" + (
        " once the decision's offsets are added." if model.offsets else "."
    )
    return _on_sums(model, titles, leads, Regions.argmax(np.arange(count), planes), beside, about)


def _on_planes(model: Model, beside: Axis) -> View | None:
    """The values of one or two planes settle it, and so do those of one or two inputs that all the planes share."""
    if isinstance(rule := model.rule, PlaneRule) and (count := len(rule.planes)) <= 2:
        titles, about = (
            [f"plane P{at + 1}" for at in range(count)],
            "A plane's axis is its weighted sum of the columns.",
        )
        on_axes = rule.on(Planes(np.eye(count, dtype=np.int64), np.zeros(count, np.int64)))
        return _on_sums(
            model, titles, lambda rows: rule.planes.evaluate(model.rule_inputs(rows)), on_axes, beside, about
        )
    if model.layers and (count := len(model.layers[-1].planes)) <= 2:
        titles, about = (
            [f"combination {at + 1}" for at in range(count)],
            "The planes read only these combinations of columns.",
        )
        return _on_sums(model, titles, model.rule_inputs, rule, beside, about)
    return None


def _on_sums(
    model: Model, titles: list[str], sums: Callable[[Array], Array], rule: Rule, beside: Axis, about: str
) -> View:
    """One or two integer sums, on which `rule` answers as the model does. A lone sum gets `beside`."""
    first = Axis(titles[0], lambda rows: sums(rows)[0])
    second = Axis(titles[1], lambda rows: sums(rows)[1]) if titles[1:] else beside
    if second is beside:
        about += " The column up the side only spreads the rows out."
    return View((first, second), about, lambda points: _survey(model, rule, np.rint(points.T[: len(titles)])))


def _survey(model: Model, rule: Rule, inputs: Array) -> Survey:
    answers, no_lines = rule.answer(inputs, with_margin=True), inputs[:0]
    if model.offsets:
        answers = largest(np.asarray(answers.scores), True, model.offsets)
    winner, margin = answers.winner, np.asarray(answers.margin)
    if answers.leaf is not None or not isinstance(rule, PlaneRule):
        return Survey(winner, margin, winner if answers.leaf is None else answers.leaf, no_lines)
    g = rule.planes.evaluate(inputs)
    if isinstance(rule, Regions) and rule.is_argmax:  # here it is where two planes are equal that matters
        return Survey(winner, margin, winner if model.offsets else g.argmax(axis=0), no_lines)
    return Survey(winner, margin, winner, g if len(g) <= _MOST_LINES else no_lines)
