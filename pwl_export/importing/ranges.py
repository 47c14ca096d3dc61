"""The ranges within which a model follows its source. A row that lies beyond them gets no class."""

import math
from collections.abc import Mapping
from dataclasses import replace

from pwl_export.importing.effects import CategoryEffect, Effects
from pwl_export.model import Encoding, Familiar, Model
from pwl_export.model.familiar import range_of_levels

Ranges = Mapping[int, tuple[float, float]]


def grid_ranges(encoding: Encoding, effects: Effects) -> Ranges:
    """Return the range within which each column is not clamped, or within which its effect is known."""
    ranges: dict[int, tuple[float, float]] = {}
    for at, (column, effect) in enumerate(zip(encoding.columns, effects.columns, strict=True)):
        if isinstance(effect, CategoryEffect):
            ranges |= {at: range_of_levels(column)} if effect.is_closed else {}
        elif effect.span:
            ranges[at] = effect.span
        elif effect.slopes.any():
            low = float(column.grid.edge(-encoding.limit))
            high = float(column.grid.edge(encoding.limit))
            ranges[at] = _rounded_inwards(low, high)
    return ranges


def within(model: Model, ranges: Ranges) -> Model:
    """Return the model that gives no class beyond the ranges."""
    columns = tuple(at for at in model.used_columns if at in ranges)
    if not columns:
        return model
    low = tuple(ranges[at][0] for at in columns)
    high = tuple(ranges[at][1] for at in columns)
    return replace(model, familiar=Familiar(columns, low, high))


def _rounded_inwards(low: float, high: float) -> tuple[float, float]:
    """People read these ends, in `explain` and in SQL, so they get few digits."""
    places = 2 - math.floor(math.log10(high - low))
    step = 10.0**-places
    return round(math.ceil(low / step) * step, places), round(math.floor(high / step) * step, places)
