"""A picture's regions give the model's own answers, and its caption counts what is drawn."""

import re
from dataclasses import replace

import numpy as np
import pytest
from conftest import PENGUINS
from models import RULES, binary, numbers, pairwise, random_model

from pwl_export import InputError
from pwl_export.model import Column, Encoding, Frame, Layer, Planes, Regions
from pwl_export.report.canvas import Canvas
from pwl_export.report.picture import picture
from pwl_export.report.view import choose_view
from pwl_export.verify.probes.space import Space


def exact_view(model, X, on=None):
    """The view, after checking that its regions, if it has any, answer each row as the model does."""
    answers = model.decide(X).winner
    view = choose_view(model, X, answers, on)
    if view.survey:
        found = view.survey(view.place(X))
        kept = ~(model.has_missing(X) & (model.encoding.missing == "reject"))
        assert np.where(found.margin < model.min_margin, -1, found.winner)[kept].tolist() == answers[kept].tolist()
    return view


def normal(columns):
    return np.random.default_rng(0).normal(0, 40, (300, columns))


def words(model, X, labels=None, **options):
    rows = Frame(dict(zip(model.features, np.array(X, float).T, strict=True)))
    svg = picture(model, rows, None if labels is None else np.array(labels), "svg", **options).decode()
    return " ".join(re.findall(r">([^<]+)</text>", svg))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("columns", "classes"), [(1, 3), (2, 4), (5, 2), (5, 3), (5, 4)])
def test_regions_give_each_row_the_model_s_answer(rule, columns, classes):
    for seed in range(5):
        model, rng = random_model(rule, seed, columns=columns, classes=classes), np.random.default_rng(seed)
        points = Space(model).sample(200, rng)
        X = model.encoding.numbers(Space(model).frame(points, points > 0, np.float64))
        X = np.where(rng.random(X.shape) < 0.05, np.nan, X)
        view = exact_view(model, X)
        assert view.survey or (columns > 2 and (classes > 3 or rule in ("signs", "tiebreak", "tree", "dag")))


def test_leads_are_differences_of_scores():
    planes, rule = Planes(np.eye(3, dtype=int), [0, 0, 5]), Regions.argmax(np.arange(3))
    model = replace(binary([1, 1, 1], 0), rule=rule.on(planes), classes=("a", "b", "c"), min_margin=9)
    view = exact_view(model, normal(3))
    assert [axis.title for axis in view.axes] == ["lead of b over a", "lead of c over a"]
    assert view.place(np.array([[1.0, 10, 100]])).tolist() == [[9, 104]]


def test_a_tree_of_two_planes_is_drawn_on_them():
    model = random_model("tree", 0, columns=5, planes=2, classes=3, plain=True)
    assert [axis.title for axis in exact_view(model, normal(5)).axes] == ["plane P1", "plane P2"]


def test_planes_that_share_two_mixtures_are_drawn_on_those():
    model = replace(
        binary([1, 1, 1], 0),
        layers=(Layer.projection([[1, 2, 3], [3, -1, 0]], 1, 1000),),
        rule=Regions.argmax(np.arange(4), Planes([[1, 0], [0, 1], [-1, 0], [0, -1]], [0] * 4)),
        classes=(0, 1, 2, 3),
    )
    assert [axis.title for axis in exact_view(model, normal(3)).axes] == ["combination 1", "combination 2"]


@pytest.mark.parametrize("on", [[1, 0], "projection"])
def test_chosen_axes_have_regions_only_if_they_hold_all_that_the_model_reads(on):
    assert exact_view(binary([1, 2, 0], 0), normal(3), on).survey
    assert not exact_view(binary([1, 2, 3], 0), normal(3), on).survey
    assert "No regions are drawn, since the model reads 3 columns" in words(binary([1, 2, 3], 0), normal(3), on=on)


def test_many_classes_in_many_columns_have_no_regions():
    assert not exact_view(pairwise(4), normal(16)).survey


def test_one_number_has_no_projection():
    with pytest.raises(InputError, match="two columns or more"):
        exact_view(binary([1, 0], 0), normal(2), "projection")


def test_an_unseen_category_has_a_place_of_its_own():
    encoding = Encoding((Column.category("c", (3, 7), 10, fill=1), Column.number("x", 0, 0)), 100)
    X = np.array([[3, 0], [7, 0], [5, 0], [np.nan, 0]])
    view = exact_view(binary([5, 5, 1], -20, encoding=encoding), X)
    assert view.axes[0].levels == ("3", "7", "(unseen)")
    assert view.place(X)[:, 0].tolist() == [0, 1, 2, 1]


def test_mistakes_and_rows_with_no_class_are_marked_and_counted():
    model = replace(binary([1, 1], 0, encoding=numbers(2, missing="reject")), min_margin=10)
    X = np.array([[30, 30], [-30, -30], [20, 20], [1, 1], [9, 9], [np.nan, 5]])
    classes = np.array([1, 0, 0, 1, -1, 1])
    canvas = Canvas(model, choose_view(model, X, classes), X, classes)
    assert canvas.points[canvas.is_wrong].tolist() == [[20, 20], [9, 9]]
    assert canvas.points[canvas.is_unanswered].tolist() == [[1, 1]]
    said = words(model, X, ["yes", "no", "no", "yes", "maybe", "yes"])
    assert "true classes of 5 rows, and the model makes 2 mistakes. The model gives no class to 1 of them." in said
    assert "Not drawn: 1 row with a missing value, which has no place on these axes." in said
    assert "another class" in said
    assert "predicted classes of 0 rows" in words(model, X[-1:])


def test_the_caption_owns_up_to_rows_that_are_left_out():
    assert "299 rows. Not drawn: 1 row far outside" in words(binary([1, 1], 0), [*normal(2)[1:], [1e9, 0]])
    assert "a random sample of the 3,300." in words(binary([1, 1], 0), np.tile(normal(2), (11, 1)))


def test_the_penguins_lie_in_the_regions_of_their_answers(cli, penguin_model, penguin_file, penguins, tmp_path):
    assert exact_view(penguin_model, next(penguin_model.chunks(penguins[0]))).survey
    assert cli("plot", penguin_file, PENGUINS, "--label", "species", "-o", "a.svg").status == 0
    assert "Each row lies in the area of the answer" in (tmp_path / "a.svg").read_text(encoding="utf-8")
