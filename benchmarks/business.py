"""Ranking, fit time and DuckDB's speed on business tables, beside a logistic regression, LightGBM and orbital.

python benchmarks/business.py DATA_FOLDER/business [SET ...]
"""

import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import orbital
import orbital.types
import pandas as pd
import skl2onnx
from borrowed import ENTRY, linked_bytes
from datasets import print_header, print_row
from lightgbm import LGBMClassifier
from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
from skl2onnx import update_registered_converter
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes as classifier_shapes
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits
from timing import best_seconds

from pwl_export import AutoClassifier, import_model, to_c, to_sql

SETS = ("adult", "bank", "taiwan", "telco", "lending", "hpc")
ROWS = 300_000


def read(folder, name):
    """X_train, y_train, X_test, y_test, with text as categories."""
    train, test = (pd.read_csv(Path(folder) / f"{name}-{part}.csv.gz") for part in ("train", "test"))
    text = train.drop(columns="label").select_dtypes(exclude="number")
    kinds = {column: pd.CategoricalDtype(sorted({*train[column].dropna(), *test[column].dropna()})) for column in text}
    return [part for rows in (train, test) for part in (rows.drop(columns="label").astype(kinds), rows["label"])]


def encoded(X, numbers, last):
    text = list(X.select_dtypes("category"))
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer((one_hot, text), (numbers, list(X.drop(columns=text)))), last)


def judged(estimator, X, y, X_test, y_test):
    """AUC in %, log loss, and the fit's CPU seconds."""
    start = time.process_time()
    estimator.fit(X, y)
    seconds, probabilities = time.process_time() - start, estimator.predict_proba(X_test)
    auc = roc_auc_score(y_test, probabilities if probabilities.shape[1] > 2 else probabilities[:, 1], multi_class="ovr")
    return f"{100 * auc:.1f}, {log_loss(y_test, probabilities):.3f}", seconds


def ranking(folder, names):
    titles = ("logistic", "LightGBM", "ours", "ours, 2 KB")
    print_header("set", *titles, "picked", "bytes", "picked, 2 KB", "bytes", "our seconds", "LightGBM's")
    for name in names:
        data = read(folder, name)
        logistic = encoded(
            data[0], make_pipeline(SimpleImputer(), StandardScaler()), LogisticRegression(max_iter=2_000)
        )
        estimators = [logistic, LGBMClassifier(n_jobs=1, verbose=-1), AutoClassifier(), AutoClassifier(budget="2KB")]
        figures, seconds = zip(*(judged(one, *data) for one in estimators), strict=True)
        picks = [(one.model_.method, f"{linked_bytes(to_c(one) + ENTRY):,}") for one in estimators[2:]]
        print_row(name, *figures, *picks[0], *picks[1], f"{seconds[2]:.1f}", f"{seconds[1]:.1f}")


def orbital_booster(X, y, X_test):
    """LightGBM behind a one-hot encoder, the rows as it takes them, and orbital's SQL for it."""
    options = {"nocl": [True, False], "zipmap": [True, False, "columns"]}
    update_registered_converter(
        LGBMClassifier, "LightGbmLGBMClassifier", classifier_shapes, convert_lightgbm, options=options
    )
    text = list(X.select_dtypes("category"))
    booster = encoded(X, "passthrough", LGBMClassifier(n_jobs=1, verbose=-1))
    kinds = {name: object if name in text else float for name in X}
    X, rows = (one.astype(kinds).fillna("unknown") for one in (X, X_test))  # orbital takes no missing values in text
    booster.fit(X, (y == y.max()).astype(int))
    types = {name: orbital.types.StringColumnType() if name in text else orbital.types.DoubleColumnType() for name in X}
    with patch("skl2onnx.to_onnx", partial(skl2onnx.to_onnx, target_opset={"": 15, "ai.onnx.ml": 3})):
        return booster, X, rows, orbital.export_sql("data", orbital.parse_pipeline(booster, types), dialect="duckdb")


def scored(database, sql):
    """Every column of every row is worked out, and none is sent."""
    return database.execute(f"SELECT MAX(COLUMNS(*)) FROM (\n{sql}\n)").fetchall()


def speed(folder):
    X, y, X_test, _ = read(folder, "adult")
    model = AutoClassifier().fit(X, y).model_
    booster, X, rows, theirs = orbital_booster(X, y, X_test)
    database = duckdb.connect(config={"threads": 1})
    database.from_df(rows.iloc[np.arange(ROWS) % len(rows)]).create("data")
    queries = {
        "ours, the class": to_sql(model, "duckdb", keep=[]),
        "ours, with probabilities": to_sql(model, "duckdb", keep=[], proba=True),
        "ours for the same LightGBM, with probabilities": to_sql(
            import_model(booster, X), "duckdb", keep=[], proba=True
        ),
        "orbital's LightGBM, with probabilities": theirs,
    }

    print_header("query", "rows a second")
    for title, seconds in zip(
        queries, best_seconds([partial(scored, database, sql) for sql in queries.values()], 3), strict=True
    ):
        print_row(title, f"{ROWS / seconds:,.0f}")


def main(folder, *names):
    with threadpool_limits(1):
        ranking(folder, [name for name in names or SETS if name != "speed"])
        if not names or "speed" in names:
            speed(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
