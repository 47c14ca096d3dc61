"""The state of a stream, and the function that takes one sample."""

from collections import Counter
from typing import ClassVar

from pwl_export.export.c.piece import Piece
from pwl_export.export.c.tables import Table, each
from pwl_export.export.c.window.families import FAMILIES
from pwl_export.export.templating import short_label
from pwl_export.model import Model
from pwl_export.model.window import Window


class StreamPiece(Piece):
    """The state holds a `span` of samples, which is measured when it is full and then moves on by a `step`.

    Where the frames line up with the hops, a span is one frame, and only its features are kept. Otherwise it is the
    whole window.
    """

    more_bytes: ClassVar = {
        "by frame": 40.8,
        "frames": 0.5,
        "functions": 49.5,
        "mean": 47.6,
        "overlap": 49.0,
        "several channels": 19.5,
        "skipping": 0.0,
        "table": 25.8,
        "trigger": 128.0,
        "votes": 85.0,
    }
    instructions: ClassVar = {
        "moved": 3.9,
        "pair of votes": 0.1,
        "push": 12.9,
        "skipped": 10.2,
        "span": 0.0,
        "stored": 14.0,
        "trigger": 51.1,
        "vote": 33.8,
    }

    def __init__(self, model: Model, window: Window) -> None:
        self.window, self.kept, parts = window, model.used_inputs, window.parts_giving(model.used_columns)
        self.is_by_frame = window.frames > 1 and window.length % window.frames == window.hop % window.frame == 0
        self.span, self.step = (window.frame,) * 2 if self.is_by_frame else (window.length, window.hop)
        by_family = [[part for part in parts if part.family is family] for family in window.families]
        self.families = [FAMILIES.of(own[0].family)(window, own, self.kept) for own in by_family if own]
        for piece in self.families:
            piece.runs = window.hop // window.frame if self.is_by_frame else window.frames
        labels = [short_label(window.names[at]) for at in self.kept]
        exponents = (window.channels[at].exponent for at in self.kept)
        self.tables = {
            "channels": Table("kept_channels", self.kept, "The channels that are read.", each(labels)),
            "exponents": Table(
                "kept_exponents", exponents, "Each one's count is its value times 2 to this.", each(labels)
            ),
        }
        self.tables["exponents"].entry = "float"

    @property
    def state_bytes(self) -> int:
        """All its members have 16 bits, so there is no padding."""
        window = self.window
        votes = window.smooth * (window.smooth > 1)
        counters = 2 + self.is_by_frame + (5 if window.trigger else 0)
        return 2 * (len(self.kept) * self.span + window.frames * window.width + counters + votes)

    @property
    def array_bytes(self) -> int:
        return max(piece.array_bytes for piece in self.families)

    def additions(self, speed: bool) -> Counter[str]:
        parts = {
            "functions": 1,
            "mean": any(piece.needs_mean for piece in self.families),
            "several channels": len(self.kept) > 1,
            "table": self.reads("channels"),
            "by frame": self.is_by_frame,
            "frames": self.window.frames > 1 and not self.is_by_frame,
            "overlap": self.step < self.span,
            "skipping": self.step > self.span,
            "votes": self.window.smooth > 1,
            "trigger": bool(self.window.trigger),
            "large state": self.state_bytes > 4_000,
        }
        return Counter({part: int(count) for part, count in parts.items()})

    def work(self) -> Counter[str]:
        window, channels = self.window, len(self.kept)
        spans = window.hop // self.step
        moved = window.width * (window.frames - 1) * spans * self.is_by_frame
        steps = {
            "push": window.hop,
            "stored": min(self.step, self.span) * spans * channels,
            "skipped": max(0, self.step - self.span),
            "span": spans * (1 + channels),
            "moved": moved + channels * max(0, self.span - self.step),
            "vote": window.smooth * (window.smooth > 1),
            "trigger": int(bool(window.trigger)),
            "pair of votes": window.smooth**2 * (window.smooth > 1),
        }
        return Counter(steps)
