"""Axes made from a model's columns. All that a picture knows of numbers and categories is here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pwl_export.model import Column, Model
from pwl_export.model.limits import Array

_MIXED_FEATURES = 400
_UNSEEN = 2.0**60  # no category has this code


@dataclass(frozen=True)
class Axis:
    """`place` gives the positions of rows. A category's `levels` stand at 0, 1, ...

    It `omits_missing` of these columns, in which a missing value counts as no value that it can show.
    """

    title: str
    place: Callable[[Array], Array]
    levels: tuple[str, ...] = ()
    omits_missing: tuple[int, ...] = ()


@dataclass(frozen=True)
class Pair:
    """Two axes. If they hold all that the model reads, `rows_at` gives the row that each point stands for."""

    axes: tuple[Axis, Axis]
    rows_at: Callable[[Array], Array] | None


def columns(model: Model, numbers: Array, chosen: Sequence[int]) -> Pair:
    """Two columns, or one with its rows spread upwards at random."""
    axes = [column_axis(model, numbers, at) for at in chosen]
    axes.append(Axis("", lambda rows: np.random.default_rng(0).random(len(rows))))

    def rows_at(points: Array) -> Array:
        rows = np.full((len(points), len(model.encoding.names)), np.nan)
        for at, values in zip(chosen, points.T, strict=False):
            column = model.encoding.columns[at]
            if column.levels:
                values = np.take([*column.codes.values(), _UNSEEN], np.rint(values).astype(np.int64), mode="clip")
            rows[:, at] = values
        return rows

    return Pair((axes[0], axes[1]), rows_at if set(model.used_columns) <= set(chosen) else None)


def column_axis(model: Model, numbers: Array, at: int) -> Axis:
    column = model.encoding.columns[at]
    omits_missing = (at,) * (
        column.map.missing_cell() < column.reader.cells(model.encoding.limit)[0] or bool(column.more)
    )
    if not column.levels:
        title = column.name + ", in days since 1970" * column.is_date
        return Axis(title, lambda rows: _filled(model, column, rows[:, at]), (), omits_missing)

    def place(rows: Array) -> Array:
        positions = {code: position for position, code in enumerate(column.codes.values())}
        return np.array(
            [
                max(0, column.map.missing_cell()) if np.isnan(v) else positions.get(v, len(positions))
                for v in np.floor(rows[:, at])
            ]
        )

    unseen = ["(unseen)"] if place(numbers).max() == len(column.levels) else []
    return Axis(column.name, place, (*map(str, column.levels), *unseen), omits_missing)


def mixtures(model: Model, numbers: Array, classes: Array) -> Pair | None:
    """The two combinations of features that best separate the classes, if the model reads two features or more."""
    z, centre, spread, ranked = _ranked(model, numbers, classes)
    used, source = ranked[:_MIXED_FEATURES], model.encoding.sources
    if len(used) < 2:
        return None
    z, centre, means = z[:, used], centre[used], _class_means(z[:, used], classes)
    total, between = z.T @ z / len(z), means.T @ means / len(z)
    # A little of the total spread picks the second axis where two classes leave it open.
    vectors = linalg.eigh(between + 1e-3 * total @ total / len(used), total - between + 0.05 * np.eye(len(used)))[1]
    vectors = vectors[:, [-1, -2]]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])

    def axis(at: int) -> Axis:
        leading = dict.fromkeys(source[used][np.argsort(-np.abs(vectors[:, at]))[:2]])
        title = f"discriminant {at + 1}, led by " + " and ".join(f"{model.encoding.names[c]:.24}" for c in leading)
        return Axis(title, lambda rows: (_features(model, rows)[:, used] - centre) / spread[used] @ vectors[:, at])

    def rows_at(points: Array) -> Array:
        rows = np.full((len(points), len(model.encoding.names)), np.nan)
        rows[:, source[used]] = centre + points @ np.linalg.inv(vectors) * spread[used]
        return rows

    are_numbers = not any(model.encoding.columns[at].levels for at in source[used])
    return Pair((axis(0), axis(1)), rows_at if len(used) == 2 and are_numbers and not model.rule.reads_codes else None)


def telling_columns(model: Model, numbers: Array, classes: Array) -> list[int]:
    """The columns that the model reads, by how far they alone part the classes. Numbers draw better, so they lead."""
    features = [model.encoding.features[at] for at in _ranked(model, numbers, classes)[-1]]
    return list(
        dict.fromkeys(
            feature.column
            for feature in sorted(features, key=lambda one: bool(model.encoding.columns[one.column].levels))
        )
    )


def as_rows(model: Model, features: Array) -> Array:
    """Raw rows for integer features. A category takes its strongest level."""
    found = []
    for at, column in enumerate(model.encoding.columns):
        own = features[:, model.encoding.sources == at]
        found.append(column.reader.edge(own.argmax(axis=1) if column.levels else own[:, 0] + 0.5))
    return np.column_stack(found)


def tame_range(values: Array) -> tuple[Array, Array]:
    """For each column, the bounds beyond which a value is so extreme that it would flatten the picture."""
    low, high = np.quantile(values, [0.01, 0.99], axis=0, method="nearest")
    reach = np.where(high > low, high - low, np.inf)
    return low - reach, high + reach


def _filled(model: Model, column: Column, values: Array) -> Array:
    return np.asarray(np.clip(np.where(np.isnan(values), column.typical(model.encoding.limit), values), -1e100, 1e100))


def _features(model: Model, numbers: Array) -> Array:
    """The model's features, shape (rows, features), but with the numbers unrounded."""
    features = model.encoding.encode(numbers).T
    for at, feature in enumerate(model.encoding.features):
        if not (column := model.encoding.columns[feature.column]).levels:
            features[:, at] = _filled(model, column, numbers[:, feature.column])
    return features


def _class_means(z: Array, classes: Array) -> Array:
    """For each row, the mean of its class."""
    distinct, at = np.unique(classes, return_inverse=True)
    return np.asarray(np.array([z[at == c].mean(axis=0) for c in range(len(distinct))])[at])


def _ranked(model: Model, numbers: Array, classes: Array) -> tuple[Array, Array, Array, list[int]]:
    """The standardised features, their centres and spreads, and the used ones by how far they part the classes."""
    features = _features(model, numbers)
    features = np.clip(features, *tame_range(features))
    centre, spread = features.mean(axis=0), np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), 1) + 1e-100
    z = (features - centre) / spread
    parting = _class_means(z, classes).var(axis=0)
    return z, centre, spread, sorted(model.used_features, key=lambda at: -parting[at])
