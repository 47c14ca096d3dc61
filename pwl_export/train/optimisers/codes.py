"""Turning a code, which gives each class's side of each plane, into a rule."""

import math
from itertools import combinations

import numpy as np

from pwl_export.model import Node, PlaneRule, Regions, Tree, Votes
from pwl_export.model.limits import Array

SIGN_OF_PLANE = Regions((((~0,),), ((0,),)))
_MOST_GAIN = 16  # every doubling costs the planes a bit of their range


def pairwise_code(classes: int) -> Array:
    """Return a column for each pair i < j, positive for i."""
    first, second = np.triu_indices(classes, 1)
    identity = np.eye(classes, dtype=np.int64)
    return np.asarray(identity[:, first] - identity[:, second])


def decode(code: Array, decide: str) -> PlaneRule:
    """Return the rule of "hamming" distance, or of the "min" or "mean" of the memberships min(1, code * g)."""
    cared = np.count_nonzero(code, axis=1)
    ones = np.ones(len(code), dtype=np.int64)
    if decide == "hamming":  # minus twice the disagreements, up to a constant
        return Votes(code, ones, cared.max() - cared)
    if decide == "min":  # any two classes disagree on a bit, so the cap at 1 cannot change the winner
        return Regions(tuple((tuple(sides),) for sides in Votes(code, ones, ones).sides))
    gains = math.lcm(*cared.tolist()) // cared.astype(object)
    if gains.max() > _MOST_GAIN:
        gains = np.maximum(1, np.rint(_MOST_GAIN * cared.min() / cared))
    gains = gains.astype(np.int64)
    # Measured from full membership, so that a rounded gain does not favour a class.
    return Votes(code, gains, (gains * cared).max() - gains * cared, cap=1)


def elimination(classes: int) -> Tree:
    """Return the DDAG over `pairwise_code`, in which the first or the last class that is left drops out each time."""
    planes = {pair: at for at, pair in enumerate(combinations(range(classes), 2))}
    spans = [(first, first + width) for width in range(classes - 1, 0, -1) for first in range(classes - width)]
    node = {span: at for at, span in enumerate(spans)} | {(c, c): ~c for c in range(classes)}
    return Tree(tuple(Node(planes[i, j], node[i + 1, j], node[i, j - 1]) for i, j in spans))
