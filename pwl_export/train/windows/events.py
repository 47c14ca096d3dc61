"""From clips of events, or logs in which they are marked, to streams and the windows to train on."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from pwl_export.data.labels import label_value
from pwl_export.data.recordings import is_usual_background
from pwl_export.errors import notify, require
from pwl_export.evaluate.conditions import resampled
from pwl_export.evaluate.takes import Joiner, Take, windows_of, with_clips_loose
from pwl_export.model.cells import is_missing
from pwl_export.model.frame import counted, listing
from pwl_export.model.labels import find_label
from pwl_export.model.limits import MAX_SAMPLES, Array
from pwl_export.model.window import Recordings, Trigger, Window, Windows
from pwl_export.train.prepare.inputs import checked_labels
from pwl_export.train.prepare.splits import PLACE
from pwl_export.train.windows.examples import Examples, spares_classes

_HOPS = 16  # to a window
_CONTEXT = 1.2  # times an event's length, so that a window sees a little of what comes before and after it
_FEWEST_EVENTS = 3  # of a class
_GROUPS = 20  # into which clips or stretches of a log are dealt
_CENTRED, _OFF_CENTRE = 0.2, 0.4  # of a window, between its centre and an event's
_MOST_WINDOWS = 4_000  # of events, of the background beside them, and of the other background
_AMPLE_EVENTS, _FEWEST_COPIES, _MOST_COPIES, _MOST_VALUES = 1_000, 3, 8, 30_000_000
_PACE = 0.25  # octaves, by which a copy is faster or slower at most
_LOUDEST_NOISE = 0.7  # beside the event that it is laid over
_WHAT_TO_RECORD = (
    "`events` needs background too, or the model would fire on every movement or sound. Record a few minutes of rest, "
    "and of all else that the sensor will meet, and label that none or idle; or name such classes in `background`"
)


def marked_events(labels: Array, background: Collection[Any] | None) -> tuple[Array, Any]:
    """Return each sample's label with None for the background, and the one class that stands for all of that."""
    distinct = [label for label in dict.fromkeys(labels.tolist()) if not is_missing(label)]
    if background is None:
        quiet = [label for label in distinct if is_usual_background(label)]
    else:
        quiet = [find_label(name, tuple(distinct)) for name in background]
        unknown = [name for name, label in zip(background, quiet, strict=True) if label is None]
        require(not unknown, f"`background` names {listing(unknown)}, but the labels are {listing(distinct)}")
    spelling = {label: label for label in distinct if label not in quiet}
    require(spelling, f"every label is background ({listing(quiet)}), so there is no event to learn")
    name = quiet[0] if len(quiet) == 1 else "background"
    if len(quiet) != 1:
        spelling = {label: label_value(str(label)) if isinstance(label, float) else str(label) for label in spelling}
        while name in spelling.values():
            name = f"_{name}"
    marks = np.array([spelling.get(label) for label in labels.tolist()], dtype=object)
    return marks, name


