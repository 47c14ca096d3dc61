"""A source's trees as the forest rule, on the codes of its raw columns."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from pwl_export.importing.cuts import Columns, Reading
from pwl_export.importing.ensemble import Ensemble, SourceTree, Test, check_size
from pwl_export.importing.pipeline import FittedPipeline
from pwl_export.importing.ranges import within
from pwl_export.model import MISSING_CODE, Encoding, Forest, Model, Points, Split, Splits
from pwl_export.model.familiar import range_of_levels
from pwl_export.model.limits import FLOAT32_EXACT, MAX_FEATURE, Array
from pwl_export.model.rules import IN_SET, MISSING_LEFT

_VOTE = 2_520  # points; the leaves of up to ten rows get their shares exactly, so that their ties stay ties
_SAMPLE = 1_000


class _Coded(NamedTuple):
    """A test on a feature's codes. If it `is_turned`, the source's left is its right."""

    feature: int
    rank: int
    kind: int
    is_turned: bool
    codes: tuple[int, ...] = ()


def freeze_forest(source: FittedPipeline) -> tuple[Model, float, int]:
    """Also the points to one unit of the source's scores, and the margin that is sure of the source's class."""
    head: Ensemble = source.head
    splits, points = sum(len(tree.tests) for tree in head.trees), sum(tree.values.size for tree in head.trees) // 2
    check_size(source.name, splits, points)
    columns = Columns(source)
    readings = columns.readings()
    encoding, coder = Encoding(tuple(one.column for one in readings), MAX_FEATURE), _Coder(readings, columns.base)
    codes = encoding.encode(encoding.numbers(source.readable(encoding.columns).take(source.sample(_SAMPLE)))).astype(
        np.int64
    )
    shaped = [(tree, *_shape(tree, coder)) for tree in head.trees]
    unit = _unit(head, [tree.values[leaves] for tree, *_, leaves in shaped], source.link.scale)

    biases, errors, trees = head.starts * unit, np.zeros(len(head.starts)), []
    for tree, own, sets, leaves in shaped:
        served, wanted = slice(None) if tree.owner is None else tree.owner, tree.values[leaves] * unit
        middle = 0 if head.is_count else np.rint((wanted.max(axis=0) + wanted.min(axis=0)) / 2)
        biases[served] += middle if own else wanted[0]
        if own:
            whole = np.rint(wanted - middle).astype(np.int64)
            errors[served] += np.abs(wanted - middle - whole).max(axis=0)
            trees.append(_with_means(Splits(tree.owner, tuple(own), whole, sets), codes))
    errors += np.abs(biases - np.rint(biases))
    errors += (head.dtype is np.float32 and not head.is_count) * 1e-6 * len(trees) * unit  # XGBoost adds up in float32
    tables = () if trees else (Points(0, 0, np.zeros(encoding.spans[0][1] + 2, dtype=np.int64), MISSING_CODE),)
    rule = Forest(np.rint(biases).astype(np.int64), tables, tuple(trees))
    doubt = np.sort(errors)[-2:].sum()
    closed = {at: range_of_levels(one.column) for at, one in enumerate(readings) if one.is_closed}
    return within(Model(encoding, rule, source.classes), closed), unit, math.floor(doubt) + 1 if doubt > 1e-6 else 0


def _unit(head: Ensemble, leaves: list[Array], scale: float) -> float:
    """Enough points that rounding moves no probability by 0.001, as far as the sums have room."""
    reach = np.abs(head.starts)
    for tree, values in zip(head.trees, leaves, strict=True):
        reach[slice(None) if tree.owner is None else tree.owner] += np.abs(values).max()
    room = 0.45 * FLOAT32_EXACT / max(reach.max(), 1e-9)
    if head.is_count:
        return 1 if not any((values % 1).any() for values in leaves) else min(_VOTE, math.floor(room))
    a_class = len(leaves) / max(1, len({tree.owner for tree in head.trees}))
    enough = 1_000 * math.sqrt(a_class) * max(scale, 1)  # seven standard deviations of the rounding
    free = 65_000 / max(1e-9, *(np.ptp(values) for values in leaves))  # as many as two bytes a leaf hold
    return float(min(room, max(enough, free)))


class _Coder:
    """Turns a test of an input into a test of its column's codes, or into the way that it always goes."""

    def __init__(self, readings: list[Reading], base: Array) -> None:
        self._base, self.coded = base, cache(self._coded)
        self._inputs = {}
        for feature, (column, inputs, values, _) in enumerate(readings):
            for at, own in zip(inputs, values.T, strict=True):
                cells, missing = (own[:-1], own[-1:]) if column.map.fill == MISSING_CODE else (own, own[:0])
                with np.errstate(invalid="ignore"):
                    trend = next(
                        (
                            way
                            for way in (1, -1)
                            if (way * cells[1:] >= way * cells[:-1]).all() and not np.isnan(cells).any()
                        ),
                        0,
                    )
                self._inputs[at] = feature, cells, missing, trend

    def _coded(self, test: Test) -> _Coded | bool:
        if test.input not in self._inputs:
            return bool(test.goes_right(self._base[[test.input]])[0])
        feature, cells, missing, trend = self._inputs[test.input]
        missing_right = [bool(one) for one in test.goes_right(missing)]
        if trend and test.codes is None and not test.zero_is_missing:
            lefts = int(np.searchsorted(cells[::trend], test.threshold, "right"))
            is_turned, below = trend < 0, lefts if trend > 0 else len(cells) - lefts
        else:
            is_right = test.goes_right(cells)
            is_turned, below = bool(is_right[0]), int((is_right == is_right[0]).sum())
            if (is_right[:below] != is_turned).any():
                is_turned = bool(2 * is_right.sum() > len(cells))
                codes = [MISSING_CODE] * (missing_right == [not is_turned]) + np.flatnonzero(
                    is_right != is_turned
                ).tolist()
                return _Coded(feature, 0, IN_SET, is_turned, tuple(codes))
        if 0 < below < len(cells):
            return _Coded(feature, below - 1, int(missing_right == [not is_turned]), is_turned)
        all_right = is_turned == bool(below)
        return (
            _Coded(feature, MISSING_CODE, MISSING_LEFT, not all_right)
            if missing_right == [not all_right]
            else all_right
        )


