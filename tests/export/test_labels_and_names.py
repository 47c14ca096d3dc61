"""Every export keeps the labels, and takes any names of columns and categories."""

import numpy as np
import pandas as pd
import pytest
from models import ODD_LABELS, assert_exact, binary, oddly_named, onnx_session

from pwl_export import InputError, Notice, TenmotoClassifier, to_sql
from pwl_export.model import Column, Encoding


@pytest.mark.parametrize("labels", ODD_LABELS)
@pytest.mark.slow
def test_labels_keep_their_value_and_type(labels):
    X = np.arange(len(labels), dtype=np.float32)[:, None]
    model = TenmotoClassifier().fit(X.repeat(5, axis=0), np.repeat(labels, 5)).model_
    for found in (model.predict(X).tolist(), onnx_session(model).run(["label"], {"X": X})[0].tolist()):
        assert [(label, type(label)) for label in found] == [(label, type(label)) for label in labels]
    assert_exact(model, X)


@pytest.mark.parametrize("y", [[1, 1, 0, 0], [0, 0, 1, 1]])
@pytest.mark.slow
def test_binary_orientation(y):
    X = np.arange(4, dtype=np.float32)[:, None]
    model = TenmotoClassifier().fit(X, y).model_
    label, _, scores = onnx_session(model).run(None, {"X": X})
    assert label.tolist() == scores.argmax(axis=1).tolist() == y
    assert_exact(model, X)


def test_identifiers():
    with pytest.warns(Notice, match="prediction_2"):
        assert_exact(oddly_named())


def test_columns_that_differ_only_in_case_are_refused_in_sql():
    model = binary([1, 1], 0, encoding=Encoding((Column.number("a", 0, 0), Column.number("A", 0, 0)), 9))
    assert_exact(model, on="c,onnx")
    with pytest.raises(InputError, match="cannot tell the columns 'a' and 'A' apart"):
        to_sql(model)


@pytest.mark.slow
def test_category_names():
    levels = ["4", "6", "c:d", "O'Neil", "a", "A"]
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"cyl": levels * 20, "cyl4": rng.normal(size=120), "cyl_4": rng.normal(size=120)})
    model = TenmotoClassifier().fit(X, list(range(6)) * 20).model_
    assert model.predict(X).tolist() == list(range(6)) * 20
    assert_exact(model, X)
