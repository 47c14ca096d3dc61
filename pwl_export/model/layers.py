"""Integer layers between the features and the rule."""

from dataclasses import dataclass

import numpy as np

from pwl_export.model.limits import Array, check_integer
from pwl_export.model.planes import Planes

_INT16 = 2**15 - 1


@dataclass(frozen=True, eq=False)
class Layer:
    """`clamp(floor(g / 2^shift), low, high)` for each plane's value g."""

    planes: Planes
    shift: int
    low: int
    high: int

    def __post_init__(self) -> None:
        check_integer(self.shift, "a layer's shift", 0, 30)
        check_integer(self.low, "a layer's low end", -_INT16, _INT16 - 1)
        check_integer(self.high, "a layer's high end", self.low + 1, _INT16)

    @staticmethod
    def projection(weights: Array, shift: int, limit: int) -> "Layer":
        """A few linear combinations of many features, for the planes to share."""
        return Layer(Planes(weights, np.zeros(len(weights), dtype=np.int64)), shift, -limit, limit)

    @property
    def bounds(self) -> Array:
        """Of its outputs' magnitudes."""
        return np.full(len(self.planes), max(-self.low, self.high))

    def apply(self, q: Array) -> Array:
        outputs: Array = np.clip(np.floor(self.planes.evaluate(q) * 2.0**-self.shift), self.low, self.high)
        return outputs
