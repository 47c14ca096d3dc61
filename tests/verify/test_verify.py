"""Verification must be able to fail: each kind of fault is planted in an export, and must be caught."""

import json
import re
from dataclasses import replace

import numpy as np
import onnx
import pytest
from conftest import need
from models import on_planes, random_model

from pwl_export import InputError, to_c, to_onnx, to_sql, verify_exports
from pwl_export.verify.probes import probe_rows
from pwl_export.verify.targets import default_export

FILES = {"c": "model.h", "onnx": "model.onnx", "sqlite": "model.sql", "duckdb": "model.sql"}


def plain_model(rule, bits=8):
    return replace(random_model(rule, 7, bits=bits, columns=6, planes=6, classes=3, plain=True), min_margin=0)


def check(model, target, content, tmp_path):
    if target == "c":
        need("cc")
    (tmp_path / FILES[target]).write_bytes(content.encode() if isinstance(content, str) else content)
    [result] = verify_exports(model, file=tmp_path / FILES[target]).results
    assert result.target == target
    return result


def assert_caught(model, target, sound, faulty, tmp_path):
    assert sound != faulty
    assert check(model, target, sound, tmp_path).status == "passed"
    result = check(model, target, faulty, tmp_path)
    assert result.status == "failed"
    assert result.mismatches > 0
    assert list(result.examples[0].row) == model.features


def with_one_weight_changed(model, plane, feature):
    weights = model.rule.planes.weights.copy()
    weights[plane, feature] += 1
    return on_planes(model, weights)


@pytest.mark.parametrize("target", FILES)
@pytest.mark.parametrize("rule", ["regions", "signs", "tree"])
def test_one_changed_weight_is_caught(rule, target, tmp_path):
    model = plain_model(rule)
    faulty = with_one_weight_changed(model, 0 if rule != "regions" else max(model.rule.regions[0][0], 0), 2)
    assert_caught(model, target, default_export(model, target), default_export(faulty, target), tmp_path)


def test_the_probes_show_a_change_to_any_weight_by_class_alone(penguin_model):
    for model in (penguin_model, plain_model("tree"), plain_model("argmax")):
        probes = probe_rows(model)
        for plane, feature in np.argwhere(model.rule.planes.weights):
            changed = with_one_weight_changed(model, plane, feature)
            assert (changed.predict_index(probes) != model.predict_index(probes)).any(), (model, plane, feature)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("target", ["c", "sqlite", "duckdb"])
@pytest.mark.parametrize("rule", ["signs", "tree"])
def test_a_flipped_comparison_is_caught(rule, target, bits, tmp_path):
    model = plain_model(rule, bits)
    sound = default_export(model, target).decode()
    assert_caught(model, target, sound, re.sub(r" > 0 (\?|THEN)", r" >= 0 \1", sound), tmp_path)


def test_a_flipped_comparison_is_caught_in_onnx(tmp_path):
    model = plain_model("tree")
    graph = to_onnx(model)
    for node in graph.graph.node:
        node.op_type = node.op_type.replace("Greater", "GreaterOrEqual")
    assert_caught(model, "onnx", to_onnx(model).SerializeToString(), graph.SerializeToString(), tmp_path)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("target", FILES)
def test_a_wrong_tie_break_is_caught(target, bits, tmp_path):
    model = plain_model("argmax", bits)
    sound = default_export(model, target)
    if target == "onnx":
        graph = to_onnx(model)
        [argmax] = [node for node in graph.graph.node if node.op_type == "ArgMax"]
        argmax.attribute.append(onnx.helper.make_attribute("select_last_index", 1))
        faulty = graph.SerializeToString()
    elif target == "c":
        faulty = sound.replace(b" > *best ?", b" >= *best ?")
    else:
        faulty = re.sub(rb"( *WHEN pwl_score.*\n)( *WHEN pwl_score.*\n)", rb"\2\1", sound)
    assert_caught(model, target, sound, faulty, tmp_path)


def test_a_wrong_fill_is_caught(penguin_model, tmp_path):
    columns = list(penguin_model.encoding.columns)
    columns[1] = columns[1].with_map(fill=300)
    faulty = replace(penguin_model, encoding=replace(penguin_model.encoding, columns=tuple(columns)))
    assert_caught(penguin_model, "sqlite", to_sql(penguin_model), to_sql(faulty), tmp_path)


@pytest.mark.parametrize("target", FILES)
def test_a_broken_or_foreign_file_fails(target, penguin_model, tmp_path):
    sound = default_export(penguin_model, target)
    assert check(penguin_model, target, sound[: len(sound) // 2], tmp_path).status == "failed"
    assert check(penguin_model, target, default_export(plain_model("tree"), target), tmp_path).status == "failed"


def test_a_file_keeps_its_own_name_and_table(penguin_model, tmp_path):
    assert check(penguin_model, "c", to_c(penguin_model, "birds"), tmp_path).status == "passed"
    sql = to_sql(penguin_model, "duckdb", table='my "birds" */')
    assert check(penguin_model, "duckdb", sql, tmp_path).status == "passed"
    with pytest.raises(InputError, match="export for duckdb"):
        verify_exports(penguin_model, on="sqlite", file=tmp_path / "model.sql")


def test_a_target_that_did_not_run_has_not_passed(penguin_model, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    report = verify_exports(penguin_model, on="c,sqlite")
    assert [result.status for result in report.results] == ["not run", "passed"]
    assert not report.passed
    assert "install gcc or clang" in str(report)


def test_exit_statuses(cli, penguin_model, penguin_file, tmp_path, monkeypatch):
    (tmp_path / "bad.sql").write_text(to_sql(with_one_weight_changed(penguin_model, 0, 3)))
    failed = cli("verify", penguin_file, "--file", "bad.sql")
    assert failed.status == 1
    assert "bill_length_mm=" in failed.out
    assert json.loads(cli("verify", penguin_file, "--on", "onnx", "--json").out)["passed"]
    monkeypatch.setenv("CC", "no-such-compiler")
    assert cli("verify", penguin_file, "--on", "c").status == 2


@pytest.mark.parametrize(
    ("right", "wrong"), [("FEATURE_SEX               5", "FEATURE_SEX 4"), ('return "Gentoo"', 'return "Adelie"')]
)
def test_a_wrong_name_in_the_header_is_caught(right, wrong, penguin_model, tmp_path):
    assert right in to_c(penguin_model)
    assert check(penguin_model, "c", to_c(penguin_model).replace(right, wrong), tmp_path).status == "failed"
