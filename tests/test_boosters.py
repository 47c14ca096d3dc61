"""LightGBM, XGBoost, CatBoost and the other libraries, each held to its own `predict`."""

import random
import subprocess
import sys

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
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sources import TEXT, assert_follows, numeric, table
from test_importing import FOREST, dense_graph

from pwl_export import InputError, Notice, import_model, load, to_c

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


def test_xgboosts_cut_names_come_from_the_rows(tmp_path, no_library):
    X, y = with_categories(600)
    source = xgb().fit(X, y)
    source.save_model(tmp_path / "model.json")
    plain = X.astype({"plan": object, "city": object, "region": int})
    codes = X.assign(**{name: X[name].cat.codes.replace(-1, np.nan) for name in [*TEXT, "region"]}).to_numpy()
    chances = import_model(tmp_path / "model.json", plain).predict_proba(plain)
    np.testing.assert_allclose(chances, source.predict_proba(codes), atol=0.001)
    with pytest.raises(InputError, match="cut short; give rows"):
        import_model(tmp_path / "model.json", plain[plain["city"] != "東京"])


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
    X, y = numeric(400, gaps=False)
    rows = sparse.csr_matrix(X.to_numpy().clip(0))
    source = xgb().fit(rows, y)
    assert (import_model(source, rows).predict(rows.toarray()) == source.predict(rows)).all()
    frames = (
        X.set_axis([5, 0, 2, 1], axis=1),
        pl.DataFrame({"c": [*"ab"] * 200, "x": X["price"].to_numpy()}).cast({"c": pl.Categorical}),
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
    X, y = numeric(300, gaps=False)
    steps = StandardScaler(), library("imblearn.over_sampling").SMOTE(random_state=0), FOREST
    assert_follows(library("imblearn.pipeline").make_pipeline(*steps).fit(X, y), X, X)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_network_that_skl2onnx_wrote(classes):
    X, y = numeric(3_000, classes, gaps=False)
    X = X.drop(columns="bytes sent").to_numpy(np.float32)
    source = make_pipeline(StandardScaler(), MLPClassifier((16, 8), max_iter=40, random_state=0)).fit(
        X[:500], 2 * y[:500]
    )
    model = import_model(library("skl2onnx").to_onnx(source, X[:1]), X[:500])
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
        (lambda X, y: cat(cat_features=["region"]).fit(X, y), "only as hashes"),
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


def test_the_worked_example_runs(tmp_path):
    library("lightgbm")
    done = subprocess.run(
        [sys.executable, ROOT / "examples/import_booster.py"], cwd=tmp_path, capture_output=True, check=True
    )
    assert b"agrees with Python" in done.stdout
