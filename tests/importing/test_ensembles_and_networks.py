"""scikit-learn's forests, boosters and networks, behind pipelines and wrappers as people write them."""

import warnings

import joblib
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from models import assert_exact
from sklearn import ensemble, preprocessing
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_iris, make_moons
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sources import FOREST, TEXT, assert_follows, dense_graph, numeric, table

import pwl_export
from pwl_export import InputError, Notice, distil, flash_bytes, from_sklearn, import_model, to_onnx

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::pwl_export.Notice"),
    pytest.mark.filterwarnings("ignore:Found unknown categories"),
]
BOOSTER = ensemble.HistGradientBoostingClassifier(max_iter=8, max_leaf_nodes=12)
NUMBERS = ["price", "calls"]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "source",
    [
        DecisionTreeClassifier(random_state=0),
        FOREST,
        ensemble.ExtraTreesClassifier(4, random_state=0),
        ensemble.GradientBoostingClassifier(n_estimators=12),
        BOOSTER,
    ],
    ids=lambda one: type(one).__name__,
)
def test_trees_are_followed_at_their_thresholds_and_on_missing_values(source, classes):
    has_missing = not isinstance(source, ensemble.GradientBoostingClassifier)
    (X, y), (fresh, _) = numeric(400, classes, has_missing=has_missing), numeric(1_000, seed=1, has_missing=has_missing)
    if has_missing:
        fresh.loc[::9, "bytes sent"] = np.nan  # which training never saw
    model = assert_follows(clone(source).fit(X, y), X.dropna()[:30], fresh)
    assert model.origin.probes > 50
    assert model.origin.probability_gap < 0.001


def test_a_forests_ties_go_to_the_first_class_and_its_exports_are_exact():
    (X, y), (fresh, _) = numeric(200, 3), numeric(2_000, seed=1)
    source = ensemble.RandomForestClassifier(4, random_state=0).fit(X, y)
    model = import_model(source, X)
    assert (np.diff(np.sort(source.predict_proba(fresh)))[:, -1] == 0).sum() > 50
    assert (model.predict(fresh) == source.predict(fresh)).all()
    assert model.origin.sure_margin == 0
    assert_exact(model, X, proba=True)


def test_the_exponential_loss_and_a_start_of_zero():
    X, y = numeric(300, has_missing=False)
    for options in ({"loss": "exponential"}, {"init": "zero"}):
        assert_follows(ensemble.GradientBoostingClassifier(n_estimators=5, **options).fit(X, y), X, X)


@pytest.mark.slow
def test_a_boosters_own_categories_with_unseen_levels():
    (X, y), (fresh, _) = table(800, 3), table(500, seed=1)
    fresh.loc[::7, "plan"], fresh.loc[::5, "region"] = "gold", 9
    source = clone(BOOSTER).set_params(categorical_features=[*TEXT, "region"]).fit(X, y)
    model = assert_follows(source, X[:5], fresh)
    assert any(tree.sets for tree in model.rule.trees)
    assert_exact(model, fresh[:100], proba=True)


ENCODERS = {
    "ordinal": preprocessing.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
    ),
    "target": preprocessing.TargetEncoder(),
    "one-hot": preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
}
BINS = preprocessing.KBinsDiscretizer(4, encode="onehot-dense", strategy="uniform")


def pipeline(encoder, numbers, last, wide="drop"):
    parts = (encoder, [*TEXT, "region"]), (numbers, NUMBERS), (wide, ["bytes sent"])
    return clone(make_pipeline(make_column_transformer(*parts), last))


def with_unseen():
    fresh, _ = table(1_500, seed=1)
    fresh.loc[::7, "plan"], fresh.loc[::5, "region"] = "gold", 9
    return fresh


@pytest.mark.parametrize(
    ("encoder", "numbers", "wide"),
    [
        ("ordinal", SimpleImputer(add_indicator=True), preprocessing.FunctionTransformer(np.log1p)),
        ("target", make_pipeline(SimpleImputer(), BINS), preprocessing.PowerTransformer("box-cox")),
        ("one-hot", preprocessing.FunctionTransformer(np.negative), preprocessing.QuantileTransformer(n_quantiles=20)),
        ("one-hot", preprocessing.FunctionTransformer(np.square), preprocessing.StandardScaler()),
    ],
    ids=["indicator, log", "bins, power", "falling, quantiles", "not monotone"],
)
def test_any_step_that_keeps_the_columns_apart_may_come_before_trees(encoder, numbers, wide):
    X, y = table(500)
    assert_follows(pipeline(ENCODERS[encoder], numbers, FOREST, wide).fit(X, y), X, with_unseen())


