"""Which channels are the axes of one sensor, and how strong each sensor's signal was in training."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pwl_export.errors import require
from pwl_export.model.limits import MAX_CHANNELS, MAX_CUT, Array, check_integer, check_real

_NUMBERED = re.compile(r"(column|x)\d+")


class Range(NamedTuple):
    """The lowest and the highest raw value of a channel in training."""

    low: float
    high: float


@dataclass(frozen=True)
class Sensor:
    """The `magnitudes` of these channels lay between `weakest` and `strongest` in nearly all the training windows."""

    channels: tuple[int, ...]
    weakest: float
    strongest: float

    def __post_init__(self) -> None:
        require(self.channels, "a sensor needs a channel")
        for channel in self.channels:
            check_integer(channel, "a sensor's channel", 0, MAX_CHANNELS - 1)
        check_real(self.weakest, "a sensor's weakest signal", 0, MAX_CUT)
        check_real(self.strongest, "a sensor's strongest signal", self.weakest, MAX_CUT)


def sensors_among(names: Sequence[str]) -> list[tuple[int, ...]]:
    """Return the channels of each sensor: three axes whose names differ only in x, y and z, or else a lone channel."""
    if len(names) in (3, 6, 9) and all(map(_NUMBERED.fullmatch, names)):
        return [(first, first + 1, first + 2) for first in range(0, len(names), 3)]
    axes: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for channel, name in enumerate(map(str.lower, names)):
        for letter in re.finditer("[xyz]", name):
            axes[name[: letter.start()], name[letter.end() :]][letter[0]] = channel
    sensors: list[tuple[int, ...]] = []
    alone = set(range(len(names)))
    for found in axes.values():
        if len(found) == 3 and alone.issuperset(found.values()):
            sensors.append((found["x"], found["y"], found["z"]))
            alone -= set(found.values())
    return sorted([*sensors, *((channel,) for channel in alone)])


def magnitudes(samples: Array, length: int) -> Array:
    """Return the root mean square of the vector of these channels, for each run of `length` samples that is whole."""
    length = max(1, min(length, len(samples)))
    with np.errstate(over="ignore"):
        squares = np.square(samples[: len(samples) // length * length], dtype=np.float64).sum(axis=1)
        sizes = np.sqrt(squares.reshape(-1, length).mean(axis=1))
    return np.asarray(sizes[np.isfinite(sizes)])


def usual_magnitudes(names: Sequence[str], samples: Array, length: int) -> Array:
    """Return, for each channel, the median magnitude of its sensor. For an accelerometer that is about 1 g."""
    usual = np.zeros(len(names))
    for channels in sensors_among(names):
        sizes = magnitudes(samples[:, channels], length)
        usual[list(channels)] = np.median(sizes) if len(sizes) else 0
    return usual
