"""The textbook's multiclass formulations, and what theory says of them."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from conftest import IRIS
from models import assert_exact, pairwise
from sklearn.datasets import load_digits, make_blobs
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsOneClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from pwl_export import (
    AllAtOnceClassifier,
    ClassTreeClassifier,
    ECOCClassifier,
    InputError,
    OneVsAllClassifier,
    PairwiseClassifier,
    load,
    to_onnx,
    to_sql,
)
from pwl_export.train.estimators import ESTIMATORS
from pwl_export.train.families import METHODS, find_family

VARIANTS = [(name, decide) for name in METHODS for decide in getattr(find_family(name), "decisions", ())]
assert len(VARIANTS) == 12
X, Y = make_blobs(500, 3, centers=5, cluster_std=2.5, random_state=3)
EVERYWHERE = np.random.default_rng(0).uniform(-25, 25, (20_000, 3))


def plane_values(model, rows):
    return model.rule.planes.evaluate(model.rule_inputs(rows))


@pytest.mark.parametrize(("method", "decide"), VARIANTS)
def test_every_decision_learns_and_is_exact_everywhere(method, decide):
    estimator = ESTIMATORS[method](decide=decide).fit(X, Y)
    assert estimator.score(X, Y) > (0.7 if decide == "sign" else 0.8)
    expected = {"one-vs-all": 5, "tree": 4, "pairwise": 10, "ecoc": 15, "all-at-once": 5}
    assert len(estimator.model_.rule.planes) == expected[method]
    assert_exact(estimator.model_, X)


@pytest.mark.parametrize(("method", "decide"), VARIANTS)
def test_two_classes_need_one_plane(method, decide):
    rows = Y < 2
    estimator = ESTIMATORS[method](decide=decide, C=1).fit(X[rows], Y[rows])
    assert len(estimator.model_.rule.planes) == 1
    assert (estimator.predict(EVERYWHERE) == (plane_values(estimator.model_, EVERYWHERE)[0] > 0)).all()
    assert estimator.score(X[rows], Y[rows]) > 0.8


@pytest.mark.parametrize(("method", "decide"), VARIANTS)
def test_only_discrete_decisions_leave_regions_unclassifiable(method, decide):
    model = ESTIMATORS[method](decide=decide, ties="reject", C=1, bits=16).fit(X, Y).model_
    unclassifiable = model.predict_index(EVERYWHERE) < 0
    if decide in ("sign", "vote", "hamming"):
        assert unclassifiable.mean() > 0.002
        assert_exact(model, EVERYWHERE[unclassifiable][:200])
    else:
        assert unclassifiable.mean() < 0.0005


def test_sign_answers_only_where_one_function_is_positive():
    model = OneVsAllClassifier(decide="sign", ties="reject", C=1).fit(X, Y).model_
    positive = plane_values(model, EVERYWHERE) > 0
    expected = np.where(positive.sum(axis=0) == 1, positive.argmax(axis=0), -1)
    assert (model.predict_index(EVERYWHERE) == expected).all()


@pytest.mark.parametrize(
    ("special", "code", "decide"),
    [
        (OneVsAllClassifier(), 2 * np.eye(5) - 1, "min"),
        (OneVsAllClassifier(), 2 * np.eye(5) - 1, "mean"),
        (OneVsAllClassifier(decide="sign"), 2 * np.eye(5) - 1, "hamming"),
    ],
)
def test_one_vs_all_is_an_output_code(special, code, decide):
    expected = special.set_params(C=1, bits=8).fit(X, Y).predict(EVERYWHERE)
    found = ECOCClassifier(code=code, decide=decide, C=1, bits=8).fit(X, Y).predict(EVERYWHERE)
    assert (found == expected).all()


@pytest.mark.parametrize(("decide", "combine"), [("vote", np.sum), ("min", np.min), ("mean", np.mean)])
def test_pairwise_follows_its_definition_and_is_an_output_code(decide, combine):
    model = PairwiseClassifier(decide=decide, C=1, bits=8).fit(X, Y).model_
    duels, code = {}, np.zeros((5, 10))
    for plane, ((i, j), g) in enumerate(zip(combinations(range(5), 2), plane_values(model, EVERYWHERE), strict=True)):
        code[[i, j], plane] = 1, -1
        for pair, side in (((i, j), g), ((j, i), 1 - g)):
            duels[pair] = side > 0 if decide == "vote" else np.minimum(side, getattr(model.rule, "cap", 1))
    expected = np.argmax([combine([duels[i, j] for j in range(5) if j != i], axis=0) for i in range(5)], axis=0)
    as_code = ECOCClassifier(code=code, decide=decide.replace("vote", "hamming"), C=1, bits=8).fit(X, Y)
    assert (model.predict(EVERYWHERE) == expected).all()
    assert (as_code.predict(EVERYWHERE) == expected).all()


def test_min_and_ddag_agree_with_vote_where_a_class_wins_every_duel():
    least = PairwiseClassifier(decide="min", C=1).fit(X, Y).model_
    vote, ddag = (PairwiseClassifier(decide=decide, C=1).fit(X, Y).model_ for decide in ("vote", "ddag"))
    vote, ddag = (replace(model, rule=model.rule.on(least.rule.planes)) for model in (vote, ddag))
    has_champion = vote.scores(EVERYWHERE).max(axis=1) == 4
    assert 0.5 < has_champion.mean() < 1
    for other in (least, ddag):
        assert (other.predict(EVERYWHERE) == vote.predict(EVERYWHERE))[has_champion].all()


def test_the_mean_is_over_cared_for_bits():
    code = np.array([[1, 1, 1, 0], [-1, 0, 0, 1], [0, -1, 0, -1], [-1, -1, -1, 0]])
    code = np.column_stack([code, [0, 1, 0, -1], [0, 0, 1, -1]])
    model = ECOCClassifier(code=code, C=1).fit(X[Y < 4], Y[Y < 4]).model_
    g = plane_values(model, EVERYWHERE).astype(float)
    memberships = [
        np.minimum(model.rule.cap, np.where(row[:, None] > 0, g, 1 - g))[row != 0].mean(axis=0) for row in code
    ]
    assert (model.predict_index(EVERYWHERE) == np.argmax(memberships, axis=0)).all()


def ddag(classes):
    return pairwise(classes, ddag=True, columns=4)


def test_ddag_evaluates_one_plane_fewer_than_the_classes():
    model = ddag(26)
    steps = model.rule.walk(model.rule_inputs(np.random.default_rng(0).normal(size=(100, 4))))
    assert [len(rows) for rows, *_ in steps] == [100] * 25


def test_ddag_exports_grow_polynomially():
    small, large = ddag(13), ddag(26)
    assert len(to_sql(large)) < 5 * len(to_sql(small))
    assert to_onnx(large).ByteSize() < 5 * to_onnx(small).ByteSize()
    assert_exact(large)


def test_a_list_follows_the_given_order_and_the_first_positive_wins():
    order = [3, 1, 4, 0, 2]
    model = ClassTreeClassifier(order=order, C=1).fit(X, Y).model_
    positive = np.vstack([plane_values(model, EVERYWHERE) > 0, np.ones(len(EVERYWHERE))])
    assert (model.predict(EVERYWHERE) == np.array(order)[positive.argmax(axis=0)]).all()


def test_the_most_separable_classes_go_on_top():
    rows, y = make_blobs(400, centers=[[0, 0], [40, 0], [5, 0], [-5, 0]], random_state=0)
    estimator = ClassTreeClassifier().fit(rows, y)
    assert estimator.code_[:, 0].tolist() == [-1, 1, -1, -1]
    assert estimator.score(rows, y) > 0.97 > ClassTreeClassifier(order=[0, 1, 2, 3]).fit(rows, y).score(rows, y)


def test_a_split_tree_is_balanced():
    rows, y = make_blobs(800, centers=[[8 * at, 0] for at in range(8)], random_state=0)
    estimator = ClassTreeClassifier(decide="split").fit(rows, y)
    assert estimator.model_.rule.depth == 3
    assert estimator.score(rows, y) > 0.99


@pytest.mark.parametrize(("code", "values"), [("dense", {-1, 1}), ("sparse", {-1, 0, 1})])
def test_random_codes(code, values):
    estimator = ECOCClassifier(code=code, planes=12, C=1).fit(X, Y)
    assert estimator.code_.shape == (5, 12)
    assert set(estimator.code_.ravel()) == values


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (OneVsAllClassifier(C=0.1), LinearSVC(C=0.1)),
        (PairwiseClassifier(C=0.1, decide="vote"), OneVsOneClassifier(LinearSVC(C=0.1))),
        (AllAtOnceClassifier(estimator=LogisticRegression(max_iter=500)), LogisticRegression(max_iter=500)),
        (OneVsAllClassifier(estimator=RidgeClassifier()), RidgeClassifier()),
    ],
)
def test_as_accurate_as_scikit_learn(ours, theirs):
    rows, y = load_digits(return_X_y=True)
    reference = make_pipeline(StandardScaler(), theirs).fit(rows[::2], y[::2]).score(rows[1::2], y[1::2])
    assert ours.fit(rows[::2], y[::2]).score(rows[1::2], y[1::2]) > reference - 0.01


@pytest.mark.parametrize("method", sorted({method for method, _ in VARIANTS}))
def test_weights_move_the_boundaries(method):
    plain = ESTIMATORS[method](C=1).fit(X, Y).predict(X)
    by_class = ESTIMATORS[method](C=1, class_weight={2: 30}).fit(X, Y).predict(X)
    by_row = ESTIMATORS[method](C=1).fit(X, Y, sample_weight=np.where(Y == 2, 30, 1)).predict(X)
    assert (by_class == by_row).all()
    assert (by_class == 2).sum() > (plain == 2).sum()


def test_freezing_takes_the_fewest_bits_that_keep_accuracy():
    easy = make_blobs(200, 3, centers=3, cluster_std=0.3, random_state=0)
    assert PairwiseClassifier().fit(*easy).model_.rule.bits == 4
    assert PairwiseClassifier(bits=16).fit(*easy).model_.rule.bits == 16
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(4000, 2))
    assert PairwiseClassifier().fit(rows, rows @ [1, 0.07] > 0).model_.rule.bits == 8


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (PairwiseClassifier(decide="argmax"), "decide must be one of min, mean, vote, ddag"),
        (PairwiseClassifier(estimator=KNeighborsClassifier()), "KNeighborsClassifier is not a linear classifier"),
        (ClassTreeClassifier(order=[0, 1]), "name each class once"),
        (ECOCClassifier(code=[[1], [-1]]), "2 rows for 5 classes"),
        (ECOCClassifier(code=[[1], [-1], [1], [1], [1]]), "every two rows"),
        (ECOCClassifier(code=np.eye(5)), r"needs a \+1 and a -1"),
        (ECOCClassifier(code="dense", planes=2), "no code of 2 planes"),
    ],
)
def test_bad_options_are_named(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(X, Y)


def test_fit_reports_the_unclassifiable_share(cli):
    done = cli(
        "fit",
        IRIS,
        "--label",
        "species",
        "--method",
        "one-vs-all",
        "--decide",
        "sign",
        "--ties",
        "reject",
        "-o",
        "m.json",
    )
    share = (load("m.json").predict_index(np.loadtxt(IRIS, delimiter=",", skiprows=1, usecols=range(4))) < 0).mean()
    assert share > 0
    assert f"{share:.2%} of the training rows are unclassifiable" in done.out


@pytest.mark.parametrize(
    "content", ["1,1\n-1,1\n0,-1\n", "\ufeffclass;a;b\r\nvirginica;0;-1\r\nsetosa;+1;1\r\nversicolor;-1;1\r\n"]
)
def test_a_code_from_a_file(content, cli, tmp_path):
    (tmp_path / "code.csv").write_text(content, encoding="utf-8")
    assert cli("fit", IRIS, "--label", "species", "--method", "ecoc", "--code", "code.csv", "-o", "m.json").status == 0
    assert load("m.json").rule.code.tolist() == [[1, 1], [-1, 1], [0, -1]]


@pytest.mark.slow
def test_compare(cli):
    arguments = "compare", IRIS, "--label", "species", "--method", "pairwise", "--method", "one-vs-all"
    entries = {entry["decide"]: entry for entry in json.loads(cli(*arguments, "--json").out)}
    assert list(entries) == ["min", "mean", "vote", "ddag", "argmax", "sign"]
    assert (entries["ddag"]["planes"], entries["ddag"]["planes_per_row"]) == (3, 2)
    assert entries["sign"]["unclassifiable"] > 0.05 > entries["argmax"]["unclassifiable"]
    assert f"{entries['min']['accuracy']:.1%}" in cli(*arguments[:6]).out
