"""Finding where a table that has a row for each sample breaks. Training and scoring both go by it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pwl_export.data.clocks import as_times, holds_numbers, is_clock, is_named_as_clock, jumps, words_of
from pwl_export.data.rates import Rate, rate_of_stamps
from pwl_export.data.usefulness import is_named_as_id
from pwl_export.model import Frame
from pwl_export.model.cells import as_text
from pwl_export.model.limits import Array
from pwl_export.model.window import Breaks

_MARK_NAME = re.compile(
    r"((.* )?(record(ing)?|take|subject|person|participant|patient|session|trial|device|file|experiment)"
    r"|(test )?run|user|machine|(sensor|node)(?= ?id))s? ?(id|no|nr|num|number|name|index|idx|code)?"
)
_INTERLEAVED = 4  # samples in a usual run of one recording, below which several were logged at once


def find_breaks(
    frame: Frame | dict[str, Array], rows: int, marks: list[str], clocks: list[str], others: list[str], length: int
) -> tuple[Breaks, Rate | None]:
    """Return the breaks at the `marks`, the `clocks` and any `others` that prove to be such, and the clocks' rate.

    `length` is that of a window.
    """
    recognised = [name for name in others if _is_mark(name, frame[name], length)]
    marks = [*marks, *sorted(recognised, key=lambda name: -len(edges_of(codes_of(frame[name]))))]
    order, edges = in_recordings([frame[name] for name in marks], rows)
    stamps = {}
    for name in [*clocks, *(name for name in others if name not in marks)]:
        times = as_times(name, frame[name][order])
        if name in clocks or is_clock(name, frame[name], times, edges):
            stamps[name] = times
    trends = [np.sign(np.delete(np.diff(times), edges[1:-1] - 1)).sum() for times in stamps.values()]
    if trends and min(trends) < 0 and max(trends) <= 0:  # the newest sample is listed first
        order, edges = order[::-1], len(order) - edges[::-1]
        stamps = {name: times[::-1] for name, times in stamps.items()}
    breaks = Breaks(order, edges, marks, {name: jumps(name, times, edges, length) for name, times in stamps.items()})

    names = [_name(frame, marks, row) for row in order[edges[:-1]]]
    rates = [rate_of_stamps(name, frame[name], times, edges, names) for name, times in stamps.items()]
    surest = min(filter(None, rates), key=lambda rate: bool(rate.guess), default=None)
    starts = breaks.all_edges[:-1]
    owners = np.searchsorted(edges, starts, side="right") - 1
    of_runs = [
        names[owner] + (f", from sample {start - edges[owner]}" if start > edges[owner] else "")
        for owner, start in zip(owners, starts, strict=True)
    ]
    return replace(breaks, names=tuple(of_runs)), surest


def may_break(name: str) -> bool:
    """Whether the name is that of a mark, an identifier or a clock."""
    return bool(_MARK_NAME.fullmatch(words_of(name))) or is_named_as_id(name) or is_named_as_clock(name)


def in_recordings(marks: Sequence[Array], rows: int) -> tuple[Array, Array]:
    """Return the order that puts each recording's rows together, and the recordings' edges in that order.

    A recording ends where a mark changes, so a name may come again. Only devices that log in turn are sorted apart.
    """
    ids = np.zeros(rows, dtype=np.int64)
    for values in marks:
        ids = codes_of(ids * rows + codes_of(values))
    firsts, runs = np.unique(ids, return_index=True)[1], np.diff(edges_of(ids))
    is_interleaved = len(runs) > 2 * len(firsts) and np.median(runs) < _INTERLEAVED
    order = np.argsort(firsts[ids], kind="stable") if is_interleaved else np.arange(rows)
    return order, edges_of(ids[order])


def codes_of(values: Array) -> Array:
    """Return a number from 0 for each distinct value."""
    if values.dtype != object:
        return np.asarray(np.unique(values, return_inverse=True)[1])
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(word, len(codes)) for word in as_text(values).tolist()], dtype=np.int64)


def edges_of(codes: Array) -> Array:
    """Return the edges of the runs of one value."""
    return np.asarray(np.r_[0, np.flatnonzero(codes[1:] != codes[:-1]) + 1, len(codes)])


def _name(frame: Frame | dict[str, Array], marks: list[str], row: int) -> str:
    """Return what a user would call the recording that starts at this row."""
    words = {mark: as_text(frame[mark][row : row + 1])[0] for mark in marks}
    named = [str(word) if mark == "file" else f"{mark} {word}" for mark, word in words.items()]
    return ", ".join(named) or "the recording"


def _is_mark(name: str, values: Array, length: int) -> bool:
    """Whether the column is named as a recording or a subject, and holds names that stay put or that take turns.

    Under any other name, it must hold text that gives each long run of samples a name of its own.
    """
    is_named = _MARK_NAME.fullmatch(words_of(name))
    if not (is_named or is_named_as_id(name)):
        return not holds_numbers(values) and _names_each_run(values, length) and not as_times(name, values).any()
    if values.dtype.kind == "f" and (np.modf(values)[0] > 0).any():
        return False
    codes = codes_of(values)
    usual_run = np.median(np.diff(edges_of(codes)))
    if is_named:
        return bool(usual_run >= 2 or (codes.max() + 1) * length <= len(codes))
    return bool(usual_run >= length)  # a packet's identifier changes sooner


def _names_each_run(values: Array, length: int) -> bool:
    codes = codes_of(values)
    runs = np.diff(edges_of(codes))
    return bool(1 < len(runs) == codes.max() + 1 and np.median(runs) >= length)
