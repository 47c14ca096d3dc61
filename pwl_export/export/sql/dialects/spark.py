"""Spark SQL, which would substitute ${name} even inside a string or a quoted name."""

from collections.abc import Iterable, Sequence

from pwl_export.export.sql.dialects.base import Dialect
from pwl_export.export.sql.syntax import SPACE, listed_tightly


class Spark(Dialect):
    name, title = "spark", "Spark SQL"
    advice = "SET spark.sql.codegen.hugeMethodLimit = 8000 first: it can be several times faster."
    quote = "`"
    integer, text_type = "INT", "STRING"
    exclude = "EXCEPT"
    max_stages, max_bytes = 70, 2_000_000

    def identifier(self, name: str) -> str:
        quoted = super().identifier(name)
        return f"IDENTIFIER({self.string(quoted)})" if "${" in name else quoted

    def string(self, text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "\\u0024{") + "'"

    def weighable(self, sql: str) -> str:
        """Doubles hold every sum exactly, and if they cannot be NULL, Spark checks nothing at each term."""
        return f"COALESCE({sql}, 0D)"

    def weighed(self, sql: str, kind: str) -> str:
        return f"CAST({sql} AS {kind})"

    def refusal(self, x: str, message: str) -> str:
        """A cast would give NULL outside ANSI mode."""
        return f"raise_error({self.string(message)}{SPACE}|| {self.text(x)})"

    def pick(self, place: str, values: Sequence[int]) -> str:
        return f"BIGINT(element_at(array({listed_tightly(values)}), {place}))"

    def shifted(self, x: str, bits: int) -> str:
        return f"shiftright({x}, {bits})"

    def holds_text(self, x: str) -> str:
        """A cast would read a timestamp as its seconds and, outside ANSI mode, a date as NULL."""
        return self.matches(_binary(f"typeof({x})"), "string|date|time")

    def exact_text(self, x: str) -> str:
        return _binary(self.text(x))

    def pattern(self, pieces: Iterable[str]) -> str:
        return _binary(super().pattern(pieces))

    def without(self, text: str, *pieces: str) -> str:
        return f"regexp_replace({text},{SPACE}{self.pattern(pieces)},{SPACE}{_binary(self.string(''))})"

    def day(self, date: str) -> str:
        return f"unix_date(DATE '{date}')"

    def _days_of(self, text: str) -> str:
        return f"unix_date(CAST({text} AS DATE))"


def _binary(text: str) -> str:
    """In a view, every cast and literal would otherwise take the default collation of its schema."""
    return f"{text}{SPACE}COLLATE UTF8_BINARY"
