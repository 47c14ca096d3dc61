"""Each prototype's region: an intersection of half-spaces that hold it."""

import numpy as np

from pwl_export.model import Regions
from pwl_export.model.limits import Array
from pwl_export.train.optimisers.clusters import Prototypes
from pwl_export.train.optimisers.descent import with_ones
from pwl_export.train.optimisers.tenmoto.cutting import Cut

_LEAST_GAIN = 1.5  # in rows, so that no side is added for a single stray one


def prototype_regions(
    cuts: list[Cut], links: Array, prototypes: Prototypes, z: Array, y: Array, weights: Array, grow: bool
) -> list[tuple[int, ...]]:
    """Return the sides of the planes that cut each prototype's links and, with `grow`, of others that help."""
    planes = np.array([cut.plane for cut in cuts])
    at_centre = planes @ with_ones(prototypes.centres).T
    is_positive = planes.astype(np.float32) @ with_ones(z).T > 0
    regions = []
    for at, own_class in enumerate(prototypes.classes):
        holds = at_centre[:, at] > 0
        chosen = [plane for plane, cut in enumerate(cuts) if at in links[cut.links]]
        if grow or not chosen:
            # Shutting out another class's row is a gain, and shutting out one of the prototype's own a loss.
            worth = weights * ((y != own_class) * 1.0 - (prototypes.of_row == at))
            chosen = _grown(chosen, is_positive, holds, worth, len(cuts) if grow else 1)
        regions.append(tuple(plane if holds[plane] else ~plane for plane in sorted(chosen)))
    return regions


def by_class(regions: list[tuple[int, ...]], classes: Array) -> Regions:
    grouped = ([regions[at] for at in np.flatnonzero(classes == c)] for c in range(classes.max() + 1))
    return Regions(tuple(tuple(dict.fromkeys(of_class)) for of_class in grouped))


def _grown(chosen: list[int], is_positive: Array, holds: Array, worth: Array, most: int) -> list[int]:
    inside = np.flatnonzero((is_positive[chosen] == holds[chosen, None]).all(axis=0) & (worth != 0))
    while len(chosen) < most:
        shuts_out = is_positive[:, inside] != holds[:, None]
        gains = shuts_out @ worth[inside]
        best = int(gains.argmax())
        if chosen and gains[best] < _LEAST_GAIN:
            break
        chosen = [*chosen, best]
        inside = inside[~shuts_out[best]]
    return chosen
