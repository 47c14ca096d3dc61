"""Dividing the takes of events into groups, of which each fold holds some out."""

import math
from itertools import pairwise

import numpy as np

from pwl_export.errors import notify
from pwl_export.evaluation.takes import Take
from pwl_export.train.windows.examples import spares_classes

_GROUPS = 20  # into which clips or stretches of a log are dealt


def grouped(takes: list[Take], length: int, has_groups: bool) -> tuple[list[Take], str]:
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
