"""Training on categories whose levels are too many to be a dense feature each.

Levels that act alike on the label form a group, and trainers see one indicator for each group. The model still lists
every level, with its group's weights, so it computes exactly what was trained.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from pwl_export.errors import notify
from pwl_export.model import Column, Encoding, Model
from pwl_export.model.frame import listing
from pwl_export.model.limits import Array
from pwl_export.model.readers.levels import UNSEEN
from pwl_export.train.prepare.dataset import Dataset, level_positions, width_of

_FEW_LEVELS, _FEW_VALUES = 500, 2_000_000  # levels in all, and those times the rows: within either, nothing is grouped
_MOST_GROUPS = 300  # in all
_GROUPS_A_DIMENSION = 32
_MOST_ROWS = 200_000
_MOST_DIMENSIONS = 20  # of a level's effect
_ENOUGH_EVIDENCE = 3.0  # standard deviations beyond chance
_COST = 3.0


def is_crowded(data: Dataset) -> bool:
    levels = sum(width_of(column) for column in data.columns if column.levels)
    return levels > _FEW_LEVELS and levels * len(data) > _FEW_VALUES


class _Grouped(NamedTuple):
    column: Column  # as the model has it
    groups: Array  # for each level


@dataclass(frozen=True)
class Grouping:
    """The way from a model's columns to the narrow ones that trainers see, and back. It may change nothing."""

    columns: tuple[Column, ...]
    grouped: dict[int, _Grouped]

    @staticmethod
    def learn(data: Dataset) -> "Grouping":
        if not is_crowded(data):
            return Grouping(data.columns, {})
        data = data.sample(_MOST_ROWS, np.random.default_rng(0))
        categories = {at: column for at, column in enumerate(data.columns) if column.levels}
        most = _most_groups(list(categories.values()), len(data.classes))
        large = {at: column for at, column in categories.items() if width_of(column) > most}
        blocks = [_block(column, values) for column, values in zip(data.columns, data.numbers.T, strict=True)]
        effects = _effects(data, blocks, list(large))
        most = _most_groups([categories[at] for at in categories if at in effects], len(data.classes))
        grouped = {}
        for at, column in large.items():
            if at in effects:
                counts = blocks[at].sum(axis=0)
                grouped[at] = _Grouped(column.with_map(fill=int(counts.argmax())), _groups(effects[at], counts, most))
            else:  # one level holds the column's place
                grouped[at] = _Grouped(Column.category(column.name, column.levels[:1]), np.zeros(1, dtype=np.int64))
        return Grouping(data.columns, grouped)

    def narrow(self, data: Dataset) -> Dataset:
        columns = list(data.columns)
        for at, (column, groups) in self.grouped.items():
            columns[at] = Column.category(column.name, tuple(range(groups.max() + 1)), 1)
        return replace(data, columns=tuple(columns), numbers=self.recode(data.numbers))

    def recode(self, numbers: Array) -> Array:
        """Return the rows with each level's group in its place."""
        if not self.grouped:
            return numbers
        numbers = numbers.copy()
        for at, (column, groups) in self.grouped.items():
            if len(groups) < width_of(self.columns[at]):  # it is left out, and so constant
                numbers[:, at] = 0
                continue
            numbers[:, at] = np.r_[groups, UNSEEN][level_positions(column, numbers[:, at], column.map.fill)]
        return numbers

    def encoding(self, narrow: Encoding) -> Encoding:
        """Turn an encoding of the narrow columns into the model's."""
        columns = tuple(
            self.grouped[at].column.with_map(height=int(narrow.feature_bounds[narrow.sources == at][0]))
            if at in self.grouped
            else column
            for at, column in enumerate(narrow.columns)
        )
        return replace(narrow, columns=columns) if self.grouped else narrow

    def widen(self, weights: Array) -> Array:
        """Turn a value for each narrow feature, along the last axis, into one for each of the model's."""
        return weights[..., self._sources] if self.grouped else weights

    @cached_property
    def _sources(self) -> Array:
        parts = [
            self.grouped[at].groups if at in self.grouped else np.arange(width_of(column))
            for at, column in enumerate(self.columns)
        ]
        starts = np.cumsum([0, *(part.max() + 1 for part in parts[:-1])])
        return np.concatenate([start + part for start, part in zip(starts, parts, strict=True)])


