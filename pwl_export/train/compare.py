"""Cross-validating the methods side by side."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from pwl_export.errors import InputError, notify
from pwl_export.evaluate.assessment import assess, fold_models
from pwl_export.export.c import flash_bytes
from pwl_export.model import Frame, Model
from pwl_export.model.limits import Array
from pwl_export.train.methods import METHODS
from pwl_export.train.search.progress import progress_bar

_ENOUGH_ROWS = 3_000


class Entry(NamedTuple):
    """Sizes are means over the folds."""

    method: str
    decide: str | None
    accuracy: float
    interval: tuple[float, float]
    unclassifiable: float
    planes: float
    planes_per_row: float
    flash_bytes: float


def compare_methods(
    rows: Frame, labels: Array, groups: Array | None, methods: list[str], **shared: Any
) -> Iterator[Entry]:
    """An entry for each method and each of its decisions, all on the same folds."""
    most = 1 if len(np.unique(labels)) == 2 else None  # two classes leave nothing to decide
    variants = [
        (method, decide) for method in methods for decide in getattr(METHODS[method], "decisions", [None])[:most]
    ]
    with progress_bar("Comparing", len(variants), shown=True) as bar:
        for method, decide in variants:
            bar.set_postfix_str(f"{method} {decide or ''}", refresh=False)
            estimator = METHODS[method]().set_params(**shared, **{"decide": decide} if decide else {})
            try:
                clone(estimator)._checked_dataset(rows, labels, None, groups)  # since a fold is not checked
                folds = list(fold_models(estimator, rows, labels, groups, _ENOUGH_ROWS))
            except InputError as error:
                notify(f"left out {method}: {error}")
                continue
            yield _entry(method, decide, folds, rows, labels)
            bar.update()


def _entry(method: str, decide: str | None, folds: list[tuple[Model, Array]], rows: Frame, labels: Array) -> Entry:
    found = assess(folds, rows, labels)
    strict = assess([(replace(model, min_margin=1), held) for model, held in folds], rows, labels)
    if not found or not strict:
        raise InputError("there are too few rows or groups to cross-validate")
    sizes = [
        (model.rule.plane_count, planes_per_row(model, rows.take(held)), flash_bytes(model)) for model, held in folds
    ]
    return Entry(method, decide, found.accuracy, found.interval, strict.unclassified, *np.mean(sizes, axis=0).tolist())


def planes_per_row(model: Model, rows: Frame) -> float:
    return float(np.concatenate([model.rule.work(model.rule_inputs(chunk)) for chunk in model.chunks(rows)]).mean())
