"""A handler for each reader in C. Its template's `code` macro sets the variable `cell`."""

from collections import Counter
from typing import ClassVar

import numpy as np

from pwl_export.export.c.loop import Loop
from pwl_export.export.c.tables import Part
from pwl_export.handlers import Handlers
from pwl_export.model import Block, Calendar, Cuts, Grid, Levels
from pwl_export.model.limits import Array
from pwl_export.model.readers.calendar import FIRST_DAY, LAST_DAY

_NARROW_REACH = 2**29  # where the 32-bit floor saturates
_MOST_UNROLLED_PACKED = 32


class GridLoop(Loop):
    template = "c/readers/grid.h.j2"
    limits_cells = True
    is_packed = False  # whether a processor with SIMD reads its whole numbers in pairs
    code_bytes: ClassVar = {
        "many numbers": 104,
        "many numbers, alike": 92,
        "many numbers, alike, floor apart": 68,
        "many numbers, floor apart": 72,
        "many numbers, no table": 100,
        "many numbers, no table, alike": 96,
        "many numbers, no table, alike, floor apart": 68,
        "many numbers, no table, floor apart": 64,
        "one numbers, far, no table": 148,
        "one numbers, far, no table, floor apart": 72,
        "one numbers, no table": 80,
        "one numbers, no table, floor apart": 48,
        "fill": 4,
        "fill, far": 0,
        "long clamp": 8,
        "long clamp, far": 8,
        "long literal": 4,
        "long literal, unrolled": 4,
        "long literal, unrolled, far": 4,
        "long upper half, unrolled, far": 8,
        "power of two": 4,
        "power of two, unrolled": 4,
        "rejects": 8,
        "rejects, far": 0,
        "scale": 0,
        "start": 4,
        "step": 4,
        "table": 12,
        "wide literal": 0,
        "wide literal, unrolled": 4,
        "wide literal, unrolled, far": 0,
    }
    more_bytes: ClassVar = {
        "far": 0.0,
        "far, alike": 0.0,
        "packed value": 7.0,
        "scaled": 0.0,
        "scaled, alike": 0.0,
        "shifted down": 0.0,
        "shifted down, alike": 0.0,
    }
    instructions: ClassVar = {
        "call": 13.9,
        "far": 0.0,
        "far, alike": 0.0,
        "odd one out": 16.1,
        "offset": 1.0,
        "packed": 4.0,
        "packed column": 2.0,
        "packed in a loop": 6.2,
        "scaled": 16.8,
        "scaled, alike": 9.5,
        "shifted down": 0.0,
        "shifted down, alike": 5.7,
        "step": 6.5,
        "table": 0.0,
    }

    @staticmethod
    def runs(block: Block, limit: int) -> list[Block]:
        """A number far from zero has a run to itself, which makes its 64-bit offset a literal."""
        far = [at for at, reader in enumerate(block.readers) if _is_far(reader, limit)]
        near = sorted(set(range(len(block.features))) - set(far))
        return [block.take(members) for members in (near, *([at] for at in far)) if members]

    def extras(self) -> Counter[str]:
        parts = super().extras() + Counter({"long clamp": int(self.limit > 254)})
        return Counter({part + ", far" * (self.floor_width > 32): count for part, count in parts.items()})

    @property
    def only_clamps(self) -> bool:
        """Whether each feature is its value as it is, within limits that an instruction can saturate to."""
        is_plain = not any(one.exponent or one.offset for one in self.block.readers)
        return is_plain and self.count >= 4 and (self.limit + 1).bit_count() == 1

    @property
    def is_unrolled_packed(self) -> bool:
        return self.count <= _MOST_UNROLLED_PACKED

    def additions(self, speed: bool) -> Counter[str]:
        parts = Counter({self._way: 1})
        if self.is_packed:
            written = self.count if self.is_unrolled_packed else 4 + self.count % 4
            parts["packed value"] = written
        return parts

    def work(self) -> Counter[str]:
        if self.is_packed:
            odd = self.count % 4
            way = "packed" if self.is_unrolled_packed else "packed in a loop"
            looked_up = self.count * self.reads("columns") * (not self.is_unrolled_packed)
            return Counter({way: self.count - odd, "odd one out": odd, "packed column": looked_up})
        work = super().work()
        work[self._way] = work.pop(self.map.noun)
        return work + Counter({"offset": self.count * any(self.tables["offsets"].values)})

    @property
    def _way(self) -> str:
        way = "far" if self.floor_width > 32 else "shifted down" if self.shifts_down else "scaled"
        return way + ", alike" * (not self.tables["exponents"].varies and not self.shares_floor)

    def _add_tables(self) -> None:
        grids = self.block.readers
        self.floor_width = 64 if _is_far(grids[0], self.limit) else 32
        self.shifts_down = self.floor_width == 32 and all(-32 < one.exponent <= 0 for one in grids)
        self.add(
            "exponents", (one.exponent for one in grids), "Each is multiplied by 2 to this power and rounded down."
        )
        self.add("offsets", (one.offset for one in grids), "What is then subtracted from it.")


