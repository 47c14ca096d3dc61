"""DuckDB."""

from collections.abc import Iterable, Sequence

from pwl_export.export.sql.dialects.base import Dialect
from pwl_export.export.sql.syntax import SPACE, listed_tightly


class DuckDB(Dialect):
    name, title = "duckdb", "DuckDB"
    max_bytes = 3_000_000

    def unless(self, doubts: list[str], sql: str) -> str:
        """Between a join and a GROUP BY, DuckDB 2.0 writes each value out at every use, unless one is volatile."""
        return super().unless(["random() < 0 /* never, but it keeps the stages apart */", *doubts], sql)

    def is_among(self, text: str, words: Iterable[str]) -> str:
        """Each long IN would become a join, and DuckDB 1.1 takes minutes to plan a few of them."""
        return f"list_contains([{self.strings(words)}],{SPACE}{text})"

    def pick(self, place: str, values: Sequence[int]) -> str:
        return f"[{listed_tightly(values)}][{place}]::BIGINT"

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
