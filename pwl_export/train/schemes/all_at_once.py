"""One plane for each class, all trained together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from pwl_export.errors import require
from pwl_export.model import PlaneRule, Regions
from pwl_export.model.limits import Array
from pwl_export.train.optimisers.descent import softmax, with_ones
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.schemes.base import Scheme, fitted_planes

_SOFTNESS = 0.2


@dataclass(kw_only=True, eq=False, repr=False)
class AllAtOnceClassifier(Scheme):
    """n planes, of which the largest wins; by default Crammer and Singer's SVM. It takes the parameters of `Scheme`."""

    _method, decisions = "all-at-once", ("argmax",)

    decide: str = "argmax"

    def _design(self, data: Dataset, z: Array, seed: int) -> tuple[Array, PlaneRule]:
        return 2 * np.eye(len(data.classes), dtype=np.int64) - 1, Regions.argmax(np.arange(len(data.classes)))

    def _fit_planes(self, learner: Any, z: Array, y: Array, weights: Array) -> Array:
        if self.estimator is None and len(self.code_) > 2:
            planes = _crammer_singer(z, y, weights, learner.C)
        else:
            planes = fitted_planes(learner, z, y, weights)
        require(
            len(planes) == 1 or (len(planes) == len(self.code_) and not hasattr(learner, "support_")),
            f"{type(learner).__name__} does not fit one plane for each class",
        )
        # Only differences count, and centring them leaves more bits for what does.
        return planes if len(planes) == 1 else np.asarray(planes - (planes.max(axis=0) + planes.min(axis=0)) / 2)


def _crammer_singer(z: Array, y: Array, weights: Array, cost: float) -> Array:
    """Each row pays for its worst rival's margin. A softened max lets L-BFGS solve this far faster than liblinear."""
    inputs, rows, classes = with_ones(z), np.arange(len(y)), y.max() + 1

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
