"""Each engine reads a cell as Python does. What Python refuses gets no class or an error, and is never missing."""

import math
import string
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from engines import USUAL, WAREHOUSES, on
from models import assert_exact_on_table, binary, with_probabilities

from pwl_export import InputError, load, to_onnx, to_sql, verify_exports
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.model import MISSING_CODE, AsIs, Column, Cuts, Encoding, Forest, Levels, Lookup, Model, Points, Profile
from pwl_export.model.readers.levels import SPACES

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")
everywhere = on(*USUAL, *WAREHOUSES)
GIVE_NO_CLASS = ("sqlite", "mysql", "clickhouse")  # the others raise an error


def teller(column, codes):
    """A model whose class is the column's code, which for a missing value is -1."""
    codes = range(MISSING_CODE, codes)
    tables = (
        Points(at, 0, np.array([9 * (code == other) for other in codes]), MISSING_CODE) for at, code in enumerate(codes)
    )
    return Model(Encoding((column,), 99), Forest([0] * len(codes), tuple(tables)), tuple(map(str, codes)))


def category(*levels):
    """Its last code is for an unseen category."""
    column = Column("x", Levels(levels), Lookup(tuple(range(len(levels))), len(levels), MISSING_CODE))
    return teller(column, len(levels) + 1)


NUMBER = teller(Column("x", Cuts((0.14, 0.5, 1.14, 100)), AsIs(MISSING_CODE)), 5)
FLAG = replace(NUMBER, profile=Profile([0], [1], [0], [1]))
DATE = teller(Column("x", Cuts((-30_000, 19_781, 19_782, 2_000_000)), AsIs(MISSING_CODE), True), 5)
MISSING_TEXTS = ["", " ", "NA", " n/a ", "\xa0NULL\t", "?", "\\N", "NaN", None]
NUMBERS = ["1.14", "+01.140", ".14", "1.1400000000000001", "114E-2", "-5.", "7.e1", "0", "1e30", "-nan(ind)", "--", "."]
NUMBERS += [f"{space}7{space}" for space in SPACES]
NO_NUMBERS = ["2,900", "$2900", "oops", "1_000", "0x10", "1d", "1 2", "1e", "1.2.3", "---", "-na", "7\u200b"]
DATES = ["2024-02-28", "2024-02-29", " 2024-03-01\xa0", "2024-02-29T23:59", "2024-02-29 7am", "2000-02-29", "none"]
DATES += ["9999-12-31", "1800-01-01", "0001-01-01", "       2024-02-29", "\t2024-03-01 00:00:00 "]
NO_DATES = ["31/03/2024", "2024-02-30", "1900-02-29", "2024-04-31", "2024-13-01", "2024-3-1", "2024-03-011", "19781"]
NO_DATES += ["0000-01-01", "0000-00-00", "2024-03-01 noon", "now", "infinity", " 0000-01-01", "x2024-03-01"]
# For each kind of column: a model, text that Python reads, and text that it refuses.
KINDS = {
    "number": (NUMBER, NUMBERS, NO_NUMBERS),
    "flag": (FLAG, [" True", "FALSE\t", "1", " 0.0 "], ["yes", "untrue", "1,0"]),
    "integer category": (category(1, 7), [" 7", "1.0", "3"], ["seven", "1,0"]),
    "date": (DATE, DATES, NO_DATES),
    "category": (category("rent", "città", "7", "a b"), [" rent", "città\r\n", " 7.0 ", "a b ", "ab", "a  b"], []),
    "padded levels": (category(" rent", "rent", " own", " ?", " 1"), [" rent", "rent ", "own", "own\t", "1.0"], []),
}


def cells(engine, words):
    """A table of the words, as SQL that goes after FROM. GoogleSQL's evaluator keeps no tables."""
    dialect = DIALECTS[engine.name]
    values = [dialect.null(dialect.text_type) if word is None else dialect.string(word) for word in words]
    if engine.name == "bigquery":
        return f"(SELECT id, x FROM UNNEST([{', '.join(values)}]) AS x WITH OFFSET AS id)"
    kind = {"clickhouse": "Nullable(String)", "spark": "STRING", "trino": "VARCHAR"}.get(engine.name, "VARCHAR(40)")
    engine.create(f"id INTEGER, x {kind}", [f"({at}, {value})" for at, value in enumerate(values)])
    return engine.table


def forms(model, engine, source, **extras):
    dialect = DIALECTS[engine.name]
    query = to_sql(model, engine.name, keep=["id"], **extras).replace(f"FROM {dialect.table('data')}", f"FROM {source}")
    return query, f"SELECT id, {to_sql(model, engine.name, expression=True)} FROM {source} AS t"


def classes(model, words):
    return model.predict({"x": words}).tolist()


