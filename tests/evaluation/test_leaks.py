"""A column that nearly gives the label away leads what a build says."""

import numpy as np
import pandas as pd
import pytest
from conftest import IRIS
from sklearn.tree import DecisionTreeClassifier
from tables import QUICK, customers, figures, flowing, parted

from pwl_export import ScorecardClassifier, build

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")

LEAKS = {
    "a status": lambda has_left, rng: np.where(has_left, "closed", "open"),
    "an amount": lambda has_left, rng: has_left * rng.lognormal(5, 1, len(has_left)),
    "missing until then": lambda has_left, rng: np.where(has_left, rng.random(len(has_left)), np.nan),
    "a few slips": lambda has_left, rng: (has_left ^ (rng.random(len(has_left)) < 0.03)).astype(int),
    "a date": lambda has_left, rng: np.where(has_left, "2025-08-01", None),
}


def leaking(kind, table=None):
    table = customers() if table is None else table
    return table.assign(later=LEAKS[kind](table["churn"].to_numpy() == "yes", np.random.default_rng(0)))


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_found(kind):
    assert list(ScorecardClassifier(effort="quick").fit(*parted(leaking(kind))).leaks_) == ["later"]


def test_a_strong_column_is_no_leak(loans):
    flowers = pd.read_csv(IRIS)
    for X, y in ((flowers.drop(columns="species"), flowers["species"]), loans, parted(customers())):
        assert ScorecardClassifier(effort="quick").fit(X, y).leaks_ == {}


@pytest.mark.slow
def test_a_leak_and_its_twin_lead_with_the_figure_without_them(cli, tmp_path):
    table = leaking("a status").assign(code=lambda table: (table["churn"] == "yes") * 7)
    table.to_csv(tmp_path / "a.csv", index=False)
    honest = figures(cli("build", "a.csv", "--label", "churn", "--ignore", "later,code", *QUICK, "--json", "-o", "a"))
    done = cli("build", "a.csv", "--label", "churn", *QUICK, "--json", "-o", "b")
    finding = figures(done)["findings"][0]
    assert finding.startswith("'later', 'code' each nearly give the label away")
    assert f"an accuracy of {honest['accuracy']:.1%} and an AUC of {honest['auc']:.1%}" in finding
    assert not any("label away" in note for note in honest["findings"])
    report = (tmp_path / "b/report.html").read_text(encoding="utf-8")
    assert report.index("nearly give the label away") < report.index('class="cards"')
    assert flowing(cli("fit", "a.csv", "--label", "churn", *QUICK, "-o", "m.json").out).startswith(f"Leak {finding}")


@pytest.mark.slow
def test_with_test_rows_the_figure_without_the_leak_is_theirs(tmp_path):
    estimator = ScorecardClassifier(effort="quick", increasing=["later", "usage"])
    test = parted(leaking("an amount", customers(400, seed=1)))
    built = build(*parted(leaking("an amount")), tmp_path, estimator=estimator, test=test)
    honest = ScorecardClassifier(effort="quick", increasing=["usage"]).fit(*parted(customers()))
    assert f"Without it, the model has an accuracy of {honest.score(*test):.1%}" in built.findings[0]


@pytest.mark.slow
def test_an_import_that_reads_a_leak_says_so(tmp_path):
    X, y = parted(leaking("an amount")[["usage", "later", "churn"]])
    built = build(X, y, tmp_path, source=DecisionTreeClassifier(random_state=0).fit(X, y))
    assert str(built).startswith("Leak      'later' nearly gives the label away")
    assert "With it shuffled, the model has an accuracy of 5" in built.findings[0]
