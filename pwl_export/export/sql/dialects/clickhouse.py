"""ClickHouse, which gives a literal its narrowest type, and is quickest where nothing can be NULL."""

from collections.abc import Sequence

from pwl_export.export.sql.dialects.base import Dialect
from pwl_export.export.sql.syntax import SPACE, case, escaped, listed_tightly

# They rewrite a decimal as JSON has it: with no plus or leading zero, and with digits on both sides of a point.
_AS_JSON = (
    ("^[+]?(-?)0*([0-9]*)[.]?([0-9]*)", r"\10\2.\30"),
    ("^(-?)0([0-9])", r"\1\2"),
)


class ClickHouse(Dialect):
    name, title = "clickhouse", "ClickHouse"
    double, integer, big_integer, text_type = "Float64", "Int64", "Int64", "Nullable(String)"
    folds_case = has_catalogs = False
    has_lambdas = True
    can_raise = stages_nan = False
    replaces_views = False  # its CREATE OR REPLACE VIEW would destroy a table of that name
    own_rows = "function"
    exclude = "EXCEPT"
    max_bytes, max_nodes = 262_144, 50_000

    def _quoted(self, name: str) -> str:
        return escaped(name, "`")

    def string(self, text: str) -> str:
        return escaped(text, "'")

    def whole(self, sql: str) -> str:
        return f"toInt64({sql})"

    def null(self, kind: str) -> str:
        return super().null(kind if kind == self.text_type else f"Nullable({kind})")

    def unless(self, doubts: list[str], sql: str) -> str:
        """Within a CASE, the stages would be worked out lazily, which is six times slower."""
        return f"[{sql}, NULL][{case([(doubt, '2') for doubt in doubts], '1', is_short=True)}]" if doubts else sql

    def pick(self, place: str, values: Sequence[int]) -> str:
        """As text, the numbers are one node of the syntax tree."""
        return f"CAST('[{listed_tightly(values)}]' AS Array(Int64))[{place}]"

    def shifted(self, x: str, bits: int) -> str:
        return f"bitShiftRight({x}, {bits})"

    def holds_text(self, x: str) -> str:
        """A cast would read an Enum as its position and a date as a count, and may miss a Decimal's last bits."""
        return f"match(toTypeName({x}), 'String|Enum|Dec|Date|Dynamic')"

    def matches(self, text: str, *pieces: str) -> str:
        return f"match({text},{SPACE}{self.pattern(pieces)})"

    def number_literal(self, value: float) -> str:
        return self.literal(value)

    def number_or_missing(self, x: str, is_flag: bool) -> str:
        """A missing value becomes NaN."""
        return f"ifNull({super().number_or_missing(x, is_flag)}, nan)"

    def number(self, x: str, is_flag: bool) -> str:
        return f"ifNull({super().number(x, is_flag)}, nan)"

    def is_nan(self, x: str) -> str:
        return f"isNaN({self.stored_number(x)})"

    def staged(self, number: str) -> str:
        return f"ifNull({number}, nan)"

    def is_incomparable(self, value: str) -> str:
        return f"isNaN({value})"

    def stored_number(self, x: str) -> str:
        return f"CAST({x} AS Nullable(Float64))"

    def parsed(self, text: str) -> str:
        """Before 26.7 a cast reads '1.14' as 1.1400000000000001, but JSON has always been read exactly."""
        json = text
        for pattern, replacement in _AS_JSON:
            json = f"replaceRegexpOne({json},{SPACE}{self.string(pattern)}, {self.string(replacement)})"
        exact = f"JSONExtract({json},{SPACE}'Nullable(Float64)')"
        return f"ifNull({exact},{SPACE}toFloat64OrNull({text}))"  # JSON has no infinity

    def day(self, date: str) -> str:
        return f"toModifiedJulianDay('{date}') - 40587"

    def days_or_missing(self, x: str) -> str:
        return f"ifNull({self.stored_number(self.days(x))}, nan)"

    def _days_of(self, text: str) -> str:
        """A Date32 ends in 2299."""
        return f"toModifiedJulianDayOrNull({text}) - 40587"
