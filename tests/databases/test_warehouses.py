"""ClickHouse and Trino in the real engines, BigQuery in GoogleSQL's evaluator, and Snowflake by way of a translator."""

from dataclasses import replace

import duckdb
import numpy as np
import pytest
from engines import WAREHOUSES, on
from models import (
    ODD_LABELS,
    RULES,
    assert_exact_on_table,
    binary,
    chain,
    few_probes,
    imported_forest,
    network,
    numbers,
    oddly_named,
    pairwise,
    random_forest,
    random_model,
    with_probabilities,
    with_ranges,
)

from pwl_export import InputError, Notice, to_sql, verify_exports
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.export.sql.form import Form
from pwl_export.export.sql.self_test import self_test
from pwl_export.model import MISSING_CODE, AsIs, Calendar, Column, Cuts, Encoding, Forest, Model, Points, Profile

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")
EXTREME = (Column.number("a", -96, 3), Column.number("b", 96, -(2**48)), Column.number("c", -40, 2**48))


def dated(*names):
    more = tuple(Column(part, Calendar(part), AsIs(MISSING_CODE)) for part in ("weekday", "month"))
    encoding = Encoding(tuple(Column(name, Cuts((19_781,)), AsIs(MISSING_CODE), True, more) for name in names), 20)
    rng = np.random.default_rng(0)
    tables = (Points(c, at, rng.integers(99, size=13), MISSING_CODE) for c in range(3) for at in range(3 * len(names)))
    return Model(encoding, Forest([0] * 3, tuple(tables)), tuple(range(3)))


def small(rule, seed):
    return with_probabilities(random_model(rule, seed, columns=4, planes=6, classes=2 + seed % 3), seed)


CASES = {
    **{
        rule: (small(rule, at), {"proba": True, "margin": True, "reasons": 2 * (rule == "regions")})
        for at, rule in enumerate(RULES)
    },
    "walk": (small("dag", 9), {}),
    "forest": (random_forest(2, columns=6, classes=3), {"scores": True, "proba": True, "reasons": 2}),
    "imported": (imported_forest(5), {"proba": True}),
    "layers": (with_ranges(network(1)), {"scores": True}),
    "dates": (dated("day"), {"scores": True}),
    "extremes": (binary([3, -5, 7], 1, encoding=Encoding(EXTREME, 50)), {"scores": True}),
    "names": (oddly_named(), {"scores": True, "reasons": 1}),
    **{repr(own): (replace(binary([1, 2], 0), classes=own[-2:], reject_label=None), {}) for own in ODD_LABELS[2:]},
}


@on(*WAREHOUSES)
@pytest.mark.parametrize("case", CASES)
def test_every_stage(case, engine):
    model, form = CASES[case]
    if engine.name == "bigquery":  # where a column's name cannot start with $
        columns = tuple(replace(column, name=column.name.replace("$", "S")) for column in model.encoding.columns)
        model = replace(model, encoding=replace(model.encoding, columns=columns))
    engine.assert_exact(model, **form)


@on(*WAREHOUSES)
def test_the_expression(engine):
    engine.assert_exact(random_model("regions", 100, columns=2, planes=4, classes=2), expression=True)


@on(*WAREHOUSES)
@pytest.mark.parametrize("model", [pairwise(12), chain(60)], ids=["12 classes pairwise", "a chain of 60"])
def test_larger_models(model, engine):
    engine.assert_exact(model)


@on("trino")
def test_what_would_not_fit_one_java_method_is_kept_apart(engine):
    engine.assert_exact(random_model("argmax", 0, bits=8, columns=30, planes=90, classes=2, plain=True))
    engine.assert_exact(random_model("tree", 0, bits=8, columns=30, planes=40, classes=3, plain=True))
    engine.assert_exact(random_forest(2, columns=60), reasons=1)


