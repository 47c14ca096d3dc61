"""One plane for each class, all trained together."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC

from pwl_export.errors import require
from pwl_export.model import Regions, Rule
from pwl_export.model.limits import Array
from pwl_export.train.dataset import Dataset
from pwl_export.train.schemes.base import Scheme, fitted_planes


class AllAtOnceClassifier(Scheme):
    """n planes, of which the largest wins; by default Crammer and Singer's SVM. It takes the parameters of `Scheme`."""

    _method, decisions = "all-at-once", ("argmax",)

    def __init__(
        self,
        *,
        decide: str = "argmax",
        C: float | None = None,
        estimator: Any = None,
        bits: int | None = None,
        missing: str = "fill",
        ties: str = "first",
        categorical: Collection[str] | None = None,
        class_weight: Any = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def _design(self, data: Dataset, z: Array, seed: int) -> tuple[Array, Rule]:
        return 2 * np.eye(len(data.classes), dtype=np.int64) - 1, Regions.argmax(np.arange(len(data.classes)))

    def _learner(self, cost: float | None, seed: int) -> Any:
        if self.estimator is None and len(self.code_) > 2:
            return LinearSVC(C=cost or 1.0, multi_class="crammer_singer", tol=0.1, random_state=seed)
        return super()._learner(cost, seed)

    def _fit_planes(self, learner: Any, z: Array, y: Array, weights: Array) -> Array:
        planes = fitted_planes(learner, z, y, weights)
        require(
            len(planes) == 1 or (len(planes) == len(self.code_) and not hasattr(learner, "support_")),
            f"{type(learner).__name__} does not fit one plane for each class",
        )
        # Only differences count, and centring them leaves more bits for what does.
        return planes if len(planes) == 1 else np.asarray(planes - (planes.max(axis=0) + planes.min(axis=0)) / 2)
