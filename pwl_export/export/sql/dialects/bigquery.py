"""BigQuery's GoogleSQL."""

from collections.abc import Sequence

from pwl_export.export.sql.dialects.base import Dialect
from pwl_export.export.sql.syntax import SPACE, escaped, listed_tightly


class BigQuery(Dialect):
    name, title = "bigquery", "BigQuery"
    double, integer, big_integer, text_type = "FLOAT64", "INT64", "INT64", "STRING"
    own_rows = "union"
    exclude = "EXCEPT"
    barred = '!"$()*,./;?@[\\]^`{}~'
    max_bytes, max_view_characters = 1_000_000, 256_000

    def _quoted(self, name: str) -> str:
        return escaped(name, "`")

    def string(self, text: str) -> str:
        return escaped(text, "'")

    def remainder(self, x: str, divisor: int) -> str:
        return f"MOD({x}, {divisor})"

    def pick(self, place: str, values: Sequence[int]) -> str:
        return f"[{listed_tightly(values)}][ORDINAL({place})]"

    def holds_text(self, x: str) -> str:
        return f"TYPEOF({x}) = 'STRING'"

    def exact_text(self, x: str) -> str:
        """Going by way of bytes drops any collation."""
        return f"CAST(CAST({self.text(x)} AS BYTES) AS STRING)"

    def matches(self, text: str, *pieces: str) -> str:
        return f"REGEXP_CONTAINS({text},{SPACE}{self.pattern(pieces)})"

    def is_nan(self, x: str) -> str:
        return f"IS_NAN({self.stored_number(x)})"

    def day(self, date: str) -> str:
        return f"UNIX_DATE(DATE '{date}')"

    def _days_of(self, text: str) -> str:
        return f"UNIX_DATE(CAST({text} AS DATE))"
