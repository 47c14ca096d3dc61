"""The limits on flash, instructions and RAM."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

from pwl_export.errors import InputError
from pwl_export.export.c.size import flash_bytes, instructions, ram_bytes
from pwl_export.model import Model


def parse_bytes(size: object, what: str = "the budget") -> int:
    """Return a count of bytes, from a number or from text such as "2KB", where 1 KB is 1,024 bytes."""
    found = re.fullmatch(r"(\d+\.?\d*)\s*(?:([km])i?)?(?:b|bytes?)?", str(size).strip().lower())
    if not found or not isinstance(size, str | Integral):
        raise InputError(f"{what} must be a size such as 900, 2KB or 1.5KB, not {size!r}")
    return int(float(found[1]) * {None: 1, "k": 2**10, "m": 2**20}[found[2]])


class OverBudget(InputError):
    """Even the smallest model passes a limit, and would have to shrink by the share `excess`."""

    def __init__(self, message: str, excess: float = 1) -> None:
        super().__init__(message)
        self.excess = excess


class Excess(NamedTuple):
    needed: int
    allowed: float
    unit: str


@dataclass(frozen=True)
class Budget:
    """The most that a model may take. `most` is for flash, and `forms` gives what a model may yet become."""

    most: float = math.inf
    forms: Callable[[Model], list[Model]] = lambda model: [model]
    most_instructions: float = math.inf
    most_ram: float = math.inf

    @property
    def is_limited(self) -> bool:
        return min(self.most, self.most_instructions, self.most_ram) < math.inf

    def size(self, model: Model) -> int:
        return max(map(flash_bytes, self.forms(model)))

    def excesses(self, model: Model) -> Iterator[Excess]:
        """Yield the limits that the model passes."""
        forms = self.forms(model) if self.is_limited else []
        for cost, allowed, unit in (
            (flash_bytes, self.most, "bytes"),
            (instructions, self.most_instructions, "instructions"),
            (ram_bytes, self.most_ram, "bytes of RAM"),
        ):
            if allowed < math.inf and (needed := max(map(cost, forms))) > allowed:
                yield Excess(needed, allowed, unit)

    def excess(self, model: Model) -> float:
        """Return the share of itself by which the model must shrink."""
        return max((1 - excess.allowed / excess.needed for excess in self.excesses(model)), default=0)

    def holds(self, model: Model) -> bool:
        return not any(self.excesses(model))

    def require_fit(self, model: Model) -> Model:
        """Return the model, or refuse the budget. The model is the smallest on offer."""
        faults = [
            f"a budget of {allowed} {unit} is too small; the smallest that works is {needed} {unit}"
            for needed, allowed, unit in self.excesses(model)
        ]
        if faults:
            derives = any(form.used_formulas for form in self.forms(model))
            cause = ", with the arithmetic of the derived columns" if derives else ""
            raise OverBudget("; and ".join(faults) + cause, self.excess(model))
        return model

    def largest(self, low: int, high: int, make: Callable[[int], Model]) -> int:
        """Return the largest count up to `high` whose model fits, or `low` if none does."""
        if not self.is_limited or high <= low or self.holds(make(high)):
            return high
        while high - low > 1:
            middle = (low + high) // 2
            if self.holds(make(middle)):
                low = middle
            else:
                high = middle
        return low
