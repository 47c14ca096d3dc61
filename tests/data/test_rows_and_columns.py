"""Scoring keeps every row, training keeps every real column, and every route reads a value alike."""

import datetime
import zoneinfo

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import IRIS
from models import assert_exact, binary
from table_files import contents, read, table_of

from pwl_export import InputError, Notice, PairwiseClassifier, ScorecardClassifier, load
from pwl_export.data import ReadOptions, read_labelled
from pwl_export.data.formats import workbook
from pwl_export.data.formats.source import BATCH_CELLS
from pwl_export.data.frames import typed_frame
from pwl_export.model import Column, Encoding, Frame

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")
LINEAR = ("--method", "pairwise", "-C", 1, "-o", "m.json")
COMPANIES = "company,x0,x1\nShell,20000,15\nEsso,30000,10\nAral,25000,20\nAgip,10000,10\n"


def predicted(cli, *arguments):
    done = cli("predict", *arguments)
    assert done.status == 0, done.err
    return done.out.splitlines()[1:]


@pytest.fixture
def above_50000(tmp_path):
    """A model that says yes if x0 is above 50,000, and fills a missing value with 0."""
    columns = (Column.number("x0", -7), Column.number("x1"))
    binary([1, 0], -390, encoding=Encoding(columns, 1000)).save(tmp_path / "above.json")
    return "above.json"


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
@pytest.mark.parametrize(
    ("last", "answer"),
    [
        ("Total,85000,55", "yes"),
        ("Grand Total,85000,55", "yes"),
        (",85000,55", "yes"),
        ("Average,21250,13.75", "no"),
        ("Max,30000,20", "no"),
        ("SD,,", "no"),
        ("Source: annual reports,,", "no"),
    ],
)
def test_scoring_answers_a_last_row_that_looks_like_a_summary(last, answer, name, above_50000, cli, tmp_path):
    (tmp_path / "a.csv").write_text(COMPANIES + last + "\n")
    frame = pd.read_csv(tmp_path / "a.csv")
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    assert predicted(cli, above_50000, name) == ["no"] * 4 + [answer]


@pytest.mark.slow
def test_scoring_answers_subtotals_in_every_batch(above_50000, cli, tmp_path):
    repeats = BATCH_CELLS // 3 // 3 * 3 + 3  # so that three batches end, each on another of these rows
    (tmp_path / "a.csv").write_text("site,x0,x1\n" + "a,30000,1\nb,40000,2\nSubtotal,70000,3\n" * repeats)
    assert predicted(cli, above_50000, "a.csv") == ["no", "no", "yes"] * repeats


@pytest.mark.parametrize("first", [",30", "NA,30", "5,", "?,?", "true,false", "-inf,inf"])
def test_scoring_answers_a_first_row_with_missing_values(first, above_50000, cli, tmp_path):
    (tmp_path / "a.csv").write_text(f"{first}\n" + "85000,55\n" * 5)
    assert predicted(cli, above_50000, "a.csv", "--no-header") == ["no"] + ["yes"] * 5
    (tmp_path / "a.csv").write_text(f"x0,x1\n{first}\n" + "85000,55\n" * 5)
    assert predicted(cli, above_50000, "a.csv") == ["no"] + ["yes"] * 5


@pytest.mark.parametrize("options", [["--no-header"], ["--names", "x0,x1"]])
def test_scoring_takes_a_last_column_that_is_empty(options, above_50000, cli, tmp_path):
    (tmp_path / "a.csv").write_text("85000,\n5,\n")
    assert predicted(cli, above_50000, "a.csv", *options) == ["yes", "no"]


@pytest.mark.parametrize("units", ["EUR,", "years,count", "(m/s),[-]", "uT,m2"])
def test_scoring_passes_over_a_row_of_units(units, above_50000, cli, tmp_path):
    (tmp_path / "a.csv").write_text(f"x0,x1\n{units}\n" + "85000,55\n" * 5)
    assert predicted(cli, above_50000, "a.csv") == ["yes"] * 5


@pytest.mark.parametrize("first", ["$8,$40", "unknown,pending", "8 kg,9 kg"])
def test_scoring_takes_no_other_words_for_units(first, above_50000, cli, tmp_path):
    (tmp_path / "a.csv").write_text(f"x0,x1\n{first}\n" + "85000,55\n" * 5)
    done = cli("predict", above_50000, "a.csv")
    assert (done.status, "row 2 has" in done.err) == (2, True)


def test_scoring_refuses_a_word_among_numbers_and_drops_no_row(above_50000, cli, tmp_path):
    (tmp_path / "a.csv").write_text("x0,x1\n1,2\n3,4\nTotal,6\n")
    done = cli("predict", above_50000, "a.csv")
    assert (done.status, "row 4 has 'Total'" in done.err) == (2, True)


