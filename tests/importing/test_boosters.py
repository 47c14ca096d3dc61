"""LightGBM, XGBoost, CatBoost and the other libraries, each held to its own `predict`."""

import json
import random
import subprocess
import sys
import warnings

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
from conftest import ROOT, library
from models import assert_exact
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sources import FOREST, TEXT, assert_follows, dense_graph, numeric, table

from pwl_export import InputError, Notice, build, distil, import_model, load, to_c
from pwl_export.report.summary import source_line

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::pwl_export.Notice")


def lgbm(**options):
    return library("lightgbm").LGBMClassifier(
        **{"n_estimators": 8, "num_leaves": 12, "verbose": -1, "n_jobs": 1} | options
    )


def xgb(**options):
    return library("xgboost").XGBClassifier(
        **{"n_estimators": 6, "max_depth": 4, "enable_categorical": True, "n_jobs": 1} | options
    )


def cat(**options):
    return library("catboost").CatBoostClassifier(
        iterations=8, depth=4, verbose=0, allow_writing_files=False, thread_count=1, **options
    )


def xgboost_version():
    return tuple(map(int, library("xgboost").__version__.split(".")[:2]))


def companion(name):
    """Import a package that builds on scikit-learn, and whose newest release may not load on scikit-learn's."""
    try:
        return library(name)
    except ImportError as error:
        if not (error.name or "").startswith("sklearn"):
            raise
        pytest.skip(f"{name} does not load on this version of scikit-learn")


def with_categories(rows, classes=2, seed=0, ascii=False):
    X, y = table(rows, classes, seed)
    X["city"] = X["city"].replace({"Zürich": "Bern", "東京": "Kobe"} if ascii else {})
    kinds = {"plan": pd.CategoricalDtype(["pro", "basic", "plus"]), "city": "category", "region": "category"}
    return X.astype(kinds), y


@pytest.fixture
def no_library(monkeypatch):
    for name in ("lightgbm", "xgboost", "catboost"):
        monkeypatch.setattr(f"pwl_export.importing.libraries.{name}.elsewhere", lambda *_: None)


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (3, {}),
        (2, {"zero_as_missing": True}),
        (2, {"use_missing": False, "sigmoid": 0.6}),
        (3, {"objective": "multiclassova"}),
        (2, {"boosting_type": "rf", "bagging_fraction": 0.7, "bagging_freq": 1}),
        (2, {"boosting_type": "dart"}),
    ],
    ids=str,
)
def test_lightgbm(classes, options):
    (X, y), (fresh, _) = with_categories(900, classes), with_categories(600, seed=1)
    fresh["plan"] = fresh["plan"].cat.add_categories("gold")
    fresh.loc[::7, "plan"], fresh.loc[::9, "bytes sent"], fresh.loc[::11, "price"] = "gold", np.nan, -1e-36
    assert_follows(lgbm(**options).fit(X, np.array([*"abc"])[y]), X[:20], fresh)


def test_lightgbm_with_ordered_categories_and_with_plain_codes(tmp_path, no_library):
    X, y = with_categories(900)
    X["plan"] = X["plan"].cat.as_ordered()
    lgbm().fit(X, y).booster_.save_model(tmp_path / "model.txt")
    plain = X.astype({"plan": object, "city": object, "region": int})
    assert_follows(lgbm().fit(X, y), X, X, import_model(tmp_path / "model.txt", plain))
    X, y = numeric(900)
    assert_follows(
        lgbm().fit(X, y, categorical_feature=["region", "calls"]), X, X.assign(calls=np.arange(900) / 40 - 2)
    )


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (3, {"num_parallel_tree": 2}),
        (2, {"booster": "dart", "rate_drop": 0.3}),
        (2, {"objective": "binary:logitraw"}),
        (2, {"objective": "binary:hinge"}),
        (3, {"objective": "multi:softmax", "gamma": 3}),
        (2, {"missing": 0}),
    ],
    ids=str,
)
def test_xgboost(classes, options):
    (X, y), (fresh, _) = with_categories(900, classes, ascii=True), with_categories(600, seed=1, ascii=True)
    fresh.loc[::9, "bytes sent"] = np.nan
    assert_follows(xgb(**options).fit(X, y), X[:20], fresh)


