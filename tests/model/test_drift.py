"""Scoring warns of rows unlike the training rows."""

import warnings

import numpy as np
import pytest
from conftest import PENGUINS

from pwl_export import Notice, OneVsAllClassifier


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bill_length_mm": lambda X: X.bill_length_mm / 10}, "99% of 'bill_length_mm' .* check its units"),
        ({"bill_length_mm": lambda X: X.bill_length_mm * 1000}, "99% of 'bill_length_mm' is clamped"),
        ({"island": lambda X: X.island.str.lower()}, "100% of 'island' is of categories not seen"),
        ({"bill_depth_mm": lambda X: X.bill_depth_mm.where(X.index % 2 == 0)}, "50% of 'bill_depth_mm' is missing"),
    ],
)
def test_python_and_the_command_warn(change, message, cli, penguins, penguin_model, penguin_file, tmp_path):
    changed = penguins[0].assign(**change)
    with pytest.warns(Notice, match=message) as caught:
        penguin_model.predict(changed)
    changed.to_csv(tmp_path / "new.csv", index=False)
    done = cli("predict", penguin_file, "new.csv")
    assert (done.status, len(done.out.splitlines())) == (0, 345)
    assert done.err == f"note: {caught[0].message}\n"


def test_rows_like_the_training_rows_pass_in_silence(cli, penguin_file):
    assert cli("predict", penguin_file, PENGUINS).err == ""
    X = np.random.default_rng(0).lognormal(size=(400, 2))
    y, X[::2, 1] = X[:, 0] > X[:, 1], np.nan
    with warnings.catch_warnings(action="error"):
        OneVsAllClassifier().fit(X[:200], y[:200]).predict(X[200:])
