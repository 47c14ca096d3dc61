"""Ranking columns, for a model that may read only some of them."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from pwl_export.model.formulas import operands, over_inputs
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.levels import is_crowded
from pwl_export.train.prepare.scaling import Scaling

_MOST_ROWS = 5_000


def best_columns(data: Dataset, most: int | None) -> Dataset:
    """Return the rows with only their most useful columns, or all of them if `most` is None or 0.

    A derived column counts as the inputs behind it.
    """
    if not most or most >= len(data.columns):
        return data
    names = [column.name for column in data.columns]
    formulas = over_inputs(data.formulas, names[: len(names) - len(data.formulas)])
    kept, read = [], set[str]()
    for at in data.cached("ranked columns", lambda: _ranked_columns(data)):
        inputs = read.union(operands([formulas[names[at]]]) if names[at] in formulas else [names[at]])
        if len(inputs) <= most:
            kept.append(at)
            read = inputs
    return data.keeping(kept)


def _ranked_columns(data: Dataset) -> list[int]:
    """Return the columns from most to least useful.

    The weakest are dropped a few at a time and the rest judged again, so that of two twins one survives.
    """
    sample = data.sample(_MOST_ROWS, np.random.default_rng(0))
    scaling = Scaling.compact(data if is_crowded(data) else sample)  # a sample has too few rows of each level
    z = scaling.standardise(sample.numbers)
    sources = scaling.narrow.sources
    kept = np.arange(len(data.columns))
    dropped: list[int] = []
    while len(kept) > 1:
        features = np.flatnonzero(np.isin(sources, kept))
        share = 0.3 if len(features) < 300 else "sqrt"
        forest = ExtraTreesClassifier(30, max_features=share, min_samples_leaf=1 + len(z) // 500, random_state=0)
        forest.fit(z[:, features], sample.y, sample.weights)
        importances = np.bincount(sources[features], forest.feature_importances_)
        kept = kept[np.argsort(-importances[kept], kind="stable")]
        count = min(len(kept) - 1, int(len(kept) * (0.8 if len(kept) < 20 else 0.6)))
        dropped = kept[count:].tolist() + dropped
        kept = kept[:count]
    return [int(kept[0]), *dropped]
