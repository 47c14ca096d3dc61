"""Reasons with their values and points, and what a forest's reasons cost in SQL."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from engines import USUAL, WAREHOUSES, on
from models import random_forest
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier
from tables import customers, parted

from pwl_export import PairwiseClassifier, ScorecardClassifier, import_model, to_sql, verify_exports
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.model.reasons import has_reasons

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")


def boosted(trees, leaves, classes=2):
    X, y = make_classification(1_500, 12, n_informative=9, n_classes=classes, random_state=0)
    source = GradientBoostingClassifier(n_estimators=trees, max_leaf_nodes=leaves, max_depth=9, max_features=3)
    return import_model(source.set_params(random_state=0).fit(X, y), X[:200])


@pytest.fixture(scope="module")
def scorecard():
    table = customers()
    table.loc[table["joined"] > "2025-03", "churn"] = "yes"
    table.loc[:99, "usage"] = np.nan
    table.loc[:99, "churn"] = "yes"
    return ScorecardClassifier(positive="yes").fit(*parted(table)).model_, table


@on(*USUAL, *WAREHOUSES)
@pytest.mark.slow
def test_values_and_points_are_exact(engine, scorecard):
    engine.assert_exact(scorecard[0], 300, reasons=2, reason_details=True, fingerprint=True)
    engine.assert_exact(boosted(6, 12), 300, reasons=3, reason_details=True, scores=True)
    assert engine.run(to_sql(boosted(3, 6), engine.name, reasons=2, reason_details=True, self_test=True))[0][1] == 0


@on(*USUAL, *WAREHOUSES)
@pytest.mark.slow
def test_more_trees_than_one_stage_takes(engine):
    engine.assert_exact(boosted(210, 3), 100, reasons=2, scores=True)


@pytest.mark.parametrize("seed", range(10))
def test_the_points_of_any_forest_are_exact(seed, tmp_path):
    model = random_forest(seed)
    model = model if has_reasons(model) else replace(boosted(4, 8, classes=3), positive=[None, 1][seed % 2])
    for dialect in ("sqlite", "duckdb"):
        (tmp_path / "a.sql").write_text(to_sql(model, dialect, reasons=3, reason_details=True, scores=True), "utf-8")
        report = verify_exports(model, file=tmp_path / "a.sql")
        assert report.passed, str(report)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"usage" AS VARCHAR) AS pwl_usage_text', '"tenure" AS VARCHAR) AS pwl_usage_text'),
        ("CAST((pwl_top1 -", "CAST((pwl_top1 + 9 -"),
    ],
)
def test_the_check_sees_a_wrong_value_and_wrong_points(old, new, tmp_path):
    X, y = parted(customers())
    model = PairwiseClassifier(C=1).fit(X[["usage", "tenure"]], y).model_
    sql = to_sql(model, "duckdb", reasons=1, reason_details=True)
    assert old in sql
    (tmp_path / "a.sql").write_text(sql.replace(old, new))
    [result] = verify_exports(model, X, file=tmp_path / "a.sql").results
    assert result.mismatches > 100


@pytest.mark.slow
def test_reasons_at_most_double_a_boosters_sql():
    model = boosted(40, 31)
    for dialect in DIALECTS:
        assert len(to_sql(model, dialect, reasons=3)) < 2 * len(to_sql(model, dialect)), dialect


def test_predict_gives_what_python_does_after_the_columns_that_it_keeps(scorecard, cli, tmp_path):
    model, table = scorecard
    model.save(tmp_path / "m.json")
    ids = ["007", "12345678901234567890", '=cmd|"x"', "a,b", ""] * 300
    table.assign(id=ids).to_csv(tmp_path / "a.csv", index=False)
    command = ("predict", "m.json", "a.csv", "--keep", "id,plan", "--reasons", 2, "--reason-details", "--fingerprint")
    lines = list(csv.DictReader(io.StringIO(cli(*command).out)))
    assert list(lines[0])[:6] == ["id", "plan", "prediction", "reason_1", "reason_1_value", "reason_1_points"]
    assert [line["id"] for line in lines] == [word.replace("=", "'=") for word in ids]
    assert {line["model_fingerprint"] for line in lines} == {model.fingerprint}
    names, values, points = model.reason_details(table, 2)
    assert set(names[:, 0]) >= {"joined", "usage", "plan"}
    for line, row, name, value, own in zip(
        lines, table.to_dict("records"), names[:, 0], values[:, 0], points[:, 0], strict=True
    ):
        assert (line["reason_1"], line["reason_1_points"]) == (name or "", str(own or ""))
        if value is None:
            assert line["reason_1_value"] == "" and (name is None or np.isnan(row[name]))
        else:
            assert value == row[name] == type(value)(line["reason_1_value"])
    for _ in range(2):  # its own earlier output is replaced
        assert cli(*command, "-o", "scores.csv").status == 0
    assert cli("predict", "m.json", "a.csv", "--keep", "town").status == 2


def test_the_points_are_those_that_explain_gives(scorecard, cli, tmp_path):
    model, _ = scorecard
    model.save(tmp_path / "m.json")
    row = {"joined": "2024-02-01", "usage": 140, "tenure": None, "plan": "gold"}
    [[name, _]], _, [[points, _]] = model.reason_details(row, 2)
    explained = cli("explain", "m.json", "--row", "joined=2024-02-01,usage=140,plan=gold").out
    assert [name, "140", f"+{points}"] in [line.split() for line in explained.splitlines()]


def test_one_row_may_be_a_dict(scorecard):
    model, table = scorecard
    for row in table[95:105].to_dict("records"):
        assert model.predict_proba(row).tolist() == model.predict_proba({name: [row[name]] for name in row}).tolist()
    estimator = PairwiseClassifier(C=1).fit(*parted(customers(100)))
    assert estimator.predict_proba(row).shape == (1, 2)
    assert estimator.predict(row).shape == (1,)
