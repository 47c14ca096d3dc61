"""A tree whose planes each read one feature, as thresholds on its columns' own values."""

from typing import NamedTuple

import numpy as np

from pwl_export.model import AsIs, Encoding, Grid, Model, Tree


class Threshold(NamedTuple):
    """A plane that reads one feature. Its positive side lies above the `rank` if it `rises`, and otherwise not."""

    feature: int
    rank: int
    rises: bool

    def is_on_grid(self, encoding: Encoding) -> bool:
        reading = encoding.readings[self.feature]
        return isinstance(reading.reader, Grid) and isinstance(reading.map, AsIs)

    def lowest_above(self, encoding: Encoding) -> float:
        """Return the lowest value of its column that lies above the rank."""
        return float(encoding.readings[self.feature].reader.edge(self.rank + 1))


def thresholds(model: Model, rule: Tree) -> list[Threshold] | None:
    """Return each node's test, or None if the tree cannot be nested tests of one feature each."""
    weights, biases, spans = rule.planes.weights, rule.planes.biases.tolist(), model.encoding.spans
    has_shared_nodes = len(rule.leaf_classes) != len(rule.nodes) + 1
    if model.layers or model.min_margin > 1 or has_shared_nodes:
        return None
    if (np.count_nonzero(weights, axis=1) != 1).any():
        return None
    features, tests = np.abs(weights).argmax(axis=1).tolist(), []
    for node in rule.nodes:
        feature, bias = features[node.plane], biases[node.plane]
        weight = int(weights[node.plane, feature])
        rank = -bias // weight if weight > 0 else (bias - 1) // -weight
        if not spans[feature][0] <= rank < spans[feature][1]:
            return None
        tests.append(Threshold(feature, rank, weight > 0))
    return tests
