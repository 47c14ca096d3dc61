"""Cuts, lookups, dates, the forest rule, offsets and reasons: by the book, and on every target."""

import datetime
from dataclasses import replace

import numpy as np
import onnx
import pytest
from conftest import need
from models import (
    RULES,
    assert_exact,
    deep_forest,
    few_probes,
    imported_forest,
    network,
    random_forest,
    random_model,
    with_offsets,
    with_probabilities,
)

from pwl_export import InputError, load, to_c, to_onnx, to_sql, verify_exports
from pwl_export.model import MISSING_CODE, AsIs, Calendar, Column, Cuts, Encoding, Forest, Model, Points, Split, Splits
from pwl_export.model.reasons import contributions
from pwl_export.model.rules import IN_SET, MISSING_RIGHT


def scorecard(column, *tables):
    terms = tuple(Points(1, at, values, MISSING_CODE) for at, values in enumerate(tables))
    return Model(Encoding((column,), 100), Forest([0, 0], terms), ("no", "yes"))


def check_sql(model, dialect, tmp_path, **options):
    (tmp_path / "model.sql").write_text(to_sql(model, dialect, **options), encoding="utf-8")
    assert_exact(model, file=tmp_path / "model.sql")


def test_a_value_on_a_cut_belongs_below_it():
    model = scorecard(Column("x", Cuts((0, 0.1)), AsIs(MISSING_CODE)), [7, 1, 2, 3])
    x = [np.nan, -np.inf, -0.0, 0, 5e-324, 0.1, np.float32(0.1), np.inf]
    assert model.scores(np.array(x)[:, None])[:, 1].tolist() == [7, 1, 1, 1, 2, 2, 3, 3]


def test_weekdays_and_months_follow_the_calendar():
    more = tuple(Column(part, Calendar(part), AsIs(MISSING_CODE)) for part in ("weekday", "month"))
    column = Column("day", Cuts(()), AsIs(MISSING_CODE), True, more)
    model = scorecard(column, [0, 0], range(-1, 7), range(-10, 120, 10))
    dates = [datetime.date(1900, 3, 1) + datetime.timedelta(days) for days in range(0, 73_049, 11)]
    expected = [date.weekday() + 10 * (date.month - 1) for date in dates]
    for given in (dates, np.array(dates, "datetime64[s]"), [f"{date} 23:59" for date in dates]):
        assert model.scores({"day": given})[:, 1].tolist() == expected
    assert_exact(model, {"day": dates})
    with pytest.raises(InputError, match="'31/03/2024' where a date such as"):
        model.predict({"day": ["31/03/2024"]})


def test_a_tree_sends_missing_values_its_own_way_and_shares_out_its_points():
    columns = tuple(Column(name, Cuts((5,)), AsIs(MISSING_CODE)) for name in "ab")
    tree = Splits(1, (Split(0, 0, 1, ~0, 1, 10), Split(1, 0, 0, ~1, ~2, 30)), [-5, 20, 70])
    model = Model(Encoding(columns, 9), Forest([0, 1], (), (tree,)), (0, 1))
    X = np.array([[0, 9], [np.nan, np.nan], [9, 9]])
    assert model.scores(X)[:, 1].tolist() == [-4, 21, 71]
    assert contributions(model, X, 1).T.tolist() == [[-15, 0], [20, -10], [20, 40]]
    assert model.reasons(X, 3).tolist() == [[None] * 3, ["a", None, None], ["b", "a", None]]


@pytest.mark.parametrize("seed", range(18))
def test_every_target_agrees(seed, tmp_path):
    model = random_forest(seed)
    model.save(tmp_path / "model.json")
    assert to_c(load(tmp_path / "model.json")) == to_c(model)
    assert_exact(model, on="c,onnx", proba=True)
    check_sql(model, ("sqlite", "duckdb")[seed % 2], tmp_path, scores=True, margin=True, proba=True, reasons=3)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_sets_shared_trees_and_the_links_of_sources(seed, tmp_path):
    imported_forest(seed).save(tmp_path / "model.json")
    assert_exact(load(tmp_path / "model.json"), proba=True)
    assert_exact(imported_forest(seed), on="c", optimize="speed")


@pytest.mark.parametrize("seed", range(20, 26))
def test_other_forms_agree(seed, tmp_path):
    model = random_forest(seed, columns=4, classes=2 + seed % 2)
    assert_exact(model, on="c", optimize="speed")
    check_sql(replace(model, rule=replace(model.rule, trees=model.rule.trees[:2])), "sqlite", tmp_path, expression=True)
    graph = to_onnx(model, input_type="float64")
    onnx.checker.check_model(graph, full_check=True)
    onnx.save(graph, tmp_path / "double.onnx")
    assert_exact(model, file=tmp_path / "double.onnx")


