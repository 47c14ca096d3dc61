"""Every dialect, in its real engine."""

import sqlite3
import subprocess
import sys
from dataclasses import replace

import duckdb
import numpy as np
import pytest
from conftest import ROOT
from engines import SERVERS, on
from models import (
    FOR_SLOW_TARGETS,
    ODD_LABELS,
    RULES,
    assert_exact_on_table,
    binary,
    chain,
    imported_forest,
    numbers,
    oddly_named,
    pairwise,
    random_forest,
    random_model,
    with_probabilities,
)
from servers import PASSWORD

from pwl_export import InputError, PairwiseClassifier, to_sql, verify_exports
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.model import MISSING_CODE, AsIs, Calendar, Column, Cuts, Encoding, Forest, Model, Planes, Points


@on()
@pytest.mark.parametrize("rule", RULES)
def test_random_models(rule, engine):
    model = random_model(rule, 11)
    engine.assert_exact(model, scores=model.has_scores, margin=model.has_scores)
    engine.assert_exact(random_model(rule, 100, columns=2, planes=4, classes=2), expression=True)


@on()
@pytest.mark.parametrize("classes", [2, 3])
def test_tables_and_trees_with_reasons(classes, engine):
    model = random_forest(2, columns=18 - 5 * classes, classes=classes)
    engine.assert_exact(model, scores=True, proba=True, reasons=2)
    engine.assert_exact(imported_forest(3 + classes), proba=True)


@on()
def test_dates_of_each_type(engine):
    more = tuple(Column(part, Calendar(part), AsIs(MISSING_CODE)) for part in ("weekday", "month"))
    kinds = {"day": "DATE", "moment": "DATETIME" if engine.name == "mysql" else "TIMESTAMP", "spelt": "VARCHAR(30)"}
    encoding = Encoding(tuple(Column(name, Cuts((19_781,)), AsIs(MISSING_CODE), True, more) for name in kinds), 20)
    rng = np.random.default_rng(0)
    tables = (Points(c, at, rng.integers(99, size=13), MISSING_CODE) for c in range(9) for at in range(9))
    model = Model(encoding, Forest([0] * 9, tuple(tables)), tuple(range(9)))
    days = ["2024-02-28", "2024-02-29", "2024-03-01", "1969-12-31", "2023-12-31", "2025-01-01"]
    rows = [[day, f"{day} 23:59:59", f"{day} 07:00"] for day in days] + [[None, None, ""]]
    engine.run(
        f"CREATE TABLE {engine.table} ({', '.join(map(' '.join, kinds.items()))})"
        + " USING parquet" * (engine.name == "spark")
    )
    typed = ("DATE ", "TIMESTAMP ", "") if engine.name == "spark" else ("",) * 3
    for row in rows:
        cells = ("NULL" if value is None else kind + repr(value) for kind, value in zip(typed, row, strict=True))
        engine.run(f"INSERT INTO {engine.table} VALUES ({', '.join(cells)})")
    found = engine.run(to_sql(model, engine.name, table=engine.table, keep=[], scores=True))
    assert sorted(list(row[1:]) for row in found) == sorted(model.scores(np.array(rows, dtype=object)).tolist())
    assert_exact_on_table(model, on=engine.name, url=engine.url or engine.file, table=engine.table)


@on()
def test_the_widest_exponents_and_offsets(engine):
    columns = (
        Column.number("a", -96, 3),
        Column.number("b", 96, -(2**48)),
        Column.number("c", -40, 2**48),
        Column.number("d", -3, 0, 5),
    )
    engine.assert_exact(binary([3, -5, 7, 2], 1, encoding=Encoding(columns, 50)), scores=True)


@on()
@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
def test_names_and_categories_stay_text(engine):
    engine.assert_exact(oddly_named(), scores=True, table='it\'s `my` "table"')
    engine.assert_exact(oddly_named(), keep=["order", "not a feature"], column="the answer")


