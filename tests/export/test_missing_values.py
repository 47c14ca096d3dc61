"""Every export treats a missing value as Python does."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from models import assert_exact, binary

from pwl_export import to_sql
from pwl_export.model import Column, Encoding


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


def test_sqlite_reads_numbers_stored_as_text_and_takes_words_for_missing_values():
    model = binary([1], -3, encoding=Encoding((Column.number("x", 0, 0, 50),), 99))
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data (x TEXT)")
    database.executemany("INSERT INTO data VALUES (?)", [("2.5",), ("10",), ("NA",), ("",), ("0",)])
    assert [row[-1] for row in database.execute(to_sql(model))] == ["no", "yes", "yes", "yes", "no"]
