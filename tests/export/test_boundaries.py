"""Every export gives Python's class on a boundary, beside it, and in a tie."""

import numpy as np
import pytest
from models import assert_exact, binary, numbers

from pwl_export import TenmotoClassifier
from pwl_export.model import Model, Planes, Votes


@pytest.mark.slow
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


@pytest.mark.parametrize(("min_margin", "expected"), [(0, 0), (1, -1)])
def test_voting_cycle(min_margin, expected):
    votes = Votes([[1, 0, -1], [-1, 1, 0], [0, -1, 1]], [1, 1, 1], [0, 0, 0])
    model = Model(numbers(2), votes.on(Planes([[1, 0], [0, 1], [-1, -1]], [5, 5, 5])), ("a", "b", "c"), (), min_margin)
    assert model.predict_index([[0, 0]]).tolist() == [expected]
    assert_exact(model, [[0, 0]])
