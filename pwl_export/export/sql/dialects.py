"""What differs between the engines. In each pattern, `{x}` stands for a quoted column."""

from dataclasses import dataclass

from pwl_export.errors import InputError, require
from pwl_export.model import Label


@dataclass(frozen=True)
class Dialect:
    name: str
    title: str
    is_missing: str  # a numeric column holds no number
    exact_text: str  # a text column, compared byte for byte whatever its collation
    carry: str  # how the table's columns get past the stages; names a template
    quote: str = '"'
    double: str = "DOUBLE"
    integer: str = "INTEGER"
    big_integer: str = "BIGINT"
    least: str = "LEAST"
    greatest: str = "GREATEST"
    fence: str = ""  # stops the planner from merging stages and recomputing shared sums
    folds_case: bool = True
    max_columns: int = 4_000
    max_nested_cases: int = 100
    max_stages: int = 100

    def identifier(self, name: str) -> str:
        require(name and "\0" not in name, f"{name!r} cannot be a name in SQL")
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def literal(self, value: Label) -> str:
        if isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        if isinstance(value, bool):
            return str(value).upper()
        return str(value) if isinstance(value, int) else f"CAST({value:.16e} AS {self.double})"


_DIALECTS = (
    Dialect(
        "sqlite",
        "SQLite",
        # A column may hold any type, and a cast would silently read text such as 'NA' as 0.
        is_missing="CAST({x} AS NUMERIC) IS NOT {x} OR {x} IS NULL",
        exact_text="CAST({x} AS TEXT) COLLATE BINARY",
        carry="subquery",
        quote="`",  # an unknown name in double quotes would silently be a string
        double="REAL",
        big_integer="INTEGER",
        least="MIN",
        greatest="MAX",
        fence="LIMIT -1 OFFSET 0",
        max_columns=2_000,
        max_nested_cases=10,
    ),
    Dialect(
        "duckdb",
        "DuckDB",
        is_missing="{x} IS NULL OR isnan(CAST({x} AS DOUBLE))",
        exact_text='CAST({x} AS VARCHAR) COLLATE "binary"',
        carry="exclude",
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def find_dialect(name: str) -> Dialect:
    if name not in DIALECTS:
        raise InputError(f"there is no SQL dialect {name!r}; choose from {', '.join(DIALECTS)}")
    return DIALECTS[name]
