"""An import answers as its source does, gives no class, or is refused."""

import io
import json
import re
import warnings

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from models import assert_exact
from onnx import helper, numpy_helper
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sources import FOREST, TEXT, assert_follows, dense_graph, numeric, table

from pwl_export import AutoClassifier, InputError, Notice, build, distil, import_model, load, to_onnx
from pwl_export.importing.convert import import_with_labels, labelled_in_memory
from pwl_export.report.document import as_text
from pwl_export.report.summary import source_line
from pwl_export.report.words import describe

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::pwl_export.Notice")
ONE_HOT = OneHotEncoder(handle_unknown="ignore")
NETWORK = MLPClassifier((16, 8, 8), max_iter=60, learning_rate_init=0.01, random_state=0)


def behind(step):
    """A forest behind a step of the user's own, which works on the column `text`."""
    encode = make_pipeline(FunctionTransformer(step), OneHotEncoder(handle_unknown="ignore"))
    return make_pipeline(make_column_transformer((encode, ["text"]), remainder="passthrough"), clone(FOREST))


def title_of(X):
    return X["text"].str.extract(r", (\w+)\.")


def passengers(people, repeats=1):
    rng = np.random.default_rng(0)
    titles = rng.choice(["Mr", "Mrs", "Miss"], people)
    names = [f"Family{at}, {title}. Ann" for at, title in enumerate(titles)]
    X = pd.DataFrame({"text": names * repeats, "fare": rng.normal(size=people * repeats)})
    return X, np.tile(titles != "Mr", repeats)


@pytest.mark.parametrize(("people", "repeats", "sample"), [(400, 1, 400), (400, 1, 30), (100, 5, 500)])
def test_a_step_that_takes_a_title_out_of_names_is_refused(people, repeats, sample):
    X, y = passengers(people, repeats)
    with pytest.raises(InputError, match=r"text of 'text', so a model could only memorise .* apply that step"):
        import_model(behind(title_of).fit(X, y), X[:sample])


def test_it_is_refused_too_where_all_the_rows_have_one_title():
    X, y = passengers(400)
    source = behind(title_of).fit(X, y)
    for title in ("Mr. ", "Mrs. "):
        with pytest.raises(InputError, match="could only memorise"):
            import_model(source, X[X["text"].str.contains(title, regex=False)][:40])


def test_a_step_that_reads_dates_from_text_is_refused():
    days = pd.date_range("2024-01-01", periods=20).repeat(10)
    X = pd.DataFrame({"text": days.strftime("%Y-%m-%d"), "x": np.arange(200) % 3})
    source = behind(lambda X: pd.to_datetime(X["text"]).dt.day_of_week.to_frame()).fit(X, days.day_of_week > 4)
    with pytest.raises(InputError, match="could only memorise"):
        import_model(source, X)


def test_a_step_on_a_few_common_spellings_is_followed():
    X = pd.DataFrame({"text": ["A1", "A2", "B1", "B2", "C1"] * 20, "x": 0})
    source = behind(lambda X: X["text"].str[:1].to_frame()).fit(X, X["text"] > "B")
    assert (import_model(source, X).predict(X) == source.predict(X)).all()


@pytest.mark.parametrize(
    ("step", "new"),
    [(lambda X: X["text"].str[:1].to_frame(), "b9"), (lambda X: X.map(str.lower), "bAy")],
    ids=["first letter", "lower case"],
)
def test_a_spelling_that_a_step_might_turn_into_a_category_gets_no_class_on_any_target(step, new, tmp_path):
    X = pd.DataFrame({"text": ["aft", "arc", "bay", "bow", "cab"] * 20, "x": 0})
    source = behind(step).fit(X, X["text"].str[0] == "b")
    import_model(source, X).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    fresh = pd.DataFrame({"text": [new, "aft", "bay", "cab"], "x": 0})
    assert source.predict(fresh).tolist() == [True, False, True, False]
    assert model.predict_index(fresh).tolist() == [-1, 0, 1, 0]
    assert_exact(model, fresh, proba=True)
    assert json.loads((tmp_path / "model.json").read_text())["version"] > 2
    assert "In text, any text but these gives no class" in as_text(list(describe(model)))


