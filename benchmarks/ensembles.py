"""Imported forests and boosters on a microcontroller, beside m2cgen and emlearn; a very large import; and distilling.

python benchmarks/ensembles.py DATA_FOLDER [flash|forest|large|distil ...]
"""

import resource
import sys
import tempfile
import time
import warnings
from pathlib import Path

import business
import numpy as np
import peers
from boards import peer_on_arm
from borrowed import ENTRY, INT_ENTRY, linked_bytes
from datasets import print_header, print_row, read_set
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from pwl_export import InputError, distil, flash_bytes, import_model, to_c, to_onnx, to_sql, verify_exports
from pwl_export.verify.boards.unicorn_cpu import CORTEX_M4


def adult_as_codes(folder):
    """Every peer takes numbers."""
    X, y, X_test, _ = business.read(Path(folder) / "business", "adult")
    text = list(X.select_dtypes("category"))
    X, X_test = (one.assign(**{name: one[name].cat.codes for name in text}).to_numpy(np.float32) for one in (X, X_test))
    return LGBMClassifier(verbose=-1).fit(X, (y == ">50K").astype(int)), X, X_test


def flash(folder):
    booster, X, _ = adult_as_codes(folder)
    theirs = linked_bytes(peers.m2cgen_source(booster), peers.FLAGS)
    print_row(
        "LightGBM on adult, bytes", f"{linked_bytes(to_c(import_model(booster, X)) + ENTRY):,}", f"m2cgen {theirs:,}"
    )
    X, y, *_ = business.read(Path(folder) / "business", "adult")
    own = import_model(LGBMClassifier(verbose=-1).fit(X, y), X)
    print_row("the same with its own categories, bytes", f"{linked_bytes(to_c(own) + ENTRY):,}", "")


def forest(folder):
    X, y, X_test, y_test = data = read_set(folder, "pendigits")
    for trees, leaves in ((15, 256), (100, None)):
        model = import_model(RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0).fit(X, y), X)
        peer, [result] = (
            peers.forest(data, trees, leaves),
            verify_exports(model, X_test[:200], on="cortex-m4", optimize="speed").results,
        )
        title = f"{trees} trees on pendigits"
        print_row(
            f"{title}, bytes",
            f"{linked_bytes(to_c(model) + ENTRY):,}",
            f"emlearn {linked_bytes(peer.source, peers.FLAGS):,}",
        )
        from_integers = linked_bytes(to_c(model, optimize="speed") + INT_ENTRY)
        print_row(f"{title}, for speed: bytes from integers", f"{from_integers:,}", "")
        print_row(f"{title}, for speed: bytes from floats", f"{result.costs['flash_bytes']:,}", "")
        theirs = peer_on_arm(peer, CORTEX_M4, model, y_test)
        ours = result.costs["mean_instructions_from_integers"]
        print_row(f"{title}, instructions from integers", f"{ours:,}", f"emlearn {theirs:,}")
        print_row(f"{title}, instructions from floats", f"{result.costs['mean_instructions']:,}", "")


def large(_):
    """Run it alone, for its memory to mean anything."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8_000, 20))
    booster = LGBMClassifier(n_estimators=1_000, num_leaves=255, min_child_samples=2, learning_rate=0.01, verbose=-1)
    booster.fit(X, X[:, 0] * X[:, 1] + rng.normal(size=len(X)) > 0)
    start = time.perf_counter()
    model = import_model(booster, X)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.json")
    assert to_c(model) and to_onnx(model)
    try:
        to_sql(model)
    except InputError as error:
        print(error, file=sys.stderr)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print_row(f"{model.rule.size}: import, save, C and ONNX", f"{time.perf_counter() - start:.0f} s, {peak:,} MB", "")


def distilled(folder):
    X, y, X_test, y_test = read_set(folder, "pendigits")
    teacher = make_pipeline(StandardScaler(), SVC()).fit(X, y)
    model = distil(teacher, X, budget="2KB")
    scores = (f"{100 * np.mean(one.predict(X_test) == y_test):.2f}" for one in (model, teacher))
    print_row(
        f"an RBF SVM on pendigits in {flash_bytes(model):,} bytes, accuracy",
        next(scores),
        f"the teacher {next(scores)}",
    )
    X, y, X_test, y_test = business.read(Path(folder) / "business", "adult")
    model = distil(teacher := LGBMClassifier(verbose=-1).fit(X, y), X, budget="2KB")
    scores = (f"{100 * roc_auc_score(y_test, one.predict_proba(X_test)[:, 1]):.2f}" for one in (model, teacher))
    print_row(f"LightGBM on adult in {flash_bytes(model):,} bytes, AUC", next(scores), f"the teacher {next(scores)}")


CASES = {
    "large": large,
    "flash": flash,
    "forest": forest,
    "distil": distilled,
}


def main(folder, *cases):
    warnings.simplefilter("ignore")
    print_header("case", "ours", "the peer's")
    for case in cases or CASES:
        CASES[case](folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
