"""From prototypes to planes and regions, with the bits that it takes to describe the result and its errors."""

import math
from typing import NamedTuple

import numpy as np

from pwl_export.errors import require
from pwl_export.model import Regions
from pwl_export.model.limits import Array
from pwl_export.train.optimisers.clusters import find_prototypes
from pwl_export.train.optimisers.tenmoto import links, regions, tuning
from pwl_export.train.optimisers.tenmoto.cutting import Cut, Cutter
from pwl_export.train.optimisers.tenmoto.local import LocalTrainer
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.scaling import Scaling

_MOST_ROWS = 30_000
# The planes mostly follow from the prototypes, which every limit shares, so their plain code overstates them. At full
# price the choice falls where accuracy still climbs steeply with the planes, and a few bits of luck cost whole points.
_DISCOUNT = 1 / 8


class Layout(NamedTuple):
    """The planes and regions that one error limit gives."""

    max_error: float
    cuts: list[Cut]
    planes: Array
    regions: list[tuple[int, ...]]
    rule: Regions
    model_bits: float
    label_bits: float

    def description(self) -> dict[str, float]:
        bits = {"model_bits": self.model_bits, "label_bits": self.label_bits}
        return {"max_error": self.max_error, "planes": len(self.planes), **bits}


class Layouts:
    """The prototypes of some rows and the links between them, which all error limits share."""

    def __init__(self, data: Dataset, count: int | None) -> None:
        self.scaling = Scaling.compact(data)
        self.data = data = data.sample(_MOST_ROWS, np.random.default_rng(0))
        self.z = self.scaling.standardise(data.numbers)
        if count:
            self.prototypes = find_prototypes(self.z, data.y, data.weights, np.full(len(data.classes), count), None)
        else:
            self.prototypes = links.enough_prototypes(self.z, data.y, data.weights)
        self.edges = links.gabriel_edges(self.prototypes.centres)
        self.links = links.links_among(self.edges, self.prototypes)
        require(len(self.links), "the classes have the same prototypes, so no plane can tell them apart")
        self._cutter = Cutter(LocalTrainer(self.z, data.weights, self.prototypes), self.prototypes, self.links)

    def at(self, max_error: float, grow: bool) -> Layout:
        """Cut every link with planes whose local error is within this limit."""
        data = self.data
        cuts = self._cutter.cut_all(max_error)
        planes = np.array([cut.plane for cut in cuts])
        sides = regions.prototype_regions(cuts, self.links, self.prototypes, self.z, data.y, data.weights, grow)
        rule = regions.by_class(sides, self.prototypes.classes)
        is_wrong = tuning.scores(planes, rule, self.z).argmax(axis=0) != data.y
        errors = len(data) * float(np.average(is_wrong, weights=data.weights))
        model_bits = _model_bits(rule, len(cuts), self.z.shape[1], len(data))
        label_bits = _label_bits(errors, len(data), len(data.classes))
        return Layout(max_error, cuts, planes, sides, rule, model_bits, label_bits)


def _model_bits(rule: Regions, planes: int, features: int, rows: int) -> float:
    """Count half of log2(rows) for each of a plane's free parameters, and a name for each side of a region."""
    sides = sum(len(region) + 1 for region in rule.regions)  # one more marks the region's end
    return _DISCOUNT * (planes * features * math.log2(rows) / 2 + sides * math.log2(2 * planes + 1))


def _label_bits(errors: float, rows: int, classes: int) -> float:
    """Count the bits that say how many rows are wrong, which they are, and what each should be."""
    which = (math.lgamma(rows + 1) - math.lgamma(errors + 1) - math.lgamma(rows - errors + 1)) / math.log(2)
    return math.log2(rows + 1) + which + errors * math.log2(classes - 1)