SIZES = {"small": 0, "large": 1, "huge": 2}


class Sizer(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.sizes_ = dict(SIZES)
        return self

    def transform(self, X):
        return X["text"].apply(self.sizes_.__getitem__).to_frame()


@pytest.mark.parametrize(
    ("values", "step"),
    [
        (list(SIZES), FunctionTransformer(lambda X: X["text"].map(SIZES).to_frame())),
        (list(SIZES), FunctionTransformer(lambda X: (X == "huge") * 1)),
        (list(SIZES), FunctionTransformer(lambda X: X.map(lambda size: SIZES[size]))),
        (list(SIZES), Sizer()),
        ([10, 30, 21], FunctionTransformer(lambda X: X.isin([21, 25]) * 1)),
        ([10, 30, 21], make_pipeline(FunctionTransformer(lambda X: X.astype("category")), ONE_HOT)),
    ],
    ids=["mapped", "compared", "nested", "a class", "numbers", "numbers as categories"],
)
def test_a_value_that_a_step_looks_for_is_followed_though_the_rows_lack_it(values, step):
    X, y = pd.DataFrame({"text": values * 30}), np.array([0, 0, 1] * 30)
    source = make_pipeline(clone(step), clone(FOREST)).fit(X, y)
    assert (import_model(source, X[y == 0]).predict(X) == y).all()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda X: X["text"].str.split("@").str[1].to_frame(), "could only memorise"),
        (lambda X: X["text"].str[-5:].duplicated(keep=False).to_frame(), "mixes the rows"),
    ],
    ids=["domain", "other rows"],
)
def test_other_steps_on_text_that_cannot_be_followed_are_refused(step, message):
    X = pd.DataFrame({"text": [f"user{at}@{'ab'[at % 2]}.org" for at in range(60)], "x": 0})
    with pytest.raises(InputError, match=message):
        import_model(behind(step).fit(X, np.arange(60) % 2), X)


def test_a_step_whose_effect_the_rows_do_not_show_is_refused():
    X = np.random.default_rng(0).normal(size=(400, 2))
    both = FunctionTransformer(lambda X: (X > 0.8).all(axis=1, keepdims=True))
    source = make_pipeline(both, clone(FOREST)).fit(X, (X > 0.8).all(axis=1))
    with pytest.raises(InputError, match=r"no single column of these rows changes.* apply that step"):
        import_model(source, X[(X < 0.8).all(axis=1)])


def test_a_step_that_fails_between_its_own_numbers_is_refused():
    X, codes = pd.DataFrame({"code": [3, 7] * 20}), {3: 0, 7: 1}
    step = FunctionTransformer(lambda X: X.map(codes.__getitem__))
    with pytest.raises(InputError, match=r"a step fails on a value .*KeyError.* apply that step"):
        import_model(make_pipeline(step, clone(FOREST)).fit(X, [0, 1] * 20), X)


def test_a_step_that_only_changes_a_type_gets_no_warning():
    X, y = passengers(60)
    source = behind(lambda X: X.astype("category")).fit(X, y)
    with warnings.catch_warnings(action="error", category=Notice):
        model = import_model(source, X[:10])
    assert (model.predict(X) == source.predict(X)).all()


@pytest.mark.parametrize(
    "source",
    [
        make_pipeline(StandardScaler(), RidgeClassifier()),
        make_pipeline(StandardScaler(), NETWORK),
        make_pipeline(PCA(), DecisionTreeClassifier(random_state=0)),
        make_pipeline(FOREST),
    ],
    ids=["planes", "network", "tree of planes", "forest"],
)
def test_every_kind_of_source_has_the_same_floor(source):
    X = np.random.default_rng(0).normal(size=(400, 2))
    source = clone(source).fit(X, X[:, 0] > X[:, 1])
    assert import_model(source, X).agreement > 0.995
    predict = source.predict
    source.predict = lambda X: predict(X) ^ (X[:, 0] > 2)  # on one row in 44, it does more than can be read of it
    with pytest.raises(InputError, match=r"must reach 99\.5%|otherwise than its trees"):
        import_model(source, X)


