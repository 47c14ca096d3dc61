"""How standard SQL writes names, literals and stages, and how much an engine takes."""

import re
from collections.abc import Iterable, Sequence
from typing import Self

from pwl_export.errors import require
from pwl_export.export.sql.syntax import SPACE, case, listed
from pwl_export.model import Label

_PATTERN_WIDTH = 72


class Grammar:
    name: str
    title: str
    advice = ""

    quote = '"'
    double, integer, big_integer, text_type = "DOUBLE", "INTEGER", "BIGINT", "VARCHAR"
    least, greatest = "LEAST", "GREATEST"
    either = "IF"  # the function that gives one of two values
    folds_case = has_catalogs = replaces_views = True
    has_lambdas = False  # whether a query can name a function of its own
    barred = ""  # characters that a column's name cannot hold

    template = "layers"  # how the stages are joined, so that the table's own columns get past them
    own_rows = "values"  # how a query holds a table of its own: "values", "numbered", "array", "union" or "function"
    exclude = "EXCLUDE"  # drops columns from *
    fence = ""  # stops the planner from merging stages and recomputing shared sums

    max_columns = max_results = 4_000
    max_nested_cases = max_stages = 100
    max_bytes = 8_000_000
    max_expression_bytes = 500_000
    max_view_characters = 0  # or 0 if a view may be as long as any statement
    max_nodes = 0  # of a statement's syntax tree, or 0 for any number
    max_terms = 0  # of the sums in one value, or 0 for any number

    def is_crowded(self, parts: Iterable[str]) -> bool:
        """Whether these are better kept apart than written into one value."""
        return bool(self.max_terms) and sum(len(re.findall(r"\w+", part)) for part in parts) > self.max_terms

    def for_table(self, table: str) -> tuple[Self, str]:
        """The dialect that suits a table as the user wrote it, and that table's name."""
        return self, table

    def for_own_table(self) -> Self:
        """The dialect for a query that holds its own table, and so may name the columns as it likes."""
        return self

    def identifier(self, name: str) -> str:
        """The name of something that exists already."""
        require(name and "\0" not in name, f"{name!r} cannot be a name in SQL")
        return self._quoted(name)

    def alias(self, name: str) -> str:
        """A name that the query gives to something."""
        return self.identifier(name)

    def _quoted(self, name: str) -> str:
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def table(self, name: str, schema: str | None = None, catalog: str | None = None) -> str:
        require(catalog is None or self.has_catalogs, f"{self.title} has no catalogs; name its database in --schema")
        require(catalog is None or schema is not None, "--catalog needs --schema too")
        return self._path([part for part in (catalog, schema, name) if part is not None])

    def replacing_view(self, view: str) -> str:
        """What comes before the query of a view that may exist already."""
        if self.replaces_views:
            return f"CREATE OR REPLACE VIEW {view} AS"
        return f"DROP VIEW IF EXISTS {view};\nCREATE VIEW {view} AS"

    def _path(self, parts: list[str]) -> str:
        return ".".join(map(self.identifier, parts))

    def qualifies_columns(self, has_extras: bool) -> bool:
        """Whether the query joins the table to something whose own columns could be mistaken for the table's."""
        return False

    def comment(self, text: str) -> str:
        """JSON for a comment, with whatever the engine's clients would expand there escaped."""
        return text

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def strings(self, texts: Iterable[str]) -> str:
        return listed(map(self.string, texts))

    def is_among(self, text: str, words: Iterable[str]) -> str:
        return f"{text}{SPACE}IN ({self.strings(words)})"

    def is_one_of(self, x: str, literals: Sequence[str], holds: bool) -> str:
        """Whether x is among the literals, or with `holds` false, whether it is not. NULL is neither."""
        if len(literals) == 1:
            return f"{x} {'=' if holds else '<>'} {literals[0]}"
        return f"{x} {'' if holds else 'NOT '}IN ({listed(literals)})"

    def pattern(self, pieces: Iterable[str]) -> str:
        """A regular expression. A long one is parted between its pieces, so that it fits the lines."""
        lines: list[str] = []
        for piece in pieces:
            if lines and len(self.string(lines[-1] + piece)) <= _PATTERN_WIDTH:
                lines[-1] += piece
            else:
                lines.append(piece)
        if len(lines) == 1:
            return self.string(lines[0])
        return self._concatenated(map(self.string, lines))

    def _concatenated(self, texts: Iterable[str]) -> str:
        return "(" + f"{SPACE}|| ".join(texts) + ")"

    def literal(self, value: Label) -> str:
        if isinstance(value, str):
            return self.string(value)
        if isinstance(value, bool):
            return str(value).upper()
        return str(value) if isinstance(value, int) else f"CAST({value:.16e} AS {self.double})"

    def label(self, value: Label) -> str:
        """A class, as the query gives it."""
        return self.literal(value)

    def cut(self, value: float) -> str:
        """The double exactly, in as few digits as that takes."""
        if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def null(self, kind: str) -> str:
        return f"CAST(NULL AS {kind})"

    def unless(self, doubts: list[str], sql: str) -> str:
        """One of a query's results, or NULL if any of these tests holds."""
        return case([(doubt, "NULL") for doubt in doubts], sql)

    def whole(self, sql: str) -> str:
        """An integer that a stage names."""
        return sql

    def weighable(self, sql: str) -> str:
        """An integer that is never NULL, in the form that the engine multiplies fastest."""
        return sql

    def weighed(self, sql: str, kind: str) -> str:
        """A result that was worked out from such values, as an integer of this kind."""
        return sql

    def remainder(self, x: str, divisor: int) -> str:
        return f"{x} % {divisor}"

    def shifted(self, x: str, bits: int) -> str:
        """A 64-bit integer that is not negative, without its lowest bits."""
        return f"({x} >> {bits})"

    def pick(self, place: str, values: Sequence[int]) -> str:
        """The 64-bit value at a place, counted from 1. Where an engine has no arrays, the places are halved."""
        lasts = [at for at, value in enumerate(values, 1) if at == len(values) or values[at] != value]

        def among(lasts: list[int]) -> str:
            if len(lasts) == 1:
                return str(values[lasts[0] - 1])
            half = len(lasts) // 2
            gap = SPACE if len(lasts) > 3 else ""
            return f"{self.either}({place}>{lasts[half - 1]},{among(lasts[half:])},{gap}{among(lasts[:half])})"

        return among(lasts)