@pytest.mark.parametrize(
    "last", [LogisticRegression(), MLPClassifier((12,), max_iter=60, random_state=0)], ids=["linear", "network"]
)
@pytest.mark.parametrize(
    ("encoder", "numbers"),
    [("ordinal", SimpleImputer(add_indicator=True)), ("target", make_pipeline(SimpleImputer(), BINS))],
)
def test_encoders_bins_and_indicators_before_planes(encoder, numbers, last):
    (X, y), fresh = table(500, 3), with_unseen()
    source = pipeline(ENCODERS[encoder], numbers, last).fit(X, y)
    model = import_model(source, X)
    assert np.mean(model.predict(fresh) == source.predict(fresh)) >= 0.998
    assert np.abs(model.predict_proba(fresh) - source.predict_proba(fresh)).max() < (0.003 if model.layers else 0.001)
    assert_exact(model, fresh[:100], proba=True)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "last",
    [LogisticRegression(), SGDClassifier("log_loss", alpha=0.1), OneVsRestClassifier(LogisticRegression())],
    ids=str,
)
def test_a_linear_source_keeps_its_own_probabilities_unless_labels_are_given(last, classes):
    X, y = load_iris(return_X_y=True)
    source = make_pipeline(preprocessing.StandardScaler(), clone(last)).fit(X, y := y.clip(3 - classes))
    assert np.abs(from_sklearn(source, X).predict_proba(X) - source.predict_proba(X)).max() < 0.001
    assert from_sklearn(source, X, y).calibration.link == "calibrated"


@pytest.mark.parametrize(
    ("wrapper", "classes"),
    [
        (FixedThresholdClassifier(FOREST, threshold=0.3), 2),
        (FixedThresholdClassifier(BOOSTER, threshold=0.6, pos_label=0), 2),
        (FixedThresholdClassifier(LinearSVC(), threshold=0.4), 2),
        (TunedThresholdClassifierCV(LogisticRegression(), scoring="f1", cv=2), 2),
        (CalibratedClassifierCV(FOREST, cv=2, ensemble=False), 2),
        (CalibratedClassifierCV(BOOSTER, cv=2, ensemble=False), 2),
        (CalibratedClassifierCV(LogisticRegression(), cv=2, ensemble=False), 2),
        (CalibratedClassifierCV(LogisticRegression(), method="isotonic", cv=2, ensemble=False), 2),
        (CalibratedClassifierCV(LinearSVC(), cv=2, ensemble=False), 3),
        (CalibratedClassifierCV(LinearSVC(), method="isotonic", cv=2, ensemble=False), 2),
    ],
    ids=lambda one: str(one)[:60],
)
def test_thresholds_and_calibration(wrapper, classes):
    (X, y), (fresh, _) = numeric(400, classes, has_missing=False), numeric(2_000, seed=1, has_missing=False)
    source = clone(wrapper).fit(X[NUMBERS], y)
    model, fresh = import_model(source, X[NUMBERS]), fresh[NUMBERS]
    differing = fresh[model.predict(fresh) != source.predict(fresh)]
    if len(differing):  # rounding explains only a row that is all but a tie
        assert np.abs(source.predict_proba(differing) - 0.5).max() < 1e-4
    if hasattr(source, "predict_proba"):
        assert np.quantile(np.abs(model.predict_proba(fresh) - source.predict_proba(fresh)), 0.99) < 0.001
    assert_exact(model, on="onnx,duckdb", proba=bool(model.calibration))


@pytest.mark.parametrize(("hidden", "classes"), [((100,), 10), ((32, 16, 16), 2)])
def test_a_network_gives_its_sources_class(hidden, classes):
    X, y = load_digits(return_X_y=True)
    source = make_pipeline(preprocessing.StandardScaler(), MLPClassifier(hidden, max_iter=25, random_state=0))
    model = import_model(source.fit(X[:800], y[:800] % classes), X[:800])
    fresh = np.random.default_rng(0).permuted(X.repeat(4, axis=0), axis=0)  # far nearer to the boundaries than digits
    is_answered = model.predict_index(fresh) >= 0  # a few pixels are all but blank in the sample, and not in these
    assert is_answered.mean() >= 0.998
    assert np.mean((model.predict(fresh) == source.predict(fresh))[is_answered]) >= 0.998
    assert len(model.layers) == len(hidden)


