"""The printed AUC and recall beside those of the next six months, on hotel bookings that are cut off at several dates.

python benchmarks/dated.py DATA_FOLDER/dated [SEEDS]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import print_header, print_row

from pwl_export import AutoClassifier, evaluate

CUT_OFFS = ("2016-06-01", "2016-09-01", "2016-12-01", "2017-03-01")  # the last is that of the test file
NO_INPUTS = ["booking_id", "reservation_status", "reservation_status_date", "label"]
OPTIONS = {"none": {}, "--time --recall 0.7": {"time": "arrival_date", "positive": 1, "recall": 0.7}}


def measure(bookings, cut_off, options, seed):
    """Return what the training printed, and what the next six months gave."""
    dates = pd.to_datetime(bookings["arrival_date"])
    start = pd.Timestamp(cut_off)
    past = bookings[dates < start]
    future = bookings[(dates >= start) & (dates < start + pd.DateOffset(months=6))]
    estimator = AutoClassifier(random_state=seed, **options).fit(past.drop(columns=NO_INPUTS), past["label"])
    return estimator.estimate_, evaluate(estimator, future, future["label"]).assessment


def main(folder, seeds="3"):
    warnings.simplefilter("ignore")
    bookings = pd.concat([pd.read_csv(Path(folder) / f"hotel-{part}.csv.gz") for part in ("train", "test")])
    print_header("options", "cut-off", "printed AUC", "AUC then", "gaps", "recalls then", "within the interval")
    for title, options in OPTIONS.items():
        for cut_off in CUT_OFFS:
            runs = [measure(bookings, cut_off, options, seed) for seed in range(int(seeds))]
            printed, reached = 100 * np.array([[one.auc for one in run] for run in runs]).T
            gaps = ", ".join(f"{gap:+.1f}" for gap in printed - reached)
            recalls = np.array([later.recalls["1"] for _, later in runs])
            low, high = np.array([said.recall_interval("1") for said, _ in runs]).T
            within = f"{((low <= recalls) & (recalls <= high)).sum()} of {len(runs)}"
            spelt = ", ".join(f"{recall:.2f}" for recall in recalls)
            print_row(title, cut_off, f"{printed.mean():.1f}", f"{reached.mean():.1f}", gaps, spelt, within)


if __name__ == "__main__":
    main(*sys.argv[1:])
