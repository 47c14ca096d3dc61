"""From a raw row to integer features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import require
from pwl_export.model import limits
from pwl_export.model.frame import Frame, as_array, as_numbers, as_text, column_names, find_column, listing
from pwl_export.model.limits import Array, check_integer, check_text

UNSEEN = -1
_TRUTH_WORDS = {True: ("true", "yes", "t", "y"), False: ("false", "no", "f", "n")}


@dataclass(frozen=True)
class Number:
    """A column that becomes one feature, `clamp(floor(x * 2^exponent) - offset)`, or `fill` when missing."""

    name: str
    exponent: int
    offset: int
    fill: int = 0

    def check(self, limit: int) -> None:
        check_integer(self.exponent, "an exponent", -limits.MAX_EXPONENT, limits.MAX_EXPONENT)
        check_integer(self.offset, "an offset", -limits.MAX_OFFSET, limits.MAX_OFFSET)
        check_integer(self.fill, "a fill", -limit, limit)

    def edge(self, cell: Any) -> Any:
        """The smallest raw value that falls in `cell`."""
        return np.ldexp(np.asarray(cell, dtype=np.float64) + self.offset, -self.exponent)


@dataclass(frozen=True)
class Category:
    """A column that becomes one feature a level: `height` for the row's level and 0 for the others.

    A missing value counts as `levels[fill]`. Integer levels are matched by the value's floor.
    """

    name: str
    levels: tuple[str, ...] | tuple[int, ...]
    height: int
    fill: int = 0

    def check(self, limit: int) -> None:
        require(
            1 <= len(self.levels) <= limits.MAX_LEVELS,
            f"column {self.name!r} has {len(self.levels):,} categories; the limit is {limits.MAX_LEVELS:,}",
        )
        what = f"a category of {self.name!r}"
        for level in self.levels:
            if self.is_text:
                check_text(level, what)
                require(level, f"{what} cannot be empty")
            else:
                check_integer(level, what, -limits.MAX_INTEGER_LEVEL, limits.MAX_INTEGER_LEVEL)
        require(len(set(self.levels)) == len(self.levels), f"column {self.name!r} lists a category twice")
        check_integer(self.height, "a category's height", 1, limit)
        check_integer(self.fill, "a category's fill", 0, len(self.levels) - 1)

    @property
    def is_text(self) -> bool:
        return isinstance(self.levels[0], str)

    @cached_property
    def codes(self) -> dict[str | int, int]:
        """The number that stands for each level: text is counted from 0, and integers stand for themselves."""
        levels: Sequence[str | int] = self.levels
        return {level: at if isinstance(level, str) else level for at, level in enumerate(levels)}

    @cached_property
    def truths(self) -> dict[bool, str]:
        """The levels that booleans stand for, since CSV readers turn yes and no into those."""
        return {
            truth: str(level)
            for level in self.levels
            for truth, words in _TRUTH_WORDS.items()
            if str(level).lower() in words
        }

    def spell(self, values: Array) -> Array:
        """Raw values as text, with None for gaps."""
        if self.truths:
            values = np.array(
                [self.truths.get(v, v) if isinstance(v, bool) else v for v in values.tolist()], dtype=object
            )
        return as_text(values)


Column = Number | Category


def holds_text(column: Column) -> bool:
    return isinstance(column, Category) and column.is_text


def to_numbers(column: Column, values: Array) -> Array:
    """A column's raw values as C takes them: float64, categories by their codes, NaN for gaps."""
    if isinstance(column, Number) or not column.is_text:
        return as_numbers(values, column.name)
    return np.array([np.nan if text is None else column.codes.get(text, UNSEEN) for text in column.spell(values)])


def floor_scaled(x: Array, exponent: Any) -> Array:
    """`floor(x * 2^exponent)` without rounding."""
    with np.errstate(over="ignore"):
        cells: Array = x * np.exp2(np.maximum(exponent, 0))
    np.floor(cells, out=cells)
    # Scaling down first could underflow a tiny negative value to -0, whose floor is 0 rather than -1.
    if np.any(exponent < 0):
        np.floor(cells * np.exp2(np.minimum(exponent, 0)), out=cells)
    return cells