def test_an_onnx_network_from_the_command(cli, tmp_path):
    onnx.save(dense_graph(), tmp_path / "net.onnx")
    X = np.random.default_rng(0).normal(size=(10_300, 4)).astype(np.float32)
    wanted = np.array([*"abc"])[
        onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"t0": X})[0].argmax(axis=1)
    ]
    pd.DataFrame(X[:300], columns=[*"wxyz"]).assign(kind=wanted[:300]).to_csv(tmp_path / "rows.csv", index=False)
    assert "--label" in cli("import", "net.onnx", "rows.csv", "-o", "m.json").err
    done = cli("build", "rows.csv", "--from", "net.onnx", "--label", "kind", "--proba", "--out", "out")
    assert (done.status, "was run on 300 rows" in done.out) == (0, True)
    assert "Compared with the source" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert np.mean(pwl_export.load(tmp_path / "out/model.json").predict(X) == wanted) >= 0.998
    assert (
        "their own label"
        in cli("build", "rows.csv", "--from", "net.onnx", "--label", "kind", "--classes", "b,c,a", "-o", "out").err
    )
    for activation, message in (("Tanh", "the operator Tanh"), ("Softmax", "MatMul after its Softmax")):
        with pytest.raises(InputError, match=message):
            import_model(dense_graph(activation), X)


@pytest.mark.parametrize("last", [LogisticRegression(), FOREST], ids=["linear", "forest"])
def test_nulls_in_polars_boolean_categories_and_a_dropped_list(last):
    y, steps = np.arange(90) % 3 == 2, make_column_transformer((ENCODERS["one-hot"], ["c"]))
    frames = [pl.DataFrame({"c": ["a", "b", None] * 30}), pd.DataFrame({"c": pd.Categorical(y), "tags": [[1, 2]] * 90})]
    for X in frames:
        assert (import_model(clone(make_pipeline(steps, last)).fit(X, y), X).predict(X) == y).all()


def test_float32_rows_bins_that_the_rows_miss_numbers_as_text_and_a_very_deep_tree():
    rng, scaler, tree = np.random.default_rng(0), preprocessing.StandardScaler(), DecisionTreeClassifier(random_state=0)
    X, y = rng.normal(size=(700, 2)).round(1), rng.integers(2, size=700)
    bins = clone(BINS).set_params(n_bins=20)
    cases = [
        (make_pipeline(scaler, BOOSTER), X.astype(np.float32), y),
        (make_pipeline(scaler, bins, tree), X, np.abs(X[:, 0] - 1.9) < 0.15),
        (tree, X.astype(str).astype(object), y),
    ]
    for source, rows, labels in cases:
        source = clone(source).fit(rows, labels)
        assert (import_model(source, rows[:10]).predict(rows) == source.predict(rows)).all()
    X = np.arange(400.0)[:, None]
    assert import_model(tree.fit(X, X[:, 0] % 2), X).agreement == 1


def test_a_step_that_changes_text_is_followed_on_the_rows_spellings_and_says_so():
    X, lower = pd.DataFrame({"c": ["a", "A", "b"] * 20}), preprocessing.FunctionTransformer(lambda X: X.map(str.lower))
    source = make_pipeline(lower, ENCODERS["one-hot"], clone(FOREST)).fit(X, [1, 1, 0] * 20)
    with pytest.warns(Notice, match="a spelling that the rows lack"):
        model = import_model(source, X)
    assert model.predict(pd.DataFrame({"c": [*"aAbB"]})).tolist() == [1, 1, 0, 0]


def test_a_shallow_tree_gets_no_warning_on_its_own_rows():
    X, y = load_iris(return_X_y=True)
    with warnings.catch_warnings(action="error", category=Notice):
        from_sklearn(DecisionTreeClassifier(max_depth=2).fit(X, y), X).predict(X)


@pytest.mark.parametrize("last", [LogisticRegression(), FOREST], ids=["linear", "forest"])
def test_a_dropped_column_is_no_input_of_the_onnx_graph(last):
    X, y = table(2_500, has_missing=False)
    X = X[["plan", "price"]].assign(id=[f"row {n}" for n in range(len(X))], seen=pd.Timestamp("2024-01-01"))
    steps = make_column_transformer((ENCODERS["one-hot"], ["plan"]), ("passthrough", ["price"]))
    source = make_pipeline(steps, clone(last)).fit(X, y)
    model = import_model(source, X)
    graph = to_onnx(model)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    feed = {"plan": X[["plan"]].to_numpy(object), "price": X[["price"]].to_numpy(np.float32)}
    assert [one.name for one in graph.graph.input] == list(feed)
    assert np.mean(session.run(["label"], feed)[0] == source.predict(X)) > 0.999
    assert_exact(model, on="onnx")


