import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from conftest import ROOT, lacking
from models import (
    RULES,
    assert_exact,
    binary,
    category_forest,
    few_probes,
    imported_forest,
    onnx_session,
    random_model,
    varied_model,
    with_probabilities,
)
from onnx.reference import ReferenceEvaluator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from pwl_export import Notice, import_model, to_onnx, verify_exports
from pwl_export.export.onnx.features import input_names
from pwl_export.model import Column, Encoding
from pwl_export.verify.runs import narrowed
from pwl_export.verify.runtime import feed

pytestmark = pytest.mark.filterwarnings("ignore:the graph has")

OLD_RUNTIME = """
import pathlib, sys, numpy, onnxruntime
print(onnxruntime.__version__)
for graph in pathlib.Path(sys.argv[1]).glob("*.onnx"):
    inputs = numpy.load(graph.with_suffix(".npz"))
    session = onnxruntime.InferenceSession(str(graph), providers=["CPUExecutionProvider"])
    numpy.save(graph.with_suffix(".npy"), session.run(["class_index"], {name: inputs[name] for name in inputs})[0])
"""


def case(rule, seed):
    model, dtype = random_model(rule, seed), (np.float32, np.float64)[seed % 2]
    graph, rows = (
        to_onnx(with_probabilities(model), input_type=dtype.__name__, proba=seed > 0),
        narrowed(model, few_probes(model), dtype),
    )
    return graph, feed(model, input_names(model), rows, dtype), model.predict_index(rows)


def category_case(seed):
    model = category_forest(seed)
    rows = few_probes(model)
    return to_onnx(model), feed(model, input_names(model), rows, np.float32), model.predict_index(rows)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rule", RULES)
def test_the_checker_and_the_reference_evaluator_accept_it(rule, seed):
    graph, inputs, expected = case(rule, seed)
    onnx.checker.check_model(graph, full_check=True)
    assert graph.ir_version == 7
    assert {(one.domain, one.version) for one in graph.opset_import} - {("ai.onnx.ml", 2)} == {("", 13)}
    assert (ReferenceEvaluator(graph).run(["class_index"], inputs)[0] == expected).all()


def test_older_onnxruntimes_agree(tmp_path):
    """The variable lists Pythons as PATH lists folders. One has onnxruntime 1.16, the oldest that is promised."""
    pythons = os.environ.get("OLD_ONNXRUNTIME_PYTHON") or lacking("OLD_ONNXRUNTIME_PYTHON names no Python with 1.16")
    cases = {f"{rule}{seed}": case(rule, seed) for rule in RULES for seed in range(2)}
    cases |= {f"categories{seed}": category_case(seed) for seed in range(24)}
    for name, (graph, inputs, _) in cases.items():
        onnx.save(graph, tmp_path / f"{name}.onnx")
        np.savez(tmp_path / name, **{key: x.astype(str) if x.dtype == object else x for key, x in inputs.items()})
    versions = []
    for python in pythons.split(os.pathsep):
        version = subprocess.check_output([python, "-c", OLD_RUNTIME, tmp_path], text=True)
        wrong = [
            name for name, (*_, expected) in cases.items() if (np.load(tmp_path / f"{name}.npy") != expected).any()
        ]
        assert not wrong, f"onnxruntime {version}"
        versions.append(version)
    assert any(version.startswith("1.16.") for version in versions)


def test_a_one_hot_decision_tree_of_four_classes():
    rng = np.random.default_rng(0)
    codes = rng.integers(12, size=600)
    X, y = pd.DataFrame({"kind": [f"kind {code}" for code in codes]}), codes % 4
    source = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier(random_state=0)).fit(X, y)
    session = onnxruntime.InferenceSession(to_onnx(import_model(source, X)).SerializeToString())
    [labels] = session.run(["label"], {"kind": X.to_numpy(dtype=object)})
    assert labels.tolist() == y.tolist()


def test_no_ensemble_tests_for_equality():
    """From 1.21 on, onnxruntime folds a run of such tests into one, and some versions do so wrongly."""
    [ensemble] = [node for node in to_onnx(category_forest(0)).graph.node if node.name == "tree_points"]
    modes = onnx.helper.get_node_attr_value(ensemble, "nodes_modes")
    assert set(modes) == {b"BRANCH_GT", b"LEAF"}


