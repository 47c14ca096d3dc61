import json
import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import ROOT, lacking
from models import RULES, random_model, varied_model, with_probabilities
from onnx.reference import ReferenceEvaluator

from pwl_export import to_onnx
from pwl_export.verify.probes import probe_rows
from pwl_export.verify.runs import narrowed
from pwl_export.verify.runtime import feed

OLD_RUNTIME = """
import pathlib, sys, numpy, onnxruntime
assert onnxruntime.__version__.startswith("1.16.")
for graph in pathlib.Path(sys.argv[1]).glob("*.onnx"):
    inputs = numpy.load(graph.with_suffix(".npz"))
    session = onnxruntime.InferenceSession(str(graph), providers=["CPUExecutionProvider"])
    numpy.save(graph.with_suffix(".npy"), session.run(["class_index"], {name: inputs[name] for name in inputs})[0])
"""


def case(rule, seed):
    model, dtype = random_model(rule, seed), (np.float32, np.float64)[seed % 2]
    graph, rows = (
        to_onnx(with_probabilities(model), input_type=dtype.__name__, proba=seed > 0),
        narrowed(model, probe_rows(model), dtype),
    )
    return graph, feed(model, [one.name for one in graph.graph.input], rows, dtype), model.predict_index(rows)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rule", RULES)
def test_the_checker_and_the_reference_evaluator_accept_it(rule, seed):
    graph, inputs, expected = case(rule, seed)
    onnx.checker.check_model(graph, full_check=True)
    assert graph.ir_version == 7
    assert {(one.domain, one.version) for one in graph.opset_import} - {("ai.onnx.ml", 2)} == {("", 13)}
    assert (ReferenceEvaluator(graph).run(["class_index"], inputs)[0] == expected).all()


def test_onnxruntime_1_16_agrees(tmp_path):
    python = os.environ.get("OLD_ONNXRUNTIME_PYTHON") or lacking("OLD_ONNXRUNTIME_PYTHON names no Python with 1.16")
    cases = {f"{rule}{seed}": case(rule, seed) for rule in RULES for seed in range(2)}
    for name, (graph, inputs, _) in cases.items():
        onnx.save(graph, tmp_path / f"{name}.onnx")
        np.savez(tmp_path / name, **{key: x.astype(str) if x.dtype == object else x for key, x in inputs.items()})
    subprocess.run([python, "-c", OLD_RUNTIME, tmp_path], check=True)
    for name, (*_, expected) in cases.items():
        assert (np.load(tmp_path / f"{name}.npy") == expected).all()


@pytest.mark.parametrize("seed", range(12))
def test_gaps_in_a_lone_row_and_an_empty_batch(seed):
    """A gap must get through Clip as NaN, and a runtime treats a few values with other code than many."""
    model = varied_model(seed)
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    rows = narrowed(model, probe_rows(model), np.float32)
    gaps = np.flatnonzero(model.has_gaps(model.encoding.numbers(rows)))
    assert len(gaps)
    for some in (rows.take(slice(0)), *(rows.take([at]) for at in gaps[:20])):
        inputs = feed(model, [one.name for one in session.get_inputs()], some, np.float32)
        assert session.run(["class_index"], inputs)[0].tolist() == model.predict_index(some).tolist()


def test_metadata(penguin_model):
    metadata = {entry.key: entry.value for entry in to_onnx(penguin_model).metadata_props}
    assert json.loads(metadata["features"]) == penguin_model.features
    assert json.loads(metadata["classes"]) == ["Adelie", "Chinstrap", "Gentoo"]
    assert metadata["fingerprint"] == penguin_model.fingerprint


def test_the_example(penguin_model, tmp_path):
    onnx.save(to_onnx(penguin_model), tmp_path / "model.onnx")
    command = [sys.executable, ROOT / "examples/score_in_onnxruntime.py", tmp_path / "model.onnx"]
    assert subprocess.check_output(command, text=True).split() == ["Adelie", "Gentoo"]
