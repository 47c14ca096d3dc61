"""The formulas of derived columns: `+ - * /` over columns and constants, parsed and never run as code.

Each operation is one of IEEE doubles. Some databases raise an error on overflow or underflow, so every operand and
result is first *settled*: beyond `LARGEST` it counts as infinite, and nearer to zero than `SMALLEST` as zero.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from pwl_export.errors import InputError
from pwl_export.model.frame import listing
from pwl_export.model.limits import MAX_TEXT, Array

LARGEST, SMALLEST = 1e50, 1e-50
MAX_OPERATIONS = 200  # of one formula, with those of the derived columns that it uses

_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_MAX_NESTING = 50
_PLAIN_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(?!\w)|(?P<name>{_PLAIN_NAME}|`(?:[^`]|``)+`)"
    r"|(?P<sign>\*\*|\S)|(?P<end>\Z))"
)


@dataclass(frozen=True)
class Operand:
    """A column, by its name."""

    name: str


@dataclass(frozen=True)
class Operation:
    operator: str
    left: "Formula"
    right: "Formula"


Formula = Operand | Operation | float


def parse(text: str) -> Formula:
    """Read a formula. An error says at which character it goes wrong."""
    if not isinstance(text, str) or len(text) > MAX_TEXT:
        raise InputError(f"a formula must be text of at most {MAX_TEXT:,} characters, not {text!r:.60}")
    formula = _Parser(text).whole()
    if isinstance(formula, float):
        raise InputError(f"the formula {text!r} names no column")
    return formula


def spelt(formula: Formula) -> str:
    """Write a formula with the fewest brackets that keep its order of operations."""
    if isinstance(formula, Operand):
        return spelt_name(formula.name)
    if isinstance(formula, float):
        return repr(formula).removesuffix(".0")
    left, right = spelt(formula.left), spelt(formula.right)
    if isinstance(formula.left, Operation) and _PRECEDENCE[formula.left.operator] < _PRECEDENCE[formula.operator]:
        left = f"({left})"
    if isinstance(formula.right, Operation) and _PRECEDENCE[formula.right.operator] <= _PRECEDENCE[formula.operator]:
        right = f"({right})"
    return f"{left} {formula.operator} {right}"


def spelt_name(name: str) -> str:
    return name if re.fullmatch(_PLAIN_NAME, name) else "`" + name.replace("`", "``") + "`"


def combined(operator: str, left: Formula, right: Formula) -> Formula:
    """Return the operation, or its value if both sides are constants."""
    if isinstance(left, float) and isinstance(right, float):
        return float(_operated(operator, np.array(left), np.array(right)))
    return Operation(operator, left, right)


def substituted(formula: Formula, replacement: Callable[[str], Formula]) -> Formula:
    """Return the formula with something else in the place of each column."""
    if isinstance(formula, Operand):
        return replacement(formula.name)
    if isinstance(formula, float):
        return formula
    left, right = substituted(formula.left, replacement), substituted(formula.right, replacement)
    return Operation(formula.operator, left, right)


def over_inputs(texts: Mapping[str, str], inputs: Sequence[str]) -> dict[str, Formula]:
    """Parse each derived column's formula, and put those of earlier ones in the place of their names."""
    known: dict[str, Formula] = {name: Operand(name) for name in inputs}
    for name, text in texts.items():
        formula = parse(text)
        if unknown := [one for one in operands([formula]) if one not in known]:
            raise InputError(f"the formula of {name!r} names {listing(unknown)}, which is no earlier column")
        known[name] = substituted(formula, known.__getitem__)
        if sum(isinstance(part, Operation) for part in parts(known[name])) > MAX_OPERATIONS:
            raise InputError(f"with the formulas that it uses, that of {name!r} passes {MAX_OPERATIONS} operations")
    return {name: known[name] for name in texts}


def parts(formula: Formula) -> Iterator[Operand | Operation]:
    """Yield every column and operation, each after those that it needs."""
    if isinstance(formula, Operation):
        yield from parts(formula.left)
        yield from parts(formula.right)
    if not isinstance(formula, float):
        yield formula


