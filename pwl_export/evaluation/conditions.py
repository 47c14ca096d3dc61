"""How a model of recordings fares in another session, when the sensor's offset, gain, tilt or rate has changed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.model.window import Window
from pwl_export.model.window.sensors import sensors_among, usual_magnitudes

OFFSET, GAIN, TILT_DEGREES, RATE = 0.05, 0.1, 10, 0.05
CHANGES = {
    "offset": f"an offset of {OFFSET:.0%}",
    "gain": f"{GAIN:.0%} more or less gain",
    "tilt": f"a tilt of {TILT_DEGREES} degrees",
    "rate": f"a rate that is {RATE:.0%} off",
}

Change = Callable[[Array], Array]  # of samples, with time and the channels along the last two axes


class Robustness(NamedTuple):
    """The score of some held-out samples as they were recorded, and the worse of two scores under each change."""

    unchanged: float
    changed: dict[str, float]  # by "offset", "gain", "tilt" and "rate"


def robustness(window: Window, samples: Array, score: Callable[[Change], float]) -> Robustness:
    """Try each change in both directions. An offset is a share of the sensor's usual magnitude in these samples."""
    signs = np.resize([1, -1], len(window.channels))
    offsets = OFFSET * signs * usual_magnitudes(window.names, samples, window.length)
    triples: list[tuple[int, ...]] = [channels for channels in sensors_among(window.names) if len(channels) == 3]
    changes: dict[str, Callable[[int, Array], Array]] = {
        "offset": lambda sign, samples: samples + sign * offsets,
        "gain": lambda sign, samples: samples * (1 + sign * GAIN),
        "tilt": lambda sign, samples: _tilted(samples, triples, sign * TILT_DEGREES),
        "rate": lambda sign, samples: resampled(samples, 1 + sign * RATE),
    }
    if not triples:
        del changes["tilt"]

    def as_read(name: str, sign: int, samples: Array) -> Array:
        return window.rounded(changes[name](sign, samples))

    worst = {name: min(score(partial(as_read, name, sign)) for sign in (1, -1)) for name in changes}
    return Robustness(score(lambda samples: samples), worst)


def resampled(samples: Array, ratio: float) -> Array:
    """Return the signal as if sampled `ratio` times as often. Straight lines would smooth its noise away."""
    from scipy import ndimage

    length = samples.shape[-2]
    times = np.linspace(0, length - 1, max(2, round(length * ratio)))
    series = np.moveaxis(samples, -2, -1).reshape(-1, length)
    is_missing = ~np.isfinite(series)
    known = np.where(is_missing, 0, series)
    curves = np.array([ndimage.map_coordinates(values, [times], order=5, mode="mirror") for values in known])
    curves[is_missing[:, np.rint(times).astype(int)]] = np.nan
    return np.moveaxis(curves.reshape(*samples.shape[:-2], samples.shape[-1], len(times)), -1, -2)


def _tilted(samples: Array, triples: list[tuple[int, ...]], degrees: float) -> Array:
    """Turn every three-axis sensor about one slanting axis, which moves gravity whichever of its axes points down."""
    cross = np.cross(np.eye(3), np.ones(3) / np.sqrt(3))
    angle = np.radians(degrees)
    rotation = np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    turned = samples.copy()
    for channels in triples:
        turned[..., channels] = samples[..., channels] @ rotation
    return turned