@on()
@pytest.mark.parametrize("labels", [*ODD_LABELS, ("a", "A", "a ", "")], ids=repr)
def test_labels_stay_as_they_are(labels, engine):
    model = random_model("argmax", 0, columns=2, planes=len(labels), classes=len(labels), plain=True)
    around = np.linspace(0, 2 * np.pi, len(labels), endpoint=False)
    planes = Planes(np.rint(7 * np.column_stack([np.cos(around), np.sin(around)])).astype(int), [0] * len(labels))
    engine.assert_exact(
        replace(model, rule=model.rule.on(planes), classes=labels, reject_label=None), margin=len(labels) > 2
    )


@on()
@pytest.mark.parametrize(
    "model",
    [
        pairwise(26),
        pairwise(26, ddag=True, columns=3),
        chain(60),
        random_model("argmax", 0, columns=256, planes=10, plain=True),
    ],
    ids=["26 classes pairwise", "26 classes ddag", "a chain of 60", "256 features"],
)
def test_large_models(model, engine):
    engine.assert_exact(model, most_probes=FOR_SLOW_TARGETS)


@on()
def test_the_users_own_column_types(engine):
    model = binary([127, -127, 90, -90, 60], 3, encoding=numbers(5, limit=32767, exponent=3))
    rng = np.random.default_rng(0)
    rows = [[*rng.integers(-5000, 5000, 2).tolist(), *(rng.integers(-4e6, 4e6, 3) / 1000).tolist()] for _ in range(200)]
    rows += [[2**31 - 1, 32767, 0.125, 0.1, None], [-(2**31), -32768, None, None, -0.125], [None] * 5]
    single, double = ("FLOAT" if engine.name == "mysql" else "REAL"), DIALECTS[engine.name].double
    engine.fill(f"x0 INTEGER, x1 SMALLINT, x2 DECIMAL(18,3), x3 {single}, x4 {double}", rows)
    [result] = assert_exact_on_table(model, on=engine.name, url=engine.url or engine.file, table=engine.table).results
    assert result.rows == len(rows)


@on()
def test_booleans_and_padded_text(engine):
    rng = np.random.default_rng(0)
    X = {"paid": rng.random(40) < 0.5, "plan": rng.choice(["a", "bb"], 40)}
    model = PairwiseClassifier(C=1).fit(X, X["paid"] & (X["plan"] == "a")).model_
    rows = [[True, "a"], [False, "a"], [True, "bb"], [None, "a"]]
    if engine.name == "sqlite":
        rows += [["True", "a"], ["FALSE", "a"]]
    engine.fill(f"paid BOOLEAN, plan {'STRING' if engine.name == 'spark' else 'CHAR(3)'}", rows)
    assert len(model.used_columns) == 2
    assert_exact_on_table(model, on=engine.name, url=engine.url or engine.file, table=engine.table)
    engine.assert_exact(model)


@on(*SERVERS)
@pytest.mark.parametrize(
    ("option", "table", "cause"),
    [("", "absent", "the table 'absent' cannot be read"), ("?ssl=true", "t", "ssl"), ("?ssl_ca=absent", "t", "ssl_ca")],
)
def test_a_wrong_table_or_option_is_bad_input(option, table, cause, engine, cli, penguin_file):
    done = cli("verify", penguin_file, "--on", engine.name, "--url", engine.url + option, "--table", table)
    assert done.status == 2
    assert cause in done.out


@on()
def test_a_case_blind_collation_does_not_fold_categories(engine):
    model = binary([1, 0], 0, encoding=Encoding((Column.category("x", ("a", "A"), 1, 1),), 9))
    if engine.name == "postgres":
        engine.run("CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    kind = {
        "postgres": "TEXT COLLATE blind",
        "mysql": "VARCHAR(9) CHARSET latin1",
        "spark": "STRING COLLATE UTF8_LCASE",
    }
    engine.fill(f"id INTEGER, x {kind.get(engine.name, 'TEXT COLLATE NOCASE')}", [(0, "a"), (1, "A"), (2, "A ")])
    assert sorted(engine.run(to_sql(model, engine.name, table=engine.table, keep=["id"]))) == [
        (0, "yes"),
        (1, "no"),
        (2, "no"),
    ]


