"""Probe rows for derived columns: raw values on either side of their cuts, and every pair of awkward operands."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from pwl_export.model import Frame, Model
from pwl_export.model.formulas import LARGEST, SMALLEST, operands
from pwl_export.model.limits import Array

_ROWS_A_SEARCH, _ROWS_IN_ALL = 80, 1_200
_AWKWARD = (0.0, -0.0, np.nan, 3.0, -7.0, 2.0**31 - 1, 3e38, -1e-38, 1e300, -np.inf, np.inf, 1e-300, LARGEST, SMALLEST)
_MOST_PAIRS = 4  # of a formula's operands, that get every pair of those


def without_formulas(model: Model) -> Model:
    """Return the model that takes the derived values as they are."""
    columns = tuple(replace(column, formula="") for column in model.encoding.columns)
    return replace(model, encoding=replace(model.encoding, columns=columns))


def raw_probes(model: Model, probes: Frame) -> Frame:
    """Return rows of the inputs alone, from the probe rows of the model without its formulas."""
    rng = np.random.default_rng(0)
    encoding = model.encoding
    rows = Frame({name: probes[name] for name in model.features})
    for at in sorted(set(model.used_inputs) - set(model.used_columns)):
        rows[model.features[at]][:] = _usual_values(model, at, len(rows), rng)
    frames = [rows]
    searches = [(at, name) for at, formula in model.used_formulas.items() for name in operands([formula])]
    count = min(_ROWS_A_SEARCH, 1 + _ROWS_IN_ALL // max(1, len(searches)))
    for at, name in searches:
        features = np.flatnonzero(encoding.sources == at)

        def code(numbers: Array, features: Array = features) -> Array:
            return np.asarray(encoding.encode(numbers)[features].sum(axis=0))

        for outcome in (code, lambda numbers: model.decide(numbers).winner):
            frames += _across(model, _bases(model, rows, at, count, rng), name, outcome, rng)
    for at, formula in model.used_formulas.items():
        names = operands([formula])
        pairs = np.array(list(product(_AWKWARD, repeat=2)))
        for pair in list(zip(names, names[1:] or names, strict=False))[:_MOST_PAIRS]:
            frames.append(_bases(model, rows, at, len(pairs), rng))
            for name, values in zip(pair, pairs.T, strict=True):
                frames[-1][name][:] = values
    return Frame.concatenate(frames)


def _usual_values(model: Model, at: int, count: int, rng: np.random.Generator) -> Array:
    """Half are whole numbers where there is room for those, since they often fall right on a cut."""
    low, high = model.usual_ranges[:, at]
    values = rng.uniform(low, high, count) if low < high else rng.normal(low, 1, count)
    is_whole = model.encoding.columns[at].is_date | ((high - low > 3) & (rng.random(count) < 0.5))
    return np.where(is_whole, np.floor(values), values)


def _bases(model: Model, rows: Frame, at: int, count: int, rng: np.random.Generator) -> Frame:
    """Return some of the rows, with usual values for the operands of the derived column at this position."""
    bases = rows.take(rng.integers(len(rows), size=count))
    for operand in model.encoding.inputs_behind([at]):
        bases[model.features[operand]][:] = _usual_values(model, operand, count, rng)
    return bases


def _across(
    model: Model, bases: Frame, name: str, outcome: Callable[[Array], Array], rng: np.random.Generator
) -> list[Frame]:
    """Halve the way between two values of an operand until they are neighbours whose outcomes still differ."""
    at = model.features.index(name)
    numbers = model.encoding.numbers(bases)[:, : len(model.features)]

    def outcome_at(values: Array) -> Array:
        numbers[:, at] = values
        return outcome(model.encoding.with_derived(numbers))

    starts, ends = (_usual_values(model, at, len(bases), rng) for _ in range(2))
    first = outcome_at(starts)
    differs = np.flatnonzero(outcome_at(ends) != first)
    numbers, first, starts, ends = (values[differs] for values in (numbers, first, starts, ends))
    for _ in range(60 if len(differs) else 0):
        middles = starts / 2 + ends / 2
        is_same = outcome_at(middles) == first
        starts, ends = np.where(is_same, middles, starts), np.where(is_same, ends, middles)
    with np.errstate(over="ignore"):
        near = starts.astype(np.float32)
    frames = []
    for values in (
        starts,
        ends,
        near,
        np.nextafter(near, np.where(near > np.minimum(starts, ends), -np.inf, np.inf).astype(np.float32)),
    ):
        frames.append(bases.take(differs))
        frames[-1][name][:] = values
    return frames