def window_and_hop(takes: list[Take], length: int | None, hop: int | None) -> tuple[int, int]:
    """Return the given window and hop, or a window that holds most of the events whole, and a sixteenth of it."""
    events = [event for take in takes for event in take.events]
    label, count = Counter(event.label for event in events).most_common()[-1]
    require(
        count >= _FEWEST_EVENTS,
        f"{label!r} has only {counted(count, 'event')}, and a class needs {_FEWEST_EVENTS} at least. Each file, or "
        "each run of one label, is one event, so give each its own file or mark them in a column of labels",
    )
    if length is None:
        spans = [min(len(take.samples), _CONTEXT * (end - start)) for take in takes for start, end, _ in take.events]
        usual = float(np.quantile(spans, 0.8))
        require(
            usual >= _HOPS / 2,
            "the events are only a few samples long; mark each from its start to its end, or "
            "give a `window` that would hold one about its mark",
        )
        require(usual <= MAX_SAMPLES, f"many events are longer than {MAX_SAMPLES:,} samples; give a shorter `window`")
        length = _HOPS * min(round(usual / _HOPS) or 1, MAX_SAMPLES // _HOPS)
    hop = hop or max(1, length // _HOPS)
    require(2 * hop <= length, f"an event could fall between windows of {length} that start every {hop}; shorten `hop`")
    return length, hop


def event_examples(
    recordings: Recordings, takes: list[Take], background: Any, base: Window, has_groups: bool
) -> Examples:
    """Return the windows to train on, with the streams on which a trigger is chosen. Both keep each group apart."""
    require(_longest_background(takes) >= base.length / 4, _WHAT_TO_RECORD)
    takes, how = _grouped(with_clips_loose(takes, base.length), base.length, has_groups)
    rng = np.random.default_rng(0)
    logs = [take for take in takes if not take.is_loose]
    by_group: dict[int, list[Take]] = {}
    for take in takes:
        if take.is_loose:
            by_group.setdefault(take.group, []).append(take)
    joiner = Joiner(takes, base)
    streams = logs + [joiner.joined(clips, rng) for clips in by_group.values()]

    def at_another_pace(take: Take) -> Take:
        return take.with_samples(base.rounded(resampled(take.samples, 2 ** rng.uniform(-_PACE, _PACE))))

    copies = list(streams)
    for _ in range(_copies(streams) - 1):
        copies += map(at_another_pace, logs)
        for clips in by_group.values():
            joined = joiner.joined(list(map(at_another_pace, clips)), rng, is_varied=True)
            copies.append(_over_background(joined, clips, base, rng))
    windows, labels = _labelled_windows(copies, background, base, rng)

    places = np.zeros(len(windows), dtype=PLACE)
    places["group"] = np.array([take.group for take in copies])[windows.owners]
    places["recording"] = -1
    places["start"] = windows.starts
    places["end"] = windows.starts + windows.length
    classes = np.unique(labels).tolist()
    require(background in classes, _WHAT_TO_RECORD)
    lost = sorted({event.label for take in takes for event in take.events} - set(classes), key=str)
    require(not lost, f"no event of {listing(lost)} lies in the middle of a window of {base.length}; shorten `window`")
    # The real counts are chosen after training, and these take as much room in C as any.
    trigger = Trigger(classes.index(background), run=3, hold=100, quiet=50)
    return Examples(
        replace(base, trigger=trigger), recordings, windows, labels, places, how, np.ones(len(labels)), streams
    )


def _over_background(stream: Take, clips: list[Take], base: Window, rng: np.random.Generator) -> Take:
    """Lay some background over half of the stream's events, since a word is spoken over the noise, not between it."""
    noises = [np.nan_to_num(take.samples - take.samples.mean(axis=0)) for take in clips if not take.events]
    if not (noises and stream.events):
        return stream
    samples = stream.samples.copy()
    cuts = [(first.end + second.start) // 2 for first, second in pairwise(stream.events)]
    for event, (start, end) in zip(stream.events, pairwise([0, *cuts, len(samples)]), strict=True):
        if rng.random() < 0.5:
            noise = noises[rng.integers(len(noises))]
            noise = np.pad(noise[rng.integers(1 + len(noise) // 2) :], ((0, end - start), (0, 0)), "symmetric")
            noise = noise[: end - start]
            allowed = _LOUDEST_NOISE * np.nan_to_num(samples[event.start : event.end].std(axis=0))
            gain = min(1, np.linalg.norm(allowed) / (np.linalg.norm(noise.std(axis=0)) + 1e-300))
            samples[start:end] += rng.uniform(0, gain) * noise
    return stream.with_samples(base.rounded(samples))


def _longest_background(takes: list[Take]) -> int:
    longest = 0
    for take in takes:
        edges = [0, *(edge for event in take.events for edge in event[:2]), len(take.samples)]
        longest = max(longest, int(np.diff(edges)[::2].max()))
    return longest


def _copies(streams: list[Take]) -> int:
    events = sum(len(take.events) for take in streams)
    values = sum(take.samples.size for take in streams)
    wanted = min(_MOST_COPIES, max(_FEWEST_COPIES, _AMPLE_EVENTS // events))
    return max(1, min(wanted, _MOST_VALUES // values))


def _grouped(takes: list[Take], length: int, has_groups: bool) -> tuple[list[Take], str]:
    """Return takes whose groups a split can keep apart without losing classes, and say what those groups are."""
    labels = np.array([str(event.label) for take in takes for event in take.events])
    groups = np.array([take.group for take in takes for _ in take.events])
    if has_groups and spares_classes(labels, groups):
        return takes, "by group"
    if has_groups:
        notify("most classes lie in a single group, so the accuracy on a new group cannot be estimated")
    takes = [take._replace(group=take.recording) for take in takes]
    if 2 * sum(len(take.events) for take in takes if take.is_loose) <= len(labels):
        recordings = np.array([take.group for take in takes for _ in take.events])
        if len(set(recordings)) >= 5 and spares_classes(labels, recordings):
            return takes, "by recording"
        pieces = [piece for take in takes for piece in _stretches(take, math.ceil(_GROUPS / len(takes)), length)]
        return [piece._replace(group=position) for position, piece in enumerate(pieces)], "by stretches of time"

    # Takes that were recorded one after another are alike, so they are dealt in runs.
    by_kind: dict[object, list[Take]] = {}
    background = sum(len(take.samples) for take in takes if not take.events)
    for take in takes:
        if take.events:
            by_kind.setdefault(take.events[0].label if take.is_loose else (), []).append(take)
        else:
            pieces = _stretches(take, round(2 * _GROUPS * len(take.samples) / background), length)
            by_kind.setdefault(None, []).extend(pieces)
    dealt = [
        take._replace(group=position * _GROUPS // len(kind))
        for kind in by_kind.values()
        for position, take in enumerate(kind)
    ]
    return dealt, "by recording"


def _stretches(take: Take, count: int, length: int) -> list[Take]:
    """Cut a take in about `count` pieces, midway between its events if it has some."""
    if take.events:
        gaps = [(first.end, second.start) for first, second in pairwise(take.events)]
        widths = sorted((end - start for start, end in gaps), reverse=True)
        narrowest = min([length / 2, *widths[:count][-1:]])
        places = [(start + end) // 2 for start, end in gaps if end - start >= narrowest]
        cuts = places[len(places) // count // 2 :: max(1, len(places) // count)]
    else:
        count = max(1, min(count, len(take.samples) // (2 * length)))
        cuts = [len(take.samples) * piece // count for piece in range(1, count)]
    return [take.part(start, end) for start, end in pairwise([0, *cuts, len(take.samples)])]


def _labelled_windows(
    takes: list[Take], background: Any, base: Window, rng: np.random.Generator
) -> tuple[Windows, Array]:
    """Return a sample of the windows that a stream meets, with their labels.

    A window has the class of an event that lies in its middle, or all around it. One that is a little off centre may be
    given either answer and is left out, and one further off is background.
    """
    windows = windows_of(takes, base)
    centres = windows.starts + base.length / 2
    distances = np.full(len(windows), np.inf)
    labels = np.full(len(windows), background, dtype=object)
    for take, edge in zip(takes, windows.recordings.edges, strict=False):
        for event in take.events:
            reach = max(0, event.end - event.start - base.length) / 2
            middle = edge + (event.start + event.end) / 2
            ends = np.clip([middle - reach - base.length, middle + reach + base.length], edge, edge + len(take.samples))
            near = slice(*np.searchsorted(centres, ends))
            own = np.maximum(0, np.abs(centres[near] - middle) - reach) / base.length
            labels[near] = np.where(own < distances[near], np.array(event.label, dtype=object), labels[near])
            distances[near] = np.minimum(own, distances[near])

    centred = max(_CENTRED, base.hop / base.length / 2)
    off_centre = centred + _OFF_CENTRE - _CENTRED
    labels[distances > centred] = background
    is_whole = windows.count(np.isnan(windows.recordings.samples).any(axis=1)) == 0
    kinds = (distances <= centred, (off_centre < distances) & (distances < 1), distances >= 1)
    rows = np.concatenate([rng.permutation(np.flatnonzero(kind & is_whole))[:_MOST_WINDOWS] for kind in kinds])
    require(len(rows), f"no recording holds a window of {base.length:,} samples that misses no value")
    rows.sort()
    return windows.take(rows), checked_labels(np.array(labels[rows].tolist()))
