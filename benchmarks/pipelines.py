"""Imports the pipelines of `notebooks.py`, and compares each with its source on test rows, beside skl2onnx and orbital.

python benchmarks/pipelines.py DATA_FOLDER/business [SET ...]
"""

import signal
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import onnxruntime
import orbital
import orbital.types
import pandas as pd
import skl2onnx
from datasets import print_header, print_row
from lightgbm import LGBMClassifier
from notebooks import pipelines
from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes as classifier_shapes
from xgboost import XGBClassifier

from pwl_export import InputError, flash_bytes, import_model, verify_exports

SETS = ("adult", "bank", "taiwan", "telco", "lending", "hpc")
TRAINING_ROWS, TEST_ROWS = 6_000, 5_000
PEER_SECONDS = 30
OPSETS = {"": 15, "ai.onnx.ml": 3}


def read(folder, name):
    """X_train, y_train and X_test. Missing text is a word, since the peers take none."""
    train, test = (pd.read_csv(Path(folder) / f"{name}-{part}.csv.gz") for part in ("train", "test"))
    train, test = train.sample(frac=1, random_state=0).head(TRAINING_ROWS), test.head(TEST_ROWS)
    text = list(train.drop(columns="label").select_dtypes(exclude="number"))
    X, X_test = (rows.drop(columns="label").fillna(dict.fromkeys(text, "unknown")) for rows in (train, test))
    return X.reset_index(drop=True), pd.factorize(train["label"], sort=True)[0], X_test


def ours(source, X, X_test, truth):
    """The share of the same class, that of no class, the largest gap in probability, the bytes, and the seconds."""
    start = time.process_time()
    try:
        model = import_model(source, X)
    except InputError as refusal:
        print(refusal, file=sys.stderr)
        return "refused", "", "", "", ""
    seconds = time.process_time() - start
    report = verify_exports(model, X_test.head(300))
    assert report.passed, str(report)
    answers = model.predict_index(X_test)
    gap = np.nanmax(np.abs(model.predict_proba(X_test) - source.predict_proba(X_test))[answers >= 0])
    shares = f"{np.mean(answers == truth):.2%}", f"{np.mean(answers < 0):.2%}"
    return *shares, f"{gap:.4f}", f"{flash_bytes(model):,}", f"{seconds:.1f}"


def in_onnx(source, X, X_test):
    kinds = {name: np.float32 if name in X.select_dtypes("number") else object for name in X}
    is_matrix = object not in kinds.values()
    sample = X.head(1).to_numpy(np.float32) if is_matrix else X.head(1).astype(kinds)
    graph = skl2onnx.to_onnx(source, sample, target_opset=OPSETS | {"": 18})
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    if is_matrix:
        return session.run(None, {"X": X_test.to_numpy(np.float32)})[0]
    feed = {one.name: X_test[[one.name]].to_numpy(kinds[one.name]) for one in session.get_inputs()}
    return session.run(None, feed)[0]


def in_orbital(source, X, X_test):
    numbers = list(X.select_dtypes("number"))
    types = {
        name: orbital.types.DoubleColumnType() if name in numbers else orbital.types.StringColumnType() for name in X
    }
    with patch("skl2onnx.to_onnx", partial(skl2onnx.to_onnx, target_opset=OPSETS)):
        sql = orbital.export_sql("data", orbital.parse_pipeline(source, types), dialect="duckdb")
    database = duckdb.connect(config={"threads": 1})
    database.register("data", X_test.astype({name: float if name in numbers else object for name in X}))
    return database.execute(sql).df()["output_label"].to_numpy().astype(int)


def give_up(*_):
    raise TimeoutError


def theirs(run, source, X, X_test, truth):
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, PEER_SECONDS, 1)
    try:
        return f"{np.mean(np.ravel(run(source, X, X_test)) == truth):.2%}"
    except Exception as error:  # a peer may fail in any way
        print(run.__name__, f"{type(error).__name__}: {error!s:.150}", file=sys.stderr)
        return "fails"
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def main(folder, names):
    warnings.simplefilter("ignore")
    options = {"nocl": [True, False], "zipmap": [True, False, "columns"]}
    for kind, convert in ((LGBMClassifier, convert_lightgbm), (XGBClassifier, convert_xgboost)):
        alias = {LGBMClassifier: "LightGbmLGBMClassifier", XGBClassifier: "XGBoostXGBClassifier"}[kind]
        skl2onnx.update_registered_converter(kind, alias, classifier_shapes, convert, options=options)
    tables = {name: read(folder, name) for name in SETS}
    sources = pipelines({name: table[0] for name, table in tables.items()})
    titles = ("same class", "no class", "probability gap", "bytes", "seconds", "skl2onnx", "orbital")
    print_header("set", "pipeline", *titles)
    for name in names:
        X, y, X_test = tables[name]
        for title, source in sources[name].items():
            source.fit(X, y)
            truth = np.ravel(source.predict(X_test))
            peers = (theirs(run, source, X, X_test, truth) for run in (in_onnx, in_orbital))
            print_row(name, title, *ours(source, X, X_test, truth), *peers)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] or SETS)
