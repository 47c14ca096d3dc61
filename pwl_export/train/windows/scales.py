"""What a window takes from its training samples: their channels, scales, ranges and rate."""

import math
from dataclasses import replace

import numpy as np

from pwl_export.errors import notify
from pwl_export.model import Model
from pwl_export.model.limits import MAX_CUT, MAX_EXPONENT, Array
from pwl_export.model.window import Channel, Recordings, Swing, Window
from pwl_export.model.window.sensors import Range, Sensor, magnitudes, sensors_among
from pwl_export.model.window.window import HIGHEST_COUNT, LOWEST_COUNT


def bare_window(recordings: Recordings, length: int, hop: int, smooth: int = 1) -> Window:
    """Return the window for these recordings, before any features have been chosen."""
    exponents = map(_exponent, recordings.channels, recordings.samples.T)
    return Window(
        tuple(map(Channel, recordings.channels, exponents)),
        length,
        hop,
        (Swing((0,)),),
        smooth=smooth,
        recording=next(iter(recordings.marks), None),
        marks=recordings.marks[1:],
        clocks=recordings.clocks,
        rate=recordings.rate,
    )


def with_scales(model: Model, recordings: Recordings) -> Model:
    """Return the model with each channel's range, and with the magnitude of what it reads of each sensor."""
    window = model.window
    assert window
    ranges = []
    for values in recordings.samples.T:
        known = values[np.isfinite(values)].clip(-MAX_CUT, MAX_CUT)
        ranges.append(Range(_short(known.min()), _short(known.max())) if len(known) else Range(0.0, 0.0))
    sensors = []
    for axes in sensors_among(window.names):
        read = tuple(channel for channel in axes if channel in model.used_inputs)
        sizes = magnitudes(recordings.samples[:, read], window.length)
        if read and len(sizes):
            sensors.append(Sensor(read, *map(_short, np.quantile(sizes, [0.01, 0.99]))))
    return replace(model, window=replace(window, ranges=tuple(ranges), sensors=tuple(sensors)))


def _short(value: float) -> float:
    return float(f"{value:.6g}")


def _exponent(name: str, values: Array) -> int:
    """Leave 16-bit counts as they are. Scale other values to half of that range, which leaves room for larger ones."""
    known = values[np.isfinite(values)]
    if ((known % 1 == 0) & (known >= LOWEST_COUNT) & (known <= HIGHEST_COUNT)).all():
        return 0
    low, high = np.quantile(known, [0.0001, 0.9999])  # a glitch is clamped rather than allowed to set the scale
    largest = max(abs(low), abs(high)) or np.abs(known).max()
    exponent = max(-MAX_EXPONENT, min(MAX_EXPONENT, 14 - math.frexp(largest)[1]))
    if math.ldexp(high - low, exponent) < 32:
        notify(f"channel {name!r} varies by little beside its size, so 16 bits resolve it badly; subtract an offset")
    return exponent
