"""Recordings with their events marked, and the joining of clips into a stream that a trigger can be tried on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import notify
from pwl_export.model.frame import counted
from pwl_export.model.limits import Array
from pwl_export.model.window import Recordings, Window, Windows

_QUIET_SAMPLES, _QUIETEST = 16, 0.05  # a sensor's noise is that of this share of its stretches of this many samples
_SHORTEST_REST, _LONGEST_REST = 0.5, 1.5  # in windows
_SHORTEST_STREAM = 2  # likewise


class Event(NamedTuple):
    """It covers the samples from `start` up to `end`, which is the first one after it."""

    start: int
    end: int
    label: Any


class Take(NamedTuple):
    """One unbroken recording. `sources` names the user's recording that begins at each of some samples."""

    samples: Array
    events: list[Event]
    sources: list[tuple[int, str]]
    group: int = 0
    is_joined: bool = False

    @property
    def is_clip(self) -> bool:
        """Whether it is one event and nothing else."""
        return [event[:2] for event in self.events] == [(0, len(self.samples))]

    def source_at(self, position: int) -> str:
        return next(name for start, name in reversed(self.sources) if start <= max(0, position))

    def with_samples(self, samples: Array) -> "Take":
        """Return the take with other samples, over which its events are spread if they are more or fewer."""
        ratio = len(samples) / len(self.samples)
        events = [Event(round(ratio * event.start), round(ratio * event.end), event.label) for event in self.events]
        sources = [(round(ratio * start), name) for start, name in self.sources]
        return self._replace(samples=samples, events=events, sources=sources)

    def part(self, start: int, end: int) -> "Take":
        """Return these samples, with the events that lie within them."""
        events = [
            Event(event.start - start, event.end - start, event.label)
            for event in self.events
            if start <= event.start and event.end <= end
        ]
        name = self.source_at(start) + f", from sample {start}" * (start > 0)
        return Take(self.samples[start:end], events, [(0, name)], self.group)


def takes_of(recordings: Recordings, labels: Array, groups: Array | None = None) -> list[Take]:
    """Return each recording with an event for each run of one label. The label None is no event."""
    takes = []
    for position, (first, last) in enumerate(pairwise(recordings.edges.tolist())):
        own = labels[first:last]
        edges = [0, *(np.flatnonzero(own[1:] != own[:-1]) + 1).tolist(), len(own)]
        events = [Event(start, end, own[start]) for start, end in pairwise(edges) if own[start] is not None]
        group = position if groups is None else int(groups[first])
        takes.append(Take(recordings.samples[first:last], events, [(0, recordings.name_of(position))], group))
    return takes


def windows_of(takes: Sequence[Take], window: Window) -> Windows:
    """Return the windows that a stream of each take would meet."""
    return Recordings.of(window.names, [take.samples for take in takes]).windows(window.length, window.hop)


def as_streams(takes: Sequence[Take], window: Window) -> list[Take]:
    """Return the takes as they are if they can be streamed. Clips, and any background beside them, are joined."""
    if not any(take.is_clip for take in takes):
        return list(takes)
    loose = [take for take in takes if take.is_clip or not take.events]
    joined = Joiner(loose, window).joined(loose, np.random.default_rng(0))
    return [*(take for take in takes if take.events and not take.is_clip), joined]


def with_short_ones_padded(recordings: Recordings, window: Window) -> tuple[Recordings, Array]:
    """Put a rest around each recording that is too short for a trigger, and give each sample's nearest given one."""
    each = recordings.each
    joiner = Joiner([Take(samples, [], []) for samples in each], window)
    rests = [window.length if len(samples) < _SHORTEST_STREAM * window.length else 0 for samples in each]
    if count := sum(map(bool, rests)):
        notify(
            f"put a made-up rest around {counted(count, 'recording')} too short for a stream, to let the trigger fire"
        )
    padded = [joiner.padded(samples, rest) for samples, rest in zip(each, rests, strict=True)]
    spans = pairwise(recordings.edges)
    origins = [np.pad(np.arange(start, end), rest, "edge") for (start, end), rest in zip(spans, rests, strict=True)]
    return Recordings.of(recordings.channels, padded), np.concatenate(origins)


