"""Entering trees of several sizes in a contest."""

from collections.abc import Callable
from functools import cache, partial

from pwl_export.model import Model
from pwl_export.train.optimisers.trees.oblique import MOST_PLANES, ObliqueTrees
from pwl_export.train.optimisers.trees.sparse import GrownTree
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.validation import Contest

_SPLITS = (1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135, 200, 320, 512)
_ROWS_A_PLANE = 10  # more planes than this allows are not tried
_GAIN = 0.97  # of the error, for larger trees to be worth trying


def try_sparse_trees(contest: Contest, grown: Callable[[Dataset], GrownTree], planes: int | None = None) -> None:
    def fit(splits: int, rows: Dataset, final: bool) -> Model:
        tree = grown(rows)
        return tree.model(contest.budget.largest(1, splits, tree.model))

    most, sizes = grown(contest.folds[0][0]).splits, [planes] if planes else _SPLITS
    for smaller, splits in zip((0, *sizes), sizes, strict=False):
        if smaller >= most or contest.enter("sparse-tree", partial(fit, splits)).bytes > 0.97 * contest.budget.most:
            return


def try_oblique_trees(contest: Contest, seed: int, planes: int | None, bits: int | None) -> Callable[[], Model]:
    """Each has twice the planes of the one before, until that stops paying. It gives a way to the smallest."""
    trees = cache(lambda rows: ObliqueTrees(rows, contest.budget, bits or 8, seed, rows is contest.data))
    contest.budget.require_fit(trees(contest.data).stand_in(1, 1))

    def fit(count: int, rows: Dataset, final: bool) -> Model:
        return trees(rows).model(count)

    most = min(MOST_PLANES, trees(contest.data).most_planes, planes or 1 + len(contest.data) // _ROWS_A_PLANE)
    fewest, errors = most if planes else min(most, len(contest.data.classes) - 1), list[float]()
    for halvings in reversed(range((most // fewest).bit_length())):
        errors.append(contest.enter("oblique-tree", partial(fit, most >> halvings)).error)
        if not errors[-1] or (errors[2:] and min(errors[-2:]) > _GAIN * min(errors[:-2])):
            break
    return partial(fit, 1, contest.data, True)
