"""From a caller's table of samples to labelled recordings: which of its columns are channels."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from pwl_export.data.breaks import codes_of, edges_of, find_breaks
from pwl_export.data.clocks import holds_numbers
from pwl_export.data.rates import Rate
from pwl_export.data.recordings import Samples
from pwl_export.data.usefulness import is_named_as_id
from pwl_export.errors import notify, require
from pwl_export.model import Frame
from pwl_export.model.cells import as_numbers
from pwl_export.model.frame import Names, as_array, column_keys, listing
from pwl_export.model.limits import MAX_CHANNELS, Array
from pwl_export.model.window import Breaks


def as_labelled_samples(
    X: Any, y: Any, groups: Any, recording: str | None, channels: Collection[str] | None, length: int
) -> tuple[Samples, Array | None, Rate | None]:
    """Return the samples, the group of each, and the rate of any time stamps.

    `groups` has a value for each sample, or names a column.
    """
    frame = _as_frame(X, channels)
    require(len(frame), "there are no samples to train on")
    marks = list(dict.fromkeys(_column(frame, name) for name in (recording, groups) if isinstance(name, str)))
    if isinstance(groups, str):
        groups = frame[marks[-1]]
    for name, values in (("y", y), ("groups", groups)):
        is_complete = values is None or len(values) == len(frame)
        require(is_complete, f"{name} needs a value for each of the {len(frame):,} samples")
    chosen = [_column(frame, name) for name in ([channels] if isinstance(channels, str) else channels or ())]
    require(not set(chosen) & set(marks), f"{listing(marks)} cannot be a channel, since it tells recordings apart")

    others = [name for name in frame.columns if name not in marks and name not in chosen]
    breaks, rate = find_breaks(frame, len(frame), marks, [], others, length)
    if groups is not None:
        groups = codes_of(as_array(groups))[breaks.order]
        finer = replace(breaks, edges=np.union1d(breaks.edges, edges_of(groups)))
        owners = np.searchsorted(breaks.all_edges, finer.all_edges[:-1], side="right") - 1
        breaks = replace(finer, names=tuple(breaks.names[owner] for owner in owners))
    names = [name for name in frame.columns if name in chosen] or _channels(frame, others, breaks)
    require(len(names) <= MAX_CHANNELS, f"there are {len(names):,} channels, and the limit is {MAX_CHANNELS}")
    values = np.column_stack([as_numbers(frame[name], name) for name in names])
    return Samples(breaks.recordings(names, values), as_array(y)[breaks.order], breaks), groups, rate


def _as_frame(X: Any, channels: Collection[str] | None) -> Frame:
    if keys := column_keys(X):
        return Frame({name: X[key] for name, key in keys.items()})
    columns = X.reshape(len(X), -1).T
    names = list(channels or (f"x{position}" for position in range(len(columns))))
    require(len(names) == len(columns), f"channels names {len(names)}, but X has shape {X.shape}")
    return Frame(dict(zip(names, columns, strict=True)))


def _channels(frame: Frame, names: list[str], breaks: Breaks) -> list[str]:
    reasons = {name: _reason_to_leave_out(name, frame[name], breaks) for name in names}
    channels = [name for name in names if not reasons[name]]
    left_out = ", ".join(f"{name!r} ({reason})" for name, reason in reasons.items() if reason)
    require(channels, f"no column is a channel; left out {left_out}" if left_out else "no column is a channel")
    if left_out:
        notify(f"left out {left_out}; to keep one, list every channel in `channels`")
    return channels


def _reason_to_leave_out(name: str, values: Array, breaks: Breaks) -> str | None:
    if name in breaks.marks:
        return "it marks recordings or subjects"
    if name in breaks.jumps:
        return "it is a clock or a counter"
    if not holds_numbers(values):
        return "it holds text, which must be coded as numbers to be a channel"
    numbers = as_numbers(values, name)
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if len(distinct) < 2:
        return "it is constant"
    if is_named_as_id(name) and len(distinct) == len(numbers) and not np.modf(distinct)[0].any():
        return "it is an identifier"
    return None


def _column(frame: Frame, name: str) -> str:
    spelling = Names(frame.columns).find(name)
    require(spelling, f"there is no column {name!r}; the columns are {listing(frame.columns)}")
    return str(spelling)
