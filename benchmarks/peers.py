"""emlearn's and m2cgen's C for a scikit-learn model, each behind `int entry(const value *x)`.

The peers are given scaled rows, and the scaling is not charged to them.
"""

import tempfile
import warnings
from contextlib import chdir
from typing import NamedTuple

import emlearn
import m2cgen
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

np.seterr(all="warn", under="ignore")  # numpy's defaults, which importing emlearn changes
FLAGS = ("-I", emlearn.includedir, "-lm")


class Peer(NamedTuple):
    tool: str
    setting: str
    source: str
    test_rows: np.ndarray  # as its entry point takes them
    accuracy: float
    voted_accuracy: float | None = None  # of a forest whose trees each cast one vote, as emlearn's do


def mlp(data, hidden, alpha=0.1):
    model, rows, accuracy = fitted(MLPClassifier((hidden,), alpha=alpha, max_iter=300, random_state=0), data)
    source = _emlearn(model, "loadable") + _entry("float", rows)
    return Peer("emlearn MLP", f"{hidden} hidden, alpha {alpha}", source, rows.astype(np.float32), accuracy)


def forest(data, trees, leaves):
    """emlearn's trees take 16-bit integers."""
    X, y, X_test, y_test = data
    if (X % 1).any() or np.abs(X).max() > 32_000:
        scaler = MaxAbsScaler().fit(X)
        X, X_test = (np.rint(10_000 * scaler.transform(rows)) for rows in (X, X_test))
    alone = {"bootstrap": False, "max_features": None} if trees == 1 else {}
    model = RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0, **alone).fit(X, y)
    source = _emlearn(model, "inline") + _entry("int16_t", X)
    rows = X_test.clip(-32_768, 32_767).astype(np.int16)
    votes = sum(np.eye(len(model.classes_))[tree.predict(X_test).astype(int)] for tree in model.estimators_)
    voted = float(np.mean(model.classes_[votes.argmax(axis=1)] == y_test))
    return Peer("emlearn trees", f"{trees} of {leaves} leaves", source, rows, model.score(X_test, y_test), voted)


def logistic(data):
    model, rows, accuracy = fitted(LogisticRegression(C=10, max_iter=500), data)
    return Peer("m2cgen linear", "logistic", m2cgen_source(model), rows, accuracy)


def m2cgen_of(estimator, setting, data):
    model, rows, accuracy = fitted(estimator, data)
    return Peer("m2cgen", setting, m2cgen_source(model), rows, accuracy)


def fitted(estimator, data):
    """The estimator trained on standardised rows, the test rows as it takes them, and its accuracy on those."""
    X, y, X_test, y_test = data
    scaler = StandardScaler().fit(X)
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(scaler.transform(X), y)
    return estimator, scaler.transform(X_test), estimator.score(scaler.transform(X_test), y_test)


def _emlearn(model, method):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):  # emlearn compiles in the working folder
        return emlearn.convert(model, method=method).save(name="peer")


def _entry(kind, rows):
    return f"\ntypedef {kind} value;\nint entry(const value *x) {{ return peer_predict(x, {rows.shape[1]}); }}\n"


def m2cgen_source(model):
    """m2cgen stops at the scores, so the choice of a class is added."""
    classes = len(model.classes_)
    source = m2cgen.export_to_c(model)
    if "double score(" in source:
        body = "return score((double *)x) > 0;"
    else:
        body = f"""double s[{classes}]; int best = 0; score((double *)x, s);
            for (int c = 1; c < {classes}; c++) if (s[c] > s[best]) best = c;
            return best;"""
    return f"{source}\ntypedef double value;\nint entry(const value *x) {{ {body} }}\n"
