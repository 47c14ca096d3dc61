"""Window models in 4 KB: accuracy beside emlearn's forests, cost on a Cortex-M4F, and what they refuse.

python benchmarks/recordings.py SIGNALS_FOLDER [SET[:INSTRUCTIONS] ...]
python benchmarks/recordings.py SIGNALS_FOLDER --scale
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from borrowed import STREAM_ENTRY, counted_calls, linked_bytes
from datasets import print_header, print_row
from scale import cost

from pwl_export import WindowClassifier, to_c
from pwl_export.export.c.size import ram_bytes

SETS = {"watch": (128, 64, "subject"), "fan": (128, 64, None), "fsdd": (4_096, 4_096, None)}
CASES = ("watch", "watch:40000", "fan", "fsdd")  # a set, and any limit on instructions
FORESTS = [(trees, leaves) for trees in (3, 7, 15) for leaves in (16, 32, 64, 128)]


def windows_of(frame, channels, length, hop):
    runs = [run for _, run in frame.groupby("recording", sort=False)]
    starts = [(run, at) for run in runs for at in range(0, len(run) - length + 1, hop)]
    samples = np.array([run[list(channels)].to_numpy(float)[at : at + length] for run, at in starts])
    return samples, np.array([run["label"].iloc[at] for run, at in starts])


def float_features(X):
    """What one would write by hand for emlearn: statistics, and 8 bands of an FFT. A long window gets 8 frames."""
    X = X.reshape(len(X), 8 if X.shape[1] > 1_000 else 1, -1, X.shape[2])
    spectrum = np.abs(np.fft.rfft(X - X.mean(axis=2, keepdims=True), axis=2))
    starts = np.unique(np.geomspace(1, spectrum.shape[2], 9).astype(int))[:-1]
    bands = np.log1p(np.add.reduceat(spectrum, starts, axis=2))
    simple = (X.mean(axis=2), X.std(axis=2), X.min(axis=2), X.max(axis=2), np.abs(np.diff(X, axis=2)).mean(axis=2))
    return np.hstack([part.reshape(len(X), -1) for part in (*simple, bands)])


def best_forest(X, y, X_test, y_test):
    """The best on the test file within 16 KB, with its feature code uncounted, which flatters it."""
    found = (peers.forest((float_features(X), y, float_features(X_test), y_test), *size) for size in FORESTS)
    return max(peer.accuracy for peer in found if linked_bytes(peer.source, peers.FLAGS) <= 16 * 1024)


def faults(X):
    """Every channel dead at 0, stuck at one reading, railed high, railed low, or full of noise."""
    levels = (0, X[:, :1], 32_767, -32_768, np.random.default_rng(0).integers(-(2**15), 2**15, X.shape))
    return np.concatenate([np.zeros_like(X) + level for level in levels])


def compare(folder, names):
    titles = "accuracy", "emlearn's", "picked", "bytes", "RAM", "instructions", "seconds", "answered", "faults refused"
    print_header("set", *titles)
    for case in names or CASES:
        name, _, limit = case.partition(":")
        length, hop, group = SETS[name]
        train, test = (pd.read_csv(Path(folder) / f"{name}-{part}.csv.gz") for part in ("train", "test"))
        estimator = WindowClassifier(window=length, hop=hop, recording="recording", budget="4KB")
        estimator.max_instructions = int(limit) if limit else None
        start, samples = time.perf_counter(), train.drop(columns="label")
        model = estimator.fit(samples, train["label"], groups=group).model_
        seconds = time.perf_counter() - start
        X, y = windows_of(test, model.features, length, hop)
        shares = np.mean(model.predict_index(X) >= 0), np.mean(model.predict_index(faults(X[::10])) < 0)
        print_row(
            case,
            f"{100 * np.mean(model.predict(X) == y):.1f}",
            f"{100 * best_forest(*windows_of(train, model.features, length, hop), X, y):.1f}",
            model.method,
            f"{linked_bytes(to_c(model) + STREAM_ENTRY):,}",
            f"{ram_bytes(model):,}",
            f"{max(count for _, count in counted_calls(model, model.optimize)):,}",
            f"{seconds:.0f}",
            *(f"{100 * share:.1f}" for share in shares),
        )


def scale(folder):
    """The command's time and peak memory on watch, and on ten jittered copies of it."""
    frame, rng = pd.read_csv(Path(folder) / "watch-train.csv.gz"), np.random.default_rng(0)
    channels = frame.columns[2:-1]
    print_header("samples", "fit, seconds", "peak MB", "predict, seconds", "peak MB")
    for copies in (1, 10):
        many = pd.concat(frame.assign(recording=frame["recording"] + 1_000 * copy) for copy in range(copies))
        many[channels] += rng.integers(-5, 6, many[channels].shape)
        with tempfile.TemporaryDirectory() as scratch:
            data, model = Path(scratch, "data.csv"), Path(scratch, "model.json")
            many.to_csv(data, index=False)
            options = ["--label", "label", "--window", "128", "--hop", "64", "--budget", "4KB"]
            options += ["--recording", "recording", "--group", "subject"]
            fit = cost("fit", data, *options, "-o", model)
            predict = cost("predict", model, data, "--recording", "recording", "-o", Path(scratch, "out.csv"))
        print_row(f"{len(many):,}", *fit, *predict)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    scale(sys.argv[1]) if "--scale" in sys.argv else compare(sys.argv[1], sys.argv[2:])