class LevelsLoop(Loop):
    template = "c/readers/levels.h.j2"
    code_bytes: ClassVar = {
        "many categories": 96,
        "many categories, floor apart": 68,
        "many indicators": 80,
        "many indicators, floor apart": 56,
        "many indicators, no table": 72,
        "many indicators, no table, floor apart": 56,
        "one categories": 32,
        "one categories, floor apart": 8,
        "one categories, no table": 20,
        "one categories, no table, floor apart": 0,
        "one indicators, no table": 68,
        "one indicators, no table, floor apart": 36,
        "two indicators": 72,
        "two indicators, floor apart": 56,
        "two indicators, no table": 84,
        "two indicators, no table, floor apart": 56,
        "fill": 0,
        "long literal": 4,
        "long literal, unrolled": 4,
        "power of two": 0,
        "power of two, unrolled": 2,
        "rejects": 4,
        "scale": 12,
        "search": 12,
        "start": 8,
        "start, unrolled": 32,
        "step": 4,
        "step, unrolled": 0,
        "table": 12,
        "table, unrolled": 32,
    }
    more_bytes: ClassVar = {
        "from integers": 0.0,
    }
    instructions: ClassVar = {
        "call": 5.6,
        "categories": 22.2,
        "indicators": 15.8,
        "search": 3.4,
        "step": 0.0,
        "table": 0.0,
    }


class CutsLoop(Loop):
    """Each type of input has the cuts in a form of its own, and only the one that is called gets linked."""

    template = "c/readers/cuts.h.j2"
    floor_width = 0
    code_bytes: ClassVar = {
        "many numbers": 92,
        "many numbers, no table, alike": 36,
        "one numbers": 0,
        "one numbers, no table": 32,
        "fill": 0,
        "rejects": 0,
        "scale": 10,
        "scale, unrolled": 0,
        "start": 4,
        "step": 6,
        "step, unrolled": 0,
        "table": 10,
        "table, unrolled": 72,
        "wide literal": 2,
        "wide literal, unrolled": 12,
    }
    more_bytes: ClassVar = {
        "from integers": 0.0,
    }
    instructions: ClassVar = {
        "call": 0.0,
        "halving": 10.2,
        "numbers": 0.0,
        "step": 0.0,
        "table": 4.7,
    }

    def work(self) -> Counter[str]:
        return super().work() + Counter({"halving": sum(len(one.cuts).bit_length() for one in self.block.readers)})

    def _add_tables(self) -> None:
        readers: list[Cuts] = self.block.readers
        counts = [len(one.cuts) for one in readers]
        parts = [Part(name, count) for name, count in zip(self.labels, counts, strict=True) if count]
        listed = [
            Part(f"{name}: {', '.join(map(str, one.cuts))}", len(one.cuts))
            for name, one in zip(self.labels, readers, strict=True)
            if one.cuts
        ]
        spare = [] if parts else [Cuts((0,))]  # C has no empty array
        doubles, floats = (
            np.concatenate([getattr(one, kind) for one in readers + spare]) for kind in ("doubles", "floats")
        )
        keys, lowest = ordered(doubles.view(np.int64)), -(2**31)
        self.add_starts(counts)
        self.add("cuts", ordered(floats.view(np.int32)), "The cuts, as the bits of floats.", listed, "f32")
        self.add("high", keys >> 32, "The cuts, as the high bits of doubles.", parts, "f64")
        self.add("low", keys.astype(np.int32), "Their low bits.", parts, "f64")
        self.add("whole", np.clip(np.floor(doubles), lowest, ~lowest), "The cuts, rounded down.", parts, "int")
        self.add(
            "passed",
            (int((one.doubles < lowest).sum()) for one in readers),
            "How many lie below any int32_t.",
            (),
            "int",
        )


class CalendarLoop(Loop):
    template = "c/readers/calendar.h.j2"
    limits_cells = True
    first_day, last_day = FIRST_DAY, LAST_DAY
    code_bytes: ClassVar = {
        "many numbers, alike, floor apart, month": 136,
        "many numbers, alike, floor apart, weekday": 104,
        "many numbers, no table, alike, floor apart, month": 128,
        "many numbers, no table, alike, floor apart, weekday": 96,
        "one numbers, no table, floor apart, month": 92,
        "one numbers, no table, floor apart, weekday": 60,
        "one numbers, no table, month": 128,
        "one numbers, no table, weekday": 96,
        "fill": 8,
        "rejects": 8,
        "start": 4,
        "step": 4,
        "table": 0,
    }
    more_bytes: ClassVar = {
        "from integers": 25.0,
    }
    instructions: ClassVar = {
        "call": 37.7,
        "numbers": 0.0,
        "step": 2.4,
        "table": 10.2,
    }

    @staticmethod
    def runs(block: Block, limit: int) -> list[Block]:
        parts = [reader.part for reader in block.readers]
        return [block.take(at for at, one in enumerate(parts) if one == part) for part in dict.fromkeys(parts)]

    @property
    def part(self) -> str:
        return str(self.block.readers[0].part)

    def shape(self) -> str:
        return f"{super().shape()}, {self.part}"


READERS = Handlers[type[Loop]](
    "the C export", {Grid: GridLoop, Levels: LevelsLoop, Cuts: CutsLoop, Calendar: CalendarLoop}
)


def _is_far(reader: Grid, limit: int) -> bool:
    return abs(reader.offset) >= _NARROW_REACH - limit


def ordered(bits: Array) -> Array:
    """Floats' bits as integers that rise as the floats do."""
    return np.where(bits < 0, -(bits & np.iinfo(bits.dtype).max), bits)
