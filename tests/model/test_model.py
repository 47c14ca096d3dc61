import math
import tracemalloc
import unicodedata
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from models import RULES, binary, few_probes, numbers, random_model

from pwl_export import InputError
from pwl_export.model import Column, Encoding, Model, Planes, Regions, Tree, Votes
from pwl_export.model.cells import MISSING_WORDS


def composed(word):
    return unicodedata.normalize("NFC", word)


def by_the_book(model, row):
    """The class of one row, from the model's definition in exact arithmetic and plain loops."""
    limit, q = model.encoding.limit, []

    def clamp(value):
        return max(-limit, min(limit, value))

    for at, column in enumerate(model.encoding.columns):
        value = row[column.name]
        if isinstance(value, str) and value not in column.levels:
            value = value.strip()
        if isinstance(value, str) and value not in column.levels:
            value = next((level for level in column.levels if composed(level.strip()) == composed(value)), value)
        is_missing = value is None or value != value or (isinstance(value, str) and value.lower() in MISSING_WORDS)
        if is_missing and model.encoding.missing == "reject" and at in model.used_columns:
            return -1
        if not column.levels:
            if is_missing or math.isinf(value):
                q.append(column.map.fill if is_missing else int(clamp(value)))
            else:
                q.append(clamp(math.floor(Fraction(value) * Fraction(2) ** column.grid.exponent) - column.grid.offset))
            continue
        value = column.levels[column.map.fill] if is_missing else value
        q += [column.map.height * (value == k if column.is_text else k <= value < k + 1) for k in column.levels]

    def dot(weights):
        return sum(int(w) * int(x) for w, x in zip(weights, q, strict=True))

    for layer in model.layers:
        sums = [
            dot(weights) + int(bias) for weights, bias in zip(layer.planes.weights, layer.planes.biases, strict=True)
        ]
        q = [max(layer.low, min(layer.high, total >> layer.shift)) for total in sums]
    g = [
        dot(weights) + int(bias)
        for weights, bias in zip(model.rule.planes.weights, model.rule.planes.biases, strict=True)
    ]
    rule = model.rule
    if isinstance(rule, Tree):
        at = 0
        while at >= 0:
            value = g[rule.nodes[at].plane]
            if max(value, 1 - value) < model.min_margin:
                return -1
            at = rule.nodes[at].positive if value > 0 else rule.nodes[at].negative
        return ~at
    if isinstance(rule, Regions):
        scores = [max(min(g[s] if s >= 0 else 1 - g[~s] for s in region) for region in own) for own in rule.by_class]
    else:
        scores = []
        for code, gain, offset in zip(rule.code, rule.gains, rule.offsets, strict=True):
            sides = [value if bit > 0 else 1 - value for bit, value in zip(code, g, strict=True) if bit]
            votes = sum(min(rule.cap, side) if rule.cap else 1 if side > 0 else -1 for side in sides)
            tiebreak = 0 if rule.tiebreak_shift is None else sum(sides) >> rule.tiebreak_shift
            scores.append(int(gain) * votes + int(offset) + tiebreak)
    second, best = sorted(scores)[-2:]
    return scores.index(best) if best - second >= model.min_margin else -1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rule", RULES)
def test_predict_follows_the_definition(rule, seed):
    model = random_model(rule, seed)
    rows = few_probes(model).take(slice(None, None, 3))
    records = pd.DataFrame({name: pd.Series(rows[name], dtype=object) for name in rows.columns}).to_dict("records")
    assert model.predict_index(rows).tolist() == [by_the_book(model, record) for record in records]


def test_a_tiny_negative_value_floors_to_minus_one():
    model = binary([1], 1, encoding=numbers(1, exponent=-40))
    assert model.predict([[-5e-324], [-0.0], [0.0]]).tolist() == ["no", "yes", "yes"]


def test_a_model_that_could_overflow_cannot_be_made():
    binary([32767, 32767], 0, encoding=numbers(2, limit=32767))
    with pytest.raises(InputError, match="overflows 32 bits"):
        binary([32767, 32767, 5], 0, encoding=numbers(3, limit=32767))
    with pytest.raises(InputError, match="overflows 32 bits"):
        Model(numbers(1), Votes([[-1], [1]], [2**30, 1], [0, 0], cap=5, planes=Planes([[1]], [0])), (0, 1))


def test_frames_are_matched_by_name(penguins, penguin_model):
    X, _ = penguins
    expected = penguin_model.predict(X.to_numpy()).tolist()
    shuffled = X[X.columns[::-1]].assign(extra=1).rename(columns={"island": " Island"})
    for frame in (shuffled, shuffled.convert_dtypes(), pl.from_pandas(shuffled), shuffled.to_dict("list")):
        assert penguin_model.predict(frame).tolist() == expected


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2, 3]], "rows of 2 values"),
        ([1, 2], "rows of 2 values"),
        ({"x0": [1]}, "no column 'x1'"),
        ([[1, "two"]], "'x1' holds 'two'"),
        (pd.DataFrame([[1, 2, 3]], columns=["x0", "x1", "x1"]), "2 columns are named 'x1'"),
    ],
)
def test_bad_rows_are_named(X, message):
    with pytest.raises(InputError, match=message):
        binary([1, 1], 0).predict(X)


def test_no_rows_give_no_labels():
    assert binary([1, 1], 0).predict(np.empty((0, 2))).shape == (0,)


def test_a_column_with_no_weight_is_not_read():
    model = binary([1, 0], 0, encoding=numbers(2, missing="reject"))
    assert model.features == ["x0", "x1"]
    assert model.predict([[1, np.nan], [np.nan, 1]]).tolist() == ["yes", "no class"]
    assert model.predict({"x0": [1]}).tolist() == ["yes"]


@pytest.mark.parametrize(
    ("classes", "spare"), [(("no class", "b"), "no class_"), ((-1, 1), -2), ((False, True), -1), ((0.0, 1.0), -1.0)]
)
def test_the_reject_label_is_no_class(classes, spare):
    model = replace(binary([1], 0, classes), encoding=Encoding((Column.number("x0", 0, 0),), 9, "reject"))
    assert model.predict([[np.nan], [1]]).tolist() == [spare, classes[1]]


def test_memory_stays_flat_as_rows_grow():
    model = random_model("argmax", 0, columns=16, planes=300, plain=True)

    def peak(rows):
        X = np.zeros((rows, 16), dtype=np.float32)
        tracemalloc.start()
        model.predict_index(X)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(110_000) - peak(10_000) < 100_000 * 24  # the answers, and nothing for each plane
