"""Learning how far to trust a model, from the scores that models like it gave to rows that they never saw."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pwl_export.errors import notify
from pwl_export.model import Answers, Calibration, Model, Tree
from pwl_export.model.calibration import LEAST_BONUS, LOWEST_LOGIT
from pwl_export.model.limits import MAX_SUM, Array
from pwl_export.train.prepare.dataset import Dataset

_MOST_VALUES = 1_000_000  # rows times classes
_ROWS_FOR_MARGIN = 2_000
_STEEPEST = 200.0  # logits for a typical margin
_RESCALING = 0.05, 2.0  # the bounds on the factor by which later rows may scale log-odds


class Link(NamedTuple):
    """The parameters of a `Calibration`, for scores that are in units of their model's typical margin."""

    scale: float = 1.0
    slope: float = 0.0
    bonus: float = 0.0


@dataclass(frozen=True)
class Scores:
    """One model's answers to some rows, in units that carry over to a model on another scale."""

    evidence: Array  # shape (classes, rows), and 0 for the winner
    margin: Array
    winner: Array
    truth: Array  # a position in the model's classes, or -1 for a class that it lacks
    weights: Array
    has_own_link: bool  # whether the evidence is log-odds already
    is_later: bool  # whether the rows are later than all that the model trained on
    trusts_margin: bool
    training_error: float

    @staticmethod
    def of(model: Model, trained_on: Dataset, held: Dataset) -> "Scores":
        answers = _answers(model, held)
        unit, training_error = _margin_and_error(model, trained_on)
        if model.calibration:
            evidence = model.calibration.evidence(answers) * model.calibration.scale
        else:
            evidence = leaf_calibration(model, trained_on).evidence(answers) / (unit if model.has_scores else 1)
        return Scores(
            evidence=evidence,
            margin=np.asarray(answers.margin) / unit,
            winner=answers.winner,
            truth=held.positions_in(model.classes),
            weights=held.weights,
            has_own_link=model.calibration is not None,
            is_later=held.times is not None,
            trusts_margin=_trusts_margin(model),
            training_error=training_error,
        )

    @property
    def distinct_rows(self) -> int:
        """How many different probabilities the rows can get."""
        return int(np.unique(np.vstack([self.evidence, self.margin * self.trusts_margin]), axis=1).shape[1])

    def log_probabilities(self, link: Link) -> Array:
        logits = link.scale * self.evidence - (link.slope * self.margin + link.bonus)
        logits[self.winner, np.arange(len(self.winner))] = 0
        return np.asarray(logits - np.log(np.exp(logits.clip(LOWEST_LOGIT)).sum(axis=0)))

    def probabilities(self, link: Link) -> Array:
        return np.asarray(np.exp(self.log_probabilities(link).clip(LOWEST_LOGIT)))

    def of_truth(self, probabilities: Array) -> Array:
        """Return the probability of each row's true class."""
        return np.asarray(probabilities[self.truth, np.arange(len(self.truth))] * (self.truth >= 0))


def calibrate(
    model: Model, data: Dataset, held_out: list[Scores] | None = None, min_confidence: float | None = None
) -> Model:
    """Give probabilities to a model that was trained on `data`.

    Scores that are log-odds already stay so, but are scaled to suit held-out rows that came later. With
    `min_confidence`, it abstains below the margin that earns it. With no held-out scores, its own are used.
    """
    if model.calibration and held_out and held_out[0].is_later:
        scale = _short(model.calibration.scale * fit_link(held_out).scale)
        model = replace(model, calibration=replace(model.calibration, scale=scale))
    if model.calibration and not min_confidence:
        return model
    held_out = held_out or [Scores.of(model, data, _sample(data))]
    unit, _ = _margin_and_error(model, data)
    if min_confidence:
        least = _least_margin(held_out, len(model.classes), min_confidence, unit)
        if least > np.max(np.asarray(_answers(model, _sample(data)).margin)):
            notify(f"no training row reaches a confidence of {min_confidence}, so the model hardly ever gives a class")
        model = replace(model, min_margin=max(model.min_margin, least))
    if model.calibration:
        return model
    link = _least_cross_entropy(held_out, with_evidence=True, with_margin=_trusts_margin(model))
    calibration = replace(
        leaf_calibration(model, data),
        scale=_short(link.scale / unit if model.has_scores else link.scale),
        slope=_short(link.slope / unit),
        bonus=_short(link.bonus),
    )
    return replace(model, calibration=calibration)