def test_a_column_that_is_both_encoded_and_scaled_is_followed_by_trees_and_refused_by_planes():
    X, y = numeric(300, has_missing=False)
    both = make_column_transformer((ENCODERS["one-hot"], ["calls"]), (preprocessing.StandardScaler(), NUMBERS))
    assert_follows(make_pipeline(both, clone(FOREST)).fit(X, y), X, X.assign(calls=np.arange(300) / 20))
    with pytest.raises(InputError, match="'calls' is both encoded and used as a number"):
        import_model(make_pipeline(both, LogisticRegression()).fit(X, y), X)


@pytest.mark.parametrize("last", [LogisticRegression(), FOREST], ids=["linear", "forest"])
def test_two_kinds_of_missing_value_are_refused_with_the_cause(last):
    X = pd.DataFrame({"c": pd.Series(["a", "", np.nan] * 20, dtype=object)})
    with pytest.raises(InputError, match="tells apart '' and nan in column 'c'"):
        import_model(make_pipeline(ENCODERS["one-hot"], clone(last)).fit(X, [0, 1, 2] * 20), X)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (MLPClassifier(activation="tanh", max_iter=2), "activation is 'tanh'"),
        (ensemble.GradientBoostingClassifier(n_estimators=2, init=LogisticRegression()), "init estimator"),
        (ensemble.RandomForestRegressor(2), "regression"),
        (ensemble.AdaBoostClassifier(LogisticRegression(), n_estimators=2), "AdaBoostClassifier: .*distil"),
        (CalibratedClassifierCV(LinearSVC(), cv=2), "ensemble=False"),
        (make_pipeline(KNNImputer(), FOREST), "KNNImputer: it mixes"),
        (make_pipeline(preprocessing.Normalizer(), FOREST), "Normalizer: it mixes"),
        (make_pipeline(preprocessing.FunctionTransformer(np.sort), FOREST), "from 'x0', 'x1'"),
        (make_pipeline(preprocessing.FunctionTransformer(lambda X: X + np.sign(len(X) - 100)), FOREST), "mixes"),
        (make_pipeline(preprocessing.FunctionTransformer(np.sin), FOREST), "not monotone"),
    ],
    ids=lambda one: str(one)[:20],
)
def test_what_cannot_be_followed_is_refused_by_name(source, message):
    X, y = make_moons(100, noise=0.3, random_state=0)
    with pytest.raises(InputError, match=message):
        import_model(clone(source).fit(X, y), X)


@pytest.mark.parametrize("compress", [0, 3])
def test_a_pickle_is_named_and_never_opened(compress, cli, tmp_path):
    joblib.dump(LogisticRegression(), tmp_path / "m.joblib", compress)
    (tmp_path / "rows.csv").write_text("x\n1\n")
    for done in (cli("import", "m.joblib", "rows.csv", "-o", "m.json"), cli("predict", "m.joblib", "rows.csv")):
        assert done.status == 2
        assert "joblib" in done.err.partition("m.joblib")[2]
        assert "import_model" in done.err


@pytest.mark.slow
def test_any_teacher_is_distilled_within_a_budget():
    X, y = make_moons(2_300, noise=0.2, random_state=0)
    teacher = SVC().fit(X[:300], np.array(["up", "down"])[y[:300]])
    model = distil(teacher, X[:300], budget=600, effort="quick")
    assert flash_bytes(model) <= 600
    assert np.mean(model.predict(X[300:]) == teacher.predict(X[300:])) > 0.97


@pytest.mark.slow
def test_a_source_that_passes_the_budget_is_distilled():
    (X, y), (fresh, _) = table(1_000), table(1_000, seed=1)
    source = pipeline(ENCODERS["one-hot"], "passthrough", BOOSTER, "passthrough").fit(X, y)
    with pytest.warns(Notice, match="trained to imitate"):
        model = import_model(source, X, classes=["low", "high"], budget=800)
    assert flash_bytes(model) <= 800
    assert np.mean((model.predict(fresh) == "high") == source.predict(fresh)) > 0.9
