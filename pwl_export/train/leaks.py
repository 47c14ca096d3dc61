"""What a training gives without the columns that nearly give its label away."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sklearn.base import clone

from pwl_export.data import TrainingTable
from pwl_export.errors import InputError, silenced_notes
from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.leaks import Leak
from pwl_export.model import Model
from pwl_export.train.estimator import PlaneClassifier


def leak_of(
    fitted: PlaneClassifier, table: TrainingTable, assess: Callable[[Model], Assessment] | None = None
) -> Leak | None:
    """Train again without any such columns. `assess` measures that model, in place of its own estimate."""
    learned = set(fitted.model_.encoding.names).difference(table.hidden)
    if not fitted.leaks_ or learned == set(fitted.leaks_):  # where every column tells, the task is merely easy
        return None
    estimator: Any = clone(fitted)
    try:
        with silenced_notes():
            estimator.fit_table(replace(table, hidden=(*table.hidden, *fitted.leaks_)))
            return Leak(fitted.leaks_, assess(estimator.model_) if assess else estimator.estimate_)
    except InputError:  # such as a precision that only the leak could reach
        return Leak(fitted.leaks_, None)
