"""Training on the rows of a query."""

import duckdb
import pandas as pd
import pytest
from conftest import LOANS
from engines import SERVERS, on

from pwl_export import load

READABLE = ("sqlite", "duckdb", *SERVERS, "trino")
FIT = ["--label", "outcome", "--method", "scorecard", "--effort", "quick"]


@pytest.fixture
def where(engine, tmp_path):
    """A table of loans, whose rows loans.csv holds too."""
    frame = pd.read_csv(LOANS, nrows=300, dtype={"loan_id": str})
    frame["paid"] = frame.index % 3 == 0
    frame.to_csv(tmp_path / "loans.csv", index=False)
    kinds = {"f": "DECIMAL(12,3)", "i": "INTEGER", "b": "BOOLEAN", "O": "VARCHAR(30)"}
    columns = ", ".join(f"{name} {kinds[frame[name].dtype.kind]}" for name in frame)
    engine.fill(columns, frame.astype(object).where(frame.notna(), None).to_numpy().tolist())
    return engine.url or engine.file


@on(*READABLE)
def test_a_query_gives_the_model_that_a_file_gives(engine, where, cli, tmp_path):
    query = f"SELECT * FROM {engine.table} ORDER BY loan_id; -- all of them "
    assert cli("fit", "loans.csv", *FIT, "-o", "file.json").status == 0
    done = cli("build", where, "--query", query, *FIT, "--dialect", engine.name, "--table", engine.table, "-o", "out")
    assert done.status == 0, done.err
    assert load(tmp_path / "out/model.json").fingerprint == load(tmp_path / "file.json").fingerprint
    assert f"{engine.name:<9} agrees with Python" in done.out
    sql = tmp_path / "out" / ("model.sql" if engine.name == "sqlite" else f"model.{engine.name}.sql")
    assert len(engine.run(sql.read_text())) == 300
    written = [done.out.encode(), done.err.encode(), *(path.read_bytes() for path in (tmp_path / "out").iterdir())]
    assert not any(b"s3cret" in content for content in written)


@on(*READABLE)
def test_a_query_only_reads(engine, where, cli, tmp_path):
    table, copy = engine.table, tmp_path / "copy"
    for query in (
        f"DELETE FROM {table}",
        f"DROP TABLE {table}",
        f"SELECT 1; COMMIT; DROP TABLE {table}",
        f"WITH gone AS (DELETE FROM {table} RETURNING *) SELECT * FROM gone",
        f"SELECT * FROM {table} INTO OUTFILE '{copy}'",
        f"COPY {table} TO '{copy}'",
        f"VACUUM INTO '{copy}'",
        "SELECT * FROM absent",
    ):
        done = cli("fit", where, "--query", query, *FIT, "-o", "model.json")
        assert (done.status, "only reads" in done.err, "s3cret" in done.err) == (2, True, False), done.err
    assert (engine.run(f"SELECT COUNT(*) FROM {table}"), copy.exists()) == ([(300,)], False)


@on(*SERVERS)
def test_no_message_holds_the_password(engine, cli):
    for arguments in (
        [engine.url],
        [engine.url.replace("s3cret", "s3cretwrong"), "--query", "SELECT 1"],
        [engine.url.replace("://", "x://"), "--query", "SELECT 1"],
        [engine.url.replace("://", ":/"), "--query", "SELECT 1"],
        [engine.url, "--query", "SELECT 1 AS other"],
        [engine.url, "--query", "SELECT 1", "--test", engine.url],
    ):
        done = cli("build", *arguments, *FIT, "-o", "out")
        assert (done.status, "s3cret" in done.out + done.err) == (2, False), done.err


@on("sqlite")
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "take its rows with --query"),
        (["--query", "SELECT 1 WHERE 0"], "no rows"),
        (["--query", "SELECT 1", "--sheet", "a"], "--sheet"),
        (["--query", "SELECT 1", "-o", "file.db"], "would overwrite the input"),
    ],
)
def test_bad_input_is_named(options, cause, engine, where, cli):
    done = cli("fit", where, *FIT, "-o", "model.json", *options)
    assert (done.status, cause in done.err) == (2, True), done.err


@pytest.mark.slow
def test_a_dialect_that_cannot_run_here_is_written_and_said_to_be_unchecked(cli, tmp_path):
    place = ["--dialect", "snowflake", "--catalog", "c", "--schema", "s", "--table", "loans"]
    done = cli("build", LOANS, *FIT, *place, "-o", "out")
    assert (done.status, "snowflake NOT CHECKED" in done.out) == (0, True)
    assert 'FROM "C"."S"."LOANS"' in (tmp_path / "out/model.snowflake.sql").read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        ["host=db user=me password=s3cret", "--query", "SELECT 1"],
        ["host=db password = 'a s3cret'"],
        ["me:s3cret@db/sales"],
        ["jdbc:postgresql://db/sales?user=me&password=s3cret"],
        ["--query", "SELECT", "1", "postgresql://db/sales?password=s3cret"],
    ],
)
def test_no_other_spelling_of_an_address_shows_its_password(arguments, cli):
    done = cli("fit", *arguments, *FIT, "-o", "model.json")
    assert (done.status, "s3cret" in done.err) == (2, False), done.err


def test_duckdbs_own_types_mean_what_they_do_in_parquet(cli, tmp_path):
    query = "SELECT outcome, income, (late_payments + 0.6)::FLOAT AS late, 'infinity'::DATE AS valid_to, "
    query += "'-infinity'::TIMESTAMP AS valid_from FROM loans"
    with duckdb.connect(tmp_path / "bank.duckdb") as database:
        database.read_csv(str(LOANS)).create("loans")
        database.sql(query).write_parquet(str(tmp_path / "loans.parquet"))
    for name, source in (("file", ["loans.parquet"]), ("query", ["bank.duckdb", "--query", query])):
        done = cli("fit", *source, *FIT, "--categorical", "late", "-o", f"{name}.json")
        assert done.status == 0, done.err
    assert load(tmp_path / "query.json").fingerprint == load(tmp_path / "file.json").fingerprint
