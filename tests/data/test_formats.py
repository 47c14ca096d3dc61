"""Parquet and xlsx read like the CSV."""

import datetime

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import PENGUINS
from table_files import contents

from pwl_export import InputError, Notice
from pwl_export.data import ReadOptions, Selection, read_training

FRAME = pd.read_csv(PENGUINS)
WRITERS = {
    "pandas.parquet": FRAME.to_parquet,
    "categories.parquet": FRAME.astype({"species": "category", "sex": "category", "body_mass_g": "Int16"}).to_parquet,
    "indexed.parquet": FRAME.set_axis([7 * at % 345 for at in range(344)]).to_parquet,
    "polars.PARQUET": lambda path: pl.read_csv(PENGUINS, null_values="NA").write_parquet(path, row_group_size=100),
    "plain.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "indexed.xlsx": lambda path: FRAME.to_excel(path, na_rep="NA"),
    "indented.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=3, startcol=9),
    "text.xlsx": lambda path: FRAME.astype(str).to_excel(path, index=False),
}


def read(path, label="species", **options):
    return read_training(path, Selection(label), ReadOptions(**options))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_trains_and_scores_like_the_csv(name, cli, penguin_file, tmp_path):
    WRITERS[name](tmp_path / name)
    assert contents(read(tmp_path / name)) == contents(read(PENGUINS))
    assert cli("predict", penguin_file, name).out == cli("predict", penguin_file, PENGUINS).out


@pytest.mark.parametrize("name", ["pandas.parquet", "plain.xlsx"])
def test_a_damaged_file_is_named(name, tmp_path):
    WRITERS[name](tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    for content in (b"", whole[:-50], whole[:40] + bytes(3_000) + whole[3_040:], PENGUINS.read_bytes()):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            read(tmp_path / name)


def test_sheets(tmp_path):
    path = workbook(tmp_path / "a.xlsx", old=[["x", "y"], [1, "a"], [2, "b"]], new=[["x", "y"], [1, "007"], [2, "7"]])
    with pytest.warns(Notice, match="read the sheet 'old'.*--sheet"):
        assert read(path, "y").labels.tolist() == ["a", "b"]
    assert read(path, "y", sheet="New").labels.tolist() == ["007", "7"]
    with pytest.raises(InputError, match="no sheet 'other'"):
        read(path, "y", sheet="other")


def test_a_workbook_keeps_its_numbers_and_shows_its_errors(tmp_path):
    rows = [
        ["Readings"],
        [],
        ["x", "day", "y"],
        *([at + 0.125, datetime.date(2024, 1, at), at % 2] for at in range(1, 9)),
    ]
    features = read(workbook(tmp_path / "a.xlsx", a=rows), "y", decimal=",").features
    assert (features["x"][0], str(features["day"][0])) == (1.125, "2024-01-01")
    with pytest.raises(InputError, match="row 12 has '#DIV/0!' in the numeric column 'x'"):
        read(workbook(tmp_path / "a.xlsx", a=[*rows, ["#DIV/0!", None, 1]]), "y")


def test_parquet_types(tmp_path):
    columns = {
        "price": pa.array(["0.10", "7.25"]).cast(pa.decimal128(9, 2)),
        "flag": [True, False],
        "when": [datetime.datetime(2024, 1, 1), None],
        "tags": [[1], []],
        "blob": [b"\xff", b""],
        "nothing": [None, None],
        "y": [3, 5],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    with pytest.warns(Notice, match="'tags'.*'blob'.*'nothing'"):
        table = read(tmp_path / "a.parquet", "y")
    when = "[datetime.date(2024, 1, 1), None]"
    assert contents(table) == ({"price": "[0.1, 7.25]", "flag": "[1.0, 0.0]", "when": when}, [3, 5])
    with pytest.raises(InputError, match="'tags' holds list"):
        read(tmp_path / "a.parquet", "tags")


def test_another_format_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read \.xls files"):
        read(tmp_path / "a.xls")
