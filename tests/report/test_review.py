"""The report holds what a model's reviewer asks for."""

import html
import re

import numpy as np
import pytest
from conftest import LOANS, ROOT
from signals import write_clips
from tables import QUICK, customers, figures

from pwl_export import AllAtOnceClassifier, WindowClassifier, build, load

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::pwl_export.Notice")]


def table_after(heading, page):
    table = page.partition(f">{heading}</h")[2].partition("</table>")[0]
    return [list(map(html.unescape, re.findall("<t[dh][^>]*>(.*?)</t[dh]>", line))) for line in table.split("<tr")[1:]]


def test_a_scorecard_for_a_database(cli, tmp_path):
    table = customers().assign(customer_id=range(1_500), site=1, remark=1)
    table.to_csv(tmp_path / "a.csv", index=False)
    command = ("build", "a.csv", "--label", "churn", "--positive", "yes", "--ignore", "remark", "--dialect", "duckdb")
    done = cli(*command, *QUICK, "--json", "-o", "my out")
    found, model = figures(done), load(tmp_path / "my out/model.json")
    page = (tmp_path / "my out/report.html").read_text(encoding="utf-8")
    text = html.unescape(page)

    assert found["findings"] and all(note in text for note in found["findings"])
    assert f"pwl-export {' '.join(command)}" in text and "-o 'my out'" in text
    about = dict(table_after("The data and the target", page))
    assert about["Target"] == "the column 'churn'; the class that is looked for is yes"
    assert about["Period"] == f"{table['joined'].min()} to {table['joined'].max()}, by the column 'joined'"
    left_out = dict(table_after("Left out", page))
    assert [left_out[name] for name in ("customer_id", "site", "remark")] == [
        "it is an identifier",
        "it is constant",
        "it was to be ignored",
    ]
    assert [line[0] for line in table_after("Importance", page)[1:3]] == ["usage", "tenure"]

    recalls = [float(line[3].rstrip("%")) for line in table_after("Thresholds", page)[1:]]
    assert len(recalls) > 8 and recalls == sorted(recalls)
    assert "{:.1%} to {:.1%}".format(*found["auc_interval"]) in text
    assert "{:.1%} to {:.1%}".format(*found["recall_interval"]) in text

    ranges = table_after("Scorecard", page)[1:]
    assert sum(int(line[3].replace(",", "")) for line in ranges) == 1_500 * sum(bool(line[0]) for line in ranges)
    [gold] = [line for line in ranges if line[1].startswith("gold")]
    of_gold = table["churn"][table["plan"] == "gold"]
    assert gold[3:] == [str(len(of_gold)), f"{np.mean(of_gold == 'yes'):.1%}"]

    assert "flash" not in done.err and "flash" not in page
    assert page.index("<h3>SQL") < page.index("<h3>C<") and page.index("model.duckdb.sql") < page.index("model.h<")
    assert "MODEL_CATEGORY_PLAN_BASIC" in page and model.positive == "yes"


def test_an_import_names_its_target_period_and_other_columns(cli, tmp_path):
    assert cli("build", LOANS, "--from", ROOT / "examples/booster.txt", "--label", "outcome", "-o", "out").status == 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    about = dict(table_after("The data and the target", page))
    assert (about["Target"], about["Period"][:10]) == ("the column 'outcome'", "2024-01-01")
    assert {"loan_id", "applied"} <= set(dict(table_after("Left out", page)))
    assert len(table_after("Importance", page)) == 1 + 7
    assert "held-out" not in page


def test_a_note_from_finding_the_files_reaches_python_and_the_report(tmp_path):
    write_clips(tmp_path / "clips", count=6)
    (tmp_path / "clips/photo.jpg").write_bytes(b"\xff\xd8")
    estimator = WindowClassifier(window=32, estimator=AllAtOnceClassifier(C=1))
    built = build(tmp_path / "clips", None, tmp_path / "out", estimator=estimator)
    assert any("photo.jpg" in note for note in built.findings)
    assert all(note in html.unescape(built.files["report"].read_text(encoding="utf-8")) for note in built.findings)
