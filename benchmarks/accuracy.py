"""Test accuracy, AUC and CPU time of `auto` over three seeds, as lines of JSON, and a comparison of two such files.

python benchmarks/accuracy.py DATA_FOLDER [--seeds 0,1,2] [CASE ...] > now.jsonl
python benchmarks/accuracy.py --compare before.jsonl now.jsonl

A case is a set and any budget, such as `letter:2KB`. To measure another version, put its checkout on PYTHONPATH.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import print_header, print_row
from sklearn.metrics import roc_auc_score

from pwl_export import AutoClassifier, WindowClassifier
from pwl_export.export.c import flash_bytes

PUBLIC = ("banana", "vowel", "dna", "satimage", "pendigits", "shuttle", "usps", "letter")
BUSINESS = ("hpc", "telco", "lending", "taiwan", "bank", "adult")
SIGNALS = {"fan": (128, 64, None), "watch": (128, 64, "subject"), "fsdd": (4_096, 4_096, None)}  # window, hop, group
CASES = (
    *(f"{name}:2KB" for name in PUBLIC),
    *BUSINESS,
    *(f"{name}:4KB" for name in SIGNALS),
    *("banana", "vowel", "dna", "satimage", "pendigits", "hpc:2KB", "telco:2KB", "adult:2KB"),
)


def read(folder, name):
    """Return the training and the test rows of a set."""
    subfolder = "business" if name in BUSINESS else "signals" if name in SIGNALS else ""
    return [pd.read_csv(Path(folder, subfolder, f"{name}-{part}.csv.gz")) for part in ("train", "test")]


def windows_of(frame, channels, length, hop):
    """Return every window of every recording, and its label."""
    samples, labels = [], []
    for _, run in frame.groupby("recording", sort=False):
        values = run[list(channels)].to_numpy(float)
        for start in range(0, len(run) - length + 1, hop):
            samples.append(values[start : start + length])
            labels.append(run["label"].iloc[start])
    return np.array(samples), np.array(labels)


def measure(folder, case, seed):
    """Train on one case, and score the model on the test rows."""
    name, _, budget = case.partition(":")
    train, test = read(folder, name)
    options = {"budget": budget or None, "random_state": seed}
    start = time.process_time()
    if name in SIGNALS:
        length, hop, group = SIGNALS[name]
        estimator = WindowClassifier(window=length, hop=hop, recording="recording", **options)
        estimator.fit(train.drop(columns="label"), train["label"], groups=group)
    else:
        estimator = AutoClassifier(**options).fit(train.drop(columns="label"), train["label"])
    seconds = time.process_time() - start

    model = estimator.model_
    X, y = test.drop(columns="label"), test["label"].to_numpy()
    if name in SIGNALS:
        X, y = windows_of(test, model.features, length, hop)
    figures = {"case": case, "seed": seed, "seconds": seconds, "method": model.method, "bytes": flash_bytes(model)}
    figures["accuracy"] = 100 * np.mean(model.predict(X) == y)
    if estimate := getattr(estimator, "estimate_", None):
        figures["estimate"] = 100 * estimate.accuracy
    if name in BUSINESS:
        probabilities = model.predict_proba(X)
        if len(model.classes) == 2:
            probabilities = probabilities[:, 1]
        figures["auc"] = 100 * roc_auc_score(y, probabilities, multi_class="ovr")
    return figures


def compare(before_path, now_path):
    """Print each case's mean figure and its spread over seeds: the AUC of a business table, and otherwise accuracy."""
    runs = [pd.read_json(path, lines=True) for path in (before_path, now_path)]
    for run in runs:
        run["figure"] = run.get("auc", run["accuracy"]).fillna(run["accuracy"])
    print_header("case", "before", "spread", "now", "change", "bytes before", "bytes now", "times less CPU", "picked")
    changes = []
    for case, now in runs[1].groupby("case", sort=False):
        before = runs[0][runs[0]["case"] == case]
        if before.empty:
            continue
        changes.append(now["figure"].mean() - before["figure"].mean())
        print_row(
            case,
            f"{before['figure'].mean():.2f}",
            f"{np.ptp(before['figure']):.2f}",
            f"{now['figure'].mean():.2f}",
            f"{changes[-1]:+.2f}",
            f"{before['bytes'].mean():.0f}",
            f"{now['bytes'].mean():.0f}",
            f"{before['seconds'].mean() / now['seconds'].mean():.1f}",
            ", ".join(now["method"].unique()),
        )
    print(f"\nMean change: {np.mean(changes):+.2f} points")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("--compare", action="store_true")
    arguments = parser.parse_intermixed_args()
    if arguments.compare:
        compare(*arguments.paths)
        return
    warnings.simplefilter("ignore")
    folder, *cases = arguments.paths
    for seed in map(int, arguments.seeds.split(",")):
        for case in cases or CASES:
            print(json.dumps(measure(folder, case, seed)), flush=True)


if __name__ == "__main__":
    main()
