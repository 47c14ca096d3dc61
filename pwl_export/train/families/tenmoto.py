"""The piecewise-linear classifier of Tenmoto, Kudo and Shimbo (1998)."""

from dataclasses import dataclass, replace
from typing import Any, Self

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


@dataclass(frozen=True)
class Tenmoto(Family):
    """A candidate is the number of prototypes for each class, or None to let the rows decide it."""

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
        if history.leader is None:
            yield self.smallest(data, context)
        elif history.leader.planes > len(data.classes) and history.leader.results[0].model.has_scores:
            yield [self.n_prototypes]  # the leader shows that curved boundaries pay

    def smallest(self, data: Dataset, context: Context) -> list[int | None]:
        # Regions around a class that never leads anywhere are mostly noise, and one prototype may rank better.
        return [self.n_prototypes] if self.n_prototypes else [None, 1]

    def fit(self, candidate: int | None, data: Dataset, context: Context) -> Model:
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

    def attributes(self, candidate: int | None, data: Dataset, context: Context) -> dict[str, Any]:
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

    def _constructed(self, count: int | None, data: Dataset, context: Context) -> tuple[Layouts, list[Layout], Layout]:
        """Lay out planes for each error limit. The best has the shortest description among those that fit."""

        def construct() -> tuple[Layouts, list[Layout], Layout]:
            layouts = Layouts(data, count)
            limits: tuple[float, ...] = _ERROR_LIMITS if context.is_final else _ERROR_LIMITS[::2]
            if self.max_error is not None:
                limits = (self.max_error,)
            tried = [layouts.at(limit, self.regions == "grown") for limit in limits]

            def excess(layout: Layout) -> float:
                draft = Draft(layouts.scaling, layout.planes[:, :-1], layout.planes[:, -1], layout.rule)
                return context.budget.excess(round_draft(draft, data.classes, context.bits or 4)[0])

            return (
                layouts,
                tried,
                min(tried, key=lambda layout: (excess(layout), layout.model_bits + layout.label_bits)),
            )

        return data.cached(("tenmoto", count), construct)
