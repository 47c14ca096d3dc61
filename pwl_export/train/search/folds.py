"""The plan of folds: which rows each model of a search trains on, and which it is scored on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pwl_export.errors import require
from pwl_export.model.limits import Array
from pwl_export.train.prepare.columns import best_columns
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.splits import Split, held_out_splits, latest_splits
from pwl_export.train.search.family import Effort

_MOST_TRAINING_ROWS = 32_000
_USUAL_HELD_ROWS, _MOST_HELD_ROWS = 8_000, 50_000
_MOST_SCORES = 1_000_000  # held-out rows times classes
_RARE = 0.15  # of two classes, one with a smaller share calls for more held-out rows


class Fold(NamedTuple):
    """Both sides are samples if the rows are many. `held_rows` has the positions of all that were held out."""

    train: Dataset
    held: Dataset
    held_rows: Array

    @staticmethod
    def of(data: Dataset, split: Split, most_held: int, max_features: int | None, rng: np.random.Generator) -> "Fold":
        train = data.take(split.train).sample(_MOST_TRAINING_ROWS, rng)
        held = data.take(split.held).sample(most_held, rng)
        # Each fold picks its own columns, since a pick that saw the held-out rows would flatter the model.
        return Fold(best_columns(train, max_features), held, split.held)


@dataclass(frozen=True)
class Plan:
    """Candidates race on the first `racing` folds, and the winner is scored on all of them."""

    folds: list[Fold]
    racing: int
    is_honest: bool  # whether the held-out rows are as new to a fold's model as the user's next rows will be

    @staticmethod
    def of(data: Dataset, effort: Effort, least_held: int, max_features: int | None, seed: int) -> "Plan":
        """Take as many folds as hold out the rows that the effort asks for, and at least `least_held`."""
        if data.times is None:
            splits = held_out_splits(data.y, data.groups, seed)
        else:
            splits = latest_splits(data.y, data.times, data.groups, seed)
            require(splits, "`time` needs rows of at least two classes, and other rows that are later than those")
        is_honest = bool(splits)
        everything = np.arange(len(data))
        splits = splits or held_out_splits(data.y, None, seed) or [Split(everything, everything)]

        rarity = _rarity(data.y)
        scoring_rows = max(least_held, round(effort.scoring_rows * rarity))
        most_held = min(max(scoring_rows, _USUAL_HELD_ROWS), _MOST_HELD_ROWS, _MOST_SCORES // len(data.classes))
        rng = np.random.default_rng(seed)
        racing = len(splits)
        if data.times is None:  # one stretch of time is never enough, however many rows it has
            racing = len(enough_splits(splits, effort.racing_rows * rarity))
            splits = enough_splits(splits, scoring_rows)
        folds = [Fold.of(data, split, most_held, max_features, rng) for split in splits]
        return Plan(folds, racing, is_honest)


def enough_splits(splits: list[Split], rows: float) -> list[Split]:
    """Return the first splits that hold out this many rows between them, or all of them."""
    held = np.cumsum([len(split.held) for split in splits])
    return splits[: 1 + int(np.searchsorted(held, rows))]


def _rarity(y: Array) -> float:
    shares = np.bincount(y) / len(y)
    return max(1.0, _RARE / float(shares.min())) if len(shares) == 2 else 1.0
