"""What `build` says of accuracy, its page, and the pictures."""

import html
import io
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import IRIS, PENGUINS, need
from matplotlib.image import imread
from models import RULES, binary, numbers, random_model, with_probabilities

from pwl_export import load
from pwl_export.evaluation.assessment import Assessment
from pwl_export.model import Frame, Planes, Votes
from pwl_export.report.picture import picture
from pwl_export.train.optimisers.codes import pairwise_code
from pwl_export.verify.probes.space import Space

QUICK = ("--method", "one-vs-all", "-C", "1", "--out", ".")


def test_the_figures_of_an_assessment():
    model = with_probabilities(binary([1], 0, ("a", "b"), numbers(1, missing="reject")))
    rows = Frame({"x0": [-1, -2, -3, 9, 5, np.nan]})
    found = Assessment.on(model, rows, np.array([*"aaaabb"]), "by hand", np.array([*"abb"]))
    assert (found.precisions, found.auc, found.focus.label) == ({"a": 1, "b": 0.5}, 0.75, "b")
    assert (found.accuracy, found.baseline, found.recalls) == (4 / 6, 2 / 6, {"a": 0.75, "b": 0.5})
    assert found.interval == pytest.approx((0.300, 0.903), abs=1e-3)


def test_a_test_file_is_measured_on_and_never_trained_on(cli, tmp_path):
    (tmp_path / "train.csv").write_text("x,y\n" + "0,0\n1,0\n2,0\n8,1\n9,1\n" * 2)
    (tmp_path / "test.csv").write_text("Y;X\n0,0;0,5\n1,0;1\n1,0;9\n2,0;9\n")
    done = cli("build", "train.csv", "--label", "y", "--test", "test.csv", *QUICK)
    assert "50.0% on 4 held-out rows (from test.csv" in done.out
    assert "Baseline  25.0% by always answering 0\n" in done.out
    assert "0 100.0%, 1 50.0%" in done.out
    assert "not among the model's classes" in done.err
    cli("fit", "train.csv", "--label", "y", *QUICK[:-1], "alone.json")
    assert load("alone.json").fingerprint == load("model.json").fingerprint
    assert "would prove nothing" in cli("build", "train.csv", "--label", "y", "--test", "./train.csv", *QUICK).err
    assert "no column 'y'" in cli("build", "train.csv", "--label", "y", "--test", IRIS, *QUICK).err


def accuracy(done):
    return float(re.search(r"Accuracy +([\d.]+)%", done.out)[1])


@pytest.mark.slow
def test_a_group_stays_on_one_side(cli):
    """Each subject has a signature and a random class, so only a leak can predict it."""
    rng, subject = np.random.default_rng(0), np.arange(300) // 10
    frame = pd.DataFrame(rng.normal(size=(30, 40))[subject] + rng.normal(0, 0.1, (300, 40))).add_prefix("x")
    frame = frame.assign(who=subject, y=subject % 2)
    frame.to_csv("a.csv", index=False)
    assert accuracy(cli("build", "a.csv", "--label", "y", "--ignore", "who", *QUICK)) < 75  # their order shows them
    frame.sample(frac=1, random_state=0).to_csv("a.csv", index=False)
    assert accuracy(cli("build", "a.csv", "--label", "y", "--ignore", "who", *QUICK)) > 99
    assert accuracy(cli("build", "a.csv", "--label", "y", "--group", "who", *QUICK)) < 75


def test_balanced_serves_a_rare_class(cli):
    y = np.arange(1_000) % 25 == 0
    pd.DataFrame({"x": np.random.default_rng(0).normal(1.5 * y), "y": y}).to_csv("a.csv", index=False)
    plain, balanced = (
        float(re.search(r"True ([\d.]+)%", cli("build", "a.csv", "--label", "y", *QUICK, *flags).out)[1])
        for flags in ([], ["--balanced"])
    )
    assert plain < 30 < 60 < balanced


def test_the_page_stands_alone_keeps_text_as_text_and_its_snippets_run(cli, tmp_path):
    need("cc")
    text = PENGUINS.read_text().replace("Adelie", "<script>$x^$").replace("island", "<b>").replace("Biscoe", "</pre>")
    (tmp_path / "a.csv").write_text(text)
    assert cli("build", "a.csv", "--label", "species", "--name", "birds", *QUICK).status == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 2
    assert all(part in page for part in ("4 of 4", "Confusion matrix", "birds.duckdb.sql", "Baseline"))
    c, onnx = (html.unescape(re.search(f'<pre id="{name}">(.*?)</pre>', page, re.DOTALL)[1]) for name in ("c", "onnx"))
    (tmp_path / "main.c").write_text(c + "\n#include <stdio.h>\nint main(void) { puts(classify()); }")
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", "-o", "main"], check=True)
    answer = subprocess.check_output(["./main"], text=True).strip()
    assert answer in load("birds.json").classes
    assert answer in subprocess.check_output([sys.executable, "-c", onnx], text=True)


def test_each_area_has_its_class_s_colour():
    rows = Frame({"x0": np.array([-50.0, 50]), "x1": np.array([-50.0, 50])})
    image = imread(io.BytesIO(picture(binary([1, 0], 0), rows, None, "png", on=[0, 1])))
    (red, _, blue, _), (other_red, _, other_blue, _) = image[300, 200], image[300, 800]
    assert blue > red
    assert other_red > other_blue


def test_a_voting_cycle_shows_as_unclassifiable():
    planes, rule = Planes([[1, 0], [-1, -1], [0, 1]], [0, 0, 0]), Votes(pairwise_code(3), [1] * 3, [0] * 3)
    model = replace(binary([1, 0], 0), rule=rule.on(planes), classes=(0, 1, 2), min_margin=1)
    rows = Frame({"x0": np.array([-50.0, 50]), "x1": np.array([-50.0, 50])})
    assert b">no class<" in picture(model, rows, None, "svg")
    assert b">no class<" not in picture(replace(binary([1, 1], 0), min_margin=1), rows, None, "svg")


@pytest.mark.parametrize("rule", RULES)
def test_any_model_can_be_drawn(rule):
    model = random_model(rule, 1, columns=1 + RULES.index(rule))
    points = Space(model).sample(50, np.random.default_rng(0))
    assert b"<image" in picture(model, Space(model).frame(points, points > 0, np.float64), None, "svg")


def test_plot_draws_tenmoto_s_construction_from_the_file_alone(cli, penguin_file, tmp_path):
    axes = ("--features", "bill_length_mm,flipper_length_mm")
    assert cli("plot", penguin_file, PENGUINS, "--label", "species", *axes, "-o", "a.svg").status == 0
    drawn = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert all(word in drawn for word in ("Gabriel graph", "Description length", ">flipper_length_mm<", ">Gentoo<"))
    assert cli("plot", penguin_file, PENGUINS, "--projection", "--no-steps", "-o", "a.svg").status == 0
    drawn = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert "discriminant 1, led by" in drawn
    assert "Gabriel" not in drawn
    assert "must end in .png" in cli("plot", penguin_file, PENGUINS, "-o", "a.gif").err