@pytest.mark.parametrize("case", CASES)
def test_snowflake_means_the_same_to_a_translator(case):
    """This shows that it parses as Snowflake's SQL, and says what it should. It shows nothing of the engine."""
    sqlglot, (model, form) = pytest.importorskip("sqlglot"), CASES[case]
    sql = self_test(model, few_probes(model), DIALECTS["snowflake"], Form(**form))
    [translated] = sqlglot.transpile(sql, "snowflake", "duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE)
    # Snowflake's SQL lacks what keeps DuckDB from merging the stages above the join that it makes of a long IN.
    database = duckdb.connect(config={"disabled_optimizers": "in_clause"})
    [(rows, mismatches)] = database.sql(translated.replace("COLLATE ''", "")).fetchall()
    assert (rows >= 50, mismatches) == (True, 0)


def test_snowflake_is_never_said_to_be_checked(penguin_model):
    [result] = verify_exports(penguin_model, on="snowflake").results
    assert (result.status, "--self-test" in result.detail) == ("not run", True)
    assert '"BILL_LENGTH_MM"' in to_sql(penguin_model, "snowflake")


@on("clickhouse", "trino")
def test_the_users_own_column_types(engine):
    model = binary([127, -127, 90, -90, 60, 9], 3, encoding=numbers(6, limit=32767, exponent=3))
    rng = np.random.default_rng(0)
    rows = [[*rng.integers(-5000, 5000, 2).tolist(), *(rng.integers(-4e6, 4e6, 3) / 1000).tolist()] for _ in range(60)]
    rows = [[*row, str(row[-1])] for row in rows] + [[2**31 - 1, 32767, 0.125, 0.1, None, "NA"], [None] * 6]
    kinds = ["INTEGER", "SMALLINT", "DECIMAL(18,3)", "REAL", "DOUBLE", "VARCHAR"]
    engine.fill(", ".join(f"x{at} {kind}" + " NULL" * (engine.name != "trino") for at, kind in enumerate(kinds)), rows)
    [result] = assert_exact_on_table(model, on=engine.name, url=engine.url or engine.file, table=engine.table).results
    assert result.rows == len(rows)


@on("clickhouse", "trino")
def test_booleans_enums_and_dates(engine):
    columns = Column.number("paid"), Column.category("plan", ("1.5", "a", "true"), 5), Column.number("size")
    model = binary([3, 1, -2, 4, 7], 0, encoding=Encoding(columns, 99))
    model = replace(model, profile=Profile.of(np.array([[0, 0, 2.0], [1, 1, 9]])))
    size = "Enum8('20' = 1, '30' = 2)" if engine.name == "clickhouse" else "VARCHAR"
    rows = [[True, 1.5, "20"], [False, 2.5, "30"]]
    engine.fill(f"paid BOOLEAN, plan DOUBLE, size {size}", rows)
    found = engine.run(to_sql(model, engine.name, table=engine.table, keep=[], scores=True))
    assert sorted(row[1:] for row in found) == sorted(map(tuple, model.scores(np.array(rows, dtype=object)).tolist()))

    day, engine.table = "2024-02-29", f"{engine.table}_dated"
    storage = " ENGINE = Log" * (engine.name == "clickhouse")
    engine.run(f"CREATE TABLE {engine.table}{storage} AS SELECT DATE '{day}' AS a, TIMESTAMP '{day} 23:59:59' AS b")
    [found] = engine.run(to_sql(dated("a", "b"), engine.name, table=engine.table, keep=[], scores=True))
    assert list(found[1:]) == dated("a", "b").scores({"a": [day], "b": [day]})[0].tolist()


@on("duckdb", "postgres", "spark", "trino", "clickhouse")
def test_qualified_names_and_views(engine):
    places = {
        "duckdb": ("file", "main"),
        "postgres": ("postgres", "public"),
        "spark": ("spark_catalog", "default"),
        "trino": ("memory", "default"),
        "clickhouse": (None, "default"),
    }
    model, place = binary([1, -1], 0), dict(zip(("catalog", "schema"), places[engine.name], strict=True))
    engine.fill("id INTEGER, x0 INTEGER, x1 INTEGER", [(1, 5, 2), (2, 0, 3)])
    engine.run(to_sql(model, engine.name, table=engine.table, view=f"{engine.table}_scored", **place))
    assert engine.run(f"SELECT * FROM {engine.table}_scored WHERE id = 1") == [(1, 5, 2, "yes")]
    assert_exact_on_table(model, on=engine.name, url=engine.url or engine.file, table=engine.table, **place)


def test_a_name_that_bigquery_cannot_hold_is_pointed_out():
    with pytest.warns(Notice, match=r"cannot name a column 'mass \(g\)'"):
        to_sql(binary([1], 0, encoding=Encoding((Column.number("mass (g)"),), 9)), "bigquery")


def test_a_dot_stays_in_the_tables_name():
    assert 'FROM "c"."s"."a.b" AS' in to_sql(binary([1], 0), "duckdb", table="a.b", schema="s", catalog="c")


@pytest.mark.parametrize(
    ("model", "dialect", "form", "message"),
    [
        (pairwise(26, columns=100), "clickhouse", {}, "ClickHouse takes 262,144"),
        (pairwise(26, columns=300), "bigquery", {}, "BigQuery takes 1,000,000"),
        (pairwise(26, columns=300), "snowflake", {}, "Snowflake takes 1,000,000"),
        (binary([1] * 700, 0), "trino", {}, "terms in one sum and Trino takes 600"),
        (binary([1] * 50, 0), "trino", {"expression": True}, "limit of 45 kB"),
        (binary([1], 0), "trino", {"catalog": "c"}, "needs --schema"),
        (binary([1], 0), "mysql", {"catalog": "c", "schema": "s"}, "has no catalogs"),
    ],
)
def test_what_an_engine_cannot_take_is_refused(model, dialect, form, message):
    with pytest.raises(InputError, match=message):
        to_sql(model, dialect, **form)