def test_xgboost_with_pruned_nodes_shared_trees_and_sparse_rows():
    X, y = numeric(600, 3)
    for options in (
        {"tree_method": "exact", "gamma": 4, "enable_categorical": False},
        {"multi_strategy": "multi_output_tree"},
    ):
        assert_follows(xgb(**options).fit(X, y), X, X)
    X, y = table(600)
    steps = make_column_transformer((OneHotEncoder(), TEXT), remainder="passthrough", sparse_threshold=1)
    assert_follows(make_pipeline(steps, xgb()).fit(X, y), X, X)


def test_early_stopping_is_as_in_each_kind_of_source(tmp_path, no_library):
    (X, y), held = numeric(200), numeric(200, seed=1)
    source = xgb(n_estimators=60, learning_rate=1, early_stopping_rounds=6).fit(X, y, eval_set=[held], verbose=False)
    source.save_model(tmp_path / "model.ubj")
    assert len(assert_follows(source, X, X).rule.trees) == source.best_iteration + 1
    whole = import_model(source.get_booster(), X)
    assert (len(whole.rule.trees), whole.agreement) == (source.best_iteration + 7, 1)
    with pytest.warns(Notice, match="stopped early"):
        assert_follows(source, X, X, import_model(tmp_path / "model.ubj", X))


def test_xgboosts_names_outside_ascii(tmp_path, no_library):
    X, y = with_categories(600)
    source = xgb().fit(X, y)
    source.save_model(tmp_path / "model.json")
    plain = X.astype({"plan": object, "city": object, "region": int})
    codes = X.assign(**{name: X[name].cat.codes.replace(-1, np.nan) for name in [*TEXT, "region"]}).to_numpy()
    probabilities = import_model(tmp_path / "model.json", plain).predict_proba(plain)
    np.testing.assert_allclose(probabilities, source.predict_proba(codes), atol=0.001)
    few = plain[plain["city"] != "東京"]
    if xgboost_version() >= (3, 3):  # which saves the names whole
        np.testing.assert_array_equal(import_model(tmp_path / "model.json", few).predict_proba(plain), probabilities)
        return
    with pytest.raises(InputError, match="cut short; give rows"):
        import_model(tmp_path / "model.json", few)


@pytest.mark.parametrize(
    ("classes", "options"), [(2, {}), (3, {"nan_mode": "Max"}), (2, {"grow_policy": "Lossguide"})], ids=str
)
def test_catboost(classes, options):
    (X, y), (fresh, _) = numeric(500, classes), numeric(500, seed=1)
    fresh.loc[::9, "bytes sent"] = np.nan
    assert_follows(cat(**options).fit(X, np.array([*"abc"])[y]), X, fresh)


def test_catboosts_threshold(tmp_path):
    X, y = numeric(300)
    (source := cat().fit(X, y)).set_probability_threshold(0.6)
    assert assert_follows(source, X, X).offsets


def test_sparse_rows_numbered_columns_and_polars():
    X, y = numeric(400, has_missing=False)
    rows = sparse.csr_matrix(X.to_numpy().clip(0))
    source = xgb().fit(rows, y)
    assert (import_model(source, rows).predict(rows.toarray()) == source.predict(rows)).all()
    frames = (
        X.set_axis([5, 0, 2, 1], axis=1),
        pl.DataFrame({"c": [*"ab"] * 200, "x": X["price"].to_numpy()}).cast({"c": pl.Enum([*"ab"])}),
    )
    assert [import_model(xgb().fit(frame, y), frame).agreement for frame in frames] == [1, 1]


