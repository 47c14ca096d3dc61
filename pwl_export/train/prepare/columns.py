"""Ranking columns, for a model that may read only some of them."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.levels import is_crowded
from pwl_export.train.prepare.scaling import Scaling


def best_columns(data: Dataset, most: int | None, seed: int) -> Dataset:
    return data.keeping(rank_columns(data, seed)[:most]) if most and most < len(data.columns) else data


def rank_columns(data: Dataset, seed: int) -> list[int]:
    """The columns from most to least useful.

    The weakest are dropped a few at a time and the rest judged again, so that of two twins one survives.
    """
    whole, data = data, data.sample(5_000, np.random.default_rng(seed))
    scaling = Scaling.compact(whole if is_crowded(whole) else data)  # a sample has too few rows of each level
    z, source = scaling.standardise(data.numbers), scaling.narrow.sources
    kept, dropped = np.arange(len(data.columns)), list[int]()
    while len(kept) > 1:
        features = np.flatnonzero(np.isin(source, kept))
        forest = ExtraTreesClassifier(
            30,
            max_features=0.3 if len(features) < 300 else "sqrt",
            min_samples_leaf=1 + len(z) // 500,
            random_state=seed,
        )
        importances = forest.fit(z[:, features], data.y, data.weights).feature_importances_
        kept = kept[np.argsort(-np.bincount(source[features], importances)[kept], kind="stable")]
        count = min(len(kept) - 1, int(len(kept) * (0.8 if len(kept) < 20 else 0.6)))
        kept, dropped = kept[:count], kept[count:].tolist() + dropped
    return [int(kept[0]), *dropped]
