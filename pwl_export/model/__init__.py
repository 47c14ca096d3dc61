"""The integer model that Python and every export run. It needs numpy alone."""

from pwl_export.model.calibration import Calibration
from pwl_export.model.column import Column
from pwl_export.model.decision import NO_CLASS, Answers
from pwl_export.model.encoding import Block, Encoding
from pwl_export.model.familiar import Familiar
from pwl_export.model.frame import Frame
from pwl_export.model.labels import Label
from pwl_export.model.layers import Layer
from pwl_export.model.maps import AsIs, Feature, Indicators, Lookup
from pwl_export.model.model import Model, as_model, load
from pwl_export.model.planes import Planes
from pwl_export.model.readers import Calendar, Cuts, Grid, Levels
from pwl_export.model.records import Construction, Origin, Profile
from pwl_export.model.rules import (
    MISSING_CODE,
    Forest,
    Node,
    PlaneRule,
    Points,
    Regions,
    Rule,
    Split,
    Splits,
    Tree,
    Votes,
)

__all__ = [
    "MISSING_CODE",
    "NO_CLASS",
    "Answers",
    "AsIs",
    "Block",
    "Calendar",
    "Calibration",
    "Column",
    "Construction",
    "Cuts",
    "Encoding",
    "Familiar",
    "Feature",
    "Forest",
    "Frame",
    "Grid",
    "Indicators",
    "Label",
    "Layer",
    "Levels",
    "Lookup",
    "Model",
    "Node",
    "Origin",
    "PlaneRule",
    "Planes",
    "Points",
    "Profile",
    "Regions",
    "Rule",
    "Split",
    "Splits",
    "Tree",
    "Votes",
    "as_model",
    "load",
]