@pytest.mark.parametrize("seed", [0, 1, 5, 7, 9, 10, 11, 13])
def test_the_ensemble_reads_raw_numbers_and_looked_up_text(seed):
    model = imported_forest(seed)
    assert_exact(model, on="onnx", proba=True)
    if seed % 2 and model.encoding.missing == "fill":  # it has only numbers and text
        operators = [node.op_type for node in to_onnx(model).graph.node]
        assert set(operators[: operators.index("TreeEnsembleRegressor")]) <= {"LabelEncoder", "Concat"}


@pytest.mark.parametrize("seed", range(12))
def test_missing_values_in_a_lone_row_and_an_empty_batch(seed):
    """A runtime treats a few values with other code than many."""
    model = varied_model(seed)
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    rows = narrowed(model, few_probes(model), np.float32)
    missing = np.flatnonzero(model.has_missing(model.encoding.numbers(rows)))
    assert len(missing)
    for some in (rows.take(slice(0)), *(rows.take([at]) for at in missing[:20])):
        inputs = feed(model, input_names(model), some, np.float32)
        assert session.run(["class_index"], inputs)[0].tolist() == model.predict_index(some).tolist()


def test_metadata(penguin_model):
    metadata = {entry.key: entry.value for entry in to_onnx(penguin_model).metadata_props}
    assert json.loads(metadata["features"]) == penguin_model.features
    assert json.loads(metadata["classes"]) == ["Adelie", "Chinstrap", "Gentoo"]
    assert metadata["fingerprint"] == penguin_model.fingerprint


def test_the_example_with_a_renamed_input(penguin_model, tmp_path):
    graph = to_onnx(penguin_model)
    for one in (*graph.graph.input, *graph.metadata_props):
        field = "name" if hasattr(one, "name") else "value"
        setattr(one, field, re.sub(r'^sex$|(?<=: ")sex', "sex_2", getattr(one, field)))
    for node in graph.graph.node:
        node.input[:] = ["sex_2" if name == "sex" else name for name in node.input]
    for saved in (to_onnx(penguin_model), graph):
        onnx.save(saved, tmp_path / "model.onnx")
        command = [sys.executable, ROOT / "examples/score_in_onnxruntime.py", tmp_path / "model.onnx"]
        assert subprocess.check_output(command, text=True).split() == ["Adelie", "Gentoo"]


def test_renamed_inputs_are_reported_recorded_and_fed_by_name(tmp_path):
    names = {"label": "label_2", "Scores": "Scores_2", "age": "age", "Age": "Age_2", "label_2": "label_2_2", "X": "X"}
    columns = (Column.category("label", ("a", "b"), 50), *(Column.number(name, 0, 0) for name in list(names)[1:]))
    model, path = binary([3, -3, 1, 2, -5, 7, 4], 0, encoding=Encoding(columns, 99)), tmp_path / "model.onnx"
    with pytest.warns(Notice, match="'label' is fed as 'label_2', 'Scores' is fed as 'Scores_2', 'Age' is fed as"):
        graph = to_onnx(model)
    assert [one.name for one in graph.graph.input] == list(names.values())
    [recorded] = [entry for entry in graph.metadata_props if entry.key == "inputs"]
    assert json.loads(recorded.value) == names

    def passes():
        onnx.save(graph, path)
        return verify_exports(model, file=path).passed

    graph.graph.input.reverse()
    assert passes()
    recorded.value = json.dumps(names | {"age": "Age_2", "Age": "age"})
    assert not passes()
    graph.metadata_props.remove(recorded)
    assert not passes()


def test_probabilities_of_many_classes():
    model = with_probabilities(random_model("argmax", 0, bits=8, columns=2, planes=400, classes=400, plain=True))
    assert_exact(replace(model, min_margin=0), on="onnx", proba=True)


@pytest.mark.parametrize("rule", ["argmax", "regions", "tiebreak", "dag"])
@pytest.mark.parametrize("min_margin", [0, 5])
def test_onnx_takes_batches_of_any_size(rule, min_margin):
    model = replace(random_model(rule, 0, columns=3, plain=True), min_margin=min_margin)
    session = onnx_session(model)
    assert all(value.type.startswith("tensor(") for value in session.get_outputs())
    for rows in (0, 1, 1000):
        X = np.random.default_rng(0).normal(size=(rows, 3)).astype(np.float32)
        assert session.run(["class_index"], {"X": X})[0].tolist() == model.predict_index(X).tolist()