def test_probabilities_that_are_not_the_sources_are_refused_though_every_class_is():
    X, y = numeric(400)
    source = clone(FOREST).fit(X, y)
    probabilities = source.predict_proba
    source.predict_proba = lambda X: probabilities(X) / 2 + 0.25
    with pytest.raises(InputError, match="otherwise than its trees"):
        import_model(source, X)


@pytest.mark.parametrize("labels", [("good", "bad"), (-1, 1), (False, True)], ids=str)
@pytest.mark.parametrize("last", [LogisticRegression(), NETWORK], ids=["planes", "network"])
def test_far_beyond_the_rows_the_class_is_the_sources_or_none(last, labels):
    rng = np.random.default_rng(0)
    X, ordinary = rng.uniform(0, 100, (2, 400, 2))
    source = make_pipeline(StandardScaler(), clone(last)).fit(X, np.array(labels)[(X[:, 1] > X[:, 0]) * 1])
    model = import_model(source, X)
    assert (model.predict_index(2.4 * ordinary) >= 0).all()
    far = np.vstack(
        [[400, 900], [900, 400], [4e6, 9e6], rng.normal(size=(300, 2)) * np.geomspace(50, 1e4, 300)[:, None]]
    )
    is_answered = model.predict_index(far) >= 0
    assert 50 < is_answered.sum() < 250
    assert (model.predict(far) == source.predict(far))[is_answered].all()
    assert (model.predict(far)[~is_answered] == model.reject_label).all()
    probabilities = model.predict_proba(far)
    assert np.isnan(probabilities[~is_answered]).all()
    assert np.abs(probabilities - source.predict_proba(far))[is_answered].max() < 0.02
    assert_exact(model, far, proba=True)


def test_no_hidden_unit_is_clamped_on_a_row_that_gets_a_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 1)) + rng.normal(0, 0.05, (400, 10))  # columns that have always moved together
    source = clone(NETWORK).fit(X, X[:, 0] + X[:, 1] > 0)
    model = import_model(source, X)
    is_high = (np.arange(1024)[:, None] >> np.arange(10)) & 1
    corners = np.where(is_high, model.familiar.high, np.nextafter(model.familiar.low, np.inf))
    values = model.encoding.encode(corners)
    for layer in model.layers:
        values = layer.apply(values)
        assert values.max() < layer.high
    assert np.mean(model.predict(corners) == source.predict(corners)) > 0.995


def ordered(source, X, y, classes=None):
    return import_with_labels(source, X, lambda model: labelled_in_memory(model, X, y), classes=classes).model


@pytest.mark.parametrize("labels", [("bronze", "silver", "gold"), (3, 1, 2), (0.5, 1.5, 2.5)], ids=str)
@pytest.mark.parametrize("source", [FOREST, RidgeClassifier()], ids=["probabilities", "classes alone"])
def test_labels_settle_the_order_of_numbered_classes(source, labels):
    X, y = numeric(600, 3, has_missing=False)
    X = X[["price", "calls"]]
    assert ordered(clone(source).fit(X, y), X, np.array(labels)[y]).classes == labels


def test_a_rare_class_is_placed_even_if_the_source_gives_it_to_most_rows_or_to_none():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3_000, 1))
    y = (X[:, 0] + rng.normal(0, 2, 3_000) > 3.5) * 1
    for weight in (1, 60):
        source = LogisticRegression(class_weight={0: 1, 1: weight}).fit(X, y)
        assert ordered(source, X, np.array(["ok", "fraud"])[y]).classes == ("ok", "fraud")


