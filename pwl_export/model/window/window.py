"""From windows of samples to rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.model.frame import column_keys, listing, match_columns
from pwl_export.model.limits import (
    MAX_CHANNELS,
    MAX_CUT,
    MAX_EXPONENT,
    MAX_FEATURES,
    MAX_RATE,
    MAX_SAMPLES,
    MAX_SMOOTH,
    MAX_SUM,
    MIN_RATE,
    Array,
    check_integer,
    check_real,
    check_text,
)
from pwl_export.model.readers.grid import floor_scaled
from pwl_export.model.window.families import Family
from pwl_export.model.window.sensors import Range, Sensor
from pwl_export.model.window.trigger import Trigger

LOWEST_COUNT, HIGHEST_COUNT = -(2**15), 2**15 - 1
_CHUNK_SAMPLES = 2**18


class Channel(NamedTuple):
    """A raw value x is the 16-bit count `clamp(floor(x * 2^exponent))`."""

    name: str
    exponent: int = 0


class Part(NamedTuple):
    """One family's features of one channel, which start at `place` among a frame's."""

    family: Family
    channel: int
    place: int


@dataclass(frozen=True)
class Window:
    """Every `hop` samples, the last `length` are cut into `frames`, and each frame gives every family's features.

    A stream's answer is the commonest of the last `smooth` windows'. `recording` is the column that told the training
    recordings apart. They also broke at a change in any of the other `marks`, and at a jump in any of the `clocks`.
    With a `trigger`, the stream answers once for each event instead. `rate` is in samples a second, and `ranges` and
    `sensors` describe the training samples, by which data in other units can be told.
    """

    channels: tuple[Channel, ...]
    length: int
    hop: int
    families: tuple[Family, ...]
    frames: int = 1
    smooth: int = 1
    recording: str | None = None
    marks: tuple[str, ...] = ()
    clocks: tuple[str, ...] = ()
    trigger: Trigger | None = None
    rate: float | None = None
    ranges: tuple[Range, ...] = ()
    sensors: tuple[Sensor, ...] = ()

    def __post_init__(self) -> None:
        check_integer(len(self.channels), "the number of channels", 1, MAX_CHANNELS)
        for name, exponent in self.channels:
            check_text(name, "a channel's name")
            check_integer(exponent, "a channel's exponent", -MAX_EXPONENT, MAX_EXPONENT)
        require(all(self.names) and len(set(self.names)) == len(self.names), "each channel needs a name of its own")
        check_integer(self.length, "the window", 2, MAX_SAMPLES)
        check_integer(self.hop, "the hop", 1, MAX_SAMPLES)
        check_integer(self.frames, "the number of frames", 1, self.length // 2)
        check_integer(self.smooth, "the number of windows to smooth over", 1, MAX_SMOOTH)
        check_text(self.recording or "", "the recording's column")
        for name in (*self.marks, *self.clocks):
            check_text(name, "a column that breaks recordings")
        require(not self.trigger or self.smooth == 1, "a stream has a trigger or smooths its answers, but not both")
        if self.rate is not None:
            check_real(self.rate, "the rate", MIN_RATE, MAX_RATE)
        require(len(self.ranges) in (0, len(self.channels)), "each channel needs a range, or none does")
        for low, high in self.ranges:
            check_real(low, "the low end of a channel's range", -MAX_CUT, MAX_CUT)
            check_real(high, "the high end of a channel's range", low, MAX_CUT)
        for sensor in self.sensors:
            check_integer(max(sensor.channels), "a sensor's channel", 0, len(self.channels) - 1)
        kinds = {family.kind for family in self.families}
        require(kinds and len(kinds) == len(self.families), "a window needs some families, each of another kind")
        for family in self.families:
            for channel in family.channels:
                check_integer(channel, "a family's channel", 0, len(self.channels) - 1)
            require(0 < len(set(family.channels)) == len(family.channels), "a family reads each of its channels once")
            family.check(self.frame)
            require(family.bound(self.frame) <= MAX_SUM, f"a sum of the {family.kind} could overflow 32 bits")
        require(self.frames * self.width <= MAX_FEATURES, f"a window gives at most {MAX_FEATURES:,} features")

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    @property
    def frame(self) -> int:
        """Samples in a frame. Those that are left over, at the window's end, are not measured."""
        return self.length // self.frames

    @cached_property
    def parts(self) -> list[Part]:
        parts, place = [], 0
        for family in self.families:
            for channel in family.channels:
                parts.append(Part(family, channel, place))
                place += len(family.names)
        return parts

    @property
    def width(self) -> int:
        """Features of one frame."""
        return sum(len(family.channels) * len(family.names) for family in self.families)

    @cached_property
    def feature_names(self) -> list[str]:
        names = [f"{self.names[part.channel]}: {name}" for part in self.parts for name in part.family.names]
        return [name + f", frame {at + 1}" * (self.frames > 1) for at in range(self.frames) for name in names]

    @property
    def strengths(self) -> list[int]:
        """The features that are 0 for a flat signal, wherever it lies."""
        places = [one.place + at for one in self.parts for at in range(one.family.positions, len(one.family.names))]
        return [frame * self.width + place for frame in range(self.frames) for place in places]

    def parts_giving(self, columns: Sequence[int]) -> list[Part]:
        places = {column % self.width for column in columns}
        return [one for one in self.parts if places.intersection(range(one.place, one.place + len(one.family.names)))]

    def columns_beside(self, columns: Sequence[int]) -> list[int]:
        """These and the others that their parts give, in every frame."""
        places = [one.place + at for one in self.parts_giving(columns) for at in range(len(one.family.names))]
        return [frame * self.width + place for frame in range(self.frames) for place in places]

    def counts(self, samples: Array) -> Array:
        """Raw values, with the channels along the last axis, as counts. A missing value becomes 0."""
        cells = floor_scaled(samples.astype(np.float64), np.array([one.exponent for one in self.channels]))
        return np.asarray(np.nan_to_num(cells).clip(LOWEST_COUNT, HIGHEST_COUNT), np.int64)

    def rounded(self, samples: Array) -> Array:
        """Return made-up raw values as a sensor would give them, at the nearest count."""
        exponents = np.array([channel.exponent for channel in self.channels])
        return np.asarray(np.ldexp(np.rint(np.ldexp(samples, exponents)), -exponents))

    def rows(self, windows: Array, read: Sequence[int]) -> Array:
        """Give the features, shape (windows, features). All are NaN where a channel that is `read` misses a sample."""
        counts = self.counts(windows[:, : self.frames * self.frame])
        x = counts.reshape(len(windows), self.frames, self.frame, len(self.channels)).swapaxes(2, 3)
        found = [
            one.measure(x[:, :, one.channels]).reshape(len(x), self.frames, len(one.channels) * len(one.names))
            for one in self.families
        ]
        rows = np.concatenate(found, axis=2, dtype=np.float64).reshape(len(x), self.frames * self.width)
        rows[np.isnan(windows[:, :, read]).any(axis=(1, 2))] = np.nan
        return rows

    def chunks(self, X: Any, read: Sequence[int]) -> Iterator[Array]:
        """`rows` of an array of windows, a few at a time. No windows give one empty chunk."""
        windows, size = self.checked(X), 1 + _CHUNK_SAMPLES // (self.length * len(self.channels))
        for start in range(0, len(windows) or 1, size):
            yield self.rows(as_samples(windows[start : start + size]), read)

    def checked(self, X: Any) -> Any:
        windows = X if hasattr(X, "shape") else as_samples(X)
        require(
            windows.shape[1:] == (self.length, len(self.channels)),
            f"X has shape {windows.shape}, but the model takes an array of shape (windows, {self.length}, "
            f"{len(self.channels)}), whose channels are {listing(self.names)}",
        )
        return windows

    def one_recording(self, X: Any, read: Sequence[int]) -> Array:
        """Return an array or a data frame of samples as an array. A frame need only have the channels that are read."""
        if keys := column_keys(X):
            samples = np.zeros((len(X[next(iter(keys.values()))]), len(self.channels)))
            spellings = match_columns([self.names[channel] for channel in read], self.names, list(keys), "X")
            samples[:, read] = np.column_stack([as_samples(X[keys[name]]) for name in spellings])
            return samples
        samples = as_samples(X)
        if samples.ndim == 1:
            samples = samples[:, None]
        wanted = f"(samples, {len(self.channels)}), whose channels are {listing(self.names)}"
        require(samples.shape[1:] == (len(self.channels),), f"the samples have shape {samples.shape}, and not {wanted}")
        return samples

    def streamed(self, classes: Array, owners: Array) -> Array:
        """Return what a push gives at the end of each window, from the windows' own classes and their recordings."""
        return self.trigger.answers(classes, owners) if self.trigger else self.smoothed(classes, owners)

    def smoothed(self, answers: Array, owners: Array) -> Array:
        """Each answer as the commonest of the last few in its recording. Of those that tie, the latest wins."""
        firsts = np.maximum(np.searchsorted(owners, owners), np.arange(len(owners)) + 1 - self.smooth)
        lasts = (answers[first : at + 1][::-1].tolist() for at, first in enumerate(firsts))
        return np.array([Counter(last).most_common(1)[0][0] for last in lasts], dtype=np.int64)


def as_samples(values: Any) -> Array:
    try:
        return np.asarray(np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan))
    except (TypeError, ValueError):
        raise InputError("samples must be numbers, in windows of one length") from None
