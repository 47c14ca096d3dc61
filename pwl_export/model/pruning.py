"""Removing from a new model the users' values that it does not need, so that no file made from it holds them."""

from dataclasses import replace

import numpy as np

from pwl_export.model.column import PLACEHOLDER, Column
from pwl_export.model.limits import Array
from pwl_export.model.maps import Indicators, Lookup
from pwl_export.model.model import Model
from pwl_export.model.planes import Planes
from pwl_export.model.readers import Levels
from pwl_export.model.rules import PlaneRule

# A level this common names nobody, and a caller expects a constant for it even if it acts like an unseen one.
_COMMON_ROWS, _COMMON_SHARE = 10, 0.01


def pruned(model: Model, numbers: Array) -> Model:
    """Return the model without the levels and ranges of unread columns, nor rare levels that act like unseen ones.

    It gives the same answers to raw rows. `numbers` are the training rows as the given model's C would take them.
    """
    is_used = np.isin(np.arange(len(model.encoding.features)), model.used_features)
    used_columns = set(model.used_columns)
    kept_features = np.ones(len(is_used), dtype=bool)
    columns = list(model.encoding.columns)
    pooled_shares = np.zeros(len(columns))
    for position, column in enumerate(columns):
        needs_every_level = model.familiar and position in model.familiar.columns  # an unseen one gets no class
        if not column.levels or needs_every_level:
            continue
        features = model.encoding.sources == position
        if position in used_columns:
            kept = _levels_to_keep(column, is_used[features], numbers[:, position])
            columns[position] = _with_levels(column, kept)
            pooled_shares[position] = _share_outside(np.array(list(column.codes.values()))[kept], numbers[:, position])
        else:
            kept = np.arange(len(column.levels)) == 0
            columns[position] = _blank(column)
        if isinstance(column.map, Indicators):
            kept_features[features] = kept
    return _with_pruned_profile(_on_columns(model, tuple(columns), kept_features), pooled_shares)


def _levels_to_keep(column: Column, is_used: Array, values: Array) -> Array:
    if isinstance(column.map, Lookup):
        kept = np.array(column.map.values) != column.map.unseen
    else:
        kept = is_used | (np.arange(len(is_used)) == column.map.fill)
    counts = np.array([np.count_nonzero(values == code) for code in column.codes.values()])
    kept |= counts >= max(min(_COMMON_ROWS, 0.1 * len(values)), _COMMON_SHARE * len(values), 2)
    kept[counts.argmax()] |= not kept.any()
    if column.is_text:  # without its level, NA would be a missing value and 007 would match 7
        others = Levels(tuple(level for level, is_kept in zip(column.levels, kept, strict=True) if is_kept))
        kept |= [not others.code(level) < 0 for level in column.levels]
    return np.asarray(kept)


def _share_outside(codes: Array, values: Array) -> float:
    return round(float(np.mean(~np.isin(values, codes) & ~np.isnan(values))), 3)


def _with_levels(column: Column, kept: Array) -> Column:
    positions = np.flatnonzero(kept).tolist()
    reader = Levels(tuple(column.levels[position] for position in positions))
    if isinstance(column.map, Lookup):
        values = tuple(column.map.values[position] for position in positions)
        return replace(column, reader=reader, map=replace(column.map, values=values))
    return replace(column, reader=reader).with_map(fill=positions.index(column.map.fill))


def _blank(column: Column) -> Column:
    """Return an unread column of categories with one made-up level, so that its ONNX input keeps its type."""
    reader = Levels((PLACEHOLDER if column.is_text else 0,))
    return Column(column.name, reader, Lookup((0,), 0, 0) if isinstance(column.map, Lookup) else Indicators(1))


def _on_columns(model: Model, columns: tuple[Column, ...], kept_features: Array) -> Model:
    encoding = replace(model.encoding, columns=columns)
    if kept_features.all():
        return replace(model, encoding=encoding)

    def narrowed(planes: Planes) -> Planes:
        return Planes(planes.weights[:, kept_features], planes.biases)

    rule, layers, construction = model.rule, model.layers, model.construction
    if layers:
        layers = (replace(layers[0], planes=narrowed(layers[0].planes)), *layers[1:])
    else:
        assert isinstance(rule, PlaneRule)  # a forest reads a category by a lookup, which is one feature
        rule = rule.on(narrowed(rule.planes))
    if construction:
        construction = replace(construction, prototypes=construction.prototypes[:, kept_features])
    return replace(model, encoding=encoding, rule=rule, layers=layers, construction=construction)


def _with_pruned_profile(model: Model, pooled_shares: Array) -> Model:
    """Keep a column's usual range only where it is read as a number."""
    if not model.profile:
        return model
    has_range = np.zeros(len(model.encoding.columns), dtype=bool)
    has_range[model.used_columns] = [not model.encoding.columns[at].levels for at in model.used_columns]
    has_range[model.encoding.inputs_behind(model.used_formulas)] = True
    low, high = np.where(has_range, [model.profile.low, model.profile.high], 0)
    pooled = tuple(pooled_shares.tolist()) if pooled_shares.any() else ()
    return replace(model, profile=replace(model.profile, low=low, high=high, pooled=pooled))
