"""What differs between the engines. In each pattern, `{x}` stands for a column."""

from collections.abc import Callable
from dataclasses import dataclass

from pwl_export.errors import InputError, require
from pwl_export.model import Label


def _standard_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _postgres_string(text: str) -> str:
    """E'' means the same whatever standard_conforming_strings says."""
    return "E" + _standard_string(text.replace("\\", "\\\\")) if "\\" in text else _standard_string(text)


def _mysql_string(text: str) -> str:
    """Hex means the same whatever the SQL mode and the client's character set."""
    is_plain = text.isascii() and text.isprintable() and "\\" not in text
    return _standard_string(text) if is_plain else f"_utf8mb4 X'{text.encode().hex()}'"


def _spark_string(text: str) -> str:
    """Spark would substitute ${name}, even inside a string."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"


@dataclass(frozen=True)
class Dialect:
    name: str
    title: str
    is_missing: str  # a numeric column holds no number
    exact_text: str  # a text column, compared byte for byte whatever its collation
    template: str  # how the stages are joined, so that the table's own columns get past them
    string: Callable[[str], str] = _standard_string
    quote: str = '"'
    double: str = "DOUBLE"
    integer: str = "INTEGER"
    big_integer: str = "BIGINT"
    least: str = "LEAST"
    greatest: str = "GREATEST"
    fence: str = ""  # stops the planner from merging stages and recomputing shared sums
    exclude: str = ""  # drops columns from *
    is_boolean: str = ""  # for an engine that loads yes and no as booleans
    flag: str = "{x}"  # a column of 0 and 1 as a number, though it be stored as true and false
    advice: str = ""
    qualifier: str = ""  # set where a query must say whose columns it reads
    folds_case: bool = True
    max_columns: int = 4_000
    max_nested_cases: int = 100
    max_stages: int = 100
    max_bytes: int = 8_000_000

    def identifier(self, name: str) -> str:
        require(name and "\0" not in name, f"{name!r} cannot be a name in SQL")
        if self.name == "mysql":
            is_valid = len(name) <= 64 and not name.endswith(" ") and max(name) <= "\uffff"
            require(is_valid, f"{self.title} takes names of up to 64 characters, with no emoji or last space: {name!r}")
        quoted = self.quote + name.replace(self.quote, 2 * self.quote) + self.quote
        return f"IDENTIFIER({self.string(quoted)})" if self.name == "spark" and "${" in name else quoted

    def column(self, name: str) -> str:
        return self.qualifier + self.identifier(name)

    def table(self, name: str, schema: str | None) -> str:
        return ".".join(map(self.identifier, [name] if schema is None else [schema, name]))

    def literal(self, value: Label) -> str:
        if isinstance(value, str):
            return self.string(value)
        if isinstance(value, bool):
            return str(value).upper()
        return str(value) if isinstance(value, int) else f"CAST({value:.16e} AS {self.double})"


_DIALECTS = (
    Dialect(
        "sqlite",
        "SQLite",
        # A column may hold any type, and a cast would silently read text such as 'NA' as 0.
        is_missing="{x} IS NULL OR CAST({x} AS NUMERIC) <> {x}",
        exact_text="CAST({x} AS TEXT) COLLATE BINARY",
        template="subquery",
        quote="`",  # an unknown name in double quotes would silently be a string
        double="REAL",
        big_integer="INTEGER",
        least="MIN",
        greatest="MAX",
        fence="LIMIT -1 OFFSET 0",
        flag="(CASE LOWER({x}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {x} END)",
        max_columns=2_000,
        max_nested_cases=10,
    ),
    Dialect(
        "duckdb",
        "DuckDB",
        is_missing="{x} IS NULL OR isnan(CAST({x} AS DOUBLE))",
        exact_text='CAST({x} AS VARCHAR) COLLATE "binary"',
        template="layers",
        exclude="EXCLUDE",
        is_boolean="typeof({x}) = 'BOOLEAN'",
        max_bytes=3_000_000,
    ),
    Dialect(
        "postgres",
        "PostgreSQL",
        is_missing="{x} IS NULL OR CAST({x} AS FLOAT8) = 'NaN'",
        exact_text='CAST({x} AS TEXT) COLLATE "C"',
        template="lateral",
        string=_postgres_string,
        double="FLOAT8",
        fence="OFFSET 0",
        flag="(CASE CAST({x} AS TEXT) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE CAST({x} AS TEXT) END)",
        advice="SET jit = off first: compiling this query can take longer than running it.",
        folds_case=False,
        max_columns=1_664,
    ),
    Dialect(
        "mysql",
        "MariaDB or MySQL",
        is_missing="{x} IS NULL",
        exact_text="CAST(CONVERT({x} USING utf8mb4) AS BINARY)",
        template="json_table",
        string=_mysql_string,
        quote="`",
        integer="SIGNED",
        big_integer="SIGNED",
        max_columns=2_000,
        max_stages=60,
    ),
    Dialect(
        "spark",
        "Spark SQL",
        is_missing="{x} IS NULL OR isnan(CAST({x} AS DOUBLE))",
        exact_text="CAST({x} AS STRING)",
        template="layers",
        string=_spark_string,
        quote="`",
        integer="INT",
        exclude="EXCEPT",
        advice="SET spark.sql.codegen.hugeMethodLimit = 8000 first: it can be several times faster.",
        max_stages=70,
        max_bytes=2_000_000,
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def find_dialect(name: str) -> Dialect:
    if name not in DIALECTS:
        raise InputError(f"there is no SQL dialect {name!r}; choose from {', '.join(DIALECTS)}")
    return DIALECTS[name]
