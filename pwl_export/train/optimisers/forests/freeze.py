"""From curves and trees of log-odds to an integer `Model`, which keeps only the cuts that they use."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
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
    """Return the model of these tables and trees. Each tree comes with its owner's position."""
    nodes_by_tree = [_in_order(tree) for _, tree in trees]
    most = 2 ** (bits or (8 if trees else 16)) - 1
    spreads = [np.ptp(curve.values, axis=1).max() for curve in curves]
    spreads += [np.ptp([node.value for node in nodes if not node.branches]) for nodes in nodes_by_tree]
    doublings = _DOUBLINGS if trees or bits == 16 else _DOUBLINGS[-1:]
    fitting = [points for points in doublings if max(spreads) * points / math.log(2) < most]
    unit = max(fitting, default=doublings[-1]) / math.log(2)

    biases = prior(rows) * unit
    points = {}
    for curve in curves:
        sizes = np.bincount(curve.feature.bins, rows.data.weights, curve.feature.size)
        means = curve.values @ sizes / sizes.sum()
        biases += means * unit
        points[curve.feature] = _rounded((curve.values - means[:, None]) * unit, most)
    tested: dict[Feature, set[int]] = {}
    for node in chain.from_iterable(nodes_by_tree):
        if node.branches:
            tested.setdefault(rows.features[node.feature], set()).add(node.last)
    used = [feature for feature in rows.features if feature in points or feature in tested]
    codes = {feature: _codes(feature, points.get(feature), tested.get(feature, set())) for feature in used}
    encoding, places = _encoding(rows, codes)

    tables: list[Points] = []
    for feature, of_feature in points.items():
        tables += _tables(rows, feature, of_feature, codes[feature], places)
    telling = [table for table in tables if np.ptp(table.values)]
    if not telling and not trees:  # a model must read something
        telling = tables[:1]
    forest = []
    for (position, _), nodes in zip(trees, nodes_by_tree, strict=True):
        forest.append(_tree(rows, rows.owners[position], nodes, unit, codes, places))
    starts = np.zeros(len(rows.data.classes), dtype=np.int64)
    starts[rows.owners] = np.rint(biases)
    link = Calibration.softmax(float(f"{1 / unit:.7g}"))
    return Model(encoding, Forest(starts, tuple(telling), tuple(forest)), rows.data.classes, calibration=link)


def _in_order(node: Node) -> list[Node]:
    return [node, *(below for branch in node.branches for below in _in_order(branch))]


def _rounded(values: Array, most: int) -> Array:
    """Round the values. Where a row of them spans more than `most`, draw in the ends that lie furthest out."""
    whole = np.rint(values).astype(np.int64)
    low = np.maximum(whole.min(axis=1), np.minimum(-most // 2, whole.max(axis=1) - most))[:, None]
    return np.asarray(np.clip(whole, low, low + most))


def _codes(feature: Feature, points: Array | None, lasts: set[int]) -> Array:
    """Return the model's code for each bin. Bins that no table or tree tells apart share one."""
    bins = np.arange(feature.size)
    first = int(feature.has_missing)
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
    cuts = reading.reader.doubles[np.flatnonzero(np.diff(codes[int(feature.has_missing) :]))].tolist()
    fill = MISSING_CODE if feature.has_missing else int(codes[reading.map.fill])
    return replace(
        feature.reading,
        reader=Cuts(tuple(int(c) if abs(c) < 2**53 and c.is_integer() else c for c in cuts)),
        map=AsIs(fill),
    )


def _encoding(rows: Binned, codes: dict[Feature, Array]) -> tuple[Encoding, dict[Feature, int]]:
    """Return the encoding, and the place in it of each feature that is used."""
    columns = []
    places: dict[Feature, int] = {}
    count = 0
    for at, column in enumerate(rows.data.columns):
        features = [feature for feature in codes if feature.column == at]
        readings = [_coarse(feature, codes[feature]) for feature in features]
        if not readings or readings[0].name != column.name:
            blank = Lookup((0,) * len(column.levels), 0, 0) if column.levels else AsIs()
            readings.insert(0, replace(column, reader=column.reader if column.levels else Cuts(()), map=blank))
        count += len(readings)
        places |= dict(zip(features, range(count - len(features), count), strict=True))
        columns.append(replace(readings[0], more=tuple(readings[1:])))
    return Encoding(tuple(columns), MAX_FEATURE), places


def _tables(
    rows: Binned, feature: Feature, points: Array, codes: Array, places: dict[Feature, int]
) -> Iterator[Points]:
    means = np.average(points, axis=1, weights=np.bincount(feature.bins, rows.data.weights, feature.size))
    for owner, by_bin, mean in zip(rows.owners, points, means, strict=True):
        by_code = by_bin[np.unique(codes, return_index=True)[1]]
        yield Points(owner, places[feature], by_code, int(codes.min()), round(mean))


def _tree(
    rows: Binned, owner: int, nodes: list[Node], unit: float, codes: dict[Feature, Array], places: dict[Feature, int]
) -> Splits:
    tests = [node for node in nodes if node.branches]
    leaves = [node for node in nodes if not node.branches]
    numbers = {node: at for at, node in enumerate(tests)} | {node: ~at for at, node in enumerate(leaves)}
    means: dict[Node, float] = {leaf: round(leaf.value * unit) for leaf in leaves}
    for node in reversed(tests):
        means[node] = sum(means[branch] * branch.weight for branch in node.branches) / node.weight

    def split(node: Node) -> Split:
        feature = rows.features[node.feature]
        (left, right) = (numbers[branch] for branch in node.branches)
        rank = int(codes[feature][: node.last + 1].max())
        return Split(places[feature], rank, int(node.missing_right), left, right, round(means[node]))

    return Splits(owner, tuple(map(split, tests)), np.array([means[leaf] for leaf in leaves], dtype=np.int64))
