"""A tree whose planes each read one feature."""

from dataclasses import dataclass
from typing import Self

from pwl_export.model import Model
from pwl_export.train.checks import check_range
from pwl_export.train.optimisers.trees.sparse import MOST_SPLITS, GrownTree
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context, Family, Proposals
from pwl_export.train.search.history import History

_SPLITS = (1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135, 200, 320, MOST_SPLITS)
_ROWS_A_SPLIT = 8  # more splits than this allows are not tried, unless the classes need them


@dataclass(frozen=True)
class SparseTree(Family):
    """A candidate is the most splits that the tree may have."""

    cost = 0

    planes: int | None = None

    @classmethod
    def for_auto(cls, data: Dataset, context: Context) -> Self | None:
        # The distance to one threshold says little about a leaf's errors, and a tree has no reasons.
        return None if context.needs & {"confidence", "reasons"} else cls()

    def check(self, data: Dataset, context: Context) -> None:
        check_range("planes", self.planes, 1, MOST_SPLITS)

    def propose(self, data: Dataset, context: Context, history: History) -> Proposals:
        # They come from one grown tree, so all sizes cost little. A split may gain nothing until the next is made.
        most = max(2 * len(data.classes), len(data) // _ROWS_A_SPLIT)
        yield [self.planes] if self.planes else [splits for splits in _SPLITS if splits <= most]

    def smallest(self, data: Dataset, context: Context) -> list[int]:
        return [1]

    def fit(self, candidate: int, data: Dataset, context: Context) -> Model:
        tree = data.cached("grown tree", lambda: GrownTree(data))
        most = data.cached("most splits", lambda: context.budget.largest(1, MOST_SPLITS, tree.model))
        return tree.model(context.budget.largest(1, min(most, candidate), tree.model))