class Feature(NamedTuple):
    """One integer feature. With a `height` it is an indicator, of the code held in `offset`."""

    column: int
    exponent: int
    offset: int
    fill: int
    height: int = 0


@dataclass(frozen=True)
class Encoding:
    """The columns that a model takes. Features lie within ±`limit`; `missing` is "fill" or "reject"."""

    columns: tuple[Column, ...]
    limit: int
    missing: str = "fill"

    def __post_init__(self) -> None:
        check_integer(self.limit, "the feature limit", 1, limits.MAX_FEATURE)
        require(self.missing in ("fill", "reject"), f"missing must be fill or reject, not {self.missing!r:.40}")
        for column in self.columns:
            check_text(column.name, "a column's name")
            require(column.name, "a column has no name")
            column.check(self.limit)
        require(len(set(self.names)) == len(self.names), "two columns have the same name")
        require(
            1 <= len(self.features) <= limits.MAX_FEATURES,
            f"a model has 1 to {limits.MAX_FEATURES:,} features, not {len(self.features):,}",
        )

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def features(self) -> list[Feature]:
        features = []
        for at, column in enumerate(self.columns):
            if isinstance(column, Number):
                features.append(Feature(at, column.exponent, column.offset, column.fill))
                continue
            for level, code in enumerate(column.codes.values()):
                features.append(Feature(at, 0, code, column.height * (level == column.fill), column.height))
        return features

    @cached_property
    def feature_table(self) -> Array:
        """`features` as an array with one row for each field."""
        return np.array(self.features, dtype=np.int64).T.copy()

    @property
    def feature_bounds(self) -> Array:
        return np.array([feature.height or self.limit for feature in self.features])

    def frame(self, X: Any, needed: Sequence[int]) -> Frame:
        """X's columns under the model's names. Those not `needed` are not read, and count as missing."""
        names = column_names(X)
        if names is None:
            matrix = self._matrix(X)
            found = {at: matrix[:, at] for at in needed}
        else:
            # A column spelt exactly like one of the model's cannot stand in for another.
            present, spare = set(names), [name for name in names if name not in set(self.names)]
            wanted = {at: self.names[at] for at in needed}
            spelt = {at: name if name in present else find_column(name, spare) for at, name in wanted.items()}
            absent = [wanted[at] for at, name in spelt.items() if name is None]
            require(not absent, f"the data has no column {listing(absent)}; it has {listing(names)}")
            found = {at: as_array(X[name]) for at, name in spelt.items()}
        gaps = np.broadcast_to(np.nan, found[needed[0]].shape)
        return Frame({name: found.get(at, gaps) for at, name in enumerate(self.names)})

    def numbers(self, frame: Frame) -> Array:
        """The frame as C takes it, shape (rows, columns)."""
        return np.array([to_numbers(column, frame[column.name]) for column in self.columns]).T

    def chunks(self, X: Any, needed: Sequence[int], size: int) -> Iterator[Array]:
        """`numbers` of X, `size` rows at a time. No rows give one empty chunk."""
        if column_names(X) is None:
            X = self._matrix(X)
            if X.dtype.kind in "biuf" and not any(map(holds_text, self.columns)):
                yield from (X[start : start + size] for start in range(0, len(X) or 1, size))
                return
        frame = self.frame(X, needed)
        for start in range(0, len(frame) or 1, size):
            yield self.numbers(frame.take(slice(start, start + size)))

    def quantise(self, numbers: Array) -> Array:
        """Integer features, held in float64, shape (features, rows)."""
        column, exponent, offset, fill, height = self.feature_table[:, :, None]
        cells = floor_scaled(numbers.T[column[:, 0]].astype(np.float64, copy=False), exponent)
        cells -= offset
        np.clip(cells, -self.limit, self.limit, out=cells)
        gaps = np.isnan(cells)
        if height.any():
            cells = np.where(height > 0, (cells == 0) * height, cells)
        return np.where(gaps, fill, cells) if gaps.any() else cells

    def _matrix(self, X: Any) -> Array:
        matrix, width = as_array(X), len(self.columns)
        require(
            matrix.ndim == 2 and matrix.shape[1] == width,
            f"X has shape {matrix.shape}, but the model takes rows of {width} values: {listing(self.names)}",
        )
        return matrix
