"""A saved model takes another decision without being trained again."""

import numpy as np
import pandas as pd
import pytest
from conftest import LOANS, ROOT
from models import assert_exact
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from tables import customers, figures, flowing, parted

from pwl_export import InputError, PairwiseClassifier, ScorecardClassifier, SparseTreeClassifier, import_model, load

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice", "ignore::sklearn.exceptions.ConvergenceWarning")

BOOSTER = ROOT / "examples" / "booster.txt"
SOURCES = {
    "logistic": LogisticRegression(),
    "booster": GradientBoostingClassifier(n_estimators=15, random_state=0),
    "forest": RandomForestClassifier(7, min_samples_leaf=20, random_state=0),
    "tree": DecisionTreeClassifier(max_leaf_nodes=30, random_state=0),
    "network": MLPClassifier((4,), learning_rate_init=0.05, max_iter=30, random_state=0),
    "our scorecard": ScorecardClassifier(positive="yes", recall=0.3),
    "our tree": SparseTreeClassifier(effort="quick", planes=15),
}


def sample(seed):
    table = customers(seed=seed)
    return (table[["usage", "tenure"]] - [100, 30]) / 10, table["churn"]


@pytest.mark.parametrize("positive", ["yes", "no"])
@pytest.mark.parametrize("source", SOURCES)
def test_a_threshold_needs_no_labels_and_holds_on_other_rows(source, positive):
    fitted = SOURCES[source].fit(*sample(0))
    model = import_model(fitted, sample(0)[0], positive=positive, threshold=0.27)
    X = sample(1)[0].clip(-4, 4)
    probabilities = model.predict_proba(X)[:, model.classes.index(positive)]
    is_clear = np.abs(probabilities - 0.27) > 0.002
    assert ((model.predict(X) == positive) == (probabilities >= 0.27))[is_clear].all()
    assert source == "our tree" or probabilities == pytest.approx(fitted.predict_proba(X)[:, model.focus], abs=0.01)
    assert_exact(model, X, on="sqlite")


@pytest.mark.parametrize("source", [*SOURCES, "margins alone"])
def test_a_recall_is_met_on_the_given_rows(source):
    fitted = SOURCES.get(source, LinearSVC()).fit(*sample(0))
    X, y = sample(1)
    model = import_model(fitted, X, y, positive="yes", recall=0.85)
    assert 0.85 <= np.mean(model.predict(X)[y == "yes"] == "yes") < 0.95
    assert model.baseline.answers[1] == np.sum(model.predict(X) == "yes")


@pytest.mark.parametrize("goal", [{"threshold": 0.01}, {"recall": 0.99}, {"miss_cost": {"default": 50}}])
def test_a_weak_linear_model_has_room_for_a_far_decision(goal):
    loans = pd.read_csv(LOANS).dropna()
    X, y = loans[["amount", "income", "years_in_job", "credit_used", "late_payments"]], loans["outcome"]
    model = import_model(
        make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y), X, y, positive="default", **goal
    )
    assert np.mean(model.predict(X)[y == "default"] == "default") > 0.95


@pytest.mark.slow
def test_an_import_gets_the_figures_of_a_trained_model_from_its_test_rows(cli, tmp_path):
    loans = pd.read_csv(LOANS)
    loans[:2_000].to_csv(tmp_path / "a.csv", index=False)
    loans[2_000:].to_csv(tmp_path / "b.csv", index=False)
    options = ("--label", "outcome", "--positive", "default", "--recall", 0.7, "--test", "b.csv", "--json")
    done = cli("build", "a.csv", "--from", BOOSTER, *options, "-o", "out")
    found, test = figures(done), loans[2_000:]
    is_flagged = load(tmp_path / "out/model.json").predict(test) == "default"
    assert found["recall"] == pytest.approx(is_flagged[test["outcome"] == "default"].mean())
    assert found["passed"]
    assert f"Of the 1,000 held-out rows, that flags {is_flagged.mean():.1%}" in flowing(done.err)
    assert "given a decision of its own" in flowing(done.err)


def test_our_own_file_moves_its_decision_and_keeps_its_scores(cli, tmp_path):
    model = ScorecardClassifier(positive="yes", recall=0.4).fit(*parted(customers())).model_
    model.save(tmp_path / "m.json")
    new = customers(seed=1)[[model.features[at] for at in model.used_columns]]
    new.to_csv(tmp_path / "a.csv", index=False)
    assert cli("import", "m.json", "a.csv", "--threshold", 0.2, "-o", "moved.json").status == 0
    assert cli("import", "m.json", "a.csv", "--miss-cost", "yes=4", "-o", "costs.json").status == 0
    assert cli("import", "m.json", "a.csv", "-o", "same.json").status == 0
    moved, costs, same = (load(tmp_path / f"{name}.json") for name in ("moved", "costs", "same"))
    assert (moved.scores(new) == model.scores(new)).all()
    assert ((moved.predict(new) == "yes") == (model.predict_proba(new)[:, 1] >= 0.2)).all()
    assert (costs.predict(new) == moved.predict(new)).all()
    assert moved.baseline.columns == model.baseline.columns
    assert same.fingerprint == model.fingerprint != moved.fingerprint


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "yes", "recall": 0.7}, "is met on labelled rows"),
        ({"threshold": 0.3}, "name it with `positive`"),
        ({"positive": "maybe"}, "there is no class 'maybe'"),
        ({"y": ["no"] * 1_500, "positive": "yes", "recall": 0.7}, "some of the class 'yes'"),
        ({"y": ["x"] * 1_500}, "none of the labels"),
    ],
)
def test_a_decision_that_cannot_be_set_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        import_model(PairwiseClassifier(C=1).fit(*sample(0)), sample(1)[0], **options)
