"""Two axes through a model's space: where the data falls on them, and which row stands at each point."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg

from pwl_export.model import Category, Model, Number
from pwl_export.model.limits import Array

_CANDIDATE_COLUMNS, _PROJECTED_COLUMNS = 6, 400
_PROJECTION_COST, _CATEGORY_COST = 0.03, 0.15  # in faithfulness, since two plain numbers are easier to read


@dataclass(frozen=True)
class Axis:
    """A column, a mixture `(row - centre) @ weights` of the numbers, or neither, for a model of one column."""

    title: str
    column: int | None = None
    levels: tuple[str, ...] = ()  # of a category, whose positions are 0, 1, ...
    weights: Array | None = None


class View:
    """A flat slice, on which the other numbers follow their linear trend and other categories are the commonest."""

    def __init__(self, model: Model, numbers: Array, axes: tuple[Axis, Axis]) -> None:
        self.model, self.axes, self._numbers = model, axes, numbers
        rows = _tamed(model, numbers)
        self._centre = rows.mean(axis=0)
        self.points = self.place(rows)
        self._middle, self._spread = self.points.mean(axis=0), np.ptp(self.points, axis=0) + 1e-300
        self._trend = np.linalg.lstsq(self._terms(self.points), rows - self._centre, rcond=1e-9)[0]

    def place(self, numbers: Array) -> Array:
        """Shape (rows, 2), for rows that have no gaps."""

        def along(axis: Axis) -> Array:
            if axis.weights is not None:
                return np.asarray((numbers - self._centre) @ axis.weights)
            if axis.column is None:
                return np.random.default_rng(0).random(len(numbers))
            values = numbers[:, axis.column]
            return (np.floor(values)[:, None] == self._codes(axis.column)).argmax(axis=1) if axis.levels else values

        return np.column_stack([along(axis) for axis in self.axes]).astype(np.float64)

    def rows_at(self, points: Array) -> Array:
        """The rows of the slice, as C takes them."""
        rows: Array = self._centre + self._terms(points) @ self._trend
        is_category = [isinstance(column, Category) for column in self.model.encoding.columns]
        rows[:, is_category] = _fills(self.model)[is_category]
        for axis, values in zip(self.axes, points.T, strict=True):
            if axis.column is not None:
                rows[:, axis.column] = self._codes(axis.column)[_level(axis, values)] if axis.levels else values
        return rows

    @property
    def is_whole(self) -> bool:
        """Whether the axes are all that the model reads."""
        return set(self.model.used_columns) <= {axis.column for axis in self.axes}

    @property
    def faithfulness(self) -> float:
        """The share of the rows that lie in the colour of the class that the model gives them."""
        return float(
            np.mean(self.model.decide(self.rows_at(self.points)).winner == self.model.decide(self._numbers).winner)
        )

    def _terms(self, points: Array) -> Array:
        scaled, terms = (points - self._middle) / self._spread, [np.ones(len(points))]
        for at, axis in enumerate(self.axes):
            if axis.levels:
                terms += [_level(axis, points[:, at]) == level for level in range(1, len(axis.levels))]
            elif axis.column is not None or axis.weights is not None:
                terms.append(scaled[:, at])
        return np.column_stack(terms)

    def _codes(self, at: int) -> Array:
        column = self.model.encoding.columns[at]
        return np.array(list(column.codes.values()) if isinstance(column, Category) else [])


def column_axis(model: Model, at: int) -> Axis:
    column = model.encoding.columns[at]
    return Axis(column.name, at, tuple(map(str, column.levels)) if isinstance(column, Category) else ())


def projection(model: Model, numbers: Array, classes: Array) -> View | None:
    """The two mixtures of the numbers that best part the classes, if the model reads two numbers or more."""
    z, spread, ranked = _ranked(model, numbers, classes)
    used = [at for at in ranked if isinstance(model.encoding.columns[at], Number)][:_PROJECTED_COLUMNS]
    if len(used) < 2:
        return None
    z = z[:, used]
    means = _class_means(z, classes)
    total, between = z.T @ z / len(z), means.T @ means / len(z)
    # A little of the total spread picks the second axis where two classes leave it open.
    vectors = linalg.eigh(between + 1e-3 * total @ total / len(used), total - between + 0.05 * np.eye(len(used)))[1]

    def axis(number: int) -> Axis:
        vector, weights = vectors[:, -number], np.zeros(len(spread))
        leading = np.argsort(-np.abs(vector))[:2]
        vector = vector * np.sign(vector[leading[0]])
        weights[used] = vector / spread[used]
        names = " ".join(f"{'+' if vector[at] > 0 else '-'} {model.features[used[at]]:.24}" for at in leading)
        return Axis(f"discriminant {number}, led by {names[2:]}", weights=weights)

    return View(model, numbers, (axis(1), axis(2)))


def best_view(model: Model, numbers: Array, classes: Array) -> View:
    """The pair of columns or the projection that shows the model's answers most faithfully."""
    columns = [column_axis(model, at) for at in sorted(_ranked(model, numbers, classes)[2][:_CANDIDATE_COLUMNS])]
    if len(columns) == 1:
        columns.append(Axis(""))
    views = [View(model, numbers, pair) for pair in combinations(columns, 2)]
    if len(model.used_columns) > 2 and (projected := projection(model, numbers, classes)):
        views.append(projected)

    def merit(view: View) -> float:
        is_projected, has_category = view.axes[0].weights is not None, any(axis.levels for axis in view.axes)
        return view.faithfulness - _PROJECTION_COST * is_projected - _CATEGORY_COST * has_category

    return max(views, key=merit)


def _level(axis: Axis, positions: Array) -> Array:
    return np.asarray(np.clip(np.rint(positions), 0, len(axis.levels) - 1).astype(np.int64))


def _fills(model: Model) -> Array:
    columns = model.encoding.columns
    return np.array([c.edge(c.fill + 0.5) if isinstance(c, Number) else c.codes[c.levels[c.fill]] for c in columns])


def _tamed(model: Model, numbers: Array) -> Array:
    """The rows with their gaps filled, and wild values drawn in so that they do not flatten the picture."""
    rows = np.clip(np.where(np.isnan(numbers), _fills(model), numbers), -1e100, 1e100)
    low, high = np.quantile(rows, [0.01, 0.99], axis=0, method="nearest")
    reach = np.where([isinstance(c, Number) for c in model.encoding.columns] & (high > low), (high - low) / 2, np.inf)
    return np.asarray(np.clip(rows, low - reach, high + reach))


def _class_means(z: Array, classes: Array) -> Array:
    """For each row, the mean of its class."""
    distinct, at = np.unique(classes, return_inverse=True)
    return np.asarray(np.array([z[at == c].mean(axis=0) for c in range(len(distinct))])[at])


def _ranked(model: Model, numbers: Array, classes: Array) -> tuple[Array, Array, list[int]]:
    """The standardised rows, the columns' spreads, and the used columns by how far they alone part the classes."""
    rows = _tamed(model, numbers)
    spread = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1) + 1e-300
    z = (rows - rows.mean(axis=0)) / spread
    parting = _class_means(z, classes).var(axis=0)
    return z, spread, sorted(model.used_columns, key=lambda at: -parting[at])
