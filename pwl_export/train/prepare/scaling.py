"""Learning the encoding, and the standardised view of its features that trainers work on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pwl_export.model import Column, Encoding
from pwl_export.model.limits import MAX_EXPONENT, MAX_OFFSET, Array
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.levels import Grouping, is_crowded
from pwl_export.train.search.budget import Budget

LIMIT = 8191
_CELLS = 256  # a column's spread covers 256 to 512 cells, so the clamp lies 16 to 32 spreads out
_OFFSET_STEP = 64  # coarse offsets usually fit in one byte
_INDICATOR_SPREADS = 1.5
_FEWEST_POOLED, _LIKE_SPREADS = 8, 6
_CHUNK_VALUES = 2**19


@dataclass(frozen=True)
class Scaling:
    """Trainers see `z = (q - centre) / spread`, where q is what the frozen model will see.

    With a `grouping`, q has a feature for each group of levels, as `narrow` encodes them.
    """

    narrow: Encoding
    centre: Array
    spread: Array
    grouping: Grouping | None = None

    @cached_property
    def encoding(self) -> Encoding:
        """The model's."""
        return self.grouping.encoding(self.narrow) if self.grouping else self.narrow

    def widen(self, weights: Array) -> Array:
        """Turn a value for each of z's features, along the last axis, into one for each of the model's."""
        return self.grouping.widen(weights) if self.grouping else weights

    def cells(self, z: Array) -> Array:
        """Return points as the model's integer features. A group's levels share its height evenly."""
        sources = self.widen(np.arange(len(self.spread)))
        return np.asarray(np.rint(self.widen((z * self.spread + self.centre) / np.bincount(sources))), dtype=np.int64)

    @staticmethod
    def compact(data: Dataset) -> "Scaling":
        """Do as `learn` does, but group the levels where they are too many."""
        grouping = Grouping.learn(data)
        return replace(Scaling.learn(grouping.narrow(data)), grouping=grouping)

    @staticmethod
    def learn(data: Dataset) -> "Scaling":
        columns = []
        spreads = []
        for column, values in zip(data.columns, data.numbers.T, strict=True):
            if column.levels:
                counts = [np.count_nonzero(values == code) for code in column.codes.values()]
                columns.append(column.with_map(height=2 * _CELLS, fill=int(np.argmax(counts))))
                spreads += [2 * _CELLS / _INDICATOR_SPREADS] * len(counts)
            else:
                median, spread = median_and_spread(values, data.y)
                number = number_around(column.name, median, spread)
                columns.append(number)
                spreads.append(max(1.0, math.ldexp(spread, number.grid.exponent)) if spread else _CELLS)
        return Scaling.around(Encoding(tuple(columns), LIMIT), np.array(spreads), data)

    @staticmethod
    def pooled(data: Dataset, own_fills: bool) -> "Scaling | None":
        """Use one quantiser for all columns, if they are many and evidently in the same units, as pixels are.

        That saves two bytes a column. Without `own_fills` it saves a third: a missing value then takes their median.
        """
        read = np.flatnonzero(np.isfinite(data.numbers).any(axis=0))
        if len(read) < _FEWEST_POOLED or is_crowded(data) or any(data.columns[at].levels for at in read):
            return None
        values = data.numbers[:: 1 + len(data) // 20_000, read]
        if not np.isfinite(values).all() or np.abs(values).max() > 1e30:
            return None
        ranges = np.ptp(values, axis=0)
        spread = float(np.sqrt(values.var(axis=0).mean()))
        if np.quantile(ranges, 0.1) <= np.ptp(values) / 3 or np.ptp(values) > 16 * spread:
            return None
        shared = number_around("", float(np.median(values)), spread)
        medians = np.ldexp(np.median(values, axis=0), shared.grid.exponent) - shared.grid.offset
        fills = dict(zip(read, np.rint(medians / _OFFSET_STEP).astype(int) * _OFFSET_STEP * own_fills, strict=True))
        columns = tuple(
            replace(shared, name=column.name).with_map(fill=int(np.clip(fills[at], -LIMIT, LIMIT)))
            if at in fills
            else column
            for at, column in enumerate(data.columns)
        )
        encoding = Encoding(columns, LIMIT)
        return Scaling.around(encoding, np.full(len(encoding.features), math.ldexp(spread, shared.grid.exponent)), data)

    @staticmethod
    def as_they_are(data: Dataset) -> "Scaling | None":
        """Use no quantiser, which is quickest to read, if the columns are small whole numbers of like spread."""
        read = np.flatnonzero(np.isfinite(data.numbers).any(axis=0))
        values = data.numbers[:, read]
        known = values[~np.isnan(values)]
        if any(column.levels for column in data.columns) or not len(read) or np.abs(known).max() > LIMIT / 2:
            return None
        spreads = np.ones(len(data.columns))
        spreads[read] = np.nanstd(values, axis=0)
        if (known % 1).any() or spreads[read].max() >= _LIKE_SPREADS * spreads[read].min():
            return None
        fills = dict(zip(read, np.nanmedian(values, axis=0).astype(int).tolist(), strict=True))
        columns = (Column.number(column.name, fill=fills.get(at, 0)) for at, column in enumerate(data.columns))
        return Scaling.around(Encoding(tuple(columns), LIMIT), spreads, data)

    @staticmethod
    def within(budget: Budget, data: Dataset) -> "Scaling":
        """Return the cheapest scaling that suits the columns."""
        quickest = Scaling.as_they_are(data) if budget.most_instructions < math.inf else None
        return quickest or Scaling.pooled(data, own_fills=not budget.is_limited) or Scaling.compact(data)

    @staticmethod
    def around(encoding: Encoding, spread: Array, data: Dataset) -> "Scaling":
        total = np.zeros(len(spread))
        for rows in _chunks(len(data), len(spread)):
            total += encoding.encode(data.numbers[rows]).sum(axis=1)
        return Scaling(encoding, total / len(data), spread)

    def standardise(self, numbers: Array) -> Array:
        """Return z as float32, shape (rows, features)."""
        z = np.empty((len(numbers), len(self.centre)), dtype=np.float32)
        numbers = self.grouping.recode(numbers) if self.grouping else numbers
        for rows in _chunks(*z.shape):
            z[rows] = (self.narrow.encode(numbers[rows]).T - self.centre) / self.spread
        return z


def _chunks(rows: int, features: int) -> Iterator[slice]:
    size = 1 + _CHUNK_VALUES // features
    return (slice(at, at + size) for at in range(0, rows, size))


def median_and_spread(values: Array, y: Array) -> tuple[float, float]:
    """Return the median, and a standard deviation that ignores wild values, yet keeps every class in range."""
    known = np.isfinite(values)
    if not known.any():
        return 0.0, 0.0
    values = np.clip(values[known], -1e100, 1e100)
    y = y[known]
    low, lower, median, upper, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95], method="nearest")
    distances = values - median
    tame = distances[np.abs(distances) <= 50 * (high - low)] if high > low else distances
    # A long tail makes the deviation dwarf the bulk of the rows.
    bulk = max(upper - lower, (high - low) / 8) if lower < median < upper else np.inf
    farthest_class = max(abs(np.median(distances[y == c])) for c in np.unique(y))
    return float(median), float(max(min(tame.std(), bulk), farthest_class / 12))


def number_around(name: str, median: float, spread: float) -> Column:
    """Return a quantiser whose zero, which is also the fill, lies at the median."""
    exponent = math.ceil(math.log2(_CELLS / spread)) if spread > 1e-300 else 0
    if median:
        exponent = min(exponent, math.floor(math.log2(MAX_OFFSET) - math.log2(abs(median))))
    exponent = max(-MAX_EXPONENT, min(MAX_EXPONENT, exponent))
    offset = round(math.ldexp(median, exponent) / _OFFSET_STEP) * _OFFSET_STEP
    return Column.number(name, exponent, max(-MAX_OFFSET, min(MAX_OFFSET, offset)))
