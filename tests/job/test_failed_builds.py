"""A build harms no file of the user's, and a failure says what failed."""

import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from conftest import IRIS, PENGUINS, ROOT

from pwl_export import load

BUILD = ("build", IRIS, "--label", "species", "--method", "pairwise", "-C", 1, "--out", "out")


@pytest.fixture(autouse=True)
def quick_build(monkeypatch):
    monkeypatch.setenv("CC", "no compiler")


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "name", ["model.h", "model.json", "model.onnx", "model.sql", "report.html", "model.unfinished.json"]
)
def test_the_users_own_file_is_not_replaced(name, cli, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("/* Mine, though it mentions pwl-export. */")
    before = files(tmp_path / "out")
    monkeypatch.delattr("pwl_export.job.Job.train")
    done = cli(*BUILD)
    assert (done.status, f"{name} was not written by pwl-export" in done.err, "--force" in done.err) == (2, True, True)
    assert files(tmp_path / "out") == before


@pytest.mark.slow
def test_each_model_keeps_a_true_report(cli, tmp_path):
    def assert_reports(**reports):
        assert {path.name for path in out.glob("*.html")} == set(reports.values())
        for name, report in reports.items():
            assert load(out / f"{name}.json").fingerprint in (out / report).read_text(encoding="utf-8")

    out = tmp_path / "out"
    out.mkdir()
    (out / "model.h").write_text("mine")
    assert cli(*BUILD, "--force").status == 0
    assert "now out/model.report.html" in cli(*BUILD, "--name", "other", "--bits", 16).err
    assert_reports(model="model.report.html", other="report.html")
    assert cli(*BUILD, "--ties", "reject").status == 0
    assert_reports(model="report.html", other="other.report.html")


@pytest.mark.slow
def test_a_build_removes_the_earlier_models_sql_and_no_other(cli, tmp_path):
    assert cli(*BUILD, "--dialect", "snowflake").status == 0
    assert (
        cli("export", "out/model.json", "--to", "sql", "--dialect", "postgres", "-o", "out/model.postgres.sql").status
        == 0
    )
    assert cli("export", "out/model.json", "--to", "sql", "-o", "out/other.sql").status == 0
    assert cli("export", "out/model.json", "--to", "arduino", "-o", "out/model.zip").status == 0
    (tmp_path / "out/model.mysql.sql").write_text("select 1")
    assert "removed" not in cli(*BUILD).err  # they are of this very model
    done = cli(*BUILD, "--bits", 16)
    assert "removed out/model.postgres.sql" in done.err
    assert not (tmp_path / "out/model.zip").exists()
    queries = {path.name for path in (tmp_path / "out").glob("*.sql")}
    assert queries == {"model.sql", "model.duckdb.sql", "model.mysql.sql", "other.sql"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_old_build_or_the_new(number, cli, tmp_path, monkeypatch, request):
    def interrupting(function):
        return lambda *arguments: signal.raise_signal(number) or function(*arguments)

    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    cli(*BUILD)
    before = files(tmp_path / "out")
    with monkeypatch.context() as patch:
        patch.setattr("pwl_export.job.picture", interrupting(print))
        done = cli(*BUILD, "--bits", 16)
    assert (done.status, "saved as out/model.unfinished.json" in done.err) == (128 + number, True)
    assert load(tmp_path / "out/model.unfinished.json").rule.bits == 16
    assert files(tmp_path / "out").items() > before.items()
    assert files(tmp_path / "out").keys() - before.keys() == {"model.unfinished.json"}

    def picture_and_then_interrupted_writes(*_):
        monkeypatch.setattr(Path, "replace", interrupting(Path.replace))
        return b""

    monkeypatch.setattr("pwl_export.job.picture", picture_and_then_interrupted_writes)
    assert cli(*BUILD, "--bits", 16).status == 128 + number
    after = files(tmp_path / "out")
    assert after.keys() == before.keys()
    assert all(
        load(tmp_path / "out/model.json").fingerprint.encode() in after[name] for name in after.keys() - {"model.json"}
    )


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="it needs a folder that not even root can write in")
@pytest.mark.parametrize("command", [("build", "--out", "/proc/out"), ("fit", "-o", "/proc/m.json")])
def test_a_read_only_folder_is_refused_before_the_data_is_read(command, cli):
    done = cli(*command, IRIS, "--label", "absent")
    assert (done.status, "cannot write /proc/" in done.err) == (2, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
def test_a_full_disk_names_the_file(cli, penguin_file):
    done = cli("export", penguin_file, "--to", "c", "-o", "/dev/full")
    assert (done.status, done.err) == (2, "error: /dev/full: No space left on device\n")


def test_a_closed_pipe_is_quiet(penguin_file):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "pwl_export", "predict", penguin_file, PENGUINS]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False, cwd=ROOT)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(("error", "status"), [(MemoryError, 2), (ZeroDivisionError, 3)])
def test_only_a_disagreement_exits_with_one(error, status, cli, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr("pwl_export.job.Job.train", fail)
    done = cli(*BUILD)
    assert (done.status, len(done.err.splitlines()) == 1) == (status, error is MemoryError)
