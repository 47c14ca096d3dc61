"""Every command reads a file as people save it, or names the cause and an option that works."""

import re
import sqlite3
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
from conftest import IRIS, ROOT
from models import binary
from table_files import contents, read, table_of

from pwl_export import InputError, Notice, PairwiseClassifier, load
from pwl_export.data.formats.source import BATCH_CELLS
from pwl_export.model import Column, Encoding

CLEAN = IRIS.read_text()
HEADER, BODY = CLEAN.split("\n", 1)
FIT = ("--label", "species", "--method", "pairwise", "-C", 1)
BANNER = "ets Jul 29 2019 12:21:46\n\nrst:0x1 (POWERON_RESET),boot:0x13\nclk_drv:0x00,q_drv:0x00,d:0,cs0:0,hd:0,wp:0\n"


def saved_forms(clean):
    header, body = clean.split("\n", 1)
    return {
        "Arduino's monitor": re.sub(r"(?m)^(?=.)", "12:01:00.100 -> ", clean),
        "PlatformIO's monitor": re.sub(r"(?m)^(?=.)", "12:01:00.100 > ", BANNER + clean),
        "a terminal's log": re.sub(r"(?m)^(?=.)", "[2024-01-31 12:01:00.100] ", clean),
        "ESP-IDF's log": re.sub(r"(?m)^(?=.)", "I (1234) imu: ", clean),
        "ESP-IDF's colours": re.sub(r"(?m)^(.+)", "\x1b[0;32mI (1234) imu: \\1\x1b[0m", clean),
        "an uptime": re.sub(r"(?m)^(?=.)", "[   0.100] ", clean),
        "a clock and a tab": re.sub(r"(?m)^(?=.)", "12:01:00.100\t", clean),
        "a clock and a space": header + "\n" + re.sub(r"(?m)^(?=.)", "12:01:00 ", body),
        "units": f"{header}\ncm,cm,cm,cm,\n{body}",
        "R's row names": header + "".join(f'\n"{at}",{line}' for at, line in enumerate(body.split(), 1)),
        "R's spaces": " ".join(f'"{name}"' for name in header.split(","))
        + "".join(f'\n"{at}" {line.replace(",", " ")}' for at, line in enumerate(body.split(), 1)),
        "a boot banner": BANNER + clean,
        "a cut line": "1,3.5,1.4,0.2,setosa\n" + clean,
        "a title with commas": "Irises, by Anderson, Gaspe, 1935, in cm\n" + clean,
    }


SAVED = saved_forms(CLEAN)


@pytest.fixture(scope="module")
def iris_file(tmp_path_factory):
    frame, path = pd.read_csv(IRIS), tmp_path_factory.mktemp("iris") / "iris.json"
    PairwiseClassifier(C=1).fit(frame.drop(columns="species"), frame["species"]).model_.save(path)
    return path


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
@pytest.mark.parametrize("name", SAVED)
def test_training_and_scoring_read_it_as_the_clean_file(name, cli, iris_file, tmp_path):
    assert SAVED[name] != CLEAN
    assert contents(read(CLEAN, tmp_path)) == contents(read(SAVED[name], tmp_path))
    done = cli("predict", iris_file, "data.csv")
    assert done.out == cli("predict", iris_file, IRIS).out
    assert ("left out" in done.err) == (name == "units")


@pytest.fixture(scope="module")
def long_files():
    """Each is longer than one batch."""
    repeats = BATCH_CELLS // (5 * 150) + 1
    return repeats, saved_forms(f"{HEADER}\n{BODY * repeats}")


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
@pytest.mark.parametrize("name", SAVED)
def test_scoring_reads_it_alike_in_every_batch(name, long_files, cli, iris_file, tmp_path):
    repeats, saved = long_files
    (tmp_path / "long.csv").write_text(saved[name])
    heading, *answers = cli("predict", iris_file, IRIS).out.splitlines()
    done = cli("predict", iris_file, "long.csv")
    assert done.out.splitlines() == [heading, *answers * repeats]
    assert ("left out" in done.err) == (name == "units")


@pytest.mark.parametrize("form", ["CO2=4{}", "acc1:12.3{}", "A0:51{}", "6.{} L/100km", "5.{} g/100g", "5.{} cmH2O"])
def test_tags_and_units_may_hold_digits(form, tmp_path):
    with pytest.raises(InputError, match="'odd' holds numbers written with"):
        read(table_of(odd=[form.format(n % 4) for n in range(60)]), tmp_path)


@pytest.mark.parametrize("form", ["zone:{}", "model={}", "{}°", "USD 1{}"])
def test_three_values_with_a_unit_are_categories(form, tmp_path):
    with pytest.warns(Notice, match="which count as categories"):
        assert len(set(read(table_of(odd=[form.format(n % 3) for n in range(60)]), tmp_path).features["odd"])) == 3


