"""A ReLU network as integer layers."""

from typing import Any, NamedTuple

import numpy as np

from pwl_export.importing.heads import dense
from pwl_export.importing.peaks import Box, peaks
from pwl_export.importing.planes import ROOM
from pwl_export.importing.ranges import Ranges
from pwl_export.model import Label, Layer, Model, Planes, Regions
from pwl_export.model.limits import MAX_WEIGHT, Array
from pwl_export.train.finish.quantise import Draft
from pwl_export.train.optimisers.codes import SIGN_OF_PLANE

_HEIGHTS = (2_047, 4_095, 8_191, 16_383, 32_767)  # of a unit's output; the higher, the fewer bits are left for weights
_ROUNDING_ROOM = 1.01


class Network(NamedTuple):
    """Each layer's weights, shape (inputs, outputs), and biases. A ReLU follows all but the last."""

    layers: list[tuple[Array, Array]]

    def values(self, X: Any) -> Array:
        """Of the first layer."""
        return np.asarray(dense(X) @ self.layers[0][0] + self.layers[0][1])

    def rescaled(self, factors: Array, shifts: Array) -> "Network":
        return Network([*self.layers[:-1], (self.layers[-1][0] * factors, self.layers[-1][1] * factors + shifts)])


def freeze_network(
    network: Network, first: Draft, numbers: Array, classes: tuple[Label, ...], ranges: Ranges
) -> tuple[Model, float]:
    """Return the model, and its points to one unit of the source's scores.

    `first` is the first layer on the model's own features. The hidden units get room for every row within the `ranges`.
    """
    encoding, weights = first.scaling.encoding, first.weights / first.scaling.spread
    floats = [(weights, first.biases - weights @ first.scaling.centre), *((w.T, b) for w, b in network.layers[1:])]
    sums = [floats[0][0] @ encoding.encode(numbers) + floats[0][1][:, None]]
    for weights, biases in floats[1:]:
        sums.append(weights @ np.maximum(sums[-1], 0) + biases[:, None])

    highest = peaks(floats[:-1], Box(encoding, ranges)) if floats[1:] else []

    def frozen(height: int) -> tuple[float, Model, float]:
        layers = []
        inputs = _Inputs(np.ones(len(encoding.features)), encoding.feature_bounds, zero=0)
        for (weights, biases), peak, seen in zip(floats[:-1], highest, sums, strict=False):
            # A unit that hardly ever rises still needs a sound scale.
            reach = np.maximum(_ROUNDING_ROOM * peak, np.ptp(seen, axis=1)) + 1e-30
            layer, inputs = _hidden(weights / inputs.units, biases, inputs, reach, height)
            layers.append(layer)
        weights, biases = floats[-1][0] / inputs.units, floats[-1][1]
        scale = float(_largest_scales(weights, biases, inputs).min())
        is_one = len(biases) == 1
        planes = _rounded(weights * scale, biases * scale + (0.5 if is_one else 0), inputs)
        rule = SIGN_OF_PLANE.on(planes) if is_one else Regions.argmax(np.arange(len(classes)), planes)
        model = Model(encoding, rule, classes, tuple(layers))
        error = np.abs(planes.evaluate(model.rule_inputs(numbers)) / scale - sums[-1]).mean()
        return float(error), model, scale * (2 if is_one else 1)

    return min(map(frozen, _HEIGHTS), key=lambda tried: tried[0])[1:]


class _Inputs(NamedTuple):
    """A layer's integer inputs: each one's points to a unit, its largest magnitude, and the integer that means 0."""

    units: Array
    bounds: Array
    zero: int


def _hidden(weights: Array, biases: Array, inputs: _Inputs, reach: Array, height: int) -> tuple[Layer, _Inputs]:
    """Return the layer, and its outputs. A ReLU does not mind a scale, so each unit takes its own.

    An output runs from `-height`, which means 0, to `height`, so that its sign bit adds to its precision too.
    """
    steps = 2 * height
    largest = _largest_scales(weights, biases, inputs)
    shift = int(np.clip(np.ceil(np.log2(np.median(largest * reach) / steps + 1e-30)), 0, 28))
    shift = min(shift, int(np.log2(ROOM / height)))  # the bias must hold the lowering too
    scales = np.minimum(largest, steps * 2.0**shift / reach)
    lowering = height * 2**shift - (2**shift - 1) / 2  # less a half, so that the floor rounds
    layer = Layer(_rounded(weights * scales[:, None], biases * scales - lowering, inputs), shift, -height, height)
    return layer, _Inputs(scales / 2**shift, layer.bounds, -height)


def _largest_scales(weights: Array, biases: Array, inputs: _Inputs) -> Array:
    reach = np.abs(weights) @ inputs.bounds + np.abs(biases - inputs.zero * weights.sum(axis=1))
    return np.asarray(np.minimum(MAX_WEIGHT / (np.abs(weights).max(axis=1) + 1e-25), ROOM / (reach + 1e-20)))


def _rounded(weights: Array, biases: Array, inputs: _Inputs) -> Planes:
    whole = np.rint(weights).astype(np.int64)
    return Planes(whole, np.rint(biases).astype(np.int64) - inputs.zero * whole.sum(axis=1))
