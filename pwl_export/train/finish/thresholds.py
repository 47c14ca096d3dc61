"""The recall and precision that each threshold on one class would give on held-out rows.

A row's *lead* is the class's score less the best other's. Each fold's model has a scale of its own, so thresholds carry
over between models by their *place*: the share of a model's training rows that lead by more.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import notify, require
from pwl_export.evaluation.intervals import spread_between
from pwl_export.model import Answers, Calibration, Label, Model
from pwl_export.model.limits import Array
from pwl_export.train.finish.calibrate import leaf_calibration
from pwl_export.train.prepare.dataset import Dataset

LEAF_UNIT = 1_000  # whole points to a unit of a leaf's evidence
_FEWEST_FLAGGED = 10  # a precision among fewer rows is luck
_PERIODS = 9  # into which the latest rows are cut, to see how much a figure moves over time
_NEVER = 2  # the place of a row that gets no class, which is beyond every threshold


@dataclass(frozen=True)
class Reached:
    """For one class: the least probability that gets it, and what that gave on `rows` rows."""

    label: Label
    threshold: float
    recall: float = 0.0
    precision: float = 0.0
    flagged: float = 0.0
    rows: int = 0
    own_rows: int = 0  # of that class
    is_held_out: bool = False


class Places(NamedTuple):
    """The place of each row, whether it is of the class, and how many real rows it stands for."""

    label: Label
    places: Array
    is_own: Array
    counts: Array
    is_held_out: bool
    periods: Array | None  # of each row, if the folds are stretches of time

    @staticmethod
    def of(label: Label, folds: list[tuple[Model, Dataset, Dataset]], is_held_out: bool) -> "Places":
        """Each fold is a model that knows the class, its training rows, and the rows to place."""
        parts = []
        for model, trained_on, held in folds:
            if not (model.has_scores or model.calibration):
                model = replace(model, calibration=leaf_calibration(model, trained_on))
            position = model.classes.index(label)
            falling, shares = _ranked(leads(model, trained_on, position), trained_on)
            held_leads = leads(model, held, position)
            above = np.r_[0, shares]
            first = above[np.searchsorted(-falling, -held_leads, "left")]
            last = above[np.searchsorted(-falling, -held_leads, "right")]
            is_own = held.positions_in(model.classes) == position
            # Scores tie for the same rows in every fold, but each fold's tree has leaves of its own.
            fractions = 0.5 if model.has_scores else _fractions_among_ties(held_leads, is_own)
            spread = first + (last - first) * fractions
            parts.append([np.where(np.isnan(held_leads), _NEVER, spread), is_own, held.counts])
        places, is_own, counts = np.hstack(parts)
        periods = None
        if all(held.times is not None for _, _, held in folds):
            times = np.concatenate([np.asarray(held.times) for _, _, held in folds])
            periods = np.searchsorted(np.sort(times), times) * _PERIODS // len(times)
        return Places(label, places, is_own, counts, is_held_out, periods)


class Curve:
    """What flagging the rows down to each of a model's leads on its training rows would do to the placed rows."""

    def __init__(self, own_leads: Array, data: Dataset, placed: Places) -> None:
        self._placed = placed
        self._leads, shares = _ranked(own_leads, data)
        self._step_of_row = np.searchsorted(shares, placed.places - 1e-9)

        def running_total(weights: Array | None) -> Array:
            return np.bincount(self._step_of_row, weights, len(shares))[: len(shares)].cumsum()

        found = running_total(placed.is_own * placed.counts)
        flagged = running_total(placed.counts)
        self._sizes = running_total(None)
        self._recalls = found / (placed.is_own @ placed.counts)
        self._precisions = found / np.maximum(flagged, 1e-30)
        self._flagged = flagged / placed.counts.sum()

    def lead_for_recall(self, recall: float) -> int:
        require(
            self._recalls[-1] >= recall - 1e-9,
            f"no threshold reaches a recall of {100 * recall:g}% for {self._placed.label!r}, since rows with missing "
            f"values get no class; the best is {self._recalls[-1]:.1%}",
        )
        is_flagged = self._step_of_row <= np.argmax(self._recalls >= recall - 1e-9)
        recall = self._with_room(recall, self._recalls[-1], is_flagged, among=self._placed.is_own > 0)
        return int(self._leads[np.argmax(self._recalls >= recall - 1e-9)])

    def lead_for_precision(self, precision: Any) -> int:
        is_sound = self._sizes >= min(_FEWEST_FLAGGED, self._sizes[np.argmax(self._recalls >= 0.5)])
        best = np.argmax(self._precisions * is_sound)
        require(
            self._precisions[best] >= precision - 1e-9,
            f"no threshold reaches a precision of {100 * precision:g}% for {self._placed.label!r} on held-out rows; "
            f"the best is {self._precisions[best]:.1%}, at a recall of {self._recalls[best]:.1%}",
        )

        def step_for(least: float) -> np.intp:
            return np.argmax(self._recalls * is_sound * (self._precisions >= least - 1e-9))

        is_flagged = self._step_of_row <= step_for(precision)
        precision = self._with_room(precision, self._precisions[best], self._placed.is_own, among=is_flagged)
        return int(self._leads[step_for(precision)])

    def _with_room(self, target: float, best: float, is_hit: Array, among: Array) -> float:
        """Raise a target by how much its figure differs between periods, so that most periods to come meet it."""
        if self._placed.periods is None:
            return target
        spread = spread_between(is_hit[among].astype(np.float64), self._placed.periods[among])
        raised = float(target + min(spread, (best - target) / 4))
        if raised - target > 0.01:
            notify(f"aimed at {raised:.0%} rather than {100 * target:g}%, since that figure differs between periods")
        return raised

    def reached(self, least: int, threshold: float) -> Reached:
        steps = int((self._leads >= least).sum())
        return Reached(
            label=self._placed.label,
            threshold=threshold,
            recall=float(np.r_[0, self._recalls][steps]),
            precision=float(np.r_[0, self._precisions][steps]),
            flagged=float(np.r_[0, self._flagged][steps]),
            rows=len(self._placed.places),
            own_rows=int(self._placed.is_own.sum()),
            is_held_out=self._placed.is_held_out,
        )


