"""The features of windows, had the sensor had another offset and gain, as it will in its next session."""

from typing import NamedTuple

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.model.window import Window
from pwl_export.model.window.families import LOG_STEPS
from pwl_export.model.window.sensors import usual_magnitudes

_OFFSET = 0.03  # of a sensor's usual magnitude; for an accelerometer that is 30 mg, or nearly two degrees of tilt
_GAIN = 0.05  # in octaves
_LEEWAY = 3  # standard deviations, within which a healthy sensor stays


class Variation(NamedTuple):
    """A gain for each window, and an offset for each of its channels that has a standard deviation of 1."""

    gains: Array
    offsets: Array

    @staticmethod
    def drawn(windows: int, channels: int) -> "Variation":
        rng = np.random.default_rng(0)
        return Variation(np.exp2(_GAIN * rng.normal(size=windows)), rng.normal(size=(windows, channels)))

    def take(self, rows: Array) -> "Variation":
        return Variation(self.gains[rows], self.offsets[rows])

    def applied(self, window: Window, features: Array, room: Array) -> Array:
        """Return the varied features. `room` is each channel's offset in counts, and is NaN to hide its level."""
        return shifted(window, amplified(window, features, self.gains), self.offsets * room)


def usual_offsets(window: Window, samples: Array) -> Array:
    """Return, in counts, the standard deviation of each channel's offset from one session to the next."""
    magnitudes = usual_magnitudes(window.names, samples, window.length)
    return np.asarray(np.ldexp(_OFFSET * magnitudes, [channel.exponent for channel in window.channels]))


def shifted(window: Window, features: Array, offsets: Array) -> Array:
    """Return the features with an offset, of shape (windows, channels), added to the means."""
    frames = features.reshape(len(features), window.frames, window.width).copy()
    for part in window.parts:
        frames[:, :, part.place : part.place + part.family.positions] += np.rint(offsets[:, part.channel, None, None])
    return frames.reshape(features.shape)


def amplified(window: Window, features: Array, gains: Array) -> Array:
    """Return the features of the same windows, were each to swing further about its mean by its gain."""
    frames = features.reshape(len(features), window.frames, window.width).copy()
    gains = gains[:, None, None]
    for part in window.parts:
        own = frames[:, :, part.place : part.place + len(part.family.names)]
        levels = own[:, :, : part.family.positions]
        strengths = own[:, :, part.family.positions :]
        mean = own[:, :, :1].mean(axis=1, keepdims=True)
        levels[:] = mean + gains * (levels - mean)
        # The smallest sums are their own logarithms.
        strengths[:] = np.where(strengths < 2 * LOG_STEPS, strengths * gains, strengths + LOG_STEPS * np.log2(gains))
    return np.asarray(np.rint(frames).reshape(features.shape))


def leeway(window: Window, offsets: Array) -> Array:
    """Return how far each feature of a healthy sensor may lie from where it lay in training."""
    of_frame = np.full(window.width, _LEEWAY * _GAIN * LOG_STEPS)
    for part in window.parts:
        of_frame[part.place : part.place + part.family.positions] = _LEEWAY * offsets[part.channel]
    return np.ceil(np.tile(of_frame, window.frames))
