"""What the user wants of the decision: a threshold, a recall, a precision, or the least cost of mistakes.

Each becomes integer offsets on the scores or, in a tree, new classes for its leaves. So it is exact on every target.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from pwl_export.errors import require
from pwl_export.model import Answers, Calibration, Label, Model, Tree
from pwl_export.model.decision import largest
from pwl_export.model.frame import listing
from pwl_export.model.labels import find_label
from pwl_export.model.limits import MAX_SUM, Array
from pwl_export.train.finish.calibrate import HeldOut, uncalibrated
from pwl_export.train.prepare.dataset import Dataset

_ENOUGH_ROWS = 15_000  # held out, for a recall or a precision to hold on new rows
_FEWEST_FLAGGED = 10  # a precision among fewer rows is luck
_LEAF_UNIT = 1_000  # whole points to a unit of a leaf's evidence


@dataclass(frozen=True)
class Reached:
    """For one class: the least probability that gets it, and what that gave on `rows` rows."""

    label: Label
    threshold: float
    recall: float
    precision: float
    flagged: float
    rows: int
    own_rows: int  # of that class
    is_held_out: bool


@dataclass(frozen=True)
class Goal:
    positive: Any = None
    threshold: float | None = None
    recall: float | None = None
    precision: float | None = None
    miss_cost: Mapping[Any, float] | None = None

    @property
    def targets(self) -> list[str]:
        return [name for name in ("threshold", "recall", "precision", "miss_cost") if getattr(self, name) is not None]

    @property
    def enough_rows(self) -> int:
        return _ENOUGH_ROWS * (self.recall is not None or self.precision is not None)

    def positive_among(self, classes: tuple[Label, ...]) -> Label | None:
        return None if self.positive is None else find_label(self.positive, classes)

    def check(self, classes: tuple[Label, ...]) -> None:
        require(len(self.targets) < 2, f"give only one of {' and '.join(self.targets)}, since each sets the decision")
        require(isinstance(self.miss_cost, Mapping | None), "miss_cost must be a dict from labels to costs")
        for label in [*(self.miss_cost or ()), *[self.positive] * (self.positive is not None)]:
            require(find_label(label, classes) is not None, f"there is no class {label!r}, only {listing(classes)}")
        for label, cost in (self.miss_cost or {}).items():
            is_cost = isinstance(cost, Real) and 1e-9 <= float(cost) <= 1e9
            require(is_cost, f"the cost of missing {label!r} must be a number above 0, not {cost!r}")
        for name in set(self.targets) - {"miss_cost"}:
            share = getattr(self, name)
            is_share = isinstance(share, Real) and 0 < float(share) <= 1 and self.threshold != 1
            require(is_share, f"{name} must be a share between 0 and 1, such as 0.8, not {share!r}")
            require(self.positive is not None, f"a {name} is about one class; name it with --positive")

    def apply(self, model: Model, data: Dataset, held_out: HeldOut) -> tuple[Model, Reached | None]:
        model = replace(model, positive=self.positive_among(model.classes))
        if not self.targets or (self.positive is not None and model.positive is None):  # a fold may lack the class
            return model, None
        if isinstance(model.rule, Tree):  # its leaves will change their classes, so no class may get a winner's bonus
            model = replace(model, calibration=Calibration.softmax(1, model.calibrated().leaves))
        costs = np.ones(len(model.classes))
        for label, cost in (self.miss_cost or {}).items():
            costs[[own == find_label(label, model.classes) for own in model.classes]] = cost
        if self.miss_cost is not None and len(costs) > 2:
            return _moved(model, _cheapest_offsets(model, data, costs)), None

        at = int(costs.argmax()) if model.positive is None else model.classes.index(model.positive)
        leads, chances = (
            _leads(model, data, at),
            np.concatenate([model.probabilities(c)[:, at] for c in data.chunks(model)]),
        )
        curve = _Curve(model, at, data, held_out)
        if self.enough_rows:
            least = curve.lead_for_recall(self.recall) if self.recall else curve.lead_for_precision(self.precision)
            threshold = float(chances[leads >= least].min())
        else:
            threshold = self.threshold or float(1 - costs[at] / costs.sum())
            least = _least_lead(model, at, threshold, leads, chances)
        offsets = np.zeros(len(costs), dtype=np.int64)
        offsets[at] = (at > 0) - least  # a tie goes to the earlier class
        return _moved(model, offsets), curve.reached(least, threshold)


class _Curve:
    """What flagging the rows down to each of the model's leads would do to the held-out rows.

    Each fold has a scale of its own, so a row's place is the share of that fold's training rows that lead it.
    """

    def __init__(self, model: Model, at: int, data: Dataset, held_out: HeldOut) -> None:
        self._label = label = model.classes[at]
        folds = [fold for fold in held_out if label in fold[0].classes]
        self._is_held_out, parts = any(label in held.classes for *_, held in folds), []
        for like, trained_on, held in folds if self._is_held_out else [(model, data, data)]:
            like = replace(like, encoding=replace(like.encoding, missing=model.encoding.missing))
            like = like if like.has_scores else uncalibrated(like, trained_on)
            falling, shares = _ranked(like, trained_on, like.classes.index(label))
            above, new = np.r_[0, shares], _leads(like, held, like.classes.index(label))
            places = (above[np.searchsorted(-falling, -new)] + above[np.searchsorted(-falling, -new, "right")]) / 2
            is_own = np.array([own == label for own in held.classes])[held.y]
            parts.append([np.where(np.isnan(new), 2, places), is_own, held.counts])
        places, is_own, counts = np.hstack(parts)
        self._leads, shares = _ranked(model, data, at)
        step, steps = np.searchsorted(shares, places - 1e-9), len(shares)
        found, flagged, self._sizes = (
            np.bincount(step, one, steps)[:steps].cumsum() for one in (is_own * counts, counts, None)
        )
        self._recalls, self._precisions = found / (is_own @ counts), found / np.maximum(flagged, 1e-30)
        self._flagged, self._rows, self._own_rows = flagged / counts.sum(), len(places), int(is_own.sum())

    def lead_for_recall(self, recall: float) -> int:
        require(
            self._recalls[-1] >= recall - 1e-9,
            f"no threshold reaches a recall of {100 * recall:g}% for {self._label!r}, since rows with gaps get no "
            f"class; the best is {self._recalls[-1]:.1%}",
        )
        return int(self._leads[np.argmax(self._recalls >= recall - 1e-9)])

    def lead_for_precision(self, precision: Any) -> int:
        is_sound = self._sizes >= min(_FEWEST_FLAGGED, self._sizes[np.argmax(self._recalls >= 0.5)])
        best = np.argmax(self._precisions * is_sound)
        require(
            self._precisions[best] >= precision - 1e-9,
            f"no threshold reaches a precision of {100 * precision:g}% for {self._label!r} on held-out rows; "
            f"the best is {self._precisions[best]:.1%}, at a recall of {self._recalls[best]:.1%}",
        )
        return int(self._leads[np.argmax(self._recalls * is_sound * (self._precisions >= precision - 1e-9))])

    def reached(self, least: int, threshold: float) -> Reached:
        count = int((self._leads >= least).sum())
        recall, precision, flagged = (
            float(np.r_[0, one][count]) for one in (self._recalls, self._precisions, self._flagged)
        )
        return Reached(
            self._label, threshold, recall, precision, flagged, self._rows, self._own_rows, self._is_held_out
        )


def _ranked(model: Model, data: Dataset, at: int) -> tuple[Array, Array]:
    """The class's distinct leads from the highest down, and the share of the rows that reach each."""
    leads = _leads(model, data, at)
    require(not np.isnan(leads).all(), "every row has a gap and gets no class, so there is no decision to make")
    negated, step = np.unique(-leads[known := ~np.isnan(leads)], return_inverse=True)
    return -negated, np.bincount(step, data.weights[known]).cumsum() / data.weights[known].sum()