@pytest.mark.parametrize(
    "last",
    [
        "876.5,458.6,563.7,179.9,",
        "876.5,458.6,563.7,179.9,150",
        "876.5,458.6,563.7,179.9,Insgesamt",
        "5,3,2,1,Total",
        "Total,458.6,563.7,179.9,150",
        "876.5,458.6,563.7,179.9,Grand Total",
        "Source: Fisher 1936,,,,",
    ],
)
def test_training_leaves_out_a_last_row_of_totals(last, tmp_path):
    clean = contents(read(IRIS.read_text(), tmp_path))
    with pytest.warns(Notice, match="left out"):
        assert contents(read(IRIS.read_text() + last, tmp_path)) == clean


@pytest.mark.parametrize(
    "last", ["5,3,2,1,Average", "5,3,2,1,total\n5,3,2,2,total", "876.5,458.6,563.7,179.9,setosa", "5,3,2,1,hybrid"]
)
def test_training_keeps_a_last_row_that_may_be_real(last, tmp_path):
    assert read(IRIS.read_text() + last, tmp_path).labels[-1] == last.split(",")[-1]


def test_a_class_of_one_row_is_pointed_out(tmp_path):
    with pytest.warns(Notice, match="only one row has the label 'Average'"):
        read(IRIS.read_text() + "5.8,3.1,3.8,1.2,Average", tmp_path)


@pytest.mark.parametrize("delimiter", ["\t", ";", "|"])
def test_a_file_is_read_alike_by_training_and_scoring(delimiter, cli, tmp_path):
    rng = np.random.default_rng(0)
    prices = rng.integers(1_000, 20_000, 200)
    labels = np.where(prices > 8_000, "big", "small")
    rows = [
        (f"{price:,}".replace(",", "."), f"{rng.integers(1, 9)},5", y) for price, y in zip(prices, labels, strict=True)
    ]
    (tmp_path / "a.txt").write_text("\n".join(map(delimiter.join, [("price", "rate", "size"), *rows])))
    fit = ("fit", "a.txt", "--label", "size", "--method", "scorecard", "--features", "price", "-o", "m.json")
    assert cli(*fit).status == 0
    from_file = predicted(cli, "m.json", "a.txt")
    assert from_file == load(tmp_path / "m.json").predict({"price": prices}).tolist()
    assert np.mean(from_file == labels) > 0.95


@pytest.mark.parametrize(("delimiter", "unread", "scale"), [(",", '"1,2"', 1), (";", "1.2", 1_000)])
def test_an_unread_column_never_changes_a_value_a_thousandfold(delimiter, unread, scale, cli, tmp_path):
    sizes = np.arange(1_001, 9_000, 100)
    lines = [delimiter.join([f"{size / 1_000}", unread, str(int(size > 5_000))]) for size in sizes]
    (tmp_path / "a.csv").write_text("\n".join([delimiter.join(["size", "tags", "y"]), *lines]))
    PairwiseClassifier(C=1).fit({"size": sizes / 1_000 * scale}, sizes > 5_000).model_.save(tmp_path / "m.json")
    for command in (("predict", "m.json", "a.csv"), ("fit", "a.csv", "--label", "y", "--ignore", "tags", *LINEAR)):
        done = cli(*command)
        assert (done.status, "--decimal" in done.err) == (2, True)
    answers = predicted(cli, "m.json", "a.csv", "--decimal", "." if scale == 1 else ",")
    assert (answers[0], answers[-1]) == ("False", "True")


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("region", ["NA", "EU"]),
        ("region", ["NA", "EMEA", "APAC"]),
        ("region", ["NA", "Europe", "Asia"]),
        ("element", ["Na", "K", "Cl"]),
        ("shift", ["06:00-14:00", "14:00-22:00"]),
        ("time", ["08:00", "17:30"]),
        ("period", ["2024-01", "2024-02"]),
        ("store_id", ["S1", "S2"]),
        ("reason", ["did not like the colour of it", "found it cheaper in another shop"]),
    ],
)
def test_a_column_of_few_words_is_kept(name, levels, cli, tmp_path):
    rows = [(levels[n % len(levels)], int(n % len(levels) == 0)) for n in range(60)]
    (tmp_path / "a.csv").write_text(f"{name},y\n" + "".join(f"{level},{y}\n" for level, y in rows))
    assert cli("fit", "a.csv", "--label", "y", *LINEAR).status == 0
    assert predicted(cli, "m.json", "a.csv") == [str(y) for _, y in rows]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("time", [n * 37 % 100 for n in range(100)]),
        ("epoch", [1_700_000_000 + n * 37 % 100 for n in range(100)]),
        ("T", range(100)),
        ("mileage", range(0, 700, 7)),
        ("id", [1, 2, 3, 4] * 25),
        ("number", [1, 2, 3, 4] * 25),
    ],
)
def test_a_column_of_numbers_is_kept_whatever_its_name_suggests(name, values, tmp_path):
    assert read(table_of(**{name: values}), tmp_path).features[name].tolist() == list(values)


