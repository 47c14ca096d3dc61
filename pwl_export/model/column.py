"""A column of a model: a reader and a map."""

from dataclasses import dataclass, replace
from typing import Any

from pwl_export.errors import require
from pwl_export.model.dates import as_days
from pwl_export.model.limits import Array, check_text
from pwl_export.model.maps import AsIs, Indicators, Map
from pwl_export.model.readers import Calendar, Cuts, Grid, Levels, Reader

PLACEHOLDER = "unused"  # the one level of a column of text that has no other


@dataclass(frozen=True)
class Column:
    name: str
    reader: Reader
    map: Map
    is_date: bool = False
    more: tuple["Column", ...] = ()  # further readings of the same value
    formula: str = ""  # over earlier columns, if the column is derived from those

    @staticmethod
    def number(name: str, exponent: int = 0, offset: int = 0, fill: int = 0) -> "Column":
        return Column(name, Grid(exponent, offset), AsIs(fill))

    @staticmethod
    def category(name: str, levels: tuple[Any, ...], height: int = 1, fill: int = 0) -> "Column":
        return Column(name, Levels(levels), Indicators(height, fill))

    def check(self, limit: int) -> None:
        check_text(self.name, "a column's name")
        require(self.name, "a column has no name")
        require(isinstance(self.is_date, bool), "is_date must be true or false")
        require(not isinstance(self.reader, Calendar), "a date's part must be a further reading of its column")
        require(not (self.levels and (self.is_date or self.more)), "a category is read once, and is no date")
        require(not any(one.more or one.levels for one in self.more), "a further reading is one number")
        check_text(self.formula, "a column's formula")
        require(not (self.formula and (self.levels or self.is_date)), "a derived column holds numbers")
        for one in self.readings:
            check_text(one.name, "a reading's name")
            one.reader.check(self.name, limit)
            one.map.check(one.reader, limit)

    @property
    def readings(self) -> tuple["Column", ...]:
        return self, *self.more

    def with_map(self, **changes: int) -> "Column":
        return replace(self, map=replace(self.map, **changes))  # type: ignore[type-var]

    @property
    def is_ranked(self) -> bool:
        """Whether its feature is its rank among cuts, so that a test of the feature is a test of the raw value."""
        is_rank = isinstance(self.reader, Cuts) and isinstance(self.map, AsIs)
        return is_rank and -1 <= self.map.fill <= self.reader.cells(0)[1]

    @property
    def grid(self) -> Grid:
        """The reader of a column that is known to be on a grid."""
        assert isinstance(self.reader, Grid)
        return self.reader

    @property
    def codes(self) -> dict[str | int, int]:
        """The number that C takes for each level. A column of numbers has none."""
        return self.reader.codes if isinstance(self.reader, Levels) else {}

    @property
    def levels(self) -> tuple[Any, ...]:
        return self.reader.levels if isinstance(self.reader, Levels) else ()

    @property
    def text(self) -> Levels | None:
        """The reader, if it reads text."""
        return self.reader if isinstance(self.reader, Levels) and self.reader.is_text else None

    @property
    def is_text(self) -> bool:
        return self.text is not None

    def typical(self, limit: int) -> Any:
        """A raw value for examples: the one that a missing value counts as, if there is one."""
        first, last = self.reader.cells(limit)
        if self.is_date and first == last:
            return 20_000.0
        cell = self.map.missing_cell() if first <= self.map.missing_cell() <= last else (first + last) // 2
        return self.levels[cell] if self.levels else self.reader.inside(cell)

    def numbers(self, values: Array) -> Array:
        """Raw values as C takes them: float64, categories by their codes, NaN for missing values."""
        return as_days(values, self.name) if self.is_date else self.reader.numbers(values, self.name)
