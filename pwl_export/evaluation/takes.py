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
    recording: int = 0  # which several takes share, if its clock jumped between them
    is_loose: bool = False  # whether it is to be joined with others, since it is no stream by itself
    is_joined: bool = False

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
        return self._replace(samples=self.samples[start:end], events=events, sources=[(0, name)])


def takes_of(recordings: Recordings, labels: Array, whole_edges: Array, groups: Array | None = None) -> list[Take]:
    """Return each recording with an event for each run of one label. The label None is no event.

    `whole_edges` are those of the recordings before any jump in a clock broke them.
    """
    takes = []
    for first, last in pairwise(_edges_between_events(recordings.edges, labels, whole_edges)):
        own = labels[first:last]
        edges = [0, *(np.flatnonzero(own[1:] != own[:-1]) + 1).tolist(), len(own)]
        events = [Event(start, end, own[start]) for start, end in pairwise(edges) if own[start] is not None]
        name = recordings.name_of(int(np.searchsorted(recordings.edges, first)))
        recording = int(np.searchsorted(whole_edges, first, side="right"))
        group = recording if groups is None else int(groups[first])
        takes.append(Take(recordings.samples[first:last], events, [(0, name)], group, recording))
    return takes


def _edges_between_events(edges: Array, labels: Array, whole_edges: Array) -> list[int]:
    """Leave out each jump that shows only some samples lost within an event, and would make two events of it."""
    jumps = np.setdiff1d(edges, whole_edges)
    owners = np.searchsorted(whole_edges, jumps) - 1
    is_log = np.logical_or.reduceat(np.equal(labels, np.array(None)), whole_edges[:-1])
    # Where most recordings of one class jump, the jumps are the pauses between its clips.
    part_clips = 2 * np.count_nonzero(~is_log[np.unique(owners)]) > np.count_nonzero(~is_log)
    is_within = (labels[jumps - 1] == labels[jumps]) & np.not_equal(labels[jumps], np.array(None))
    kept: list[int] = np.setdiff1d(edges, jumps[is_within & (is_log[owners] | (not part_clips))]).tolist()
    return kept


def with_clips_loose(takes: Sequence[Take], length: int) -> list[Take]:
    """Mark as loose each take that is one event with little around it and, if most events are such, any background."""

    def is_clip(take: Take) -> bool:
        if len(take.events) != 1:
            return False
        return len(take.samples) - (take.events[0].end - take.events[0].start) < _SHORTEST_STREAM * length

    are_clips = 2 * sum(map(is_clip, takes)) > sum(len(take.events) for take in takes)
    return [take._replace(is_loose=is_clip(take) if take.events else are_clips) for take in takes]


def windows_of(takes: Sequence[Take], window: Window) -> Windows:
    """Return the windows that a stream of each take would meet."""
    return Recordings.of(window.names, [take.samples for take in takes]).windows(window.length, window.hop)


def as_streams(takes: Sequence[Take], window: Window) -> list[Take]:
    """Return the takes as they are if they can be streamed. Clips, and any background beside them, are joined."""
    takes = with_clips_loose(takes, window.length)
    streams = [take for take in takes if not take.is_loose]
    if loose := [take for take in takes if take.is_loose]:
        streams.append(Joiner(loose, window).joined(loose, np.random.default_rng(0)))
    return streams


def with_short_ones_padded(recordings: Recordings, window: Window) -> tuple[Recordings, Array]:
    """Put a rest around each recording that is too short for a trigger, and give each sample's nearest given one."""
    each = recordings.each
    joiner = Joiner([Take(samples, [], []) for samples in each], window)
    rests = [window.length if len(samples) < _SHORTEST_STREAM * window.length else 0 for samples in each]
    if count := sum(map(bool, rests)):
        notify(
            f"put a made-up rest around {counted(count, 'recording')} too short for a stream, to let the trigger fire"
        )
    padded = [joiner.padded(samples, rest) if rest else samples for samples, rest in zip(each, rests, strict=True)]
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
        ends = np.array([_first_known(before[::-1]), _first_known(after)])
        # A sound or a rotation dies down to its usual level, whereas an accelerometer stays as it was left.
        levels = ends if is_varied and rng.random() < 0.5 else np.array([_usual(before), _usual(after)])
        steps = np.arange(1, count + 1)[:, None]
        share = steps / (count + 1)
        decays = np.exp(-16 * steps / self._window.length)
        first = levels[0] + (ends[0] - levels[0]) * decays
        second = levels[1] + (ends[1] - levels[1]) * decays[::-1]
        path = first + (second - first) * share**2 * (3 - 2 * share)
        noise = self._noise * (np.exp2(rng.uniform(-2, 2)) if is_varied else 1)
        return self._window.rounded(path + noise * rng.normal(size=path.shape))


def _first_known(samples: Array) -> Array:
    """Return each channel's first value that is not missing, or 0 if it has none."""
    is_known = np.isfinite(samples)
    return np.where(is_known.any(axis=0), samples[is_known.argmax(axis=0), np.arange(samples.shape[1])], 0)


def _usual(samples: Array) -> Array:
    return np.asarray(np.median(np.where(np.isfinite(samples), samples, _first_known(samples)), axis=0))


def _noise_of(takes: Sequence[Take], channels: int) -> Array:
    """Return each channel's standard deviation where it is quietest, though not wholly flat."""
    steps = np.concatenate([np.diff(take.samples, axis=0) for take in takes])
    stretches = steps[: len(steps) // _QUIET_SAMPLES * _QUIET_SAMPLES].reshape(-1, _QUIET_SAMPLES, channels)
    noises = []
    for deviations in stretches.std(axis=1).T / np.sqrt(2):
        moving = deviations[deviations > 0]
        noises.append(np.quantile(moving, _QUIETEST) if 2 * len(moving) > len(deviations) else 0.0)
    return np.array(noises)
