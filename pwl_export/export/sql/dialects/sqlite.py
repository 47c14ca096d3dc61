"""SQLite, where any column may hold any type, and which has no regular expressions.

Every number sorts before all text, so `x < ''` is the quickest test for one.
"""

import math
from decimal import Decimal

from pwl_export.export.sql.dialects.base import Dialect
from pwl_export.export.sql.syntax import SPACE, case, listed
from pwl_export.model.cells import NUMERIC_MISSING_WORDS
from pwl_export.model.readers.levels import SPACES

_MISSING_WORDS = (*NUMERIC_MISSING_WORDS, "-nan(ind)")  # the last as Microsoft's printf writes it


class SQLite(Dialect):
    name, title = "sqlite", "SQLite"
    quote = "`"  # an unknown name in double quotes would silently be a string
    double, big_integer, text_type = "REAL", "INTEGER", "TEXT"
    least, greatest = "MIN", "MAX"
    either = "IIF"
    has_catalogs, own_rows = False, "numbered"
    template, fence = "subquery", "LIMIT -1 OFFSET 0"
    max_columns, max_results, max_nested_cases = 2_000, 127, 10
    spaces = f"CHAR({listed(str(ord(space)) for space in SPACES)})"
    names_spaces = True
    can_raise = stages_nan = replaces_views = False

    def qualifies_columns(self, has_extras: bool) -> bool:
        return has_extras

    def cut(self, value: float) -> str:
        """It misreads a few long decimals, but never one of two places, nor a quotient of two whole numbers."""
        if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        places = -int(Decimal(repr(value)).as_tuple().exponent)
        digits = int(Decimal(repr(value)).scaleb(places))
        if 0 < places <= 2 and abs(digits) < 2**53:
            return repr(value)
        if 0 < places <= 15 and abs(digits) < 2**53:
            return f"{digits} / {10**places}.0"
        fraction, exponent = math.frexp(value)
        turns, rest = divmod(abs(exponent - 53), 62)
        powers = [2**rest, *[2**62] * turns]
        return f"CAST({int(fraction * 2**53)} AS REAL)" + "".join(f"{SPACE}{'/*'[exponent > 53]} {n}" for n in powers)

    def holds_text(self, x: str) -> str:
        return f"typeof({x}) IN ('text', 'blob')"

    def exact_text(self, x: str) -> str:
        return f"{self.text(x)} COLLATE BINARY"

    def lower_text(self, x: str) -> str:
        return f"LOWER({x})"

    def trimmed(self, x: str) -> str:
        """A number stays one, since the text of a double may have only 15 digits."""
        return f"IIF({x} < '', {x},{SPACE}{self._trim(x)})"

    def _trim(self, x: str) -> str:
        return f"TRIM({x}, {self.spaces})"

    def spells_number(self, x: str) -> str:
        return f"{x} NOT GLOB '*[^0-9eE.+-]*'{SPACE}AND CAST({x} AS NUMERIC) = {x}"

    def number_in_text(self, x: str) -> str:
        return self.stored_number(x)

    def is_no_number(self, x: str, is_flag: bool) -> str:
        """A comparison with a REAL turns text into a number if all of it is one. Other text sorts after numbers."""
        words = (*_MISSING_WORDS, "true", "false") if is_flag else _MISSING_WORDS
        is_word = f"{self._trim(x)} > CAST(9e999 AS REAL)"
        return f"{x} >= ''{SPACE}AND {is_word}{SPACE}AND LOWER({self._trim(x)}){SPACE}NOT IN ({self.strings(words)})"

    def number_or_missing(self, x: str, is_flag: bool) -> str:
        arms = [(f"{x} < ''", self.stored_number(x)), (self._says_number(x, is_flag), self._number_said(x, is_flag))]
        return case(arms, "NULL")

    def is_missing_number(self, x: str, is_flag: bool) -> str:
        return f"{x} IS NULL{SPACE}OR {x} >= ''{SPACE}AND NOT {self._says_number(x, is_flag)}"

    def number(self, x: str, is_flag: bool) -> str:
        return f"IIF({x} < '', {self.stored_number(x)},{SPACE}{self._number_said(x, is_flag)})"

    def _says_number(self, x: str, is_flag: bool) -> str:
        marks = "0-9rRsS" if is_flag else "0-9"  # true has an r and false an s, and no missing value has either
        return f"{self.text(x)} GLOB '*[{marks}]*'"

    def _number_said(self, x: str, is_flag: bool) -> str:
        number = self.parsed(self._trim(x))  # which is 0 for false
        return f"IIF(LOWER({x}) GLOB '*true*', 1,{SPACE}{number})" if is_flag else number

    def is_no_date(self, x: str) -> str:
        """Trimming is slow, so the value is first tried as it is."""
        return f"NOT ({self._is_date(x)}){SPACE}AND {super().is_no_date(x)}"

    def days(self, x: str) -> str:
        text = f"IIF({x} GLOB '[0-9]*', {x},{SPACE}{self._trim(x)})"
        return f"julianday(SUBSTR({text}, 1, 10)){SPACE}- 2440587.5"

    def day(self, date: str) -> str:
        return f"julianday('{date}') - 2440587.5"

    def _spells_date(self, x: str) -> str:
        return self._is_date(self._trim(x))

    def _is_date(self, text: str) -> str:
        """Adding no days turns a day that the month lacks into another."""
        day = f"SUBSTR({text}, 1, 10)"
        tests = [
            f"({text} || ' 0'){SPACE}GLOB '????-??-??[ T][0-9]*'",
            f"{day} >= '0001'",
            f"date({day}, '+0 days'){SPACE}IS {day}",
        ]
        return f"{SPACE}AND ".join(tests)
