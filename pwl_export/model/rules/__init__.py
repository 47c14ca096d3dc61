"""A rule turns the features, or the last layer's outputs, into class scores or a leaf."""

from pwl_export.model.rules.base import PlaneRule, Rule, plane_of
from pwl_export.model.rules.forest import Forest, Points
from pwl_export.model.rules.regions import Regions
from pwl_export.model.rules.tree import Node, Tree
from pwl_export.model.rules.trees import IN_SET, MISSING_CODE, MISSING_LEFT, MISSING_RIGHT, Split, Splits
from pwl_export.model.rules.votes import Votes

__all__ = [
    "IN_SET",
    "MISSING_CODE",
    "MISSING_LEFT",
    "MISSING_RIGHT",
    "Forest",
    "Node",
    "PlaneRule",
    "Points",
    "Regions",
    "Rule",
    "Split",
    "Splits",
    "Tree",
    "Votes",
    "plane_of",
]
