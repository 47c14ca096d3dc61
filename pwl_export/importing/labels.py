"""Checking what a source does not say against the rows' labels: its classes' order, missing value and categories."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import log_softmax

from pwl_export.errors import InputError, notify, require
from pwl_export.importing.ensemble import Ensemble
from pwl_export.importing.guesses import categories_refusal, likely_stand_ins, missing_value_refusal
from pwl_export.model import Frame, Label, Model
from pwl_export.model.frame import counted, listing
from pwl_export.model.labels import check_labels, find_label
from pwl_export.model.limits import Array

# In standard errors: the evidence that confirms the sorted order, that settles another, and that overturns a guess.
_CONFIRMS, _SETTLES, _OVERTURNS = 1.5, 3.0, 4.0
_MOST_ROWS, _MOST_SCORED = 5_000, 200_000
_TEMPERATURES = np.geomspace(0.25, 16, 13)
_NAME_THEM = "name them in its order with --classes (classes= in Python)"


def with_classes(model: Model, classes: Sequence[Label]) -> Model:
    """Return the model with its classes renamed, in order."""
    labels = tuple(label.item() if isinstance(label, np.generic) else label for label in classes)
    require(
        len(labels) == len(model.classes),
        f"the source has {len(model.classes)} classes, and {len(labels)} were named: {listing(labels)}",
    )
    check_labels(labels, None)
    return replace(model, classes=labels, positive=None, reject_label=None)


def ordered_by_labels(model: Model, rows: Frame, labels: Array, are_named: bool) -> Model:
    """Return the model with the classes that the labels show. `are_named` says that the user has named them."""
    require(len(set(map(type, labels.tolist()))) == 1, "the labels must be all text, all numbers or all booleans")
    distinct, y = np.unique(labels, return_inverse=True)
    names = distinct.tolist()
    places = class_positions(model, distinct)
    is_numbered = model.classes == tuple(range(len(model.classes))) and not are_named
    if is_numbered and (places < 0).any():
        return _settled(model, _leanings(model, rows), y, names)
    require(
        (places >= 0).any(),
        f"none of the labels {listing(names)} is among the source's classes, {listing(model.classes)}; {_NAME_THEM}",
    )
    if unknown := [name for name, place in zip(names, places, strict=True) if place < 0]:
        notify(f"the labels {listing(unknown)} are not among the source's classes, so their rows count as wrong")
    elif is_numbered or are_named:
        _check_order(model, rows, y, names, places)
    if is_numbered and not isinstance(names[0], str) and len(names) == len(model.classes):
        return with_classes(model, names)  # which may be booleans or floats
    return model


def class_positions(model: Model, labels: Array) -> Array:
    """Return each label's position among the model's classes, or -1."""
    classes = {label: find_label(label, model.classes) for label in set(labels.tolist())}
    positions = {label: -1 if found is None else model.classes.index(found) for label, found in classes.items()}
    return np.array([positions[label] for label in labels.tolist()], dtype=np.int64)


def spelt_as_classes(model: Model, labels: Array) -> Array:
    """Return each label as text, spelt as the model spells that class."""
    pairs = zip(class_positions(model, labels).tolist(), labels.tolist(), strict=True)
    return np.array([str(model.classes[at] if at >= 0 else label) for at, label in pairs], dtype=object)


def check_guesses_on_labels(source: str, head: Ensemble, rows: Frame, y: Array) -> None:
    """Refuse where another missing value, or other codes for the categories, explain the labels clearly better.

    `rows` are the trees' inputs, and `y` holds the positions of their classes.
    """
    guessed = [at for at in head.unnamed if at in head.levels and at in head.tests]
    kept = np.random.default_rng(0).permutation(np.flatnonzero(y >= 0))[:_MOST_ROWS]
    if not (guessed or head.is_missing_assumed) or not len(kept):
        return
    numbers = head.numbers(rows.take(kept))
    fit = _Fit(head, numbers, y[kept])
    for value in likely_stand_ins(head, numbers) if head.is_missing_assumed else ():
        gains = fit.gains(np.where(numbers == value, np.nan, numbers), np.arange(len(numbers)))
        if _evidence(gains) > _OVERTURNS:
            raise missing_value_refusal(source, value, f"the labels fit far better if {value:.10g} is missing")
    for at in guessed:
        if _evidence_for_other_codes(fit, numbers, at, len(head.levels[at])) > _OVERTURNS:
            raise categories_refusal(source, rows.columns[at], "the labels contradict the order of these rows' own")


class _Fit:
    """How well the trees explain the labels.

    The scores are first scaled to fit best, since a booster with few trees would gain from any bolder answer.
    """

    def __init__(self, head: Ensemble, numbers: Array, y: Array) -> None:
        self._head = head
        self._y = y
        scores = head.scores(numbers)
        tried = [_log_likelihoods(scale * scores, y) for scale in _TEMPERATURES]
        best = int(np.argmax(np.sum(tried, axis=1)))
        self._scale = _TEMPERATURES[best]
        self._assumed = tried[best]

    def gains(self, numbers: Array, rows: Array) -> Array:
        """Return what each of the rows gains in log-likelihood if it has these inputs instead."""
        other = _log_likelihoods(self._scale * self._head.scores(numbers), self._y[rows])
        return np.asarray(other - self._assumed[rows])


def _log_likelihoods(scores: Array, y: Array) -> Array:
    return np.asarray(log_softmax(scores, axis=1)[np.arange(len(y)), y])


def _evidence_for_other_codes(fit: _Fit, numbers: Array, at: int, levels: int) -> float:
    """Find the best codes for the levels on half of the rows, and measure their gain on the other half."""
    codes = levels + 1  # training may have had a level that the rows lack
    rows = np.flatnonzero(~np.isnan(numbers[:, at]))[: _MOST_SCORED // codes]
    recoded = np.tile(numbers[rows], (codes, 1))
    recoded[:, at] = np.arange(codes).repeat(len(rows))
    gains = fit.gains(recoded, np.tile(rows, codes)).reshape(codes, len(rows)).T
    level = numbers[rows, at].astype(np.int64)
    measured = []
    for parity in (0, 1):
        is_searched = np.arange(len(rows)) % 2 == parity
        totals = np.zeros((levels, codes))
        np.add.at(totals, level[is_searched], gains[is_searched])
        best = linear_sum_assignment(totals, maximize=True)[1]
        measured.append(gains[~is_searched, best[level[~is_searched]]])
    return _evidence(np.concatenate(measured))


def _leanings(model: Model, rows: Frame) -> Array:
    """Return how far each row leans to each class, beyond the average row, so that a rare class counts too."""
    if model.calibration:
        shares = np.nan_to_num(np.vstack([model.probabilities(chunk) for chunk in model.chunks(rows)]))
    else:
        shares = (model.predict_index(rows)[:, None] == np.arange(len(model.classes))).astype(np.float64)
    return np.asarray(shares - shares.mean(axis=0))


def _best_places(leanings: Array, y: Array) -> Array:
    """Return the class for each label, such that the rows lean most to their own."""
    totals = np.zeros((y.max() + 1, leanings.shape[1]))
    np.add.at(totals, y, leanings)
    return np.asarray(linear_sum_assignment(totals, maximize=True)[1])


def _evidence(gains: Array) -> float:
    """Return how many standard errors the sum of the gains lies above 0."""
    return float(gains.sum() / (np.sqrt((gains**2).sum()) + 1e-9))


def _settled(model: Model, leanings: Array, y: Array, names: list[Label]) -> Model:
    count = len(model.classes)
    require(
        len(names) == count,
        f"the source only numbers its {count} classes, and the rows have {counted(len(names), 'label')}, "
        f"{listing(names)}; {_NAME_THEM}",
    )
    places = _best_places(leanings, y)
    needed = _CONFIRMS if (places == np.arange(count)).all() else _SETTLES
    by_label = [leanings[y == label] for label in range(count)]
    for first, second in combinations(range(count), 2):
        kept = by_label[first][:, places[first]] - by_label[first][:, places[second]]
        also_kept = by_label[second][:, places[second]] - by_label[second][:, places[first]]
        require(
            _evidence(np.r_[kept, also_kept]) >= needed,
            f"the source only numbers its classes, and the labels do not settle which is {names[first]!r} and which "
            f"is {names[second]!r}; {_NAME_THEM}",
        )
    classes = [names[label] for label in np.argsort(places)]
    notify(f"the source only numbers its classes, and the labels show them to be {listing(classes)}")
    return with_classes(model, classes)


def _check_order(model: Model, rows: Frame, y: Array, names: list[Label], places: Array) -> None:
    if len(names) > len(model.classes):  # several spellings of one class
        return
    leanings = _leanings(model, rows)
    best = _best_places(leanings, y)
    each = np.arange(len(y))
    if _evidence(leanings[each, best[y]] - leanings[each, places[y]]) <= _OVERTURNS:
        return
    answers = model.predict_index(rows)
    right, could_be = np.mean(answers == places[y]), np.mean(answers == best[y])
    if could_be > right:
        order = [names[label] for label in np.argsort(best)]
        raise InputError(
            f"with the classes {listing(model.classes)}, the source gives only {right:.0%} of the rows their own "
            f"label, against {could_be:.0%} in the order {listing(order)}; {_NAME_THEM}"
        )
