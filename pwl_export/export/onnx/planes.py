"""Layers and planes as ONNX nodes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pwl_export.export.onnx.graph import Graph
from pwl_export.export.onnx.sums import linear
from pwl_export.export.onnx.tested import Tested
from pwl_export.model import Layer, PlaneRule, Planes
from pwl_export.model.limits import FLOAT32_EXACT, Array
from pwl_export.model.rules import plane_of


class Inputs(NamedTuple):
    """A float32 tensor that holds the inputs in `order`, each plus `excess`. `bounds` are of all the inputs.

    For the operator for tree ensembles, `values` is a tensor with a column for each feature that is `tested`.
    """

    tensor: str
    order: Sequence[int]
    bounds: Array
    excess: int = 0
    values: str = ""
    tested: Mapping[int, Tested] = {}

    def terms(self, planes: Planes) -> Array:
        """The weights on the tensor, with the biases as a last column."""
        weights = planes.weights[:, self.order]
        return np.column_stack([weights, planes.biases - self.excess * weights.sum(axis=1)])

    @property
    def reach(self) -> Array:
        """The bounds of the tensor's own columns."""
        return np.asarray(self.bounds[self.order] + abs(self.excess))


def through_layer(graph: Graph, layer: Layer, inputs: Inputs) -> Inputs:
    mixed = linear(graph, "mixed", inputs.tensor, inputs.reach, inputs.terms(layer.planes), np.float32, layer.shift)
    ends = (graph.constant("end", end, np.float32) for end in (layer.low, layer.high))
    return Inputs(graph.op("Clip", "layer", mixed, *ends), range(len(layer.planes)), layer.bounds)


class PlaneNodes:
    """Evaluates planes in `dtype`: float32 if that holds every score, and otherwise int32.

    OpenVINO passes int32 through float32 in Clip, Where, MatMul and the reductions, so scores of that type meet none
    of those.
    """

    def __init__(self, graph: Graph, rule: PlaneRule, inputs: Inputs) -> None:
        self._graph, self._inputs, self._bounds, self._terms = (
            graph,
            inputs.tensor,
            inputs.reach,
            inputs.terms(rule.planes),
        )
        self.count, self.width = len(rule.planes), len(inputs.order)
        self.dtype = np.float32 if rule.bound(inputs.bounds) <= FLOAT32_EXACT else np.int32

    def all(self, transposed: bool = False) -> str:
        """g, shape (rows, planes), or its transpose."""
        return self.sides(range(self.count), transposed)

    def sides(self, sides: Sequence[int], transposed: bool = False) -> str:
        """The score of each of these sides, shape (rows, sides)."""
        planes, is_negative = list(map(plane_of, sides)), np.array(sides) < 0
        signs = np.where(is_negative, -1, 1)
        terms = signs[:, None] * self._terms[planes]
        terms[:, -1] += is_negative
        return linear(self._graph, "g", self._inputs, self._bounds, terms, self.dtype, transposed=transposed)

    def summed_sides(self, code: Array, shift: int) -> str:
        """The sum of the sides that each row of `code` names, divided by `2^shift` and rounded down."""
        terms = code @ self._terms
        terms[:, -1] += (code < 0).sum(axis=1)
        return linear(self._graph, "tiebreak", self._inputs, self._bounds, terms, self.dtype, shift)


def other_sides(graph: Graph, g: str, dtype: Any) -> str:
    return graph.op("Sub", "negative_sides", graph.constant("one", 1, dtype), g)


def padded(groups: Sequence[Sequence[int]]) -> Array:
    """Shape (steps, groups). A short group repeats its members, which changes no minimum or maximum."""
    return np.array([[group[step % len(group)] for group in groups] for step in range(max(map(len, groups)))])
