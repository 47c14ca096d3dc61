import json
import re
import subprocess
import sys

import pytest
from conftest import IRIS, PENGUINS, ROOT, need

from pwl_export import load
from pwl_export.cli import options
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.train.estimators import ESTIMATORS
from pwl_export.train.search.family import EFFORTS


@pytest.mark.slow
def test_the_main_job(cli, tmp_path):
    need("cc")
    done = cli("build", PENGUINS, "--label", "species", "--out", "out")
    assert done.status == 0
    assert "344 held-out rows" in done.out
    assert "bytes of flash" in done.out
    assert done.out.count("agrees with Python on all 344 rows and") == 4
    for export in ("model.h", "model.onnx", "model.sql", "model.duckdb.sql"):
        assert cli("verify", "out/model.json", PENGUINS, "--file", f"out/{export}").status == 0
    info = json.loads(cli("info", "out/model.json", "--json").out)
    assert info["classes"] == ["Adelie", "Chinstrap", "Gentoo"]
    assert info["features"] == PENGUINS.read_text().splitlines()[0].split(",")[1:]
    cli("export", "out/model.json", "--to", "c", "-o", "again.h")
    assert (tmp_path / "again.h").read_bytes() == (tmp_path / "out/model.h").read_bytes()


@pytest.mark.slow
def test_the_main_job_without_a_compiler(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    done = cli("build", IRIS, "--label", "species", "--method", "tenmoto", "--name", "iris", "--out", "out")
    assert done.status == 0
    assert "NOT CHECKED: no C compiler was found; install gcc" in done.out
    assert done.out.count("agrees with Python") == 3


def test_predict(cli, penguins, penguin_file, tmp_path):
    expected = ["prediction", *load(penguin_file).predict(penguins[0])]
    assert cli("predict", penguin_file, PENGUINS).out.splitlines() == expected
    cli("predict", penguin_file, PENGUINS, "-o", "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == expected


def test_no_class_is_an_empty_cell_and_a_formula_stays_text(cli, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "0,=1+1\n9,+1\n" * 3 + "NA,+1\n")
    assert cli("fit", "a.csv", "--label", "y", "--missing", "reject", "-o", "m.json").status == 0
    assert cli("predict", "m.json", "a.csv").out.splitlines()[-3:] == ["'=1+1", "+1", '""']


@pytest.mark.parametrize("rows", ["0,a\n1,a\n2,a\n3,a\n9,b\n", "0,a\n9,b\n"])
@pytest.mark.slow
def test_a_class_of_one_row_is_learned(rows, cli, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + rows)
    assert cli("build", "a.csv", "--label", "y", "--method", "tenmoto", "--out", ".").status == 0
    assert load(tmp_path / "model.json").predict([[0], [9]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "command", "cause"),
    [
        ("x,y\n1,a\n2,b\n", "fit a.csv --label z -o kept", "no column 'z'; its columns are 'x', 'y'"),
        ("x,y\n1,a\n2,a\n", "fit a.csv --label y -o kept", "only one class"),
        ("", "fit a.csv --label y -o kept", "a.csv is empty"),
        ("x,y\n", "build a.csv --label y --out new", "no rows"),
        ("y\na\nb\n", "build a.csv --label y --out new", "no column to learn from"),
        ("", "fit absent.csv --label y -o kept", "absent.csv: No such file"),
        ("", "fit . --label y -o kept", "read as recordings"),
        ("x,y\n1,a\n2,b\n", "fit a.csv --label y -o a.csv", "would overwrite the input"),
        ("x,y\n1,a\n2,b\n", "fit a.csv --label y -o new/m.json", "no folder new"),
        ("x,y\n1,a\n2,b\n", "build a.csv --label y --out kept", "a file is in the way"),
        ("x,y\n1,a\n2,b\n", "build a.csv --label y --name my-model --out new", "must start with a letter"),
        ("x,y\n1,a\n2,b\n", "fit a.csv --label y --bits 5 -o kept", "--bits"),
        ("x,y\n1,a\n2,b\n", "fit a.csv -o kept", "--label"),
        ("{", "export a.csv --to c -o kept", "damaged"),
        ('{"format": "pwl-export", "version": 99}', "info a.csv", "newer than this release"),
        ("", "export MODEL --to c --dialect duckdb -o kept", "--dialect does not apply"),
        ("x,y\n1,a\n", "predict MODEL a.csv -o kept", "no column 'island'"),
        ("", "predict MODEL a.csv -o new.xlsx", "writes plain CSV"),
        ("x,g,y\n1,1,a\n2,2,b\n", "fit a.csv --label y --features x,g --group g -o kept", "'g' is the group"),
        ("", "verify MODEL postgresql://me:s3@cret@host/db --on sqlite", "it is a URL, and not a file"),
        ("", "verify MODEL --on fortran", "no target 'fortran'"),
    ],
)
def test_bad_input_gets_one_line_and_harms_nothing(content, command, cause, cli, penguin_file, tmp_path):
    before = {"a.csv": content, "kept": "precious"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    words = command.replace("-o kept", "-o kept --force").split()
    done = cli(*(penguin_file if word == "MODEL" else word for word in words))
    assert (done.status, done.out, len(done.err.splitlines())) == (2, "", 1)
    assert cause in done.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


def test_a_build_that_cannot_write_one_file_writes_none(cli, tmp_path):
    (tmp_path / "model.json").write_text("precious")
    (tmp_path / "model.sql").mkdir()
    assert cli("build", IRIS, "--label", "species", "--method", "tenmoto", "--force", "--out", ".").status == 2
    assert (tmp_path / "model.json").read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == 2


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pwl_export", "build", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    assert "--label" in done.stdout
    assert "click" in done.stderr
    assert "numpy" not in done.stderr


def test_help_groups_the_options_by_purpose(cli):
    sections = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", cli("build", "--help").out, re.MULTILINE))
    assert next(iter(sections)) == "Main options"
    assert "--label" in sections["Main options"]
    assert len(re.findall("^  -", sections["Main options"], re.MULTILINE)) < 10
    assert "--window" in sections["Recordings"]
    assert "--budget" in sections["Limits on the model"]
    assert all(line.startswith(("  -", "   ")) for line in sections["Options"].splitlines())


def test_the_choices_on_offer_are_those_that_exist():
    assert set(options.METHODS) == set(ESTIMATORS)
    assert list(options.effort(lambda: None).__click_params__[0].type.choices) == list(EFFORTS)
    assert set(options.DIALECTS) == set(DIALECTS)


@pytest.mark.slow
def test_test_rows_that_were_trained_on_are_pointed_out(cli, tmp_path):
    lines = PENGUINS.read_text().splitlines(keepends=True)
    (tmp_path / "train.csv").write_text("".join(lines[:1] + lines[1::2]))
    (tmp_path / "apart.csv").write_text("".join(lines[::2]))
    command = ("build", "train.csv", "--label", "species", "--method", "pairwise", "-C", 1, "--out", "out", "--test")
    assert "172 of the 344 rows" in cli(*command, PENGUINS).err
    assert "also training rows" not in cli(*command, "apart.csv").err


def test_a_class_that_the_budget_drops_is_named(cli):
    refusal = cli("fit", PENGUINS, "--label", "species", "--budget", 10, "-o", "m.json").err
    done = cli("fit", PENGUINS, "--label", "species", "--budget", refusal.split()[-2], "-o", "m.json")
    assert "gives 'Chinstrap' to none of the training rows" in done.err
    assert "Reads     'bill_length_mm'\n" in done.out


def test_a_typed_row_is_read_as_a_file_would_be(cli, penguin_file):
    done = cli("explain", penguin_file, "--row", "island=<=Dream,bill_length_mm=true")
    assert done.status == 0
    assert "unlike the training rows in 'island', 'bill_length_mm'" in done.err
