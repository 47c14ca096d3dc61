"""Seeded property tests: any valid model gives Python's answers on every target."""

import onnx
import pytest
from models import RULES, assert_exact, category_forest, network, random_model, with_probabilities

from pwl_export import load, to_c, to_onnx, to_sql


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rule", RULES)
def test_every_target_agrees(rule, seed):
    assert_exact(random_model(rule, seed))


@pytest.mark.parametrize("seed", range(24))
def test_sets_of_categories_with_several_classes(seed):
    model = category_forest(seed)
    if seed < 4:
        assert_exact(model)
    else:
        assert_exact(model, on="onnx")


@pytest.mark.parametrize("seed", range(3))
def test_every_target_agrees_through_several_layers(seed):
    assert_exact(with_probabilities(network(seed)), proba=True)
    assert_exact(network(seed), on="c", optimize="speed")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("rule", RULES)
def test_other_forms_agree(rule, seed, tmp_path):
    model = random_model(rule, 100 + seed, columns=2, planes=4, classes=2 + seed, plain=seed == 1)
    for dialect in ("sqlite", "duckdb"):
        expression = to_sql(model, dialect, expression=True)
        assert expression.startswith("CASE")
        (tmp_path / "case.sql").write_text(expression)
        assert_exact(model, file=tmp_path / "case.sql")
    graph = to_onnx(model, input_type="float64")
    onnx.checker.check_model(graph, full_check=True)
    onnx.save(graph, tmp_path / "double.onnx")
    assert_exact(model, file=tmp_path / "double.onnx")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rule", RULES)
def test_a_saved_model_gives_the_same_exports(rule, seed, tmp_path):
    model = random_model(rule, seed)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert to_c(loaded) == to_c(model)
    assert to_sql(loaded) == to_sql(model)
    assert to_onnx(loaded).SerializeToString() == to_onnx(model).SerializeToString()
