"""Probabilities, and abstaining below a confidence."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from conftest import PENGUINS
from models import RULES, assert_exact, binary, few_probes, pairwise, random_model, with_probabilities
from sklearn.linear_model import LogisticRegression, RidgeClassifier

import pwl_export
from pwl_export import InputError, Notice, flash_bytes, from_sklearn, load, to_onnx, to_sql, verify_exports
from pwl_export.train.optimisers.descent import softmax

CENTRES = np.array([[0, 0], [2, 0], [0, 2.5], [3, 3]])
ESTIMATORS = [
    pwl_export.TenmotoClassifier(),
    pwl_export.OneVsAllClassifier(),
    pwl_export.OneVsAllClassifier(decide="sign"),
    pwl_export.ClassTreeClassifier(),
    pwl_export.PairwiseClassifier(decide="vote"),
    pwl_export.PairwiseClassifier(decide="ddag"),
    pwl_export.ECOCClassifier(),
    pwl_export.AllAtOnceClassifier(),
    pwl_export.PrototypeClassifier(planes=8, bits=8),
    pwl_export.AutoClassifier(),
]


def overlapping(rows, seed):
    """Rows, classes and the true probabilities."""
    rng = np.random.default_rng(seed)
    y = rng.integers(len(CENTRES), size=rows)
    X = CENTRES[y] + rng.normal(size=(rows, 2))
    return X, y, softmax(-0.5 * ((X - CENTRES[:, None]) ** 2).sum(axis=2)).T


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.slow
def test_probabilities_match_how_often_the_model_is_right(estimator):
    estimator.fit(*overlapping(2_000, 0)[:2])
    X, y, _ = overlapping(20_000, 1)
    shares, is_right = estimator.predict_proba(X), estimator.predict(X) == y
    assert (shares.argmax(axis=1) == estimator.predict(X)).all()
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    for band in np.array_split(np.argsort(shares.max(axis=1), kind="stable"), 3):
        assert shares[band].max(axis=1).mean() == pytest.approx(is_right[band].mean(), abs=0.07)


@pytest.mark.slow
def test_they_come_close_to_the_true_ones():
    X, _, truth = overlapping(2_000, 1)
    assert np.abs(ESTIMATORS[-1].fit(*overlapping(2_000, 0)[:2]).predict_proba(X) - truth).mean() < 0.03


def test_a_model_that_learns_noise_by_heart_is_not_confident():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 120)), rng.integers(2, size=200)
    fitted = pwl_export.OneVsAllClassifier(C=10).fit(X, y)
    assert fitted.score(X, y) > 0.95
    assert fitted.predict_proba(rng.normal(size=(500, 120))).max(axis=1).mean() < 0.65


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
@pytest.mark.parametrize("rule", RULES)
def test_the_winner_is_the_most_probable_even_on_ties_and_every_target_agrees(rule):
    model = with_probabilities(random_model(rule, 4))
    rows = few_probes(model)
    answered = model.predict_index(rows) >= 0
    shares = model.predict_proba(rows).astype(np.float32)[answered]
    second, best = np.sort(shares, axis=1)[:, -2:].T
    assert (shares.argmax(axis=1) == model.predict_index(rows)[answered]).all()
    assert (best > second).all()
    assert_exact(model, on="onnx,sqlite,duckdb", proba=True)


def test_a_26_class_ddag_has_probabilities_in_sql():
    assert_exact(with_probabilities(pairwise(26, ddag=True, columns=2)), on="sqlite,onnx", proba=True)


@pytest.mark.parametrize("suffix", [".onnx", ".sql"])
def test_probabilities_that_are_slightly_off_are_caught(suffix, penguin_model, tmp_path):
    off = replace(penguin_model.calibration, bonus=penguin_model.calibration.bonus + 1e-4)
    wrong, path = replace(penguin_model, calibration=off), tmp_path / f"model{suffix}"
    onnx.save(to_onnx(wrong, proba=True), path) if suffix == ".onnx" else path.write_text(to_sql(wrong, proba=True))
    assert verify_exports(wrong, file=path).passed
    assert verify_exports(penguin_model, file=path).failed


@pytest.mark.parametrize("method", [pwl_export.AllAtOnceClassifier, pwl_export.ClassTreeClassifier])
@pytest.mark.slow
def test_min_confidence_is_one_margin_on_every_target(method):
    training, (X, y, _) = overlapping(2_000, 0)[:2], overlapping(20_000, 1)
    loose, strict = (method(min_confidence=least).fit(*training).model_ for least in (0.7, 0.9))
    assert 1 < loose.min_margin < strict.min_margin
    margins, answers = strict.decide(X).margin, strict.predict_index(X)
    assert ((answers < 0) == (margins < strict.min_margin)).all()
    barely = np.argsort(np.where(answers < 0, np.inf, margins))[:800]
    assert (answers == y)[barely].mean() == pytest.approx(0.9, abs=0.06)
    assert (answers == y)[answers >= 0].mean() > 0.9
    assert_exact(strict, X[:500])


def test_the_threshold_counts_against_the_budget():
    X, y, _ = overlapping(600, 0)
    model = pwl_export.PrototypeClassifier(budget=420, min_confidence=0.8).fit(X, y).model_
    assert model.min_margin > 1
    assert flash_bytes(model) <= 420


def test_a_confidence_out_of_reach_is_pointed_out():
    rng = np.random.default_rng(0)
    with pytest.warns(Notice, match="hardly ever"):
        pwl_export.OneVsAllClassifier(min_confidence=0.999).fit(rng.normal(size=(300, 2)), np.arange(300) % 2)


def test_a_source_without_probabilities_needs_labels_for_them():
    X, y, truth = overlapping(2_000, 0)
    source = LogisticRegression().fit(X, y)
    with pytest.raises(InputError, match="pass y"):
        from_sklearn(RidgeClassifier().fit(X, y), X).predict_proba(X)
    with pytest.raises(InputError, match="no probabilities"):
        to_sql(binary([1], 0), proba=True)
    assert np.abs(from_sklearn(source, X, y).predict_proba(X) - truth).mean() < 0.02


def test_predict_proba_on_the_command_line(cli, penguins):
    cli("fit", PENGUINS, "--label", "species", "--method", "pairwise", "--missing", "reject", "-o", "m.json")
    header, first, _, _, gap, *_ = cli("predict", "m.json", PENGUINS, "--proba").out.splitlines()
    assert header == "prediction,proba_Adelie,proba_Chinstrap,proba_Gentoo"
    expected = load("m.json").predict_proba(penguins[0])[0]
    assert list(map(float, first.split(",")[1:])) == pytest.approx(expected, abs=1e-6)
    assert gap == '"",,,'


@pytest.mark.parametrize("estimator", [pwl_export.AllAtOnceClassifier(C=1), pwl_export.PrototypeClassifier(planes=2)])
@pytest.mark.slow
def test_columns_picked_from_noise_earn_no_confidence(estimator):
    X = np.random.default_rng(0).normal(size=(600, 200))
    estimator.set_params(max_features=10).fit(X[:100], np.arange(100) % 2)
    assert estimator.predict_proba(X[100:]).max(axis=1).mean() < 0.6


def test_a_group_stays_on_one_side_of_the_inner_folds_too():
    """Each subject's class is random, so only a leak could make the model sure of a new one."""
    rng, groups = np.random.default_rng(0), np.arange(400) % 40
    X, y = rng.normal(size=(40, 60))[groups] + rng.normal(0, 0.05, (400, 60)), groups % 2
    fits = (pwl_export.AllAtOnceClassifier(C=1).fit(X, y, groups=given) for given in (None, groups))
    leaky, apart = (fit.predict_proba(X).max(axis=1).mean() for fit in fits)
    assert apart < 0.8 < leaky
