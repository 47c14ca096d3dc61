"""Reading the X, y, weights and groups that a caller gives to an estimator."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array

from pwl_export.data.frames import is_declared_categorical, typed_frame
from pwl_export.data.keys import key_of_column
from pwl_export.data.training import TrainingTable, first_dates
from pwl_export.errors import require
from pwl_export.model import Frame
from pwl_export.model.cells import as_text, is_missing
from pwl_export.model.frame import Key, as_array, column_keys
from pwl_export.model.limits import Array
from pwl_export.train.prepare.dataset import Dataset


class Table(NamedTuple):
    """Rows whose columns have their types, and the names of those that hold categories though they may be numbers."""

    rows: Frame
    categorical: list[str]


def typed_table(X: Any, categorical: Collection[str] | None = None) -> Table:
    named = set(map(str, categorical or ()))
    declared: set[str] = set()
    if keys := column_keys(X):
        rows = Frame({name: X[key] for name, key in keys.items()})
        declared = {name for name, key in keys.items() if is_declared_categorical(X[key])}
    else:
        rows = Frame({f"x{position}": values for position, values in enumerate(checked_matrix(X).T)})
    if not isinstance(X, Frame):  # which has been typed already
        rows = typed_frame(rows, named, declared)
    return Table(rows, sorted(named | declared))


def checked_matrix(X: Any) -> Array:
    matrix = as_array(X)
    has_text = matrix.dtype == object and any(isinstance(value, str) for value in matrix.flat)
    return np.asarray(check_array(matrix, dtype=None if has_text else np.float64, ensure_all_finite=False))


def checked_labels(y: Any) -> Array:
    require(y is not None, "training requires y to be passed, but the target y is None")
    labels: Array = column_or_1d(as_array(y) if np.ma.is_masked(y) else np.asarray(y), warn=True)
    require(len(labels), "there are no rows to train on")
    if labels.dtype == object:
        require(not any(map(is_missing, labels)), "y has missing labels; leave those rows out")
        require(len({isinstance(label, str) for label in labels}) == 1, "y mixes text and numbers")
        if not isinstance(labels[0], str):
            labels = np.array(labels.tolist())
        if labels.dtype == object:  # such as the intervals of pd.cut
            labels = as_text(labels)
    check_classification_targets(labels)
    return labels


def training_table(X: Any, y: Any, groups: Any, categorical: Collection[str] | None, time: str | None) -> TrainingTable:
    """Return a caller's rows as a file's are read. `time` names one of the columns."""
    labels = checked_labels(y)
    rows, categorical = typed_table(X, categorical)
    check_consistent_length(rows[rows.columns[0]], labels, groups)
    times = first_dates(rows) if time is None else key_of_column(X if column_keys(X) else rows, time, "time")
    return TrainingTable(
        features=rows,
        labels=labels,
        categorical=categorical,
        groups=None if groups is None else Key(name_of(groups), np.asarray(groups)),
        times=times,
        label=name_of(y),
    )


def name_of(column: Any) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) else ""


def weighted_dataset(table: TrainingTable, sample_weight: Any, class_weight: Any) -> tuple[Dataset, TrainingTable]:
    """Return the rows whose weight is not zero, in the form that trainers take and as a table."""
    labels = table.labels
    weights = np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
    require(weights.shape == labels.shape, f"sample_weight has shape {weights.shape}, not {labels.shape}")
    require((np.isfinite(weights) & (weights >= 0)).all(), "sample weights must be finite and not negative")
    class_weights = compute_sample_weight(class_weight, labels)
    weights = weights * class_weights
    kept = np.flatnonzero(weights)
    require(len(kept), "every sample weight is zero")
    if len(kept) < len(labels):
        table = table.take(kept)
    groups = table.groups.values if table.groups else None
    data = Dataset.of(table.features, table.labels, weights[kept], groups, table.categorical)
    return replace(data, class_weights=class_weights[kept]), table
