"""How much a model leans on each of its columns, by shuffling one column at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pwl_export.evaluation.assessment import Assessment, Predictions
from pwl_export.model import Model
from pwl_export.model.limits import Array

_FEWEST_ROWS, _MOST_ROWS = 100, 2_000
_ROWS_IN_ALL = 30_000  # that are scored, over all the columns
_MOST_COLUMNS = 300


class Importance(NamedTuple):
    """What shuffling a column does. A figure is None where it needs probabilities or labels that there are not."""

    name: str
    changed: float  # the share of the rows whose class changes
    moved: float | None  # the mean change in a row's probabilities, as half the sum over the classes
    auc_lost: float | None


def importances(model: Model, numbers: Array, labels: Array | None) -> list[Importance]:
    """Return the importance of each column that is read, with the largest first, from a sample of these rows."""
    used = model.used_columns
    if len(used) > _MOST_COLUMNS:
        return []
    count = int(np.clip(_ROWS_IN_ALL // len(used), _FEWEST_ROWS, _MOST_ROWS))
    rows = np.random.default_rng(0).permutation(len(numbers))[:count]
    truth = np.full(len(rows), "") if labels is None else labels[rows]
    variants = [numbers[rows], *(shuffled(numbers[rows], [at]) for at in used)]
    # All are scored at once, since a forest takes nearly as long for a few rows as for many.
    scored = Predictions.of(model, in_chunks(model, np.vstack(variants)), np.tile(truth, len(variants)))
    whole, *others = (scored.take(part) for part in np.split(np.arange(len(scored.truth)), len(variants)))
    found = [_importance(model.encoding.names[at], whole, other) for at, other in zip(used, others, strict=True)]
    return sorted(found, key=lambda one: -(one.changed if one.moved is None else one.moved))


def shuffled(numbers: Array, columns: Sequence[int]) -> Array:
    """Return the rows with the values of these columns dealt out at random."""
    numbers = numbers.copy()
    order = np.random.default_rng(1).permutation(len(numbers))
    numbers[:, columns] = numbers[order][:, columns]
    return numbers


def in_chunks(model: Model, numbers: Array) -> list[Array]:
    return [numbers[start : start + model.chunk_rows] for start in range(0, len(numbers), model.chunk_rows)]


def _importance(name: str, whole: Predictions, without: Predictions) -> Importance:
    changed = float(np.mean(whole.answers != without.answers))
    if not whole.probabilities:
        return Importance(name, changed, None, None)
    moves = [np.abs(values - without.probabilities[label]) for label, values in whole.probabilities.items()]
    before, after = (Assessment("", Predictions.joined([one]), "") for one in (whole, without))
    auc_lost = before.auc - after.auc if before.rankings and after.rankings else None
    return Importance(name, changed, float(np.nan_to_num(moves).sum(axis=0).mean() / 2), auc_lost)
