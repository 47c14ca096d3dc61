"""Watching a model in the database: the drift query, its dbt test, views and fingerprints."""

from dataclasses import replace

import duckdb
import numpy as np
import pytest
from engines import USUAL, WAREHOUSES, dbt_build, on
from models import assert_exact, binary, few_probes, oddly_named, varied_model
from tables import QUICK, customers, figures, parted

from pwl_export import InputError, PairwiseClassifier, evaluate, to_dbt, to_sql, verify_exports
from pwl_export.model.baseline import with_baseline

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")

EVERY = (*USUAL, *WAREHOUSES)


@pytest.fixture(scope="module")
def model():
    return PairwiseClassifier(C=1, missing="reject").fit(*parted(customers())).model_


def counted(model):
    return with_baseline(model, model.chunks(few_probes(model)))


@on(*EVERY)
def test_the_drift_query_and_its_self_test_agree_with_python(engine, model):
    engine.assert_exact(model, monitor=True, view="drift")
    assert engine.run(to_sql(model, engine.name, monitor=True, self_test=True)) == [(50, 0)]
    wrong = to_sql(model, engine.name, monitor=True, self_test=True).replace("pwl_seen / pwl_expected", "pwl_seen")
    assert engine.run(wrong)[0][1] > 0


def test_snowflakes_drift_query_means_the_same_to_a_translator(model):
    sqlglot = pytest.importorskip("sqlglot")
    [sql] = sqlglot.transpile(to_sql(model, "snowflake", monitor=True, self_test=True), "snowflake", "duckdb")
    assert duckdb.sql(sql).fetchall() == [(50, 0)]


@pytest.mark.parametrize("seed", range(12))
def test_the_drift_of_any_model_is_exact(seed):
    model = counted(varied_model(seed) if seed else oddly_named())
    report = verify_exports(model, monitor=True, on="duckdb" if len(model.used_columns) > 126 else None)
    assert report.passed, str(report)


def test_the_check_sees_one_cut_that_is_read_wrongly(model, tmp_path):
    cut = f"{model.baseline.columns[model.used_columns.index(1)].cuts[1]:g}"
    sql = to_sql(model, "duckdb", monitor=True)
    assert f"usage_value <= {cut}" in sql
    (tmp_path / "a.sql").write_text(sql.replace(f"usage_value <= {cut}", f"usage_value < {cut}"))
    assert "gives 'usage' a PSI of" in str(verify_exports(model, customers(), file=tmp_path / "a.sql"))


@on()
def test_on_a_users_table_it_gives_the_figures_of_evaluate(engine, model):
    rows = customers(300, seed=1).assign(plan="gold", tenure=lambda table: table["tenure"].where(table.index > 40))
    cells = rows.astype(object).where(rows.notna(), None).itertuples(index=False)
    usage = "`usage` DOUBLE" if engine.name in ("mysql", "spark") else "usage DOUBLE PRECISION"
    engine.fill(f"joined VARCHAR(10), {usage}, tenure INTEGER, plan VARCHAR(9), churn VARCHAR(3)", cells)
    found = dict(engine.run(to_sql(model, engine.name, table=engine.table, monitor=True)))
    assert found == pytest.approx(evaluate(model, rows).as_dict()["drift"])
    assert found["plan"] > 1
    engine.run(f"CREATE VIEW {engine.table}_none AS SELECT * FROM {engine.table} WHERE 1 = 0")
    assert engine.run(to_sql(model, engine.name, table=f"{engine.table}_none", monitor=True)) == []


@on(*USUAL, "clickhouse", "trino")
def test_a_view_is_deployed_again_over_itself_and_tells_its_model(engine):
    engine.fill("id INTEGER, x0 INTEGER", [(1, 5)])
    view = f"{engine.table}_scored"
    for model, label in ((binary([1], 0), "yes"), (binary([-1], 0), "no")):
        engine.run(to_sql(model, engine.name, table=engine.table, view=view, keep=["id"], fingerprint=True))
        assert engine.run(f"SELECT * FROM {view}") == [(1, label, model.fingerprint)]


@on(*USUAL, "clickhouse", "trino")
def test_a_view_never_replaces_a_table(engine):
    engine.fill("x0 INTEGER", [(5,)])
    precious = engine.table
    engine.table += "_rows"
    engine.fill("x0 INTEGER", [(7,)])
    with pytest.raises(Exception, match=r"(?i)view|table"):
        engine.run(to_sql(binary([1], 0), engine.name, table=engine.table, view=precious))
    assert engine.run(f"SELECT * FROM {precious}") == [(5,)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monitor": True, "proba": True}, "columns of its own"),
        ({"monitor": True, "expression": True}, "columns of its own"),
        ({"view": "DATA"}, "named like the table"),
        ({"reason_details": True}, "goes with `reasons`"),
    ],
)
def test_options_that_do_not_go_together(options, message, model):
    with pytest.raises(InputError, match=message):
        to_sql(model, **options)


def test_a_file_without_the_fingerprint_of_its_model_fails(model, tmp_path):
    (tmp_path / "a.sql").write_text(to_sql(model, fingerprint=True))
    assert_exact(model, file=tmp_path / "a.sql")
    assert verify_exports(replace(model, method="other"), file=tmp_path / "a.sql").failed


@pytest.mark.slow
def test_a_build_checks_its_monitors_and_a_later_one_removes_them(cli, tmp_path):
    customers().to_csv(tmp_path / "a.csv", index=False)
    build = ("build", "a.csv", "--label", "churn", *QUICK, "--json", "-o", "out")
    found = figures(cli(*build, "--monitor", "--view", "scored"))
    statuses = {check["target"]: check["status"] for check in found["checks"]}
    assert statuses["sqlite monitor"] == statuses["duckdb monitor"] == "passed"
    assert '"scored_drift"' in (tmp_path / "out/model.monitor.duckdb.sql").read_text()
    found = figures(cli(*build, "--ignore", "plan"))
    assert not list((tmp_path / "out").glob("*monitor*"))
    removals = [note for note in found["findings"] if note.startswith("removed")]
    assert len(removals) == 2
    assert all(note in (tmp_path / "out/report.html").read_text(encoding="utf-8") for note in removals)


@pytest.mark.slow
def test_dbt_fails_on_drift_alone(model, tmp_path):
    def store(rows):
        with duckdb.connect(tmp_path / "shop.duckdb") as database:
            database.register("rows", rows)
            database.sql("CREATE OR REPLACE TABLE customers AS FROM rows")

    to_dbt(model, tmp_path, "scored", table="customers", schema="main", monitor=True, fingerprint=True)
    store(customers(seed=1, first_day="2026-01-01"))
    done = dbt_build(tmp_path)
    assert (done.returncode, "PASS=5" in done.stdout) == (0, True), done.stdout
    store(customers(seed=1).assign(tenure=np.nan))
    assert "FAIL 2 scored_no_drift" in dbt_build(tmp_path).stdout
    to_dbt(model, tmp_path, "scored", table="customers", schema="main")
    assert not list(tmp_path.glob("[mt][oe]*/*drift*.sql"))
