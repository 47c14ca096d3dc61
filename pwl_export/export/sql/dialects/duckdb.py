"""DuckDB."""

from pwl_export.export.sql.dialects.base import FAR_DAY, Dialect
from pwl_export.export.sql.syntax import SPACE


class DuckDB(Dialect):
    name, title = "duckdb", "DuckDB"
    max_bytes = 3_000_000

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

    def _stored_days(self, x: str) -> list[tuple[str, str]]:
        days = f"LEAST(GREATEST({self._days_of(x)}, -{FAR_DAY}),{SPACE}{FAR_DAY})"
        return [(f"{x} IS NOT NULL{SPACE}AND typeof({x}) ~ 'DATE|TIMESTAMP.*'", days)]
