"""From a source and the user's rows to the integer model that follows it best."""

from dataclasses import replace
from typing import Any

import numpy as np

from pwl_export.errors import InputError
from pwl_export.importing import planes
from pwl_export.importing.comparing import Witness
from pwl_export.importing.effects import CategoryEffect, Effects, measure, with_and_without_outliers
from pwl_export.importing.ensemble import Ensemble
from pwl_export.importing.forests import freeze_forest
from pwl_export.importing.heads import Head, oblique_head
from pwl_export.importing.links import Link
from pwl_export.importing.networks import Network, freeze_network
from pwl_export.importing.pipeline import FittedPipeline
from pwl_export.importing.ranges import grid_ranges, within
from pwl_export.importing.source import Source
from pwl_export.importing.steps import Projected
from pwl_export.model import Cuts, Frame, Model, Origin, Profile, Votes
from pwl_export.model.limits import FLOAT32_EXACT, MAX_DEPTH, MAX_SUM, Array
from pwl_export.model.precision import with_input_type
from pwl_export.model.pruning import pruned
from pwl_export.train.finish.quantise import round_draft

_SAMPLE = 5_000
# A row beyond a column's range gets no class, so the range is wide, unless that leaves too few bits to reach the floor.
_HEADROOM, _LEAST_HEADROOM = 4.0, 1.5


def with_rows(source: Source, X: Any) -> FittedPipeline:
    """Return the source with the user's rows. A lone tree that no forest can hold becomes a tree of planes."""
    head = source.head
    is_lone = isinstance(head, Ensemble) and head.is_count and len(head.trees) == 1 and not source.link.is_second
    if not is_lone or head.trees[0].depth <= MAX_DEPTH:
        try:
            return FittedPipeline(source, X)
        except Projected:
            if not is_lone:
                raise
    return FittedPipeline(replace(source, head=oblique_head(head.trees[0]), link=Link()), X)


def most_faithful(source: FittedPipeline) -> Model:
    """Return the model that follows the source best, with the record of their comparison, or refuse the source."""
    if isinstance(source.head, Ensemble):
        model = _linked(source, *freeze_forest(source))
        return Witness(source, model).judged([model])
    if isinstance(source.head, Head) and source.link.kind != "sigmoid shares":
        source.head = source.head.centred()
    models = _candidates(source, _HEADROOM)
    witness = Witness(source, models[0])
    try:
        return witness.judged(models)
    except InputError:
        return witness.judged(_candidates(source, _LEAST_HEADROOM))


def _candidates(source: FittedPipeline, headroom: float) -> list[Model]:
    effects = measure(source, headroom)
    categories = [effect.column for effect in effects.columns if isinstance(effect, CategoryEffect)]
    rows = source.readable(categories).take(source.sample(_SAMPLE))
    freeze = _network if isinstance(source.head, Network) else _planes
    return [_linked(source, *freeze(source, one, rows), None) for one in with_and_without_outliers(effects)]


def _planes(source: FittedPipeline, effects: Effects, rows: Frame) -> tuple[Model, float]:
    """Return the model, and its points to one unit of the source's scores."""
    draft = planes.most_faithful(effects, source.head.rule, source.classes, rows)
    most = MAX_SUM // 3 if source.link.is_second else planes.ROOM
    model, scales = round_draft(draft, source.classes, 16, coarse_biases=False, most=most)
    unit = float(scales[0]) * (2 if len(scales) == 1 else 1)
    return within(model, grid_ranges(model.encoding, effects)), unit


def _network(source: FittedPipeline, effects: Effects, rows: Frame) -> tuple[Model, float]:
    """Return the model, and its points to one unit of the source's scores."""
    # Under a rule that counts only signs, each of the first layer's planes takes a scale of its own.
    code = np.ones((2, len(effects.constants)), dtype=np.int64)
    signs = Votes(code, np.ones(2, dtype=np.int64), np.zeros(2, dtype=np.int64))
    draft = planes.most_faithful(effects, signs, (0, 1), rows)
    encoding = draft.scaling.encoding
    ranges = grid_ranges(encoding, effects)
    model, unit = freeze_network(source.head, draft, encoding.numbers(rows), source.classes, ranges)
    return within(model, ranges), unit


def _linked(source: FittedPipeline, model: Model, unit: float, sure_margin: int | None) -> Model:
    """Return the finished model, with the source's name, probabilities and threshold."""
    numbers = model.encoding.numbers(source.readable(model.encoding.columns))
    reach = min(2 * model.bound, MAX_SUM - model.bound - 2)
    model = replace(
        model,
        method=source.name,
        profile=Profile.of(numbers),
        origin=Origin(sure_margin=sure_margin),
        calibration=source.link.frozen(unit, 2 * model.bound),
        offsets=source.link.offsets(unit, reach),
    )
    model = with_input_type(model, np.vstack([numbers, _beside_cuts(model, numbers)]))
    return pruned(model, numbers)


def _beside_cuts(model: Model, numbers: Array) -> Array:
    """Return rows with the whole numbers on either side of each cut, in the columns that hold long ones such as times.

    The user's rows may be too few to come as close to a cut as the source's training rows did.
    """
    beside = {}
    for at in model.used_columns:
        reader = model.encoding.columns[at].reader
        values = numbers[np.isfinite(numbers[:, at]), at]
        is_long_integer = (np.abs(values) > FLOAT32_EXACT) & (values % 1 == 0)
        if isinstance(reader, Cuts) and 2 * is_long_integer.sum() > len(values):
            below = np.floor(reader.doubles)
            beside[at] = np.r_[below, below + 1]
    rows = np.full((max(map(len, beside.values()), default=0), numbers.shape[1]), np.nan)
    for at, values in beside.items():
        rows[: len(values), at] = values
    return rows
