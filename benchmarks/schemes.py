"""Test accuracy and flash of each method with default options, beside scikit-learn's counterpart at C=1.

python benchmarks/schemes.py DATA_FOLDER [SET ...]
"""

import sys
import time
import warnings

from datasets import print_header, print_row, read_set
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsOneClassifier, OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from pwl_export import flash_bytes
from pwl_export.train.estimators import ESTIMATORS
from pwl_export.train.families import find_family

COUNTERPARTS = {
    ("one-vs-all", "argmax"): LinearSVC(),
    ("pairwise", "min"): OneVsOneClassifier(LinearSVC()),
    ("pairwise", "vote"): OneVsOneClassifier(LinearSVC()),
    ("ecoc", "mean"): OutputCodeClassifier(LinearSVC(), code_size=4, random_state=0),
    ("all-at-once", "argmax"): LinearSVC(multi_class="crammer_singer", random_state=0),
}


def main(folder, *names):
    warnings.simplefilter("ignore", ConvergenceWarning)
    print_header("set", "method", "decide", "accuracy", "scikit-learn", "planes", "bytes", "seconds")
    for name in names or ("pendigits", "letter", "satimage", "banana"):
        X, y, *test = read_set(folder, name)
        for method in ("tenmoto", "one-vs-all", "tree", "pairwise", "ecoc", "all-at-once"):
            for decide in getattr(find_family(method), "decisions", [""]):
                start = time.perf_counter()
                ours = ESTIMATORS[method](**{"decide": decide} if decide else {}).fit(X, y)
                seconds, peer = time.perf_counter() - start, COUNTERPARTS.get((method, decide))
                theirs = (
                    f"{100 * make_pipeline(StandardScaler(), peer).fit(X, y).score(*test):.1f}"
                    if peer is not None
                    else ""
                )
                sizes = len(ours.model_.rule.planes), flash_bytes(ours.model_), f"{seconds:.0f}"
                print_row(name, method, decide, f"{100 * ours.score(*test):.1f}", theirs, *sizes)


if __name__ == "__main__":
    main(*sys.argv[1:])
