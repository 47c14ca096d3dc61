"""The check that a row is familiar."""

from collections import Counter
from typing import ClassVar

from pwl_export.export.c.loop import Place
from pwl_export.export.c.piece import Piece
from pwl_export.export.c.readers import CutsLoop
from pwl_export.model import Encoding, Familiar


class FamiliarPiece(Piece):
    """It looks through the codes that its `loop` gives."""

    more_bytes: ClassVar = {
        "check": 4.0,
    }
    instructions: ClassVar = {
        "call": 0.0,
        "column": 0.0,
    }

    def __init__(self, familiar: Familiar, ranges: Encoding) -> None:
        self.loop, self.tables = CutsLoop(ranges, ranges.blocks(familiar.columns)[0], Place("ranges", 0)), {}

    def additions(self, speed: bool) -> Counter[str]:
        return Counter({"check": 1})

    def work(self) -> Counter[str]:
        return Counter({"call": 1, "column": self.loop.count})
