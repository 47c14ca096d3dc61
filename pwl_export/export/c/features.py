"""The loops that make a model's features, and the functions that they share."""

from collections import Counter
from typing import ClassVar

from pwl_export.export.c.loop import Loop, Place
from pwl_export.export.c.maps import MAPS
from pwl_export.export.c.piece import Piece
from pwl_export.export.c.readers import READERS
from pwl_export.model import Calendar, Encoding


class Floor(Piece):
    """The function that rounds a float down, where several loops share it."""

    code_bytes: ClassVar = {
        "32 bits": 44,
        "64 bits": 92,
    }

    def __init__(self, width: int) -> None:
        self.width, self.function, self.tables = width, f"floor{width}_f32", {}

    def shape(self) -> str:
        return f"{self.width} bits"


def loops(encoding: Encoding, coded: list[int], raw: list[int]) -> tuple[list[Loop], list[Floor]]:
    """The features that trees can test `raw` have loops of their own, which come last."""
    found: list[Loop] = []
    nouns: Counter[str] = Counter()
    for block in (*encoding.blocks(coded), *encoding.blocks(raw)):
        handler, noun = READERS.of(block.columns[0].reader), MAPS.of(block.columns[0].map).noun
        for run in handler.runs(block, encoding.limit):
            reader = run.columns[0].reader
            noun = f"{reader.part}s" if isinstance(reader, Calendar) else noun
            nouns[noun] += 1
            name = f"{noun}{nouns[noun] if nouns[noun] > 1 else ''}"
            found.append(handler(encoding, run, Place(name, sum(loop.count for loop in found))))
    users = Counter(loop.floor_width for loop in found if loop.floor_width)
    for loop in found:
        loop.shares_floor = users[loop.floor_width] > 1
    return found, [Floor(width) for width, count in users.items() if count > 1]
