"""A model's planes as sums and tests in the user's own column names and units."""

import math

import numpy as np

from pwl_export.export.templating import quoted
from pwl_export.model import Cuts, Grid, Model, Planes
from pwl_export.model.limits import Array
from pwl_export.model.rules import plane_of

_DIGITS = 4


def side_name(side: int) -> str:
    return f"P{plane_of(side) + 1} {'>' if side >= 0 else '<='} 0"


def operand(name: str) -> str:
    return name if name.isidentifier() else quoted(name)


class Formulas:
    """Values are divided by `unit`, a power of ten that keeps them short. Layers are multiplied out."""

    def __init__(self, model: Model, planes: Planes) -> None:
        self.model, self.planes, encoding = model, planes, model.encoding
        self.weights: Array = model.on_features(planes.weights.astype(np.float64))
        self.typical = np.array([feature.fill for feature in encoding.features], dtype=np.float64)
        sizes = np.abs(self.weights) @ np.minimum(encoding.feature_bounds, 512)
        self.unit = 10 ** max(0, int(math.log10(1 + np.median(sizes))) - 1) if planes.weights.max() > 1 else 1

    def value(self, integer: float, signed: bool = False) -> str:
        return f"{integer / self.unit + 0.0:{'+' * signed}.{_DIGITS}g}"

    def sum(self, side: int) -> str:
        sign, plane = 1 if side >= 0 else -1, plane_of(side)
        weights, terms = sign * self.weights[plane] / self.unit, []
        constant = float(sign * self.planes.biases[plane] + (side < 0)) / self.unit
        for at in np.flatnonzero(weights).tolist():
            feature = self.model.encoding.features[at]
            column = self.model.encoding.readings[at]
            if not isinstance(grid := column.reader, Grid):
                terms.append((weights[at] * feature.bound, f"({self._is(at)})"))
                continue
            # The constant takes up the rounding of the factor, so the sum stays true around a typical row.
            factor = float(f"{math.ldexp(weights[at], grid.exponent):.{_DIGITS}g}")
            constant += weights[at] * self.typical[at] - factor * float(grid.edge(self.typical[at] + 0.5))
            terms.append((factor, operand(column.name)))
        parts = [f"{'-' if factor < 0 else '+'} {abs(factor):.{_DIGITS}g} * {name}" for factor, name in terms]
        return " ".join([f"{constant:.3f}".rstrip("0").rstrip("."), *parts])

    def test(self, side: int) -> str:
        """The condition for being on that side."""
        plane = plane_of(side)
        [used] = np.nonzero(self.weights[plane])
        if len(used) != 1 or self.model.layers:
            return f"{self.sum(plane)} {'>' if side >= 0 else '<='} 0"
        feature, bias = self.model.encoding.features[used[0]], int(self.planes.biases[plane])
        column, weight = self.model.encoding.readings[used[0]], int(self.weights[plane, used[0]])
        if isinstance(column.reader, Grid):
            first_above = -bias // weight + 1 if weight > 0 else -(bias // weight)
            relation = ">=" if (weight > 0) == (side >= 0) else "<"
            return f"{operand(column.name)} {relation} {_edge(column.reader, first_above)}"
        when_on, when_off = weight * feature.bound + bias > 0, bias > 0
        if when_on == when_off:
            return str(when_on == (side >= 0)).lower()
        return self._is(used[0], negated=when_on != (side >= 0))

    def _is(self, at: int, negated: bool = False) -> str:
        feature = self.model.encoding.features[at]
        column = self.model.encoding.columns[feature.column]
        # Cuts stand for an imported step, or for an indicator of missing values.
        if isinstance(reader := self.model.encoding.readings[at].reader, Cuts):
            test = f"> {reader.cuts[0]:.7g}" if reader.cuts else "is missing"
            return f"{'not ' * negated}{operand(column.name)} {test}"
        return f"{operand(column.name)} is {'not ' * negated}{quoted(feature.level)}"


def _edge(grid: Grid, cell: int) -> str:
    """The cell's lower edge, in the fewest digits that stay within a hundredth of a cell."""
    edge, width = float(grid.edge(cell)), 2.0**-grid.exponent
    rounded = (float(f"{edge:.{digits}e}") for digits in range(17))
    return repr(next(value for value in rounded if abs(value - edge) <= width / 100)).removesuffix(".0")
