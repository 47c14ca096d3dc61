"""From a table's columns to what the rule reads, in SQL: a handler for each map, and the layers."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

from pwl_export.export.names import slug
from pwl_export.export.sql.cells import Cell
from pwl_export.export.sql.readers import reading
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import any_of, case, extreme, total
from pwl_export.handlers import Handlers
from pwl_export.model import AsIs, Column, Grid, Indicators, Layer, Lookup, Model, Planes
from pwl_export.model.familiar import INSIDE

Term = Callable[[Sequence[int]], tuple[int, str]]  # from the weights of a column's features to a factor and a value


class Inputs(NamedTuple):
    """`values` are those that stand for the inputs, by the position of the first, and `terms` weigh each span.

    A feature that the rule reads from its column's own value has neither, and is among the `cells` instead.
    """

    values: dict[int, str]
    terms: list[tuple[slice, Term]]
    cells: dict[int, Cell]

    def sums(self, planes: Planes, scope: Scope) -> list[str]:
        return [
            scope.check(total((term(row[span]) for span, term in self.terms if any(row[span])), bias))
            for row, bias in zip(planes.weights.tolist(), planes.biases.tolist(), strict=True)
        ]


def _weighted(value: str) -> Term:
    return lambda weights: (weights[0], value)


def _as_is(column: Column, read: Any, define: Callable[[str], str], scope: Scope) -> tuple[str, Term]:
    code = read.code(column.map.fill)
    value = define(scope.dialect.weighable(code) if isinstance(column.reader, Grid) else code)
    return value, _weighted(value)


def _indicators(column: Any, read: Any, define: Callable[[str], str], scope: Scope) -> tuple[str, Term]:
    """Only one indicator is on, so their sum is a lookup of its weight."""
    code = define(read.code(column.codes[column.levels[column.map.fill]]))

    def term(weights: Sequence[int]) -> tuple[int, str]:
        values = {level: weight * column.map.height for level, weight in zip(column.levels, weights, strict=True)}
        if not scope.shares_values:  # some engines would copy the whole reading into each arm
            return 1, read.lookup(values, values[column.levels[column.map.fill]], 0)
        arms = [(str(column.codes[level]), str(value)) for level, value in values.items() if value]
        return 1, case(arms, "0", code, is_short=True)

    return code, term


def _lookup(column: Any, read: Any, define: Callable[[str], str], scope: Scope) -> tuple[str, Term]:
    table = column.map
    by_level = dict(zip(column.levels, table.values, strict=False))
    value = define(
        read.lookup(by_level, table.fill, table.unseen) if by_level else read.lookup(table.values, table.fill)
    )
    return value, _weighted(value)


MAPS = Handlers[Callable[..., tuple[str, Term]]](
    "the SQL export", {AsIs: _as_is, Indicators: _indicators, Lookup: _lookup}
)


class Doubts(NamedTuple):
    """Values that are 1 for a row with no class."""

    unscored: list[str]  # it has a value that cannot be read, or a missing value that the model rejects
    unfamiliar: list[str]


def rule_inputs(
    model: Model, cells: dict[int, Cell], unreadable: list[str], raw: Collection[int], scope: Scope
) -> tuple[Inputs, Doubts]:
    """The `raw` features get no code."""
    encoding = model.encoding
    doubts = Doubts(unreadable, [])
    remark = "Each column as a whole number: on the model's scale, or the number of its range or category."
    if len(raw) == len(model.used_features):
        remark = "Which rows get no class."
    scope.begin("features", remark, [cell.value for cell in cells.values()])
    inputs = Inputs({}, [], {})
    missing = []
    used = set(model.used_features)
    start = 0
    for at, column in enumerate(encoding.columns):
        for one in column.readings:
            span = slice(start, start := start + len(one.map.features(at, one.reader, encoding.limit)))
            if used.isdisjoint(range(span.start, span.stop)):
                continue
            read = reading(one.reader, cells[at], encoding.limit, scope.dialect)
            missing.append(read.is_missing())
            if span.start in raw:
                inputs.cells[span.start] = cells[at]
                continue
            value, term = MAPS.of(one.map)(one, read, partial(scope.define, slug(one.name, at)), scope)
            inputs.values[span.start] = value
            inputs.terms.append((span, term))
    if encoding.missing == "reject":
        doubts.unscored.append(scope.define("has_missing", case([(any_of(missing), "1")], "0")))
    if model.familiar and model.ranges:
        outside = []
        for at in model.familiar.columns:
            if text := encoding.columns[at].text:
                outside.append(f"{reading(text, cells[at], encoding.limit, scope.dialect).code(0)} < 0")
                continue
            read = reading(model.ranges.columns[at].reader, cells[at], encoding.limit, scope.dialect)
            outside.append(f"{read.code(INSIDE)} <> {INSIDE}")
        doubts.unfamiliar.append(scope.define("is_unfamiliar", case([(any_of(outside), "1")], "0")))
    for number, layer in enumerate(model.layers, 1):
        inputs = _layer(layer, number, inputs, scope)
    return inputs, doubts


def _layer(layer: Layer, number: int, inputs: Inputs, scope: Scope) -> Inputs:
    dialect, values = scope.dialect, {}
    scope.begin(
        f"layer{number}", "Weighted sums of the values before, rounded down and clamped.", inputs.values.values()
    )
    for at, sql in enumerate(inputs.sums(layer.planes, scope)):
        sql = f"CAST(FLOOR(({sql}) / {dialect.literal(2.0**layer.shift)}) AS {dialect.integer})" if layer.shift else sql
        clamped = extreme(dialect.least, [extreme(dialect.greatest, [sql, str(layer.low)]), str(layer.high)])
        values[at] = scope.define(f"layer{number}_{at}", dialect.weighable(clamped))
    return Inputs(values, [(slice(at, at + 1), _weighted(value)) for at, value in values.items()], {})