def test_labels_that_settle_nothing_or_contradict_the_classes_are_refused():
    X, y = numeric(600, 3, has_missing=False)
    source, medals = clone(FOREST).fit(X, y), np.array(["bronze", "silver", "gold"])
    for labels, classes, message in (
        (np.random.default_rng(0).permutation(medals[y]), None, "do not settle"),
        (medals[y.clip(1)], None, "3 classes, and the rows have 2 labels"),
        (medals[y], sorted(medals), "their own label, against .* in the order 'bronze', 'silver', 'gold'"),
        (2 - y, None, "their own label"),
        (medals[y], [*"abc"], "none of the labels"),
    ):
        with pytest.raises(InputError, match=f"{message}.*--classes"):
            ordered(source, X, labels, classes)
    assert ordered(source, X[y > 0], medals[y[y > 0]], medals).classes == tuple(medals)


def test_build_leaves_out_rows_with_no_label_and_calibrates_on_the_rest(tmp_path):
    X, y = numeric(300, has_missing=False)
    X, labels = X[["price", "calls"]], np.array(["yes", "no"], dtype=object)[y]
    labels[:10] = None
    built = build(X, labels, tmp_path, source=RidgeClassifier().fit(X, y))
    assert (built.model.classes, built.model.calibration.link, built.passed) == (("yes", "no"), "calibrated", True)
    assert "on the 290 labelled rows" in built.summary
    report = (tmp_path / "report.html").read_text()
    assert "on the 290 labelled rows" in report
    assert "held-out" not in report


def test_labelled_rows_may_come_from_standard_input(cli, tmp_path, monkeypatch):
    onnx.save(dense_graph(), tmp_path / "net.onnx")
    X = np.random.default_rng(0).normal(0, 3, (600, 4)).astype(np.float32)
    y = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"t0": X})[0].argmax(axis=1)
    text = pd.DataFrame(X, columns=[*"wxyz"]).assign(kind=np.array([*"cab"])[y]).to_csv(index=False)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert "rows of standard input" in cli("import", "net.onnx", "-", "--label", "kind", "-o", "model.json").out
    assert load("model.json").classes == ("c", "a", "b")


@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "inner", [LogisticRegression(), FOREST, HistGradientBoostingClassifier(max_iter=5)], ids=lambda one: str(one)[:8]
)
def test_calibration_is_followed_or_refused_by_name(inner, classes, method):
    if method not in CalibratedClassifierCV._parameter_constraints["method"][0].options:
        pytest.skip(f"this scikit-learn has no {method} calibration")
    (X, y), (fresh, _) = numeric(400, classes, has_missing=False), numeric(1_000, seed=1, has_missing=False)
    X, fresh = X[["price", "calls"]], fresh[["price", "calls"]]
    source = CalibratedClassifierCV(inner, method=method, cv=2, ensemble=False).fit(X, y)
    try:
        model = import_model(source, X)
    except InputError as error:
        assert classes > 2
        assert str(error).startswith("cannot import CalibratedClassifierCV: among more than two classes")
    else:
        assert (model.predict(fresh) == source.predict(fresh)).all()
        assert np.quantile(np.abs(model.predict_proba(fresh) - source.predict_proba(fresh)), 0.99) < 0.001


@pytest.mark.parametrize(
    ("source", "classes"),
    [(DecisionTreeClassifier(random_state=0), 2), (RandomForestClassifier(5), 2), (ExtraTreesClassifier(5), 3)],
    ids=["tree", "forest", "random splits"],
)
def test_a_trees_own_categories(source, classes):
    if "categorical_features" not in source.get_params():
        pytest.skip("this scikit-learn's trees have no categories")
    (X, y), (fresh, _) = table(500, classes), table(500, seed=1)
    fresh.loc[::7, "plan"], fresh.loc[::5, "region"] = "gold", 9
    source = clone(source).set_params(categorical_features=[*TEXT, "region"], random_state=0).fit(X, y)
    assert_follows(source, X[:5], fresh)


def labelling(nodes, constants, kind):
    """The dense graph, followed by nodes that make its one output, `label`, from its scores, `t6`."""
    proto = dense_graph()
    proto.graph.node.extend(nodes)
    proto.graph.initializer.extend(numpy_helper.from_array(np.array(value), name) for name, value in constants.items())
    proto.graph.output[0].CopyFrom(helper.make_tensor_value_info("label", kind, None))
    proto.opset_import.append(helper.make_opsetid("ai.onnx.ml", 2))
    return proto


