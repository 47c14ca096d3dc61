"""A map turns a column's code into features, and says what a missing value becomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pwl_export.errors import require
from pwl_export.model.limits import Array, check_integer
from pwl_export.model.readers import Cuts, Levels, Reader


class Feature(NamedTuple):
    """One integer: its column's position, its value when missing, its largest magnitude, and an indicator's level."""

    column: int
    fill: int
    bound: int
    level: str | int | None = None


class Map:
    kind: ClassVar[str]
    fill: int

    def check(self, reader: Reader, limit: int) -> None:
        raise NotImplementedError

    def features(self, column: int, reader: Any, limit: int) -> list[Feature]:
        raise NotImplementedError

    def span(self, reader: Any, limit: int) -> tuple[int, int]:
        """The lowest and the highest value of a feature."""
        raise NotImplementedError

    def missing_cell(self) -> int:
        """The cell that a missing value counts as. It may be none of the reader's."""
        return self.fill

    @staticmethod
    def mapping(features: Sequence[Feature], columns: Sequence[Any]) -> Callable[[Array], Array]:
        """From a row of codes for each feature to its values."""
        raise NotImplementedError


@dataclass(frozen=True)
class AsIs(Map):
    """One feature: the code itself."""

    kind = "as is"

    fill: int = 0

    def check(self, reader: Reader, limit: int) -> None:
        require(not isinstance(reader, Levels), "a category's code cannot be a feature as it is")
        check_integer(self.fill, "a fill", -limit, limit)

    def features(self, column: int, reader: Reader, limit: int) -> list[Feature]:
        return [Feature(column, self.fill, max(map(abs, self.span(reader, limit))))]

    def span(self, reader: Reader, limit: int) -> tuple[int, int]:
        first, last = reader.cells(limit)
        return min(first, self.fill), max(last, self.fill)

    @staticmethod
    def mapping(features: Sequence[Feature], columns: Sequence[Any]) -> Callable[[Array], Array]:
        return lambda codes: codes


@dataclass(frozen=True)
class Indicators(Map):
    """One feature for each level: `height` for the row's level, and 0 for the others."""

    kind = "indicators"

    height: int
    fill: int = 0

    def check(self, reader: Reader, limit: int) -> None:
        require(isinstance(reader, Levels), "only categories have indicators")
        check_integer(self.height, "a category's height", 1, limit)
        check_integer(self.fill, "a category's fill", *reader.cells(limit))

    def features(self, column: int, reader: Levels, limit: int) -> list[Feature]:
        return [
            Feature(column, self.height * (at == self.fill), self.height, one) for at, one in enumerate(reader.levels)
        ]

    def span(self, reader: Levels, limit: int) -> tuple[int, int]:
        return 0, self.height

    @staticmethod
    def mapping(features: Sequence[Feature], columns: Sequence[Any]) -> Callable[[Array], Array]:
        readers = [column.reader for column in columns]
        on, heights = np.array([Indicators.codes(features, readers), [one.bound for one in features]], float)[..., None]
        return lambda codes: (codes == on) * heights

    @staticmethod
    def codes(features: Sequence[Feature], readers: Sequence[Any]) -> list[int]:
        """The code that switches each indicator on."""
        return [reader.codes[feature.level] for feature, reader in zip(features, readers, strict=True)]


@dataclass(frozen=True)
class Lookup(Map):
    """One feature: the level's or the cell's entry in `values`, `unseen` for any other, or `fill` if missing."""

    kind = "lookup"

    values: tuple[int, ...]
    unseen: int
    fill: int

    def check(self, reader: Reader, limit: int) -> None:
        require(isinstance(reader, Levels | Cuts), "only categories and cuts are looked up")
        require(len(self.values) == reader.cells(limit)[1] + 1, "a lookup needs a value for each category")
        for value in (*self.values, self.unseen, self.fill):
            check_integer(value, "a lookup's value", -limit, limit)

    def features(self, column: int, reader: Levels, limit: int) -> list[Feature]:
        return [Feature(column, self.fill, max(map(abs, self.span(reader, limit))))]

    def span(self, reader: Levels, limit: int) -> tuple[int, int]:
        return min(*self.values, self.unseen, self.fill), max(*self.values, self.unseen, self.fill)

    def missing_cell(self) -> int:
        return self.values.index(self.fill) if self.fill in self.values else -1

    def steps(self, reader: Any) -> tuple[Array, Array]:
        """The same as cuts through the whole codes, and the value of each cell between them."""
        by_code = dict(zip(reader.codes.values() if isinstance(reader, Levels) else count(), self.values, strict=False))
        cuts = sorted({code - below for code in by_code for below in (0, 1)})
        return np.array(cuts, float), np.array([*(by_code.get(cut, self.unseen) for cut in cuts), self.unseen], float)

    @staticmethod
    def mapping(features: Sequence[Feature], columns: Sequence[Any]) -> Callable[[Array], Array]:
        steps = [column.map.steps(column.reader) for column in columns]
        return lambda codes: np.array(
            [values[np.searchsorted(cuts, own)] for (cuts, values), own in zip(steps, codes, strict=True)]
        )
