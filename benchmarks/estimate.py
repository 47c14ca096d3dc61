"""Whether the printed accuracy is unbiased: train `auto` on samples of 300 rows, and score it on the rows left over.

python benchmarks/estimate.py DATA_FOLDER [SAMPLES_A_SET] [SET ...]
"""

import sys
import warnings

import numpy as np
from accuracy import BUSINESS, PUBLIC, read
from datasets import print_header, print_row

from pwl_export import AutoClassifier

ROWS, MOST_LEFT_OVER = 300, 5_000


def trial(frame, seed):
    """Return the printed accuracy, that before its correction, and that on the rows left over, in percent."""
    shuffled = frame.sample(frac=1, random_state=seed)
    sample, rest = shuffled[:ROWS], shuffled[ROWS : ROWS + MOST_LEFT_OVER]
    estimator = AutoClassifier(random_state=seed).fit(sample.drop(columns="label"), sample["label"])
    printed = estimator.estimate_.accuracy
    uncorrected = printed + estimator.estimate_.optimism.accuracy
    return 100 * np.array([printed, uncorrected, estimator.score(rest.drop(columns="label"), rest["label"])])


def print_means(name, trials):
    printed, uncorrected, truth = np.transpose(trials)
    error = np.std(printed - truth, ddof=1) / np.sqrt(len(truth))
    biases = f"{np.mean(printed - truth):+.2f} ± {error:.2f}", f"{np.mean(uncorrected - truth):+.2f}"
    print_row(name, len(truth), f"{truth.mean():.1f}", *biases)


def main(folder, samples=8, *names):
    warnings.simplefilter("ignore")
    print_header("set", "samples", "accuracy on the rest", "printed, less that", "uncorrected, less that")
    everything = []
    for name in names or (*PUBLIC, *BUSINESS):
        frame, _ = read(folder, name)
        trials = [trial(frame, seed) for seed in range(int(samples))]
        print_means(name, trials)
        everything += trials
    print_means("all", everything)


if __name__ == "__main__":
    main(*sys.argv[1:])