def test_long_names_that_each_have_several_rows_are_no_free_text(tmp_path):
    jobs = [f"head of the department {n % 40}" for n in range(300)]
    assert read(table_of(job=jobs), tmp_path).features["job"].tolist() == jobs


def test_zip_codes_are_categories_by_every_route(cli, tmp_path):
    zips = ["02134", "10001", "02139", "94110", "60601", "00501"] * 20
    frame = pd.DataFrame({"zip": zips, "x": np.arange(120) % 7, "y": [0, 1] * 60})
    expected = PairwiseClassifier(C=1).fit(frame[["zip", "x"]], frame["y"]).model_
    assert (expected.predict(frame) == frame["y"]).all()
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    for name in ("a.csv", "a.parquet", "a.xlsx"):
        assert cli("fit", name, "--label", "y", *LINEAR).status == 0
        assert load(tmp_path / "m.json").fingerprint == expected.fingerprint
    assert (expected.predict(pd.read_csv(tmp_path / "a.csv")) == frame["y"]).all()  # which has lost the zeros


def test_tickets_that_mix_numbers_and_words_are_categories(tmp_path):
    tickets = [f"A/5 2117{n}" if n % 3 == 0 else f"11380{n}" for n in range(45)] * 4
    assert read(table_of(ticket=tickets), tmp_path).features["ticket"].tolist() == tickets
    assert typed_frame(Frame({"ticket": tickets}), ())["ticket"].tolist() == tickets


def test_the_remedy_for_a_repeated_name_works(tmp_path):
    content = "a,a,species\n" + "".join(f"{n % 7},{n % 5},{n % 2}\n" for n in range(30))
    with pytest.raises(InputError, match=r"more than one column named 'a'.*--header-row and --names"):
        read(content, tmp_path)
    table = read(content, tmp_path, options={"header_row": 1, "names": ["a", "b", "species"]})
    assert (table.features.columns, len(table.labels)) == (["a", "b"], 30)


DAYS = pd.date_range("2015-07-02", periods=90)


@pytest.mark.parametrize(
    "form",
    ["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%m/%d/%y %H:%M", '"%b %d, %Y"', "%d%b%Y", '"%A, %B %d, %Y"', "%Y/%m/%d"],
)
def test_dates_are_read_as_people_write_them(form, tmp_path):
    spelt = [day.removeprefix("0").replace("/0", "/") if "/%Y" in form else day for day in DAYS.strftime(form)]
    with pytest.warns(Notice, match="load them as dates"):
        assert read(table_of(day=spelt), tmp_path).features["day"].tolist() == DAYS.date.tolist()


def test_dates_that_may_start_with_the_day_or_the_month_are_asked_about(tmp_path):
    content = table_of(day=["7/2/2015", "7/3/2015"] * 5)
    with pytest.raises(InputError, match=r"'7/2/2015' could start with the day or with the month.*--date-order"):
        read(content, tmp_path)
    for order, first in (("mdy", "2015-07-02"), ("dmy", "2015-02-07")):
        assert str(read(content, tmp_path, options={"date_order": order}).features["day"][0]) == first


def test_planes_read_dates_exactly_on_every_target(cli, tmp_path):
    frame = pd.DataFrame({"day": DAYS.strftime("%m/%d/%Y"), "y": (np.arange(90) >= 40).astype(int)})
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert cli("fit", "a.csv", "--label", "y", *LINEAR).status == 0
    assert np.mean(predicted(cli, "m.json", "a.csv") == frame["y"].astype(str)) > 0.95
    assert_exact(load(tmp_path / "m.json"), pd.DataFrame({"day": DAYS}))


@pytest.mark.parametrize("missing", ["NULL", "null", "NA", "NaN", "#N/A", "?", "\\N"])
def test_a_word_for_a_missing_value_is_a_missing_label(missing, tmp_path):
    with pytest.warns(Notice, match="left out 1 of the 5 rows"):
        assert read(f"x,species\n1,1\n2,0\n3,{missing}\n4,1\n5,0\n", tmp_path).labels.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("spelt", "labels"),
    [
        ("1 1.0 0 0.00", [1, 1, 0, 0]),
        ("yes yes Yes no NO no", ["yes"] * 3 + ["no"] * 3),
        (">50K >50K. <=50K", [">50K", ">50K", "<=50K"]),
        ("a A b", ["a", "A", "b"]),
        ("AABB aabb AaBb", ["AABB", "aabb", "AaBb"]),
        ("+1 1 -1 -1.0", [1, 1, -1, -1]),
        ("TRUE true False false", [True, True, False, False]),
    ],
)
def test_spellings_are_one_class_only_if_they_mean_the_same(spelt, labels, tmp_path):
    content = "x,species\n" + "".join(f"{x},{word}\n" for x, word in enumerate(spelt.split()))
    assert repr(read(content, tmp_path).labels.tolist()) == repr(labels)


