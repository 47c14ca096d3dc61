"""The speed of C on this machine, a batch of rows at a time, beside emlearn and m2cgen.

python benchmarks/host.py DATA_FOLDER
"""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import peers
from datasets import print_header, print_row, read_set
from sklearn.ensemble import RandomForestClassifier
from timing import best_seconds

from pwl_export import PrototypeClassifier, to_c

FLAGS = (("-O2",), ("-O3", "-mavx2"))


def on_host(source, rows, flags, folder):
    """A function that classifies the rows, for a source that defines `batch(x, rows, classes)`."""
    path = Path(tempfile.mkdtemp(dir=folder), "batch.c")
    path.write_text(source)
    subprocess.run(
        ["cc", *flags, "-w", "-shared", "-fPIC", path, *peers.FLAGS, "-o", path.with_suffix(".so")], check=True
    )
    rows, classes = np.ascontiguousarray(rows), np.zeros(len(rows), np.intc)
    batch = ctypes.CDLL(path.with_suffix(".so")).batch

    def run():
        batch(ctypes.c_void_p(rows.ctypes.data), ctypes.c_long(len(rows)), ctypes.c_void_p(classes.ctypes.data))
        return classes

    return run


def main(folder):
    X, y, X_test, y_test = data = read_set(folder, "pendigits")
    model = PrototypeClassifier(planes=40, bits=8).fit(X, y).model_
    rivals = [peers.mlp(data, 26), peers.forest(data, 1, 256), peers.forest(data, 15, 256), peers.logistic(data)]
    rivals.append(peers.m2cgen_of(RandomForestClassifier(15, random_state=0), "15 full trees", data))
    loop = "void batch(const value *x, long n, int *c) { while (n--) *c++ = entry(x), x += 16; }"
    own = to_c(model, optimize="speed") + "void batch(float *x, long n, int *c) { model_predict_batch(x, n, c); }"
    sources = {"40 planes, 8 bits, speed": (own, X_test.astype(np.float32))}
    sources |= {f"{peer.tool}, {peer.setting}": (peer.source + loop, peer.test_rows) for peer in rivals}
    with tempfile.TemporaryDirectory() as scratch:
        runs = [[on_host(*pair, flags, scratch) for pair in sources.values()] for flags in FLAGS]
        times = np.array([best_seconds(contestants, rounds=15) for contestants in runs]).T * 1e9 / len(X_test)
        print_header("model", "accuracy", *(f"ns a row, {' '.join(flags)}" for flags in FLAGS))
        for title, run, nanoseconds in zip(sources, runs[0], times, strict=True):
            print_row(title, f"{100 * np.mean(run() == y_test):.1f}", *(f"{one:,.0f}" for one in nanoseconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
