"""Limits on flash and on the columns read."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral

from pwl_export.errors import InputError
from pwl_export.export.c import flash_bytes
from pwl_export.model import Model
from pwl_export.model.limits import MAX_SUM


def parse_bytes(size: object) -> int:
    """A count of bytes, from a number or from text such as "2KB", where 1 KB is 1,024 bytes."""
    found = re.fullmatch(r"(\d+\.?\d*)\s*(?:([km])i?)?(?:b|bytes?)?", str(size).strip().lower())
    if not found or not isinstance(size, str | Integral):
        raise InputError(f"the budget must be a size such as 900, 2KB or 1.5KB, not {size!r}")
    return int(float(found[1]) * {None: 1, "k": 2**10, "m": 2**20}[found[2]])


@dataclass(frozen=True)
class Budget:
    """The flash allowed, the options whose code counts against it, and the most columns to read."""

    most: float = math.inf
    missing: str = "fill"
    ties: str = "first"
    has_threshold: bool = False  # on the margin, whose value only calibration will tell
    columns: int | None = None

    @property
    def is_limited(self) -> bool:
        return self.most < math.inf

    def finish(self, model: Model) -> Model:
        encoding = replace(model.encoding, missing=self.missing)
        return replace(model, encoding=encoding, min_margin=int(self.ties == "reject" and model.has_scores))

    def size(self, model: Model) -> int:
        model = self.finish(model)
        thresholds = {model.min_margin, 2, MAX_SUM} if self.has_threshold else ()
        return max(map(flash_bytes, [replace(model, min_margin=least) for least in thresholds] or [model]))

    def holds(self, model: Model) -> bool:
        return not self.is_limited or self.size(model) <= self.most

    def insist(self, model: Model) -> Model:
        """`model` is the smallest on offer, so if it is too large, nothing will do."""
        if not self.holds(model):
            raise InputError(
                f"a budget of {self.most} bytes is too small; the smallest that works is {self.size(model)} bytes"
            )
        return model

    def largest(self, low: int, high: int, make: Callable[[int], Model]) -> int:
        """The largest count up to `high` whose model fits, or `low` if none does."""
        while low < high and self.is_limited:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if self.holds(make(middle)) else (low, middle - 1)
        return high