PICK = helper.make_node("ArgMax", ["t6"], ["best"], axis=1, keepdims=0)
GATHER = helper.make_node("Gather", ["names", "best"], ["label"])
ENCODE = helper.make_node(
    "LabelEncoder", ["best"], ["label"], domain="ai.onnx.ml", keys_int64s=[0, 1, 2], values_strings=[*"zxy"]
)


@pytest.mark.parametrize(
    ("nodes", "constants", "kind", "classes"),
    [
        ([PICK, GATHER], {"names": [1, 2, 3]}, onnx.TensorProto.INT64, (1, 2, 3)),
        ([PICK, GATHER], {"names": [2.0, 0.5, 1.0]}, onnx.TensorProto.DOUBLE, (2.0, 0.5, 1.0)),
        ([PICK, ENCODE], {}, onnx.TensorProto.STRING, ("z", "x", "y")),
        (
            [PICK, helper.make_node("Add", ["best", "ten"], ["label"])],
            {"ten": 10},
            onnx.TensorProto.INT64,
            (10, 11, 12),
        ),
    ],
    ids=["gathered", "floats", "encoded", "added"],
)
def test_an_onnx_graphs_own_labels(nodes, constants, kind, classes):
    proto, X = labelling(nodes, constants, kind), np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
    model = import_model(proto, X)
    assert model.classes == classes
    assert (model.predict(X) == onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {"t0": X})[0]).all()


def test_an_onnx_graph_whose_labels_cannot_be_known_is_refused():
    X = np.random.default_rng(0).normal(size=(50, 4))
    with pytest.raises(InputError, match="a label of its own"):
        import_model(labelling([PICK, GATHER], {"names": [1, 1, 3]}, onnx.TensorProto.INT64), X)
    labelled, plain = labelling([PICK, GATHER], {"names": [1, 2, 3]}, onnx.TensorProto.INT64), dense_graph()
    labelled.opset_import[0].version = plain.opset_import[0].version = 999
    with pytest.raises(InputError, match="the labels that it gives are not known"):
        import_model(labelled, X)
    assert "ONNX opset 999, which is newer" in source_line(import_model(plain, X))


def test_a_distilled_models_agreement_is_on_rows_that_it_did_not_learn_from(monkeypatch):
    asked = []
    X = np.random.default_rng(0).normal(size=(400, 2))
    teacher = KNeighborsClassifier(5).fit(X, X[:, 0] + np.sin(9 * X[:, 1]) > 0)
    fit = AutoClassifier.fit

    def watched_fit(student, rows, *others, **options):
        asked.append(rows["x0"])
        return fit(student, rows, *others, **options)

    monkeypatch.setattr(AutoClassifier, "fit", watched_fit)
    model = distil(teacher, X, budget=500, effort="quick")
    unseen = X[~np.isin(X[:, 0], np.concatenate(asked))]
    assert len(unseen) == 80
    assert model.agreement == np.mean(model.predict(unseen) == teacher.predict(unseen))
    assert "of 80 rows that it did not learn from" in source_line(model)


def customers(rows=300):
    """Only `plan` and `price` bear on the class. The other columns name people."""
    X, y = table(rows, has_missing=False)
    X = X[["plan", "price"]].assign(email=[f"person{at}@example.org" for at in range(rows)])
    return X.assign(phone=77_123_000 + np.arange(rows)), y


def assert_names_nobody(folder):
    files = list(folder.iterdir())
    assert files
    for path in files:
        assert b"example.org" not in path.read_bytes(), path.name
        assert not re.search(rb"7\.?7,?123,?\d\d\d\b", path.read_bytes()), path.name


