"""A handler for each reader in SQL."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pwl_export.export.sql.cells import Cell
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.syntax import SPACE, case, extreme, total
from pwl_export.handlers import Handlers
from pwl_export.model import Calendar, Cuts, Grid, Levels
from pwl_export.model.cells import MISSING_WORDS
from pwl_export.model.dates import FIRST_SPELT_DAY, LAST_SPELT_DAY, spelt_dates
from pwl_export.model.limits import MAX_INTEGER_LEVEL
from pwl_export.model.readers import Reader
from pwl_export.model.readers.calendar import FIRST_DAY, LAST_DAY
from pwl_export.model.readers.levels import UNSEEN

_FEW_CUTS, _MOST_LISTED_CUTS = 12, 40


class Reading:
    """One reading of one of the table's columns."""

    def __init__(self, reader: Any, cell: Cell, limit: int, dialect: Dialect) -> None:
        self._reader = reader
        self._cell = cell
        self._limit = limit
        self._dialect = dialect

    def is_missing(self) -> str:
        return self._cell.is_missing

    def code(self, if_missing: int) -> str:
        raise NotImplementedError

    def _clamped(self, low: object, high: object) -> str:
        """Clamping comes first, because some engines raise an error on overflow."""
        dialect = self._dialect
        return extreme(dialect.least, [extreme(dialect.greatest, [self._cell.value, str(low)]), str(high)])


class GridReading(Reading):
    def code(self, if_missing: int) -> str:
        grid, dialect = self._reader, self._dialect
        low, high = self._inside(-self._limit), self._inside(self._limit)
        x, power = self._clamped(low, high), 2 ** abs(grid.exponent)
        scale = dialect.literal(power if power < 2**31 else float(power))
        if grid.exponent > 0:
            x = f"{x} * {scale}"
        elif grid.exponent < 0:  # without the inner floor, a tiny negative value would underflow to 0
            is_huge = max(abs(low), abs(high)) > 2**62  # Spark's FLOOR gives a 64-bit integer
            whole = case([(f"ABS({x}) < 1", f"FLOOR({x})")], x, is_short=True) if is_huge else f"FLOOR({x})"
            x = f"{whole} / {scale}"
        cell = f"CAST({total([(1, f'FLOOR({x})')], -grid.offset)} AS {dialect.integer})"
        return case([(self.is_missing(), str(if_missing))], cell)

    def _inside(self, cell: int) -> float:
        """A short decimal well inside the cell, so that no engine's rounding of the literal can matter."""
        low, middle, high = (float(self._reader.edge(cell + part)) for part in (0.25, 0.5, 0.75))
        rounded = (float(f"{middle:.{digits}e}") for digits in range(17))
        return next(value for value in rounded if low <= value <= high)


class LevelsReading(Reading):
    def is_missing(self) -> str:
        if not self._reader.is_text:
            return super().is_missing()
        dialect = self._dialect
        words = [word for word in self._reader.by_word if word.lower() in MISSING_WORDS]
        if not words:
            return super().is_missing()
        return (
            f"{super().is_missing()}{SPACE}AND {dialect.exact_text(self._cell.value)} NOT IN ({dialect.strings(words)})"
        )

    def code(self, if_missing: int | None) -> str:
        if self._reader.is_text:
            return self.lookup(self._reader.codes, _literal(if_missing), UNSEEN)
        whole = f"FLOOR({self._clamped(-MAX_INTEGER_LEVEL - 1, MAX_INTEGER_LEVEL + 1)})"
        return case([(self.is_missing(), _literal(if_missing))], f"CAST({whole} AS {self._dialect.integer})")

    def lookup(self, values: Mapping[Any, int | str], if_missing: int | str, if_unseen: int | str) -> str:
        """The value of the row's level."""
        dialect = self._dialect
        if not self._reader.is_text:
            arms = [(dialect.literal(level), str(value)) for level, value in values.items()]
            whole = f"FLOOR({self._clamped(-MAX_INTEGER_LEVEL - 1, MAX_INTEGER_LEVEL + 1)})"
            return case([(self.is_missing(), str(if_missing))], case(arms, str(if_unseen), whole))
        word = self._cell.value
        arms = [(dialect.string(spelling), str(values[level])) for spelling, level in self._reader.by_word.items()]
        valued = [(dialect.number_literal(value), str(values[level])) for value, level in self._reader.by_value.items()]
        otherwise = case(valued, str(if_unseen), dialect.number_spelt(word))
        if otherwise != str(if_missing):
            otherwise = case([(self._cell.is_missing, str(if_missing))], otherwise)
        return case(arms, otherwise, dialect.exact_text(word))


class CutsReading(Reading):
    def code(self, if_missing: int) -> str:
        return self.lookup(range(len(self._reader.cuts) + 1), if_missing)

    def lookup(self, values: Sequence[int], if_missing: int | None, is_for_readers: bool = False) -> str:
        """The value of the row's cell. Many cuts are tried in groups, which spares most of the comparisons."""
        cuts = self._reader.doubles.tolist()
        tests = [f"{self._cell.value} <= {spelt_cut(cut, self._cell, self._dialect)}" for cut in cuts]
        is_flat = len(values) <= (_MOST_LISTED_CUTS if is_for_readers else _FEW_CUTS)
        size = len(values) if is_flat else math.isqrt(len(values)) + 1

        def among(first: int) -> tuple[list[tuple[str, str]], str]:
            *some, last = map(str, values[first : first + size])
            return list(zip(tests[first:], some, strict=False)), last

        *groups, (arms, last) = map(among, range(0, len(values), size))
        outer = [(tests[(at + 1) * size - 1], case(*group)) for at, group in enumerate(groups)]
        is_idle = if_missing is None or (not cuts and str(if_missing) == last)
        missing = [] if is_idle else [(self.is_missing(), str(if_missing))]
        return case([*missing, *outer, *arms], last)


class CalendarReading(Reading):
    def code(self, if_missing: int | None, first: int = 0) -> str:
        """Monday, or January, gets the number `first`."""
        integer, remainder = self._dialect.integer, self._dialect.remainder
        day = f"CAST(FLOOR({self._clamped(FIRST_DAY, LAST_DAY)}) + {-FIRST_DAY} AS {integer})"  # from 1 March 1900
        if self._reader.part == "weekday":
            code = remainder(f"({day} + 3)", 7)
        else:
            month = f"FLOOR((FLOOR({remainder(f'(4 * {day} + 3)', 1461)} / 4e0) * 5 + 2) / 153e0)"
            code = remainder(f"CAST({month} + 2 AS {integer})", 12)
        return case([(self.is_missing(), _literal(if_missing))], total([(1, code)], first))


def _literal(code: int | None) -> str:
    return "NULL" if code is None else str(code)


def spelt_cut(cut: float, cell: Cell, dialect: Dialect) -> str:
    """Return a cut as the user knows it. A date is rounded down to its day."""
    if cell.is_date and FIRST_SPELT_DAY <= cut <= LAST_SPELT_DAY:
        return dialect.day(spelt_dates(np.array([cut]))[0])
    return dialect.cut(cut)


READERS = Handlers[type[Reading]](
    "the SQL export", {Grid: GridReading, Levels: LevelsReading, Cuts: CutsReading, Calendar: CalendarReading}
)


def reading(reader: Reader, cell: Cell, limit: int, dialect: Dialect) -> Reading:
    return READERS.of(reader)(reader, cell, limit, dialect)