def _leaf_scores(model: Model) -> Array:
    return np.asarray(np.rint(_LEAF_UNIT * np.asarray(model.calibrated().leaves).T), np.int64)


def _scores(model: Model, data: Dataset) -> Array:
    """Whole numbers, shape (classes, rows). A tree's are its leaves' evidence."""
    answers = Answers.concatenate(model.answer(chunk, with_margin=False) for chunk in data.chunks(model))
    return np.asarray(answers.scores, np.int64) if model.has_scores else _leaf_scores(model)[:, answers.leaf]


def _leads(model: Model, data: Dataset, at: int) -> Array:
    """Of the class over the best other, or NaN for a row that is refused for a gap."""
    scores, is_refused = _scores(model, data), model.has_missing(data.numbers) & (model.encoding.missing == "reject")
    return np.where(is_refused, np.nan, scores[at] - np.delete(scores, at, axis=0).max(axis=0))


def _least_lead(model: Model, at: int, threshold: float, leads: Array, chances: Array) -> int:
    """That has the probability. Where a lead does not settle that, the one that as many rows reach."""
    if len(model.classes) > 2 or not model.has_scores:
        known, count = np.sort(leads[~np.isnan(leads)]), int((chances >= threshold).sum())
        return int(known[-count] if count else known[-1] + 1)
    low, high = -2 * model.bound, 2 * model.bound + 1
    while low < high:
        lead = (low + high) // 2
        chance = model.calibrated().probabilities(largest(np.array([[lead], [0]])[:: -1 if at else 1], True))[at, 0]
        low, high = (low, lead) if chance >= threshold else (lead + 1, high)
    return low


def _cheapest_offsets(model: Model, data: Dataset, costs: Array) -> Array:
    """The costs' logarithms, at the scale at which the model's own probabilities expect the least cost."""
    link, scores = model.calibrated(), _scores(model, data)
    steepness = link.scale + link.slope if model.has_scores else link.scale / _LEAF_UNIT
    usual = np.log(costs / costs.min()) / max(steepness, 1 / max(1, np.ptp(scores)))
    worth = np.nan_to_num(np.vstack([model.probabilities(chunk) for chunk in data.chunks(model)])) * costs

    def saved(offsets: Array) -> float:
        return float(worth[np.arange(len(worth)), (scores.T + offsets).argmax(axis=1)] @ data.weights)

    factors = [1] if link.is_plain else [1, 0.8, 0.6, 0.4, 0.2, 1.3, 1.7]
    return np.asarray(max((np.rint(factor * usual).astype(np.int64) for factor in factors), key=saved))


def _moved(model: Model, offsets: Array) -> Model:
    if isinstance(model.rule, Tree):
        return replace(model, rule=model.rule.answering((_leaf_scores(model).T + offsets).argmax(axis=1)))
    if np.abs(offsets).max() + model.bound > MAX_SUM:
        offsets = offsets - (offsets.max() + offsets.min()) // 2
    require(
        np.abs(offsets).max() + model.bound <= MAX_SUM,
        "this model's scores leave no room in 32 bits for the decision's offsets; train with --bits 8",
    )
    return replace(model, offsets=tuple(offsets.tolist()) * bool(offsets.any()))
