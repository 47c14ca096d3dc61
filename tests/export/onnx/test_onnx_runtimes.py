"""The graph in OpenVINO, tract and OpenCV, beside onnxruntime."""

import json
import warnings
from dataclasses import replace

import numpy as np
import onnx
import pytest
from conftest import IRIS
from models import (
    RULES,
    assert_exact,
    binary,
    imported_forest,
    numbers,
    on_planes,
    random_forest,
    random_model,
    with_probabilities,
)
from onnx_runtimes import RUNTIMES

from pwl_export import Notice, PairwiseClassifier, to_onnx
from pwl_export.export.onnx.features import input_names
from pwl_export.export.onnx.runtimes import tell_runtimes
from pwl_export.model import Column, Encoding, Frame, Layer, Levels, Model, Planes, Regions
from pwl_export.model.limits import MAX_SUM
from pwl_export.verify.compare import compare
from pwl_export.verify.probes import probe_rows
from pwl_export.verify.runs import Run, class_indices, narrowed
from pwl_export.verify.runtime import feed

pytestmark = pytest.mark.parametrize("runtime", RUNTIMES)


@pytest.fixture
def check(runtime, tmp_path):
    """Whether the graph claims this runtime. If it does, the runtime must give Python's answers."""

    def run(model, rows=None, input_type="float32"):
        graph = to_onnx(model, input_type=input_type, proba=bool(model.calibration))
        if runtime not in json.loads(next(entry.value for entry in graph.metadata_props if entry.key == "runtimes")):
            return False
        onnx.save(graph, path := tmp_path / "model.onnx")
        rows = narrowed(
            model, probe_rows(model, pairs=60, ties=20) if rows is None else rows, np.dtype(input_type).type
        )
        if runtime == "OpenCV":  # it reads denormals as 0
            tiny = np.finfo(np.float32).tiny
            rows = Frame({name: np.where(abs(rows[name]) < tiny, 0, rows[name]) for name in model.features})
        for some in (rows, rows.take([-1])):
            found = RUNTIMES[runtime](path, feed(model, input_names(model), some, input_type))
            answers = Run(runtime, some, found["class_index"], found.get("scores"), None, found.get("probabilities"))
            assert not compare(model, answers)[1]
            assert (class_indices(model, found["label"].tolist(), model.reject_label) == answers.classes).all()
        return True

    return run


def without_text(model, missing):
    columns = (
        replace(c, reader=Levels((-3, 0, 4, 5, 9)[: len(c.levels)])) if c.levels else c for c in model.encoding.columns
    )
    encoding = Encoding(tuple(columns), model.encoding.limit, missing)
    return replace(model, encoding=encoding, classes=tuple(range(0, 2 * len(model.classes), 2)), reject_label=None)


def test_a_missing_value_in_iris(check):
    table = np.loadtxt(IRIS, dtype=str, delimiter=",", skiprows=1)
    X, y = table[:, :4].astype(float), np.unique(table[:, 4], return_inverse=True)[1]
    model = PairwiseClassifier(bits=8, C=1).fit(X, y).model_
    assert check(model, Frame(dict(zip(model.features, np.array([[6.0, 2.9, np.nan, 1.3]]).T, strict=True))))


@pytest.mark.parametrize("bits", [4, 16])
@pytest.mark.parametrize("rule", RULES)
def test_every_rule_with_missing_values_categories_margins_and_probabilities(rule, bits, check):
    seed = RULES.index(rule) + bits // 16
    model = without_text(random_model(rule, seed, bits=bits, columns=9), ("fill", "reject")[seed % 2])
    assert check(with_probabilities(replace(model, min_margin=(0, 1, 2 + model.bound // 500)[seed % 3])))


@pytest.mark.parametrize("seed", range(3))
def test_tables_and_trees(seed, check):
    model = without_text(random_forest(seed, columns=8), ("fill", "reject")[seed % 2])
    assert check(model)


def test_a_tree_ensemble_claims_no_other_runtime(check):
    assert not check(without_text(imported_forest(1), "fill"))


@pytest.mark.parametrize("shift", [0, 3, 15])
def test_a_projection_whose_sums_pass_float32(shift, check):
    wide = random_model("argmax", 0, bits=16, columns=9, planes=4, classes=3, plain=True)
    layers = (Layer.projection(wide.rule.planes.weights, shift, 4095),)
    model = on_planes(wide, np.eye(4, dtype=int), [0] * 4, encoding=numbers(9, 4095), layers=layers)
    assert check(without_text(model, "fill"))


def test_scores_at_both_ends_of_int32(check):
    planes = Planes([[32767, 32767], [-32767, -32767], [32767, 32766]], [131067, -131067, 0])
    model = Model(numbers(2, 32767), Regions.argmax(np.arange(3), planes), (0, 1, 2))
    assert model.bound > MAX_SUM - 2
    for min_margin in (1, MAX_SUM):
        assert check(with_probabilities(replace(model, min_margin=min_margin)))


def test_offsets_longer_than_a_float_and_a_column_that_is_not_read(check):
    columns = (
        Column.number("a", 0, 2**30 + 77),
        Column.number("b", 3, -(2**26) - 3),
        Column.category("c", (1, 2), 9),
        Column.number("d", 0, 0),
    )
    assert check(binary([3, -2, 50, -50, 0], 1, (0, 1), Encoding(columns, 999)))


@pytest.mark.parametrize("labels", [(False, True), (0.5, 2.0), (-1, 2**31 - 1)])
def test_labels_of_each_type(labels, check):
    assert check(replace(binary([1, -2], 0, labels), min_margin=int(labels[0] is not False)))


def very_wide():
    return binary(np.resize([255, -253, 251], 250), 0, (0, 1), numbers(250, 32767))


@pytest.mark.parametrize(
    ("make", "input_type", "able", "is_silent"),
    [
        (lambda: binary([1, -2], 0), "float32", "OpenVINO", False),
        (lambda: binary([1, -2], 0, (0, 1), Encoding((Column.category("c", ("a", "b"), 9),), 9)), "float32", "", False),
        (lambda: without_text(random_model("regions", 1, columns=9), "fill"), "float64", "tract", True),
        (lambda: binary([1, -2], 0, (7, 2**40 + 1)), "float32", "tract and OpenCV", True),
        (lambda: binary([1, -2], 0, (0.1, 0.2)), "float32", "tract and OpenCV", True),
        (very_wide, "float32", "tract", True),
    ],
)
def test_a_graph_says_which_runtimes_can_run_it(make, input_type, able, is_silent, runtime, check):
    model = make()
    with warnings.catch_warnings(record=True, action="always", category=Notice) as told:
        graph = to_onnx(model, input_type=input_type)
    assert len(told) == is_silent
    with pytest.warns(Notice, match=f"exactly in onnxruntime( and )?{able}.*, but not in"):
        tell_runtimes(graph)
    with warnings.catch_warnings(action="ignore", category=Notice):
        assert check(model, input_type=input_type) == (runtime in able)
        if runtime == "tract":  # once is enough
            assert_exact(model, on="onnx")
