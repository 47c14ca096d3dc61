"""A file as people save it reads like the clean one, or gets a message that names the cause."""

import gzip
import re

import numpy as np
import pytest
from conftest import PENGUINS
from models import binary
from table_files import contents, read, table_of

from pwl_export import InputError, Notice
from pwl_export.data import ReadOptions, stream_rows
from pwl_export.data.formats.records import SAMPLE_BYTES
from pwl_export.data.formats.source import BATCH_CELLS

CLEAN = PENGUINS.read_text()
SPELLINGS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands": re.sub(r",(\d)(\d\d\d),", r',"\1,\2",', CLEAN),
    "title": "Penguins, Palmer Station\n\n" + CLEAN,
    "padded title": "Penguins,,,,,,,\n,,,,,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": re.sub(r"([^,\n]+)", r' "\1"', CLEAN),
    "lines that end in a semicolon": CLEAN.replace("\n", ";\n"),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    **{f"missing values as {missing!r}": CLEAN.replace("NA", missing) for missing in ("", "?", "null", "N/A", "NaN")},
}


def test_the_clean_file_reads_as_in_pandas(penguins, tmp_path):
    table = read(CLEAN, tmp_path)
    assert table.features.columns == list(penguins[0])
    np.testing.assert_array_equal(table.features["bill_depth_mm"], penguins[0]["bill_depth_mm"])
    assert table.features["sex"][:4].tolist() == ["male", "female", "female", None]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_read_the_same(spelling, tmp_path):
    assert contents(read(SPELLINGS[spelling], tmp_path)) == contents(read(CLEAN, tmp_path))


def test_gzip(tmp_path):
    packed = gzip.compress(CLEAN.encode())
    assert contents(read(packed, tmp_path, name="data.csv.gz")) == contents(read(CLEAN, tmp_path))
    with pytest.raises(InputError, match="damaged"):
        read(packed[:500], tmp_path, name="data.csv.gz")


@pytest.mark.filterwarnings("ignore:read .* as Western European")
@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_the_encodings_that_spreadsheets_save(encoding, is_long, tmp_path):
    text = CLEAN.replace("Adelie", "Adélie €").replace("island", "île").replace(",", "\t").replace("\n", "\r\n")
    body = text.partition("\n")[2]
    repeats = SAMPLE_BYTES // len(body.encode(encoding)) + 1 if is_long else 0
    table = read((text + body * repeats).encode(encoding), tmp_path)
    assert (table.labels[0], table.features.columns[0], len(table.labels)) == ("Adélie €", "île", 344 * (1 + repeats))


