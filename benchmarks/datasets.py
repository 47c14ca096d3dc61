"""The benchmark sets: a folder of NAME-train.csv.gz and NAME-test.csv.gz, with the class in `label`."""

from pathlib import Path

import pandas as pd


def read_set(folder, name):
    """X_train, y_train, X_test, y_test."""
    frames = (pd.read_csv(Path(folder) / f"{name}-{part}.csv.gz") for part in ("train", "test"))
    return [
        part for frame in frames for part in (frame.drop(columns="label").to_numpy(float), frame["label"].to_numpy())
    ]


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print("|---" * len(cells) + "|")