@everywhere
@pytest.mark.parametrize("kind", KINDS)
def test_text_means_what_it_does_in_python(kind, engine):
    model, words, _ = KINDS[kind]
    words = [*words, *MISSING_TEXTS]
    for query in forms(model, engine, cells(engine, words)):
        found = [answer for _, answer in sorted(engine.run(query))]
        assert list(zip(words, found, strict=True)) == list(zip(words, classes(model, words), strict=True))
    if engine.name != "bigquery":
        assert_exact_on_table(model, on=engine.name, url=engine.url or engine.file, table=engine.table)


@everywhere
def test_spaces_are_trimmed_and_nothing_else_is(engine):
    others = [*string.punctuation, *"Zprtux18", *"\x08\x0e\x1b\x84\x86\xa1\u180e\u200b\ufeff"]
    words = [word for char in [*SPACES, *others] for word in (f"rent{char}", f"{char}rent")]
    query, _ = forms(category("rent"), engine, cells(engine, words))
    assert [answer for _, answer in sorted(engine.run(query))] == ["0"] * 2 * len(SPACES) + ["1"] * 2 * len(others)


@everywhere
@pytest.mark.parametrize("kind", [kind for kind in KINDS if KINDS[kind][2]])
def test_what_python_refuses_gets_no_class_or_an_error(kind, engine):
    model, _, words = KINDS[kind]
    for word in words:
        with pytest.raises(InputError):
            classes(model, [word])
    source = cells(engine, words)
    if engine.name in GIVE_NO_CLASS:
        for query in forms(with_probabilities(model), engine, source, scores=True, margin=True, proba=True, reasons=1):
            rows = engine.run(query)
            assert len(rows) == len(words)
            assert [words[at] for at, *results in rows if set(results) != {None}] == []
        return
    for at, word in enumerate(words):
        # Each run takes a second on the slower engines, so the two forms take turns.
        query = forms(model, engine, f"(SELECT * FROM {source} WHERE id = {at})")[at % 2]
        with pytest.raises(
            Exception, match=r"no (number|date) in x|(?i:convert|cast|invalid|out of range|bad double)"
        ) as caught:
            engine.run(query)
        assert word.strip("\u200b") in str(caught.value)


@on(*USUAL, "clickhouse", "trino")
def test_verify_counts_the_rows_that_cannot_be_read(engine, cli, tmp_path):
    NUMBER.save(tmp_path / "m.json")
    cells(engine, ["1", "2,900", "NA", "$2900", "2,900"])
    url = [] if engine.name == "spark" else ["--url", engine.url or engine.file]
    done = cli("verify", "m.json", "--on", engine.name, *url, "--table", engine.table)
    assert (done.status, "agrees" in done.out) == (1, False)
    assert "CANNOT READ 3 of 5 rows" in done.out
    assert ("gets no class" if engine.name in GIVE_NO_CLASS else "stops the query") in done.out


@on("sqlite")
def test_verify_catches_a_class_for_a_row_that_cannot_be_read(engine, monkeypatch):
    cells(engine, ["1", "2,900"])
    monkeypatch.setattr(type(DIALECTS["sqlite"]), "refusal", lambda *_: "0")
    [result] = verify_exports(NUMBER, on="sqlite", url=engine.file, table=engine.table).results
    assert (result.status, "gives a class to 1 row that cannot be read" in result.detail) == ("failed", True)


@on("spark")
@pytest.mark.parametrize(("kind", "word"), [("STRING", "2,900"), ("DATE", "2024-02-29")])
def test_spark_refuses_outside_ansi_mode_too(kind, word, engine):
    query, _ = forms(NUMBER, engine, f"(SELECT id, CAST(x AS {kind}) AS x FROM {cells(engine, [word])})")
    try:
        with pytest.raises(Exception, match=f"no number in x: {word}"):
            engine.run("SET spark.sql.ansi.enabled = false", query)
    finally:
        engine.run("RESET spark.sql.ansi.enabled")


@on("mysql", "mariadb", "sqlite")
def test_bytes_are_text(engine):
    engine.create("id INTEGER, x BLOB", ["(0, X'2037')", "(1, X'322c39')", "(2, X'4e41')"])
    for query in forms(NUMBER, engine, engine.table):
        assert sorted(engine.run(query)) == [(0, "3"), (1, None), (2, "-1")]


@on("clickhouse")
@pytest.mark.parametrize(("kind", "value"), [("Dynamic", "'2,900'"), ("Enum8('2,900' = 1)", "1"), ("Date", "7")])
def test_clickhouse_finds_no_number_in_other_types(kind, value, engine):
    for query in forms(NUMBER, engine, f"(SELECT 0 AS id, CAST({value} AS {kind}) AS x)"):
        assert engine.run(query) == [(0, None)]


