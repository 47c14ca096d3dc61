"""The two sides of the speed benchmarks: the smallest model of each kind that reaches 97% on pendigits."""

import warnings

from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pwl_export import PrototypeClassifier

HIDDEN, PLANES = 26, range(22, 41, 2)


def fit_both(X, y, X_test, y_test):
    """Our model and the MLP's pipeline. It prints their test accuracy."""
    fits = (PrototypeClassifier(planes=planes, bits=8).fit(X, y) for planes in PLANES)
    ours = next(fit for fit in fits if fit.score(X_test, y_test) >= 0.97)
    with warnings.catch_warnings(action="ignore"):
        mlp = make_pipeline(StandardScaler(), MLPClassifier((HIDDEN,), alpha=0.1, max_iter=300, random_state=0)).fit(
            X, y
        )
    scores = (f"{100 * one.score(X_test, y_test):.1f}%" for one in (ours, mlp))
    print(
        f"Test accuracy: {next(scores)} for {ours.planes} planes, {next(scores)} for an MLP of {HIDDEN} hidden units\n"
    )
    return ours.model_, mlp
