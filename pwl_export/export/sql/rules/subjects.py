"""What a forest's tables and trees read in SQL: a number, a date or a category, as the user knows it.

A missing number is NULL, or in ClickHouse NaN, and so passes no comparison.
"""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from pwl_export.export.names import slug
from pwl_export.export.sql.cells import Cell
from pwl_export.export.sql.readers import CalendarReading, CutsReading, LevelsReading, spelt_cut
from pwl_export.export.sql.stages import TEXT, Scope
from pwl_export.export.sql.syntax import SPACE, case, listed
from pwl_export.model import AsIs, Calendar, Cuts, Lookup, Model
from pwl_export.model.frame import spare_name

Codes = frozenset[int]
_MISSING_PART = -2  # a missing value is a part of its own, even where it shares its code with other values


class Subject:
    """One feature. Its values fall into `parts`, each of which has one code, and a test tells sets of parts apart."""

    value = ""  # the name that the tests read
    parts: dict[int, int]  # each part's code
    looks_up_prepared = True  # whether `lookup` reads what `prepare` defines, as `test` does

    def test(self, wanted: Codes, others: Codes) -> str:
        """Return SQL that holds for the `wanted` parts and not for the `others`. No further part can come here."""
        raise NotImplementedError

    def lookup(self, points: Mapping[int, int]) -> str:
        """Return SQL for the points of the row's code."""
        raise NotImplementedError

    def is_clumsy(self, parts: Codes) -> bool:
        """Return whether a test for the other parts would be shorter."""
        return _MISSING_PART in parts and len(parts) > 1

    def prepare(self, scope: Scope) -> None:
        """Define what `test` reads."""


class Coded(Subject):
    """The code itself, from the stage of features."""

    def __init__(self, value: str, span: tuple[int, int]) -> None:
        self.value = value
        self.parts = {code: code for code in range(span[0], span[1] + 1)}

    def test(self, wanted: Codes, others: Codes) -> str:
        if max(wanted) < min(others):
            return f"{self.value} <= {max(wanted)}"
        if min(wanted) > max(others):
            return f"{self.value} > {max(others)}"
        for some, rest, word in ((wanted, others, ""), (others, wanted, "NOT ")):
            if not any(min(some) < code < max(some) for code in rest):
                return f"{self.value} {word}BETWEEN {min(some)} AND {max(some)}"
        fewer, word = (wanted, "") if len(wanted) <= len(others) else (others, "NOT ")
        return f"{self.value} {word}IN ({listed(map(str, sorted(fewer)))})"

    def lookup(self, points: Mapping[int, int]) -> str:
        *arms, (_, last) = ((str(code), str(points[code])) for code in self.parts)
        return case([arm for arm in arms if arm[1] != last], last, self.value, is_short=True)


class Raw(Subject):
    """A reading of one of the table's cells."""

    def __init__(self, model: Model, feature: int, cell: Cell, scope: Scope) -> None:
        self._column: Any = model.encoding.readings[feature]
        self._cell, self._dialect, self._limit = cell, scope.dialect, model.encoding.limit
        self._wish = slug(self._column.name, int(model.encoding.sources[feature]))
        self._fill = self._column.map.fill
        self.parts = self._known_parts()
        if model.encoding.missing == "fill":  # or else such a row gets no class, whichever way it goes
            self.parts[_MISSING_PART] = self._fill

    def _known_parts(self) -> dict[int, int]:
        raise NotImplementedError


class Number(Raw):
    """A number or a date, whose parts are the cells between its cuts."""

    def _known_parts(self) -> dict[int, int]:
        return {cell: cell for cell in range(len(self._column.reader.cuts) + 1)}

    def prepare(self, scope: Scope) -> None:
        self._cell = self._cell.comparable(scope)
        self.value = self._cell.value

    def test(self, wanted: Codes, others: Codes) -> str:
        if others == {_MISSING_PART}:
            return f"NOT ({self._cell.is_missing})"
        tests = []
        cells = sorted((wanted | others) - {_MISSING_PART})
        runs = [list(run) for _, run in groupby(cells, wanted.__contains__)]
        for at, run in enumerate(runs):
            if run[0] in wanted:
                above = [f"{self.value} > {self._cut(run[0] - 1)}"] if at > 0 else []
                below = [f"{self.value} <= {self._cut(run[-1])}"] if at < len(runs) - 1 else []
                tests.append(f"{SPACE}AND ".join(above + below) or f"NOT ({self._cell.is_missing})")
        if _MISSING_PART in wanted:
            tests.append(self._cell.is_missing)
        return f"{SPACE}OR ".join(tests)

    def _cut(self, rank: int) -> str:
        return spelt_cut(float(self._column.reader.doubles[rank]), self._cell, self._dialect)

    def lookup(self, points: Mapping[int, int]) -> str:
        """Neighbouring cells that get the same points are one range."""
        cuts = self._column.reader.cuts
        lasts = [cell for cell in range(len(cuts)) if points[cell] != points[cell + 1]]
        reading = CutsReading(Cuts(tuple(cuts[cell] for cell in lasts)), self._cell, self._limit, self._dialect)
        if_missing = points[self._fill] if _MISSING_PART in self.parts else None
        return reading.lookup([points[cell] for cell in (*lasts, len(cuts))], if_missing, is_for_readers=True)


