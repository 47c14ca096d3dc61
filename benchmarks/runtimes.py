"""Speed in onnxruntime and in Python on one thread, beside skl2onnx and scikit-learn.

python benchmarks/runtimes.py DATA_FOLDER
"""

import sys
import warnings
from functools import partial

import numpy as np
import onnxruntime
import skl2onnx
from contestants import fit_both
from datasets import print_header, print_row, read_set
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from timing import best_seconds

from pwl_export import PairwiseClassifier, to_onnx


def labeller(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return lambda X: session.run(["label"], {"X": X})[0]


def converted(pipeline, X):
    options = {"zipmap": False}
    return labeller(skl2onnx.to_onnx(pipeline, X[:1].astype(np.float32), options={id(pipeline[-1]): options}))


def race(title, ours, theirs, rows, sizes):
    for size in sizes:
        X = np.resize(rows, (size, rows.shape[1]))
        rounds = {1: 100, 100_000: 9}.get(size, 3)
        own, other = best_seconds([partial(ours, X), partial(theirs, X)], rounds, calls=max(1, 200 // size))
        print_row(title, f"{size:,}", f"{1e9 * own / size:,.0f}", f"{1e9 * other / size:,.0f}", f"{other / own:.2f}")


def main(folder):
    X, y, X_test, y_test = data = read_set(folder, "pendigits")
    model, mlp = fit_both(*data)
    svc, narrow = make_pipeline(StandardScaler(), SVC(kernel="linear")).fit(X, y), X_test.astype(np.float32)
    print_header("contest", "rows", "ns a row, pwl-export", "ns a row, peer", "times as fast")
    race("onnxruntime, beside the MLP", labeller(to_onnx(model)), converted(mlp, X), narrow, (1, 100_000, 10**6))
    for decide in ("min", "vote"):
        pairwise = PairwiseClassifier(decide=decide).fit(X, y)
        scores = (f"{100 * one.score(X_test, y_test):.1f}%" for one in (pairwise, svc))
        title = "onnxruntime, pairwise {} ({}) beside a linear SVC ({})".format(decide, *scores)
        race(title, labeller(to_onnx(pairwise)), converted(svc, X), narrow, (100_000,))
    race("`Model.predict`, beside the MLP's", model.predict, mlp.predict, X_test, (1, 100_000, 10**6))


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=FutureWarning):
        main(*sys.argv[1:])