def operands(formulas: Iterable[Formula]) -> list[str]:
    """Name the columns that the formulas use."""
    return list(dict.fromkeys(part.name for one in formulas for part in parts(one) if isinstance(part, Operand)))


def operations(formulas: Iterable[Formula]) -> list[Operation]:
    """Return each distinct operation once, after those that it needs."""
    return list(dict.fromkeys(part for one in formulas for part in parts(one) if isinstance(part, Operation)))


def computed(formula: Formula, columns: Mapping[str, Array]) -> Array:
    """Return the formula's value for each row, with NaN where it is missing."""
    if isinstance(formula, Operand):
        return settled(np.asarray(columns[formula.name], dtype=np.float64))
    if isinstance(formula, float):
        return np.array(formula)
    return _operated(formula.operator, computed(formula.left, columns), computed(formula.right, columns))


def settled(values: Array) -> Array:
    """A zero loses its sign too, so a division by zero has the sign of what is divided."""
    magnitudes = np.abs(values)
    return np.where(magnitudes < SMALLEST, 0.0, np.where(magnitudes > LARGEST, np.copysign(np.inf, values), values))


def _operated(operator: str, left: Array, right: Array) -> Array:
    with np.errstate(all="ignore"):
        return settled(_OPERATIONS[operator](left, right))


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = list(_TOKEN.finditer(text))
        self._at = 0
        self._nesting = 0

    def whole(self) -> Formula:
        formula = self._sum()
        if self._tokens[self._at].lastgroup != "end":
            self._refuse("+, -, * or /")
        return formula

    def _sum(self) -> Formula:
        formula = self._product()
        while operator := self._take("+", "-"):
            formula = self._combined(operator, formula, self._product())
        return formula

    def _product(self) -> Formula:
        formula = self._factor()
        while operator := self._take("*", "/"):
            formula = self._combined(operator, formula, self._factor())
        return formula

    def _factor(self) -> Formula:
        token = self._tokens[self._at]
        if token["number"]:
            value = float(token["number"])
            if settled(np.array(value)) != value or value > LARGEST:
                self._refuse(f"0, or a number from {SMALLEST:g} to {LARGEST:g},")
            self._at += 1
            return value
        if token["name"]:
            self._at += 1
            return Operand(token["name"][1:-1].replace("``", "`") if token["name"][0] == "`" else token["name"])
        if self._nesting == _MAX_NESTING:
            raise InputError(f"a formula nests at most {_MAX_NESTING} brackets and signs")
        opening = self._take("(", "-", "+")
        if not opening:
            self._refuse("a column, a number or a bracket")
        self._nesting += 1
        formula = self._sum() if opening == "(" else self._factor()
        self._nesting -= 1
        if opening == "(" and not self._take(")"):
            self._refuse("a closing bracket")
        return self._combined("-", 0.0, formula) if opening == "-" else formula

    def _combined(self, operator: str, left: Formula, right: Formula) -> Formula:
        formula = combined(operator, left, right)
        if isinstance(formula, float) and not np.isfinite(formula):
            raise InputError(f"the constants of the formula {self._text!r} give no finite number")
        if sum(isinstance(part, Operation) for part in parts(formula)) > MAX_OPERATIONS:
            raise InputError(f"a formula has at most {MAX_OPERATIONS} operations")
        return formula

    def _take(self, *signs: str) -> str | None:
        sign: str | None = self._tokens[self._at]["sign"]
        if sign not in signs:
            return None
        self._at += 1
        return sign

    def _refuse(self, wanted: str) -> NoReturn:
        token = self._tokens[self._at]
        start = token.start(str(token.lastgroup))
        follows_name = self._at > 0 and self._tokens[self._at - 1]["name"]
        advice = ""
        if token["sign"] in ("**", "^") or (token["sign"] == "(" and follows_name):
            advice = "; powers and functions would not be exact on every target"
        elif (follows_name and token.lastgroup != "end") or (token["sign"] or "").isalnum():
            advice = "; write a name with spaces or signs in backticks"
        place = f"at character {start + 1}, where {self._text[start:]!r:.30} begins"
        if token.lastgroup == "end":
            place = "at its end"
        raise InputError(f"the formula {self._text!r} needs {wanted} {place}{advice}")
