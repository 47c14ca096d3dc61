"""Numbers that note the arithmetic that is done with them, so that running a step shows its formulas."""

import operator
from collections import Counter
from collections.abc import Callable
from functools import partialmethod
from numbers import Real
from typing import Any

import numpy as np

from pwl_export.model.formulas import Formula, Operation, settled
from pwl_export.model.limits import Array

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_MOST_OPERATIONS = 100


class Traced:
    """One row's value of a formula, or of none once a function that no formula has was applied to it.

    It is no subclass of float, since pandas would then turn a column of them into plain floats.
    """

    __hash__ = object.__hash__

    def __init__(self, value: Any, formula: Formula | None, row: int, seen: Counter[Formula], size: int = 0) -> None:
        self.value, self.formula, self.row, self.seen, self.size = np.float64(value), formula, row, seen, size

    def _plain(self, value: Any) -> "Traced":
        return Traced(value, None, self.row, self.seen)

    def _operated(self, sign: str, is_left: bool, other: Any) -> "Traced":
        if isinstance(other, Real | np.bool_):
            is_constant = np.isfinite(float(other)) and settled(np.array(float(other))) == float(other)
            other = Traced(other, float(other) if is_constant else None, self.row, self.seen)
        if not isinstance(other, Traced):
            return NotImplemented  # type: ignore[no-any-return]
        left, right = (self, other) if is_left else (other, self)
        value, size = _OPERATIONS[sign](left.value, right.value), left.size + right.size + 1
        if left.formula is None or right.formula is None or left.row != right.row or size > _MOST_OPERATIONS:
            return self._plain(value)
        if sign == "+" and left.formula == 0.0:  # as `sum` starts
            return right
        formula = Operation(sign, left.formula, right.formula)
        self.seen[formula] += 1
        return Traced(value, formula, self.row, self.seen, size)

    def _compared(self, compare: Callable[[Any, Any], Any], other: Any) -> bool:
        """Comparing two columns is comparing their difference with zero."""
        if isinstance(other, Traced):
            return bool(compare((self - other).value, 0))
        return bool(compare(self.value, other))

    __add__, __radd__ = partialmethod(_operated, "+", True), partialmethod(_operated, "+", False)
    __sub__, __rsub__ = partialmethod(_operated, "-", True), partialmethod(_operated, "-", False)
    __mul__, __rmul__ = partialmethod(_operated, "*", True), partialmethod(_operated, "*", False)
    __truediv__, __rtruediv__ = partialmethod(_operated, "/", True), partialmethod(_operated, "/", False)
    __lt__, __le__ = partialmethod(_compared, operator.lt), partialmethod(_compared, operator.le)
    __gt__, __ge__ = partialmethod(_compared, operator.gt), partialmethod(_compared, operator.ge)

    def __eq__(self, other: object) -> bool:
        return self._compared(operator.eq, other)

    def __neg__(self) -> "Traced":
        return self._operated("-", False, 0.0)

    def __pow__(self, power: Any) -> "Traced":
        return self._operated("*", True, self) if power == 2 else self._plain(self.value ** float(power))

    def __floordiv__(self, other: Any) -> "Traced":
        return self._plain(np.floor(self._operated("/", True, other).value))

    def __abs__(self) -> "Traced":
        return self._plain(abs(self.value))

    def __round__(self, digits: int = 0) -> "Traced":
        return self._plain(np.round(self.value, digits))

    def __float__(self) -> float:
        return float(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getattr__(self, name: str) -> Callable[[], "Traced"]:
        """NumPy applies a function such as `log` to objects by calling their method of that name."""
        function = None if name.startswith("_") else getattr(np, name, None)
        if not isinstance(function, np.ufunc):
            raise AttributeError(name)
        return lambda: self._plain(function(self.value))


def traced(values: Array, formula: Formula, seen: Counter[Formula]) -> Array:
    """Return a column of traced numbers. `seen` counts the rows in which each formula is worked out."""
    column = np.empty(len(values), dtype=object)
    for row, value in enumerate(values.tolist()):
        column[row] = Traced(value, formula, row, seen)
    return column
