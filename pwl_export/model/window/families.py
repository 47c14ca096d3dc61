"""The families of features. Throughout, `x` holds frames of 16-bit samples, with time along its last axis."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from pwl_export.errors import require
from pwl_export.model.limits import Array, check_integer
from pwl_export.model.window.hartley import LONGEST_PIECE, SWING, Hartley, bounds

LOG_STEPS = 16  # to an octave


def logarithm(sums: Array) -> Array:
    """A sum is halved, rounding down, until it is under 32, and each halving adds 16."""
    halvings = np.maximum(np.frexp(sums)[1] - LOG_STEPS.bit_length(), 0)
    return np.asarray(LOG_STEPS * halvings + (sums >> halvings))


def antilogarithm(logarithms: Array) -> Array:
    """Return the least sum that has each logarithm."""
    halvings = np.maximum(logarithms // LOG_STEPS - 1, 0)
    return np.asarray((logarithms - LOG_STEPS * halvings) * 2**halvings)


def centred(x: Array) -> Array:
    return np.asarray(x - x.sum(axis=-1, keepdims=True) // x.shape[-1])


@dataclass(frozen=True)
class Family:
    """It gives the same few features for each of its `channels`."""

    kind: ClassVar[str]
    positions: ClassVar[int] = 0  # its first features, which say where a signal lies and not how much it moves

    channels: tuple[int, ...]

    def check(self, frame: int) -> None:
        """Refuse what does not suit frames of this many samples."""

    def bound(self, frame: int) -> int:
        """No sum is larger than this in magnitude, whatever the samples."""
        return SWING * frame

    @property
    def names(self) -> list[str]:
        raise NotImplementedError

    def measure(self, x: Array) -> Array:
        """The features, along the last axis."""
        raise NotImplementedError


@dataclass(frozen=True)
class Level(Family):
    """The mean rounded down, the lowest, the highest, and the logarithm of the summed distances from that mean."""

    kind, positions = "level", 3

    @property
    def names(self) -> list[str]:
        return ["mean", "lowest", "highest", "spread"]

    def measure(self, x: Array) -> Array:
        spread = logarithm(np.abs(centred(x)).sum(axis=-1))
        return np.stack([x.sum(axis=-1) // x.shape[-1], x.min(axis=-1), x.max(axis=-1), spread], axis=-1)


@dataclass(frozen=True)
class Swing(Level):
    """As the level, but with the logarithms of how far the lowest and the highest lie from the mean.

    An offset then changes the mean alone, so a model can do without that one feature.
    """

    kind, positions = "swing", 1

    @property
    def names(self) -> list[str]:
        return ["mean", "dip", "peak", "spread"]

    def measure(self, x: Array) -> Array:
        mean, lowest, highest, spread = np.moveaxis(super().measure(x), -1, 0)
        return np.stack([mean, logarithm(mean - lowest), logarithm(highest - mean), spread], axis=-1)


@dataclass(frozen=True)
class Differences(Family):
    """For each lag, the logarithm of the summed distances between samples that lie so far apart."""

    kind = "differences"

    lags: tuple[int, ...]

    def check(self, frame: int) -> None:
        require(self.lags, "the differences need a lag")
        for lag in self.lags:
            check_integer(lag, "a lag", 1, frame - 1)

    @property
    def names(self) -> list[str]:
        return [f"change over {lag}" for lag in self.lags]

    def measure(self, x: Array) -> Array:
        return logarithm(np.stack([np.abs(x[..., lag:] - x[..., :-lag]).sum(axis=-1) for lag in self.lags], axis=-1))


@dataclass(frozen=True)
class Bands(Family):
    """For each band, the logarithm of the summed magnitudes of its bins, over the frame's pieces of `piece` samples.

    A band runs from the bin after the band before, or from bin 1, to its own end.
    """

    kind = "bands"

    piece: int
    ends: tuple[int, ...]

    def check(self, frame: int) -> None:
        check_integer(self.piece, "a transform's length", 5, min(frame, LONGEST_PIECE))
        for end in self.ends:
            check_integer(end, "a band's end", 1, self.hartley.size // 2)
        require(self.ends and all(a < b for a, b in pairwise(self.ends)), "the bands' ends must rise")

    def bound(self, frame: int) -> int:
        largest, each = bounds(self.piece)
        return max(largest, int((each @ self.members).max()) * (frame // self.piece) >> self.shift(frame))

    def shift(self, frame: int) -> int:
        """Each piece's sum is divided by 2 to this power, which leaves room to add them all up."""
        return (frame // self.piece - 1).bit_length()

    @property
    def hartley(self) -> Hartley:
        return Hartley(self.piece)

    @property
    def members(self) -> Array:
        """How often each of the transform's results counts in each band: bin k is results k and `size - k`."""
        members = np.zeros((self.hartley.size, len(self.ends)), dtype=np.int64)
        for band, (before, end) in enumerate(pairwise((0, *self.ends))):
            bins = np.arange(before + 1, end + 1)
            np.add.at(members[:, band], np.r_[bins, -bins], 1)
        return members

    @property
    def names(self) -> list[str]:
        return [f"bins {before + 1}-{end} of {self.hartley.size}" for before, end in pairwise((0, *self.ends))]

    def measure(self, x: Array) -> Array:
        count = x.shape[-1] // self.piece
        pieces = x[..., : count * self.piece].reshape(*x.shape[:-1], count, self.piece)
        sums = np.abs(self.hartley.transform(centred(pieces))) @ self.members.astype(np.float64)
        return logarithm((sums.astype(np.int64) >> self.shift(x.shape[-1])).sum(axis=-2))