def _shape(tree: SourceTree, coder: _Coder) -> tuple[list[Split], tuple[tuple[int, ...], ...], list[int]]:
    """The splits, their sets, and the source's node for each leaf. A test that always goes one way is left out."""
    found: list[tuple[int, _Coded]] = []
    leaves, splits, sets = [], [], dict[tuple[int, ...], int]()

    def branch(node: int) -> int:
        while node in tree.tests:
            if not isinstance(coded := coder.coded(tree.tests[node]), bool):
                found.append((node, coded))
                return len(found) - 1
            node = tree.right[node] if coded else tree.left[node]
        leaves.append(node)
        return -len(leaves)

    branch(0)
    for node, (feature, rank, kind, is_turned, codes) in found:
        left, right = map(branch, (tree.left[node], tree.right[node])[:: -1 if is_turned else 1])
        splits.append(Split(feature, sets.setdefault(codes, len(sets)) if codes else rank, kind, left, right, 0))
    return splits, tuple(sets), leaves


def _with_means(tree: Splits, codes: Array) -> Splits:
    """Over the user's rows, for reasons."""
    if tree.owner is None:
        return tree
    sizes = np.bincount(tree.leaves(codes), minlength=len(tree.values)) + 0.001
    counts, totals = ([0.0] * len(tree.splits) + own[::-1].tolist() for own in (sizes, sizes * tree.values))
    for at, split in reversed(list(enumerate(tree.splits))):
        counts[at], totals[at] = counts[split.left] + counts[split.right], totals[split.left] + totals[split.right]
    splits = (
        Split(*split[:-1], round(total / count))
        for split, total, count in zip(tree.splits, totals, counts, strict=False)
    )
    return Splits(tree.owner, tuple(splits), tree.values, tree.sets)
