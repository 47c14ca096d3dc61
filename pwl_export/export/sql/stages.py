"""Two ways to use a value more than once: name it in a stage of the query, or repeat it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pwl_export.errors import require
from pwl_export.export.names import Namespace
from pwl_export.export.sql.dialects import Dialect

INTEGER, REAL, TEXT = "integer", "real", "text"  # the kinds of value
_PREFIX = "pwl_"
_LONGEST_NAME = 57  # PostgreSQL takes 63 characters, and a name may yet get a number


class Value(NamedTuple):
    name: str
    sql: str
    kind: str = INTEGER


@dataclass
class Stage:
    name: str
    remark: str
    reads: set[str]
    values: list[Value] = field(default_factory=list)
    functions: dict[str, Value] = field(default_factory=dict)  # that its values call, by the names wished for
    kept: list[str] = field(default_factory=list)  # earlier values that later stages still read


class Scope:
    """As it is, it writes each value out wherever it is used."""

    shares_values = False

    def __init__(self, dialect: Dialect, tests_values: bool = True) -> None:
        """Without `tests_values`, a forest reads each column's code, which is shorter."""
        self.dialect, self.tests_values = dialect, tests_values

    def column(self, name: str) -> str:
        """One of the table's own."""
        return self.dialect.identifier(name)

    def begin(self, wish: str, remark: str, reads: Iterable[str] = ()) -> None:
        """Starts a stage, whose values may use those that it `reads`, as `define` gave them."""

    def define(self, wish: str, sql: str, kind: str = INTEGER) -> str:
        """What later stages write in place of the SQL."""
        return f"({self.check(self._typed(sql, kind))})"

    def call(self, wish: str, function: Callable[[str], str], x: str) -> str:
        """A function of one cell. Within a stage, each `wish` must stand for one function."""
        return function(x)

    def _typed(self, sql: str, kind: str) -> str:
        return self.dialect.whole(sql) if kind == INTEGER else sql

    @property
    def defined(self) -> list[str]:
        return []

    def check(self, sql: str) -> str:
        most = self.dialect.max_expression_bytes
        require(
            self.shares_values or len(sql) <= most,
            f"as one expression this model passes the limit of {most // 1000} kB, because shared "
            "sums and the operands of formulas are repeated; export the query instead, without --expression",
        )
        return sql


class Staged(Scope):
    """Each value is computed once, in a stage that can read only the stages before it."""

    shares_values = True

    def __init__(self, dialect: Dialect, taken: Iterable[str], has_extras: bool, tests_values: bool) -> None:
        super().__init__(dialect, tests_values)
        self._names, self._stages = Namespace(taken), list[Stage]()
        self.row = self._name("row")
        self._cell = self._name("cell") if dialect.has_lambdas else ""
        self._qualifier = f"{self.row}." if dialect.qualifies_columns(has_extras) else ""

    def column(self, name: str) -> str:
        return self._qualifier + super().column(name)

    def begin(self, wish: str, remark: str, reads: Iterable[str] = ()) -> None:
        self._stages.append(Stage(self._name(wish), remark, set(reads)))

    def define(self, wish: str, sql: str, kind: str = INTEGER) -> str:
        self._stages[-1].values.append(Value(self._name(wish), self._typed(sql, kind), kind))
        return self._stages[-1].values[-1].name

    def call(self, wish: str, function: Callable[[str], str], x: str) -> str:
        if not self.dialect.has_lambdas:
            return function(x)
        functions = self._stages[-1].functions
        if wish not in functions:
            functions[wish] = Value(self._name(wish), f"({self._cell} -> {function(self._cell)})")
        return f"{functions[wish].name}({x})"

    @property
    def defined(self) -> list[str]:
        """The values of the stage that was begun last."""
        return [value.name for value in self._stages[-1].values]

    def finish(self, reads: Iterable[str]) -> list[Stage]:
        """The stages, given the values that the query's own columns read."""
        stages = [stage for stage in self._stages if stage.values]
        earlier, needed = [value.name for stage in stages for value in stage.values], set(reads)
        for stage in reversed(stages):
            del earlier[-len(stage.values) :]
            stage.kept = [name for name in earlier if name in needed]
            needed |= stage.reads
        return stages

    def _name(self, wish: str) -> str:
        return self._names.claim((_PREFIX + wish.lower())[:_LONGEST_NAME])
