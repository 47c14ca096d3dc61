"""The projection and the planes as ONNX nodes."""

from collections.abc import Sequence

import numpy as np

from pwl_export.export.onnx.graph import Graph
from pwl_export.model import Model
from pwl_export.model.limits import exact_float
from pwl_export.model.rules import plane_of


class PlaneNodes:
    """Evaluates planes on features that come less their fills, in `dtype`: a float type that rounds no sum."""

    def __init__(self, graph: Graph, model: Model, features: str) -> None:
        used, first = model.used_features, model.projection.planes if model.projection else model.planes
        fills = np.array([model.encoding.features[at].fill for at in used])
        weights = first.weights[:, used]
        biases = first.biases + weights @ fills
        reach = np.abs(weights) @ (model.encoding.feature_bounds[used] + np.abs(fills)) + np.abs(biases)
        self.dtype = exact_float(max(model.bound, int(reach.max()) + 1))
        self._graph, self._inputs = graph, graph.cast(features, self.dtype, np.float32)
        if model.projection:
            # Scaling by a power of two rounds nothing, so the shift folds into the weights.
            scale = 2.0**-model.projection.shift
            mixed = graph.linear("mixed", self._inputs, weights * scale, biases * scale, self.dtype)
            limits = (graph.constant("limit", sign * model.encoding.limit, self.dtype) for sign in (-1, 1))
            self._inputs = graph.op("Clip", "projected", graph.op("Floor", "floored", mixed), *limits)
            weights, biases = model.planes.weights, model.planes.biases
        self._weights, self._biases = weights, biases
        self.count, self.width = weights.shape

    def all(self) -> str:
        """g, shape (rows, planes)."""
        return self.sides(range(self.count))

    def sides(self, sides: Sequence[int]) -> str:
        """The score of each of these sides, shape (rows, sides)."""
        planes, is_negative = list(map(plane_of, sides)), np.array(sides) < 0
        signs = np.where(is_negative, -1, 1)
        weights, biases = signs[:, None] * self._weights[planes], signs * self._biases[planes] + is_negative
        return self._graph.linear("g", self._inputs, weights, biases, self.dtype)
