"""The ranges outside which a row is unfamiliar, and gets no class."""

from dataclasses import dataclass

from pwl_export.errors import require
from pwl_export.model.column import Column
from pwl_export.model.encoding import Encoding
from pwl_export.model.limits import check_integer
from pwl_export.model.maps import AsIs
from pwl_export.model.readers import Cuts

INSIDE = 1  # the code of a value that lies between its column's two cuts, and of a missing value


@dataclass(frozen=True)
class Familiar:
    """In each of the `columns`, a familiar value lies above its `low` and not above its `high`.

    In a column of text the values are the levels' codes, and the range holds them all, so only unseen text is outside.
    With `is_fault`, a row outside them comes from a faulty sensor, and so gets no probabilities either.
    """

    columns: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    is_fault: bool = False

    def encoding(self, of: Encoding) -> Encoding:
        """It reads the same columns by cuts, which every back end already compares exactly."""
        require(0 < len(set(self.columns)) == len(self.low) == len(self.high), "each familiar column needs one range")
        require(isinstance(self.is_fault, bool), "is_fault must be true or false")
        for at, low, high in zip(self.columns, self.low, self.high, strict=False):
            check_integer(at, "a familiar column", 0, len(of.columns) - 1)
            column = of.columns[at]
            if column.is_text:
                require((low, high) == range_of_levels(column), "the familiar range of text must hold all its levels")
            else:
                require(not (column.levels or column.is_date), "only numbers and text have a familiar range")
        cuts = dict(zip(self.columns, zip(self.low, self.high, strict=False), strict=False))
        return Encoding(
            tuple(Column(name, Cuts(cuts.get(at, ())), AsIs(INSIDE)) for at, name in enumerate(of.names)), 2
        )


def range_of_levels(column: Column) -> tuple[float, float]:
    """Return the range that holds the code of each level of a column of text, and no other code."""
    return -0.5, len(column.levels) - 0.5
