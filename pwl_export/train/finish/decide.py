"""What the user wants of the decision: a threshold, a recall, a precision, or the least cost of mistakes.

Each becomes integer offsets on the scores or, in a tree, new classes for its leaves. So it is exact on every target.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from pwl_export.errors import require
from pwl_export.model import Calibration, Label, Model, Tree
from pwl_export.model.decision import largest
from pwl_export.model.frame import listing
from pwl_export.model.labels import find_label
from pwl_export.model.limits import MAX_SUM, Array
from pwl_export.train.finish.thresholds import LEAF_UNIT, Curve, Places, Reached, leads, leaf_scores, whole_scores
from pwl_export.train.prepare.dataset import Dataset

_ENOUGH_ROWS = 15_000  # held out, for a recall or a precision to hold on new rows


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
    def least_held_rows(self) -> int:
        return 0 if self.recall is None and self.precision is None else _ENOUGH_ROWS

    def positive_among(self, classes: tuple[Label, ...]) -> Label | None:
        return None if self.positive is None else find_label(self.positive, classes)

    def check(self, classes: tuple[Label, ...]) -> None:
        require(len(self.targets) < 2, f"give only one of {' and '.join(self.targets)}, since each sets the decision")
        require(isinstance(self.miss_cost, Mapping | None), "miss_cost must be a dict from labels to costs")
        for label in [*(self.miss_cost or ()), self.positive]:
            is_known = label is None or find_label(label, classes) is not None
            require(is_known, f"there is no class {label!r}, only {listing(classes)}")
        for label, cost in (self.miss_cost or {}).items():
            is_cost = label is not None and isinstance(cost, Real) and 1e-9 <= float(cost) <= 1e9
            require(is_cost, f"the cost of missing {label!r} must be a number above 0, not {cost!r}")
        for name in set(self.targets) - {"miss_cost"}:
            share = getattr(self, name)
            is_share = isinstance(share, Real) and 0 < float(share) <= 1 and self.threshold != 1
            require(is_share, f"{name} must be a share between 0 and 1, such as 0.8, not {share!r}")
            require(self.positive is not None, f"a {name} is about one class; name it with `positive`")

    def flagged_class(self, classes: tuple[Label, ...]) -> Label | None:
        """Return the class that is given from a threshold up, if that is how the goal is met."""
        if not self.targets or (self.miss_cost is not None and len(classes) > 2):
            return None
        if self.positive is None:
            return classes[int(self._costs(classes).argmax())]
        return self.positive_among(classes)

    def apply(self, model: Model, data: Dataset, held_out: Places | None) -> tuple[Model, Reached | None]:
        """Move the decision of a model that was trained on `data`. `held_out` is about the flagged class."""
        model = replace(model, positive=self.positive_among(model.classes))
        if not self.targets or (self.positive is not None and model.positive is None):  # a fold may lack the class
            return model, None
        model = _ready_for_offsets(replace(model, offsets=()))
        costs = self._costs(model.classes)
        label = self.flagged_class(model.classes)
        if label is None:
            return _with_offsets(model, _cheapest_offsets(model, data, costs)), None

        flagged = model.classes.index(label)
        own_leads = leads(model, data, flagged)
        probabilities = np.concatenate([model.probabilities(chunk)[:, flagged] for chunk in data.chunks(model)])
        curve = None
        if held_out or (data.y == flagged).any():
            curve = Curve(own_leads, data, held_out or Places.of(label, [(model, data, data)], is_held_out=False))
        if self.least_held_rows:
            require(curve, f"a {self.targets[0]} needs labelled rows, and some of the class {label!r}")
            assert curve
            least = curve.lead_for_recall(self.recall) if self.recall else curve.lead_for_precision(self.precision)
            threshold = float(probabilities[own_leads >= least].min())
        else:
            threshold = self.threshold or float(1 - costs[flagged] / costs.sum())
            least = _least_lead(model, flagged, threshold, own_leads, probabilities)
        offsets = np.zeros(len(costs), dtype=np.int64)
        offsets[flagged] = 1 - least if flagged else -least  # a tie goes to the earlier class
        return _with_offsets(model, offsets), curve.reached(least, threshold) if curve else Reached(label, threshold)

    def _costs(self, classes: tuple[Label, ...]) -> Array:
        given = {find_label(label, classes): cost for label, cost in (self.miss_cost or {}).items()}
        return np.array([given.get(label, 1) for label in classes], dtype=np.float64)


def favouring(model: Model, index: int, offset: float) -> Model:
    """Return the model with this added to the score of the class at this index, as far as 32 bits have room."""
    model = _ready_for_offsets(model)
    room = MAX_SUM - model.bound if model.has_scores else MAX_SUM // 2
    offsets = np.zeros(len(model.classes), dtype=np.int64)
    offsets[index] = round(np.clip(offset, -room, room))
    return _with_offsets(model, offsets)


def _ready_for_offsets(model: Model) -> Model:
    """Take the winner's bonus out of a tree's probabilities, since its leaves will change their classes."""
    if not isinstance(model.rule, Tree):
        return model
    return replace(model, calibration=Calibration.softmax(1, model.calibrated().leaves))


def _least_lead(model: Model, flagged: int, threshold: float, own_leads: Array, probabilities: Array) -> int:
    """Return the least lead that has this probability or, where a lead does not settle that, as many rows above it."""
    if len(model.classes) > 2 or not model.has_scores:
        known = np.sort(own_leads[~np.isnan(own_leads)])
        count = int((probabilities >= threshold).sum())
        return int(known[-count] if count else known[-1] + 1)
    if model.calibrated().link not in ("calibrated", "softmax", "curve"):  # these go by the scores, and not their lead
        is_known = ~np.isnan(own_leads + probabilities)
        known, first = np.unique(own_leads[is_known], return_index=True)
        rising = np.maximum.accumulate(probabilities[is_known][first])
        return math.ceil(float(np.interp(threshold, rising, known, right=known[-1] + 1)))
    low, high = -2 * model.bound, 2 * model.bound + 1
    scores = np.zeros((2, 1), dtype=np.int64)
    while low < high:
        scores[flagged] = middle = (low + high) // 2
        if model.calibrated().probabilities(largest(scores, True))[flagged, 0] >= threshold:
            high = middle
        else:
            low = middle + 1
    return low


def _cheapest_offsets(model: Model, data: Dataset, costs: Array) -> Array:
    """Return the costs' logarithms, at the scale at which the model's own probabilities expect the least cost."""
    link = model.calibrated()
    scores = whole_scores(model, data)
    steepness = link.scale + link.slope if model.has_scores else link.scale / LEAF_UNIT
    usual = np.log(costs / costs.min()) / max(steepness, 1 / max(1, np.ptp(scores)))
    worth = np.nan_to_num(np.vstack([model.probabilities(chunk) for chunk in data.chunks(model)])) * costs

    def saved(offsets: Array) -> float:
        answers = (scores.T + offsets).argmax(axis=1)
        return float(worth[np.arange(len(worth)), answers] @ data.weights)

    factors = [1] if link.is_plain else [1, 0.8, 0.6, 0.4, 0.2, 1.3, 1.7]
    return np.asarray(max((np.rint(factor * usual).astype(np.int64) for factor in factors), key=saved))


def _with_offsets(model: Model, offsets: Array) -> Model:
    if isinstance(model.rule, Tree):
        leaf_classes = (leaf_scores(model.calibrated()).T + offsets).argmax(axis=1)
        return replace(model, rule=model.rule.answering(leaf_classes))
    if np.abs(offsets).max() + model.bound > MAX_SUM:
        offsets = offsets - (offsets.max() + offsets.min()) // 2
    require(
        np.abs(offsets).max() + model.bound <= MAX_SUM,
        "this model's scores leave no room in 32 bits for a decision; train with `bits` set to 8, or import again",
    )
    return replace(model, offsets=tuple(offsets.tolist()) if offsets.any() else ())
