"""Time and peak memory of the command as the rows grow. The rows are letter's, repeated with a little noise.

A second table is for five columns of 900 categories. Without DATA_FOLDER, only that one is made.

python benchmarks/scale.py [DATA_FOLDER]
"""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir

import numpy as np
import pyarrow as pa
from datasets import print_header, print_row, read_set
from pyarrow import csv, parquet

from pwl_export import load
from pwl_export.train.estimators import ESTIMATORS

BLOCK = 100_000
# The peak of this process alone: the figure that a parent gets for its child starts at the parent's own size.
MEASURED = """
import atexit, pathlib, re
from pwl_export.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]))
main()
"""


def write(path, X, y, rows):
    rng, names = np.random.default_rng(0), [*(f"x{at}" for at in range(X.shape[1])), "label"]

    def block():
        some = rng.integers(len(y), size=BLOCK)
        return pa.table([*(X[some] + rng.normal(0, 0.3, X[some].shape)).round(2).T, y[some]], names)

    with (csv.CSVWriter if path.endswith(".csv") else parquet.ParquetWriter)(path, block().schema) as writer:
        for _ in range(rows // BLOCK):
            writer.write_table(block())


def cost(*arguments):
    """Seconds and peak MB, as text."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", MEASURED, *arguments], check=True, capture_output=True, text=True)
    return (f"{time.perf_counter() - start:.0f}", f"{int(done.stdout.split()[-1]) / 1000:,.0f}")


def measure(title, rows, *arguments):
    print_row(title, f"{rows:,}", *cost(*arguments))


def many_categories():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(900, size=(5, 25_000)), rng.normal(size=(5, 900))
    columns = {f"c{at}": np.char.add("v", values.astype(str)) for at, values in enumerate(codes)}
    terms = np.take_along_axis(effects, codes, axis=1)
    labels = {f"{count} of the columns": terms[:count].sum(axis=0) > 0 for count in (1, 2, 5)}
    runs = [("fit", method) for method in ESTIMATORS] + [("build", "auto")]
    print_header("the label follows", "command", "seconds", "peak MB", "accuracy on 5,000 other rows")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for title, truth in (labels | {"nothing": rng.random(25_000) < 0.5}).items():
            y = np.where(truth, "high", "low")
            csv.write_csv(pa.table(columns | {"label": y})[:20_000], "rows.csv")
            for command, method in runs:
                out = "model.json" if command == "fit" else "."
                figures = cost(command, "rows.csv", "--label", "label", "--method", method, "-o", out)
                accuracy = (load("model.json").predict(columns) == y)[20_000:].mean()
                print_row(title, f"`{command} --method {method}`", *figures, f"{accuracy:.1%}")


def many_rows(folder):
    X, y, *_ = read_set(folder, "letter")
    print_header("command", "rows", "seconds", "peak MB")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for rows in (100_000, 1_000_000):
            write("rows.csv", X, y, rows)
            measure("`fit --budget 2KB`", rows, "fit", "rows.csv", "--label", "label", "--budget", "2KB", "-o", "m")
        for path, kind in (("rows.csv", "CSV"), ("rows.parquet", "Parquet")):
            for rows in (1_000_000, 10_000_000):
                write(path, X, y, rows)
                measure(f"`predict`, {kind}", rows, "predict", "m", path, "-o", "out.csv")


if __name__ == "__main__":
    if sys.argv[1:]:
        many_rows(sys.argv[1])
    many_categories()
