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

PRICE = 0.015  # the error that doubling the instructions, or the bytes, must save


class Measures:
    """`base` has the channels and the length, and `budget_of` gives the limits for a model behind a given window."""

    def __init__(self, base: Window, windows: Windows, classes: int, budget_of: Callable[[Window], Budget]) -> None:
        self.base = base
        self._windows = windows
        self._classes = classes
        self._measured = cache(self._measure)
        self.price = cache(self._price)
        self.excess = cache(lambda window: budget_of(window).excess(self._stand_in(window)))

    def by_part(self, window: Window) -> list[Array]:
        """Return the features of each of the window's parts, with a row for each window."""
        return [self._measured(replace(part.family, channels=(part.channel,)), window.frames) for part in window.parts]

    def _measure(self, family: Family, frames: int) -> Array:
        return features_of(replace(self.base, families=(family,), frames=frames), self._windows)

    def _price(self, window: Window) -> float:
        model = replace(self._stand_in(window), window=window)
        return PRICE * math.log2(instructions(model) * flash_bytes(model)) / 2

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
