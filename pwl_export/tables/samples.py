"""Telling the recordings, the channels and the clock in a table that has a row for each sample."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from pwl_export.errors import notify, require
from pwl_export.model import Frame
from pwl_export.model.cells import as_numbers, as_text, is_missing
from pwl_export.model.frame import Names, as_array, column_keys, listing
from pwl_export.model.limits import MAX_CHANNELS, Array
from pwl_export.model.window import Recordings
from pwl_export.tables import kinds
from pwl_export.tables.clocks import as_clock, jumps

_MARK_NAME = re.compile(
    r"(?i:(^|[\W_])(record(ing)?|subject|person|participant|user|take|session|trial|run|device|file|experiment)s?"
    r"[\W_]?(id|no|nr|num|number|name|index|idx|code)?$|(^|[\W_])(id|uid|uuid)$|^id[\W_]|^unnamed: \d+$)|[a-z]I[Dd]$"
)
_INTERLEAVED = 4  # samples in a usual run of one recording, below which several were logged at once


@dataclass(frozen=True)
class Samples:
    """`y` holds each sample's position in `classes`, or -1. `breaks` mark the samples after a break, by its cause."""

    recordings: Recordings
    classes: Array
    y: Array
    groups: Array | None
    breaks: dict[str, Array]


def in_recordings(ids: Array) -> tuple[Array, Array]:
    """The order that puts each recording's rows together, and the recordings' edges in that order.

    A recording ends where its id changes, so an id may come again. Only devices that log in turn are sorted apart.
    """
    _, first, codes = np.unique(_codes(ids), return_index=True, return_inverse=True)
    runs = np.diff(_edges(codes))
    is_interleaved = len(runs) > 2 * len(first) and np.median(runs) < _INTERLEAVED
    order = np.argsort(first[codes], kind="stable") if is_interleaved else np.arange(len(ids))
    return order, _edges(codes[order])


def as_labelled_samples(
    X: Any, y: Any, groups: Any, recording: str | None, channels: Collection[str] | None, length: int
) -> Samples:
    """`groups` has a value for each sample, or names a column. `length` is the window's."""
    if keys := column_keys(X):
        frame = Frame({name: X[key] for name, key in keys.items()})
    else:
        names = list(channels or (f"x{at}" for at in range(X.reshape(len(X), -1).shape[1])))
        require(len(names) == X.reshape(len(X), -1).shape[1], f"channels names {len(names)}, but X has shape {X.shape}")
        frame = Frame(dict(zip(names, X.reshape(len(X), -1).T, strict=True)))
    require(len(frame), "there are no samples to train on")
    marks = [_column(frame, name) for name in (recording, groups) if isinstance(name, str)]
    groups = frame[marks[-1]] if isinstance(groups, str) else None if groups is None else as_array(groups)
    for name, values in (("y", y), ("groups", groups)):
        require(
            values is None or len(values) == len(frame), f"{name} needs a value for each of the {len(frame):,} samples"
        )

    order, edges = in_recordings(frame[marks[0]] if recording else np.zeros(len(frame)))
    frame, groups = frame.take(order), None if groups is None else _codes(groups)[order]
    edges = edges if groups is None else np.union1d(edges, _edges(groups))
    chosen = [_column(frame, name) for name in ([channels] if isinstance(channels, str) else channels or ())]
    require(not set(chosen) & set(marks), f"{listing(marks)} cannot be a channel, since it tells recordings apart")
    columns, breaks = _channels(frame, [name for name in frame.columns if name not in marks], chosen, edges, length)
    # A column that marks recordings parts them even if the user did not name it.
    edges = np.union1d(edges, np.flatnonzero(breaks.pop("", [])))
    classes, codes = _labels(as_array(y)[order])
    samples = np.column_stack(list(columns.values()))
    return Samples(Recordings(list(columns), samples, edges.astype(np.int64)), classes, codes, groups, breaks)


def _channels(
    frame: Frame, names: list[str], chosen: list[str], edges: Array, length: int
) -> tuple[dict[str, Array], dict[str, Array]]:
    columns, left_out, breaks = {}, [], dict[str, Array]()
    for name in names:
        values = frame[name]
        if name in chosen:
            columns[name] = as_numbers(values, name)
            continue
        if (clock := as_clock(name, values, edges)) is not None:
            why = "it is a clock or a counter"
            breaks.setdefault(f"spanning a jump in {name!r}", jumps(clock))
        elif _marks_recordings(name, runs := _edges(_codes(values)), edges, length):
            why = "it marks recordings or subjects" if len(runs) > 2 else "it is constant"
            if is_named_as_mark(name):
                breaks[""] = breaks.get("", False) | np.isin(np.arange(len(frame)), runs)
        elif values.dtype == object and not kinds.are_numbers(values):
            why = "it holds text"
        else:
            if not chosen:
                columns[name] = as_numbers(values, name)
            continue
        left_out.append(f"{name!r} ({why})")
    said = f"left out {', '.join(left_out)}" * bool(left_out and not chosen)
    require(columns, "no column is a channel" + f"; {said}" * bool(said))
    require(len(columns) <= MAX_CHANNELS, f"there are {len(columns):,} channels, and the limit is {MAX_CHANNELS}")
    if said:
        notify(f"{said}; to keep one, list every channel in --features")
    return columns, breaks


def is_named_as_mark(name: str) -> bool:
    return bool(_MARK_NAME.search(name))


def _marks_recordings(name: str, runs: Array, edges: Array, window: int) -> bool:
    """Whether a column of samples, whose values change at `runs`, stays put for too long to be a signal."""
    shortest = 2 if is_named_as_mark(name) else window
    return bool(np.isin(runs, edges).all() or np.median(np.diff(runs)) >= shortest)


def _column(frame: Frame, name: str) -> str:
    found = Names(frame.columns).find(name)
    require(found, f"there is no column {name!r}; the columns are {listing(frame.columns)}")
    return str(found)


def _codes(values: Array) -> Array:
    """A number for each distinct value."""
    if values.dtype != object:
        return np.asarray(np.unique(values, return_inverse=True)[1])
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(word, len(codes)) for word in as_text(values).tolist()], dtype=np.int64)


def _edges(codes: Array) -> Array:
    return np.asarray(np.r_[0, np.flatnonzero(codes[1:] != codes[:-1]) + 1, len(codes)])


def _labels(labels: Array) -> tuple[Array, Array]:
    _, firsts, codes = np.unique(_codes(labels), return_index=True, return_inverse=True)
    is_known = np.array([not is_missing(label) and label != "" for label in labels[firsts].tolist()])
    require(is_known.any(), "no sample has a label")
    known = labels[firsts[is_known]]
    return known if isinstance(known[0], str) else np.array(known.tolist()), np.where(
        is_known, is_known.cumsum() - 1, -1
    )[codes]
