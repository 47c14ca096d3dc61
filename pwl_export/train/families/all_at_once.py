"""One plane for each class, all trained together."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize

from pwl_export.errors import require
from pwl_export.model import PlaneRule, Regions
from pwl_export.model.limits import Array
from pwl_export.train.families._scheme import Scheme, fitted_planes
from pwl_export.train.optimisers.descent import softmax, with_ones
from pwl_export.train.prepare.dataset import Dataset, width_of
from pwl_export.train.search.family import Context

_SOFTNESS = 0.2
_MOST_VALUES = 500_000  # beyond these it is slow, and a scorecard or the fewest prototypes do as well


@dataclass(frozen=True, eq=False)
class AllAtOnce(Scheme):
    """By default this is Crammer and Singer's SVM."""

    cost = 0
    decisions = ("argmax",)

    decide: str = "argmax"

    @classmethod
    def for_auto(cls, data: Dataset, context: Context) -> Self | None:
        return cls(C=1.0) if len(data) * sum(map(width_of, data.columns)) <= _MOST_VALUES else None

    def design(self, data: Dataset, z: Array, context: Context) -> tuple[Array, PlaneRule]:
        return 2 * np.eye(len(data.classes), dtype=np.int64) - 1, Regions.argmax(np.arange(len(data.classes)))

    def fit_planes(self, learner: Any, code: Array, z: Array, data: Dataset) -> Array:
        if self.estimator is None and len(code) > 2:
            planes = _crammer_singer(z, data.y, data.weights, learner.C)
        else:
            planes = fitted_planes(learner, z, data.y, data.weights)
        if len(planes) == 1:
            return planes
        is_one_each = len(planes) == len(code) and not hasattr(learner, "support_")
        require(is_one_each, f"{type(learner).__name__} does not fit one plane for each class")
        # Only differences count, and centring them leaves more bits for what does.
        return np.asarray(planes - (planes.max(axis=0) + planes.min(axis=0)) / 2)


def _crammer_singer(z: Array, y: Array, weights: Array, cost: float) -> Array:
    """Make each row pay for its worst rival's margin. With a soft maximum, L-BFGS is far faster than liblinear."""
    inputs = with_ones(z)
    rows = np.arange(len(y))
    classes = y.max() + 1

    def loss(flat: Array) -> tuple[float, Array]:
        planes = flat.reshape(classes, -1)
        g = planes @ inputs.T
        violations = g - g[y, rows] + 1
        violations[y, rows] = 0
        slope = softmax(violations / _SOFTNESS)
        worst = violations.max(axis=0) - _SOFTNESS * np.log(slope.max(axis=0))
        slope[y, rows] -= 1
        return flat @ flat / 2 + cost * weights @ worst, flat + cost * ((slope * weights) @ inputs).ravel()

    options = {"maxiter": 300, "ftol": 1e-6}
    found = minimize(loss, np.zeros(classes * inputs.shape[1]), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(classes, -1))
