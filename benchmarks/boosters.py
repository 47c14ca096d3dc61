"""The speed of imported boosters on each target, beside a peer that is given the same model, on one thread.

python benchmarks/boosters.py DATA_FOLDER [host|onnx|duckdb|python ...]

lleaves needs llvmlite 0.43, and so Python 3.11 or 3.12.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import business
import duckdb
import lleaves
import numpy as np
import onnxmltools
import onnxruntime
import orbital
import orbital.types
import pandas as pd
import skl2onnx
from datasets import print_header, print_row, read_set
from host import on_host
from lightgbm import LGBMClassifier
from onnxmltools.convert.common.data_types import FloatTensorType
from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits
from timing import best_seconds
from xgboost import XGBClassifier

from pwl_export import import_model, to_c, to_onnx, to_sql

BATCH, TABLE_ROWS = 20_000, 100_000


class Case(NamedTuple):
    title: str
    booster: Any
    model: Any
    rows: np.ndarray  # a batch of test rows, as float32


def cases(folder):
    """Fit and import each booster. Text becomes codes, since every peer takes numbers."""
    X, y, X_test, _ = business.read(Path(folder) / "business", "adult")
    text = list(X.select_dtypes("category"))
    positions = [X.columns.get_loc(name) for name in text]
    X, X_test = (
        rows.assign(**{name: rows[name].cat.codes for name in text}).to_numpy(np.float32) for rows in (X, X_test)
    )
    y = (y == ">50K").astype(int)
    rng = np.random.default_rng(0)
    gappy, gappy_test = (np.where((rows < 0) | (rng.random(rows.shape) < 0.1), np.nan, rows) for rows in (X, X_test))
    digits, digit, digits_test, _ = read_set(folder, "pendigits")
    pixels, shown, pixels_test, _ = read_set(folder, "usps")
    lightgbm = partial(LGBMClassifier, n_jobs=1, verbose=-1)
    fits = [
        ("LightGBM on adult", lightgbm().fit(X, y), X, X_test),
        ("with categories and gaps", lightgbm().fit(gappy, y, categorical_feature=positions), gappy, gappy_test),
        ("with 255 leaves", lightgbm(num_leaves=255).fit(X, y), X, X_test),
        ("XGBoost on adult", XGBClassifier(n_jobs=1).fit(X, y), X, X_test),
        ("LightGBM on pendigits, 10 classes", lightgbm().fit(digits, digit), digits, digits_test),
        ("LightGBM on usps, 256 columns", lightgbm().fit(pixels, shown % 2), pixels, pixels_test),
    ]
    return [
        Case(title, booster, import_model(booster, rows), np.resize(test, (BATCH, test.shape[1])).astype(np.float32))
        for title, booster, rows, test in fits
    ]


def compare(case, target, ours, theirs, rows, rounds=7, calls=1):
    """Print the nanoseconds that each side takes for a row."""
    seconds = best_seconds([ours, theirs], rounds, calls)
    times = (f"{1e9 * one / rows:,.0f}" for one in seconds)
    print_row(case.title, target, *times, f"{seconds[1] / seconds[0]:.2f}")


def check_classes(case, classes, rows):
    """Stop if a contestant is not running the booster's model."""
    assert np.mean(np.ravel(classes) == case.booster.predict(rows)) > 0.995


def in_c(case):
    """lleaves takes only LightGBM, so XGBoost's own prediction stands in for it."""
    source = to_c(case.model, optimize="speed")
    source += "void batch(float *x, long rows, int *classes) { model_predict_batch(x, rows, classes); }"
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(case.booster, LGBMClassifier):
            case.booster.booster_.save_model(f"{folder}/model.txt")
            compiled = lleaves.Model(f"{folder}/model.txt")
            compiled.compile(raw_score=True)
            peer, theirs = "lleaves", partial(compiled.predict, case.rows.astype(np.float64), n_jobs=1)
        else:
            peer, theirs = "XGBoost", partial(case.booster.predict, case.rows, output_margin=True)
        for flags in (["-O2"], ["-O3", "-march=native"]):
            ours = on_host(source, case.rows, flags, folder)
            check_classes(case, ours(), case.rows)
            compare(case, f"C at {' '.join(flags)}, {peer}", ours, theirs, BATCH)


