"""Choosing the quantisers that keep a source's planes most faithful, and rounding the planes to them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from pwl_export.importing.curves import Ramp
from pwl_export.importing.effects import CategoryEffect, Effects, NumberEffect
from pwl_export.model import Column, Encoding, Frame, Grid, Label, Model, PlaneRule, Planes
from pwl_export.model.limits import MAX_EXPONENT, MAX_FEATURE, MAX_OFFSET, MAX_SUM, Array
from pwl_export.model.readers.grid import floor_scaled
from pwl_export.train.finish.quantise import Draft, round_draft
from pwl_export.train.prepare.scaling import Scaling

ROOM = round(0.45 * MAX_SUM)  # leaves the rest for rounding and a decision's offsets


def _planes_of(model: Model) -> Planes:
    assert isinstance(model.rule, PlaneRule)
    return model.rule.planes


def spanning(effect: NumberEffect, low: float, high: float, limit: int, most: int = MAX_EXPONENT) -> Column:
    """The finest quantiser, up to the exponent `most`, whose range holds `low`, `high` and the fill."""
    low, high = min(low, effect.fill), max(high, effect.fill)
    middle = (low + high) / 2
    reach = (high - low) / 2 or max(1, abs(middle))
    exponent = math.floor(min(math.log2((limit - 2) / reach), math.log2(MAX_OFFSET / (abs(middle) + reach)), most))
    exponent = max(-MAX_EXPONENT, exponent)
    offset = max(-MAX_OFFSET, min(MAX_OFFSET, round(math.ldexp(middle, exponent))))
    fill = math.floor(math.ldexp(effect.fill, exponent) + 1e-6) - offset  # it was measured, so may be a hair low
    return Column.number(effect.name, exponent, offset, max(-limit, min(limit, fill)))


def most_faithful(effects: Effects, rule: PlaneRule, classes: tuple[Label, ...], rows: Frame) -> Draft:
    """Finer features leave fewer bits for weights within 32-bit sums, so several balances are tried."""
    tried = []
    for limit in (MAX_FEATURE >> shift for shift in range(8)):
        draft = draft_on(_balanced(effects, limit), effects, rule, rows)
        model, scale = round_draft(draft, classes, 16, coarse_biases=False, most=ROOM)
        weights = draft.weights / draft.scaling.spread
        rounding = ((_planes_of(model).weights / scale[:, None] - weights) * draft.scaling.spread) ** 2
        flooring = weights**2 * _flooring_variance(draft.scaling.encoding, effects)
        tried.append((float(rounding.sum() + flooring.sum()), draft))
    least = min(error for error, _ in tried)
    return next(draft for error, draft in tried if error <= 2 * least)  # the widest range that costs little


def _balanced(effects: Effects, limit: int) -> Encoding:
    """A column of little influence gets fewer cells, and so larger and more exact weights."""
    numbers = [effect for effect in effects.columns if isinstance(effect, NumberEffect)]
    ranges = {}
    for number in numbers:
        low, high = float(number.values.min()), float(number.values.max())
        beyond = (high - low) * (effects.headroom - 1) / 2
        ranges[number.name] = low - beyond, high + beyond
    finest = {effect.name: spanning(effect, *ranges[effect.name], limit) for effect in numbers}
    per_cell = [math.ldexp(np.abs(effect.slopes).max(), -finest[effect.name].grid.exponent) for effect in numbers]
    shifts = [effect.shifts for effect in effects.columns if isinstance(effect, CategoryEffect)]
    per_cell += [np.abs(ramp.rise).max() / (2 * limit) for number in numbers for ramp in number.ramps]
    per_cell += [np.abs(one).max() / limit for one in shifts + [by for number in numbers for _, by in number.jumps]]

    def height(shifts: Array) -> int:
        return int(np.clip(4 * np.abs(shifts).max() / (max(per_cell) or 1), 1, limit))

    def taller(jump: Any, by: Array) -> Any:
        return jump.with_map(
            values=tuple(height(by) * value for value in jump.map.values), fill=height(by) * jump.map.fill
        )

    columns: list[Column] = []
    for effect in effects.columns:
        if isinstance(effect, CategoryEffect):
            columns.append(effect.column.with_map(height=height(effect.shifts)))
            continue
        if effect.slopes.any():
            wanted = math.ceil(math.log2(2 * np.abs(effect.slopes).max() / max(per_cell)))
            is_whole = (effect.values == np.floor(effect.values)).all() and effect.fill == round(effect.fill)
            column = spanning(effect, *ranges[effect.name], limit, max(0, wanted) if is_whole else wanted + 1)
        elif effect.span:  # nothing reads this grid, but probe rows and examples are taken from it
            column = spanning(effect, *effect.span, limit)
        else:  # a grid that nothing reads would only give away the column's median
            column = Column.number(effect.name)
        ramps = (_ramp(effect.name, ramp, limit) for ramp in effect.ramps)
        columns.append(replace(column, more=(*(taller(*jump) for jump in effect.jumps), *ramps)))
    return Encoding(tuple(columns), limit)


def _ramp(name: str, ramp: Ramp, limit: int) -> Column:
    """Return the reading that runs from `-limit` to `limit` along the ramp. The limit is a power of two, less one."""
    exponent = round(math.log2(2 * (limit + 1) / ramp.width))
    offset = round(math.ldexp(ramp.start + ramp.width / 2, exponent))
    return Column.number(f"{name} held to [{ramp.start:.7g}, {ramp.start + ramp.width:.7g}]", exponent, offset, -limit)


def _remainders(column: Column, values: Array) -> Array:
    """What flooring takes from each value, in cells."""
    return np.asarray(np.ldexp(values, column.grid.exponent) - floor_scaled(values, np.int64(column.grid.exponent)))


def _flooring_variance(encoding: Encoding, effects: Effects) -> Array:
    pairs = zip(encoding.readings, encoding.sources.tolist(), strict=True)
    numbers: Any = effects.columns
    variances = []
    for reading, at in pairs:
        if isinstance(reading.reader, Grid):
            values = numbers[at].values[:5_000]
            low, high = reading.grid.edge([-encoding.limit, encoding.limit])
            share = np.mean((values >= low) & (values <= high)) if numbers[at].span else 1
            variances.append(share * _remainders(reading, values).var())
        else:
            variances.append(0)
    return np.array(variances)


def draft_on(encoding: Encoding, effects: Effects, rule: PlaneRule, rows: Frame) -> Draft:
    weights, constants = [], effects.constants.copy()
    for at, (column, effect) in enumerate(zip(encoding.columns, effects.columns, strict=True)):
        if isinstance(effect, NumberEffect):
            at_zero = float(column.grid.edge(_remainders(column, effect.values[:5_000]).mean()))
            constants += effect.slopes * (at_zero - effects.base[column.name][0])
            weights.append(np.ldexp(effect.slopes, -column.grid.exponent))
            heights = encoding.feature_bounds[encoding.sources == at][1 : 1 + len(effect.jumps)]
            weights += [by / height for (_, by), height in zip(effect.jumps, heights, strict=True)]
            weights += [ramp.rise / (2 * encoding.limit) for ramp in effect.ramps]
            constants += sum(ramp.rise / 2 for ramp in effect.ramps)
        else:
            weights += list(effect.shifts / encoding.feature_bounds[encoding.sources == at][0])
    q, matrix = encoding.encode(encoding.numbers(rows)), np.array(weights).T
    scaling = Scaling(encoding, q.mean(axis=1), q.std(axis=1) + 1)
    return Draft(scaling, matrix * scaling.spread, constants + matrix @ scaling.centre, rule)
