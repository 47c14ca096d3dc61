"""Thresholds, recall, precision and costs; and probabilities that rank."""

import numpy as np
import pytest
from conftest import LOANS
from models import assert_exact
from scipy.special import expit, softmax
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from pwl_export import (
    AllAtOnceClassifier,
    ClassTreeClassifier,
    ForestClassifier,
    PairwiseClassifier,
    ScorecardClassifier,
    load,
)
from pwl_export.model import Frame
from pwl_export.report.document import as_text
from pwl_export.report.words import justify
from pwl_export.train.estimators import ESTIMATORS
from pwl_export.train.finish.calibrate import calibrate
from pwl_export.train.optimisers.trees.sparse import GrownTree
from pwl_export.train.prepare.dataset import Dataset

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")


def risks(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, np.where(rng.random(rows) < expit(-3 + 1.5 * X[:, 0] + X[:, 1]), "bad", "good")


def three_classes(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    chances = softmax(X @ [[1.5, 0, -1], [0, 1.5, -1]] + [1, 0, -1.5], axis=1)
    return X, (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)


@pytest.mark.parametrize("method", [ScorecardClassifier, ForestClassifier, AllAtOnceClassifier])
@pytest.mark.parametrize(("positive", "threshold"), [("bad", 0.2), ("good", 0.9), ("bad", 0.7)])
def test_a_threshold_is_exactly_one_on_the_probability(method, positive, threshold):
    (X, y), (new, _) = risks(1_500, 0), risks(20_000, 1)
    fitted = method(effort="quick", positive=positive, threshold=threshold).fit(X, y)
    chances = fitted.predict_proba(new)[:, int(positive == "good")]
    assert ((fitted.predict(new) == positive) == (chances >= threshold)).all()
    assert (chances >= threshold).any()
    assert (fitted.predict_proba(new) == method(effort="quick", positive=positive).fit(X, y).predict_proba(new)).all()


@pytest.mark.parametrize(
    "estimator",
    [ScorecardClassifier(), ForestClassifier(), AllAtOnceClassifier(C=1, class_weight="balanced")],
    ids=repr,
)
@pytest.mark.parametrize(
    ("target", "share", "measure"), [("recall", 0.8, recall_score), ("precision", 0.5, precision_score)]
)
def test_a_recall_or_a_precision_holds_on_new_rows(estimator, target, share, measure):
    (X, y), (new, truth) = risks(6_000, 0), risks(30_000, 1)
    fitted = type(estimator)(**estimator.get_params() | {"positive": "bad", target: share}).fit(X, y)
    assert share <= getattr(fitted.reached_, target) < share + 0.03
    assert measure(truth, fitted.predict(new), pos_label="bad") == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("estimator", [ScorecardClassifier, PairwiseClassifier, ClassTreeClassifier])
def test_among_three_classes_costs_and_a_recall_move_the_answers_on_every_target(estimator):
    (X, y), (new, truth) = three_classes(2_000, 0), three_classes(10_000, 1)
    plain, costly, keen = (
        estimator(**options).fit(X, y) for options in ({}, {"miss_cost": {2: 8}}, {"positive": 2, "recall": 0.9})
    )
    costs = [((one.predict(new) != truth) * np.array([1, 1, 8])[truth]).mean() for one in (plain, costly)]
    assert costs[1] < 0.9 * costs[0] or not costly.model_.has_scores
    assert costs[1] <= costs[0]
    assert np.mean(keen.predict(new)[truth == 2] == 2) > 0.85
    assert_exact(keen.model_, proba=True)


@pytest.mark.parametrize("seed", range(8))
def test_a_tree_of_few_leaves_flags_the_share_of_rows_that_it_says(seed):
    (X, y), (new, _) = three_classes(2_000, seed), three_classes(10_000, 99)
    fitted = ClassTreeClassifier(positive=2, recall=0.9).fit(X, y)
    assert fitted.reached_.flagged == pytest.approx(np.mean(fitted.predict(new) == 2), abs=0.03)


@pytest.mark.parametrize(("target", "share"), [("precision", 0.2), ("precision", 0.25), ("recall", 0.7)])
@pytest.mark.parametrize("missing", ["fill", "reject"])
def test_what_is_said_to_be_reached_holds_with_tied_scores_and_refused_rows(target, share, missing):
    X, y = risks(4_000, 0)
    X = np.where(np.arange(4_000)[:, None] % 8 == 0, np.nan, X[:, :2] > 0)
    fitted = ScorecardClassifier(positive="bad", missing=missing, **{target: share}).fit(X, y)
    flagged, reached = fitted.predict(X) == "bad", fitted.reached_
    real = [np.mean(y[flagged] == "bad"), np.mean(flagged[y == "bad"]), flagged.mean()]
    assert [reached.precision, reached.recall, reached.flagged] == pytest.approx(real, abs=0.02)
    assert getattr(reached, target) >= share


def test_rows_that_could_not_be_held_out_are_not_called_so():
    X, y = risks(300, 0)
    fitted = ForestClassifier(positive="bad", recall=0.5).fit(X, y, groups=np.zeros(300))
    assert not fitted.reached_.is_held_out
    assert len(fitted.model_.rule.trees) < 20


def test_of_two_classes_a_cost_is_a_threshold(cli, tmp_path):
    common = (LOANS, "--label", "outcome", "--method", "scorecard")
    done = cli("fit", *common, "--miss-cost", "default=9", "-o", "cost.json")
    cli("fit", *common, "--threshold", 0.1, "--positive", "default", "-o", "threshold.json")
    assert "default from a probability of 0.1" in done.out
    assert cli("predict", "cost.json", LOANS).out == cli("predict", "threshold.json", LOANS).out
    assert load(tmp_path / "cost.json").offsets


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--positive default --precision 0.99", "no threshold reaches a precision of 99% for 'default'"),
        ("--recall 0.8", "name it with --positive"),
        ("--positive fraud", "no class 'fraud'"),
        ("--positive default --recall 80", "such as 0.8"),
        ("--positive default --recall 0.8 --threshold 0.2", "only one of threshold and recall"),
        ("--positive default --recall 0.8 --min-confidence 0.9", "not both"),
        ("--positive default --recall 0.8 --ties reject", "not both"),
        ("--positive default --recall 0.99 --missing reject", "since rows with missing values get no class"),
        ("--miss-cost default", "as in fraud=20"),
        ("--miss-cost default=-1", "above 0"),
        ("--miss-cost lost=3", "no class 'lost'"),
    ],
)
def test_a_decision_that_cannot_be_made_gets_one_line(options, message, cli, tmp_path):
    done = cli("fit", LOANS, "--label", "outcome", "--method", "scorecard", *options.split(), "-o", "model.json")
    assert done.status == 2
    assert message in done.err.splitlines()[-1]
    assert not (tmp_path / "model.json").exists()