@on("sqlite", "duckdb")
def test_a_file_with_spaces_after_its_commas_gets_one_class_by_every_route(engine, cli, tmp_path):
    homes = {"rent": "no", "own": "yes", "free of charge": "maybe"}
    rows = [[str(at), f" {at % 7}", f" {home}", f" {homes[home]}"] for at, home in enumerate([*homes] * 20)]
    (tmp_path / "a.csv").write_text("\n".join(["id, size, home, label", *map(",".join, rows)]))
    assert cli("fit", "a.csv", "--label", "label", "--method", "pairwise", "-C", 9, "-o", "m.json").status == 0
    labels = [row[3].strip() for row in rows]
    assert cli("predict", "m.json", "a.csv").out.split()[1:] == labels
    model = load(tmp_path / "m.json")
    assert model.predict({"size": [row[1] for row in rows], "home": [row[2] for row in rows]}).tolist() == labels
    engine.fill("id INTEGER, size TEXT, home TEXT", [row[:3] for row in rows])
    for query in forms(model, engine, engine.table):
        assert [answer for _, answer in sorted(engine.run(query))] == labels


@on("sqlite", "duckdb")
def test_outer_spaces_among_many_levels(engine):
    model = category(*(f"level {at}" for at in range(40)), " padded")
    query, _ = forms(model, engine, cells(engine, ["level 39", " level 7\t", "padded", " padded", "level  7"]))
    assert [answer for _, answer in sorted(engine.run(query))] == ["39", "7", "40", "40", "41"]


def test_outer_spaces_never_count_unless_a_level_is_spelt_so():
    assert classes(category("rent", "own"), [f"{space}own{space}" for space in SPACES]) == ["1"] * 29
    words = [" rent", "rent", "  rent", "own", "own ", "?", " NA", "1", "re nt"]
    assert classes(KINDS["padded levels"][0], words) == ["0", "1", "1", "2", "2", "3", "-1", "4", "5"]


def test_onnx_takes_the_usual_paddings_and_verify_shows_the_others():
    model = KINDS["padded levels"][0]
    words = [" rent", "rent ", " rent ", "own", "own ", " NA", " "]
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    assert session.run(["label"], {"x": np.array(words, dtype=object)[:, None]})[0].tolist() == classes(model, words)
    report = verify_exports(model, {"x": ["own\t\t", "own"]}, on="onnx,sqlite")
    assert [result.mismatches for result in report.results] == [1, 0]


@on("postgres", "duckdb")
@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP"])
def test_an_infinite_date_lies_beyond_every_cut(kind, engine):
    engine.fill(f"id INTEGER, x {kind}", [(0, "infinity"), (1, "-infinity"), (2, None), (3, "2024-02-29")])
    expected = list(enumerate(classes(DATE, [math.inf, -math.inf, None, "2024-02-29"])))
    for query in forms(DATE, engine, engine.table):
        assert sorted(engine.run(query)) == expected
    assert_exact_on_table(DATE, on=engine.name, url=engine.url or engine.file, table=engine.table)


@on("sqlite", "duckdb", "postgres", "mysql", "mariadb")
@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "VARCHAR(20)"])
def test_a_date_in_a_generated_column(kind, engine):
    kind = kind.replace("TIMESTAMP", "DATETIME") if engine.name == "mysql" else kind
    expression = to_sql(DATE, engine.name, expression=True)
    stored = "" if engine.name == "duckdb" else "STORED"
    rows = engine.run(
        f"CREATE TABLE {engine.table} (x {kind}, y VARCHAR(9) GENERATED ALWAYS AS ({expression}) {stored})",
        f"INSERT INTO {engine.table} (x) VALUES ('2024-02-28'), ('2024-02-29'), (NULL)",
        f"SELECT y FROM {engine.table}",
    )
    assert rows == [("1",), ("2",), ("-1",)]


@on("postgres")
@pytest.mark.parametrize("style", ["SQL, DMY", "German", "Postgres, MDY"])
def test_postgres_reads_dates_under_any_style(style, engine):
    engine.fill("id INTEGER, a DATE, b TIMESTAMP, c TEXT", [(0, "2024-02-03", "2024-02-29 23:00", "2024-03-02")])
    for name, answer in zip("abc", "123", strict=True):
        for query in forms(DATE, engine, f"(SELECT id, {name} AS x FROM {engine.table})"):
            assert engine.run(f"SET DateStyle = '{style}'", query) == [(0, answer)]