def leaf_scores(calibration: Calibration) -> Array:
    """Return the evidence of a tree's leaves as whole numbers, shape (classes, leaves)."""
    return np.asarray(np.rint(LEAF_UNIT * np.asarray(calibration.leaves).T), np.int64)


def whole_scores(model: Model, data: Dataset) -> Array:
    """Return whole numbers, shape (classes, rows). A tree's are its leaves' evidence."""
    answers = Answers.concatenate(model.answer(chunk, with_margin=False) for chunk in data.chunks(model))
    if model.has_scores:
        return np.asarray(answers.scores, np.int64)
    return leaf_scores(model.calibrated())[:, answers.leaf]


def leads(model: Model, data: Dataset, position: int) -> Array:
    """Return the class's lead in each row, or NaN for a row that is refused for a missing value."""
    scores = whole_scores(model, data)
    is_refused = model.has_missing(data.numbers) & (model.encoding.missing == "reject")
    return np.where(is_refused, np.nan, scores[position] - np.delete(scores, position, axis=0).max(axis=0))


def _fractions_among_ties(held_leads: Array, is_own: Array) -> Array:
    """Return fractions that spread the rows of each lead evenly from 0 to 1, those of the class apart from the rest.

    The rows of a leaf cover a range of places. Another tree's threshold may fall inside that range, and must then get
    credit for only that part of them.
    """
    _, tie, sizes = np.unique(2 * held_leads + is_own, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(tie, kind="stable"))
    rows_before = np.cumsum(sizes) - sizes
    return np.asarray((rank - rows_before[tie] + 0.5) / sizes[tie])


def _ranked(own_leads: Array, data: Dataset) -> tuple[Array, Array]:
    """Return the distinct leads from the highest down, and the share of the rows that reach each."""
    is_known = ~np.isnan(own_leads)
    require(is_known.any(), "every row has a missing value and gets no class, so there is no decision to make")
    negated, step_of_row = np.unique(-own_leads[is_known], return_inverse=True)
    weights = data.weights[is_known]
    return -negated, np.bincount(step_of_row, weights).cumsum() / weights.sum()
