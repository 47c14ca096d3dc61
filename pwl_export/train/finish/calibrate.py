"""Learning how far to trust a model, from the answers that its like gave to rows they never saw."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pwl_export.errors import notify
from pwl_export.model import Answers, Calibration, Model, Tree
from pwl_export.model.calibration import LEAST_BONUS
from pwl_export.model.limits import MAX_SUM, Array
from pwl_export.train.optimisers.descent import softmax
from pwl_export.train.prepare.dataset import Dataset

HeldOut = list[tuple[Model, Dataset, Dataset]]  # a model, the rows that it was trained on, and rows that it was not

_MOST_VALUES = 1_000_000  # rows times classes
_LEAST_CHANCE = 1e-5  # so that one wild row does not decide a contest
_STEEPEST = 200.0  # logits for a typical margin


class _Evidence(NamedTuple):
    """One model's, in units of its typical margin, so that they carry over to a model on another scale."""

    evidence: Array
    margin: Array
    winner: Array
    truth: Array
    weights: Array


def calibrate(model: Model, data: Dataset, held_out: HeldOut, min_confidence: float | None = None) -> Model:
    """The model with probabilities and, given `min_confidence`, abstaining below the margin that earns it.

    One whose scores are log-odds keeps its own probabilities.
    """
    if model.calibration and not min_confidence:
        return model
    answers, unit = [_answers(*fold) for fold in held_out], _typical_margin(model, data)
    least = 0 if not min_confidence else _least_margin(answers, len(model.classes), min_confidence, unit)
    if least and least > np.max(np.asarray(_decide(model, _some(data)).margin)):
        notify(f"no training row reaches a confidence of {min_confidence}, so the model will hardly ever give a class")
    link = model.calibration or _fitted(model, data, _fit(answers, True, _trusts_margin(model)))
    return replace(model, calibration=link, min_margin=max(model.min_margin, least))


def log_losses(held_out: HeldOut) -> Array:
    """Of each held-out row, by the probabilities that its model would get."""
    first = held_out[0][0]
    found = None if first.calibration else _fit([_answers(*fold) for fold in held_out], True, _trusts_margin(first))
    losses = []
    for model, trained_on, held in held_out:
        link, held = model.calibration or _fitted(model, trained_on, found or [1, 0, LEAST_BONUS]), _some(held)
        truth = _truth(model, held)
        chances = link.probabilities(_decide(model, held))[truth, np.arange(len(held))]
        losses.append(-np.log(np.maximum(chances, _LEAST_CHANCE)) * held.weights * (truth >= 0))
    return np.concatenate(losses)


def uncalibrated(model: Model, data: Dataset) -> Model:
    """With a calibration that has only its leaves' evidence."""
    leaves = None
    if not model.has_scores:
        own, data = model.rule.leaf_classes, _some(data)
        counts = np.full((len(own), len(model.classes)), 1 / len(model.classes))
        np.add.at(counts, (np.asarray(_decide(model, data).leaf), data.y), data.weights)
        leaves = np.minimum(0, np.log(counts / counts[np.arange(len(own)), own][:, None])).round(2) + 0.0
    return replace(model, calibration=Calibration(0, 0, LEAST_BONUS, leaves))


def _fitted(model: Model, data: Dataset, found: list[float]) -> Calibration:
    (scale, slope, bonus), unit = found, _typical_margin(model, data)
    scale /= unit if model.has_scores else 1
    raw = uncalibrated(model, data).calibrated()
    return replace(raw, scale=_short(scale), slope=_short(slope / unit), bonus=_short(bonus))


def _trusts_margin(model: Model) -> bool:
    """In a tree of thresholds, a row far past a threshold on risk is no safer than one just past it."""
    if not isinstance(model.rule, Tree) or model.layers:
        return True
    return any(len(set(model.encoding.sources[row != 0])) > 1 for row in model.rule.planes.weights)


def _least_margin(answers: list[_Evidence], classes: int, confidence: float, unit: float) -> int:
    """Where the chance of being right, as a logistic curve of the margin alone, reaches `confidence`."""
    _, slope, bonus = _fit(answers, with_evidence=False, with_margin=True)
    lacking = math.log(confidence / (1 - confidence) * (classes - 1)) - bonus
    return 0 if lacking <= 0 else math.ceil(min(MAX_SUM, lacking * unit / max(slope, 1e-12)))


def _typical_margin(model: Model, data: Dataset) -> float:
    return max(1.0, float(np.median(np.asarray(_decide(model, _some(data)).margin))))


def _answers(model: Model, trained_on: Dataset, held: Dataset) -> _Evidence:
    raw, unit, held = uncalibrated(model, trained_on).calibrated(), _typical_margin(model, trained_on), _some(held)
    decision, truth = _decide(model, held), _truth(model, held)
    evidence = raw.evidence(decision) / (unit if model.has_scores else 1)
    columns = (evidence, np.asarray(decision.margin) / unit, decision.winner, truth, held.weights)
    return _Evidence(*(values[..., truth >= 0] for values in columns))


def _truth(model: Model, held: Dataset) -> Array:
    """Each row's position in the model's classes, or -1."""
    positions = [model.classes.index(label) if label in model.classes else -1 for label in held.classes]
    return np.asarray(np.array(positions)[held.y])


def _some(data: Dataset) -> Dataset:
    return data.sample(max(2_000, min(50_000, _MOST_VALUES // len(data.classes))), np.random.default_rng(0))


def _decide(model: Model, data: Dataset) -> Answers:
    return Answers.concatenate(map(model.answer, data.chunks(model)))


def _fit(answers: list[_Evidence], with_evidence: bool, with_margin: bool) -> list[float]:
    """The scale, slope and bonus with the least cross-entropy, which is convex in them."""
    doubt = 1 / (2 + sum(len(one.truth) for one in answers))  # so that rows with no errors do not yield certainty
    terms, targets = [], []
    for one in answers:
        classes = np.arange(len(one.evidence))[:, None]
        is_winner = classes == one.winner
        terms.append(np.array([one.evidence * with_evidence, is_winner * one.margin * with_margin, is_winner]))
        targets.append(np.where(classes == one.truth, 1 - doubt, doubt / (len(classes) - 1)))

    def loss(parameters: Array) -> tuple[float, Array]:
        total, gradient = 0.0, np.zeros(3)
        for one, term, target in zip(answers, terms, targets, strict=True):
            logits = np.tensordot(parameters, term, 1)
            shares = softmax(logits)
            total += (logits.max(axis=0) - np.log(shares.max(axis=0)) - (target * logits).sum(axis=0)) @ one.weights
            gradient += np.tensordot(term, (shares - target) * one.weights, 2)
        return total * doubt, gradient * doubt

    bounds = [(0, _STEEPEST), (0, _STEEPEST), (LEAST_BONUS, _STEEPEST)]
    return list(minimize(loss, [1.0, float(with_margin), 0.1], jac=True, method="L-BFGS-B", bounds=bounds).x)


def _short(value: float) -> float:
    return float(f"{value:.4g}") if value > 1e-15 else 0.0
