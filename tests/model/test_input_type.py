"""A model takes doubles by default where float32 cannot keep its training values apart, and only there."""

import html
import re

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from models import assert_exact

from pwl_export import ForestClassifier, PairwiseClassifier, ScorecardClassifier, TenmotoClassifier, to_c, to_onnx

ESTIMATORS = [PairwiseClassifier, TenmotoClassifier, ScorecardClassifier, ForestClassifier]


def close_together(base, spread):
    rng = np.random.default_rng(0)
    steps = rng.integers(600, size=400)
    return np.column_stack([base + steps * spread / 600, rng.normal(size=400)]), (steps > 290).astype(int)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(("base", "spread"), [(1.7e9, 600), (48.8583, 1e-5)])
def test_the_default_graph_gives_pythons_class(estimator, base, spread):
    X, y = close_together(base, spread)
    model = estimator(effort="quick").fit(X, y).model_
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    assert session.run(["label"], {"X": X})[0].tolist() == model.predict(X).tolist()
    assert np.mean(model.predict(X) == y) > 0.95
    assert "model_predict_f64(x)" in to_c(model).partition("*/")[0]
    assert_exact(model, X)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(("base", "spread"), [(0, 1), (1.7e9, 3e7), (20_000, 600)])
def test_other_models_take_floats(estimator, base, spread):
    model = estimator(effort="quick").fit(*close_together(base, spread)).model_
    assert to_onnx(model).graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    assert "model_predict(x)" in to_c(model).partition("*/")[0]


def test_a_build_says_so_and_its_example_runs(cli, tmp_path, monkeypatch, capfd):
    X, y = close_together(1.7e9, 600)
    pd.DataFrame({"paid": X[:, 0], "y": y}).to_csv(tmp_path / "a.csv", index=False)
    done = cli("build", "a.csv", "--label", "y", "--method", "pairwise", "-C", 1, "--out", "out")
    assert (done.status, "doubles" in done.out) == (0, True)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "model_predict_f64(x)" in page
    monkeypatch.chdir(tmp_path / "out")
    exec(html.unescape(re.search(r'<pre id="onnx">(.*?)</pre>', page, re.DOTALL)[1]))
    assert capfd.readouterr().out in ("[0]\n", "[1]\n")
