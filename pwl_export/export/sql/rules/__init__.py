"""A handler for each rule in SQL."""

from collections.abc import Callable

from pwl_export.export.sql.decision import Found
from pwl_export.export.sql.rules.forest import forest
from pwl_export.export.sql.rules.regions import regions
from pwl_export.export.sql.rules.subjects import raw_kind
from pwl_export.export.sql.rules.tree import tree
from pwl_export.export.sql.rules.votes import votes
from pwl_export.export.thresholds import thresholds
from pwl_export.handlers import Handlers
from pwl_export.model import Forest, Model, Regions, Tree, Votes

# Each takes the model, its rule, the rule's inputs, the extra columns asked for, and the scope.
RULES = Handlers[Callable[..., Found]]("the SQL export", {Regions: regions, Votes: votes, Tree: tree, Forest: forest})


def raw_features(model: Model, extras: list[str]) -> list[int]:
    """Return the features that the rule reads from their columns' own values."""
    if isinstance(model.rule, Forest):
        return [feature for feature in model.used_features if raw_kind(model, feature)]
    if isinstance(model.rule, Tree) and not extras:  # a margin is counted in codes
        return sorted({test.feature for test in thresholds(model, model.rule) or [] if test.is_on_grid(model.encoding)})
    return []
