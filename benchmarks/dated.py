"""The printed AUC and recall beside those of the next six months, on hotel bookings that are cut off at several dates.

python benchmarks/dated.py DATA_FOLDER/dated
"""

import sys
import warnings
from pathlib import Path

import pandas as pd
from datasets import print_header, print_row

from pwl_export import AutoClassifier, evaluate

CUT_OFFS = pd.date_range("2016-06-01", "2017-03-01", freq="MS")  # the last is that of the test file
NO_INPUTS = ["booking_id", "reservation_status", "reservation_status_date", "label"]
IN_TIME = {"time": "arrival_date", "positive": 1, "recall": 0.7}


def measure(bookings, start, options):
    """Return what the training printed, and what the next six months gave."""
    dates = pd.to_datetime(bookings["arrival_date"])
    past = bookings[dates < start]
    future = bookings[(dates >= start) & (dates < start + pd.DateOffset(months=6))]
    estimator = AutoClassifier(**options).fit(past.drop(columns=NO_INPUTS), past["label"])
    return estimator.estimate_, evaluate(estimator, future, future["label"]).assessment


def main(folder):
    warnings.simplefilter("ignore")
    bookings = pd.concat([pd.read_csv(Path(folder) / f"hotel-{part}.csv.gz") for part in ("train", "test")])
    print_header("from", "no option: printed, then", "`--time`: printed, then", "its recall then", "printed interval")
    for start in CUT_OFFS:
        runs = [measure(bookings, start, options) for options in ({}, IN_TIME)]
        aucs = [f"{100 * printed.auc:.1f}, {100 * later.auc:.1f}" for printed, later in runs]
        printed, later = runs[1]
        interval = "{:.2f} to {:.2f}".format(*printed.recall_interval("1"))
        print_row(f"{start:%Y-%m}", *aucs, f"{later.recalls['1']:.2f}", interval)


if __name__ == "__main__":
    main(*sys.argv[1:])