@on("postgres")
@pytest.mark.parametrize("digits", [0, 1])
def test_postgres_reads_floats_in_full_however_it_prints_them(digits, engine):
    engine.run(f"CREATE DOMAIN {engine.table}_real AS REAL")
    engine.fill(f"id INTEGER, a FLOAT8, b REAL, c {engine.table}_real", [(0, 1.1400000000000001, 0.14, 0.14)])
    for name, answer in zip("abc", "311", strict=True):
        for query in forms(NUMBER, engine, f"(SELECT id, {name} AS x FROM {engine.table})"):
            assert engine.run(f"SET extra_float_digits = {digits}", query) == [(0, answer)]


@on("postgres")
def test_a_number_in_a_postgres_enum(engine):
    engine.run(f"CREATE TYPE {engine.table}_size AS ENUM ('200', '1.14', 'NA')")
    engine.fill(f"id INTEGER, x {engine.table}_size", [(0, "200"), (1, "1.14"), (2, "NA"), (3, None)])
    query, _ = forms(NUMBER, engine, engine.table)
    assert sorted(engine.run(query)) == [(0, "4"), (1, "2"), (2, "-1"), (3, "-1")]
    assert_exact_on_table(NUMBER, on="postgres", url=engine.url, table=engine.table)


@on("postgres")
def test_postgres_keeps_a_letter_whole_in_a_database_of_bytes(engine):
    engine.run(f"CREATE DATABASE {engine.table} ENCODING 'SQL_ASCII' TEMPLATE template0")
    engine.url = f"{engine.url.rpartition('/')[0]}/{engine.table}?client_encoding=utf8"
    query, _ = forms(KINDS["category"][0], engine, cells(engine, ["città", " rent"]))
    assert sorted(engine.run(query)) == [(0, "1"), (1, "0")]


@on("clickhouse")
def test_clickhouse_reads_decimals_exactly_with_its_rough_parser(engine):
    """That parser was the default before 26.7."""
    rough = "SET precise_float_parsing = 0"
    assert engine.run(rough, "SELECT toFloat64('1.14') > 1.14")[0][0]
    for query in forms(NUMBER, engine, cells(engine, NUMBERS)):
        assert [answer for _, answer in sorted(engine.run(rough, query))] == classes(NUMBER, NUMBERS)


@on("clickhouse")
def test_clickhouse_reads_materialized_and_alias_columns_beside_a_date(engine):
    columns = (replace(DATE.encoding.columns[0], name="day"), Column.number("a"), Column.number("b"))
    model = binary([1, 1, -1], -95, encoding=Encoding(columns, 99))
    engine.run(
        f"CREATE TABLE {engine.table} (day Date, n Int8, a Int8 MATERIALIZED n + 1, b Int8 ALIAS -n) ENGINE = Log",
        f"INSERT INTO {engine.table} VALUES ('2024-02-29', 47)",
    )
    assert engine.run(to_sql(model, "clickhouse", table=engine.table))[0][1:] == (47, "yes")
    assert engine.run(to_sql(model, "clickhouse", table=engine.table, keep=["a", "b"])) == [(48, -47, "yes")]
    assert_exact_on_table(model, on="clickhouse", url=engine.file, table=engine.table)


@on("mysql", "mariadb")
def test_a_mysql_view_keeps_quotes_and_backslashes(engine):
    model = replace(category("Côte d'Ivoire", "a\\tb"), classes=("it's", "l'été", "a\\n", "\\"))
    words = ["\\N", "Côte d'Ivoire\t", "a\\tb", "a\tb"]
    engine.run(to_sql(model, "mysql", table=cells(engine, words), view=f"{engine.table}_scored"))
    assert sorted(engine.run(f"SELECT id, prediction FROM {engine.table}_scored")) == list(enumerate(model.classes))


@on("spark")
@pytest.mark.parametrize("collation", ["UTF8_LCASE", "UNICODE_CI_AI_RTRIM"])
def test_a_spark_view_does_not_take_its_schemas_collation(collation, engine):
    schema = f"{engine.table}_schema"
    spellings = ["rent", "Rent", "RENT", "rént", "rent ", " Rent", "7.0", "ná", "NA"]
    cases = [(category("rent", "Rent", "rent ", "7"), spellings), (NUMBER, [" 7", "NA"]), (DATE, DATES)]
    engine.run("SET spark.sql.collation.schemaLevel.enabled = true")
    engine.run(f"CREATE SCHEMA {schema} DEFAULT COLLATION {collation}")
    for at, (model, words) in enumerate(cases):
        engine.table = f"{schema}.rows{at}"
        cells(engine, words)
        engine.run(to_sql(model, "spark", schema=schema, table=f"rows{at}", view=f"scored{at}"))
        found = engine.run(f"SELECT id, prediction FROM {schema}.scored{at}")
        assert sorted(found) == list(enumerate(classes(model, words)))
