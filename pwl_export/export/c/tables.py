"""Lists of integers, stored in as few bytes as they allow."""

import math
import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

_TYPES = {np.dtype(t): (np.iinfo(t).min, np.iinfo(t).max) for t in ("u1", "i1", "u2", "i2", "i4", "i8")}
# The values of `entry` that each type of input links.
FOR_FLOATS, FOR_DOUBLES, FOR_INTEGERS = ("", "f32", "nan"), ("", "f64", "nan"), ("", "int")
_LINE, _MOST_LABELS = 96, 64
_SHORT = 44  # characters of the entries, for a table that fits the line of its declaration


class Part(NamedTuple):
    """Some consecutive entries of a table, and what they are for."""

    label: str
    length: int


def each(labels: Iterable[str]) -> list[Part]:
    """Return a part for each entry."""
    return [Part(label, 1) for label in labels]


def _narrowest(values: list[int], signed: bool = False) -> np.dtype[np.integer]:
    low, high = min(min(values), -signed), max(values)
    return next(dtype for dtype, (least, most) in _TYPES.items() if least <= low and high <= most)


def literals(*values: int) -> Counter[str]:
    """Count the parts for constants that no short instruction can hold."""
    parts = Counter[str]()
    for value in map(abs, values):
        if value > 255 and value.bit_count() == 1:
            parts["power of two"] += 1
        elif value > 255:
            parts["wide literal" if value > 65_535 else "long literal"] += 1
        if value >> 32 > 255:
            parts["long upper half"] += 1
    return parts


class Table:
    """An array in flash. One that counts in even steps, or is constant, becomes arithmetic instead."""

    entry = ""  # or which functions alone read it: "f32", "f64", "nan" (both), "int", "float", "proba" or "margin"

    def __init__(
        self,
        name: str,
        values: Iterable[int],
        remark: str,
        parts: Sequence[Part] = (),
        *,
        row: int = 0,
        signed: bool = False,
    ) -> None:
        """With a `row` length, the code walks the array by pointer, so it is stored just as it is.

        `parts` say what the entries are for. By default a row is one.
        """
        self.name, self.remark, self.row, self._signed, self._parts = name, remark, row, signed, parts
        is_array = isinstance(values, np.ndarray)
        self.values: list[int] = np.asarray(values, np.int64).tolist() if is_array else list(map(int, values))
        self.stored, self.scale, self.step = self.values, 1, 0
        if row:
            return
        steps = set(map(operator.sub, self.values[1:], self.values)) or {0}
        self.step = min(steps)
        is_small = min(self.values) >= 0 and max(self.values) < 2**15  # safe in a 16-bit int
        if steps == {0} or (len(steps) == 1 and is_small):
            self.stored = []
        elif (factor := math.gcd(*self.values)) > 1:
            reduced = [value // factor for value in self.values]
            if (_narrowest(self.values).itemsize - _narrowest(reduced).itemsize) * len(reduced) > 4:
                self.stored, self.scale = reduced, factor

    @property
    def type(self) -> str:
        return f"{_narrowest(self.stored, self._signed).name}_t"

    @cached_property
    def entry_bytes(self) -> int:
        return _narrowest(self.stored, self._signed).itemsize if self.stored else 0

    @property
    def bytes(self) -> int:
        return len(self.stored) * self.entry_bytes

    @property
    def varies(self) -> bool:
        return bool(self.stored or self.step)

    @property
    def parts(self) -> Counter[str]:
        """What the code needs in order to read it."""
        if self.row:
            return Counter()
        if self.stored:
            return Counter({"table": 1, "scale": int(self.scale != 1)})
        counting = {"start": int(self.step != 0 and self.values[0] != 0), "step": int(self.step not in (0, 1))}
        return Counter(counting) + literals(self.values[0], self.step)

    @property
    def is_short(self) -> bool:
        return not self._labelled_parts and sum(len(str(value)) + 2 for value in self.stored[:_SHORT]) <= _SHORT

    @property
    def _labelled_parts(self) -> Sequence[Part]:
        """A label for each of many entries would bury them."""
        is_crowded = len(self._parts) > _MOST_LABELS and all(part.length == 1 for part in self._parts)
        return () if is_crowded else self._parts

    @property
    def lines(self) -> list[str]:
        """The entries in aligned columns, with each part's label or else the index of each line's first entry."""
        width = max(len(str(value)) for value in self.stored)
        cells = [f"{value:>{width}}," for value in self.stored]
        most = 2 ** int(math.log2(_LINE // (width + 2)))
        if not self._labelled_parts and len(cells) <= most:
            return [" ".join(cells)]
        step = self.row or most
        parts = self._labelled_parts or [Part(str(at // (self.row or 1)), step) for at in range(0, len(cells), step)]
        fitting = [part.length for part in parts if part.length * (width + 2) + len(part.label) <= _LINE + 12]
        room = max(fitting, default=0) * (width + 2) - 1
        lines, start = [], 0
        for label, length in parts:
            own = cells[start : start + length]
            start += length
            if len(" ".join(own)) <= room <= _LINE + 12 - len(label):
                lines.append(f"{' '.join(own):{room}} /* {label} */")
            else:
                lines += [f"/* {label} */", *(" ".join(own[at : at + most]) for at in range(0, len(own), most))]
        return lines

    def read(self, index: str, as_type: str) -> str:
        """The C expression for the entry at the unsigned `index`."""
        if self.stored:
            entry = f"READ_AT({self.type}, {self.name}, {index})"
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
