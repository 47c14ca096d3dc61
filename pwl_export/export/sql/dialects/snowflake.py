"""Snowflake, as its documentation describes it. A number written in SQL is a decimal there, even with an exponent."""

import re
from copy import copy
from typing import Self

from pwl_export.errors import require
from pwl_export.export.sql.dialects.base import Dialect
from pwl_export.export.sql.syntax import SPACE, escaped
from pwl_export.model import Label

_EXPANDED = r"&|<(?=%)"  # by Snowflake's clients, even inside a string, a quoted name or a comment


class Snowflake(Dialect):
    name, title = "snowflake", "Snowflake"
    advice = "Plain names are in capitals, as Snowflake stores them. To keep their case, give --table in double quotes."
    max_columns = max_results = 2_000
    max_bytes = 1_000_000
    spaces = "[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
    either = "IFF"
    keeps_case = owns_names = False

    def for_table(self, table: str) -> tuple[Self, str]:
        """A table in double quotes was made with quoted names, as pandas makes them, so every name keeps its case."""
        if not re.fullmatch('".+"', table):
            return self, table
        dialect = copy(self)
        dialect.keeps_case = True
        dialect.folds_case = False
        dialect.advice = ""
        return dialect, table[1:-1]

    def for_own_table(self) -> Self:
        dialect = copy(self)
        dialect.owns_names = True
        return dialect

    def identifier(self, name: str) -> str:
        return self.alias(name) if self.owns_names else self._path([name])

    def alias(self, name: str) -> str:
        """IDENTIFIER cannot give a name, so there is no way to keep a client from expanding one."""
        require(
            self.owns_names or not re.search(_EXPANDED, name),
            f"Snowflake's clients would take {name!r} for a variable; choose a name without & or <%",
        )
        return self.comment(super().identifier(name))

    def _path(self, parts: list[str]) -> str:
        path = ".".join(map(super().identifier, parts))
        return f"IDENTIFIER({self.string(path)})" if re.search(_EXPANDED, path) else path

    def _quoted(self, name: str) -> str:
        if not self.keeps_case and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", name):
            name = name.upper()
        return super()._quoted(name)

    def comment(self, text: str) -> str:
        return re.sub(_EXPANDED, lambda found: _code(found[0]), text)

    def string(self, text: str) -> str:
        return re.sub(rf"{_EXPANDED}|[^\S ]", lambda found: _code(found[0]), escaped(text, "'"))

    def literal(self, value: Label) -> str:
        return self.number_literal(value) if isinstance(value, float) else super().literal(value)

    def cut(self, value: float) -> str:
        return super().cut(value) if value.is_integer() and abs(value) < 2**53 else self.number_literal(value)

    def shifted(self, x: str, bits: int) -> str:
        return f"BITSHIFTRIGHT({x}, {bits})"

    def holds_text(self, x: str) -> str:
        return f"{_type_of(x)} = 'VARCHAR'"

    def exact_text(self, x: str) -> str:
        return f"COLLATE({self.text(x)}, '')"

    def matches(self, text: str, *pieces: str) -> str:
        return f"REGEXP_COUNT({text},{SPACE}{self.pattern(pieces)}) > 0"

    def is_nan(self, x: str) -> str:
        return f"{self.stored_number(x)} = CAST('NaN' AS DOUBLE)"

    def holds_dates(self, x: str) -> str:
        """A date's text follows the session's output format, so it is never asked for."""
        return f"{_type_of(x)} IN ('DATE', 'TIMESTAMP_NTZ',{SPACE}'TIMESTAMP_TZ', 'TIMESTAMP_LTZ')"

    def _stored_days(self, x: str) -> str:
        return f"DATEDIFF(day, DATE '1970-01-01', CAST({x} AS DATE))"

    def day(self, date: str) -> str:
        return f"DATEDIFF(day, DATE '1970-01-01', DATE '{date}')"

    def _days_of(self, text: str) -> str:
        """The format is given, since the session's input format may be any other."""
        return f"DATEDIFF(day, DATE '1970-01-01',{SPACE}TO_DATE({text}, 'YYYY-MM-DD'))"


def _type_of(x: str) -> str:
    return f"TYPEOF(TO_VARIANT({x}))"


def _code(char: str) -> str:
    return f"\\u{ord(char):04x}"
