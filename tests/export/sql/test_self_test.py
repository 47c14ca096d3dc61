"""The query that checks an engine by itself, and the dbt project that holds it."""

import json
from dataclasses import replace

import duckdb
import pytest
from conftest import PENGUINS
from engines import USUAL, WAREHOUSES, dbt_build, on
from models import binary, random_forest, random_model, with_probabilities

from pwl_export.databases import ENGINES
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.model import Column, Encoding


@on(*USUAL, *WAREHOUSES)
def test_it_passes_and_fails_when_the_arithmetic_differs(engine, cli, penguin_file, tmp_path):
    export = ["export", penguin_file, "--to", "sql", "--dialect", engine.name, "--self-test", "--proba"]
    assert cli(*export, "-o", "test.sql").status == 0
    sql = (tmp_path / "test.sql").read_text()
    with ENGINES[engine.name](engine.url) as database:
        [(rows, mismatches)] = database.fetch(sql)
        assert (rows >= 50, mismatches) == (True, 0)
        assert database.fetch(sql.replace("FLOOR(", "ROUND("))[0][1] > 0


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (random_forest(2, columns=8), ["--reasons", 2, "--proba", "--margin"]),
        (random_model("dag", 3), []),
        (with_probabilities(random_model("tree", 1)), ["--proba"]),
        (replace(binary([1, 2], 0), encoding=replace(binary([1, 2], 0).encoding, missing="reject")), []),
    ],
)
@pytest.mark.slow
def test_it_holds_the_exports_own_query(model, options, dialect, cli, tmp_path):
    model.save(tmp_path / "model.json")
    export = ["export", "model.json", "--to", "sql", "--dialect", dialect, *options, *["--scores"] * model.has_scores]
    own, test = cli(*export, "-o", "-").out, cli(*export, "--self-test", "-o", "-").out
    if dialect == "sqlite":
        assert own[own.index("WITH") : own.rindex("\n  SELECT", 0, own.rindex("\n  FROM pwl_"))] in test
    else:  # where the first stage also passes the table's columns on
        cells, others = own[own.index("WITH") : own.index(",\n-- The columns that")].split('*\n  FROM "data"')
        assert (cells in test, others in test) == (True, True)
    (tmp_path / "test.sql").write_text(test)
    assert "agrees with Python" in cli("verify", "model.json", "--file", "test.sql").out
    (tmp_path / "test.sql").write_text(test.replace("IS NULL\n", "IS NOT NULL\n").replace("IS NULL ", "IS NOT NULL "))
    assert cli("verify", "model.json", "--file", "test.sql").status == 1


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
def test_dbt_builds_a_ref_and_a_source_and_keeps_text_as_text(cli, penguin_file, penguin_model, penguins, tmp_path):
    column, labels = "{{ 1 }} {# x", ("{% endraw %}{\r\n😀", "{{{ env_var('HOME') }}")
    odd = binary([1, 0], 0, labels, Encoding((Column.category(column, ("{{a}}", "b"), 1),), 9))
    odd.save(tmp_path / "odd.json")
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.sql(
            f"""CREATE SCHEMA raw; CREATE TABLE raw.things AS SELECT unnest(['{{{{a}}}}', 'b']) AS "{column}" """
        )
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds/birds.csv").write_text(PENGUINS.read_text().replace("NA", ""))
    assert cli("export", penguin_file, "--to", "dbt", "--table", "birds", "--proba", "-o", ".").status == 0
    source = ["--table", "things", "--schema", "raw", "--name", "odd", "--column", "{{ c }}", "--reasons", 1]
    assert cli("export", "odd.json", "--to", "dbt", *source, "-o", ".").status == 0

    done = dbt_build(tmp_path)
    assert (done.returncode, "PASS=5" in done.stdout) == (0, True), done.stdout
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        found = [label for (label,) in database.sql("SELECT prediction FROM model").fetchall()]
        assert found == penguin_model.predict(penguins[0]).tolist()
        assert database.sql('SELECT "{{ c }}", reason_1 FROM odd').fetchall() == [(labels[1], None), (labels[0], None)]
    described = json.loads((tmp_path / "target/manifest.json").read_text())["nodes"]["model.shop.odd"]["columns"]
    assert labels[1] in described["{{ c }}"]["description"]

    test = tmp_path / "tests/model_self_test.sql"
    test.write_text(test.read_text().replace("FLOOR(", "CEIL("))
    assert "FAIL 1 model_self_test" in dbt_build(tmp_path).stdout


def test_dbt_stores_a_query_that_is_too_long_for_a_view_as_a_table(cli, penguin_file, tmp_path, monkeypatch):
    monkeypatch.setattr(DIALECTS["duckdb"], "max_view_characters", 3_000)
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds/birds.csv").write_text(PENGUINS.read_text())
    assert cli("export", penguin_file, "--to", "dbt", "--table", "birds", "-o", ".").status == 0
    done = dbt_build(tmp_path)
    assert (done.returncode, "OK created sql table model main.model" in done.stdout) == (0, True), done.stdout


def test_a_users_own_dbt_model_is_not_replaced(cli, penguin_file, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/model.sql").write_text("select 1")
    done = cli("export", penguin_file, "--to", "dbt", "-o", ".")
    assert (done.status, "not written by pwl-export" in done.err) == (2, True)
    assert [path.name for path in tmp_path.rglob("*.*")] == ["model.sql"]
