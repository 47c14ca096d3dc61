"""A forest's SQL as a reviewer reads it."""

import re
from dataclasses import replace

import pytest
from golden import SAMPLES
from models import assert_exact, random_tree
from numpy.random import default_rng

from pwl_export import load, to_sql
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.model import (
    AsIs,
    Calibration,
    Column,
    Cuts,
    Encoding,
    Forest,
    Levels,
    Lookup,
    Model,
    Points,
    Split,
    Splits,
)
from pwl_export.model.cutoff import least_probability
from pwl_export.model.rules import IN_SET, MISSING_LEFT, MISSING_RIGHT

AGE = Column("age", Cuts((20.0, 30.5, 40.0)), AsIs(-1))


def forest_of(column, tables=(), trees=()):
    return Model(Encoding((column,), 999), Forest([0, 0], tables, trees), ("no", "yes"))


def named(sql, name):
    """The CASE that has this name, on one line."""
    return " ".join(re.search(rf"^( *)(CASE(?:(?!^\1CASE).)*?^\1END) AS pwl_{name}\b", sql, re.M | re.S)[2].split())


def test_a_scorecard_goes_from_a_columns_values_to_its_points_and_joins_equal_ranges():
    model = forest_of(AGE, tables=(Points(1, 0, [9, -4, 2, 2, 7], -1),))
    assert named(to_sql(model), "age_points") == (
        "CASE WHEN pwl_age_value IS NULL THEN 9 WHEN pwl_age_value <= 20 THEN -4 "
        "WHEN pwl_age_value <= 40 THEN 2 ELSE 7 END"
    )


def test_a_tree_tests_values_and_has_no_branch_that_no_row_reaches():
    splits = (Split(0, 1, MISSING_RIGHT, 1, ~2, 0), Split(0, 2, MISSING_LEFT, ~0, ~1, 0))
    model = forest_of(AGE, trees=(Splits(1, splits, [5, 666, -3]),))
    assert named(to_sql(model), "tree_1") == "CASE WHEN pwl_age_value <= 30.5 THEN 5 ELSE -3 END"
    assert_exact(model, on="sqlite")


@pytest.mark.parametrize("levels", [("own", "rent", "lease"), ("own", "OWN", "own "), ("(missing)", "1", "é")])
@pytest.mark.parametrize("codes", [(0, 2), (3,), (-1, 1)])
def test_a_tree_names_its_categories(levels, codes):
    column = Column("home", Levels(levels), Lookup((0, 1, 2), 3, -1))
    model = forest_of(column, trees=(Splits(1, (Split(0, 0, IN_SET, ~0, ~1, 0),), [-1, 1], (codes,)),))
    assert re.search(r"pwl_home\b.* (=|IN) \(?'", named(to_sql(model), "tree_1"))
    assert_exact(model, on=["sqlite", "duckdb"])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dates_and_the_threshold_appear_as_explain_gives_them(dialect):
    sql = to_sql(load(SAMPLES / "v2/loans.model.json"), dialect)
    assert {"2024-03-21", "2024-10-04", "2025-01-12"} <= set(re.findall(r"'(\d{4}-\d\d-\d\d)'", sql))
    assert "20100" not in sql
    assert re.search(r"pwl_score_default >= -126\s+/\* a probability of 0.1 or more", sql)


@pytest.mark.parametrize("own", [0, 1])
@pytest.mark.parametrize("offset", [-189, -1, 40])
def test_the_stated_probability_parts_the_classes(own, offset):
    model = forest_of(Column("x", Cuts(tuple(range(-300, 300))), AsIs(0)), (Points(own, 0, range(-300, 301)),))
    offsets = (offset, 0) if own == 0 else (0, offset)
    model = replace(model, offsets=offsets, calibration=Calibration.softmax(0.00436))
    rows = [[x] for x in range(-300, 301)]
    is_flagged = model.predict_proba(rows)[:, own] >= least_probability(model, own)
    assert is_flagged.tolist() == (model.predict_index(rows) == own).tolist()


def test_trees_test_codes_where_their_values_would_pass_the_engines_limit():
    rng = default_rng(0)
    column = Column("x", Cuts(tuple(sorted(rng.normal(size=100).tolist()))), AsIs(0))
    encoding = Encoding(tuple(replace(column, name=f"{column.name}{at}") for at in range(12)), 999)
    trees = tuple(random_tree(rng, 1, encoding.spans, 30, 999) for _ in range(160))
    model = Model(encoding, Forest([0, 0], (), trees), (0, 1))
    assert "_value" in named(to_sql(model, "duckdb"), "tree_1")
    assert len(to_sql(model, "duckdb")) > DIALECTS["bigquery"].max_view_characters
    assert "_value" not in named(to_sql(model, "bigquery", view="scored"), "tree_1")


def scorecard(classes, columns, cuts):
    rng = default_rng(0)
    readers = (Cuts(tuple((rng.integers(1, 99, cuts).cumsum() / 8).tolist())) for _ in columns)
    encoding = Encoding(tuple(Column(name, reader, AsIs(0)) for name, reader in zip(columns, readers, strict=True)), 99)
    owners = range(len(classes))
    tables = (Points(c, at, rng.integers(-99, 99, cuts + 1)) for c in owners for at in range(len(columns)))
    return Model(encoding, Forest([0] * len(classes), tuple(tables)), tuple(classes))


def test_a_scorecard_of_many_classes_reads_codes_where_it_would_not_fit():
    model = scorecard(range(10), [f"column number {at}" for at in range(24)], 12)
    assert "pwl_column_number_0_value" in named(to_sql(model, "duckdb"), "column_number_0_for_1")
    assert len(to_sql(model, "bigquery", view="scored")) < 200_000 < len(to_sql(model, "duckdb"))


def test_long_columns_and_labels_give_names_that_every_engine_takes():
    labels = ("Does not meet the policy: paid", "Does not meet the policy: charged off", "Late")
    model = scorecard(labels, ["number_of_late_payments_in_last_12_months"], 3)
    assert max(map(len, re.findall(r"pwl_\w+", to_sql(model, "postgres")))) <= 63
    assert_exact(model, on="sqlite")


def test_a_missing_number_passes_no_test_of_a_list_however_the_engine_takes_null():
    column = Column("year", Levels((1, 2, 3)), Lookup((0, 0, 1), 1, 0))
    splits = (Split(0, 0, MISSING_LEFT, 1, ~0, 0), Split(1, 0, MISSING_LEFT, ~1, ~2, 0))
    model = Model(Encoding((column, AGE), 9), Forest([0, 0], (), (Splits(1, splits, [31, -9, 4]),)), (0, 1))
    assert "pwl_year NOT IN (1, 2) AND pwl_year IS NOT NULL THEN 31" in named(to_sql(model), "tree_1")
    assert_exact(model, on="sqlite")
