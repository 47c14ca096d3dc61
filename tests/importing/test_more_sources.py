"""Bagging, AdaBoost, ONNX's own classifiers, CatBoost's one-hot categories, and custom losses."""

import numpy as np
import onnxruntime
import pytest
from scipy.special import expit
from sklearn import preprocessing as steps
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from tables import subscribers

from pwl_export import InputError, import_model

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice", "ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "classifier",
    [
        BaggingClassifier(DecisionTreeClassifier(max_depth=5), 7, max_features=2, max_samples=30, random_state=0),
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=15, random_state=0),
        make_pipeline(steps.PolynomialFeatures(), RandomForestClassifier(5, max_depth=4, random_state=0)),
    ],
    ids=["bagging", "AdaBoost", "products"],
)
def test_more_kinds_of_trees_are_followed(classifier, classes):
    X, y = subscribers(classes=classes)
    new = subscribers(1, 5_000)[0]
    model = import_model(classifier.fit(X, y), X)
    assert (model.predict(new) == classifier.predict(new)).all()
    assert np.abs(model.predict_proba(new) - classifier.predict_proba(new)).max() < 0.001


def test_bagged_linear_models_are_refused_by_name():
    X, y = subscribers()
    with pytest.raises(InputError, match="this LogisticRegression is not"):
        import_model(BaggingClassifier(LogisticRegression(), 2).fit(X, y), X)


@pytest.mark.parametrize(
    "source",
    [
        CalibratedClassifierCV(DecisionTreeClassifier(max_depth=2)),
        VotingClassifier([("a", DecisionTreeClassifier(max_depth=2)), ("b", LogisticRegression())], voting="soft"),
    ],
    ids=["calibrated", "voting"],
)
def test_a_mean_of_several_models_probabilities_is_refused_by_name(source):
    X, y = subscribers()
    with pytest.raises(InputError, match=f"cannot import {type(source).__name__}: it averages"):
        import_model(source.fit(X, y), X)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("source", "least"),
    [
        (RandomForestClassifier(7, max_depth=5, random_state=0), 1),
        (make_pipeline(steps.StandardScaler(), GradientBoostingClassifier(n_estimators=10, random_state=0)), 1),
        (make_pipeline(steps.StandardScaler(), LogisticRegression()), 0.998),
        (LinearSVC(), 0.998),
    ],
    ids=["forest", "booster", "logistic", "svm"],
)
def test_the_classifiers_that_skl2onnx_writes_are_followed(source, least, classes, tmp_path):
    skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
    X, y = subscribers(classes=classes)
    X, new = X.to_numpy(np.float32), subscribers(1, 5_000)[0].to_numpy(np.float32)
    source.fit(X, np.array(["low", "middle", "high"])[y])
    (tmp_path / "a.onnx").write_bytes(skl2onnx.to_onnx(source, X[:1]).SerializeToString())
    model = import_model(tmp_path / "a.onnx", X)
    assert model.origin.rows == len(X)
    labels, shares = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"X": new})
    assert np.mean(model.predict(new) == labels) >= least
    assert bool(model.calibration) == hasattr(source, "predict_proba")
    if model.calibration:
        assert np.nanmax(np.abs(model.predict_proba(new) - [list(row.values()) for row in shares])) < 0.01


@pytest.mark.parametrize("mode", ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"])
@pytest.mark.parametrize("tracks_true", [0, 1])
def test_each_comparison_of_an_onnx_tree_is_read(mode, tracks_true):
    from onnx import TensorProto, helper

    node = helper.make_node(
        "TreeEnsembleClassifier",
        ["x"],
        ["label", "scores"],
        domain="ai.onnx.ml",
        classlabels_int64s=[10, 20, 30],
        nodes_treeids=[4, 4, 4],
        nodes_nodeids=[0, 1, 2],
        nodes_modes=[f"BRANCH_{mode}", "LEAF", "LEAF"],
        nodes_featureids=[0, 0, 0],
        nodes_values=[2.0, 0, 0],
        nodes_truenodeids=[1, 0, 0],
        nodes_falsenodeids=[2, 0, 0],
        nodes_missing_value_tracks_true=[tracks_true, 0, 0],
        class_treeids=[4, 4],
        class_nodeids=[1, 2],
        class_ids=[2, 1],
        class_weights=[1.0, 1.0],
    )
    outputs = [("label", TensorProto.INT64, [1]), ("scores", TensorProto.FLOAT, [1, 3])]
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 1])
    graph = helper.make_graph([node], "tree", [given], [helper.make_tensor_value_info(*one) for one in outputs])
    opsets = [helper.make_opsetid("ai.onnx.ml", 1), helper.make_opsetid("", 13)]
    model = import_model(helper.make_model(graph, opset_imports=opsets, ir_version=8), np.arange(5.0)[:, None])
    holds = {"LEQ": [1, 1, 0], "LT": [1, 0, 0], "GTE": [0, 1, 1], "GT": [0, 0, 1], "EQ": [0, 1, 0], "NEQ": [1, 0, 1]}
    expected = [*holds[mode], tracks_true or mode == "NEQ"]
    assert model.predict([[1.5], [2], [2.5], [np.nan]]).tolist() == [30 if one else 20 for one in expected]