@pytest.mark.parametrize("form", ["12:0{}:00 PM,", "2024-01-01 12:0{}:00 +0100,", "12:0{}:00\t"])
def test_a_column_of_times_is_no_stamp(form, tmp_path):
    lines = [f"time{form[-1]}x,species", *(f"{form.format(n)}{n % 3},{n % 2}" for n in range(9))]
    assert read("\n".join(lines).replace(",", form[-1]), tmp_path).features["x"].tolist() == [0, 1, 2] * 3


@pytest.mark.parametrize("stamp", ["12:01:0{} ", "I (12{}) imu: ", "[   0.10{}] "])
def test_a_stamp_inside_a_cell_is_named_as_the_cause(stamp, tmp_path):
    with pytest.raises(InputError, match="'odd' holds numbers written with 'a time:'"):
        read(table_of(odd=[f'"{stamp.format(n)}6.2{n}"' for n in range(9)]), tmp_path)


def test_points_among_hundreds_are_asked_about_except_between_commas(tmp_path):
    table = pd.DataFrame({"mass": ["882", "1.976"] * 3, "code": ["2.1", "2.2", "3.1"] * 2, "species": list("ab") * 3})
    for name, content in (("a.csv", table.to_csv(index=False, sep=";")), ("a.parquet", table.to_parquet())):
        with pytest.raises(InputError, match=r"'1\.976'.*--decimal"):
            read(content, tmp_path, name=name)
        with pytest.raises(InputError, match=r"--decimal.*--categorical or --ignore"):
            read(content, tmp_path, name=name, options={"decimal": ","})
        settled = read(content, tmp_path, name=name, options={"decimal": ","}, categorical=("code",))
        assert settled.features["mass"][1] == 1976
    assert read(table_of(g=["7.070", "5.123", "-999", "882"]), tmp_path).features["g"][0] == 7.07


def test_versions_stay_apart(tmp_path):
    with pytest.warns(Notice) as caught:
        table = read(table_of(v=["3.1", "3.10", "2", "2.0"]), tmp_path, categorical=("v",))
    assert table.features["v"].tolist() == ["3.1", "3.10", "2", "2"]
    assert "'3.1', '3.10', which count as different" in str(caught[0].message)


def test_ip_addresses_are_categories(tmp_path):
    hosts = ["192.168.100.101", "192.168.100.102"] * 3
    assert read(table_of(host=hosts), tmp_path).features["host"].tolist() == hosts


@pytest.mark.parametrize("above", [BANNER, "0.2,setosa\n"])
def test_rows_passed_over_without_a_header_get_a_note(above, tmp_path):
    with pytest.warns(Notice, match="skipped the rows"):
        assert len(read(above + BODY, tmp_path, "5", options={"no_header": True}).labels) == 150


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["odd", "time"])
def test_infinity_leaks_no_warning(name, tmp_path):
    assert len(read(table_of(**{name: [1, 2, "inf", "inf"] * 10}), tmp_path).labels) == 40


def test_a_file_with_no_header(cli, iris_file, tmp_path):
    (tmp_path / "a.csv").write_text(BANNER + BODY)
    for command in (("fit", "a.csv", "--label", "setosa", "-o", "m.json"), ("predict", iris_file, "a.csv")):
        done = cli(*command)
        assert (done.status, "--no-header" in done.err) == (2, True)
    expected = cli("predict", iris_file, IRIS).out
    assert cli("fit", "a.csv", "--no-header", *FIT, "--label", 5, "-o", "m.json").status == 0
    assert cli("predict", "m.json", "a.csv", "--no-header").out == expected
    assert cli("fit", "a.csv", "--names", HEADER, *FIT, "-o", "m.json").status == 0
    assert load(tmp_path / "m.json").fingerprint == load(iris_file).fingerprint
    (tmp_path / "a.csv").write_text(re.sub(",[a-z]+", "", BODY))
    assert cli("predict", iris_file, "a.csv", "--no-header").out == expected


@pytest.mark.parametrize("header", ["0,1,2,3,4", "0,1,2,3,species", "400,410,420,430,species"])
def test_numbers_may_be_names(header, tmp_path):
    body = BODY.replace("setosa", "0").replace("versicolor", "1").replace("virginica", "2")
    assert read(f"{header}\n{body}", tmp_path, header.split(",")[-1]).features.columns == header.split(",")[:4]


@pytest.mark.parametrize("count", [7, 60])
@pytest.mark.parametrize("form", ["ax:0.{:02}", "CHF 12{:02}", '"1 2{:02},00 €"', "{} km/h", "{}%", "{} kg", "t={}"])
def test_numbers_with_a_unit_are_refused_with_an_option_that_works(form, count, tmp_path):
    content = table_of(odd=[form.format(n % count) for n in range(60)])
    with pytest.raises(InputError, match=r"'odd' holds numbers written with .*--categorical"):
        read(content, tmp_path)
    assert len(set(read(content, tmp_path, categorical=("odd",)).features["odd"])) == count


@pytest.mark.parametrize("word", ["1'236", "1\u2019236", "1\u202f236", "+1236", "1 236.0", "\u22121236", "1.236e3"])
def test_other_ways_to_write_a_number(word, tmp_path):
    assert abs(read(table_of(odd=[word, "2.5", ""] * 3), tmp_path).features["odd"][0]) == 1236