def test_another_encoding_must_be_named(tmp_path):
    content = CLEAN.replace("Adelie", "Adélie").encode("utf-16-le")
    with pytest.raises(InputError, match="--encoding"):
        read(content, tmp_path)
    assert read(content, tmp_path, options={"encoding": "utf-16-le"}).labels[0] == "Adélie"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("36.7", "broken", 1), "row 6 has 'broken' in the numeric column 'bill_length_mm'"),
        (CLEAN.replace("36.7", '"36,7"', 1), "row 6 has '36,7'.*--decimal"),
        (CLEAN.replace("36.7", "36,7", 1), "row 6 has 9 cells"),
        (CLEAN.replace("36.7,", "", 1), "row 6 has 7 cells"),
        (CLEAN.replace("2007", '"2007', 1), "row 2 has a quote that is never closed"),
        (CLEAN.replace("sex", "year"), "more than one column named 'year'"),
        ("x\tspecies\n1,234\ta\n2,500\tb\n", "name the decimal mark with --decimal"),
        ("x;species\n" + "5;a\n7;b\n" * 1_100 + "1,250;a\n", "in '1,250', ',' could be"),
        ("version;x;species\n1.2;1,864;a\n1.3;2,500;b\n", "in '1,864', ',' could be"),
        (CLEAN.replace("Torgersen", '"Torgersen', 2), "row 2 has a stray quote"),
        (CLEAN + CLEAN, "row 346 .* the header is repeated"),
        ("Exported,2024-01-01,\nx,z,kind\n1,2,a\n", "--header-row"),
        *[
            ("x,species\n" + "".join(f'"{form.format(n * 170)}",{n % 2}\n' for n in range(30)), "numbers written with")
            for form in ("{}%", "${:,.2f}", "{}.5 mm", "{} €", "{:#x}")
        ],
        ("x,species\n" + "".join(f"{n},{n * 1.37}\n" for n in range(50)), "looks continuous"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_read_safely_is_named(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(content, tmp_path)


@pytest.mark.parametrize(
    ("spelt", "labels"),
    [
        ("007 7", ["007", "7"]),
        ("NA EU", ["NA", "EU"]),
        ("-1 10", [-1, 10]),
        ("1.50 2", ["1.50", "2"]),
        ("0.0 1.0", [0.0, 1.0]),
    ],
)
def test_labels_keep_their_spelling(spelt, labels, tmp_path):
    found = read("x,species\n1,{}\n2,{}\n".format(*spelt.split()), tmp_path).labels.tolist()
    assert repr(found) == repr(labels)


def test_rows_without_a_label_are_counted(tmp_path):
    with pytest.warns(Notice, match="left out 2 of the 344 rows"):
        assert len(read(CLEAN.replace("\nGentoo", "\n", 2), tmp_path).labels) == 342


def test_useless_columns_are_left_out_unless_asked_for(tmp_path):
    rows = (
        f"{n},{n + 1},T{n},2024-01-{n % 28 + 1:02},bird {n} was seen near the nest,1,{n * 7 % 11},{n % 3},{n % 2}"
        for n in range(60)
    )
    content = ",row,tag,day,remark,same,x,cyl,species\n" + "\n".join(rows)
    with pytest.warns(Notice, match="no name.*numbers the rows.*identifier.*free text.*constant"):
        assert read(content, tmp_path).features.columns == ["day", "x", "cyl"]
    table = read(content, tmp_path, features=("row,Cyl", "x"), ignore=("x",), categorical=("cyl",))
    assert (table.features.columns, table.categorical) == (["row", "cyl"], ["cyl"])


def test_codes_among_words_are_categories(tmp_path):
    levels = ["4", "6", "c:d", "O'Neil", "a", "A"]
    table = read("cyl,species\n" + "".join(f"{level},{at % 2}\n" for at, level in enumerate(levels * 3)), tmp_path)
    assert table.features["cyl"].tolist() == levels * 3


def test_a_cell_may_be_long_or_span_lines(tmp_path):
    table = read(table_of(remark=['"one, ""two""\nthree four" ', "long words " * 20_000]), tmp_path)
    assert table.features["remark"][0] == 'one, "two"\nthree four'
    assert table.features["x"].tolist() == [0, 7]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("patient_id", [f"P{n % 50}" for n in range(1_000)], "identifier"),
        ("contact", [f"p{n % 50}@example.org" for n in range(1_000)], "identifier"),
        ("timestamp_ms", range(0, 2_000, 20), "time stamp"),
        ("Elapsed time (s)", range(0, 2_000, 20), "time stamp"),
        ("time", [f"2024-01-01 12:{n // 60:02}:{n % 60:02}" for n in range(100)], "time stamp"),
    ],
)
def test_subjects_and_clocks_are_left_out(name, values, reason, tmp_path):
    with pytest.warns(Notice, match=reason):
        assert read(table_of(**{name: values}), tmp_path).features.columns == ["x"]


@pytest.mark.parametrize(
    ("values", "note"),
    [
        (range(0, 300, 3), "rises steadily"),
        (["male", "Male", "female"] * 9, "'male', 'Male', which differ only in case"),
        ([*range(9), "ERR"] * 9, "mostly numbers.*'ERR'"),
        (["DE", "NA", "US"] * 9, "'NA' among other codes"),
    ],
)
def test_a_doubtful_column_stays_with_a_note(values, note, tmp_path):
    with pytest.warns(Notice, match=note):
        table = read(table_of(odd=values), tmp_path)
    assert None not in table.features["odd"].tolist()


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
@pytest.mark.parametrize("name", ["stamp_duty", "microscope_zoom", "lap_time", "elapsed_days", "T"])
def test_a_table_may_be_sorted_by_a_column_that_only_sounds_like_a_time_stamp(name, tmp_path):
    assert name in read(table_of(**{name: range(0, 300, 3)}), tmp_path).features.columns


def test_a_duration_is_no_clock(tmp_path):
    assert "lap_time" in read(table_of(lap_time=[n * 37 % 100 for n in range(100)]), tmp_path).features.columns


def test_numbers_as_labels(tmp_path):
    assert (
        len(set(read("x,species\n" + "".join(f"{n * 7 % 11},{n % 25}\n" for n in range(100)), tmp_path).labels)) == 25
    )
    with pytest.warns(Notice, match="each of the 40 numbers"):
        read("x,species\n" + "".join(f"{n * 7 % 11},{n % 40}\n" for n in range(400)), tmp_path)


@pytest.mark.parametrize(("late", "answer"), [("1,5", 1.5), ("1.5", 1.5), ("1,250", None)])
@pytest.mark.slow
def test_scoring_streams_and_waits_to_see_the_decimal_mark(late, answer, tmp_path):
    rows = BATCH_CELLS // 2
    (tmp_path / "a.csv").write_text("x0;x1\n" + "1;2\n" * 2 * rows + f"{late};2\n")
    batches = stream_rows(tmp_path / "a.csv", binary([1, 1], 0), ReadOptions())
    assert [len(next(batches)), len(next(batches))] == [rows, rows]
    if answer:
        assert next(batches)["x0"].tolist() == [answer]
    else:
        with pytest.raises(InputError, match="--decimal"):
            next(batches)
