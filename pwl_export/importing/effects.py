"""The planes of a source in terms of its raw columns.

The steps before planes are additive over the columns. So changing one column at a time, in a row that is run through
the real pipeline, reveals the whole of it.
"""

from dataclasses import dataclass, replace

import numpy as np

from pwl_export.importing.pipeline import FittedPipeline
from pwl_export.model import Column, Cuts, Frame, Lookup
from pwl_export.model.labels import spare_label
from pwl_export.model.limits import Array


@dataclass(frozen=True)
class NumberEffect:
    name: str
    slopes: Array  # (planes,), for each unit of the column
    fill: float
    values: Array  # the finite ones in X
    jumps: tuple[tuple[Column, Array], ...] = ()  # further readings that are 0 or 1, each with what it adds


@dataclass(frozen=True)
class CategoryEffect:
    column: Column
    shifts: Array  # (levels, planes), relative to an unseen category


@dataclass(frozen=True)
class Effects:
    """A plane's value is `constants`, plus each number's slope times its distance from `base`, plus shifts.

    A number's range reaches `headroom` times as far from the middle as its values do.
    """

    base: Frame
    columns: list[NumberEffect | CategoryEffect]
    constants: Array
    headroom: float


def measure(source: FittedPipeline, headroom: float) -> Effects:
    base = source.base
    here = source.apply(source.head.values, base)[0]
    columns: list[NumberEffect | CategoryEffect] = []
    constants = here.copy()
    for at, name in enumerate(base.columns):
        if at in source.trace.levels:
            columns.append(category := _category(source, at))
            constants -= category.shifts[0]
        elif at in source.levels:  # text that the pipeline drops
            columns.append(CategoryEffect(Column.category(name, ("unused",), 1), np.zeros((1, len(here)))))
        else:
            number, passed = _number(source, at, here)
            columns.append(number)
            constants -= passed
    return Effects(base, columns, constants, headroom)


def with_and_without_outliers(effects: Effects) -> list[Effects]:
    """A few outliers would take most of a column's cells, so it may be better to give their rows no class."""

    def tamed(effect: NumberEffect | CategoryEffect) -> NumberEffect | CategoryEffect:
        if isinstance(effect, CategoryEffect):
            return effect
        low, high = np.quantile(effect.values, [0.02, 0.98], method="nearest")
        is_tame = np.abs(effect.values - (low + high) / 2) <= 10 * (high - low)
        return effect if high == low or is_tame.all() else replace(effect, values=effect.values[is_tame])

    columns = list(map(tamed, effects.columns))
    has_outliers = any(new is not old for new, old in zip(columns, effects.columns, strict=True))
    return [effects, replace(effects, columns=columns)] if has_outliers else [effects]


def _number(source: FittedPipeline, at: int, here: Array) -> tuple[NumberEffect, Array]:
    """Also what its jumps add in the typical row."""
    base, name, values = source.base, source.base.columns[at], source.amounts(at)
    middle, values = float(base[name][0]), values[np.isfinite(values)]
    edges, step = (
        np.unique(source.trace.edges.get(at, [])),
        (float(np.ptp(values)) if len(values) else 0) or max(1, abs(middle)),
    )
    cuts = np.nextafter(edges, -np.inf)  # a bin starts at its edge
    tried = source.apply(source.head.values, source.varied(base, name, [*cuts[:1], *edges] or [middle, middle + step]))
    changes = np.where(
        np.abs(np.diff(tried, axis=0)) > 1e-12 * (np.abs(tried[1:]) + np.abs(tried[:-1])), np.diff(tried, axis=0), 0
    )
    slopes, passed = changes[0] / step * (not len(cuts)), changes[: np.searchsorted(cuts, middle)].sum(axis=0)
    jumps = [
        (Column(f"{name} > {cut:.7g}", Cuts((cut,)), Lookup((0, 1), 0, 0)), by)
        for cut, by in zip(cuts.tolist(), changes, strict=False)
    ]

    # Where the source has no answer to a missing value, the median of X fills it.
    fill, filled = middle, source.try_value(name, np.nan)
    rest = passed if filled is None else filled - here + passed
    if (
        slopes.any()
        and np.allclose(
            rest, slopes * (along := rest @ slopes / (slopes @ slopes)), rtol=1e-7, atol=1e-9 * np.abs(changes).max()
        )
        and abs(along) <= step
    ):
        fill += float(along)
    elif np.abs(rest).max() > 1e-9 * np.abs(here).max():
        jumps.append((Column(f"{name} is missing", Cuts(()), Lookup((0,), 0, 1)), rest))
    return NumberEffect(name, slopes, fill, values if len(values) else base[name], tuple(jumps)), passed


def _category(source: FittedPipeline, at: int) -> CategoryEffect:
    name, levels = source.base.columns[at], source.spelt_levels(at)
    source.check_missing(at, lambda value: source.try_value(name, value))
    at_levels = source.apply(source.head.values, source.varied(source.base, name, source.levels[at]))
    spare = "(missing)" if isinstance(levels[0], str) and "(missing)" not in levels else spare_label(levels)
    unseen, filled = (source.try_value(name, value) for value in (source.unseen_category(at), source.missing_value(at)))
    unseen = at_levels.mean(axis=0) if unseen is None else unseen
    filled = unseen if filled is None else filled
    alike = np.flatnonzero(np.isclose(at_levels, filled, rtol=1e-9, atol=1e-12).all(axis=1))
    if not len(alike):  # a missing value acts like no level, so it becomes one
        levels, at_levels, alike = [*levels, spare], np.vstack([at_levels, filled]), np.array([len(levels)])
    shifts = np.where(np.isclose(at_levels, unseen, rtol=1e-12, atol=0), 0, at_levels - unseen)
    return CategoryEffect(Column.category(name, tuple(levels), 1, int(alike[0])), shifts)
