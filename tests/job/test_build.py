"""`pwl_export.build`, the main job from Python."""

import json
import sqlite3
import zipfile

import numpy as np
import pandas as pd
import pytest
from conftest import IRIS, LOANS, PENGUINS
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from pwl_export import (
    InputError,
    PairwiseClassifier,
    ScorecardClassifier,
    WindowClassifier,
    build,
    load,
    to_arduino,
    to_dbt,
    to_sql,
)


def test_it_writes_what_the_command_writes(penguins, cli, tmp_path):
    estimator = PairwiseClassifier(C=1)
    built = build(*penguins, tmp_path / "python", estimator=estimator, name="bird")
    assert built.passed
    assert not hasattr(estimator, "model_")
    assert load(tmp_path / "python/bird.json").fingerprint == built.model.fingerprint
    done = cli("build", PENGUINS, "--label", "species", "--method", "pairwise", "-C", 1, "--name", "bird", "-o", "cli")
    assert {path.name for path in (tmp_path / "python").iterdir()} == {p.name for p in (tmp_path / "cli").iterdir()}
    for name in ("bird.json", "bird.h", "bird.onnx", "bird.sql"):
        assert (tmp_path / "python" / name).read_bytes() == (tmp_path / "cli" / name).read_bytes()
    assert str(built.checks) in str(built)
    assert str(built.checks) in done.out


def test_it_takes_a_model_that_is_already_trained(tmp_path):
    X, y = load_iris(return_X_y=True)
    source = LogisticRegression(max_iter=500).fit(X, y)
    built = build(X, y, tmp_path, source=source)
    assert built.passed
    assert (built.model.predict(X) == source.predict(X)).all()
    with pytest.raises(InputError, match="pass it as source"):
        build(X, y, tmp_path, estimator=source)
    with pytest.raises(InputError, match="not both"):
        build(X, y, tmp_path, estimator=PairwiseClassifier(), source=source)


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
@pytest.mark.slow
def test_both_take_test_rows_and_deploy_the_sql_that_they_check(cli, tmp_path):
    loans = pd.read_csv(LOANS)
    parts = {"train": loans[:600], "test": loans[600:900]}
    for name, part in parts.items():
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    training, test = ((part.drop(columns=["loan_id", "outcome"]), part["outcome"]) for part in parts.values())
    query = {"dialect": "snowflake", "table": "loans", "keep": ["loan_id"], "reasons": 2, "view": "scored"}
    built = build(*training, tmp_path / "python", estimator=ScorecardClassifier(), test=test, **query)
    done = cli(
        *("build", "train.csv", "--label", "outcome", "--method", "scorecard", "--test", "test.csv", "-o", "cli"),
        *("--dialect", "snowflake", "--table", "loans", "--keep", "loan_id", "--reasons", 2, "--view", "scored"),
        "--json",
    )
    printed, returned = json.loads(done.out), built.as_dict()
    for key in ("accuracy", "auc", "log_loss", "recall", "precision", "model", "checks"):
        assert printed[key] == json.loads(json.dumps(returned[key]))
    answers, is_default = built.model.predict(test[0]), test[1] == "default"
    assert printed["accuracy"] == pytest.approx(np.mean(answers == test[1]))
    assert printed["recall"] == pytest.approx(np.mean(answers[is_default] == "default"))
    assert "300 held-out rows" in printed["split"]
    assert any("left out 'loan_id'" in finding for finding in printed["findings"])
    assert {check["target"]: check["status"] for check in printed["checks"]}["sqlite"] == "passed"
    for name in ("model.sql", "model.duckdb.sql", "model.snowflake.sql"):
        assert (tmp_path / "python" / name).read_bytes() == (tmp_path / "cli" / name).read_bytes()

    database = sqlite3.connect(":memory:")
    parts["test"].to_sql("loans", database, index=False)
    database.executescript((tmp_path / printed["files"]["sqlite"]).read_text(encoding="utf-8"))
    scored = pd.read_sql("SELECT * FROM scored", database)
    database.close()
    assert list(scored) == ["loan_id", "prediction", "reason_1", "reason_2"]
    assert scored["prediction"].tolist() == answers.tolist()


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
@pytest.mark.slow
def test_test_samples_may_be_a_table_in_any_order_or_an_array_of_windows(tmp_path):
    def samples(seed):
        labels = np.repeat(["calm", "shaky"] * 6, 64)
        noise = np.random.default_rng(seed).normal(size=(2, len(labels)))
        return pd.DataFrame({"x": noise[0] * np.where(labels == "shaky", 90, 10), "z": noise[1] * 10}), labels

    estimator = WindowClassifier(window=32, estimator=PairwiseClassifier(C=1))
    X, y = samples(1)
    windows = X.to_numpy().reshape(-1, 32, 2)
    for test in ((X[["z", "x"]], y), (windows, y[::32])):
        built = build(*samples(0), tmp_path, estimator=estimator, test=test)
        assert built.as_dict()["accuracy"] == np.mean(built.model.predict(windows) == y[::32]) > 0.9
        assert "24 held-out windows" in built.as_dict()["split"]
    with pytest.raises(InputError, match="a window model has no SQL"):
        build(X, y, tmp_path, estimator=estimator, reasons=2)


def test_reasons_that_a_model_cannot_give_stop_the_build_and_keep_the_model(cli, tmp_path):
    done = cli("build", IRIS, "--label", "species", "--method", "tree", "-C", 1, "--reasons", 2, "-o", "out")
    assert (done.status, "has no reasons" in done.err) == (2, True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["model.unfinished.json"]


@pytest.mark.slow
def test_python_writes_every_export_that_the_command_does(penguin_model, penguin_file, cli, tmp_path):
    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    to_dbt(penguin_model, tmp_path / "python", "scored", table="birds", proba=True)
    cli("export", penguin_file, "--to", "dbt", "--name", "scored", "--table", "birds", "--proba", "-o", "cli")
    to_arduino(penguin_model, str(tmp_path / "python/library"))
    cli("export", penguin_file, "--to", "arduino", "-o", "cli/library")
    assert len(contents(tmp_path / "python")) > 6
    assert contents(tmp_path / "python") == contents(tmp_path / "cli")

    to_arduino(penguin_model, tmp_path / "bird.zip", "bird")
    with zipfile.ZipFile(tmp_path / "bird.zip") as archive:
        assert "bird/src/bird.h" in archive.namelist()
    database = sqlite3.connect(":memory:")
    [(rows, mismatches)] = database.execute(to_sql(penguin_model, self_test=True)).fetchall()
    database.close()
    assert (rows >= 50, mismatches) == (True, 0)
