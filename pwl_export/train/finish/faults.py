"""Choosing the features of a window that give away a sensor that is dead, stuck or at its rail."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.model.window import Swing, Window
from pwl_export.model.window.families import LOG_STEPS, antilogarithm
from pwl_export.model.window.window import HIGHEST_COUNT, LOWEST_COUNT, Part

_FAINTER = 5 * LOG_STEPS  # a signal 32 times fainter than any in training is flat, though its last bits may flicker
_LOUDER = 3 * LOG_STEPS  # and one 8 times louder than any is taken to swing between its rails
_RAILS = np.array([0, *(-(2**bits) for bits in range(9, 15)), *(2**bits - 1 for bits in range(9, 15))])
_CLEAR = 0.1  # of a channel's span, by which its samples must stay off one of those for it to count as a rail


class Guard(NamedTuple):
    """A range of one feature that a faulty channel falls outside. One guard is enough for a channel."""

    low: float
    high: float


def fault_guards(window: Window, rows: Array) -> dict[int, Guard]:
    """Return the guards on offer, by column. Every training row lies inside all of them.

    A channel that always moved in training must keep moving, though not wildly more. One that was sometimes flat must
    stay off its rails.
    """
    guards = {}
    resting = _resting_channels(window, rows)
    for part in window.parts:
        if part.channel not in resting:
            column, faintest = _surest_strength(window, part, rows)
            if faintest > 0:
                guards[column] = Guard(max(0.0, faintest - _FAINTER), float(rows[:, column].max() + _LOUDER))
        elif isinstance(part.family, Swing):
            guard = _between_rails(rows[:, _columns(window, part)])
            if guard.low >= LOWEST_COUNT or guard.high < HIGHEST_COUNT:
                guards[part.place] = guard
    return guards


def one_for_each_channel(window: Window, columns: Iterable[int]) -> dict[int, int]:
    """Return the first of these columns that measures each channel, by channel."""
    chosen: dict[int, int] = {}
    for column in columns:
        [part] = window.parts_giving([column])
        chosen.setdefault(part.channel, column)
    return chosen


def guardable(window: Window, rows: Array) -> Window:
    """Add the swing of each channel that was sometimes flat, since only its mean tells its rest from its rail."""
    resting = _resting_channels(window, rows)
    measured = {part.channel for part in window.parts if isinstance(part.family, Swing)}
    if resting <= measured:
        return window
    others = [family for family in window.families if not isinstance(family, Swing)]
    return replace(window, families=(Swing(tuple(sorted(resting | measured))), *others))


def _resting_channels(window: Window, rows: Array) -> set[int]:
    """Return the channels that have no strength that was above 0 in every row."""
    moving = {part.channel for part in window.parts if _surest_strength(window, part, rows)[1] > 0}
    return {part.channel for part in window.parts} - moving


def _surest_strength(window: Window, part: Part, rows: Array) -> tuple[int, float]:
    """Return the column of the part's strength that stays furthest above 0, and its lowest value."""
    strengths = _columns(window, part)[:, part.family.positions :].ravel()
    lowest = rows[:, strengths].min(axis=0)
    return int(strengths[lowest.argmax()]), float(lowest.max())


def _between_rails(levels: Array) -> Guard:
    """Return a range for the first frame's mean. `levels` has shape (windows, frames, features)."""
    means = levels[:, 0, 0]
    lows = levels[..., 0] - antilogarithm(levels[..., 1])
    highs = levels[..., 0] + antilogarithm(levels[..., 2])
    low, high = LOWEST_COUNT, HIGHEST_COUNT - 1
    lowest = lows.min()
    highest = highs.max()
    span = highest - lowest
    # A sensor of fewer bits has nearer rails. A channel that only drifts, as a temperature does, may drift further.
    if 2 * (highs - lows).max() > span:
        low = max(low, lowest - span - 1, *_RAILS[lowest - _CLEAR * span > _RAILS])
        high = min(high, highest + span, *_RAILS[highest + _CLEAR * span < _RAILS] - 1)
    elif lowest > span:  # it is far from 0, which a dead sensor gives
        low = 0
    elif highest < -span:
        high = -1
    return Guard(float(min(low, means.min() - 1)), float(max(high, means.max())))


def _columns(window: Window, part: Part) -> Array:
    """Return the part's columns, in an array of shape (frames, features)."""
    firsts = part.place + window.width * np.arange(window.frames)
    return np.add.outer(firsts, np.arange(len(part.family.names)))
