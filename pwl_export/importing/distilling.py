"""Teaching one of this package's own models to imitate any classifier."""

from collections import Counter
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.neighbors import NearestNeighbors

from pwl_export.data.dates import as_datetimes
from pwl_export.errors import require, silenced_notes
from pwl_export.model import Frame, Model, Origin, Profile
from pwl_export.model.baseline import with_baseline
from pwl_export.model.cells import as_text, is_missing
from pwl_export.model.frame import Names, as_array, column_keys
from pwl_export.model.labels import spare_label
from pwl_export.model.limits import MAX_LEVELS, Array
from pwl_export.model.precision import with_input_type
from pwl_export.model.pruning import pruned
from pwl_export.train.estimators import AutoClassifier
from pwl_export.train.prepare.inputs import typed_table

_ROWS, _MOST_COPIES, _MOST_VALUES = 50_000, 30, 4_000_000
_NEIGHBOURS, _MOST_SEARCHED = 12, 8_000
_FROM_NEIGHBOUR, _FROM_ANYWHERE = 0.5, 0.04  # the share of a made-up row's values
_LEAST_PROBABILITY = 0.02
_HELD_ONE_IN, _MOST_HELD = 5, 5_000


def distil(teacher: Any, X: Any, *, budget: int | str | None = None, effort: str = "normal") -> Model:
    """The model within the budget that best imitates the teacher, which is anything with `predict` or `predict_proba`.

    A fifth of X is held out, and the model's `agreement` is the share of those rows on which the two give the same
    class. It learns the teacher's answers to the other rows, and to rows that are made up from the values of
    neighbouring ones. `budget` and `effort` are as for `AutoClassifier`.
    """
    require(
        hasattr(teacher, "predict") or hasattr(teacher, "predict_proba"),
        f"a teacher needs predict or predict_proba, and {type(teacher).__name__} has neither",
    )
    student, rng = AutoClassifier(budget=budget, effort=effort), np.random.default_rng(0)
    rows, student.categorical = _typed(teacher, X)
    if isinstance(teacher, Model):
        student.derive = {column.name: column.formula for column in teacher.encoding.columns if column.formula}
    require(len(rows) >= _HELD_ONE_IN, f"distilling needs at least {_HELD_ONE_IN} rows, so that some can be held out")
    held, learned = np.split(rng.permutation(len(rows)), [min(len(rows) // _HELD_ONE_IN, _MOST_HELD)])
    parents, picks = _picks(rows.take(learned), rng)
    picks = learned[picks]
    asked = np.vstack([picks, held[:, None].repeat(picks.shape[1], axis=1)])
    classes, answers = _answers(teacher, _taken(X, asked, rows.columns))
    probabilities, held_probabilities = np.split(answers, [len(picks)])
    is_taught = (probabilities > 0) & (
        probabilities >= np.minimum(_LEAST_PROBABILITY, probabilities.max(axis=1, keepdims=True))
    )
    row, label = np.nonzero(is_taught)
    require(len(set(label)) > 1, "the teacher gives every row the same class, so there is nothing to learn")
    made = {name: rows[name][own[row]] for name, own in zip(rows.columns, picks.T, strict=True)}
    for name in rows.columns:
        if name in student.categorical or rows[name].dtype == object:
            made[name] = _without_lone_levels(made[name], rows[name][learned])
    with silenced_notes():  # they would be about made-up rows
        model = student.fit(Frame(made), classes[label], probabilities[row, label], groups=parents[row]).model_
    given = np.array(model.classes)[model.predict_index(rows.take(held))]
    is_same = (given == classes[held_probabilities.argmax(axis=1)]) & held_probabilities.any(axis=1)
    origin = Origin(len(held), differing=int((~is_same).sum()), is_distilled=True)
    if isinstance(teacher, Model) and teacher.origin:
        origin = replace(
            origin,
            untested=teacher.origin.untested,
            unknown_fields=teacher.origin.unknown_fields,
            guessed_categories=teacher.origin.guessed_categories,
        )
    numbers = model.encoding.numbers(rows)
    model = replace(model, agreement=float(is_same.mean()), origin=origin, profile=Profile.of(numbers), baseline=None)
    model = pruned(with_input_type(model, numbers), numbers)
    return with_baseline(model, model.chunks(rows))


def _without_lone_levels(made: Array, real: Array) -> Array:
    """Return the made-up column with a new level in each cell whose level only one real row has.

    Training pools a level that one row has, since it may name a person, and the made-up rows would hide that.
    """
    counts = Counter(real.tolist())
    lone = np.flatnonzero([counts[level] == 1 and not is_missing(level) for level in made.tolist()])
    levels = made.copy()
    if made.dtype == object:
        spare = spare_label([level for level in counts if isinstance(level, str)])
        levels[lone] = [f"{spare} {at}" for at in lone]
    elif len(lone):
        levels = levels.astype(np.float64)
        levels[lone] = np.nanmax(real) + 1 + np.arange(len(lone))
    return levels


def _typed(teacher: Any, X: Any) -> tuple[Frame, list[str]]:
    """The rows and their columns of categories. What the student cannot read, or a model does not, is blank."""
    if isinstance(teacher, Model):
        rows, columns = teacher.encoding.frame(X, teacher.used_columns), teacher.encoding.inputs
        typed = {
            one.name: one.text.spell(rows[one.name]) if one.text else one.numbers(rows[one.name]) for one in columns
        }
        typed |= {one.name: as_datetimes(typed[one.name]) for one in columns if one.is_date}
        return Frame(typed), [one.name for one in columns if one.levels]
    if keys := column_keys(X):
        given = {name: as_array(X[key]) for name, key in keys.items()}
        unread = [name for name, values in given.items() if _is_unreadable(values)]
        X = {name: np.full(len(given[name]), np.nan) if name in unread else X[key] for name, key in keys.items()}
    return typed_table(X)


def _is_unreadable(values: Array) -> bool:
    return values.dtype.kind in "mM" or (values.dtype == object and len(set(as_text(values).tolist())) > MAX_LEVELS)


def _picks(rows: Frame, rng: np.random.Generator) -> tuple[Array, Array]:
    """For each row to learn from: the real row that it stems from, and the row that gives it each column's value."""
    width, real = len(rows.columns), rng.permutation(len(rows))[:_ROWS]
    count = max(0, min(_ROWS, _MOST_VALUES // width, _MOST_COPIES * len(rows)) - len(real))
    pool = real[:_MOST_SEARCHED]
    places = np.column_stack([_places(rows[name][pool]) for name in rows.columns])
    near = (
        NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(pool))).fit(places).kneighbors(places, return_distance=False)
    )
    parents = rng.integers(len(pool), size=count)
    mates, draws = near[parents, rng.integers(near.shape[1], size=count)], rng.random((count, width))
    picks = np.where(draws < _FROM_NEIGHBOUR, pool[mates, None], pool[parents, None])
    picks = np.where(draws < _FROM_ANYWHERE, rng.integers(len(rows), size=picks.shape), picks)
    return np.r_[real, pool[parents]], np.vstack([real[:, None].repeat(width, axis=1), picks])


def _places(values: Array) -> Array:
    """From 0 to 1, so that every column counts alike in a distance."""
    comparable = values.astype(str) if values.dtype == object else np.nan_to_num(values, nan=-np.inf)
    return np.asarray(rankdata(np.unique(comparable, return_inverse=True)[1]) / len(values))


def _taken(X: Any, picks: Array, names: list[str]) -> Any:
    """The made-up rows in X's own form. A model takes just its own columns, so others are left out."""
    if not (keys := column_keys(X)):
        matrix = np.take_along_axis(as_array(X), picks, axis=0)
        return type(X)(matrix, columns=X.columns) if hasattr(X, "iloc") else matrix
    found = Names(keys)
    own = {keys[key]: at for name, at in zip(names, picks.T, strict=True) if (key := found.find(name))}
    if hasattr(X, "iloc"):
        return type(X)({key: X[key].iloc[at].reset_index(drop=True) for key, at in own.items()})
    return type(X)({key: X[key][at] if hasattr(X[key], "dtype") else as_array(X[key])[at] for key, at in own.items()})


def _answers(teacher: Any, X: Any) -> tuple[Array, Array]:
    """The classes, and each row's share of each. Probabilities count unless the answers go against them."""
    if isinstance(teacher, Model) and teacher.can_abstain:  # a row that gets no class teaches nothing
        winners = teacher.predict_index(X)
        shares = np.eye(len(teacher.classes))[winners]
        if teacher.calibration and not teacher.offsets:
            shares = np.vstack([teacher.probabilities(chunk) for chunk in teacher.chunks(X)])
        return np.array(teacher.classes), np.where(winners[:, None] >= 0, shares, 0)
    if hasattr(teacher, "save_raw"):  # XGBoost's booster takes only its own kind of matrix
        X = import_module("xgboost").DMatrix(X, enable_categorical=True)
    with silenced_notes():
        has_probabilities = teacher.calibration if isinstance(teacher, Model) else hasattr(teacher, "predict_proba")
        probabilities: Any = np.asarray(teacher.predict_proba(X), dtype=np.float64) if has_probabilities else None
        labels: Any = np.asarray(teacher.predict(X)) if hasattr(teacher, "predict") else None
    if (
        labels is not None
        and labels.dtype.kind == "f"
        and ((labels.ndim == 2 and labels.shape[1] > 1) or (labels % 1).any())
    ):
        require(
            labels.min() >= 0 and labels.max() <= 1,
            "the teacher's predict gives amounts, as regression does, and not classes",
        )
        labels, probabilities = None, labels.reshape(len(labels), -1)  # as a booster's predict does
    if probabilities is not None:
        probabilities = probabilities.reshape(len(probabilities), -1)
        probabilities = np.hstack([1 - probabilities, probabilities]) if probabilities.shape[1] == 1 else probabilities
        classes = np.asarray(
            getattr(teacher, "classes_", getattr(teacher, "classes", np.arange(probabilities.shape[1])))
        )
        if labels is None or np.mean(classes[probabilities.argmax(axis=1)] == labels.ravel()) > 0.99:
            return classes, np.nan_to_num(probabilities)
    classes, position = np.unique(np.ravel(np.asarray(labels)), return_inverse=True)
    return classes, np.eye(len(classes))[position]
