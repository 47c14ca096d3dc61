"""One plane for each pair of classes."""

from dataclasses import dataclass

from pwl_export.model import PlaneRule
from pwl_export.model.limits import Array
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.schemes.base import Scheme
from pwl_export.train.schemes.decisions import decode, elimination, pairwise_code


@dataclass(kw_only=True, eq=False, repr=False)
class PairwiseClassifier(Scheme):
    """n(n-1)/2 planes. Besides the parameters of `Scheme`:

    decide : "min", "mean", "vote" or "ddag"
        The least or the mean of a class's memberships, the duels that it wins, or elimination in n-1 duels.
    """

    _method, decisions = "pairwise", ("min", "mean", "vote", "ddag")

    decide: str = "min"

    def _count_planes(self, classes: int) -> int:
        return classes * (classes - 1) // 2

    def _design(self, data: Dataset, z: Array, seed: int) -> tuple[Array, PlaneRule]:
        code = pairwise_code(len(data.classes))
        if self.decide == "ddag":
            return code, elimination(len(code))
        return code, decode(code, "hamming" if self.decide == "vote" else self.decide)
