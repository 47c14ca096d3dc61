"""The piecewise-linear classifier of Tenmoto, Kudo and Shimbo (1998)."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from pwl_export.model import Construction, Model
from pwl_export.train.checks import check_choice, check_flag, check_range
from pwl_export.train.finish.quantise import Draft, freeze, round_draft
from pwl_export.train.optimisers.tenmoto.construction import Layout, Layouts
from pwl_export.train.optimisers.tenmoto.tuning import tune
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.levels import is_crowded
from pwl_export.train.search.family import Context, Family, Proposals
from pwl_export.train.search.history import History

_ERROR_LIMITS = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
_MOST_PROTOTYPES = 1_000
_MOST_CLASSES, _MOST_COLUMNS = 12, 64  # beyond these it is slow, and trails the prototypes
_WIDE = 24  # columns


class Recipe(NamedTuple):
    prototypes: int | None  # for each class; None lets the rows decide
    max_error: float | None  # None takes the limit with the shortest description


@dataclass(frozen=True)
class Tenmoto(Family):
    """A candidate is a `Recipe`."""

    cost = 6

    n_prototypes: int | None = None
    max_error: float | None = None
    regions: str = "grown"
    tune: bool = True

    @classmethod
    def for_auto(cls, data: Dataset, context: Context) -> Self | None:
        is_small = len(data.classes) <= _MOST_CLASSES and len(data.columns) <= _MOST_COLUMNS and not is_crowded(data)
        return cls(max_error=0.08) if is_small else None

    def check(self, data: Dataset, context: Context) -> None:
        check_range("the number of prototypes", self.n_prototypes, 1, _MOST_PROTOTYPES // len(data.classes))
        check_range("the error limit", self.max_error, 0.0, 1.0)
        check_choice("regions", self.regions, ("grown", "links"))
        check_flag("tune", self.tune)

    def propose(self, data: Dataset, context: Context, history: History) -> Proposals:
        asked = Recipe(self.n_prototypes, self.max_error)
        if history.leader is None:
            yield self.smallest(data, context)
            # Wide planes take long to describe, so the shortest description has too few for tuning to work with.
            if self.max_error is None and self.tune and len(data.columns) > _WIDE:
                yield [asked._replace(max_error=_ERROR_LIMITS[0])]
        elif history.leader.planes > len(data.classes) and history.leader.results[0].model.has_scores:
            yield [asked]  # the leader shows that curved boundaries pay

    def smallest(self, data: Dataset, context: Context) -> list[Recipe]:
        # Regions around a class that never leads anywhere are mostly noise, and one prototype may rank better.
        counts = [self.n_prototypes] if self.n_prototypes else [None, 1]
        return [Recipe(count, self.max_error) for count in counts]

    def fit(self, candidate: Recipe, data: Dataset, context: Context) -> Model:
        layouts, tried, best = self._constructed(candidate, data, context)
        planes = best.planes
        if self.tune:
            planes = tune(planes, best.rule, layouts.z, layouts.data, context.seed, context.effort.length)
        draft = Draft(layouts.scaling, planes[:, :-1], planes[:, -1], best.rule)
        model = freeze(draft, layouts.data, context.bits, context.budget)
        construction = Construction(
            layouts.scaling.cells(layouts.prototypes.centres),
            layouts.prototypes.classes,
            layouts.edges.T,
            np.round([list(layout.description().values()) for layout in tried], 3),
            float(best.max_error),
        )
        return replace(model, construction=construction)

    def attributes(self, candidate: Recipe, data: Dataset, context: Context) -> dict[str, Any]:
        layouts, tried, best = self._constructed(candidate, data, context)
        return {
            "scaling_": layouts.scaling,
            "prototypes_": layouts.prototypes.centres,
            "prototype_classes_": layouts.prototypes.classes,
            "gabriel_edges_": layouts.edges,
            "links_": layouts.links,
            "planes_": best.planes,
            "plane_links_": [cut.links for cut in best.cuts],
            "plane_errors_": np.array([cut.error for cut in best.cuts]),
            "regions_": best.regions,
            "max_error_": best.max_error,
            "description_lengths_": [layout.description() for layout in tried],
        }

    def _constructed(self, recipe: Recipe, data: Dataset, context: Context) -> tuple[Layouts, list[Layout], Layout]:
        """Return the layouts of the error limits, and the best: the recipe's own, or the shortest, if it fits."""

        def lay_out() -> tuple[Layouts, list[Layout]]:
            layouts = Layouts(data, recipe.prototypes)
            limits: tuple[float, ...] = _ERROR_LIMITS if context.is_final else _ERROR_LIMITS[::2]
            if self.max_error is not None:
                limits = (self.max_error,)
            return layouts, [layouts.at(limit, self.regions == "grown") for limit in limits]

        layouts, tried = data.cached(("tenmoto", recipe.prototypes), lay_out)

        def rank(layout: Layout) -> tuple[float, bool, float]:
            draft = Draft(layouts.scaling, layout.planes[:, :-1], layout.planes[:, -1], layout.rule)
            excess = context.budget.excess(round_draft(draft, data.classes, context.bits or 4)[0])
            return excess, layout.max_error != recipe.max_error, layout.model_bits + layout.label_bits

        return layouts, tried, min(tried, key=rank)
