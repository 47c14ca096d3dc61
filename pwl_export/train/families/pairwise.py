"""One plane for each pair of classes."""

from dataclasses import dataclass
from typing import Self

from pwl_export.model import PlaneRule
from pwl_export.model.limits import Array
from pwl_export.train.families._scheme import Scheme
from pwl_export.train.optimisers.codes import decode, elimination, pairwise_code
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context

_MOST_WEIGHTS = 30_000


@dataclass(frozen=True, eq=False)
class Pairwise(Scheme):
    cost = 3
    decisions = ("min", "mean", "vote", "ddag")

    decide: str = "min"

    @classmethod
    def for_auto(cls, data: Dataset, context: Context) -> Self | None:
        family = cls(C=1.0)
        weights = family.count_planes(len(data.classes)) * len(data.columns)
        could_fit = weights <= min(_MOST_WEIGHTS, 2 * context.budget.most)  # at half a byte each
        return family if len(data.classes) > 2 and could_fit else None

    def count_planes(self, classes: int) -> int:
        return classes * (classes - 1) // 2

    def design(self, data: Dataset, z: Array, context: Context) -> tuple[Array, PlaneRule]:
        code = pairwise_code(len(data.classes))
        if self.decide == "ddag":
            return code, elimination(len(code))
        return code, decode(code, "hamming" if self.decide == "vote" else self.decide)