@pytest.mark.slow
def test_catboosts_one_hot_categories_are_followed_where_their_names_are_known(tmp_path):
    catboost = pytest.importorskip("catboost")

    def planned(seed):
        X, y = subscribers(seed)
        X.insert(1, "plan", np.random.default_rng(seed).choice(["basic", "plus", "Köln"], len(X)))
        return X.assign(same="all", calls=X["calls"].clip(upper=4)), y ^ (X["plan"] == "Köln")

    X, y = planned(0)
    new = planned(1)[0]
    new.loc[::9, "plan"] = "unseen"
    options = {"cat_features": ["plan", "calls", "same"], "verbose": 0, "allow_writing_files": False}
    source = catboost.CatBoostClassifier(20, one_hot_max_size=10, **options).fit(X, y)
    source.save_model(str(tmp_path / "bare.json"), "json")
    source.save_model(str(tmp_path / "a.json"), "json", pool=catboost.Pool(X, cat_features=options["cat_features"]))
    for given in (source, tmp_path / "a.json"):
        model = import_model(given, X)
        assert model.origin.rows == len(X)
        assert np.abs(model.predict_proba(new) - source.predict_proba(new)).max() < 0.001
    with pytest.raises(InputError, match="'plan' only as a hash; give rows that hold every category"):
        import_model(source, X[X["plan"] != "Köln"])
    with pytest.raises(InputError, match="only as a hash; save it with `pool=`"):
        import_model(tmp_path / "bare.json", X)
    with pytest.raises(InputError, match="one_hot_max_size"):
        import_model(catboost.CatBoostClassifier(20, **options).fit(X, y), X)


def test_a_custom_loss_gives_classes_once_it_is_known_to_be_a_classifier(tmp_path):
    lightgbm = pytest.importorskip("lightgbm")

    def weighted_log_loss(y, scores):
        weights, shares = 1 + 2 * y, expit(scores)
        return weights * (shares - y), weights * shares * (1 - shares)

    X, y = subscribers()
    new = subscribers(1)[0]
    source = lightgbm.LGBMClassifier(objective=weighted_log_loss, n_estimators=10, verbose=-1)
    source.fit(X, np.array(["no", "yes"])[y])
    source.booster_.save_model(tmp_path / "a.txt")
    expected = np.where(source.predict(new, raw_score=True) > 0, "yes", "no")
    for model in (import_model(source, X), import_model(tmp_path / "a.txt", X, classes=["no", "yes"])):
        assert (model.predict(new) == expected).all()
        assert (model.agreement, model.calibration) == (1, None)
    with pytest.raises(InputError, match=r"custom loss.*--classes"):
        import_model(tmp_path / "a.txt", X)


@pytest.mark.parametrize("library", ["lightgbm", "catboost"])
def test_a_custom_loss_and_one_hot_categories_are_followed_behind_a_ratio(library):
    module = pytest.importorskip(library)
    X, y = subscribers()
    X["plan"] = np.resize(["basic", "plus"], len(X))
    ratio = steps.FunctionTransformer(lambda d: d.assign(each=d.spend / d.age))
    if library == "lightgbm":
        encode = make_column_transformer((steps.OneHotEncoder(), ["plan"]), remainder="passthrough")
        booster = module.LGBMClassifier(objective=lambda y, s: (expit(s) - y, expit(s) * expit(-s)), verbose=-1)
        source = make_pipeline(ratio, encode, booster.set_params(n_estimators=10)).fit(X, y)
    else:
        booster = module.CatBoostClassifier(10, cat_features=["plan"], verbose=0, allow_writing_files=False)
        source = make_pipeline(ratio, booster).fit(X, y)
    model = import_model(source, X)
    new = subscribers(1)[0].assign(plan=X["plan"])
    assert model.used_formulas
    assert (model.predict(new) == (source.predict(new) > 0)).all()