@pytest.mark.parametrize("method", ["tenmoto", "all-at-once", "prototypes", "scorecard", "forest", "auto"])
def test_every_methods_probability_of_a_rare_class_rises_with_the_risk(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6_000, 3))
    logits = -3.2 + 0.7 * X[:, 0] + 0.3 * X[:, 1]
    y = rng.random(6_000) < expit(logits)
    chances = (
        ESTIMATORS[method](**{"planes": 2} if method == "prototypes" else {})
        .fit(X[:2_000], y[:2_000])
        .predict_proba(X[2_000:])[:, 1]
    )
    assert roc_auc_score(y[2_000:], chances) > roc_auc_score(y[2_000:], logits[2_000:]) - 0.06


def sparse_tree(X, y, splits):
    data = Dataset.of(Frame({f"x{at}": values for at, values in enumerate(X.T)}), y, np.ones(len(y)), None, ())
    model = GrownTree(data).model(splits)
    return calibrate(model, data)


def test_a_tree_of_thresholds_is_no_surer_far_from_one():
    X, y = risks(3_000, 0)
    model = sparse_tree(X[:, :1], y, 1)
    assert (np.diff(model.predict_proba(np.linspace(-3, 3, 200)[:, None])[:, 0]) >= 0).all()


def test_explaining_a_tree_shows_a_column_that_decides_though_no_call_on_it_is_close():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.choice([0, 0, 0, 9_000], 4_000), rng.normal(size=(4_000, 5))])
    y = (X[:, 0] > 0) & (X[:, 1:] > -1.5).all(axis=1)
    model = sparse_tree(X, y, 6)
    text = as_text(justify(model, Frame({f"x{at}": [value] for at, value in enumerate([9_000, *[-1.4] * 5])})))
    name, *_, chance = text.split("if typical\n")[1].splitlines()[0].split()
    assert name == "x0"
    assert float(chance) < 0.1