@pytest.mark.parametrize(
    ("encoded", "last"),
    [
        (["plan"], LogisticRegression()),
        (["plan"], FOREST),
        (["plan", "email"], DecisionTreeClassifier(min_samples_leaf=20)),
        (["plan", "email"], LinearSVC(penalty="l1", C=0.05)),
    ],
    ids=["dropped before planes", "dropped before trees", "never tested", "weighed at 0"],
)
@pytest.mark.slow
def test_no_file_of_an_import_holds_a_column_that_is_not_read(encoded, last, tmp_path):
    X, y = customers()
    steps = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), encoded), ("passthrough", ["price"]))
    source = make_pipeline(steps, clone(last)).fit(X, y)
    built = build(X, y, tmp_path, source=source)
    assert built.passed
    assert (built.model.predict(X) == source.predict(X)).all()
    assert_names_nobody(tmp_path)


def test_an_import_drops_the_rare_categories_that_its_source_does_not_tell_apart(tmp_path):
    X, y = customers()
    X.loc[y == 1, "email"] = "the shop"
    steps = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["email"]))
    source = make_pipeline(steps, DecisionTreeClassifier()).fit(X, y)
    assert (build(X, y, tmp_path, source=source).model.predict(X) == y).all()
    assert_names_nobody(tmp_path)


@pytest.mark.parametrize("encoded", [["plan"], ["plan", "email"]], ids=["unread", "memorised"])
def test_a_distilled_model_names_nobody(encoded, tmp_path):
    X, y = customers(100)
    X = X.drop(columns="phone")
    steps = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), encoded), ("passthrough", ["price"]))
    distil(make_pipeline(steps, LinearSVC()).fit(X, y), X, effort="quick").save(tmp_path / "model.json")
    assert_names_nobody(tmp_path)


@pytest.mark.parametrize("route", ["planes", "trees", "distilled"])
@pytest.mark.slow
def test_times_that_float32_merges_keep_their_class_in_the_default_onnx_graph(route):
    X = 1.7e9 + np.random.default_rng(0).integers(600, size=(400, 1))
    y = (X[:, 0] > 1.7e9 + 290) * 1
    source = make_pipeline(StandardScaler(), clone(FOREST) if route == "trees" else LogisticRegression()).fit(X, y)
    model = distil(source, X, budget=600, effort="quick") if route == "distilled" else import_model(source, X)
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    labels = session.run(["label"], {session.get_inputs()[0].name: X})[0]
    assert (labels == model.predict(X)).all()
    assert np.mean(labels == source.predict(X)) >= (0.98 if route == "distilled" else 1)


def test_an_ordinary_import_still_takes_floats():
    X, y = numeric(300, has_missing=False)
    for source in (FOREST, LogisticRegression()):
        assert import_model(clone(source).fit(X[["price", "calls"]], y), X).input_type == "float32"


def test_a_graph_of_the_newest_opset_that_counts_as_tested():
    proto, X = dense_graph(), np.random.default_rng(0).normal(size=(100, 4))
    proto.opset_import[0].version = 21
    assert import_model(proto, X).agreement == 1


def test_a_change_of_case_in_many_categories_lists_only_those_that_are_tested():
    X = pd.DataFrame({"text": ["Shop"] * 100 + [f"Person{at}" for at in range(100)], "x": 0})
    source = behind(lambda X: X.map(str.lower)).set_params(randomforestclassifier__max_features=None)
    with pytest.warns(Notice, match="changes the case of 'text'"):
        model = import_model(source.fit(X, X["text"] == "Shop"), X)
    assert set(model.encoding.columns[0].levels) == {"shop", "Shop", "SHOP"}
    assert (model.predict(X) == source.predict(X)).all()


@pytest.mark.parametrize("head", [LogisticRegression(), DecisionTreeClassifier(random_state=0)], ids=["planes", "tree"])
def test_padded_text_in_the_rows_is_unseen_if_the_source_takes_it_so(head):
    X = pd.DataFrame({"home": ["rent", "own", "free", "own"] * 100})
    source = make_pipeline(OneHotEncoder(handle_unknown="ignore"), head).fit(X, X["home"] == "rent")
    rows = pd.DataFrame({"home": [*X["home"], *["rent "] * 16]})
    assert import_model(source, rows).predict(rows).tolist() == source.predict(rows).tolist()