def fit_link(held_out: list[Scores]) -> Link:
    """Return the link that models with these scores would get."""
    if not held_out[0].has_own_link:
        return _least_cross_entropy(held_out, with_evidence=True, with_margin=held_out[0].trusts_margin)
    if held_out[0].is_later:
        link = _least_cross_entropy(held_out, with_evidence=True, with_margin=False, most_bonus=LEAST_BONUS)
        return Link(scale=float(np.clip(link.scale, *_RESCALING)))
    return Link()


def leaf_calibration(model: Model, data: Dataset) -> Calibration:
    """Return a calibration that has no link yet. For a tree, it has each leaf's evidence from these rows."""
    if model.has_scores:
        return Calibration(0, 0, LEAST_BONUS)
    leaf_classes = model.rule.leaf_classes
    data = _sample(data)
    counts = np.full((len(leaf_classes), len(model.classes)), 1 / len(model.classes))
    np.add.at(counts, (np.asarray(_answers(model, data).leaf), data.y), data.weights)
    of_own_class = counts[np.arange(len(leaf_classes)), leaf_classes]
    evidence = np.minimum(0, np.log(counts / of_own_class[:, None])).round(2)
    return Calibration(0, 0, LEAST_BONUS, evidence + 0.0)  # the sum turns -0.0 into 0.0


def _trusts_margin(model: Model) -> bool:
    """Return False for a tree of thresholds, where a row far past a threshold is no safer than one just past it."""
    if not isinstance(model.rule, Tree) or model.layers:
        return True
    return any(len(set(model.encoding.sources[row != 0])) > 1 for row in model.rule.planes.weights)


def _least_margin(held_out: list[Scores], classes: int, confidence: float, unit: float) -> int:
    """Return where the probability of being right, as a logistic curve of the margin alone, reaches `confidence`."""
    link = _least_cross_entropy(held_out, with_evidence=False, with_margin=True)
    lacking = math.log(confidence / (1 - confidence) * (classes - 1)) - link.bonus
    return 0 if lacking <= 0 else math.ceil(min(MAX_SUM, lacking * unit / max(link.slope, 1e-12)))


def _least_cross_entropy(
    held_out: list[Scores], with_evidence: bool, with_margin: bool, most_bonus: float = _STEEPEST
) -> Link:
    """Fit the link. The cross-entropy is convex in its parameters."""
    smoothing = 1 / (2 + sum(len(scores.truth) for scores in held_out))  # so that no errors do not yield certainty
    targets = []
    for scores in held_out:
        classes = len(scores.evidence)
        is_true = np.arange(classes)[:, None] == scores.truth
        weights = scores.weights * (scores.truth >= 0)
        targets.append(np.where(is_true, 1 - smoothing, smoothing / (classes - 1)) * weights)

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        loss = 0.0
        gradient = np.zeros(3)
        for scores, target in zip(held_out, targets, strict=True):
            logs = scores.log_probabilities(Link(*parameters))
            errors = np.exp(logs.clip(LOWEST_LOGIT)) * target.sum(axis=0) - target
            of_winner = errors[scores.winner, np.arange(len(scores.winner))]
            loss -= np.vdot(target, logs)
            gradient += [np.vdot(errors, scores.evidence), of_winner @ scores.margin, of_winner.sum()]
        return loss * smoothing, gradient * smoothing

    start = [float(with_evidence), float(with_margin), 0.1]
    bounds = [(0, _STEEPEST * with_evidence), (0, _STEEPEST * with_margin), (LEAST_BONUS, most_bonus)]
    return Link(*minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x)


def _margin_and_error(model: Model, data: Dataset) -> tuple[float, float]:
    """Return the model's typical margin on its training rows, and the share of them that it gets wrong."""
    data = data.sample(_ROWS_FOR_MARGIN, np.random.default_rng(0))
    answers = _answers(model, data)
    margin = max(1.0, float(np.median(np.asarray(answers.margin))))
    return margin, float(np.average(answers.winner != data.y, weights=data.weights))


def _sample(data: Dataset) -> Dataset:
    most = np.clip(_MOST_VALUES // len(data.classes), 2_000, 50_000)
    return data.sample(int(most), np.random.default_rng(0))


def _answers(model: Model, data: Dataset) -> Answers:
    return Answers.concatenate(map(model.answer, data.chunks(model)))


def _short(value: float) -> float:
    return float(f"{value:.4g}") if value > 1e-15 else 0.0
