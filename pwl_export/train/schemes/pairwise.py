"""One plane for each pair of classes."""

from collections.abc import Collection
from typing import Any

from pwl_export.model import Rule
from pwl_export.model.limits import Array
from pwl_export.train.dataset import Dataset
from pwl_export.train.schemes.base import Scheme
from pwl_export.train.schemes.decisions import decode, elimination, pairwise_code


class PairwiseClassifier(Scheme):
    """n(n-1)/2 planes. Besides the parameters of `Scheme`:

    decide : "min", "mean", "vote" or "ddag"
        The least or the mean of a class's memberships, the duels that it wins, or elimination in n-1 duels.
    """

    _method, decisions = "pairwise", ("min", "mean", "vote", "ddag")

    def __init__(
        self,
        *,
        decide: str = "min",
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
        code = pairwise_code(len(data.classes))
        if self.decide == "ddag":
            return code, elimination(len(code))
        return code, decode(code, "hamming" if self.decide == "vote" else self.decide)
