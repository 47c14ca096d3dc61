"""Faults that exporters are known for, each checked by running the export."""

import sqlite3
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from models import ODD_LABELS, assert_exact, binary, chain, numbers, oddly_named, pairwise, random_model

from pwl_export import InputError, Notice, TenmotoClassifier, to_onnx, to_sql
from pwl_export.model import Column, Encoding, Model, Planes, Votes


def onnx_session(model):
    return onnxruntime.InferenceSession(to_onnx(model).SerializeToString())


def test_boundary_drift():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2)) * [10, 10_000]
    model = TenmotoClassifier().fit(X, X @ [0.1, 1e-4] > 0).model_
    low, high = (X[model.predict(X) == side][rng.integers(250, size=500)] for side in (False, True))
    for _ in range(1200):
        middle = (low + high) / 2
        above = model.predict(middle)[:, None]
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    assert (np.abs(high - low) <= 2 * np.spacing(np.abs(high))).all()
    assert_exact(model, np.vstack([low, high]))


def test_zero_is_on_the_negative_side():
    model = binary([1, 1], -3)
    on = np.array([[1, 2], [0, 3], [3, 0]])
    rows = np.vstack([on - [1, 0], on, on + np.array([1, 0])])
    assert model.predict(rows).tolist() == ["no"] * 6 + ["yes"] * 3
    assert_exact(model, rows)


@pytest.mark.parametrize("labels", [("low", "high"), ("high", "low")])
def test_sign_of_the_bias(labels):
    x = np.r_[np.linspace(0, 4.5, 20), np.linspace(5.5, 10, 20)][:, None]
    model = TenmotoClassifier().fit(x, np.repeat(labels, 20)).model_
    rows = [[-6], [0], [4], [6]]
    assert model.predict(rows).tolist() == [labels[0]] * 3 + [labels[1]]
    assert_exact(model, rows)


@pytest.mark.parametrize("labels", ODD_LABELS)
def test_labels_keep_their_value_and_type(labels):
    X = np.arange(len(labels), dtype=np.float32)[:, None]
    model = TenmotoClassifier().fit(X.repeat(5, axis=0), np.repeat(labels, 5)).model_
    for found in (model.predict(X).tolist(), onnx_session(model).run(["label"], {"X": X})[0].tolist()):
        assert [(label, type(label)) for label in found] == [(label, type(label)) for label in labels]
    assert_exact(model, X)


@pytest.mark.parametrize("y", [[1, 1, 0, 0], [0, 0, 1, 1]])
def test_binary_orientation(y):
    X = np.arange(4, dtype=np.float32)[:, None]
    model = TenmotoClassifier().fit(X, y).model_
    label, _, scores = onnx_session(model).run(None, {"X": X})
    assert label.tolist() == scores.argmax(axis=1).tolist() == y
    assert_exact(model, X)


@pytest.mark.parametrize(("min_margin", "expected"), [(0, 0), (1, -1)])
def test_voting_cycle(min_margin, expected):
    votes = Votes([[1, 0, -1], [-1, 1, 0], [0, -1, 1]], [1, 1, 1], [0, 0, 0])
    model = Model(numbers(2), votes.on(Planes([[1, 0], [0, 1], [-1, -1]], [5, 5, 5])), ("a", "b", "c"), (), min_margin)
    assert model.predict_index([[0, 0]]).tolist() == [expected]
    assert_exact(model, [[0, 0]])


@pytest.mark.parametrize(("missing", "expected"), [("fill", 1), ("reject", -1)])
def test_a_missing_value_never_falls_to_class_zero(missing, expected):
    model = binary(
        [1, 1], 0, encoding=Encoding((Column.number("a", 0, 0, 7), Column.number("b", 0, 0, 7)), 99, missing)
    )
    rows = [[np.nan, 0], [0, np.nan], [np.inf, 0], [0, np.inf], [-np.inf, 0], [0, -np.inf]]
    assert model.predict_index(rows).tolist() == [expected, expected, 1, 1, 0, 0]
    assert_exact(model, rows)


def test_text_columns_with_missing_values(penguins, penguin_model):
    X, y = penguins
    assert (penguin_model.predict(X) == y).mean() > 0.97
    assert_exact(penguin_model, pd.concat([X, X.head(20).assign(island="Atlantis")]))


def test_identifiers():
    with pytest.warns(Notice, match="prediction_2"):
        assert_exact(oddly_named())


def test_columns_that_differ_only_in_case_are_refused_in_sql():
    model = binary([1, 1], 0, encoding=Encoding((Column.number("a", 0, 0), Column.number("A", 0, 0)), 9))
    assert_exact(model, on="c,onnx")
    with pytest.raises(InputError, match="cannot tell the columns 'a' and 'A' apart"):
        to_sql(model)


def test_category_names():
    levels = ["4", "6", "c:d", "O'Neil", "a", "A"]
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"cyl": levels * 20, "cyl4": rng.normal(size=120), "cyl_4": rng.normal(size=120)})
    model = TenmotoClassifier().fit(X, list(range(6)) * 20).model_
    assert model.predict(X).tolist() == list(range(6)) * 20
    assert_exact(model, X)


def test_sqlite_reads_numbers_stored_as_text_and_takes_words_for_missing_values():
    model = binary([1], -3, encoding=Encoding((Column.number("x", 0, 0, 50),), 99))
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data (x TEXT)")
    database.executemany("INSERT INTO data VALUES (?)", [("2.5",), ("10",), ("NA",), ("",), ("0",)])
    assert [row[-1] for row in database.execute(to_sql(model))] == ["no", "yes", "yes", "yes", "no"]


def test_1200_features():
    assert_exact(random_model("argmax", 0, bits=8, columns=1200, planes=3, classes=3, plain=True))


@pytest.mark.parametrize("onward", [0, 1])
def test_a_chain_of_60_planes(onward, tmp_path):
    model = chain(60, onward)
    assert_exact(model, np.arange(1400).reshape(-1, 2) / 2)
    (tmp_path / "case.sql").write_text(to_sql(model, expression=True))
    assert_exact(model, file=tmp_path / "case.sql")


def test_26_classes_pairwise():
    model = pairwise(26)
    assert_exact(model)
    with pytest.raises(InputError, match="export the query instead"):
        to_sql(model, expression=True)


def test_a_model_past_an_engines_limit_is_refused():
    with pytest.raises(InputError, match=r"2,10\d columns in one SELECT and SQLite takes 2,000"):
        to_sql(binary([1] * 2100, 0))


@pytest.mark.parametrize("rule", ["argmax", "regions", "tiebreak", "dag"])
@pytest.mark.parametrize("min_margin", [0, 5])
def test_onnx_takes_batches_of_any_size(rule, min_margin):
    model = replace(random_model(rule, 0, columns=3, plain=True), min_margin=min_margin)
    session = onnx_session(model)
    assert all(value.type.startswith("tensor(") for value in session.get_outputs())
    for rows in (0, 1, 1000):
        X = np.random.default_rng(0).normal(size=(rows, 3)).astype(np.float32)
        assert session.run(["class_index"], {"X": X})[0].tolist() == model.predict_index(X).tolist()