@on()
def test_the_forms(engine):
    model, table = binary([1, -1], 0), engine.table
    engine.fill("id INTEGER, x0 INTEGER, x1 INTEGER, value VARCHAR(9)", [(1, 5, 2, "?"), (2, 0, 3, "?")])
    case = to_sql(model, engine.name, expression=True)
    assert sorted(engine.run(to_sql(model, engine.name, table=table))) == [(1, 5, 2, "?", "yes"), (2, 0, 3, "?", "no")]
    assert engine.run(f"SELECT id FROM {table} WHERE {case} = 'no'") == [(2,)]

    schema = {"postgres": "public", "mysql": "test", "spark": "default"}.get(engine.name, "main")
    engine.run(
        to_sql(
            model,
            engine.name,
            table=table,
            schema=schema,
            view=f"{table}_scored",
            keep=["id"],
            scores=True,
            margin=True,
        )
    )
    assert engine.run(f"SELECT * FROM {table}_scored WHERE id = 1") == [(1, "yes", -2, 3, 5)]
    assert engine.run(f"SELECT prediction, score_no, score_yes, margin FROM {table}_scored WHERE id = 2") == [
        ("no", 4, -3, 7)
    ]
    if engine.name == "spark":  # its plain tables have neither UPDATE nor generated columns
        return
    assert engine.run(f"UPDATE {table} SET value = {case}", f"SELECT value FROM {table} ORDER BY id") == [
        ("yes",),
        ("no",),
    ]
    stored = "STORED" * (engine.name == "postgres")
    create = f"CREATE TABLE {table}_live (x0 INTEGER, x1 INTEGER, y VARCHAR(9) GENERATED ALWAYS AS ({case}) {stored})"
    assert engine.run(create, f"INSERT INTO {table}_live (x0, x1) VALUES (4, 1)", f"SELECT y FROM {table}_live") == [
        ("yes",)
    ]


@on()
def test_a_filter_on_the_view_spares_the_other_rows(engine):
    """Scoring the second row would raise an error, or in SQLite call the function on it."""
    model, table = binary([1], 0), engine.table
    if engine.name == "sqlite":
        database, seen = sqlite3.connect(":memory:"), []
        database.create_function("FLOOR", 1, lambda x: seen.append(x) or x)
        database.executescript(
            "CREATE TABLE data (id, x0); INSERT INTO data VALUES (1, 5), (2, 7);" + to_sql(model, view="v")
        )
        assert database.execute("SELECT prediction FROM v WHERE id = 1").fetchall() == [("yes",)]
        assert seen == [5]
        return
    engine.fill("id INTEGER, x0 VARCHAR(9)", [(1, "5"), (2, "oops")])
    if engine.name == "mysql":
        engine.run(f"CREATE VIEW {table}_cast AS SELECT id, CAST(x0 AS DOUBLE) AS x0 FROM {table}")
        table += "_cast"
    engine.run(to_sql(model, engine.name, table=table, view=f"{table}_scored"))
    if engine.name == "mysql":  # which only warns
        assert engine.run(f"SELECT prediction FROM {table}_scored", "SHOW WARNINGS")
        assert not engine.run(f"SELECT prediction FROM {table}_scored WHERE id = 1", "SHOW WARNINGS")
    else:
        with pytest.raises(Exception, match="oops"):
            engine.run(f"SELECT prediction FROM {table}_scored")
    assert engine.run(f"SELECT prediction FROM {table}_scored WHERE id = 1") == [("yes",)]


