"""The counts that a model keeps of its training rows."""

import json
import math

import numpy as np
import pytest
from models import binary
from tables import customers, parted

from pwl_export import InputError, PairwiseClassifier, ScorecardClassifier, load
from pwl_export.model.baseline import psi, stability, typical_value, with_baseline

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")


def test_the_index_is_the_usual_one():
    assert psi([50, 50], [80, 20]) == pytest.approx(0.3 * math.log(1.6) - 0.3 * math.log(0.4))
    assert psi([1, 0], [0, 5]) == pytest.approx(2 * 0.9999 * math.log(10_000))


@pytest.mark.parametrize("rows", [12, 1_500])
def test_the_file_holds_no_rows_own_value(rows, tmp_path):
    X, y = parted(customers(rows))
    model = PairwiseClassifier(C=1).fit(X[["usage", "tenure"]], y).model_
    model.save(tmp_path / "m.json")
    text = (tmp_path / "m.json").read_text()
    assert not [value for value in X["usage"] if f"{value:.6f}"[:-1] in text]
    for histogram in model.baseline.columns:
        assert histogram.cuts
        assert not set(histogram.cuts) & set(X[model.features[histogram.column]])
        assert sum(histogram.counts) == rows
    assert load(tmp_path / "m.json").baseline == model.baseline


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        ([1] * 95 + [0] * 5, [0] * 100),
        ([0] * 95 + [1] * 5, [1] * 100),
        (range(100), [np.nan] * 50 + list(range(0, 100, 2))),
        (range(100), range(1_000, 1_100)),
        ([1e-300, 1e300, np.inf, -np.inf, 0] * 20, [1e300 / 2] * 100),
    ],
)
def test_a_change_shows_whatever_the_values(trained, new):
    model = with_baseline(binary([1], 0), [np.array(trained, dtype=float)[:, None]])
    assert stability(model, [np.array(trained, dtype=float)[:, None]])["x0"] == 0
    assert stability(model, [np.array(new, dtype=float)[:, None]])["x0"] > 1


def test_a_column_of_many_rare_categories_that_sticks_at_one_shows():
    towns = np.array([f"town {number % 200}" for number in range(4_000)], dtype=object)
    model = ScorecardClassifier(effort="quick").fit({"town": towns}, np.arange(4_000) % 2).model_
    assert stability(model, model.chunks({"town": towns}))["town"] == 0
    assert stability(model, model.chunks({"town": ["town 7"] * 500}))["town"] > 1


def test_a_typical_row_is_a_common_one():
    table = customers()
    table.loc[:1, "plan"] = "antique"
    model = ScorecardClassifier().fit(*parted(table)).model_
    typical = {name: typical_value(model, at) for at, name in enumerate(model.features)}
    assert typical["plan"] == "basic"
    assert abs(typical["usage"] - table["usage"].median()) < 6


@pytest.mark.parametrize(
    "change",
    [
        {"column": 9},
        {"column": "a"},
        {"counts": [1]},
        {"counts": [0, 0, 0]},
        {"counts": [1, -1, 1]},
        {"cuts": [2, 1]},
        {"cuts": ["a"]},
        {"bins": [0]},
    ],
)
def test_a_damaged_baseline_is_refused(change, tmp_path):
    with_baseline(binary([1], 0), [np.array([[0.0], [1.0]])]).save(tmp_path / "m.json")
    document = json.loads((tmp_path / "m.json").read_text())
    document["baseline"]["columns"][0] |= change
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="cannot load"):
        load(tmp_path / "m.json")