@pytest.mark.parametrize(
    "levels",
    [
        ["3G", "4G", "5G"],
        [f"Store {n}" for n in range(20)],
        ["<5%", "5-10%", ">10%"],
        ["may", "jun"],
        ["<=50K", ">50K"],
        ["<$50", ">$50"],
        ["<$50", "<$100", "<$200", ">$200"],
    ],
)
def test_categories_that_hold_digits_or_months_stay(levels, tmp_path):
    assert set(read(table_of(odd=levels * 12), tmp_path).features["odd"]) == set(levels)


def test_points_among_hundreds_are_ambiguous(tmp_path):
    content = table_of(mass=["657", "1.236", "987", "1.853"]).replace(",", "\t")
    with pytest.raises(InputError, match="--decimal"):
        read(content, tmp_path)
    assert read(content, tmp_path, options={"decimal": ","}).features["mass"].tolist() == [657, 1236, 987, 1853]
    assert read(table_of(g=["9.812", "9.790"]).replace(",", "\t"), tmp_path).features["g"].tolist() == [9.812, 9.79]


@pytest.mark.parametrize("word", ["-nan", "NAN", "-nan(ind)"])
def test_every_nan_is_a_missing_value(word, tmp_path):
    assert np.isnan(read(table_of(odd=[word, "", 1, 2.5]), tmp_path).features["odd"]).tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("twins", [("Iris setosa", "Iris  setosa"), ("a b", "a\xa0b"), ("Café", "Cafe\u0301")])
def test_labels_that_look_alike_are_one_class_and_such_levels_are_pointed_out(twins, tmp_path):
    content = "odd,species\n" + "".join(f"{word},{word}\n" for word in (*twins, "other") * 3)
    with pytest.warns(Notice, match="differ only in spaces, case") as caught:
        assert len(set(read(content, tmp_path).labels)) == 2
    assert len(caught) == 2


@pytest.mark.slow
def test_standard_input_and_output(iris_file, cli, tmp_path):
    def piped(content, *arguments):
        command = [sys.executable, "-m", "pwl_export", *map(str, arguments)]
        return subprocess.run(command, input=content, capture_output=True, check=True, cwd=ROOT).stdout

    model = piped(CLEAN.encode("utf-16"), "fit", "-", *FIT, "-o", "-")
    assert model == iris_file.read_bytes()
    assert piped(model, "predict", "-", IRIS, "-o", "-").decode() == cli("predict", iris_file, IRIS).out
    assert "#define MODEL_N_CLASSES 3" in cli("export", iris_file, "--to", "c", "-o", "-").out
    assert not list(tmp_path.iterdir())
    cli("export", iris_file, "--to", "c", "-o", "./-")
    assert (tmp_path / "-").is_file()


def test_the_advice_on_keeping_a_column_works(cli, tmp_path):
    n = np.arange(1_100)
    table = {
        "row": n,
        "tag": n.astype(str).astype(object) + "x7x",
        "blob": b"",
        "y": n % 2,
    }
    pd.DataFrame(table | {"x": n % 7}).to_parquet(tmp_path / "a.parquet")
    command = ("fit", "a.parquet", "--label", "y", "--method", "pairwise", "-C", 1, "-o", "m.json")
    assert "to keep 'row', 'tag', list every column to use in --features" in cli(*command).err
    assert cli(*command, "--features", "row,x").status == 0
    assert load(tmp_path / "m.json").features == ["row", "x"]


@pytest.mark.parametrize("engine_name", ["DuckDB", "SQLite"])
def test_a_database_file_is_named(engine_name, tmp_path):
    connection = (duckdb if engine_name == "DuckDB" else sqlite3).connect(str(tmp_path / "a.db"))
    connection.execute("CREATE TABLE t (x INTEGER)")
    connection.close()
    with pytest.raises(InputError, match=f"{engine_name} database; save a table"):
        read((tmp_path / "a.db").read_bytes(), tmp_path)


@pytest.mark.slow
def test_too_many_columns_are_refused_before_each_is_read(tmp_path, monkeypatch):
    monkeypatch.delattr("pwl_export.data.kinds.is_numeric")
    rows = [[f"c{n}" for n in range(20_001)] + ["species"], ["1"] * 20_002, ["2"] * 20_002]
    with pytest.raises(InputError, match="20,001 features; the limit is 20,000"):
        read("\n".join(map(",".join, rows)), tmp_path)


def test_matching_names_takes_linear_work():
    class Counted(str):
        calls = 0

        def __eq__(self, other):
            Counted.calls += 1
            return str.__eq__(self, other)

        def __hash__(self):
            Counted.calls += 1
            return str.__hash__(self)

    model = binary(
        [1] * 300, 0, encoding=Encoding(tuple(Column.number(Counted(f"x{at}"), 0, 0) for at in range(300)), 9)
    )
    assert model.predict({f"X{at}": [1] for at in range(300)}).tolist() == ["yes"]
    assert Counted.calls < 30 * 300
