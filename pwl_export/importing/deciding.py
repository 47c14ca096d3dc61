"""Giving a finished model another decision, without training it again."""

from dataclasses import replace

import numpy as np

from pwl_export.errors import require
from pwl_export.evaluation.drift import Drift
from pwl_export.importing.labels import class_positions
from pwl_export.model import Frame, Model
from pwl_export.model.baseline import count_answers, with_baseline
from pwl_export.model.limits import Array
from pwl_export.train.finish.decide import Goal
from pwl_export.train.finish.thresholds import Reached
from pwl_export.train.prepare.dataset import Dataset


def decided(model: Model, goal: Goal, rows: Frame, labels: Array | None) -> tuple[Model, Reached | None]:
    """Return the model with the decision that meets the goal on these rows, in place of any that it had."""
    if goal.positive is None:
        goal = replace(goal, positive=model.positive)
    goal.check(model.classes)
    if not goal.targets:
        return replace(model, positive=goal.positive_among(model.classes)), None
    target = goal.targets[0]
    require(not model.min_margin, f"this model gives no class where it is unsure, which cannot go with `{target}`")
    require(labels is not None or not goal.least_held_rows, f"`{target}` is met on labelled rows, and there are none")
    numbers = np.vstack(list(model.chunks(rows))).astype(np.float64)
    y = np.full(len(numbers), -1) if labels is None else class_positions(model, labels)
    if labels is not None:  # a label that is no class says nothing of the decision
        numbers, y = numbers[y >= 0], y[y >= 0]
    data = Dataset(model.encoding.columns, numbers, y, model.classes, np.ones(len(y)))
    model, reached = goal.apply(model, data, None)
    if model.origin:
        model = replace(model, origin=replace(model.origin, is_moved=True))
    if not model.baseline:
        return with_baseline(model, data.chunks(model)), reached
    answers = tuple(count_answers(model, data.chunks(model)).tolist())
    are_recounted = not Drift.of(model, data.chunks(model)).is_training_data
    return replace(model, baseline=replace(model.baseline, answers=answers, are_recounted=are_recounted)), reached