def test_categories_that_look_like_numbers_or_fit_two_columns(cli, tmp_path, no_library):
    X, y = (
        pd.DataFrame({"n": np.arange(300) // 100, "zip": pd.Categorical(["01234", "9000", "77"] * 100)}),
        [1, 0, 0] * 100,
    )
    lgbm(n_estimators=20).fit(X, y).booster_.save_model(tmp_path / "zip.txt")
    X.to_csv(tmp_path / "zip.csv", index=False)
    assert cli("import", "zip.txt", "zip.csv", "-o", "zip.json").status == 0
    assert load(tmp_path / "zip.json").predict(X).tolist() == y
    X["zip"] = pd.Categorical(np.arange(300) % 3, [2, 0, 1], ordered=True)
    with pytest.raises(InputError, match="several fit"):
        import_model(lgbm().fit(X, y).booster_, X.astype(int))


def test_a_resampler_is_passed_over():
    X, y = numeric(300, has_missing=False)
    steps = StandardScaler(), companion("imblearn.over_sampling").SMOTE(random_state=0), FOREST
    assert_follows(library("imblearn.pipeline").make_pipeline(*steps).fit(X, y), X, X)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_network_that_skl2onnx_wrote(classes):
    X, y = numeric(3_000, classes, has_missing=False)
    X = X.drop(columns="bytes sent").to_numpy(np.float32)
    source = make_pipeline(StandardScaler(), MLPClassifier((16, 8), max_iter=40, random_state=0)).fit(
        X[:500], 2 * y[:500]
    )
    model = import_model(companion("skl2onnx").to_onnx(source, X[:1]), X[:500])
    assert np.mean(model.predict(X) == source.predict(X)) >= 0.998
    assert model.origin.rows == 500


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder with a file of each kind, and their sources and rows."""
    folder, (X, y), (plain, _) = tmp_path_factory.mktemp("saved"), with_categories(500, ascii=True), numeric(500)
    sources = {
        "lgbm.txt": lgbm().fit(X, y),
        "xgb.json": xgb().fit(X, y),
        "xgb.ubj": xgb().fit(X, y),
        "cat.json": cat().fit(plain, y),
    }
    for name, source in sources.items():
        getattr(source, "booster_", source).save_model(
            str(folder / name), **{"format": "json"} if "cat" in name else {}
        )
    onnx.save(dense_graph(), folder / "net.onnx")
    X.assign(outcome=np.array(["no", "yes"])[y]).iloc[:, ::-1].to_csv(folder / "rows.csv", index=False)
    return folder, sources, X


@pytest.mark.parametrize("name", ["lgbm.txt", "xgb.ubj", "cat.json"])
@pytest.mark.slow
def test_a_file_is_imported_by_the_command_and_compared_with_its_library(name, saved, cli, tmp_path):
    folder, sources, X = saved
    done = cli("import", folder / name, folder / "rows.csv", "--classes", "no,yes", "-o", "model.json")
    assert "was run on 500 rows and" in done.out
    assert "the same class on all of them" in " ".join(done.out.split())
    rows = numeric(500)[0] if "cat" in name else X
    assert (
        cli("predict", "model.json", folder / "rows.csv").out.split()[1:]
        == np.array(["no", "yes"])[sources[name].predict(rows)].tolist()
    )
    assert "pwl-export import" in cli("predict", folder / name, folder / "rows.csv").err
    assert_exact(load(tmp_path / "model.json"), X[:100], proba=True)


@pytest.mark.slow
def test_files_are_read_without_their_libraries_and_say_so(saved):
    folder, *_ = saved
    script = """if True:
        import sys
        sys.modules.update(lightgbm=None, xgboost=None, catboost=None)
        from pwl_export.cli import main
        for name in sys.argv[1:]:
            try:
                main(["import", name, "rows.csv", "-o", "model.json"])
            except SystemExit as stop:
                assert not stop.code
    """
    done = subprocess.run(
        [sys.executable, "-c", script, *saved[1]], cwd=folder, capture_output=True, text=True, check=True
    )
    assert " ".join(done.stdout.split()).count("NOT COMPARED") == 4


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda X, y: library("lightgbm").LGBMRegressor(n_estimators=2, verbose=-1).fit(X, y), "regression"),
        (lambda X, y: library("xgboost").XGBRegressor(n_estimators=2).fit(X, y), "regression"),
        (lambda X, y: lgbm(linear_tree=True).fit(X, y), "linear_tree"),
        (lambda X, y: xgb(booster="gblinear", max_depth=None).fit(X, y), "gblinear"),
        (lambda X, y: cat(cat_features=["region"]).fit(X, y), "statistics of the label"),
        (lambda X, y: lgbm(), "not fitted"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(make, message):
    X, y = numeric(200)
    with pytest.raises(InputError, match=message):
        import_model(make(X, y), X)


@pytest.mark.parametrize("name", ["lgbm.txt", "xgb.json", "xgb.ubj", "cat.json", "net.onnx"])
def test_a_damaged_file_gives_a_model_or_one_line(name, saved, tmp_path, no_library):
    (folder, _, X), rng, refused = saved, random.Random(0), 0
    content, rows = (folder / name).read_bytes(), X[:20] if name != "net.onnx" else np.eye(4)
    for turn in range(90):
        at, word = (
            rng.randrange(len(content)),
            rng.choice([b"", b"-", b"9", b"99999999999", b"nan", b"\xff", b"e400", b'"', b"\n"]),
        )
        (tmp_path / name).write_bytes(
            content[:at] + (word + content[at + rng.choice([len(word), 1, 30]) :] if turn % 5 else b"")
        )
        try:
            to_c(import_model(tmp_path / name, rows))
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused > 15


def saved_as(source, path, edit=lambda document: None):
    """Save XGBoost's JSON, as `edit` changes it."""
    document = json.loads(bytes(source.get_booster().save_raw("json")))
    edit(document)
    path.write_text(json.dumps(document))
    return path


def trees_of(document):
    return document["learner"]["gradient_booster"]["model"]


def without_names(document):
    del trees_of(document)["cats"]  # as before XGBoost 3.1


def words(text):
    return " ".join(text.split())


MEDALS = np.array(["bronze", "silver", "gold"])


@pytest.mark.slow
def test_labels_settle_the_order_of_a_files_classes_by_every_route(cli, tmp_path, no_library):
    X, y = numeric(600, 3)
    (source := lgbm().fit(X, y)).booster_.save_model(tmp_path / "model.txt")
    X.assign(medal=MEDALS[y]).to_csv(tmp_path / "rows.csv", index=False)
    accuracy = f"Accuracy {np.mean(source.predict(X) == y):.1%} on the 600 labelled rows"
    imported = cli("import", "model.txt", "rows.csv", "--label", "medal", "-o", "model.json")
    built = cli("build", "rows.csv", "--from", "model.txt", "--label", "medal", "-o", "out")
    in_python = build(X, MEDALS[y], tmp_path / "python", source=tmp_path / "model.txt")
    for model, said in (
        (load("model.json"), imported.out),
        (load("out/model.json"), built.out),
        (in_python.model, in_python.summary),
    ):
        assert (model.predict(X) == MEDALS[source.predict(X)]).all()
        assert accuracy in words(said)
        assert "may have trained on them" in words(said)


@pytest.mark.parametrize("classes", [4, 9])
@pytest.mark.parametrize("lacking", [0, 1, -1])
def test_rows_that_lack_a_category_which_the_file_does_not_name_are_refused(classes, lacking, tmp_path, no_library):
    rng = np.random.default_rng(0)
    codes = rng.integers(classes, size=900)
    X = pd.DataFrame({"c": pd.Categorical([f"c{code}" for code in codes]), "x": rng.normal(size=900)})
    source = xgb().fit(X, X["x"] + rng.normal(size=classes)[codes] > 0)
    path, plain = saved_as(source, tmp_path / "model.json", without_names), X.astype({"c": object})
    model = assert_follows(source, X, X, import_model(path, plain))
    assert "no categories for 'c'. Those of the rows were ASSUMED" in source_line(model)
    with pytest.raises(InputError, match="categories of 'c', and its trees know more"):
        import_model(path, plain[codes != lacking % classes])


@pytest.mark.slow
def test_unnamed_categories_in_another_order_or_spelt_as_numbers_are_refused(cli, tmp_path, no_library):
    X, y = with_categories(900, ascii=True)
    X = X.drop(columns="region")
    saved_as(xgb().fit(X, y), tmp_path / "model.json", without_names)
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    done = cli("import", "model.json", "rows.csv", "--label", "y", "-o", "out.json")
    assert done.status == 2
    assert "categories of 'plan', and the labels contradict" in done.err
    assert build(X, y, tmp_path / "out", source="model.json").passed  # the frame has the training's own order
    X["plan"] = X["plan"].cat.codes.map({0: 3, 1: 7, 2: 40}).astype("category")
    saved_as(xgb().fit(X, y), tmp_path / "model.json", without_names)
    with pytest.raises(InputError, match="categories of 'plan', and the numbers in these rows are not the codes"):
        import_model("model.json", X.astype({"plan": int}))


def with_stand_ins(value, flags=True):
    """Rows in which `value` stands for a missing one, and that matters to their class."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=800), rng.normal(size=(800, 2))])
    is_missing = rng.random((800, 2)) < 0.3
    y = flags * X[:, 0] + np.where(is_missing, [1, -0.5], X[:, 1:]).sum(axis=1) + rng.normal(0, 0.3, 800) > 0.5
    X[:, 1:][is_missing] = value
    return X if flags else X[:, 1:], y * 1


@pytest.mark.parametrize(
    ("value", "options", "flags"),
    [
        (0, {}, True),
        (0, {"tree_method": "exact", "enable_categorical": False}, True),
        (0, {}, False),
        (-999, {}, True),
        (-9999, {}, True),
        (-99, {}, False),
        (9999, {}, False),
    ],
    ids=str,
)
def test_a_missing_value_that_the_file_does_not_record_is_asked_for(value, options, flags, cli, tmp_path):
    X, y = with_stand_ins(value, flags)
    trained_on = X if value else sparse.csr_matrix(X)
    source = xgb(missing=value or np.nan, **options).fit(trained_on, y)
    source.save_model(tmp_path / "model.json")
    pd.DataFrame(X).add_prefix("x").to_csv(tmp_path / "rows.csv", index=False)
    done = cli("import", "model.json", "rows.csv", "-o", "out.json")
    assert done.status == 2
    assert f"--missing-value {value} " in done.err
    with pytest.raises(InputError, match="missing_value="):
        import_model(source.get_booster(), X)
    model = import_model(source.get_booster(), X, missing_value=value)
    assert (model.predict(X) == source.predict(trained_on)).all()
    assert model.agreement == 1


@pytest.mark.slow
def test_the_missing_value_is_taken_by_every_route(cli, tmp_path):
    X, y = with_stand_ins(0)
    (source := xgb().fit(sparse.csr_matrix(X), y)).save_model(tmp_path / "model.json")
    pd.DataFrame(X).add_prefix("x").to_csv(tmp_path / "rows.csv", index=False)
    done = cli("import", "model.json", "rows.csv", "--missing-value", 0, "-o", "out.json")
    assert "the same class on all of them" in words(done.out)
    assert cli("build", "rows.csv", "--from", "model.json", "--missing-value", 0, "-o", "out").status == 0
    built = build(X, y, tmp_path / "python", source=source, missing_value=0)
    for model in (load("out.json"), load("out/model.json"), built.model):
        assert (model.predict(X) == source.predict(sparse.csr_matrix(X))).all()
    with pytest.raises(InputError, match="records which values are missing itself"):
        import_model(lgbm().fit(X, y), X, missing_value=0)


def test_zeros_and_stand_ins_that_were_numbers_in_training_stay_numbers(tmp_path, no_library):
    for value, options in ((0, {}), (-1, {}), (-999, {"missing_value": np.nan})):
        X, y = with_stand_ins(value)
        (source := xgb().fit(X, y)).save_model(tmp_path / "model.json")
        assert (import_model(tmp_path / "model.json", X, **options).predict(X) == source.predict(X)).all()


def test_labels_show_a_missing_value_that_the_trees_do_not(tmp_path, no_library):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((600, 1)) < 0.3, 0, rng.uniform(1, 2, (600, 1)))
    y = ((X[:, 0] == 0) | (X[:, 0] > 1.5)) * 1

    def without_counts(document):
        for tree in trees_of(document)["trees"]:
            del tree["sum_hessian"]

    saved_as(xgb(max_depth=1).fit(sparse.csr_matrix(X), y), tmp_path / "model.json", without_counts)
    with pytest.raises(InputError, match="the labels fit far better if 0 is missing"):
        build(X, y, tmp_path / "out", source=tmp_path / "model.json")


@pytest.mark.parametrize("value", [0, -1])
def test_the_leaves_show_a_missing_value_in_rows_that_have_other_missing_values_too(value, tmp_path, no_library):
    X, y = with_stand_ins(value, flags=False)
    X[::20] = np.nan
    xgb(missing=value).fit(X, y).save_model(tmp_path / "model.json")
    with pytest.raises(InputError, match=f"fill its leaves .* --missing-value {value} "):
        import_model(tmp_path / "model.json", X)
    for weight in (1, 20):  # neither is refused where the value was a number
        (source := xgb(scale_pos_weight=weight).fit(X, y)).save_model(tmp_path / "model.json")
        assert (import_model(tmp_path / "model.json", X).predict(X) == source.predict(X)).all()


def test_a_count_is_not_taken_for_a_sparse_flag_in_a_few_rows(tmp_path, no_library):
    X = np.random.default_rng(0).poisson(0.7, (400, 1))
    (source := xgb(tree_method="exact", enable_categorical=False).fit(X, X[:, 0] % 2)).save_model(tmp_path / "m.json")
    assert (import_model(tmp_path / "m.json", [[0], [1], [0]]).predict(X) == source.predict(X)).all()


def test_the_leaves_show_unnamed_categories_in_another_order_without_labels(tmp_path, no_library):
    rng = np.random.default_rng(0)
    codes = rng.choice(3, 900, p=[0.6, 0.3, 0.1])
    X = pd.DataFrame({"risk": pd.Categorical.from_codes(codes, ["low", "medium", "high"])})
    path = saved_as(xgb().fit(X, rng.random(900) < (codes + 0.5) / 3), tmp_path / "model.json", without_names)
    with pytest.raises(InputError, match="categories of 'risk', and these rows fill its leaves"):
        import_model(path, X.astype(object))
    assert import_model(path, X).predict(pd.DataFrame({"risk": ["low", "high"]})).tolist() == [0, 1]


def test_lightgbm_on_times_takes_doubles_however_few_the_rows_and_xgboost_does_not():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"time": 1_700_000_000 + rng.integers(10**6, size=3_000)})
    y = X["time"] // 100_000 % 2
    assert import_model(lgbm().fit(X, y), X[:5]).input_type == "float64"
    assert import_model(xgb().fit(X, y), X).input_type == "float32"  # it rounds its rows itself


def test_the_weights_of_dropout_are_read_in_either_place_and_an_older_library_is_no_witness(tmp_path):
    X, y = numeric(400)
    source = xgb(booster="dart", rate_drop=0.5, n_estimators=10).fit(X, y)

    def as_in_a_later_version(document):
        booster = document["learner"]["gradient_booster"]
        if "gbtree" in booster:
            document["learner"]["gradient_booster"] = booster["gbtree"]
            trees_of(document)["weight_drop"] = booster["weight_drop"]
        assert min(trees_of(document)["weight_drop"]) < 0.9
        document["version"] = [99, 1, 0]

    model = assert_follows(source, X, X, import_model(saved_as(source, tmp_path / "m.json", as_in_a_later_version), X))
    assert model.agreement is None
    assert "NOT COMPARED" in source_line(model)
    assert "XGBoost 99.1, which is newer than any that pwl-export was tested with" in source_line(model)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("xgb.json", '"tree_info":', '"novelty":[2],"tree_info":'),
        ("lgbm.txt", "label_index=", "novelty=2\nlabel_index="),
        ("cat.json", '"leaf_values":', '"novelty":2,"leaf_values":'),
    ],
)
@pytest.mark.slow
def test_an_unknown_field_is_named_and_needs_the_librarys_word(name, old, new, saved, tmp_path, request):
    folder, _, X = saved
    assert not import_model(folder / name, X).origin.unknown_fields
    (tmp_path / name).write_text((folder / name).read_text().replace(old, new))
    import_model(tmp_path / name, X).save(tmp_path / "model")
    assert "It holds 'novelty', which pwl-export does not know" in source_line(load(tmp_path / "model"))
    request.getfixturevalue("no_library")
    with pytest.raises(InputError, match=r"holds 'novelty'.* may change its answers"):
        import_model(tmp_path / name, X)


@pytest.mark.parametrize(("kind", "largest"), [("uint8", 200), ("uint16", 40_000), ("uint32", 3_000_000_000)])
def test_xgboosts_unsigned_categories(kind, largest, tmp_path, no_library):
    if xgboost_version() < (3, 3) and kind != "uint8":
        pytest.skip("this XGBoost cannot save such categories")
    X = pd.DataFrame({"c": pd.Categorical(np.array([5, 9, largest, largest + 1] * 50, kind))})
    y = [0, 1, 1, 0] * 50
    xgb().fit(X, y).save_model(tmp_path / "model.ubj")
    assert import_model(tmp_path / "model.ubj", X.astype(int)).predict(X).tolist() == y


@pytest.mark.parametrize(
    ("options", "labels"),
    [({"classes_count": 5}, [0, 2, 4]), ({"class_names": [*"zqam"]}, [*"azm"])],
    ids=["counted", "named"],
)
def test_catboosts_declared_classes_that_training_lacked(options, labels, tmp_path):
    X, y = numeric(400, 3)
    source = cat(**options).fit(X, np.array(labels)[y])
    source.save_model(str(tmp_path / "model.json"), format="json")
    for given in (source, tmp_path / "model.json"):
        model = import_model(given, X)
        assert (model.predict(X) == source.predict(X).ravel()).all()
        assert model.agreement == 1


@pytest.mark.slow
def test_lightgbm_rounds_an_array_of_integers_and_not_a_frame(cli, tmp_path):
    rng = np.random.default_rng(0)
    times = 1_700_000_000 + rng.integers(20_000, size=(6_000, 1))
    y = (times[:, 0] // 900 + (rng.random(6_000) < 0.1)) % 2
    for X in (times, pd.DataFrame({"time": times[:, 0]})):
        source = lgbm(n_estimators=20).fit(X, y)
        source.booster_.save_model(tmp_path / "model.txt")
        pd.DataFrame({"time": times[:, 0]}).to_csv(tmp_path / "rows.csv", index=False)
        assert cli("import", "model.txt", "rows.csv", "-o", "model.json").status == 0
        for model in (import_model(source, X), import_model(source.booster_, X), load("model.json")):
            assert (model.predict(times) == source.predict(X)).all()
            assert np.abs(model.predict_proba(times) - source.predict_proba(X)).max() < 0.001


def test_a_step_that_only_changes_a_type_gets_no_warning_and_keeps_every_category():
    X, y = table(600)
    as_categories = FunctionTransformer(lambda X: X.astype(dict.fromkeys(TEXT, "category")))
    source = make_pipeline(as_categories, lgbm()).fit(X, y)
    with warnings.catch_warnings(action="error", category=Notice):
        model = import_model(source, X[X["city"] != "Lima"][:12])
    assert_follows(source, X, X, model)


@pytest.mark.slow
def test_a_file_of_lightgbm_2_1():
    rows = np.array([[-1, 1], [1, 1], [1, 0], [1, 2]])
    model = import_model(ROOT / "tests/samples/sources/lightgbm-2.1.txt", rows)
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], [0.11445, 0.33175, 0.11445, 0.11445], atol=1e-4)


def logistic_loss(y, scores):
    probabilities = 1 / (1 + np.exp(-scores))
    return probabilities - y, probabilities * (1 - probabilities)


@pytest.mark.slow
def test_a_custom_loss_is_read_or_its_remedy_works(tmp_path):
    X, y = numeric(400)
    assert_follows(xgb(objective=logistic_loss).fit(X, y), X, X)
    assert_follows(cat(loss_function="Focal:focal_alpha=0.3;focal_gamma=2").fit(X, y), X, X)
    xgboost = library("xgboost")
    booster = xgboost.train({}, xgboost.DMatrix(X, y), 2, obj=lambda scores, _: logistic_loss(y, scores))
    with pytest.raises(InputError, match=r"custom loss .* binary:logistic"):
        import_model(booster, X)
    source = lgbm(objective=logistic_loss).fit(X, y)
    assert (import_model(source, X).predict(X) == (source.booster_.predict(X) > 0)).all()
    text = source.booster_.model_to_string().replace("feature_names=", "objective=binary sigmoid:1\nfeature_names=")
    (tmp_path / "model.txt").write_text(text)
    assert (import_model(tmp_path / "model.txt", X).predict(X) == (source.booster_.predict(X) > 0)).all()
    with pytest.raises(InputError, match="multilabel"):
        import_model(cat(loss_function="MultiLogloss").fit(X, np.column_stack([y, 1 - y])), X)


def test_catboosts_custom_loss_is_read_from_its_classifier(tmp_path):
    class Loss:
        def calc_ders_range(self, scores, labels, weights):
            return [tuple(-part for part in logistic_loss(y, score)) for y, score in zip(labels, scores, strict=True)]

    X, y = numeric(200)
    source = cat(loss_function=Loss(), eval_metric="Logloss").fit(X, y)
    assert np.abs(import_model(source, X).predict_proba(X) - source.predict_proba(X)).max() < 0.001
    source.save_model(str(tmp_path / "model.json"), format="json")
    with pytest.raises(InputError, match=r"custom loss.*--classes"):
        import_model(tmp_path / "model.json", X)


def test_xgboosts_other_files_are_named(tmp_path):
    X, y = numeric(100)
    booster = xgb().fit(X, y).get_booster()
    booster.dump_model(tmp_path / "dump.txt")
    booster.dump_model(tmp_path / "dump.json", dump_format="json")
    (tmp_path / "config.json").write_text(booster.save_config())
    for name in ("dump.txt", "dump.json", "config.json"):
        with pytest.raises(InputError, match=r"XGBoost's (dump|configuration).* save_model"):
            import_model(tmp_path / name, X)


def test_a_booster_that_cannot_be_imported_can_be_distilled_as_its_refusal_says():
    X, y = numeric(300, has_missing=False)
    X = X[["price", "calls"]]
    booster = xgb(booster="gblinear", max_depth=None).fit(X, y).get_booster()
    assert distil(booster, X, budget=500, effort="quick").agreement > 0.9


@pytest.mark.slow
def test_the_worked_example_runs(tmp_path):
    library("lightgbm")
    done = subprocess.run(
        [sys.executable, ROOT / "examples/import_booster.py"], cwd=tmp_path, capture_output=True, check=True
    )
    assert b"agrees with Python" in done.stdout


def saved_lightgbm(X, y, folder, **options):
    source = lgbm().fit(X, y, **options)
    source.booster_.save_model(folder / "source.txt")
    return source


def test_a_files_rows_meet_the_sources_padded_categories(cli, tmp_path):
    X = pd.DataFrame({"x": np.arange(600) % 7, "region": pd.Categorical([" US", " EU", " APAC"] * 200)})
    source = saved_lightgbm(X, X["region"] == " US", tmp_path)
    X.to_csv(tmp_path / "rows.csv", index=False)
    assert cli("import", "source.txt", "rows.csv", "-o", "m.json").status == 0
    assert cli("predict", "m.json", "rows.csv").out.split()[1:] == [str(int(one)) for one in source.predict(X)]

    X["region"] = pd.Categorical(["EU ", "EU", "APAC"] * 200)
    saved_lightgbm(X, X["region"] == "EU", tmp_path)
    assert "outer spaces do not count in a file" in cli("import", "source.txt", "rows.csv", "-o", "m.json").err


def test_names_of_categories_are_not_taken_for_their_codes(tmp_path):
    codes = pd.DataFrame({"store": np.arange(800) % 4})
    source = saved_lightgbm(codes, codes["store"] == 1, tmp_path, categorical_feature=["store"])
    assert import_model(tmp_path / "source.txt", codes).predict(codes).tolist() == source.predict(codes).tolist()
    with pytest.raises(InputError, match="'store', and no row holds any of the codes"):
        import_model(tmp_path / "source.txt", codes * 10 + 7)


def test_float32_rows_whose_thresholds_are_no_float32_values():
    rng = np.random.default_rng(0)
    X = rng.integers(-1, 40, (2_000, 3)).astype(np.float32)
    booster = lgbm().fit(X, X[:, 0] + X[:, 1] + rng.normal(size=len(X)) * 5 > 35)
    assert (import_model(booster, X).predict(X) == booster.predict(X)).all()
