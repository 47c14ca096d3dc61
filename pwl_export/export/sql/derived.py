"""Derived columns in SQL.

Engines differ in what they make of infinities and NaN, and some raise an error instead. So NULL is the missing value,
and a stand-in is infinity. It is so far beyond `LARGEST` that no finite operand brings it back, and its square is
still a double.
"""

from pwl_export.export.names import slug
from pwl_export.export.sql.cells import Cell
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.stages import REAL, Scope
from pwl_export.export.sql.syntax import case
from pwl_export.model import Model
from pwl_export.model.formulas import LARGEST, SMALLEST, Formula, Operand, Operation, operands, operations

_INFINITY = "1e150"
_BEYOND_EVERY_CUT = "1e308"


def derived_cells(model: Model, cells: dict[int, Cell], scope: Scope) -> dict[int, Cell]:
    """Return the cell of each derived column that is read, from those of the inputs."""
    dialect, formulas = scope.dialect, model.used_formulas
    remark = f"What the formulas read: 0 if below {SMALLEST:g}, and {_INFINITY}, for infinity, if beyond {LARGEST:g}."
    scope.begin("operands", remark, [cell.value for cell in cells.values()])
    values: dict[Formula, str] = {}
    depths: dict[Formula, int] = {}
    for name in operands(formulas.values()):
        at = model.features.index(name)
        settled = _settled(cells[at].value, [(cells[at].is_missing, "NULL")], dialect)
        values[Operand(name)] = scope.define(f"{slug(name, at)}_operand", settled, REAL)

    steps = operations(formulas.values())
    for step in steps:
        depths[step] = 1 + max(depths.get(step.left, 0), depths.get(step.right, 0))
    for depth in sorted(set(depths.values())):
        due = [step for step in steps if depths[step] == depth]
        reads = [values[side] for step in due for side in (step.left, step.right) if side in values]
        scope.begin(
            "operations",
            "One operation of the formulas each. It is NULL where it has no value, as 0 / 0 has none.",
            reads,
        )
        for step in due:
            left, right = (_spelt(side, values, dialect) for side in (step.left, step.right))
            values[step] = scope.define(f"step{steps.index(step) + 1}", _operated(step, left, right, dialect), REAL)

    scope.begin("derived", "The derived columns.", [values[formula] for formula in formulas.values()])
    derived = {}
    for at, formula in formulas.items():
        x = values[formula]
        sql = case([(_is_infinite(x, dialect), f"SIGN({x}) * {_BEYOND_EVERY_CUT}")], x)
        value = scope.define(f"{slug(model.encoding.names[at], at)}_value", dialect.staged(sql), REAL)
        derived[at] = Cell(value, dialect.is_incomparable(value))
    return derived


def _spelt(side: Formula, values: dict[Formula, str], dialect: Dialect) -> str:
    if not isinstance(side, float):
        return values[side]
    number = dialect.cut(side)
    return number if number.isdigit() else f"({number})"


def _operated(step: Operation, left: str, right: str, dialect: Dialect) -> str:
    """The cases that IEEE arithmetic calls invalid come first, except those that a constant rules out."""
    has_constant = isinstance(step.left, float) or isinstance(step.right, float)
    result = f"{left} {step.operator} {right}"
    arms = []
    if step.operator in "+-" and not has_constant:
        arms.append((f"{_is_infinite(left, dialect)} AND {result} = 0", "NULL"))
    if step.operator == "*" and (not has_constant or 0.0 in (step.left, step.right)):
        arms.append((f"{result} = 0 AND {_is_infinite(f'{left} + {right}', dialect)}", "NULL"))
    if step.operator == "/" and (not isinstance(step.right, float) or step.right == 0):
        arms.append((f"{right} = 0", f"SIGN(NULLIF({left}, 0)) * {_INFINITY}"))
        result = f"{left} / NULLIF({right}, 0)"  # some engines divide before they choose an arm
    if step.operator == "/" and not has_constant:
        arms.append((f"{_is_infinite(left, dialect)} AND {_is_infinite(right, dialect)}", "NULL"))
    return _settled(result, arms, dialect)


def _settled(x: str, first_arms: list[tuple[str, str]], dialect: Dialect) -> str:
    arms = [(f"ABS({x}) < {dialect.cut(SMALLEST)}", "0e0"), (_is_infinite(x, dialect), f"SIGN({x}) * {_INFINITY}")]
    return case([*first_arms, *arms], x)


def _is_infinite(x: str, dialect: Dialect) -> str:
    return f"ABS({x}) > {dialect.cut(LARGEST)}"
