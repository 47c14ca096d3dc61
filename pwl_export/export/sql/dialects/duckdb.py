"""DuckDB."""

from pwl_export.export.sql.dialects.base import Dialect
from pwl_export.export.sql.syntax import SPACE


class DuckDB(Dialect):
    name, title = "duckdb", "DuckDB"
    max_bytes = 3_000_000

    def fenced(self, sql: str) -> str:
        """Between a join and a GROUP BY, DuckDB 2.0 writes each value out at every use, which fills the memory."""
        return f"UNNEST([{sql}])"

    def holds_text(self, x: str) -> str:
        return f"typeof({x}) ~ '(?s)VARCHAR.*|ENUM.*'"

    def exact_text(self, x: str) -> str:
        return f'{self.text(x)} COLLATE "binary"'

    def searchable(self, x: str) -> str:
        return self.text(x)

    def matches(self, text: str, *pieces: str) -> str:
        return f"regexp_matches({text},{SPACE}{self.pattern(pieces)})"

    def without(self, text: str, *pieces: str) -> str:
        return f"regexp_replace({text},{SPACE}{self.pattern(pieces)}, '', 'g')"

    def holds_dates(self, x: str) -> str:
        return f"typeof({x}) ~ 'DATE|TIMESTAMP.*'"
