"""MySQL and MariaDB, whose casts never fail: they read a word as 0, and an ENUM as its position."""

from collections.abc import Iterable

from pwl_export.errors import require
from pwl_export.export.sql.dialects.base import Dialect
from pwl_export.export.sql.syntax import SPACE, listed
from pwl_export.model import Label


class MySQL(Dialect):
    name, title = "mysql", "MariaDB or MySQL"
    quote = "`"
    integer = big_integer = "SIGNED"
    has_catalogs, own_rows = False, "union"
    template = "json_table"
    fence = "LIMIT 18446744073709551615"
    max_columns, max_stages = 2_000, 59
    can_raise = stages_nan = False
    infinity = ()
    true, false = r"true|\x01", r"false|\x00"  # the latter of each is a BIT

    def identifier(self, name: str) -> str:
        quoted, is_valid = super().identifier(name), len(name) <= 64 and not name.endswith(" ")
        require(
            is_valid and max(name) <= "\uffff",
            f"{self.title} takes names of up to 64 characters, with no emoji or last space: {name!r}",
        )
        return quoted

    def qualifies_columns(self, has_extras: bool) -> bool:
        return True

    def string(self, text: str) -> str:
        """Hex means the same whatever the SQL mode and the client's character set.

        MariaDB would store _utf8mb4 X'..' in a view as plain text, without escaping its quotes and backslashes.
        """
        return super().string(text) if _is_plain(text) else self.text(f"X'{text.encode().hex()}'")

    def label(self, value: Label) -> str:
        """With a collation of its own, a view's answer compares with text of any other."""
        if not isinstance(value, str):
            return self.literal(value)
        if _is_plain(value):
            return f"_utf8mb4 {self.string(value)} COLLATE utf8mb4_bin"
        return f"{self.string(value)} COLLATE utf8mb4_bin"

    def null(self, kind: str) -> str:
        return "NULL"

    def pattern(self, pieces: Iterable[str]) -> str:
        """A backslash depends on the SQL mode, and hex cannot be read, so an @ stands in for it."""
        pattern = super().pattern(piece.replace("\\", "@") for piece in pieces)
        return f"REPLACE({pattern},{SPACE}'@', CHAR(92 USING ascii))" if "@" in pattern else pattern

    def _concatenated(self, texts: Iterable[str]) -> str:
        return f"CONCAT({listed(texts)})"

    def holds_text(self, x: str) -> str:
        """A number's character set is binary, but so is a VARBINARY's."""
        return f"(CHARSET({x}) <> 'binary'{SPACE}OR COERCIBILITY({x}) <> 5)"

    def text(self, x: str) -> str:
        return f"CONVERT({x} USING utf8mb4)"

    def exact_text(self, x: str) -> str:
        return f"CAST({self.text(x)} AS BINARY)"

    def searchable(self, x: str) -> str:
        return f"{self.text(x)}{SPACE}COLLATE utf8mb4_bin"

    def lower_text(self, x: str) -> str:
        return f"CAST(LOWER({self.text(x)}) AS BINARY)"

    def matches(self, text: str, *pieces: str) -> str:
        return f"({text}{SPACE}REGEXP {self.pattern(pieces)})"

    def is_truth(self, x: str, truth: bool) -> str:
        return f"{self.lower_text(x)} IN ('{str(truth).lower()}', X'0{int(truth)}')"  # the latter is a BIT

    def is_nan(self, x: str) -> str:
        return "FALSE"

    def day(self, date: str) -> str:
        return f"DATEDIFF('{date}', '1970-01-01')"

    def _days_of(self, text: str) -> str:
        return f"DATEDIFF(CAST({text} AS DATE), '1970-01-01')"


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and "\\" not in text
