"""From curves and trees of log-odds to an integer `Model`, which keeps only the cuts that they use."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pwl_export.model import (
    MISSING_CODE,
    AsIs,
    Calibration,
    Column,
    Cuts,
    Encoding,
    Forest,
    Lookup,
    Model,
    Points,
    Split,
    Splits,
)
from pwl_export.model.limits import MAX_FEATURE, Array
from pwl_export.train.optimisers.forests.bins import Binned, Feature
from pwl_export.train.optimisers.forests.boosting import Node
from pwl_export.train.optimisers.forests.curves import Curve
from pwl_export.train.optimisers.forests.odds import prior

_DOUBLINGS = (320, 160, 80, 40, 20)  # the points that double the odds; credit scorecards use 20


def freeze(rows: Binned, curves: Sequence[Curve], trees: Sequence[tuple[int, Node]], bits: int | None) -> Model:
    nodes = [_in_order(tree) for _, tree in trees]
    most = 2 ** (bits or (8 if trees else 16)) - 1
    spreads = [np.ptp(curve.values, axis=1).max() for curve in curves]
    spreads += [np.ptp([node.value for node in own if not node.branches]) for own in nodes]
    choices = _DOUBLINGS if trees or bits == 16 else _DOUBLINGS[-1:]
    unit = next((one for one in choices if max(spreads) * one / math.log(2) < most), choices[-1]) / math.log(2)

    biases, points = prior(rows) * unit, {}
    for curve in curves:
        sizes = np.bincount(curve.feature.bins, rows.data.weights, curve.feature.size)
        means = curve.values @ sizes / sizes.sum()
        biases += means * unit
        points[curve.feature] = _rounded((curve.values - means[:, None]) * unit, most)
    tested: dict[Feature, set[int]] = {}
    for node in (node for own in nodes for node in own if node.branches):
        tested.setdefault(rows.features[node.feature], set()).add(node.last)
    codes = {
        one: _codes(one, points.get(one), tested.get(one, set())) for one in rows.features if one in points | tested
    }
    encoding, places = _encoding(rows, codes)

    tables = [one for feature, own in points.items() for one in _tables(rows, feature, own, codes[feature], places)]
    forest = [_tree(rows, rows.owners[at], own, unit, codes, places) for (at, _), own in zip(trees, nodes, strict=True)]
    starts = np.zeros(len(rows.data.classes), dtype=np.int64)
    starts[rows.owners] = np.rint(biases)
    telling = [one for one in tables if np.ptp(one.values)] or tables[: not forest]
    rule = Forest(starts, tuple(telling), tuple(forest))
    link = Calibration.softmax(float(f"{1 / unit:.7g}"))
    return Model(encoding, rule, rows.data.classes, method="forest" if trees else "scorecard", calibration=link)


def _in_order(node: Node) -> list[Node]:
    return [node, *(below for branch in node.branches for below in _in_order(branch))]


def _rounded(values: Array, most: int) -> Array:
    """Where a row of them spans more than `most`, the ends that lie furthest out are drawn in."""
    whole = np.rint(values).astype(np.int64)
    low = np.maximum(whole.min(axis=1), np.minimum(-most // 2, whole.max(axis=1) - most))[:, None]
    return np.asarray(np.clip(whole, low, low + most))


def _codes(feature: Feature, points: Array | None, lasts: set[int]) -> Array:
    """The model's code for each bin. Bins that no table or tree tells apart share one."""
    bins, first = np.arange(feature.size), int(feature.has_gap)
    keys = np.vstack([np.searchsorted(sorted(lasts), bins), *([] if points is None else points)])
    if feature.reading.levels:
        return np.asarray(np.unique(keys, axis=1, return_inverse=True)[1].ravel())
    if not feature.is_ordered:
        return bins - first
    return np.asarray(np.r_[[MISSING_CODE] * first, 0, np.diff(keys[:, first:]).any(axis=0).cumsum()], np.int64)


def _coarse(feature: Feature, codes: Array) -> Column:
    reading: Any = feature.reading
    if reading.levels:
        *values, unseen, fill = codes[[*reading.map.values, reading.map.unseen, reading.map.fill]].tolist()
        return replace(feature.reading, map=Lookup(tuple(values), unseen, fill))
    if not feature.is_ordered:
        return feature.reading
    cuts = reading.reader.doubles[np.flatnonzero(np.diff(codes[int(feature.has_gap) :]))].tolist()
    fill = MISSING_CODE if feature.has_gap else int(codes[reading.map.fill])
    return replace(
        feature.reading,
        reader=Cuts(tuple(int(c) if abs(c) < 2**53 and c.is_integer() else c for c in cuts)),
        map=AsIs(fill),
    )


def _encoding(rows: Binned, codes: dict[Feature, Array]) -> tuple[Encoding, dict[Feature, int]]:
    """Also where each feature that is used has its place in it."""
    columns, places, count = [], dict[Feature, int](), 0
    for at, column in enumerate(rows.data.columns):
        own = [one for one in codes if one.column == at]
        readings = [_coarse(one, codes[one]) for one in own]
        if not readings or readings[0].name != column.name:
            blank = Lookup((0,) * len(column.levels), 0, 0) if column.levels else AsIs()
            readings.insert(0, replace(column, reader=column.reader if column.levels else Cuts(()), map=blank))
        count += len(readings)
        places |= dict(zip(own, range(count - len(own), count), strict=True))
        columns.append(replace(readings[0], more=tuple(readings[1:])))
    return Encoding(tuple(columns), MAX_FEATURE), places


def _tables(
    rows: Binned, feature: Feature, points: Array, codes: Array, places: dict[Feature, int]
) -> Iterator[Points]:
    means = np.average(points, axis=1, weights=np.bincount(feature.bins, rows.data.weights, feature.size))
    for owner, own, mean in zip(rows.owners, points, means, strict=True):
        by_code = own[np.unique(codes, return_index=True)[1]]
        yield Points(owner, places[feature], by_code, int(codes.min()), round(mean))


def _tree(
    rows: Binned, owner: int, nodes: list[Node], unit: float, codes: dict[Feature, Array], places: dict[Feature, int]
) -> Splits:
    tests, leaves = [node for node in nodes if node.branches], [node for node in nodes if not node.branches]
    numbers = {node: at for at, node in enumerate(tests)} | {node: ~at for at, node in enumerate(leaves)}
    means: dict[Node, float] = {leaf: round(leaf.value * unit) for leaf in leaves}
    for node in reversed(tests):
        means[node] = sum(means[branch] * branch.weight for branch in node.branches) / node.weight

    def split(node: Node) -> Split:
        feature, (left, right) = rows.features[node.feature], (numbers[branch] for branch in node.branches)
        rank = int(codes[feature][: node.last + 1].max())
        return Split(places[feature], rank, int(node.gap_right), left, right, round(means[node]))

    return Splits(owner, tuple(map(split, tests)), np.array([means[leaf] for leaf in leaves], dtype=np.int64))
