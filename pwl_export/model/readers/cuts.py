"""Numbers by their rank among thresholds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from pwl_export.errors import require
from pwl_export.model.limits import MAX_CUT, Array, check_real
from pwl_export.model.readers.base import Reader

_FEW_CUTS = 64
_FEW_COMPARISONS = 1_000  # for each column; they take as long as the calls of numpy that they save


@dataclass(frozen=True)
class Cuts(Reader):
    """The code counts the cuts that lie below x. So a value that equals a cut belongs to the cell below it."""

    kind = "cuts"

    cuts: tuple[float, ...]

    def check(self, name: str, limit: int) -> None:
        require(len(self.cuts) <= limit, f"column {name!r} has more cuts than the feature limit")
        for cut in self.cuts:
            check_real(cut, "a cut", -MAX_CUT, MAX_CUT)
        require(all(float(a) < float(b) for a, b in pairwise(self.cuts)), f"the cuts of {name!r} must rise")

    def cells(self, limit: int) -> tuple[int, int]:
        return 0, len(self.cuts)

    def edge(self, cell: Any) -> Any:
        """The end cells have no outer edge, so a value some way out stands in."""
        first, last = self.doubles[[0, -1]] if self.cuts else (0.0, 0.0)
        reach = max(last - first, abs(first), abs(last)) / 8 or 1
        edges = np.r_[first - reach, np.nextafter(self.doubles, np.inf), last + reach]
        return edges[np.asarray(cell, dtype=np.int64)]

    def inside(self, cell: int) -> float:
        return float(self.doubles[cell] if cell < len(self.cuts) else self.edge(cell + 1))

    @cached_property
    def doubles(self) -> Array:
        return np.array(self.cuts, dtype=np.float64) + 0.0

    @cached_property
    def floats(self) -> Array:
        """The cuts rounded down to float32, which part float32 values just as the cuts do."""
        with np.errstate(over="ignore", under="ignore"):
            nearest = self.doubles.astype(np.float32)
            return np.where(nearest > self.doubles, np.nextafter(nearest, np.float32(-np.inf)), nearest)

    @classmethod
    def reading(cls, readers: Sequence[Self], limit: int) -> Callable[[Array], Array]:
        counts = np.array([len(one.cuts) for one in readers])
        # A last cut that nothing lies above keeps every column's run from being empty.
        all_cuts = np.concatenate([np.append(one.doubles, np.inf) for one in readers])[:, None]
        starts = np.cumsum(counts + 1) - counts - 1

        def read(numbers: Array) -> Array:
            if numbers.shape[1] * len(all_cuts) <= _FEW_COMPARISONS * len(readers):
                is_above = numbers.repeat(counts + 1, axis=0) > all_cuts
                ranks = np.add.reduceat(is_above, starts, dtype=np.int16)
            else:
                ranks = np.array([one.ranks(values) for one, values in zip(readers, numbers, strict=True)], np.int16)
            np.copyto(numbers, ranks, where=numbers == numbers)  # which NaN is not
            return numbers

        return read

    def ranks(self, values: Array) -> Array:
        """Count the cuts below each value. Comparing with a few cuts in turn is quicker than a search."""
        if len(self.cuts) > _FEW_CUTS:
            return self.doubles.searchsorted(values)
        return np.asarray((values > self.doubles[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8))