def test_na_is_a_class_only_among_codes(tmp_path):
    content = "x,species\n1,{}\n2,{}\n3,NA\n"
    assert read(content.format("OK", "FAIL"), tmp_path).labels.tolist() == ["OK", "FAIL"]
    with pytest.warns(Notice, match="'NA' stands among other codes"):
        assert read(content.format("EU", "SA"), tmp_path).labels.tolist() == ["EU", "SA", "NA"]


def test_a_recording_has_missing_labels_too(cli, tmp_path):
    rng = np.random.default_rng(0)
    labels = np.repeat(["1", "0", "NULL"] * 6, 64)
    pd.DataFrame({"x": rng.normal(size=len(labels)) * np.where(labels == "1", 9, 1), "y": labels}).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert cli("fit", "a.csv", "--label", "y", "--window", 16, *LINEAR).status == 0
    assert load(tmp_path / "m.json").classes == (0, 1)
    assert '"version": 3' in (tmp_path / "m.json").read_text()


def test_a_graph_knows_the_padding_of_the_training_frame():
    homes = np.array([word.ljust(8) for word in ("rent", "own", "free", "rent", "NA", "")] * 20, dtype=object)
    model = PairwiseClassifier(C=1).fit({"home": homes}, np.char.strip(homes.astype(str)) == "own").model_
    assert model.predict({"home": ["own", "own     ", "rent"]}).tolist() == [True, True, False]
    assert_exact(model, {"home": homes})


def test_test_rows_may_spell_the_labels_otherwise(tmp_path):
    (tmp_path / "a.csv").write_text("x0,y\n1,>50K.\n2,<=50k\n3,unknown\n")
    with pytest.warns(Notice, match="the labels 'unknown', which are not"):
        _, labels = read_labelled(tmp_path / "a.csv", binary([1], 0, ["<=50K", ">50K"]), "y", ReadOptions())
    assert labels.tolist() == [">50K", "<=50K", "unknown"]


def test_lines_that_end_in_a_semicolon(tmp_path):
    header, body = IRIS.read_text().split("\n", 1)
    table = read(body.replace("\n", ";\n"), tmp_path, options={"names": header.split(",")})
    assert contents(table) == contents(read(IRIS.read_text(), tmp_path))


@pytest.mark.parametrize(("zone", "hour"), [("Asia/Tokyo", 0), ("America/Los_Angeles", 23)])
def test_a_time_with_a_zone_is_its_local_day_by_every_route(zone, hour, cli, tmp_path):
    start = datetime.datetime(2024, 3, 30, hour, 30, tzinfo=zoneinfo.ZoneInfo(zone))
    times = [start + datetime.timedelta(days=n) for n in range(140)]
    is_saturday = [time.weekday() == 5 for time in times]
    frame = pd.DataFrame({"day": pd.DatetimeIndex(times)})
    model = ScorecardClassifier().fit(pd.DataFrame({"day": [time.date() for time in times]}), is_saturday).model_
    for table in (frame, pl.from_pandas(frame), pa.Table.from_pandas(frame), {"day": times}):
        assert model.predict(table).tolist() == is_saturday
    model.save(tmp_path / "m.json")
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv", index=False)
    for name in ("a.parquet", "a.csv"):
        assert predicted(cli, "m.json", name) == list(map(str, is_saturday))


def test_far_empty_cells_of_a_workbook_are_no_part_of_the_table(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "species"], [1, "a"], [2, "b"]]:
        book.active.append(row)
    for place in ("A1000000", "XFD2"):
        book.active[place].number_format = "0.00"
    book.save(tmp_path / "far.xlsx")
    assert list(workbook.sheet_records(tmp_path / "far.xlsx", None, ".")) == [["x", "species"], ["1", "a"], ["2", "b"]]


def test_a_workbook_shows_the_zeros_that_its_format_adds(tmp_path):
    book = openpyxl.Workbook()
    for row in [["zip", "species"], *[[2134, "a"], [10001, "b"]] * 2]:
        book.active.append(row)
    for cell in book.active["A"]:
        cell.number_format = "00000"
    book.save(tmp_path / "zips.xlsx")
    table = read((tmp_path / "zips.xlsx").read_bytes(), tmp_path, name="a.xlsx")
    assert table.features["zip"].tolist() == ["02134", "10001"] * 2
