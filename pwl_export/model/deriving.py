"""Giving a model formulas for some of its columns, so that it takes the columns behind those instead."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.model.column import Column
from pwl_export.model.formulas import Operand, over_inputs, parse, spelt, substituted
from pwl_export.model.frame import Names, listing
from pwl_export.model.limits import Array, check_text
from pwl_export.model.maps import AsIs
from pwl_export.model.model import Model
from pwl_export.model.planes import Planes
from pwl_export.model.readers import Cuts
from pwl_export.model.records import Profile
from pwl_export.model.rules import Forest, PlaneRule


def checked_formulas(derive: object, columns: Sequence[str]) -> dict[str, str]:
    """Return the user's formulas by their names, with each column spelt as the data spells it."""
    if not isinstance(derive, Mapping):
        raise InputError(f"derive must be a dict from names to formulas, not {derive!r:.60}")
    formulas: dict[str, str] = {}
    for name, text in derive.items():
        check_text(name, "a derived column's name")
        known = [*columns, *formulas]
        require(name.strip(), "a derived column needs a name")
        require(not Names(known).find(name), f"there is a column {name!r} already; give the derived one another name")

        def as_spelt(wanted: str, name: str = name, known: list[str] = known) -> Operand:
            found = Names(known).find(wanted)
            require(found, f"the formula of {name!r} names {wanted!r}, but the columns are {listing(known)}")
            return Operand(str(found))

        formulas[name] = spelt(substituted(parse(text), as_spelt))
    over_inputs(formulas, columns)
    return formulas


def with_formulas(model: Model, formulas: Mapping[str, str]) -> Model:
    """Return the model with these formulas for its last columns, which were trained on as any others are."""
    if not formulas:
        return model
    columns = tuple(replace(column, formula=formulas.get(column.name, "")) for column in model.encoding.columns)
    return replace(model, encoding=replace(model.encoding, columns=columns))


def behind_formulas(
    model: Model, formulas: Mapping[str, str], operands: Mapping[str, Array], dates: Sequence[str]
) -> Model:
    """Return a finished model that derives some of its columns, and takes any `operands` that it lacked.

    Those hold the sample rows' numbers, of which `dates` count days. The result has no baseline.
    """
    own = {column.name: at for at, column in enumerate(model.encoding.columns)}
    formulas = dict(formulas) | {column.name: column.formula for column in model.encoding.columns if column.formula}
    for name in formulas.keys() & own.keys():
        require(
            not model.encoding.columns[own[name]].levels, f"{name!r} is read as categories, so it cannot be derived"
        )
    names = [*(name for name in own | dict(operands) if name not in formulas), *formulas]
    columns = []
    for name in names:
        column = Column(name, Cuts(()), AsIs())
        is_read = own.get(name) in model.used_columns
        if name in own and (is_read or name not in operands or not model.encoding.columns[own[name]].levels):
            column = model.encoding.columns[own[name]]
        columns.append(replace(column, formula=formulas.get(name, ""), is_date=column.is_date or name in dates))
    encoding = replace(model.encoding, columns=tuple(columns))

    new_positions = [names.index(name) for name in own]
    old_features = [np.flatnonzero(encoding.sources == at) for at in new_positions]
    places = np.concatenate(old_features)  # the new position of each old feature

    def spread(planes: Planes) -> Planes:
        weights = np.zeros((len(planes), len(encoding.features)), dtype=np.int64)
        weights[:, places] = planes.weights
        return Planes(weights, planes.biases)

    rule, layers = model.rule, model.layers
    if layers:
        layers = (replace(layers[0], planes=spread(layers[0].planes)), *layers[1:])
    elif isinstance(rule, Forest):
        rule = _on_features(rule, places.tolist())
    else:
        assert isinstance(rule, PlaneRule)
        rule = rule.on(spread(rule.planes))
    familiar = model.familiar
    if familiar:
        ranges = zip((new_positions[at] for at in familiar.columns), familiar.low, familiar.high, strict=True)
        watched, low, high = zip(*sorted(ranges), strict=True)
        familiar = replace(familiar, columns=watched, low=low, high=high)
    profile = model.profile and _profile(model.profile, names, own, operands)
    changes = {"rule": rule, "layers": layers, "familiar": familiar, "profile": profile}
    return replace(model, encoding=encoding, construction=None, baseline=None, **changes)  # type: ignore[arg-type]


def _on_features(forest: Forest, places: list[int]) -> Forest:
    tables = tuple(replace(table, feature=places[table.feature]) for table in forest.tables)
    trees = []
    for tree in forest.trees:
        splits = tuple(split._replace(feature=places[split.feature]) for split in tree.splits)
        trees.append(replace(tree, splits=splits))
    return replace(forest, tables=tables, trees=tuple(trees))


def _profile(profile: Profile, names: list[str], own: dict[str, int], operands: Mapping[str, Array]) -> Profile:
    lines = []
    for name in names:
        source, at = profile, own.get(name, 0)
        if name in operands or name not in own:
            source, at = Profile.of(operands.get(name, np.full(1, np.nan))[:, None]), 0
        lines.append([source.low[at], source.high[at], source.gaps[at], source.flags[at]])
    pooled = tuple(profile.pooled[own[name]] if name in own else 0.0 for name in names if profile.pooled)
    low, high, gaps, flags = np.array(lines).T
    return Profile(low, high, gaps, flags, pooled)
