"""Description length: the bits that it takes to send a model, and then the labels it gets wrong."""

import math

from pwl_export.model import Regions

# The planes mostly follow from the prototypes, which every limit shares, so their plain code overstates them. At full
# price the choice falls where accuracy still climbs steeply with the planes, and a few bits of luck cost whole points.
_DISCOUNT = 1 / 8


def model_bits(rule: Regions, planes: int, features: int, rows: int) -> float:
    """Half of log2(rows) for each of a plane's free parameters, and a name for each side of a region, discounted."""
    sides = sum(len(region) + 1 for region in rule.regions)  # one more marks the region's end
    return _DISCOUNT * (planes * features * math.log2(rows) / 2 + sides * math.log2(2 * planes + 1))


def label_bits(errors: float, rows: int, classes: int) -> float:
    """How many rows are wrong, which they are, and what each should be."""
    which = (math.lgamma(rows + 1) - math.lgamma(errors + 1) - math.lgamma(rows - errors + 1)) / math.log(2)
    return math.log2(rows + 1) + which + errors * math.log2(classes - 1)
