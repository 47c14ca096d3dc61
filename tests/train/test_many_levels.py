"""Categories with too many levels to train on as dense indicators."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from models import assert_exact

from pwl_export import AllAtOnceClassifier, PairwiseClassifier, PrototypeClassifier
from pwl_export.errors import Notice
from pwl_export.model import Frame
from pwl_export.train.optimisers.trees.sparse import GrownTree
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.levels import Grouping
from pwl_export.verify.probes import probe_rows

pytestmark = pytest.mark.filterwarnings("ignore:the categories are too many")

RNG = np.random.default_rng(0)
CODES, EFFECTS = RNG.integers(200, size=(3, 6_000)), RNG.normal(size=(3, 200))
ROWS = Frame({name: np.char.add("v", codes.astype(str)) for name, codes in zip("abc", CODES, strict=True)})
TRAIN, TEST = slice(5_000), slice(5_000, None)
BY_ONE, BY_TWO = CODES[1] % 3, EFFECTS[0, CODES[0]] + EFFECTS[2, CODES[2]] > 0


def dataset(rows, y):
    return Dataset.of(rows.take(TRAIN), y[TRAIN], np.ones(5_000), None, ())


def fitted(estimator, y, rows=ROWS):
    model = estimator.fit(rows.take(TRAIN), y[TRAIN]).model_
    return model, estimator.score(rows.take(TEST), y[TEST])


@pytest.mark.parametrize(
    ("estimator", "y", "columns", "least"),
    [
        (PairwiseClassifier(C=1, bits=16), BY_ONE, [1], 0.999),
        (AllAtOnceClassifier(C=1, max_features=1), BY_ONE, [1], 0.999),
        (AllAtOnceClassifier(C=1), CODES[1] % 40, [1], 0.999),
        (AllAtOnceClassifier(C=1), BY_TWO, [0, 2], 0.92),
        (PrototypeClassifier(planes=2, bits=16), BY_TWO, [0, 2], 0.92),
    ],
)
def test_the_columns_that_carry_the_signal_keep_it(estimator, y, columns, least):
    with pytest.warns(Notice, match="left out '[ab]'.* nothing beyond chance"):
        model, accuracy = fitted(estimator, y)
    assert model.used_columns == columns
    assert accuracy > least


def test_a_tree_splits_on_groups():
    model = GrownTree(dataset(ROWS, BY_ONE)).model(100)
    assert (model.predict(ROWS) == BY_ONE).all()


def test_noise_leaves_one_column_to_read():
    model, _ = fitted(AllAtOnceClassifier(C=1), np.random.default_rng(1).integers(2, size=6_000))
    assert len(model.used_columns) == 1


def test_a_weak_column_shows_once_a_number_is_accounted_for():
    x = np.random.default_rng(1).normal(size=6_000)
    rows = Frame({"x": x, **{name: ROWS[name] for name in "abc"}})
    assert fitted(AllAtOnceClassifier(C=1), x + 0.12 * EFFECTS[0, CODES[0]] > 0, rows)[0].used_columns == [0, 1]


@pytest.mark.slow
def test_integer_levels_and_gaps_export_exactly():
    codes = np.where(np.arange(6_000) % 50, CODES * 7 - 300, np.nan)
    rows = Frame(dict(zip("abc", codes, strict=True)))
    model, accuracy = fitted(PairwiseClassifier(C=1, categorical=list("abc")), BY_ONE, rows)
    assert accuracy > 0.97
    assert_exact(model, rows.take(slice(200)))


def test_few_levels_or_few_rows_are_left_alone():
    data = dataset(ROWS, BY_TWO)
    assert not Grouping.learn(data.take(np.arange(3_000))).grouped
    assert not Grouping.learn(replace(data, columns=data.columns[:2], numbers=data.numbers[:, :2])).grouped


def test_neither_training_nor_probing_holds_a_dense_matrix_of_indicators():
    tracemalloc.start()
    try:
        probe_rows(fitted(PairwiseClassifier(C=1), BY_TWO)[0])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 5_000 * 600 * 8
