"""A handler for each family of features in C. Its template defines a function with the family's name."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from pwl_export.export.c.piece import Piece
from pwl_export.export.c.tables import Table, each
from pwl_export.export.templating import short_label
from pwl_export.handlers import Handlers
from pwl_export.model.window import Bands, Differences, Level, Swing, Window
from pwl_export.model.window.window import Part


class FamilyPiece(Piece):
    """`parts` are those of the family that the model reads, and `kept` the channels whose samples the state holds."""

    needs_mean = True
    array_bytes = 0  # on the stack
    runs = 0  # for each channel, in the pushes of one hop

    def __init__(self, window: Window, parts: Sequence[Part], kept: list[int]) -> None:
        self.family: Any = parts[0].family
        self.name, self.frame, self.count, self.tables = self.family.kind, window.frame, len(parts), {}
        labels = [short_label(window.names[part.channel]) for part in parts]
        self._add("channels", (kept.index(part.channel) for part in parts), "Whose samples each reads.", labels)
        self._add("places", (part.place for part in parts), "Where its features start among a frame's.", labels)
        self._add_tables()

    def additions(self, speed: bool) -> Counter[str]:
        return Counter({"function": 1, "loop": int(self.count > 1), "table": self.reads("channels", "places")})

    def work(self) -> Counter[str]:
        each = Counter({"call": 1, "feature": len(self.family.names)}) + self._steps()
        return Counter({part: count * self.count * self.runs for part, count in each.items()})

    def _steps(self) -> Counter[str]:
        """For one frame of one channel."""
        raise NotImplementedError

    def _add(self, role: str, values: Iterable[int], remark: str, labels: Sequence[str] = ()) -> None:
        self.tables[role] = Table(f"{self.name}_{role}", values, remark, each(labels))

    def _add_tables(self) -> None:
        pass


class LevelPiece(FamilyPiece):
    template = "c/window/level.h.j2"
    more_bytes: ClassVar = {
        "function": 122.0,
        "loop": 42.9,
        "table": 0.0,
    }
    instructions: ClassVar = {
        "call": 41.6,
        "feature": 0.0,
        "sample": 15.8,
    }

    def _steps(self) -> Counter[str]:
        return Counter({"sample": self.frame})


class SwingPiece(LevelPiece):
    more_bytes: ClassVar = {
        "function": 104.3,
        "loop": 43.9,
        "table": 10.2,
    }
    instructions: ClassVar = {
        "call": 115.9,
        "feature": 0.0,
        "sample": 16.7,
    }


class DifferencesPiece(FamilyPiece):
    template, needs_mean = "c/window/differences.h.j2", False
    more_bytes: ClassVar = {
        "function": 93.6,
        "loop": 3.2,
        "table": 0.0,
    }
    instructions: ClassVar = {
        "call": 95.4,
        "feature": 0.0,
        "lag": 50.0,
        "pair": 9.0,
    }

    def _add_tables(self) -> None:
        self._add("lags", self.family.lags, "How far apart the samples lie.")

    def _steps(self) -> Counter[str]:
        lags = self.family.lags
        return Counter({"lag": len(lags), "pair": sum(self.frame - lag for lag in lags)})


class BandsPiece(FamilyPiece):
    template = "c/window/bands.h.j2"
    more_bytes: ClassVar = {
        "function": 437.0,
        "loop": 0.0,
        "padding": 69.9,
        "pieces": 3.0,
        "table": 0.0,
    }
    instructions: ClassVar = {
        "band": 20.6,
        "bin": 10.7,
        "call": 0.0,
        "feature": 28.1,
        "padding": 3.3,
        "piece": 0.0,
        "sample": 31.9,
        "turn": 32.0,
    }

    def _add_tables(self) -> None:
        hartley, self.pieces = self.family.hartley, self.frame // self.family.piece
        self._add("taper", hartley.taper[: (hartley.length + 1) // 2], "Half of Hann's window, out of 256.")
        self._add("order", hartley.order[: hartley.size // 2], "Half of the positions, with their bits reversed.")
        self._add("cosines", hartley.turns(hartley.size // 2)[0][: hartley.size // 4], "A quarter turn, out of 128.")
        self._add("ends", self.family.ends, "Each band's last bin.")
        self.array_bytes = 4 * hartley.size + 4 * len(self.family.ends) * (self.pieces > 1)

    def additions(self, speed: bool) -> Counter[str]:
        is_padded = self.family.piece < self.family.hartley.size
        return super().additions(speed) + Counter({"pieces": int(self.pieces > 1), "padding": int(is_padded)})

    def _steps(self) -> Counter[str]:
        size, halves = self.family.hartley.size, self.family.hartley.halves[2:]
        each = {
            "piece": 1,
            "sample": size,
            "padding": size * (self.family.piece < size),
            "turn": sum(size // half // 2 * (half // 2 - 1) for half in halves),
            "bin": self.family.ends[-1],
            "band": len(self.family.ends),
        }
        return Counter({part: count * self.pieces for part, count in each.items()})


FAMILIES = Handlers[type[FamilyPiece]](
    "the C export", {Level: LevelPiece, Swing: SwingPiece, Differences: DifferencesPiece, Bands: BandsPiece}
)
