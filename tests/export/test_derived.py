"""Derived columns are part of the model, and exact on every target."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import need
from engines import USUAL, WAREHOUSES, on
from models import assert_exact
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier
from tables import QUICK, figures, flowing

from pwl_export import (
    ForestClassifier,
    InputError,
    Notice,
    PairwiseClassifier,
    ScorecardClassifier,
    SparseTreeClassifier,
    evaluate,
    flash_bytes,
    import_model,
    load,
    to_c,
    to_sql,
    verify_exports,
)
from pwl_export.export.c.size import instructions, linked_bytes, ram_bytes
from pwl_export.model import AsIs, Column, Cuts, Encoding, Forest, Model, Points
from pwl_export.verify.probes import probe_rows

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice", "ignore::sklearn.exceptions.ConvergenceWarning")

DERIVE = {"burden": "debt / `net income`", "days": "closed - opened", "load": "burden * kids + 0.1 * debt / 1000"}


def applicants(rows=800, seed=0):
    rng = np.random.default_rng(seed)
    income = rng.integers(0, 60, rows) * 100
    debt = (income * rng.uniform(0, 1, rows) + rng.integers(0, 3, rows) * 50).round()
    opened = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=rows), "D")
    days = rng.integers(60, size=rows)
    table = pd.DataFrame({"debt": debt, "net income": income, "kids": rng.integers(4, size=rows)})
    table["home"] = rng.choice(["own", "rent"], rows)
    table["opened"] = opened.strftime("%Y-%m-%d")
    table["closed"] = (opened + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    table.loc[::31, "debt"] = np.nan
    is_late = (table["debt"] / table["net income"] > 0.6) | (days > 45)
    return table, pd.Series(np.where(is_late ^ (rng.random(rows) < 0.02), "late", "paid"), name="y")


def worked_out(table):
    burden = table["debt"] / table["net income"]
    days = (pd.to_datetime(table["closed"]) - pd.to_datetime(table["opened"])).dt.days
    return table.assign(burden=burden, days=days, load=burden * table["kids"] + 0.1 * table["debt"] / 1000)


def every_operation():
    """Each formula has points of its own for each range, so any wrong value shows in the scores."""
    formulas = ["a + b", "a - b", "a * b", "a / b", "2 / a - 0.1", "a * 0", "b / 0", "(a / b) * (b - a) + a * 0.3", "a"]
    cuts = Cuts((-1e300, -1e40, -1, -1e-45, 0, 0.3, 1, 9, 1e40, 1e300))
    inputs = [Column(name, Cuts(()), AsIs()) for name in "ab"]
    derived = [Column(f"f{at}", cuts, AsIs(-1), formula=text) for at, text in enumerate(formulas)]
    points = np.random.default_rng(0).integers(-999, 999, (len(formulas), 12))
    tables = tuple(Points(1, 2 + at, own, -1) for at, own in enumerate(points))
    return Model(Encoding((*inputs, *derived), 99), Forest(np.zeros(2, dtype=int), tables), ("no", "yes"))


@pytest.fixture(scope="module")
def scorecard():
    return ScorecardClassifier(derive=DERIVE, positive="late").fit(*applicants()).model_


def test_the_model_takes_raw_columns_and_equals_one_that_was_given_the_values(scorecard):
    X, y = applicants()
    new, truth = applicants(seed=1)
    given = ScorecardClassifier(positive="late").fit(worked_out(X), y).model_
    assert scorecard.features == list(X.columns)
    assert (scorecard.scores(new) == given.scores(worked_out(new))).all()
    assert (scorecard.scores(new.assign(burden=0)) == scorecard.scores(new.to_numpy())).all()
    assert (
        np.mean(scorecard.predict(new) == truth) > 0.93 > np.mean(ScorecardClassifier().fit(X, y).predict(new) == truth)
    )


@pytest.mark.parametrize(
    "estimator",
    [
        PairwiseClassifier(C=1, missing="reject", reject_unfamiliar=True),
        ForestClassifier(effort="quick"),
        SparseTreeClassifier(effort="quick", max_instructions=9_000),
    ],
    ids=["planes", "forest", "tree"],
)
@pytest.mark.slow
def test_a_trained_model_is_exact_and_saved_whole(estimator, tmp_path):
    X, y = applicants()
    model = estimator.set_params(derive=DERIVE).fit(X, y).model_
    assert model.used_formulas
    assert_exact(model, X, proba=True)
    assert verify_exports(model, X, monitor=True).passed
    model.save(tmp_path / "m.json")
    assert (load(tmp_path / "m.json").predict_index(X) == model.predict_index(X)).all()


@pytest.mark.parametrize("optimize", ["size", "speed"])
def test_every_operation_is_exact_on_awkward_values(optimize):
    report = verify_exports(every_operation(), optimize=optimize)
    assert report.passed, str(report)


@on(*USUAL, *WAREHOUSES)
@pytest.mark.slow
def test_every_engine_is_exact_and_raises_no_error(engine, scorecard):
    engine.assert_exact(every_operation(), scores=True)
    engine.assert_exact(scorecard, 600, reasons=2, reason_details=True)
    assert engine.run(to_sql(every_operation(), engine.name, self_test=True))[0][1] == 0


@on()
def test_integer_columns_divide_as_doubles_and_do_not_overflow(engine):
    model = every_operation()
    pairs = [(1, 3), (2, 7), (0, 0), (5, 0), (-5, 0), (2**31 - 1, 2**31 - 1), (None, 1)]
    engine.fill("id INTEGER, a INTEGER, b INTEGER", [(at, *pair) for at, pair in enumerate(pairs)])
    found = sorted(engine.run(to_sql(model, engine.name, table=engine.table, keep=["id"], scores=True)))
    assert [row[-1] for row in found] == model.scores(np.array(pairs, dtype=float))[:, 1].tolist()


def test_an_expression_derives_too(tmp_path):
    X, y = applicants()
    model = PairwiseClassifier(C=1, derive={"share": "debt / 100"}).fit(X[["debt"]], y).model_
    for dialect in ("sqlite", "duckdb"):
        (tmp_path / "a.sql").write_text(to_sql(model, dialect, expression=True))
        assert_exact(model, X, file=tmp_path / "a.sql")


def test_the_probe_rows_lie_on_both_sides_of_the_derived_cuts(scorecard):
    at = scorecard.encoding.names.index("burden")
    values = scorecard.encoding.numbers(probe_rows(scorecard))[:, at]
    cuts = [cut for cut in scorecard.encoding.columns[at].reader.cuts if 0.1 < cut < 1]
    assert cuts
    for cut in cuts:
        assert ((values <= cut) & (values > cut - 1e-12)).any()
        assert ((values > cut) & (values < cut + 1e-12)).any()


@pytest.mark.slow
def test_the_header_is_exact_under_fused_multiply_adds_and_refuses_fast_math(monkeypatch, tmp_path):
    need("gcc", "clang")
    model = every_operation()
    for compiler in ("gcc", "clang"):
        monkeypatch.setenv("CC", f"{compiler} -O3 -march=native -ffp-contract=fast")
        assert_exact(model, on="c")
    (tmp_path / "m.h").write_text(to_c(model))
    (tmp_path / "a.c").write_text(
        '#include "m.h"\nint main(void) { return model_self_test() + model_self_test_i16(); }\n'
    )
    strict = [
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Wconversion",
        "-Wshadow",
        "-Werror",
        tmp_path / "a.c",
        "-o",
        tmp_path / "a",
    ]
    for command in (["gcc", "-std=c99"], ["clang", "-std=c99"], ["clang", "-x", "c++", "-std=c++11"]):
        subprocess.run([*command, *strict], check=True)
        subprocess.run([tmp_path / "a"], check=True)
    assert b"without -ffast-math" in subprocess.run(["gcc", "-ffast-math", *strict], capture_output=True).stderr


@pytest.mark.slow
@pytest.mark.parametrize("optimize", ["size", "speed"])
@pytest.mark.parametrize("derive", [{"sum": "debt + kids"}, {"product": "debt * kids"}, DERIVE], ids=["+", "*", "all"])
def test_the_arithmetic_counts_in_the_limits(derive, optimize):
    need("arm-none-eabi-gcc")
    for estimator in (PairwiseClassifier(C=1, bits=16), ScorecardClassifier(effort="quick", reject_unfamiliar=True)):
        X, y = applicants()
        y = y if derive is DERIVE else X.eval(*derive.values()) > 900
        model = replace(estimator.set_params(derive=derive).fit(X, y).model_, optimize=optimize)
        assert model.used_formulas
        linked = linked_bytes(model, to_c(model), optimize == "speed")
        assert 0.7 * flash_bytes(model) < linked <= flash_bytes(model)
        [result] = assert_exact(model, on="cortex-m4", most_probes=300).results
        assert optimize == "size" or result.costs["worst_instructions"] <= instructions(model)
        assert result.costs["stack_bytes"] <= ram_bytes(model)


@pytest.mark.slow
def test_a_budget_that_has_no_room_for_the_arithmetic_names_one_that_has():
    with pytest.raises(InputError, match="with the arithmetic of the derived columns") as refusal:
        ScorecardClassifier(derive=DERIVE, budget=900).fit(*applicants())
    least = int(re.search(r"works is (\d+)", str(refusal.value))[1])
    assert flash_bytes(ScorecardClassifier(derive=DERIVE, budget=least).fit(*applicants()).model_) <= least


def test_a_formula_that_the_model_does_not_read_costs_no_floating_point():
    X, y = applicants()
    model = SparseTreeClassifier(derive={"nothing": "kids * 0"}, effort="quick").fit(X, y).model_
    assert "uses floating-point" not in to_c(model)


def test_a_difference_of_two_times_takes_doubles():
    rng = np.random.default_rng(0)
    start, wait = 1.7e9 + rng.integers(10**7, size=400), rng.integers(60, size=400)
    X = {"start": start, "end": start + wait}
    assert ScorecardClassifier(derive={"wait": "end - start"}).fit(X, wait > 30).model_.input_type == "float64"


@pytest.mark.slow
def test_a_build_names_them_everywhere(cli, tmp_path):
    X, y = applicants()
    X.assign(y=y).to_csv(tmp_path / "a.csv", index=False)
    derive = ("--derive", "burden = DEBT/`net income`", "--derive", "`days open` = closed - opened")
    options = ("--ignore", "debt,opened", "--increasing", "burden", "--positive", "late", "--reasons", 2, "--monitor")
    found = figures(cli("build", "a.csv", "--label", "y", *derive, *options, *QUICK, "--json", "-o", "out"))
    model = load(tmp_path / "out/model.json")
    assert found["passed"] and found["accuracy"] > 0.9
    assert found["model"]["derived"] == {"burden": "debt / `net income`", "days open": "closed - opened"}
    assert not {"debt", "opened"} & {model.encoding.names[at] for at in model.used_columns}
    for text in (cli("explain", "out/model.json").out, (tmp_path / "out/report.html").read_text(encoding="utf-8")):
        assert "burden = debt / `net income`" in text
    assert "uses floating-point arithmetic" in (tmp_path / "out/model.h").read_text()
    row = "debt=900,net income=1000,opened=2024-01-01,closed=2024-01-03"
    assert "burden 0.9 +" in flowing(cli("explain", "out/model.json", "--row", row).out)
    assert ",burden,0." in cli("predict", "out/model.json", "a.csv", "--reasons", 1, "--reason-details").out
    assert (
        cli("plot", "out/model.json", "a.csv", "--label", "y", "--features", "burden,kids", "-o", "a.svg").status == 0
    )
    assert "burden" in [shift.name for shift in evaluate(model, X.assign(debt=X["debt"] * 3)).drifted]


@pytest.mark.parametrize(
    ("derive", "message"),
    [
        ("burden", "give a name and a formula"),
        ("debt = debt / 2", "there is a column 'debt' already"),
        ("x = debts / 2", "names 'debts', but the columns are"),
        ("x = home * 2", "takes only numbers and dates"),
        ("x = y * 2", "is the label"),
        ("x = x + 1", "names 'x'"),
    ],
)
def test_a_formula_that_does_not_suit_the_table_is_refused(derive, message, cli, tmp_path):
    X, y = applicants(60)
    X.assign(y=y).to_csv(tmp_path / "a.csv", index=False)
    done = cli("fit", "a.csv", "--label", "y", "--derive", derive, "-o", "m.json")
    assert (done.status, message in done.err) == (2, True), done.err


@pytest.mark.parametrize("formula", ["a +", "c", "f0", 7, "a; DROP TABLE x"])
def test_a_file_with_a_damaged_formula_is_refused(formula, tmp_path):
    every_operation().save(tmp_path / "m.json")
    document = json.loads((tmp_path / "m.json").read_text())
    document["encoding"]["columns"][2]["formula"] = formula
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="cannot load"):
        load(tmp_path / "m.json")


@pytest.mark.parametrize(
    "source",
    [
        HistGradientBoostingClassifier(max_iter=10),
        DecisionTreeClassifier(max_depth=5, random_state=0),
        LogisticRegression(),
        MLPClassifier((3,), max_iter=50, random_state=0),
    ],
    ids=["booster", "tree", "linear", "network"],
)
@pytest.mark.slow
def test_an_import_takes_the_columns_behind_its_sources(source):
    def usable(seed):
        X, y = applicants(seed=seed)
        is_finite = np.isfinite(worked_out(X)["burden"])
        return X[is_finite], y[is_finite]

    inputs = ["days", "kids", "burden"]
    X, y = usable(0)
    source.fit(worked_out(X)[inputs], y)
    model = import_model(source, X, y, derive=DERIVE)
    new = usable(1)[0]
    assert model.features == ["kids", "debt", "net income", "closed", "opened"]
    assert np.mean(model.predict(new) == source.predict(worked_out(new)[inputs])) > 0.995
    assert_exact(model, X)
    with pytest.raises(InputError, match="its formula gives another value"):
        import_model(source, worked_out(X), derive={"burden": "`net income` / debt"})


@pytest.mark.slow
def test_a_boosters_file_is_imported_from_raw_rows_and_distilled_with_its_formulas(cli, tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    X, y = applicants()
    inputs = worked_out(X)[["burden", "kids", "days"]]
    booster = lightgbm.LGBMClassifier(n_estimators=30, verbose=-1).fit(inputs, y)
    booster.booster_.save_model(tmp_path / "b.txt")
    X.assign(y=y, opened=pd.to_datetime(X["opened"]).dt.strftime("%d.%m.%Y")).to_csv(tmp_path / "a.csv", index=False)
    derive = [word for name in ("burden", "days") for word in ("--derive", f"{name} = {DERIVE[name]}")]
    assert figures(cli("build", "a.csv", "--from", "b.txt", "--label", "y", *derive, "--json", "-o", "out"))["passed"]
    assert (load(tmp_path / "out/model.json").predict(X) == booster.predict(inputs)).all()
    assert cli("import", "b.txt", "a.csv", *derive, "--budget", "3500", "-o", "small.json").status == 0
    small = load(tmp_path / "small.json")
    assert small.origin.is_distilled and small.used_formulas
    assert np.mean(small.predict_index(X) == booster.predict_proba(inputs).argmax(axis=1)) > 0.95


@pytest.mark.parametrize(
    ("options", "learned", "read"),
    [
        (("--max-features", 1), None, 1),
        (("--max-features", 2), {"burden"}, 2),
        (("--features", "kids,home,twice"), {"kids", "home", "twice"}, 4),
        (("--ignore", "burden,opened,closed,debt,net income,kids,home"), {"twice"}, 2),
    ],
)
def test_the_choice_of_columns_covers_the_derived_ones(options, learned, read, cli, tmp_path):
    X, y = applicants()
    X.assign(y=y).to_csv(tmp_path / "a.csv", index=False)
    derive = ("--derive", f"burden = {DERIVE['burden']}", "--derive", "twice = 2 * burden")
    derive = derive[:2] if options[0] == "--max-features" else derive
    assert cli("fit", "a.csv", "--label", "y", *derive, *options, "--method", "scorecard", "-o", "m.json").status == 0
    model = load(tmp_path / "m.json")
    assert len(model.used_inputs) <= read
    names = {model.encoding.names[at] for at in model.used_columns}
    assert not learned or (names <= learned | {"debt", "net income"} and names & learned)
    assert "burden" not in names or options[0] == "--max-features"


def test_compare_derives_too(cli, tmp_path):
    X, y = applicants()
    X.assign(y=y).to_csv(tmp_path / "a.csv", index=False)
    derive = [word for name in ("burden", "days") for word in ("--derive", f"{name} = {DERIVE[name]}")]
    done = cli("compare", "a.csv", "--label", "y", "--method", "scorecard", "--effort", "quick", "--json", *derive)
    assert json.loads(done.out)[0]["accuracy"] > 0.93


def test_a_division_by_zero_is_familiar_if_training_had_some_and_is_spelt_alike_in_sql(scorecard):
    X, y = applicants()
    is_infinite = np.isinf(worked_out(X)["burden"])
    model = ScorecardClassifier(derive=DERIVE, reject_unfamiliar=True, effort="quick").fit(X, y).model_
    assert (model.predict_index(X[is_infinite]) >= 0).all()
    with closing(sqlite3.connect(":memory:")) as database:
        X[is_infinite].to_sql("data", database, index=False)
        query = to_sql(scorecard, "sqlite", reasons=1, reason_details=True, keep=["kids"])
        assert ("burden", "inf") in {row[2:4] for row in database.execute(query)}


def test_one_row_that_differs_from_its_formula_stops_an_import_and_an_assumed_order_is_told():
    X, y = applicants()
    inputs = worked_out(X)[["kids", "days"]]
    source = DecisionTreeClassifier(max_depth=3).fit(inputs.to_numpy(), y)
    rows = inputs.assign(opened=X["opened"], closed=X["closed"])
    rows.loc[5, "days"] += 1
    with pytest.raises(InputError, match="another value in 1 of them: in row 6"):
        import_model(source, rows, derive={"days": DERIVE["days"]})
    with pytest.warns(Notice, match="taken in this order: kids, twice"):
        import_model(source, X[["kids"]], derive={"twice": "2 * kids"})
