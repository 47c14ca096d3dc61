"""The features of some windows and what they cost, each worked out once for all the searches among them."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from pwl_export.export.c.size import flash_bytes, instructions
from pwl_export.model import Column, Encoding, Model, Planes, Regions
from pwl_export.model.limits import Array
from pwl_export.model.window import Family, Window, Windows
from pwl_export.train.search.budget import Budget
from pwl_export.train.windows.variation import Variation, shifted

PRICE = 0.015  # the error that doubling the instructions, or the bytes, must save
# Most windows of events are background, so a small error in windows is a large one in events.
_PRICE_FOR_EVENTS = PRICE / 4


class Measures:
    """`base` has the channels and the length, and `budget_of` gives the limits for a model behind a given window.

    `usual_offsets` has the counts by which each channel's level differs from one session to the next.
    """

    def __init__(
        self, base: Window, windows: Windows, usual_offsets: Array, classes: int, budget_of: Callable[[Window], Budget]
    ) -> None:
        self.base = base
        self.usual_offsets = usual_offsets
        self._unit_offsets = Variation.drawn(len(windows), len(base.channels)).offsets
        self._windows = windows
        self._classes = classes
        self._measured = cache(self._measure)
        self.price = cache(self._price)
        self.excess = cache(lambda window: budget_of(window).excess(self._stand_in(window)))

    def by_part(self, window: Window, room: Array) -> list[Array]:
        """Return the features of each part, with a row for each window. `room` is as `Variation.applied` takes it."""
        parts = []
        for part in window.parts:
            family = replace(part.family, channels=(part.channel,))
            features = self._measured(family, window.frames)
            if family.positions:
                alone = replace(window, families=(family,))
                features = shifted(alone, features, self._unit_offsets * room)
                features = features[:, ~np.isnan(features[0])]
            parts.append(features)
        return parts

    def _measure(self, family: Family, frames: int) -> Array:
        return features_of(replace(self.base, families=(family,), frames=frames), self._windows)

    def _price(self, window: Window) -> float:
        model = replace(self._stand_in(window), window=window)
        price = _PRICE_FOR_EVENTS if window.trigger else PRICE
        return price * math.log2(instructions(model) * flash_bytes(model)) / 2

    def _stand_in(self, window: Window) -> Model:
        """Return the least that a useful model behind the window would be: a 4-bit plane for each class."""
        rng = np.random.default_rng(0)
        names = window.feature_names
        exponents, offsets = rng.integers(1, 9, (len(names), 2)).T
        columns = map(Column.number, names, exponents.tolist(), (64 * offsets).tolist())
        planes = Planes(rng.integers(1, 8, (self._classes, len(names))), rng.integers(-999, 999, self._classes))
        rule = Regions.argmax(np.arange(self._classes), planes)
        return Model(Encoding(tuple(columns), 8191, "reject"), rule, tuple(range(self._classes)))


def features_of(window: Window, windows: Windows) -> Array:
    return np.vstack(list(window.chunks(windows, [])))
