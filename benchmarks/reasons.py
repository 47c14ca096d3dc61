"""What three reasons add to the size and the time of a forest's SQL, as ratios from one run.

python benchmarks/reasons.py DATA_FOLDER
"""

import sqlite3
import sys
import warnings
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from datasets import print_header, print_row
from lightgbm import LGBMClassifier
from timing import best_seconds

from pwl_export import ForestClassifier, import_model, to_sql

SETS = {"hotel": "dated/hotel-train.csv.gz", "adult": "business/adult-train.csv.gz"}
NO_INPUTS = ["booking_id", "reservation_status", "reservation_status_date", "arrival_date", "label"]
ROWS = {"duckdb": 200_000, "sqlite": 10_000}


def connected(engine, rows):
    rows = rows.iloc[np.arange(ROWS[engine]) % len(rows)]
    if engine == "duckdb":
        database = duckdb.connect(config={"threads": 1})
        database.from_df(rows).create("data")
    else:
        database = sqlite3.connect(":memory:")
        rows.to_sql("data", database)
    return database


def stored(database, sql):
    database.execute(f"CREATE TEMP TABLE scored AS\n{sql}")
    database.execute("DROP TABLE scored")


def main(folder):
    warnings.simplefilter("ignore")
    print_header("model", "splits", "engine", "kB", "with reasons", "times the size", "times as long")
    for name, path in SETS.items():
        table = pd.read_csv(Path(folder) / path).sample(frac=1, random_state=0)
        X, y = table.drop(columns=NO_INPUTS, errors="ignore"), table["label"]
        typed = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        models = {
            "LightGBM": import_model(LGBMClassifier(n_jobs=1, verbose=-1).fit(typed, y), typed),
            "our forest": ForestClassifier().fit(X, y).model_,
        }
        for title, model in models.items():
            splits = sum(len(tree.splits) for tree in model.rule.trees)
            for engine in ROWS:
                database = connected(engine, X)
                plain, explained = (to_sql(model, engine, keep=[], proba=True, reasons=count) for count in (0, 3))
                before, after = best_seconds([partial(stored, database, sql) for sql in (plain, explained)], 3)
                sizes = len(plain) // 1000, len(explained) // 1000, f"{len(explained) / len(plain):.2f}"
                print_row(f"{title} on {name}", f"{splits:,}", engine, *sizes, f"{after / before:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
