"""A tree whose planes read all the features."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple, Self

from pwl_export.model import Model
from pwl_export.train.checks import check_range
from pwl_export.train.optimisers.trees.oblique import MOST_PLANES, ObliqueTrees
from pwl_export.train.prepare.columns import best_columns
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context, Family, Proposals
from pwl_export.train.search.history import History

_ROWS_A_PLANE = 8  # more planes than this allows are not tried
_SPARE_DEPTH = 3  # beyond what gives each class a leaf, for a tree to have room to correct its first splits
_WIDTHS = (192, 128, 96, 64, 48, 40, 32, 24, 20, 16, 12, 8, 4)  # the planes are read four weights at a time


class Size(NamedTuple):
    """The most planes that a tree may have, and how many of the best columns they read, or None for all."""

    planes: int
    columns: int | None = None


@dataclass(frozen=True)
class ObliqueTree(Family):
    """Each candidate has twice the planes of the last. Fewer columns are tried where all would leave it shallow."""

    cost = 5

    planes: int | None = None

    @classmethod
    def for_auto(cls, data: Dataset, context: Context) -> Self | None:
        return cls() if context.budget.most_instructions < math.inf and "reasons" not in context.needs else None

    def check(self, data: Dataset, context: Context) -> None:
        check_range("planes", self.planes, 1, MOST_PLANES)

    def propose(self, data: Dataset, context: Context, history: History) -> Proposals:
        for columns in _widths_to_try(data, context):
            most = min(_trees(data, columns, context).most_planes, self.planes or 1 + len(data) // _ROWS_A_PLANE)
            fewest = most if self.planes else min(most, len(data.classes) - 1)
            sizes = [Size(most >> halvings, columns) for halvings in reversed(range((most // fewest).bit_length()))]
            yield sizes[:2]  # as in a sparse tree, the first splits may gain nothing
            yield from history.ladder(sizes[1:])

    def smallest(self, data: Dataset, context: Context) -> list[Size]:
        return [Size(1), *(Size(1, columns) for columns in _narrower(data, context)[-1:])]

    def fit(self, candidate: Size, data: Dataset, context: Context) -> Model:
        return _trees(data, candidate.columns, context).trained(candidate.planes, context.is_final)


def _narrower(data: Dataset, context: Context) -> list[int]:
    is_limited = context.budget.most_instructions < math.inf
    return [columns for columns in _WIDTHS if is_limited and columns < len(data.columns)]


def _widths_to_try(data: Dataset, context: Context) -> list[int | None]:
    """Return all the columns if each class can then have a leaf, and the most that leave room for a deeper tree."""
    least_depth = math.ceil(math.log2(len(data.classes)))
    depth = _trees(data, None, context).depth
    narrower = _narrower(data, context)
    if depth >= least_depth + _SPARE_DEPTH or not narrower:
        return [None]

    def is_deep(columns: int) -> bool:
        return _trees(data, columns, context).depth >= least_depth + _SPARE_DEPTH

    widest = narrower[min(bisect_left(narrower, True, key=is_deep), len(narrower) - 1)]
    return [None, widest] if depth >= least_depth else [widest]


def _trees(data: Dataset, columns: int | None, context: Context) -> ObliqueTrees:
    def prepare() -> ObliqueTrees:
        rows = best_columns(data, columns)
        return ObliqueTrees(rows, context.budget, context.bits or 8, context.seed, context.effort.length)

    return data.cached(("oblique trees", columns), prepare)
