"""Training scorecards and forests on business tables, and reading them."""

import csv
import io
import re
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
from conftest import LOANS, ROOT, need
from firmware import ENTRY, linked_bytes
from models import assert_exact
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from pwl_export import (
    AutoClassifier,
    ForestClassifier,
    InputError,
    Notice,
    ScorecardClassifier,
    flash_bytes,
    load,
    to_c,
)
from pwl_export.model.reasons import contributions
from pwl_export.report.document import as_text
from pwl_export.report.words import describe

both = pytest.mark.parametrize("method", [ScorecardClassifier, ForestClassifier])


def drawn(logits, seed=0):
    return np.random.default_rng(seed + 99).random(len(logits)) < expit(logits)


def customers(rows, seed):
    """A skewed amount, a U, a category, a gap that tells, and noise; and the true log-odds."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"spend": np.exp(rng.normal(4, 2, rows)), "age": rng.integers(18, 80, rows)})
    X["plan"], X["zip"] = rng.choice(list("abc"), rows), rng.integers(200, size=rows).astype(str)
    X["visits"] = np.where(rng.random(rows) < 0.15, np.nan, rng.poisson(3, rows))
    logits = -3 + 0.4 * (np.log(X["spend"]) - 4) + ((X["age"] - 50) / 25) ** 2 + (X["plan"] == "b")
    return X.astype({"zip": "category"}), (logits + 1.5 * X["visits"].isna()).to_numpy()


@pytest.mark.parametrize("method", [ScorecardClassifier, ForestClassifier, AutoClassifier])
@pytest.mark.slow
def test_the_probabilities_come_close_to_the_truth(method):
    (X, logits), (new, truth) = customers(5_000, 0), customers(20_000, 1)
    fitted = method().fit(X, drawn(logits))
    chances, y = fitted.predict_proba(new)[:, 1], drawn(truth, 1)
    assert roc_auc_score(y, chances) > roc_auc_score(y, truth) - 0.015
    assert log_loss(y, chances) < 1.03 * log_loss(y, expit(truth))
    assert fitted.model_.method in ("scorecard", "forest")
    assert np.unique(chances, return_counts=True)[1].max() < 0.05 * len(y)


def test_a_scorecard_leaves_out_noise_and_finds_a_sharp_step():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": rng.integers(200, size=6_000), "noise": rng.normal(size=6_000)})
    model = ScorecardClassifier().fit(X, drawn(np.where(X["code"].between(137, 141), 2, -2))).model_
    assert model.used_columns == [0]
    assert {136, 141} <= set(model.encoding.columns[0].reader.cuts)


def test_a_forest_learns_what_no_scorecard_can():
    X = np.random.default_rng(0).normal(size=(3_000, 3))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > -0.3)
    scores = [
        one().fit(X[:2_000], y[:2_000]).score(X[2_000:], y[2_000:]) for one in (ScorecardClassifier, ForestClassifier)
    ]
    assert scores[0] < 0.8 < 0.98 < scores[1]


@pytest.mark.slow
def test_many_columns_that_nearly_part_many_classes_do_not_make_a_scorecard_overshoot():
    rng = np.random.default_rng(0)
    y = np.arange(2_000) % 5
    X = y[:, None] + rng.normal(0, 0.25, (2_000, 1)) + rng.normal(0, 0.05, (2_000, 25))
    assert log_loss(y[1_000:], ScorecardClassifier().fit(X[:1_000], y[:1_000]).predict_proba(X[1_000:])) < 0.15


@both
def test_rare_levels_are_pooled_with_the_unseen(method):
    rng = np.random.default_rng(0)
    shops = np.r_[rng.choice(["a", "b"], 1_500), [f"shop {at // 2}" for at in range(300)]]
    model = method().fit({"shop": shops}, drawn(np.r_[np.full(1_500, -2), np.full(300, 1)])).model_
    chances = model.probabilities(next(model.chunks({"shop": ["a", "shop 1", "shop 2", "never seen"]})))[:, 1]
    assert chances[0] < 0.2 < 0.6 < chances[1] == chances[2] == chances[3]


@pytest.mark.parametrize("method", [ScorecardClassifier, ForestClassifier, AutoClassifier])
@pytest.mark.parametrize(("classes", "positive"), [(2, None), (2, 0), (3, 1)])
def test_monotone_columns_are_obeyed_against_the_data(method, classes, positive):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_500, 3))
    y = np.digitize(np.sin(3 * X[:, 0]) + X[:, 0] * X[:, 2] - X[:, 1] + rng.normal(size=1_500), [0, 1.5][: classes - 1])
    X[::9, 0] = np.nan
    model = method(increasing=["x0"], decreasing=["x1"], positive=positive).fit(X, y).model_
    for column, sign in ((0, 1), (1, -1)):
        rows = np.repeat(X[:40], 200, axis=0)
        rows[:, column] = np.tile(np.linspace(-4, 4, 200), 40)
        for values in (model.scores(rows), model.probabilities(rows)):
            assert (sign * np.diff(values[:, model.focus].reshape(40, 200)) >= -1e-12).all()
    assert 0 in model.used_columns or 1 in model.used_columns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": ["wealth"]}, "increasing names 'wealth', but"),
        ({"decreasing": ["purpose"]}, "holds categories"),
        ({"increasing": ["income"], "decreasing": ["Income"]}, "both rise and fall"),
        ({"bits": 4}, "8 or 16"),
    ],
)
def test_a_wrong_option_is_named(options, message, loans):
    with pytest.raises(InputError, match=message):
        ScorecardClassifier(**options).fit(*loans)


@both
@pytest.mark.slow
def test_dates_give_a_trend_a_weekday_and_a_month_from_any_source(method, cli, tmp_path):
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(1_000, size=3_000), "D")
    y = drawn(-2 + 2 * (days.weekday == 6) + 2 * (days.month == 12) + 1.5 * (days > "2023-06-15"))
    frame = pd.DataFrame({"day": days.where(np.arange(3_000) % 50 > 0), "y": y})
    model = method().fit(frame[["day"]], y).model_
    chances = model.predict_proba({"day": ["2025-03-12", "2025-03-16", "2025-12-10", "2022-03-09"]})[:, 1]
    assert chances[3] + 0.15 < chances[0] < chances[1:3].min() - 0.25
    frame.to_csv(tmp_path / "days.csv", index=False)
    frame.to_parquet(tmp_path / "days.parquet")
    frame.to_excel(tmp_path / "days.xlsx", index=False)
    for name in ("days.csv", "days.parquet", "days.xlsx"):
        assert cli("fit", name, "--label", "y", "--method", model.method, "-o", "model.json").status == 0
        assert load(tmp_path / "model.json").fingerprint == model.fingerprint
        assert cli("predict", "model.json", name).out.split()[1:] == list(map(str, model.predict(frame)))
    assert_exact(model, frame[:200])


def test_dates_with_a_zone_get_a_note_about_databases(cli, tmp_path):
    times = pd.date_range("2024-01-01", periods=200, freq="7h")
    frame = pd.DataFrame({"when": times.strftime("%Y-%m-%d %H:%M-08:00"), "y": times.day_of_week > 4})
    with pytest.warns(Notice, match="session's zone"):
        ScorecardClassifier().fit(frame[["when"]], frame["y"])
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert "session's zone" in cli("fit", "a.csv", "--label", "y", "--method", "scorecard", "-o", "m.json").err


def test_a_frames_local_dates_are_refused_with_a_remedy_that_works():
    days = pd.date_range("2024-01-01", periods=200)
    spelt, is_weekend = days.strftime("%m/%d/%Y"), days.day_of_week > 4
    with pytest.raises(InputError, match=r"pandas\.to_datetime"):
        ScorecardClassifier().fit({"when": spelt}, is_weekend)
    rows = {"when": pd.to_datetime(spelt)}
    assert ScorecardClassifier().fit(rows, is_weekend).score(rows, is_weekend) == 1


@both
def test_a_fold_may_lack_the_one_row_that_differs(method):
    assert method().fit(np.eye(200, 1), np.arange(200) % 2).predict([[0]]).shape == (1,)


@both
def test_a_cut_parts_the_rows_alike_as_floats_and_as_doubles(method):
    x = np.random.default_rng(0).integers(40, size=(2_000, 1)) / 10
    model = method().fit(x, drawn(4 * np.sin(4 * x[:, 0]))).model_
    assert len(model.encoding.columns[0].reader.cuts) > 10
    assert (model.scores(x) == model.scores(x.astype(np.float32))).all()


@both
def test_a_budget_holds_with_a_decision(method, loans):
    need("arm-none-eabi-gcc")
    for budget in (450, 700):
        fitted = method(budget=budget, positive="default", threshold=0.1).fit(*loans)
        linked = linked_bytes(to_c(fitted) + ENTRY)
        assert linked <= flash_bytes(fitted) <= min(budget, linked + max(60, linked / 10))


def test_the_points_table_is_the_model(loans):
    X = loans[0][["income", "credit_used", "late_payments"]]
    model = ScorecardClassifier(positive="default").fit(X, loans[1]).model_
    text = as_text(describe(model))
    totals, name = np.full(len(X), int(re.search(r"Start from (-?\d+)", text)[1])), None
    for title, cell, points in re.findall(r"^  (\w*) +(\S.*?) +([+-]\d+)$", text, re.MULTILINE):
        x = X[name := title or name]
        low, high = (re.search(rf"{word} ([\d.]+)", cell) for word in ("over", "up to"))
        inside = x.between(float(low[1]) if low else -np.inf, float(high[1]) if high else np.inf, "right")
        totals += int(points) * ((inside & bool(low or high)) | (x.isna() & ("(missing)" in cell))).to_numpy()
    assert "every 20 points double the odds" in " ".join(text.split())
    np.testing.assert_allclose(model.predict_proba(X)[:, 0], 1 / (1 + 2 ** (-totals / 20)), atol=1e-6)


@pytest.mark.parametrize("method", ["scorecard", "forest"])
def test_reasons_are_the_same_from_the_command_and_the_database_and_add_up(method, cli, tmp_path, loans):
    assert (
        cli("fit", LOANS, "--label", "outcome", "--positive", "default", "--method", method, "-o", "m.json").status == 0
    )
    assert cli("export", "m.json", "--to", "sql", "--dialect", "duckdb", "--reasons", 3, "-o", "m.sql").status == 0
    printed = list(csv.DictReader(io.StringIO(cli("predict", "m.json", LOANS, "--reasons", 3).out)))
    database = duckdb.connect()
    database.execute("CREATE TABLE data AS FROM read_csv(?)", [str(LOANS)])
    scored = database.sql((tmp_path / "m.sql").read_text()).order("loan_id").select(*printed[0]).fetchall()
    assert [tuple(cell or None for cell in row.values()) for row in printed] == scored

    model = load(tmp_path / "m.json")
    pushes = np.hstack([contributions(model, chunk, 0) for chunk in model.chunks(loans[0])])
    assert np.ptp(model.scores(loans[0]) @ [1, -1] - pushes.sum(axis=0)) == 0
    assert np.abs(pushes.mean(axis=1)).max() < 0.05 * np.abs(pushes).max()
    *parts, total = map(int, re.findall(r" ([+-]\d+)$", cli("explain", "m.json", LOANS, "--row", 4).out, re.MULTILINE))
    assert sum(parts) == total == model.scores(loans[0])[3] @ [1, -1]


def test_build_reports_the_ranking_and_checks_probabilities(cli, tmp_path, loans):
    rows = pd.read_csv(LOANS)
    rows[:2_000].to_csv(tmp_path / "train.csv", index=False)
    rows[2_000:].to_csv(tmp_path / "test.csv", index=False)
    options = ("--label", "outcome", "--method", "scorecard", "--proba", "--test", "test.csv")
    done = cli("build", "train.csv", *options, "--positive", "default", "--threshold", 0.15, "--out", "out")
    model, truth = load(tmp_path / "out/model.json"), rows["outcome"][2_000:] == "default"
    chances = model.predict_proba(rows[2_000:])[:, 0]
    assert done.status == 0
    assert f"AUC {roc_auc_score(truth, chances):.1%} for default" in done.out
    assert f"Precision default {truth[chances >= 0.15].mean():.1%}" in done.out
    lift = float(re.search(r"Lift +([\d.]+)", done.out)[1])
    assert lift == pytest.approx(truth.iloc[np.argsort(-chances)[:100]].mean() / truth.mean(), abs=0.2)
    assert "proba_default" in (tmp_path / "out/model.sql").read_text()
    assert (tmp_path / "out/report.html").read_text(encoding="utf-8").count("data:image/svg") == 2
    assert cli("plot", "out/model.json", "-o", "curves.svg").status == 0
    assert "late_payments" in (tmp_path / "curves.svg").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_worked_example_runs():
    done = subprocess.run([sys.executable, ROOT / "examples/score_loans.py"], capture_output=True, check=True)
    assert b"late_payments" in done.stdout