class Category(Raw):
    """Its parts are its levels by their positions, and after those any other value."""

    looks_up_prepared = False

    def _known_parts(self) -> dict[int, int]:
        return dict(enumerate([*self._column.map.values, self._column.map.unseen]))

    def _reading(self) -> LevelsReading:
        return LevelsReading(self._column.reader, self._cell, self._limit, self._dialect)

    def prepare(self, scope: Scope) -> None:
        dialect, levels = self._dialect, self._column.levels
        self._other = len(levels)
        self._literals = dict(enumerate(map(dialect.literal, levels)))
        if not self._column.is_text:
            self.value = self._tested = scope.define(self._wish, self._reading().code(None))
            return
        self._literals[_MISSING_PART] = dialect.string(spare_name("(missing)", levels))
        spellings = {level: self._literals[at] for at, level in enumerate(levels)}
        other = dialect.string(spare_name("(any other)", levels))
        self.value = scope.define(
            self._wish, self._reading().lookup(spellings, self._literals[_MISSING_PART], other), TEXT
        )
        # No collation takes two of these for one, so the tests need not name a collation of their own.
        is_plain = all(level.isascii() and level.isprintable() for level in levels)
        are_apart = len({level.strip().lower() for level in (*levels, "(missing)", "(any other)")}) == len(levels) + 2
        self._tested = self.value if is_plain and are_apart else dialect.exact_text(self.value)

    def is_clumsy(self, parts: Codes) -> bool:
        return self._other in parts

    def test(self, wanted: Codes, others: Codes) -> str:
        is_listed = self._other not in wanted and (self._other in others or len(wanted) <= len(others))
        named = sorted(wanted if is_listed else others, key=lambda part: (part == _MISSING_PART, part))
        literals = [self._literals[part] for part in named if part in self._literals]
        if not literals:
            return f"{self.value} IS {'' if is_listed else 'NOT '}NULL"
        test = self._dialect.is_one_of(self._tested, literals, is_listed)
        if _MISSING_PART in self._literals:
            return test
        if _MISSING_PART in wanted:
            return f"{test}{SPACE}OR {self.value} IS NULL"
        # ClickHouse can be set to take NULL for a value that is not in the list.
        return test if is_listed or len(literals) == 1 else f"{test}{SPACE}AND {self.value} IS NOT NULL"

    def lookup(self, points: Mapping[int, int]) -> str:
        table = self._column.map
        by_level = {level: points[code] for level, code in zip(self._column.levels, table.values, strict=True)}
        return self._reading().lookup(by_level, points[table.fill], points[table.unseen])


class DatePart(Category):
    """A month from 1 for January, or a weekday from 1 for Monday."""

    looks_up_prepared = True

    def _known_parts(self) -> dict[int, int]:
        return {code: code for code in range(len(self._column.reader.names))}

    def prepare(self, scope: Scope) -> None:
        reading = CalendarReading(self._column.reader, self._cell, self._limit, self._dialect)
        self.value = self._tested = scope.define(self._wish, reading.code(None, first=1))
        self._literals = {code: str(code + 1) for code in self._known_parts()}
        self._other = len(self._literals)

    def lookup(self, points: Mapping[int, int]) -> str:
        groups: dict[int, set[int]] = {}
        for part, code in self.parts.items():
            groups.setdefault(points[code], set()).add(part)
        *some, (last, _) = groups.items()
        arms = []
        for value, parts in some:
            named = [self._literals[part] for part in sorted(parts - {_MISSING_PART})]
            tests = [self._dialect.is_one_of(self.value, named, True)] if named else []
            tests += [f"{self.value} IS NULL"] if _MISSING_PART in parts else []
            arms.append((f"{SPACE}OR ".join(tests), str(value)))
        return case(arms, str(last))


def raw_kind(model: Model, feature: int) -> type[Raw] | None:
    """Return how the feature is read from its column's values, or None if only its code will do."""
    reading = model.encoding.readings[feature]
    if reading.is_ranked:
        return Number
    if reading.levels and isinstance(reading.map, Lookup):
        return Category
    is_date_part = isinstance(reading.reader, Calendar) and isinstance(reading.map, AsIs)
    return DatePart if is_date_part else None
