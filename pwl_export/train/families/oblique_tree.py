"""A tree whose planes read all the features."""

import math
from dataclasses import dataclass
from typing import Self

from pwl_export.model import Model
from pwl_export.train.checks import check_range
from pwl_export.train.optimisers.trees.oblique import MOST_PLANES, ObliqueTrees
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context, Family, Proposals
from pwl_export.train.search.history import History

_ROWS_A_PLANE = 8  # more planes than this allows are not tried


@dataclass(frozen=True)
class ObliqueTree(Family):
    """A candidate is the most planes that the tree may have. Each has twice those of the one before."""

    cost = 5

    planes: int | None = None

    @classmethod
    def for_auto(cls, data: Dataset, context: Context) -> Self | None:
        return cls() if context.budget.most_instructions < math.inf and "reasons" not in context.needs else None

    def check(self, data: Dataset, context: Context) -> None:
        check_range("planes", self.planes, 1, MOST_PLANES)

    def propose(self, data: Dataset, context: Context, history: History) -> Proposals:
        most = min(_trees(data, context).most_planes, self.planes or 1 + len(data) // _ROWS_A_PLANE)
        fewest = most if self.planes else min(most, len(data.classes) - 1)
        sizes = [most >> halvings for halvings in reversed(range((most // fewest).bit_length()))]
        yield sizes[:2]  # as in a sparse tree, the first splits may gain nothing
        yield from history.ladder(sizes[1:])

    def smallest(self, data: Dataset, context: Context) -> list[int]:
        return [1]

    def fit(self, candidate: int, data: Dataset, context: Context) -> Model:
        return _trees(data, context).trained(candidate, context.is_final)


def _trees(data: Dataset, context: Context) -> ObliqueTrees:
    bits = context.bits or 8
    length = context.effort.length
    return data.cached("oblique trees", lambda: ObliqueTrees(data, context.budget, bits, context.seed, length))