def in_onnxruntime(case):
    """Both graphs give the class and the probabilities."""
    types = [("X", FloatTensorType([None, case.rows.shape[1]]))]
    if isinstance(case.booster, LGBMClassifier):
        peer = onnxmltools.convert_lightgbm(case.booster, initial_types=types, zipmap=False)
    else:
        peer = onnxmltools.convert_xgboost(case.booster, initial_types=types)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    graphs = (to_onnx(case.model, proba=True), peer)
    sessions = [onnxruntime.InferenceSession(graph.SerializeToString(), options) for graph in graphs]

    def call(session, rows):
        return partial(session.run, ["label", "probabilities"], {"X": rows})

    check_classes(case, call(sessions[0], case.rows)()[0], case.rows)
    compare(case, "onnxruntime, a batch", *(call(one, case.rows) for one in sessions), BATCH, rounds=3)
    compare(case, "onnxruntime, a row", *(call(one, case.rows[:1]) for one in sessions), 1, calls=500)


def orbital_sql(booster, names):
    """orbital takes a booster once onnxmltools' converter is registered, and the opset is pinned."""
    converter = convert_lightgbm if isinstance(booster, LGBMClassifier) else convert_xgboost
    options = {"nocl": [True, False], "zipmap": [True, False, "columns"]}
    shapes = calculate_linear_classifier_output_shapes
    skl2onnx.update_registered_converter(type(booster), type(booster).__name__, shapes, converter, options=options)
    types = {name: orbital.types.DoubleColumnType() for name in names}
    with patch("skl2onnx.to_onnx", partial(skl2onnx.to_onnx, target_opset={"": 15, "ai.onnx.ml": 3})):
        return orbital.export_sql("data", orbital.parse_pipeline(make_pipeline(booster), types), dialect="duckdb")


def in_duckdb(case):
    """Both queries give the class and the probabilities. orbital takes neither categories nor gaps."""
    if np.isnan(case.rows).any():
        return
    rows = np.resize(case.rows, (TABLE_ROWS, case.rows.shape[1])).astype(np.float64)
    database = duckdb.connect(config={"threads": 1})
    database.from_df(pd.DataFrame(rows, columns=case.model.features)).create("data")
    ours = to_sql(case.model, "duckdb", keep=[], proba=True)
    check_classes(case, database.execute(ours).df()["prediction"], rows)
    queries = (ours, orbital_sql(case.booster, case.model.features))
    runs = (partial(business.scored, database, sql) for sql in queries)
    compare(case, "DuckDB, orbital", *runs, TABLE_ROWS, rounds=2)


def in_python(case):
    """The peer is the quicker of the library's two ways: its booster, without the checks of its estimator."""
    if isinstance(case.booster, LGBMClassifier):
        theirs = partial(case.booster.booster_.predict, num_threads=1)
    else:
        theirs = case.booster.get_booster().inplace_predict
    check_classes(case, case.model.predict(case.rows), case.rows)
    for title, rows, calls in (("a batch", case.rows, 1), ("a row", case.rows[:1], 100)):
        runs = (partial(predict, rows) for predict in (case.model.predict, theirs))
        compare(case, f"Python, {title}", *runs, len(rows), rounds=3, calls=calls)


TARGETS = {"host": in_c, "onnx": in_onnxruntime, "duckdb": in_duckdb, "python": in_python}


def main(folder, *targets):
    warnings.simplefilter("ignore")
    print_header("model", "target", "our ns a row", "the peer's", "times as fast")
    with threadpool_limits(1):
        fitted = cases(folder)
        for target in targets or TARGETS:
            for case in fitted:
                TARGETS[target](case)


if __name__ == "__main__":
    main(*sys.argv[1:])
