"""Lists of integers, stored in as few bytes as they allow."""

import math
import textwrap
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

_TYPES = ("uint8", "int8", "uint16", "int16", "int32")


def _narrowest(values: list[int], signed: bool = False) -> np.dtype[np.integer]:
    low, high = min(*values, -signed), max(values)
    return next(np.dtype(t) for t in _TYPES if np.iinfo(t).min <= low and high <= np.iinfo(t).max)


class Table:
    """An array in flash. One that counts in even steps, or is constant, becomes arithmetic instead."""

    def __init__(self, name: str, values: Iterable[int], remark: str, *, row: int = 0, signed: bool = False) -> None:
        """With a `row` length, the code walks the array by pointer, so it is stored just as it is."""
        self.name, self.remark, self.row, self._signed = name, remark, row, signed
        self.values = [int(value) for value in values]
        self.stored, self.scale = self.values, 1
        steps = {b - a for a, b in pairwise(self.values)} or {0}
        self.step = min(steps)
        is_small = min(self.values) >= 0 and max(self.values) < 2**15  # safe in a 16-bit int
        if not row and (steps == {0} or (len(steps) == 1 and is_small)):
            self.stored = []
        elif not row:
            factor = math.gcd(*self.values)
            reduced = [value // factor for value in self.values]
            if (_narrowest(self.values).itemsize - _narrowest(reduced).itemsize) * len(reduced) > 4:
                self.stored, self.scale = reduced, factor

    @property
    def type(self) -> str:
        return f"{_narrowest(self.stored, self._signed).name}_t"

    @property
    def bytes(self) -> int:
        return len(self.stored) * _narrowest(self.stored, self._signed).itemsize if self.stored else 0

    @property
    def lines(self) -> list[str]:
        row = self.row or len(self.stored)
        rows = (self.stored[start : start + row] for start in range(0, len(self.stored), row))
        return [line for values in rows for line in textwrap.wrap(", ".join(map(str, values)) + ",", 96)]

    def read(self, name: str, index: str, as_type: str) -> str:
        """The C expression for the entry at the unsigned `index`, in the header whose prefix is `name`."""
        if self.stored:
            entry = f"{name.upper()}_READ_({self.type}, {name}_{self.name}_[{index}])"
            # A cast only where a 16-bit int could overflow, or the sign changes.
            if self.scale != 1 or (as_type == "int" and self.type == "uint16_t") or self.type == "int32_t":
                entry = entry if as_type == self.type else f"({as_type}){entry}"
            return entry if self.scale == 1 else f"{entry} * {self.scale}"
        first, step = self.values[0], self.step
        if step == 0:
            return str(first) if first >= 0 else f"({first})"
        term = index if index.isidentifier() else f"({index})"
        term = term if as_type == "unsigned" else f"({as_type}){term}"
        term = term if abs(step) == 1 else f"{abs(step)} * {term}"
        return f"({first} {'+' if step > 0 else '-'} {term})" if first else term
