"""Probe signals for a window model: extremes, faults, missing values, and pairs across boundaries."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pwl_export.errors import require
from pwl_export.model import Model
from pwl_export.model.frame import column_keys
from pwl_export.model.limits import Array
from pwl_export.model.window import Recordings, Window
from pwl_export.model.window.window import HIGHEST_COUNT, LOWEST_COUNT, as_samples

_TONES, _PAIRS, _HALVINGS = 24, 12, 14
_EXAMPLES, _PIECES, _MOST_TRIGGER_SAMPLES = 4, 48, 100_000
_MOST_CHANNELS = 8  # that are probed one at a time


def probe_signals(model: Model, window: Window, known: Array) -> list[Array]:
    """Recordings in raw units. `known` holds some real windows, between which the boundaries are sought first."""
    rng, scale = np.random.default_rng(0), np.exp2([-one.exponent for one in window.channels])
    made = [counts * scale for counts in (*_extremes(window, rng), *_tones(window, rng))]
    windows = np.concatenate([known, [one[: window.length] for one in made]])
    pairs = _across_boundaries(model, np.nan_to_num(windows, posinf=0, neginf=0), len(known), rng)
    # One recording of them all changes its class often, which tries the smoothing.
    changing = np.concatenate([*pairs[: 2 * _PAIRS // 3], *made[-2:]])
    return [
        *made,
        *pairs,
        changing,
        *_for_trigger(model, window, np.nan_to_num(windows, posinf=0, neginf=0), rng),
        *_faults(window, windows[0], scale, rng),
        *_awkward(window, windows[0], scale, rng),
    ]


def given_recordings(window: Window, X: Any, most: int) -> list[Array]:
    """The caller's windows, table of samples or recordings. They are cut down evenly to about `most` windows."""
    if not isinstance(X, Recordings):
        if keys := column_keys(X):
            require(keys.keys() >= set(window.names), f"X needs the channels {', '.join(window.names)}")
            X = np.column_stack([X[keys[name]] for name in window.names])
        samples = as_samples(X)
        is_stream = samples.shape[1:] == (len(window.channels),)
        X = Recordings.of(window.names, [samples] if is_stream else list(window.checked(samples)))
    each = [one for one in X.each if len(one) >= window.length]
    each = each[:: -(-len(each) // most) or 1]
    if len(X.windows(window.length, window.hop)) <= most:
        return each
    return [one[: window.length + (most // len(each) - 1) * window.hop] for one in each]


def _extremes(window: Window, rng: np.random.Generator) -> Iterator[Array]:
    shape = (window.length + min(window.hop, window.length), len(window.channels))
    time = np.arange(shape[0])[:, None] + np.zeros(shape)
    yield from (np.full(shape, value) for value in (0, -1, LOWEST_COUNT, HIGHEST_COUNT))
    # A square wave gives the largest sum in its own bin.
    highs = [np.cos(2 * np.pi * time / period - np.pi / 4) > 0 for period in (2, 3, 4, 8, 32, 128, window.frame)]
    for is_high in (*highs, time == shape[0] // 3, time != shape[0] // 3, rng.random(shape) < 0.5):
        yield np.where(is_high, HIGHEST_COUNT, LOWEST_COUNT)
    yield rng.integers(LOWEST_COUNT, HIGHEST_COUNT + 1, shape)


def _tones(window: Window, rng: np.random.Generator) -> Iterator[Array]:
    """Of every loudness and pitch, over noise and an offset."""
    time, channels = np.arange(window.length)[:, None], len(window.channels)
    for loudness in np.geomspace(1, 16_000, _TONES):
        tone, noise, offset = loudness * np.exp2(rng.uniform(-4, 0, (3, channels)))
        wave = tone * np.sin(time * np.pi * np.exp2(rng.uniform(-6, 0, channels)) + rng.uniform(0, 7, channels))
        yield wave + noise * rng.normal(size=wave.shape) + 2 * offset * rng.normal(size=channels)


def _across_boundaries(model: Model, windows: Array, real: int, rng: np.random.Generator) -> list[Array]:
    """Blends of two windows that lie just on either side of a change of class."""
    classes = model.predict_index(windows)
    pairs = np.hstack([rng.integers(count, size=(2, 3 * _PAIRS)) for count in (real or len(windows), len(windows))])
    pairs = pairs[:, classes[pairs[0]] != classes[pairs[1]]][:, :_PAIRS]
    near, far = windows[pairs]
    for _ in range(_HALVINGS):
        middle = (near + far) / 2
        is_near = (model.predict_index(middle) == classes[pairs[0]])[:, None, None]
        near, far = np.where(is_near, middle, near), np.where(is_near, far, middle)
    return [one for pair in zip(near, far, strict=True) for one in pair]


def _for_trigger(model: Model, window: Window, windows: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Yield recordings in which classes come and go at every spacing, so that each of the trigger's counts matters."""
    if not window.trigger:
        return
    classes = model.predict_index(windows)
    examples = [windows[classes == index][:_EXAMPLES] for index in np.unique(classes)]
    longest = window.length + window.hop * max(window.trigger.run, window.trigger.hold, window.trigger.quiet)
    pieces: list[Array] = []
    while len(pieces) < _PIECES and sum(map(len, pieces)) < _MOST_TRIGGER_SAMPLES:
        of_class = examples[rng.integers(len(examples))]
        example = of_class[rng.integers(len(of_class))]
        length = window.length if rng.random() < 0.5 else rng.integers(1, longest + 1)
        pieces.append(np.resize(example, (length, len(window.channels))))
    yield np.concatenate(pieces)


def _faults(window: Window, usual: Array, scale: Array, rng: np.random.Generator) -> Iterator[Array]:
    """A stuck sensor, a rail that flickers, and each channel in turn dead or at its rail while the others live."""
    yield np.tile(usual[0], (window.length, 1))
    yield (HIGHEST_COUNT - rng.integers(2, size=usual.shape)) * scale
    for channel in range(min(len(scale), _MOST_CHANNELS)):
        for count in (0, HIGHEST_COUNT):
            signal = usual.copy()
            signal[:, channel] = count * scale[channel]
            yield signal


def _awkward(window: Window, usual: Array, scale: Array, rng: np.random.Generator) -> Iterator[Array]:
    """A recording too short for a window, missing values at a window's ends, and values at the ends of the counts."""
    yield usual[:-1]
    longer = np.resize(usual, (2 * window.length + window.hop, len(scale)))
    for at in (0, window.length - 1, window.length):
        yield np.where((np.arange(len(longer)) == at)[:, None], np.nan, longer)
    for channel in range(min(len(scale), _MOST_CHANNELS)):
        yield np.where((np.arange(window.length) == 1)[:, None] & (np.arange(len(scale)) == channel), np.nan, usual)
    values = [np.inf, -np.inf, 1e30, -1e30, -1e-30, -0.0, 32767.5, 32768, -32768.5, 0.99999, -1.00001]
    yield rng.choice(values, usual.shape) * scale
