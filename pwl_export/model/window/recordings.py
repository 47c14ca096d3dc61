"""Recordings, and the windows that are cut from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from pwl_export.errors import notify
from pwl_export.model.frame import counted
from pwl_export.model.limits import Array


@dataclass(frozen=True, eq=False)
class Recordings:
    """`samples` has shape (samples, channels), and the recordings lie between neighbouring `edges`.

    `marks` and `clocks` name the columns that gave the edges, by a change of value and by a jump. `names` says what a
    user would call each recording, and `rate` is in samples a second.
    """

    channels: list[str]
    samples: Array
    edges: Array
    marks: tuple[str, ...] = ()
    clocks: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    rate: float | None = None

    @staticmethod
    def of(channels: list[str], each: Sequence[Array]) -> "Recordings":
        samples = np.concatenate([np.empty((0, len(channels))), *each])
        return Recordings(channels, samples, np.cumsum([0, *map(len, each)]))

    @property
    def each(self) -> list[Array]:
        return [self.samples[start:end] for start, end in pairwise(self.edges)]

    def name_of(self, position: int) -> str:
        """Return the name of the recording at this position."""
        return self.names[position] if self.names else f"recording {position + 1}"

    def windows(self, length: int, hop: int) -> "Windows":
        """They start at 0, hop, 2 hop and so on in each recording."""
        starts = (np.arange(start, end - length + 1, hop) for start, end in pairwise(self.edges))
        return Windows(self, np.concatenate([np.empty(0, dtype=np.int64), *starts]), length)


@dataclass(frozen=True, eq=False)
class Breaks:
    """Where a table of samples breaks. `order` puts its rows in time order, and the rest count in that order."""

    order: Array
    edges: Array  # of the recordings
    marks: list[str]  # the columns whose change starts a recording
    jumps: dict[str, Array]  # for each time stamp or counter, the samples that follow a jump
    names: tuple[str, ...] = ()  # of the unbroken runs of samples

    @property
    def all_edges(self) -> Array:
        """The edges of the unbroken runs of samples."""
        return np.unique(np.concatenate([self.edges, *self.jumps.values()]))

    def recordings(self, channels: list[str], rows: Array) -> Recordings:
        """Return the table's rows as unbroken runs of samples."""
        marks, clocks = tuple(self.marks), tuple(self.jumps)
        return Recordings(channels, rows[self.order], self.all_edges, marks, clocks, self.names)

    def announce(self, length: int) -> None:
        """Tell the user of the jumps, and of the runs that hold no window of this length, unless that is 0."""
        for name, positions in self.jumps.items():
            if len(positions):
                notify(f"a recording starts again after {counted(len(positions), 'jump')} in {name!r}")
        lengths = np.diff(self.all_edges)
        if short := int((lengths < length).sum()):
            notify(f"left out {short:,} of the {counted(len(lengths), 'recording')} for being shorter than a window")


@dataclass(frozen=True, eq=False)
class Windows:
    """It stands for an array of shape (windows, length, channels), without a copy of the samples that windows share."""

    recordings: Recordings
    starts: Array
    length: int

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self), self.length, len(self.recordings.channels)

    def __getitem__(self, which: Any) -> Array:
        return np.asarray(self.recordings.samples[self.starts[which, None] + np.arange(self.length)])

    def take(self, which: Any) -> "Windows":
        return replace(self, starts=self.starts[which])

    @property
    def owners(self) -> Array:
        """The position of each one's recording."""
        return np.asarray(np.searchsorted(self.recordings.edges, self.starts, side="right") - 1)

    def count(self, truths: Any) -> Array:
        """For each window, of how many of its samples something holds."""
        before = np.r_[0, np.cumsum(truths)]
        return np.asarray(before[self.starts + self.length] - before[self.starts])
