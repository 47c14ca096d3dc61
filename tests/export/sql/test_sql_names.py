"""A table's own names never stand in for those that the query makes, and no client expands ours."""

import re
from dataclasses import replace

import pytest
from conftest import library
from engines import USUAL, WAREHOUSES, on
from models import binary, few_probes

from pwl_export import InputError, to_sql
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.export.sql.form import Form
from pwl_export.export.sql.self_test import self_test
from pwl_export.model import Column, Encoding

MODEL = binary([1], 0)
ANSWERS = {"prediction": "yes", "score_yes": 5, "margin": 9}
GIVE_OURS = ("duckdb", "clickhouse")  # the others refuse the name as ambiguous


def scored(engine, columns, **form):
    """The query, over one row whose x0 is 5 and whose other columns are all -77."""
    row = f"SELECT 5 AS x0, {', '.join(f'-77 AS {name}' for name in columns)}"
    if engine.name == "bigquery":  # whose evaluator keeps no tables
        return to_sql(MODEL, "bigquery", **form).replace("`data`", f"({row})")
    engine.table += "x"
    engine.fill(", ".join(f"{name} INTEGER" for name in ["x0", *columns]), [[5] + [-77] * len(columns)])
    return to_sql(MODEL, engine.name, table=engine.table, **form)


@on(*USUAL, *WAREHOUSES)
@pytest.mark.parametrize(("name", "extras"), [("prediction", False), ("prediction", True), ("MARGIN", True)])
def test_a_column_named_like_a_result(name, extras, engine):
    query = scored(engine, [name], scores=extras, margin=extras)
    by_name = f"SELECT {name.lower()} FROM (\n{query}) AS scored"
    if engine.name in GIVE_OURS:
        assert engine.run(by_name) == [(ANSWERS[name.lower()],)]
        view = f"{engine.table}_scored"
        create = to_sql(MODEL, engine.name, table=engine.table, view=view, scores=extras, margin=extras)
        assert engine.run(create, f"SELECT {name.lower()} FROM {view}") == [(ANSWERS[name.lower()],)]
    else:
        with pytest.raises(Exception, match=r"(?i)ambiguous|duplicate"):
            engine.run(query)
    assert engine.run(scored(engine, [name], keep=["x0"])) == [(5, "yes")]


@on(*USUAL, *WAREHOUSES)
@pytest.mark.parametrize("keep", [None, ["x0"]])
def test_columns_named_like_the_stages_and_their_values(keep, engine):
    names = sorted(set(re.findall(r"pwl_\w+", to_sql(MODEL, engine.name, scores=True))))
    assert {"pwl_x0", "pwl_row", "pwl_score_yes"} <= set(names)
    query = scored(engine, names, keep=keep, scores=True)
    if engine.name in ("mysql", "trino") or (keep is None and engine.name in ("spark", "bigquery")):
        with pytest.raises(Exception, match=r"(?i)ambiguous|duplicate"):
            engine.run(query)
    else:
        assert engine.run(query)[0][-3:] == ("yes", -4, 5)


@on("sqlite")
def test_a_result_may_be_named_like_a_column_of_json_each(engine):
    assert engine.run(scored(engine, ["id"], column="value", margin=True)) == [(5, -77, "yes", 9)]


@on("bigquery")
def test_a_column_named_like_its_table(engine):
    from pwl_export.databases.base import SCRATCH_TABLE

    engine.assert_exact(binary([1], 0, encoding=Encoding((Column.number(SCRATCH_TABLE),), 9)), table=SCRATCH_TABLE)


def test_snowflakes_clients_find_nothing_to_expand():
    model = binary([1, 0], 0, ("R&D", "<% a %>"), Encoding((Column.category("P&L", ("a&b", "&{c}"), 1),), 9))
    with pytest.warns(match="is for"):
        sql = to_sql(model, "snowflake", table="a&b", schema="s", view="v&w", keep=["P&L"], scores=True)
    assert re.findall("&|<%", sql) == []
    assert r"""FROM IDENTIFIER('"S"."a\u0026b"')""" in sql
    assert r"WHEN 'a\u0026b' THEN" in sql
    assert re.findall("&|<%", self_test(model, few_probes(model), DIALECTS["snowflake"], Form(reasons=1))) == []
    with pytest.raises(InputError, match="without &"):
        to_sql(model, "snowflake", column="P&L class")
    library("sqlglot").parse_one(sql, read="snowflake")


def test_a_snowflake_table_in_quotes_keeps_the_case_of_every_name():
    sql = to_sql(MODEL, "snowflake", table='"Loans"', schema="risk")
    assert ('FROM "risk"."Loans"' in sql, '"x0"' in sql, '"X0"' in sql) == (True, True, False)
    assert DIALECTS["snowflake"].identifier("x0") == '"X0"'


def test_snowflakes_dates_pass_through_no_format_of_the_session():
    model = binary([1], 0, encoding=Encoding((replace(Column.number("day"), is_date=True),), 9))
    sql = " ".join(to_sql(model, "snowflake").split())
    is_stored = """TYPEOF(TO_VARIANT("DAY")) IN ('DATE', 'TIMESTAMP_NTZ', 'TIMESTAMP_TZ', 'TIMESTAMP_LTZ')"""
    assert f"""WHEN {is_stored} THEN DATEDIFF(day, DATE '1970-01-01', CAST("DAY" AS DATE))""" in sql
    assert f"WHEN NOT {is_stored} AND" in sql
    assert sql.count("TO_DATE(") == sql.count("1, 10), 'YYYY-MM-DD')") == 1
