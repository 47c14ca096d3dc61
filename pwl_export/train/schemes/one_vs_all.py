"""One plane for each class, against all the others."""

from collections.abc import Collection
from typing import Any

import numpy as np

from pwl_export.model import Regions, Rule
from pwl_export.model.limits import Array
from pwl_export.train.dataset import Dataset
from pwl_export.train.schemes.base import Scheme
from pwl_export.train.schemes.decisions import decode


class OneVsAllClassifier(Scheme):
    """n planes. Besides the parameters of `Scheme`:

    decide : "argmax" or "sign"
        The largest function wins, or the one that alone is positive; several or none make a tie.
    """

    _method, decisions = "one-vs-all", ("argmax", "sign")

    def __init__(
        self,
        *,
        decide: str = "argmax",
        C: float | None = None,
        estimator: Any = None,
        bits: int | None = None,
        budget: int | str | None = None,
        max_features: int | None = None,
        missing: str = "fill",
        ties: str = "first",
        min_confidence: float | None = None,
        categorical: Collection[str] | None = None,
        class_weight: Any = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def _design(self, data: Dataset, z: Array, seed: int) -> tuple[Array, Rule]:
        own = np.eye(len(data.classes), dtype=np.int64)
        return 2 * own - 1, decode(own, "hamming") if self.decide == "sign" else Regions.argmax(np.arange(len(own)))