class Joiner:
    """It puts a made-up rest between clips, in which the signal moves smoothly from one to the next, with some noise.

    A bare join would leave a step in the signal, from which a model could tell that a window is off centre.
    """

    def __init__(self, takes: Sequence[Take], window: Window) -> None:
        self._window = window
        self._noise = _noise_of(takes, len(window.channels))

    def joined(self, takes: Sequence[Take], rng: np.random.Generator, is_varied: bool = False) -> Take:
        """Join the takes in a random order. For training, the rests may be varied in length and in noise."""
        length = self._window.length
        shuffled = [takes[position] for position in rng.permutation(len(takes))]
        pieces = [self._rest(shuffled[0].samples[::-1], shuffled[0].samples, length + int(rng.integers(length)), rng)]
        events = []
        sources: list[tuple[int, str]] = []
        start = len(pieces[0])
        for take, following in zip(shuffled, [*shuffled[1:], None], strict=True):
            events += [Event(start + event.start, start + event.end, event.label) for event in take.events]
            sources.append((start if sources else 0, take.source_at(0)))
            if following is None:
                rest = self._rest(take.samples, take.samples[::-1], 2 * length, rng)
            else:
                shortest = -_SHORTEST_REST if is_varied else _SHORTEST_REST  # so that some have no rest at all
                count = max(0, round(length * rng.uniform(shortest, _LONGEST_REST)))
                rest = self._rest(take.samples, following.samples, count, rng, is_varied)
            pieces += [take.samples, rest]
            start += len(take.samples) + len(rest)
        return Take(np.concatenate(pieces), events, sources, takes[0].group, is_joined=True)

    def padded(self, samples: Array, count: int) -> Array:
        """Return one clip with a rest of so many samples on either side."""
        rng = np.random.default_rng(0)
        before = self._rest(samples[::-1], samples, count, rng)
        after = self._rest(samples, samples[::-1], count, rng)
        return np.concatenate([before, samples, after])

    def _rest(
        self, before: Array, after: Array, count: int, rng: np.random.Generator, is_varied: bool = False
    ) -> Array:
        """Return samples that lead from the end of one clip to the start of the next."""
        ends = np.nan_to_num([before[-1], after[0]])
        # A sound or a rotation dies down to its usual level, whereas an accelerometer stays as it was left.
        levels = ends if is_varied and rng.random() < 0.5 else np.nan_to_num([_usual(before), _usual(after)])
        steps = np.arange(1, count + 1)[:, None]
        share = steps / (count + 1)
        decays = np.exp(-16 * steps / self._window.length)
        first = levels[0] + (ends[0] - levels[0]) * decays
        second = levels[1] + (ends[1] - levels[1]) * decays[::-1]
        path = first + (second - first) * share**2 * (3 - 2 * share)
        noise = self._noise * (np.exp2(rng.uniform(-2, 2)) if is_varied else 1)
        return self._window.rounded(path + noise * rng.normal(size=path.shape))


def _usual(samples: Array) -> Array:
    return np.asarray(np.median(samples, axis=0))


def _noise_of(takes: Sequence[Take], channels: int) -> Array:
    """Return each channel's standard deviation where it is quietest, though not wholly flat."""
    steps = np.concatenate([np.diff(take.samples, axis=0) for take in takes])
    stretches = steps[: len(steps) // _QUIET_SAMPLES * _QUIET_SAMPLES].reshape(-1, _QUIET_SAMPLES, channels)
    noises = []
    for deviations in stretches.std(axis=1).T / np.sqrt(2):
        moving = deviations[deviations > 0]
        noises.append(np.quantile(moving, _QUIETEST) if 2 * len(moving) > len(deviations) else 0.0)
    return np.array(noises)
