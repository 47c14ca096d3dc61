"""From labelled recordings to windows to train on, and which of them must stay together in a split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pwl_export.data.breaks import codes_of
from pwl_export.data.recordings import Samples
from pwl_export.errors import notify, require
from pwl_export.evaluation.takes import Take
from pwl_export.model.cells import is_missing
from pwl_export.model.frame import counted, listing
from pwl_export.model.limits import Array
from pwl_export.model.window import Recordings, Window, Windows
from pwl_export.train.prepare.splits import PLACE

_LEAST_SHARE = 0.75  # of a window's samples that must carry its label
_FEWEST_STRETCHES, _MOST_STRETCHES = 5, 40  # that a class's windows are cut into
_AMPLE = 8  # times the windows that overlap a border


@dataclass(frozen=True)
class Examples:
    """`groups` holds each window's `PLACE`. A split keeps each group on one side, and `how` says what those are.

    `base` is the window before any features are chosen. For events, `streams` are the takes that choose a trigger.
    """

    base: Window
    recordings: Recordings  # as the user gave them
    windows: Windows
    labels: Array
    groups: Array
    how: str
    weights: Array
    streams: Sequence[Take] = ()


def labelled_windows(samples: Samples, length: int, hop: int) -> tuple[Windows, Array]:
    """Return the windows that have a label and no missing value, and their labels. It says what it leaves out."""
    recordings = samples.recordings
    samples.breaks.announce(length)
    windows = recordings.windows(length, hop)
    longest = np.diff(recordings.edges).max()
    require(len(windows), f"no recording holds a window of {length:,} samples; the longest has {longest:,}")
    classes, y = _classes(samples.labels)
    counts = np.array([windows.count(y == position) for position in range(len(classes))])
    has_no_value = np.isnan(recordings.samples)
    incomplete = [recordings.channels[channel] for channel in np.flatnonzero(has_no_value.any(axis=0))]
    reasons = {
        "having no label": counts.sum(axis=0) < _LEAST_SHARE * length,
        "mixing labels": counts.max(axis=0) < _LEAST_SHARE * length,
        f"having a missing value in {listing(incomplete)}": windows.count(has_no_value.any(axis=1)) > 0,
    }
    kept = np.ones(len(windows), dtype=bool)
    left_out = []
    for reason, applies in reasons.items():
        if count := (kept & applies).sum():
            left_out.append(f"{count:,} for {reason}")
        kept &= ~applies
    cure = "; fill a slower channel with its latest reading, or leave it out of `channels`" if incomplete else ""
    require(kept.any(), f"every one of the {counted(len(windows), 'window')} was left out: {', '.join(left_out)}{cure}")
    if left_out:
        notify(f"of the {counted(len(windows), 'window')}, left out {', '.join(left_out)}")
    commonest = counts.argmax(axis=0)[kept]
    if lost := np.delete(classes, commonest).tolist():
        notify(f"no window is left of {listing(lost)}; a shorter window may fit within those samples")
    return windows.take(kept), classes[commonest]


def examples(
    base: Window,
    windows: Windows,
    labels: Array,
    starts: Array,
    groups: Array | None,
    recordings: Array | None,
    weights: Array,
) -> Examples:
    """Split by group, else by recording, else by stretches of time, passing over a way that takes classes away.

    Windows share samples where their `starts` lie less than a window apart.
    """
    places = np.zeros(len(windows), dtype=PLACE)
    places["start"] = starts
    places["end"] = starts + windows.length
    places["recording"] = -1 if recordings is None else recordings
    for how, ids in {"group": groups, "recording": recordings}.items():
        if ids is None:
            continue
        places["group"] = codes_of(ids) if how == "group" else ids
        if spares_classes(labels, places["group"]):
            return Examples(base, windows.recordings, windows, labels, places, f"by {how}", weights)
        if how == "group" or len(np.unique(ids)) > 1:
            notify(f"most classes lie in a single {how}, so the accuracy on a new {how} cannot be estimated")
    places["group"] = stretches(places, labels)
    return Examples(base, windows.recordings, windows, labels, places, "by stretches of time", weights)


def stretches(places: Array, labels: Array) -> Array:
    """Return the stretch of time of each window. Each class has stretches of its own, unless the classes mingle."""
    order = np.argsort(places["start"], kind="stable")
    overlapped = np.searchsorted(places["start"][order], places["end"][order]) - np.arange(len(order)) - 1
    # A fold cannot train on the windows that overlap its borders, so a stretch is several times that long if it can be.
    ample = _AMPLE * np.median(overlapped)
    y = np.unique(labels[order], return_inverse=True)[1]
    if np.sum((y[1:] != y[:-1]) * overlapped[:-1]) * _AMPLE > len(y):
        y = np.zeros_like(y)
    sizes = np.bincount(y)
    ids = np.empty(len(y), dtype=np.int64)
    lengths = np.clip(ample, sizes / _MOST_STRETCHES, sizes / _FEWEST_STRETCHES)
    for position, length in enumerate(np.maximum(1, lengths)):
        ids[order[y == position]] = np.arange(sizes[position]) // length * len(sizes) + position
    return ids


def seen_and_unseen(places: Array, labels: Array) -> Array:
    """Regroup by stretches, but every second recording stays whole, with those that have its rank in the other classes.

    With few recordings, each is a condition of its own. To hold out whole ones favours models too simple for the
    conditions that the final model will have seen, and to hold out stretches favours those that learn them by heart.
    """
    ranks = np.empty(len(places), dtype=np.int64)
    for label in np.unique(labels):
        ranks[labels == label] = codes_of(places["recording"][labels == label])
    regrouped = places.copy()
    regrouped["group"] = np.where(ranks % 2, -ranks, stretches(places, labels))
    return regrouped


def spares_classes(labels: Array, ids: Array) -> bool:
    """Return whether most classes lie in several of these groups, so that holding one out does not take them away."""
    return bool(np.mean([len(np.unique(ids[labels == label])) > 1 for label in np.unique(labels)]) > 0.5)


def _classes(labels: Array) -> tuple[Array, Array]:
    """Return the classes, and each label's position among them, which is -1 for a missing label."""
    _, firsts, codes = np.unique(codes_of(labels), return_index=True, return_inverse=True)
    is_known = np.array([not is_missing(label) for label in labels[firsts].tolist()])
    require(is_known.any(), "no sample has a label")
    known = labels[firsts[is_known]]
    classes = known if isinstance(known[0], str) else np.array(known.tolist())
    return classes, np.where(is_known, is_known.cumsum() - 1, -1)[codes]
