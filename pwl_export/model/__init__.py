"""The integer model that Python and every export run. It needs numpy alone."""

from pwl_export.model.calibration import Calibration
from pwl_export.model.encoding import Category, Column, Encoding, Feature, Number
from pwl_export.model.frame import Frame
from pwl_export.model.labels import Label
from pwl_export.model.model import Model, as_model, load
from pwl_export.model.planes import Planes, Projection
from pwl_export.model.records import Construction, Profile
from pwl_export.model.rules import Decision, Node, Regions, Rule, Tree, Votes

__all__ = [
    "Calibration",
    "Category",
    "Column",
    "Construction",
    "Decision",
    "Encoding",
    "Feature",
    "Frame",
    "Label",
    "Model",
    "Node",
    "Number",
    "Planes",
    "Profile",
    "Projection",
    "Regions",
    "Rule",
    "Tree",
    "Votes",
    "as_model",
    "load",
]
