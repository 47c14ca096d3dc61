"""Cross-validating the methods side by side."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pwl_export.data import TrainingTable
from pwl_export.errors import InputError, notify, require
from pwl_export.export.c import flash_bytes
from pwl_export.train.estimate import estimate, fold_tests
from pwl_export.train.estimator import PlaneClassifier, derived_dataset
from pwl_export.train.estimators import estimator_for
from pwl_export.train.families import find_family
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.groups import with_groups
from pwl_export.train.prepare.splits import held_out_splits
from pwl_export.train.search.progress import progress_bar
from pwl_export.train.training import train


class Entry(NamedTuple):
    """The shares are those of held-out rows, and the sizes are those of the model of all the rows."""

    method: str
    decide: str | None
    accuracy: float
    interval: tuple[float, float]
    unclassifiable: float
    planes: float
    planes_per_row: float
    flash_bytes: float


def compare_methods(table: TrainingTable, methods: list[str], **shared: Any) -> Iterator[Entry]:
    """Yield an entry for each method and each of its decisions, all on the same folds."""
    data, table = derived_dataset(table, shared.get("derive"), None, shared.get("class_weight"))
    data, _ = with_groups(data, table)
    require(held_out_splits(data.y, data.groups, 0), "there are too few rows or groups to cross-validate")
    variants = []
    for method in methods:
        decisions = getattr(find_family(method), "decisions", [None]) if method != "auto" else [None]
        if len(data.classes) == 2:  # there is nothing to decide
            decisions = decisions[:1]
        variants += [(method, decide) for decide in decisions]
    with progress_bar("Comparing", len(variants), shown=True) as bar:
        for method, decide in variants:
            bar.set_postfix_str(f"{method} {decide or ''}", refresh=False)
            estimator = estimator_for(method).set_params(**shared)
            if decide:
                estimator.set_params(decide=decide)
            try:
                yield _entry(method, decide, estimator, data)
            except InputError as error:
                notify(f"left out {method}: {error}")
            bar.update()


def _entry(method: str, decide: str | None, estimator: PlaneClassifier, data: Dataset) -> Entry:
    trained = train(data, *estimator.search_space(data), estimator)
    assessment = estimate(trained, data, "")
    if assessment is None:
        raise InputError("it could not be trained without some of the rows")
    ties = [data.take(rows).predictions(replace(model, min_margin=1)) < 0 for model, rows in fold_tests(trained)]
    model = trained.model
    work = [model.rule.work(model.rule_inputs(chunk)) for chunk in data.chunks(model)]
    return Entry(
        method=method,
        decide=decide,
        accuracy=assessment.accuracy,
        interval=assessment.interval,
        unclassifiable=float(np.concatenate(ties).mean()),
        planes=model.rule.plane_count,
        planes_per_row=float(np.concatenate(work).mean()),
        flash_bytes=flash_bytes(model),
    )
