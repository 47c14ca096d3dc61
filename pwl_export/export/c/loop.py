"""One loop over a block of features, which every reader's handler is."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from pwl_export.export.c.maps import MAPS
from pwl_export.export.c.piece import Piece, few
from pwl_export.export.c.tables import FOR_FLOATS, FOR_INTEGERS, Part, Table
from pwl_export.export.templating import short_label
from pwl_export.model import Block, Encoding


class Place(NamedTuple):
    name: str
    start: int  # in the array of features


class Loop(Piece):
    floor_width = 32  # of the function `floor` that it calls, or 0
    shares_floor = False
    shifts_down = False  # whether a whole number needs no more than a shift to the right, which cannot overflow
    limits_cells = False  # whether it calls `clamp`

    def __init__(self, encoding: Encoding, block: Block, place: Place) -> None:
        self.block, self.limit, self.count, self.tables = block, encoding.limit, len(block.features), {}
        (self.name, self.start), self.function = place, f"{place.name}_f32"
        self.map, self.labels = MAPS.of(block.columns[0].map), feature_labels(block)
        self.add("columns", (one.column for one in block.features), "Where in x each comes from.")
        self._add_tables()
        self.map.add_tables(self)
        if encoding.missing == "fill":
            self.add(
                "fills", (one.fill for one in block.features), "What each becomes when its value is NaN.", entry="nan"
            )

    @staticmethod
    def runs(block: Block, limit: int) -> list[Block]:
        """The block in as many runs as need a loop of their own."""
        return [block]

    def add(self, role: str, values: Iterable[int], remark: str, parts: Sequence[Part] = (), entry: str = "") -> None:
        self.tables[role] = Table(f"{self.name}_{role}", values, remark, parts)
        self.tables[role].entry = entry

    def add_starts(self, lengths: Iterable[int], role: str = "starts") -> None:
        self.add(role, accumulate(lengths, initial=0), "Where each starts in the lists below, and where the last ends.")

    def shape(self) -> str:
        linked = {role: one for role, one in self.tables.items() if one.entry in FOR_FLOATS}
        traits = {
            "far": self.floor_width > 32,
            "no table": not any(one.stored for one in linked.values()),
            "alike": self.count > 1 and not any(one.varies for role, one in linked.items() if role != "columns"),
            "floor apart": self.shares_floor,
        }
        count = few(self.count) if self.map.noun == "indicators" else ("one", "many")[self.count > 1]
        return ", ".join([f"{count} {self.map.noun}", *(name for name, holds in traits.items() if holds)])

    @property
    def is_unrolled(self) -> bool:
        return self.count == 1

    def extras(self) -> Counter[str]:
        fills = self.tables.get("fills")
        parts = {
            "rejects": fills is None,
            "search": self.searches,
            "fill": self.is_unrolled and fills is not None and fills.values[0] != 0,
        }
        return super().extras() + Counter({part: int(count) for part, count in parts.items()})

    def additions(self, speed: bool) -> Counter[str]:
        return Counter({"from integers": 1})

    def work(self) -> Counter[str]:
        tables = [role for role, one in self.tables.items() if one.entry in FOR_INTEGERS and one.varies]
        each = {self.map.noun: self.count, "table": self.count * self.reads(*tables), "step": self.count * len(tables)}
        return Counter({"call": 1, "search": len(self.tables["codes"].values) if self.searches else 0} | each)

    @property
    def searches(self) -> bool:
        return "codes" in self.tables and "values" in self.tables

    def _add_tables(self) -> None:
        pass


def feature_labels(block: Block) -> list[str]:
    return [
        short_label(column.name) + ("" if feature.level is None else f" is {short_label(feature.level)}")
        for feature, column in zip(block.features, block.columns, strict=True)
    ]
