"""The formulas of derived columns."""

import re

import numpy as np
import pandas as pd
import pytest

from pwl_export import InputError
from pwl_export.model.formulas import computed, over_inputs, parse, spelt

VALUES = [0.0, 1.0, -3.0, 0.1, 7e9, 1 / 3, np.nan, np.inf, -np.inf]


@pytest.mark.parametrize(
    "text",
    [
        "a / b",
        "a - b - 1",
        "a - (b - 1)",
        "-a * b + 2.5e3",
        "a / b / 3",
        "a / (b * 3)",
        "(a + b) * (a - b)",
        "a * -2 / +b",
    ],
)
def test_a_formula_gives_what_pandas_does_and_is_spelt_in_its_order(text):
    rows = pd.DataFrame([(a, b) for a in VALUES for b in VALUES], columns=["a", "b"])
    wanted = eval(text, {"a": rows["a"], "b": rows["b"]})
    np.testing.assert_array_equal(computed(parse(text), rows), wanted)
    assert parse(spelt(parse(text))) == parse(text)


def test_values_that_are_too_large_or_small_and_the_sign_of_zero():
    rows = {"a": np.array([1e30, -1e30, 1e-30, 5, 1e60]), "b": np.array([1e30, 1e30, 1e-30, -0.0, 1e60])}
    np.testing.assert_array_equal(computed(parse("a * b"), rows), [np.inf, -np.inf, 0, 0, np.inf])
    np.testing.assert_array_equal(computed(parse("a / b"), rows), [1, -1, 1, np.inf, np.nan])


def test_odd_names_go_in_backticks():
    formula = parse("`debt (€)` / größe + `it``s`")
    assert spelt(formula) == "`debt (€)` / größe + `it``s`"
    assert computed(formula, {"debt (€)": np.array([6.0]), "größe": np.array([3.0]), "it`s": np.array([1.0])}) == [3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a / / b", "a column, a number or a bracket at character 5"),
        ("a +", "at its end"),
        ("", "at its end"),
        ("(a + b", "a closing bracket at its end"),
        ("a + b)", "at character 6"),
        ("log(a)", "at character 4, where '(a)' begins; powers and functions"),
        ("a ** 2", "powers and functions"),
        ("monthly income / 2", "at character 9, where 'income / 2' begins; write a name with spaces"),
        ("__import__('os').system('x')", "at character 11"),
        ("2 * 3", "names no column"),
        ("a * 1e99", "a number from 1e-50 to 1e+50"),
        ("a + 1 / 0", "no finite number"),
        ("(" * 60 + "a" + ")" * 60, "nests at most"),
        ("+".join("a" * 300), "at most 200 operations"),
        (None, "must be text"),
    ],
)
def test_an_error_points_at_the_place(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse(text)


def test_formulas_that_double_each_other_are_refused_quickly():
    texts = {f"x{n + 1}": f"x{n} + x{n}" for n in range(60)}
    with pytest.raises(InputError, match="passes 200 operations"):
        over_inputs(texts, ["x0"])