@pytest.mark.parametrize("rule", RULES[:5])
@pytest.mark.parametrize("classes", [2, 4])
def test_offsets_move_the_class_alone(rule, classes):
    plain = with_probabilities(random_model(rule, 3, columns=3, classes=classes))
    model, rows = with_offsets(plain), few_probes(plain)
    assert (model.scores(rows) == plain.scores(rows)).all()
    np.testing.assert_array_equal(model.predict_proba(rows), plain.predict_proba(rows))
    answered = (found := model.predict_index(rows)) >= 0
    assert (found == (plain.scores(rows) + np.array(model.offsets)).argmax(axis=1))[answered].all()
    assert_exact(model, proba=True)


@pytest.mark.parametrize(("rule", "classes"), [("argmax", 2), ("argmax", 3), ("regions", 2), ("regions", 4)])
def test_regions_have_reasons_too(rule, classes, tmp_path):
    model = replace(random_model(rule, 4, columns=5, classes=classes), positive=None)
    assert not model.layers
    for dialect in ("sqlite", "duckdb"):
        check_sql(model, dialect, tmp_path, reasons=6)


def test_a_model_without_reasons_says_what_to_train():
    for model in (network(0), random_model("tree", 0)):
        with pytest.raises(InputError, match="--method scorecard"):
            to_sql(model, reasons=2)


@pytest.mark.parametrize("target", ["c", "onnx"])
def test_any_cut_that_moves_by_a_hair_is_caught(target, tmp_path):
    need("cc")
    column = Column("x", Cuts((-2.5, 0.1, 7)), AsIs(MISSING_CODE))
    other = Column("y", Cuts((1,)), AsIs(0))
    tree = Splits(1, (Split(1, 0, 0, ~0, 1, 0), Split(0, 2, 0, ~1, ~2, 0)), [0, 1, 2])
    model = Model(
        Encoding((column, other), 9), Forest([99, 0], (Points(1, 0, [0, 1, 2, 3, 3], MISSING_CODE),), (tree,)), (0, 1)
    )
    for at, cut in enumerate(column.reader.cuts):
        cuts = list(column.reader.cuts)
        cuts[at] = float(np.nextafter(np.float32(cut), np.float32((-9, 9)[at % 2])))
        faulty = replace(model, encoding=Encoding((replace(column, reader=Cuts(tuple(cuts))), other), 9))
        path = tmp_path / ("model.h" if target == "c" else "model.onnx")
        path.write_bytes(to_c(faulty).encode() if target == "c" else to_onnx(faulty).SerializeToString())
        assert verify_exports(model, file=path).failed


def test_a_forest_behind_a_layer_is_refused():
    with pytest.raises(InputError, match="cannot stand behind a layer"):
        replace(network(0), rule=Forest([0, 0, 0], (Points(0, 0, [1]),)))


def leaf_by_hand(tree, codes):
    at = 0
    while at >= 0:
        feature, rank, kind, left, right, _ = tree.splits[at]
        if kind == IN_SET:
            goes_right = codes[feature] in tree.sets[rank]
        else:
            goes_right = codes[feature] > rank or (codes[feature] < 0 and kind == MISSING_RIGHT)
        at = right if goes_right else left
    return ~at


@pytest.mark.parametrize("rows", [0, 1, 32, 33, 130])
@pytest.mark.parametrize("has_room_for_masks", [True, False])
@pytest.mark.parametrize("seed", range(7))
def test_masks_slices_and_the_walk_all_reach_the_leaves_that_the_splits_lead_to(
    seed, has_room_for_masks, rows, monkeypatch
):
    if not has_room_for_masks:
        monkeypatch.setattr("pwl_export.model.rules.forest._MOST_MASK_BYTES", 0)
    model = [imported_forest(seed), deep_forest(seed)][seed % 2]
    rng = np.random.default_rng(seed)
    codes = np.array([rng.integers(low, high + 1, rows) for low, high in model.encoding.spans])
    expected = np.tile(model.rule.biases, (rows, 1))
    for scores, row in zip(expected, codes.T.tolist(), strict=True):
        for tree in model.rule.trees:
            scores[slice(None) if tree.owner is None else tree.owner] += tree.values[leaf_by_hand(tree, row)]
    assert model.rule.scores(codes).T.tolist() == expected.tolist()