def tell_of_grouping(model: Model, data: Dataset) -> None:
    if not is_crowded(data):
        return
    message = (
        "the categories are too many to weigh one by one, so those that act alike on the label share their weights"
    )
    columns = enumerate(data.columns)
    if unread := [column.name for at, column in columns if width_of(column) > 1 and at not in model.used_columns]:
        message += f"; left out {listing(unread)}, whose categories add nothing beyond chance"
    notify(message)


def _most_groups(columns: list[Column], classes: int) -> int:
    """Return the most groups that a column may have, where those with fewer levels leave their share to the others."""
    caps = np.arange(2, _GROUPS_A_DIMENSION * (classes - 1) + 1)
    totals = sum((np.minimum(caps, width_of(column)) for column in columns), 0 * caps)
    return int(caps[totals <= max(_MOST_GROUPS, 1.2 * classes)].max(initial=2))


def _block(column: Column, values: Array) -> sparse.csr_array:
    """Return the column's features, shape (rows, features): indicators, or the number standardised."""
    known = np.isfinite(values)
    if column.levels:
        width = width_of(column)
        commonest = int(np.bincount(level_positions(column, values[known], 0), minlength=width)[:width].argmax())
        return sparse.eye_array(width + 1, width, format="csr")[level_positions(column, values, commonest)]
    z = np.zeros(len(values))
    if known.any():
        tame = np.clip(values[known], *np.quantile(values[known], [0.001, 0.999]).clip(-1e100, 1e100))
        z[known] = (tame - tame.mean()) / (tame.std() or 1)
    return sparse.csr_array(z[:, None])


def _effects(data: Dataset, blocks: list[sparse.csr_array], doubtful: list[int]) -> dict[int, Array]:
    """Fit one sparse linear model, and return each kept column's weights, shape (features, dimensions).

    A doubtful column is kept if its levels tell something of the label, or of what the kept ones leave unexplained.
    """
    classes = len(data.classes)
    is_logistic = classes <= _MOST_DIMENSIONS  # beyond that, a random code for each class keeps the fit small
    code = np.eye(classes) if is_logistic else np.random.default_rng(0).normal(size=(classes, _MOST_DIMENSIONS))
    targets = code[data.y]

    def evidence(fitted: Array) -> dict[int, float]:
        residuals = (targets - fitted) * data.weights[:, None]
        return {at: _evidence(blocks[at], residuals) for at in doubtful}

    evidences = evidence(np.average(targets, axis=0, weights=data.weights))
    kept = [at for at in range(len(blocks)) if evidences.get(at, np.inf) > _ENOUGH_EVIDENCE]
    if not any(np.isfinite(data.numbers[:, at]).any() for at in kept):  # a model must read something
        kept.append(max(evidences, key=lambda at: (np.isfinite(data.numbers[:, at]).any(), evidences[at])))
    while True:
        design = sparse.hstack([blocks[at] for at in kept], format="csr")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # rough effects are enough to group by
            if is_logistic:
                # The weights carry the cost, since the name of that parameter differs between versions.
                fit = LogisticRegression(tol=1e-6).fit(design, data.y, _COST * data.weights)
            else:
                fit = Ridge(1 / _COST).fit(design, targets, data.weights)
        evidences = evidence(fit.predict_proba(design) if is_logistic else fit.predict(design))
        if not (more := [at for at in doubtful if at not in kept and evidences[at] > _ENOUGH_EVIDENCE]):
            ends = np.cumsum([blocks[at].shape[1] for at in kept])
            return dict(zip(kept, np.split(fit.coef_.T, ends[:-1]), strict=True))
        kept += more


def _evidence(indicators: sparse.csr_array, residuals: Array) -> float:
    """Return how far the residuals of rows that share a level agree, in standard deviations of chance."""
    sums, squares, fourths = (indicators.T @ residuals**power for power in (1, 2, 4))
    dimensions = residuals.shape[1]  # of which one is redundant, since a row's residuals sum to zero
    variance = 2 * (squares**2 - fourths).sum() * dimensions / (dimensions - 1)
    return float((sums**2 - squares).sum() / np.sqrt(max(variance, 1e-12)))


def _groups(effects: Array, counts: Array, most: int) -> Array:
    if len(effects) <= most:
        return np.arange(len(effects))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # about levels with equal effects
        clusters = KMeans(most, n_init=1, random_state=0).fit_predict(effects, sample_weight=counts + 1)
    return np.asarray(np.unique(clusters, return_inverse=True)[1])
