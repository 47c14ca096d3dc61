"""SQL that is exported fits its engine, and SQL that would not fit is refused."""

from itertools import pairwise

import duckdb
import numpy as np
import pytest
from conftest import LOANS, ROOT
from engines import on
from models import binary, few_probes, numbers, random_forest

from pwl_export import InputError, load, to_sql
from pwl_export.export.packages.dbt import project_files
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.export.sql.form import Form
from pwl_export.export.sql.self_test import self_test
from pwl_export.export.sql.syntax import count_nodes
from pwl_export.model import Layer, Model, Planes, Regions


def mlp(*widths):
    rng = np.random.default_rng(0)

    def planes(rows, inputs):
        return Planes(rng.integers(-127, 128, (rows, inputs)), rng.integers(-3_000, 3_000, rows))

    layers = tuple(Layer(planes(rows, inputs), 7, 0, 255) for inputs, rows in pairwise(widths))
    rule = Regions.argmax(np.arange(3), planes(3, widths[-1]))
    return Model(numbers(widths[0], limit=127), rule, ("a", "b", "c"), layers)


@on("clickhouse")
def test_clickhouse_runs_a_network_just_under_its_limit_on_nodes_and_not_one_above(engine, monkeypatch):
    assert count_nodes(to_sql(mlp(20, 100, 53), "clickhouse")) > 48_000
    engine.assert_exact(mlp(20, 100, 53))
    with pytest.raises(InputError, match="syntax nodes and ClickHouse takes 50,000"):
        to_sql(mlp(20, 100, 64), "clickhouse")
    monkeypatch.setattr(DIALECTS["clickhouse"], "max_nodes", 0)
    with pytest.raises(Exception, match="AST is too big"):
        engine.run(to_sql(mlp(20, 100, 64), "clickhouse"))


@on("clickhouse")
@pytest.mark.parametrize("model", [mlp(5, 9), random_forest(2, columns=20)], ids=["network", "forest"])
def test_the_count_of_nodes_is_never_below_clickhouses_own(model, engine):
    view = to_sql(model, "clickhouse", keep=[], view="v").split(";\n", 1)[1]  # after its DROP VIEW
    queries = [to_sql(model, "clickhouse", scores=True, margin=True), view]
    for query in [*queries, self_test(model, few_probes(model), DIALECTS["clickhouse"], Form())]:
        assert count_nodes(query) >= len(engine.run(f"EXPLAIN AST {query}"))


@on("clickhouse")
def test_a_wide_model_and_its_self_test_fit_clickhouse(engine):
    model = binary([1, -2] * 128, 0)
    engine.assert_exact(model)
    [(rows, mismatches)] = engine.run(self_test(model, few_probes(model), DIALECTS["clickhouse"], Form()))
    assert (10 <= rows < 50, mismatches) == (True, 0)


def test_a_query_too_long_for_a_bigquery_view_is_refused_as_one_and_is_a_table_in_dbt():
    small, large = mlp(5, 9), mlp(20, 120, 100)
    assert 262_144 < len(to_sql(large, "bigquery")) < 1_000_000
    assert "CREATE OR REPLACE VIEW" in to_sql(small, "bigquery", view="v")
    with pytest.raises(InputError, match="a view in BigQuery takes 256,000; leave out --view"):
        to_sql(large, "bigquery", view="v")
    for model, dialect, is_table in [(large, "bigquery", True), (small, "bigquery", False), (large, "duckdb", False)]:
        files = project_files(model, few_probes(model), "m", DIALECTS[dialect], Form())
        assert (b"{{ config(materialized='table') }}" in files["models/m.sql"]) == is_table


def test_duckdb_keeps_the_stages_apart_between_a_join_and_a_group_by():
    """Otherwise each cut is written out at every use of its column, and the plan of a booster fills the memory."""
    database = duckdb.connect()
    database.read_csv(str(LOANS)).create("loans")
    database.sql("CREATE TABLE chosen AS SELECT loan_id FROM loans LIMIT 300")
    database.sql("CREATE VIEW data AS SELECT * FROM loans JOIN chosen USING (loan_id)")
    query = to_sql(load(ROOT / "tests/samples/v2/loans.model.json"), "duckdb")
    grouped = f"SELECT prediction, count(*) FROM ({query}) GROUP BY prediction"
    [(_, plan)] = database.sql(f"EXPLAIN (FORMAT JSON) {grouped}").fetchall()
    assert query.count("26300") == 1 >= plan.count("26300")
