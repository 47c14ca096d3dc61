"""The scikit-learn estimator for Tenmoto's method."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.evaluate.ranking import only_ranks
from pwl_export.model import Construction, Model, Regions
from pwl_export.model.limits import Array
from pwl_export.train.estimator import PlaneClassifier, check_choice, check_range
from pwl_export.train.finish.calibrate import HeldOut, log_losses
from pwl_export.train.finish.quantise import Draft, freeze, round_draft
from pwl_export.train.optimisers.clusters import Prototypes, find_prototypes
from pwl_export.train.optimisers.tenmoto import description, links, regions, tuning
from pwl_export.train.optimisers.tenmoto.cutting import Cut, Cutter
from pwl_export.train.optimisers.tenmoto.local import LocalTrainer
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.scaling import Scaling
from pwl_export.train.search.budget import Budget
from pwl_export.train.search.progress import progress_bar

_ERROR_LIMITS = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
_MOST_ROWS = 30_000
_MOST_PROTOTYPES = 1_000


class _Attempt(NamedTuple):
    max_error: float
    cuts: list[Cut]
    regions: list[tuple[int, ...]]
    rule: Regions
    model_bits: float
    label_bits: float


@dataclass(kw_only=True, eq=False, repr=False)
class TenmotoClassifier(PlaneClassifier):
    """Planes that cut the links between prototypes of different classes, and a region for each prototype.

    Besides the parameters of `PlaneClassifier`:

    n_prototypes : int or None
        Prototypes for each class. None chooses by validation.
    max_error : float or None
        The most local error that a plane may have and still grow. None chooses by description length.
    regions : "grown" or "links"
        Whether a region also takes other planes that shut out other classes, or only those on its links.
    tune : bool
        Whether to end by tuning all planes together.

    Attributes, where points and planes are in the standardised space of `scaling_`:

    prototypes_ : (prototypes, features)
    prototype_classes_ : (prototypes,) positions in `classes_`
    gabriel_edges_, links_ : (edges, 2) and (links, 2) positions in `prototypes_`
    planes_ : (planes, features + 1) before tuning, with the bias last
    plane_links_ : for each plane, positions in `links_`
    plane_errors_ : (planes,) local errors
    regions_ : for each prototype, its sides
    max_error_ : the limit used
    description_lengths_ : a record for each limit tried: max_error, planes, model_bits, label_bits
    """

    _method = "tenmoto"

    n_prototypes: int | None = None
    max_error: float | None = None
    regions: str = "grown"
    tune: bool = True

    def _check(self, data: Dataset) -> None:
        check_range("the number of prototypes", self.n_prototypes, 1, _MOST_PROTOTYPES // len(data.classes))
        check_range("the error limit", self.max_error, 0.0, 1.0)
        check_choice("regions", self.regions, ("grown", "links"))
        require(self.tune in (True, False, None), f"tune must be True or False, not {self.tune!r}")

    def _train_and_hold_out(self, data: Dataset, budget: Budget, seed: int) -> tuple[Model, HeldOut]:
        model, held_out = super()._train_and_hold_out(data, budget, seed)
        misses = [held.misses(one) for one, _, held in held_out]
        if self.n_prototypes or not misses or not only_ranks(np.concatenate(misses), data.y, data.weights):
            return model, held_out
        # Regions around a class that never leads anywhere are mostly noise, and one prototype a class may rank better.
        plain = copy(self)
        plain.n_prototypes = 1
        with suppress(InputError):
            simpler, its_like = plain._train_and_hold_out(data, budget, seed)
            if its_like and log_losses(its_like).mean() < log_losses(held_out).mean():
                self.__dict__.update(plain.__dict__, n_prototypes=None)
                return simpler, its_like
        return model, held_out

    def _train(self, data: Dataset, budget: Budget, seed: int) -> Model:
        self.scaling_ = Scaling.compact(data)
        data = data.sample(_MOST_ROWS, np.random.default_rng(0))
        z, y, weights = self.scaling_.standardise(data.numbers), data.y, data.weights
        limits = _ERROR_LIMITS if self.max_error is None else (self.max_error,)

        with progress_bar("Training", 1 + len(limits) + 2 * bool(self.tune), self.verbose) as bar:
            if self.n_prototypes:
                counts = np.full(len(data.classes), self.n_prototypes)
            else:
                counts = links.choose_counts(z, y, weights, data.groups)
            prototypes = find_prototypes(z, y, weights, counts, seed=None)
            self.prototypes_, self.prototype_classes_ = prototypes.centres, prototypes.classes
            self.gabriel_edges_ = links.gabriel_edges(prototypes.centres)
            self.links_ = links.links_among(self.gabriel_edges_, prototypes.centres, prototypes.classes)
            require(len(self.links_), "the classes have the same prototypes, so no plane can tell them apart")
            cutter = Cutter(LocalTrainer(z, weights, prototypes), prototypes, self.links_)
            bar.update()

            tried = [self._construct(cutter, prototypes, limit, z, y, weights, bar.update) for limit in limits]
            best = min(tried, key=lambda one: (self._excess(one, data, budget), one.model_bits + one.label_bits))
            self._record(best, tried)
            planes = self.planes_
            if self.tune:
                planes = tuning.tune(planes, best.rule, z, y, weights, seed, lambda share: bar.update(2 * share))
        model = freeze(Draft(self.scaling_, planes[:, :-1], planes[:, -1], best.rule), data, self.bits, budget)
        return replace(model, construction=self._construction())

    def _settled(self) -> dict[str, Any]:
        most = min(int(np.bincount(self.prototype_classes_).max()), _MOST_PROTOTYPES // len(self.classes_))
        return {"n_prototypes": most, "max_error": self.max_error_}

    def _construction(self) -> Construction:
        cells = self.scaling_.cells(self.prototypes_)
        curve = np.round([list(record.values()) for record in self.description_lengths_], 3)
        return Construction(cells, self.prototype_classes_, self.gabriel_edges_.T, curve, float(self.max_error_))

    def _construct(
        self,
        cutter: Cutter,
        prototypes: Prototypes,
        max_error: float,
        z: Array,
        y: Array,
        weights: Array,
        advance: Callable[[float], None],
    ) -> _Attempt:
        cuts = cutter.cut_all(max_error, advance)
        sides = regions.prototype_regions(cuts, self.links_, prototypes, z, y, weights, self.regions == "grown")
        rule = regions.by_class(sides, prototypes.classes)
        predicted = tuning.scores(np.array([cut.plane for cut in cuts]), rule, z).argmax(axis=0)
        errors = len(y) * float(np.average(predicted != y, weights=weights))
        model_bits = description.model_bits(rule, len(cuts), z.shape[1], len(y))
        label_bits = description.label_bits(errors, len(y), len(rule.by_class))
        return _Attempt(max_error, cuts, sides, rule, model_bits, label_bits)

    def _excess(self, construction: _Attempt, data: Dataset, budget: Budget) -> float:
        """By how much the construction must pass the budget."""
        if not budget.is_limited:
            return 0
        planes = np.array([cut.plane for cut in construction.cuts])
        draft = Draft(self.scaling_, planes[:, :-1], planes[:, -1], construction.rule)
        return budget.excess(round_draft(draft, data.classes, self.bits or 4)[0])

    def _record(self, best: _Attempt, tried: list[_Attempt]) -> None:
        self.max_error_, self.regions_ = best.max_error, best.regions
        self.planes_ = np.array([cut.plane for cut in best.cuts])
        self.plane_links_ = [cut.links for cut in best.cuts]
        self.plane_errors_ = np.array([cut.error for cut in best.cuts])
        self.description_lengths_ = [
            {
                "max_error": one.max_error,
                "planes": len(one.cuts),
                "model_bits": one.model_bits,
                "label_bits": one.label_bits,
            }
            for one in tried
        ]
