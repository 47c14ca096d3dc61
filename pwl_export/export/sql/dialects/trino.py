"""Trino, which cannot drop columns from *."""

from collections.abc import Sequence

from pwl_export.export.sql.dialects.base import Dialect
from pwl_export.export.sql.syntax import listed_tightly


class Trino(Dialect):
    name, title = "trino", "Trino"
    template = "chain"
    own_rows = "array"  # its planner would copy the whole query into each row of a VALUES
    max_columns = max_results = 1_000
    max_bytes = 1_000_000
    max_terms = 600  # each value becomes one Java method, which has 64 kB at most
    max_expression_bytes = 45_000  # for the same reason
    # Here \x85 would be a lone byte, and \p{Z} would take in its own closing brace.
    spaces = r"[\t-\r\x1c- \u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"

    def qualifies_columns(self, has_extras: bool) -> bool:
        return True

    def pick(self, place: str, values: Sequence[int]) -> str:
        return f"CAST(ARRAY[{listed_tightly(values)}] AS ARRAY(BIGINT))[{place}]"

    def shifted(self, x: str, bits: int) -> str:
        return f"bitwise_right_shift({x}, {bits})"

    def holds_text(self, x: str) -> str:
        return f"typeof({x}) LIKE '%char%'"

    def is_nan(self, x: str) -> str:
        return f"is_nan({self.stored_number(x)})"

    def day(self, date: str) -> str:
        return f"date_diff('day', DATE '1970-01-01', DATE '{date}')"

    def _days_of(self, text: str) -> str:
        return f"date_diff('day', DATE '1970-01-01', CAST({text} AS DATE))"
