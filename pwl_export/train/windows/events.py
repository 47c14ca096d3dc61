"""From clips of events, or logs in which they are marked, to streams and the windows to train on."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from pwl_export.data.labels import label_value
from pwl_export.data.recordings import is_usual_background
from pwl_export.errors import require
from pwl_export.evaluation.takes import Take, windows_of, with_clips_loose
from pwl_export.model.cells import is_missing
from pwl_export.model.frame import counted, listing
from pwl_export.model.labels import find_label
from pwl_export.model.limits import MAX_SAMPLES, Array
from pwl_export.model.window import Recordings, Trigger, Window, Windows
from pwl_export.train.prepare.inputs import checked_labels
from pwl_export.train.prepare.splits import PLACE
from pwl_export.train.windows.copies import streams_and_copies
from pwl_export.train.windows.examples import Examples
from pwl_export.train.windows.grouping import grouped

_HOPS = 16  # to a window
_CONTEXT = 1.2  # times an event's length, so that a window sees a little of what comes before and after it
_FEWEST_EVENTS = 3  # of a class
_CENTRED, _OFF_CENTRE = 0.2, 0.4  # of a window, between its centre and an event's
_MOST_WINDOWS = 4_000  # of events, of the background beside them, and of the other background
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
    takes, how = grouped(with_clips_loose(takes, base.length), base.length, has_groups)
    rng = np.random.default_rng(0)
    streams, copies = streams_and_copies(takes, base, rng)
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


def _longest_background(takes: list[Take]) -> int:
    longest = 0
    for take in takes:
        edges = [0, *(edge for event in take.events for edge in event[:2]), len(take.samples)]
        longest = max(longest, int(np.diff(edges)[::2].max()))
    return longest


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
