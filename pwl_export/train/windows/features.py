"""Choosing a window's frames, families and channels: those that earn their bytes and instructions."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.model.window import Bands, Differences, Swing, Window
from pwl_export.model.window.hartley import LONGEST_PIECE
from pwl_export.model.window.sensors import sensors_among
from pwl_export.train.windows.judge import Judge, error_of_sum
from pwl_export.train.windows.levels import room_for_offsets
from pwl_export.train.windows.measures import PRICE, Measures

Pair = tuple[str, int]  # a family's kind and a channel

_MOST_PAIRS, _MOST_FEATURES = 30, 1_200
_FRAMES = (1, 2, 4, 8, 16)
_USUAL_FRAME, _SHORTEST_FRAME = 32, 6  # samples at least; the shorter is for events, and for a few frames
_LAGS = (1, 2, 4, 8, 16)


class Choice(NamedTuple):
    """`room` has the offset with which to train each channel, in counts, and is NaN if its level is to be hidden."""

    window: Window
    room: Array


class FeatureSearch:
    """It sees only these `rows` of the measured windows, whose classes, weights and places are given."""

    def __init__(self, measures: Measures, rows: Array, y: Array, weights: Array, places: Array) -> None:
        self._measures = measures
        self._base = measures.base
        self._excess = measures.excess
        self._own_rows = rows
        self._y = np.unique(y[rows], return_inverse=True)[1]
        self._judge = Judge(self._y, weights[rows], places[rows])
        self._room = measures.usual_offsets
        self._errors = cache(lambda window: self._judge.errors(self._rows(window)))
        self._strength = cache(self._measure_strength)
        self._layouts = {frames: layout for frames in _FRAMES if (layout := self._layout(frames, 8, True))}

    def choices(self, most_channels: int | None) -> Iterator[Choice]:
        """Yield the best window and then ever smaller ones, since the real model may need more room than a stand-in.

        The last few do not depend on the limits, so a limit that one of them is said to need does work.
        """
        layouts = list(self._layouts.values())
        smallest = {layout: self._single_parts(layout) for layout in layouts}
        possible = [layout for layout in layouts if not all(map(self._excess, smallest[layout]))]
        if possible:
            window = self._best(possible, most_channels)
            while not self._excess(window):
                yield Choice(window, self._room)
                if len(window.parts) == 1:
                    break
                window = self._kept(window, self._ranked(window)[: 3 * len(window.parts) // 4])
        else:
            self._settle_levels(layouts[0])
        for layout in layouts:
            yield from (Choice(window, self._room) for window in smallest[layout])

    def _single_parts(self, layout: Window) -> list[Window]:
        """Return, for each family, a window with only its strongest channel."""
        return [self._kept(layout, self._ranked(layout, family.kind)[:1]) for family in layout.families]

    def _best(self, possible: list[Window], most_channels: int | None) -> Window:
        """Choose the layout, and then drop what it can do without."""
        if self._base.trigger:  # frames tell where in the window an event lies
            in_order = [layout for layout in possible if layout.frames >= 4]
        else:
            in_order = [layout for layout in possible if layout.frames == 1 or self._order_matters(layout)]
        layout = self._cheapest_that_keeps_up(in_order or possible)
        frames = layout.frames
        self._settle_levels(layout)
        shapes = (self._layout(frames, count, is_warped) for count in (8, 16) for is_warped in (True, False))
        window = self._cheapest_that_keeps_up(list(filter(None, shapes)))
        starts = [window]
        if self._excess(window) and len(window.families) > 1:
            # One part at a time, the dearest family's last part may stay at the cost of many cheap ones.
            starts.append(replace(window, families=window.families[:-1]))
        return min((self._fully_pruned(start, most_channels or math.inf) for start in starts), key=self._cost)

    def _fully_pruned(self, window: Window, most_channels: float) -> Window:
        while len(window.parts) > 1 and (smaller := self._pruned(window, most_channels)):
            window = smaller
        return window

    def _settle_levels(self, layout: Window) -> None:
        """Decide which levels the model may see. From here on, features are judged as it will see them."""
        pairs = self._ranked(layout)[:_MOST_PAIRS]
        levels = [(Swing.kind, channel) for channel in range(min(len(layout.channels), _MOST_PAIRS))]
        window = self._kept(self._layouts[layout.frames], [*pairs, *levels])

        @cache
        def errors(room: bytes) -> Array:
            return self._judge.errors(np.hstack(self._parts_rows(window, np.frombuffer(room))))

        usual = self._measures.usual_offsets
        self._room = room_for_offsets(lambda room: errors(room.tobytes()), usual, sensors_among(layout.names))
        self._errors.cache_clear()
        self._strength.cache_clear()

    def _layout(self, frames: int, count: int, is_warped: bool) -> Window | None:
        """Put every family on every channel. Warped bands are narrow at low frequencies, as hearing's are."""
        frame = self._base.length // frames
        channels = tuple(range(len(self._base.channels)))
        shortest = _SHORTEST_FRAME if self._base.trigger or frames <= 4 else _USUAL_FRAME
        if frames > 1 and (frame < shortest or frames * len(channels) * (count + 9) > _MOST_FEATURES):
            return None
        families = [Swing(channels), Differences(channels, tuple(lag for lag in _LAGS if 2 * lag <= frame))]
        if frame >= 16:
            bands = Bands(channels, frame // math.ceil(frame / (LONGEST_PIECE >> (frames > 1))), ())
            top = bands.hartley.size // 2
            ends = np.linspace(0, top, count + 1)
            if is_warped:
                ends = np.geomspace(top / 10, top * 1.1, count + 1) - top / 10
            families.append(replace(bands, ends=tuple(sorted({max(1, round(end)) for end in ends[1:]}))))
        return replace(self._base, families=tuple(families), frames=frames)

    def _order_matters(self, layout: Window) -> bool:
        """Return whether shuffling each window's frames surely does harm. In a steady signal, they only add noise."""
        window = self._kept(layout, self._ranked(layout)[:_MOST_PAIRS])
        order = np.random.default_rng(0).random((len(self._y), window.frames, 1)).argsort(axis=1)
        framed = (rows.reshape(len(rows), window.frames, -1) for rows in self._parts_rows(window, self._room))
        shuffled = np.hstack([np.take_along_axis(rows, order, axis=1).reshape(len(rows), -1) for rows in framed])
        harm = self._judge.errors(shuffled) - self._errors(window)
        return bool(harm.sum() > PRICE + 2 * error_of_sum(harm))

    def _pruned(self, window: Window, most_channels: float) -> Window | None:
        """Drop a family or a channel, if that surely pays. Single parts go only when the limits call for it.

        Held-out windows come from a few people or runs, and finer choices would only follow their quirks.
        """
        pairs = _pairs(window)
        now = self._cost(window)
        by_family = _grouped(pairs, lambda pair: pair[0])
        by_channel = _grouped(pairs, lambda pair: pair[1])

        def without(lost: list[Pair]) -> Window:
            return self._kept(window, [pair for pair in pairs if pair not in lost])

        if len(by_channel) > most_channels:
            return min(map(without, by_channel), key=self._cost)
        cuts = [lost for lost in by_family + by_channel if len(lost) < len(pairs)]
        cuts.sort(key=lambda lost: self._cost(without(lost)))
        for smaller in map(without, cuts):
            if self._cost(smaller) + self._standard_error(smaller, window) < now:
                return smaller
        excess = self._excess(window)
        if not excess:
            return None

        def cost_for_relief(lost: list[Pair]) -> float:
            relief = excess - self._excess(without(lost))
            return (self._cost(without(lost)) - now + 1e-4) / max(relief, 1e-9)

        return without(min(cuts + [[pair] for pair in pairs], key=cost_for_relief))

    def _cheapest_that_keeps_up(self, layouts: list[Window]) -> Window:
        windows = [self._kept(layout, self._ranked(layout)[:_MOST_PAIRS]) for layout in layouts]
        best = min(windows, key=self._cost)

        def keeps_up(window: Window) -> bool:
            return self._cost(window) - self._cost(best) <= self._standard_error(window, best)

        return min(filter(keeps_up, windows), key=self._measures.price)

    def _standard_error(self, window: Window, other: Window) -> float:
        """Return the standard error of the difference between two windows' errors."""
        return error_of_sum(self._errors(window) - self._errors(other))

    def _ranked(self, window: Window, kind: str | None = None) -> list[Pair]:
        """Return the window's parts, or those of one kind, from the strongest down."""
        pairs = [pair for pair in _pairs(window) if kind in (None, pair[0])]
        return sorted(pairs, key=lambda pair: self._strength(self._kept(window, [pair])), reverse=True)

    def _measure_strength(self, window: Window) -> float:
        """Return how far the best of the window's features tells the classes apart alone."""
        rows = self._rows(window)
        means = np.array([rows[self._y == c].mean(axis=0) for c in range(self._y.max() + 1)])
        return float((means[self._y].var(axis=0) / (rows.var(axis=0) + 1e-9)).max())

    @staticmethod
    def _kept(window: Window, pairs: list[Pair]) -> Window:
        families = []
        for family in window.families:
            if channels := tuple(channel for channel in family.channels if (family.kind, channel) in pairs):
                families.append(replace(family, channels=channels))
        return replace(window, families=tuple(families))

    def _rows(self, window: Window) -> Array:
        return np.hstack(self._parts_rows(window, self._room))

    def _parts_rows(self, window: Window, room: Array) -> list[Array]:
        return [features[self._own_rows] for features in self._measures.by_part(window, room)]

    def _cost(self, window: Window) -> float:
        return float(self._errors(window).sum()) + self._measures.price(window)


def _pairs(window: Window) -> list[Pair]:
    return [(part.family.kind, part.channel) for part in window.parts]


def _grouped(pairs: list[Pair], key: Callable[[Pair], object]) -> list[list[Pair]]:
    return [[pair for pair in pairs if key(pair) == value] for value in dict.fromkeys(map(key, pairs))]