@on(*SERVERS)
def test_a_check_leaves_the_database_as_it_was(engine, cli, penguin_file):
    engine.run("CREATE TABLE IF NOT EXISTS data (precious INTEGER)", "INSERT INTO data VALUES (7)")
    tables = "SELECT table_schema, table_name FROM information_schema.tables ORDER BY 1, 2"
    before = engine.run(tables), engine.run("SELECT * FROM data")
    done = cli("verify", penguin_file, "--on", engine.name, "--url", engine.url)
    assert (done.status, "agrees with Python" in done.out) == (0, True)
    assert (engine.run(tables), engine.run("SELECT * FROM data")) == before


@on(*SERVERS)
def test_the_password_is_never_printed(engine, cli, penguin_file):
    for url in (
        engine.url.replace("s3cret", "s3cretwrong"),
        engine.url.replace("%2Fp%40ss", PASSWORD[6:]),
        engine.url + "x",
    ):
        done = cli("verify", penguin_file, "--on", engine.name, "--url", url, "--json")
        assert done.status == 2
        assert "s3cret" not in done.out + done.err


@pytest.mark.parametrize(("name", "module"), [("postgres", "psycopg"), ("mysql", "pymysql")])
@pytest.mark.parametrize("url", [None, "{}:///test"])
def test_with_no_host_given_the_driver_is_never_called(name, module, url, penguin_model, monkeypatch):
    monkeypatch.setitem(sys.modules, module, object())  # any use of it would raise
    [result] = verify_exports(penguin_model, on=name, url=url and url.format(name)).results
    assert result.status == "not run"
    assert ("a URL is" if url else "pass --url") in result.detail


def test_a_table_whose_types_mislead_is_caught(tmp_path):
    with sqlite3.connect(tmp_path / "a.db") as database:
        database.executescript("CREATE TABLE flags (x0 TEXT); INSERT INTO flags VALUES ('True'), ('NA'), ('2')")
    [result] = verify_exports(binary([1], 0), on="sqlite", url=str(tmp_path / "a.db"), table="flags").results
    assert (result.status, result.mismatches) == ("failed", 1)


def test_yes_and_no_still_match_after_duckdb_loads_them_as_booleans(tmp_path):
    (tmp_path / "a.csv").write_text("x\nyes\nno\n")
    model = binary([0, 1], 0, encoding=Encoding((Column.category("x", ("no", "yes"), 1),), 9))
    database = duckdb.connect()
    database.read_csv(tmp_path / "a.csv").create("data")
    assert database.execute(to_sql(model, "duckdb")).fetchall() == [(True, "yes"), (False, "no")]
    assert model.predict({"x": [True, False]}).tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("model", "dialect", "form", "message"),
    [
        (binary([1] * 1700, 0), "postgres", {}, "1,701 columns in one SELECT and PostgreSQL takes 1,664"),
        (pairwise(62, ddag=True, columns=1), "mysql", {}, "stages and MariaDB or MySQL takes 59"),
        (pairwise(26, columns=500), "spark", {}, "bytes in one statement and Spark SQL takes"),
        (pairwise(26, ddag=True), "duckdb", {"expression": True}, "export the query instead"),
        (chain(3), "sqlite", {"scores": True}, "a tree has no class scores"),
    ],
)
def test_what_an_engine_cannot_take_is_refused(model, dialect, form, message):
    with pytest.raises(InputError, match=message):
        to_sql(model, dialect, **form)


@on("postgres", "spark")
def test_the_examples(engine, penguin_file, tmp_path):
    command = [sys.executable, ROOT / f"examples/score_in_{engine.name}.py", penguin_file, *filter(None, [engine.url])]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path).stdout
    assert "Gentoo 124" in printed


@on()
@pytest.mark.parametrize(("rule", "seed"), [("regions", 1), ("signs", 2), ("tree", 0), ("dag", 3)])
def test_probabilities_and_margins(rule, seed, engine):
    model = with_probabilities(random_model(rule, seed, columns=3, planes=6, classes=2 + seed), seed)
    engine.assert_exact(model, proba=True, margin=True, scores=model.has_scores)
