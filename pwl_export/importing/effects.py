"""The planes of a source in terms of its raw columns.

The steps before planes are additive over the columns. So changing one column at a time, in a row that is run through
the real pipeline, reveals the whole of it.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from pwl_export.importing.curves import MOST_PIECES, Ramp, TooIntricate, fit_curve, is_straight
from pwl_export.importing.pipeline import FittedPipeline
from pwl_export.importing.source import APPLY_IT_YOURSELF, NO_ANSWER, OR_DISTIL, refusal
from pwl_export.importing.spellings import check_closed
from pwl_export.model import Column, Cuts, Frame, Lookup
from pwl_export.model.labels import spare_label
from pwl_export.model.limits import Array

_SAMPLE, _MOST_SPREAD = 2_000, 2.0


@dataclass(frozen=True)
class NumberEffect:
    name: str
    slopes: Array  # (planes,), for each unit of the column
    fill: float
    values: Array  # the finite ones in X
    jumps: tuple[tuple[Column, Array], ...] = ()  # further readings that are 0 or 1, each with what it adds
    ramps: tuple[Ramp, ...] = ()
    span: tuple[float, float] | None = None  # within which the column's curve is known, if it has one


@dataclass(frozen=True)
class CategoryEffect:
    column: Column
    shifts: Array  # (levels, planes), relative to an unseen category
    is_closed: bool = False  # what the source makes of any other text is not known


@dataclass(frozen=True)
class Effects:
    """A plane's value is `constants`, plus each number's slope times its distance from `base`, plus shifts,
    jumps and ramps.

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
    spread = _spread(source) if source.trace.has_curves else None
    for at, name in enumerate(base.columns):
        if at in source.trace.levels or at in source.trace.changed_texts:
            columns.append(category := _category(source, at))
            constants -= category.shifts[0]
        elif at in source.levels:  # text that the pipeline drops
            columns.append(CategoryEffect(Column.category(name, ("unused",), 1), np.zeros((1, len(here)))))
        else:
            number, passed = _curved(source, at, here, spread, headroom) or _number(source, at, here)
            columns.append(number)
            constants -= passed
    return Effects(base, columns, constants, headroom)


def with_and_without_outliers(effects: Effects) -> list[Effects]:
    """A few outliers would take most of a column's cells, so it may be better to give their rows no class."""

    def tamed(effect: NumberEffect | CategoryEffect) -> NumberEffect | CategoryEffect:
        if isinstance(effect, CategoryEffect) or effect.span:
            return effect
        low, high = np.quantile(effect.values, [0.02, 0.98], method="nearest")
        is_tame = np.abs(effect.values - (low + high) / 2) <= 10 * (high - low)
        return effect if high == low or is_tame.all() else replace(effect, values=effect.values[is_tame])

    columns = list(map(tamed, effects.columns))
    has_outliers = any(new is not old for new, old in zip(columns, effects.columns, strict=True))
    return [effects, replace(effects, columns=columns)] if has_outliers else [effects]


def _spread(source: FittedPipeline) -> Array:
    """Return how much each plane varies over the rows, up to a limit that keeps a sure model's probabilities close."""
    spread = source.apply(source.head.values, source.rows.take(source.sample(_SAMPLE))).std(axis=0)
    return np.asarray(np.clip(spread, 1e-3 * spread.max() + 1e-30, _MOST_SPREAD))


def _curved(
    source: FittedPipeline, at: int, here: Array, spread: Array | None, headroom: float
) -> tuple[NumberEffect, Array] | None:
    """As `_number`, for a column whose effect is no straight line. For any other, return None."""
    name, values = source.base.columns[at], source.amounts(at)
    values = values[np.isfinite(values)]
    if spread is None or not len(values):
        return None

    def function(tried: Array) -> Array:
        with suppress(*NO_ANSWER), np.errstate(all="ignore"):
            return np.asarray(source.apply(source.head.values, source.varied(source.base, name, tried.tolist())))
        return np.full((len(tried), len(here)), np.nan)

    landmarks = np.array(source.landmarks(at), dtype=np.float64)
    if is_straight(function, values, landmarks, headroom):
        return None
    try:
        curve = fit_curve(function, values, landmarks, headroom, spread)
    except TooIntricate:
        cause = f"its steps make a curve of {name!r} that needs more than {MOST_PIECES} straight pieces"
        raise refusal(source.name, f"{cause}; {OR_DISTIL}") from None
    if not curve:
        cause = f"a step has no answer to some values of {name!r} that lie between those of the rows"
        raise refusal(source.name, f"{cause}; {APPLY_IT_YOURSELF}")
    jumps = [(_above(name, cut), by) for cut, by in zip(curve.cuts.tolist(), curve.jumps, strict=True)]
    filled = source.try_value(name, np.nan)
    jumps.append((_missing(name), (here if filled is None else filled) - curve.level))
    # A range leaves out its lower end, where the rows may well lie.
    span = curve.low - max(1e-30, 1e-6 * abs(curve.low)), curve.high
    middle = float(source.base[name][0])
    return NumberEffect(name, 0 * here, middle, values, tuple(jumps), tuple(curve.ramps), span), here - curve.level


def _above(name: str, cut: float) -> Column:
    is_from = len(repr(above := float(np.nextafter(cut, np.inf)))) < len(repr(cut))
    return Column(f"{name} >= {above:.7g}" if is_from else f"{name} > {cut:.7g}", Cuts((cut,)), Lookup((0, 1), 0, 0))


def _missing(name: str) -> Column:
    return Column(f"{name} is missing", Cuts(()), Lookup((0,), 0, 1))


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
    jumps = [(_above(name, cut), by) for cut, by in zip(cuts.tolist(), changes, strict=False)]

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
        jumps.append((_missing(name), rest))
    return NumberEffect(name, slopes, fill, values if len(values) else base[name], tuple(jumps)), passed


def _category(source: FittedPipeline, at: int) -> CategoryEffect:
    name, levels = source.base.columns[at], source.spelt_levels(at)
    is_closed = at in source.trace.changed_texts
    if is_closed:
        check_closed(source.name, name, source.rows[name], set(levels))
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
    return CategoryEffect(Column.category(name, tuple(levels), 1, int(alike[0])), shifts, is_closed)
