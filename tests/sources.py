"""Models that are trained elsewhere, rows for them, and the check that an import follows its source."""

import numpy as np
import onnx
import pandas as pd
from onnx import helper, numpy_helper
from sklearn import ensemble

from pwl_export import import_model
from pwl_export.model import Cuts

TEXT = ["plan", "city"]
FOREST = ensemble.RandomForestClassifier(7, min_samples_leaf=3, random_state=0)


def table(rows, classes=2, seed=0, has_missing=True):
    """A byte count over many decades, a price with zeros, a count, two columns of text, and a numeric code."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"bytes sent": np.exp(rng.normal(6, 4, rows)), "price": rng.normal(size=rows).round(1)})
    X["calls"], X["plan"] = rng.poisson(3, rows), rng.choice(["basic", "plus", "pro"], rows)
    X["city"], X["region"] = (
        rng.choice(["Oslo", "Lima", "Zürich", "Cairo", "Quito", "東京"], rows),
        rng.choice([3, 7, 40], rows),
    )
    risk = np.sin(np.log(X["bytes sent"])) + X["price"] + (X["plan"] == "plus") + X["city"].isin(["Lima", "東京"])
    risk += (X["region"] == 7) - 0.2 * X["calls"] + rng.normal(0, 0.5, rows)
    if has_missing:
        X.loc[(rng.random(rows) < 0.2) & (risk > 1), "price"] = np.nan
        X.loc[rng.random(rows) < 0.1, "city"] = np.nan
    return X, np.digitize(risk, [0.5, 1.5][: classes - 1])


def numeric(rows, classes=2, seed=0, has_missing=True):
    X, y = table(rows, classes, seed, has_missing)
    return X.drop(columns=TEXT), y


def at_thresholds(model, X):
    """X, and its rows with one number moved onto a cut, or to the double or the float32 on either side."""
    parts, rng = [X], np.random.default_rng(1)
    for column in model.encoding.columns:
        if isinstance(column.reader, Cuts):
            cuts = rng.permutation(
                [cut for cut in column.reader.cuts if X[column.name].min() <= cut <= X[column.name].max()]
            )[:60]
            near = [
                np.nextafter(cuts.astype(kind), kind(way))
                for kind in (np.float64, np.float32)
                for way in (-np.inf, np.inf)
            ]
            values = np.concatenate([cuts, *near]).repeat(2)
            parts.append(X.sample(len(values), replace=True, random_state=0).assign(**{column.name: values}))
    return pd.concat([part for part in parts if len(part)], ignore_index=True)


def assert_follows(source, X, fresh, model=None):
    model = model or import_model(source, X)
    rows = at_thresholds(model, fresh)
    if hasattr(source, "predict_proba") and model.calibration:
        assert np.abs(model.predict_proba(rows) - source.predict_proba(rows)).max() < 0.001
    scores = np.sort(model.scores(rows) + np.array(model.offsets or 0), axis=1)
    is_sure = scores[:, -1] - scores[:, -2] >= model.origin.sure_margin
    assert (model.predict(rows) == np.ravel(source.predict(rows)))[is_sure].all()
    assert is_sure.mean() > 0.97
    return model


def dense_graph(activation="Relu"):
    """As PyTorch writes one: a scaling, Gemm, batch normalisation, and logits at the end."""
    rng = np.random.default_rng(0)
    shapes = {"mean": 4, "w1": (16, 4), "b1": 16, "gain": 16, "shift": 16, "centre": 16, "w2": (16, 3), "b2": 3}
    values = {name: rng.normal(size=shape) for name, shape in shapes.items()} | {"spread": rng.random(16) + 0.5}
    steps = [("Sub", ["mean"], {}), ("Gemm", ["w1", "b1"], {"transB": 1})]
    steps += [("BatchNormalization", ["gain", "shift", "centre", "spread"], {}), (activation, [], {})]
    steps += [("MatMul", ["w2"], {}), ("Add", ["b2"], {})]
    nodes = [
        helper.make_node(kind, [f"t{at}", *more], [f"t{at + 1}"], **options)
        for at, (kind, more, options) in enumerate(steps)
    ]
    ends = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", width])]
        for name, width in (("t0", 4), ("t6", 3))
    )
    graph = helper.make_graph(
        nodes, "net", *ends, [numpy_helper.from_array(np.float32(v), name) for name, v in values.items()]
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 15)])
