"""What differs on Windows, simulated: code pages, paths with backslashes, and how a folder refuses a file."""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import pytest
from conftest import IRIS, ROOT, need
from models import assert_exact, binary

from pwl_export import load
from pwl_export.cli import main
from pwl_export.errors import Unavailable
from pwl_export.verify.host_c import find_compiler

LABEL = "špatně"
STRICT_COMMAND = """
import warnings
from pwl_export.cli import main
warnings.filterwarnings("error", category=EncodingWarning, module="pwl_export")
main()
"""


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "měření.csv"
    rows = [f"{size},{size % 3},{LABEL if size < 20 else 'dobře'}\n" for size in range(0, 40, 2)] * 2
    path.write_text("délka,šířka,třída\n" + "".join(rows), encoding="utf-8")
    return path


@pytest.fixture
def in_cp1252(tmp_path, monkeypatch):
    """Runs the command with both streams redirected as Windows would, and gives its status and their text."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, is_terminal=False):
        out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2))
        out.isatty = lambda: is_terminal
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stopped:
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            main([str(argument) for argument in arguments])
        return stopped.value.code or 0, out.buffer.getvalue(), err.buffer.getvalue()

    return run


@pytest.mark.slow
def test_a_build_in_a_narrow_locale_names_every_encoding(table, tmp_path):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-X", "warn_default_encoding", "-c", STRICT_COMMAND, "build", table, "--label", "třída"]
    command += ["--method", "pairwise", "-C", "1", "--out", tmp_path / "výstup"]
    done = subprocess.run(command, capture_output=True, env=environment, check=False, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert LABEL in done.stdout
    assert LABEL in load(tmp_path / "výstup/model.json").classes


def test_every_command_prints_any_label(table, in_cp1252):
    for command, printed in [
        (("fit", table, "--label", "třída", "--method", "pairwise", "-C", 1, "-o", "ě.json"), "ě.json"),
        (("info", "ě.json"), LABEL),
        (("explain", "ě.json"), LABEL),
        (("predict", "ě.json", table), LABEL),
        (("export", "ě.json", "--to", "sql", "-o", "-"), LABEL),
    ]:
        status, out, _ = in_cp1252(*command)
        assert status == 0
        assert printed in out.decode()
    status, _, err = in_cp1252("fit", table, "--label", "absent", "-o", "m.json")
    assert status == 2
    assert "třída" in err.decode()


def test_a_terminal_keeps_its_own_encoding(in_cp1252, tmp_path):
    binary([1], 0, ("dobre", LABEL)).save(tmp_path / "model.json")
    status, out, _ = in_cp1252("info", "model.json", is_terminal=True)
    assert status == 0
    assert r"špatn\u011b" in out.decode("cp1252")


@pytest.mark.parametrize(
    ("program", "command", "flags"),
    [
        (r"C:\msys64\bin\gcc.exe", "{}", []),
        (r"C:\Program Files\LLVM\bin\clang.exe", r"{} -O1 -IC:\include", ["-O1", r"-IC:\include"]),
        (r"C:\Program Files\LLVM\bin\clang.exe", r'"{}" -I"C:\my files" -O1', [r"-IC:\my files", "-O1"]),
        (r"C:\Users\O'Neil\gcc.exe", "{} -O1", ["-O1"]),
        (r"\\server\tools\gcc.exe", "'{}'", []),
        ("my gcc", r"my\ gcc -DTEXT=\"a\"", ['-DTEXT="a"']),
    ],
)
def test_the_compiler_at_a_windows_path(program, command, flags, tmp_path, monkeypatch):
    need("cc")
    (tmp_path / program).write_text(f'#!/bin/sh\nexec {shutil.which("cc")} "$@"\n')
    (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CC", command.format(program))
    assert find_compiler() == [program, "-O2", *flags]
    assert_exact(binary([1], 0, ("dobře", LABEL)), on="c")


def test_a_compiler_behind_a_launcher(monkeypatch):
    need("cc", "env")
    monkeypatch.setenv("CC", "env cc -O1")
    assert_exact(binary([1], 0), on="c")


@pytest.mark.parametrize(("command", "cause"), [(r"C:\absent\gcc.exe", "absent"), ('absent "-O1', "closing quotation")])
def test_a_compiler_that_cannot_be_run_is_named(command, cause, monkeypatch):
    monkeypatch.setenv("CC", command)
    with pytest.raises(Unavailable, match=cause):
        find_compiler()


def test_a_folder_that_denies_access_is_tried_once(cli, tmp_path, monkeypatch):
    """Windows says that such a folder is writable, and then refuses each file."""
    attempts = []

    def denying(function):
        def opened(path, *arguments, **options):
            if "locked" not in str(path):
                return function(path, *arguments, **options)
            attempts.append({frame.filename for frame in traceback.extract_stack()})
            raise PermissionError(13, "Access is denied", str(path))

        return opened

    (tmp_path / "locked").mkdir()
    monkeypatch.setattr(os, "open", denying(os.open))
    monkeypatch.setattr(Path, "open", denying(Path.open))
    done = cli("fit", IRIS, "--label", "species", "-o", "locked/m.json")
    assert (done.status, done.err) == (2, "error: cannot write locked/m.json: Access is denied\n")
    assert len(attempts) == 1
    assert tempfile.__file__ not in attempts[0]  # on Windows it would try two billion names
