"""What every reader offers."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

from pwl_export.model.cells import as_numbers
from pwl_export.model.limits import Array


class Reader:
    """It parts the raw values into numbered *cells*, and gives all the values of a cell one code."""

    kind: ClassVar[str]

    def check(self, name: str, limit: int) -> None:
        raise NotImplementedError

    def numbers(self, values: Array, name: str) -> Array:
        """Raw values as C takes them: float64, with NaN for missing values."""
        return as_numbers(values, name)

    def cells(self, limit: int) -> tuple[int, int]:
        """The first and the last."""
        raise NotImplementedError

    def edge(self, cell: Any) -> Any:
        """The smallest number that falls in the cell."""
        raise NotImplementedError

    def inside(self, cell: int) -> float:
        """A plain number that falls in the cell."""
        return float(self.edge(cell))

    @classmethod
    def reading(cls, readers: Sequence[Self], limit: int) -> Callable[[Array], Array]:
        """Turn a row of numbers for each reader into codes. It may change the numbers, and NaN stays NaN."""
        raise NotImplementedError
