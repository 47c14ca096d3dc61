"""Growing planes until every link is cut."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.clusters import Prototypes
from pwl_export.train.optimisers.tenmoto.local import LocalFit, LocalTrainer

_REFUSALS = 4


class Cut(NamedTuple):
    """A plane over the standardised features (bias last), the links it cuts, and its local error."""

    plane: Array
    links: list[int]
    error: float


class Cutter:
    """Cuts the links for any error limit. Fits are remembered, since different limits repeat many of them."""

    def __init__(self, trainer: LocalTrainer, prototypes: Prototypes, links: Array) -> None:
        self._trainer = trainer
        self._classes = prototypes.classes
        self._links = links
        self._midpoints = prototypes.centres[links].mean(axis=1)
        self._fits: dict[frozenset[tuple[int, int]], LocalFit] = {}
        self._firsts = [self._first_fit(*link) for link in links.tolist()]

    def cut_all(self, max_error: float) -> list[Cut]:
        uncut = np.ones(len(self._links), dtype=bool)
        cuts = []
        # Hard links go first: they get a plane of their own anyway, and easy ones can join it.
        for first in np.argsort([-fit.error for fit in self._firsts], kind="stable").tolist():
            if uncut[first]:
                cuts.append(self._grow(first, uncut, max_error))
        return cuts

    def _first_fit(self, negative: int, positive: int) -> LocalFit:
        sides = {negative: -1, positive: 1}
        bisector = self._trainer.bisector(negative, positive)
        fit = self._trainer.fit(sides, bisector)
        if self._trainer.separates(sides, fit.plane):
            return fit
        return LocalFit(bisector, self._trainer.error(sides, bisector))

    def _grow(self, first: int, uncut: Array, max_error: float) -> Cut:
        fit = self._firsts[first]
        links = [first]
        refusals = 0
        sides = dict(zip(self._links[first].tolist(), (-1, 1), strict=True))
        uncut[first] = False
        untried = uncut.copy()
        distance = self._distances(first)
        while fit.error <= max_error and refusals < _REFUSALS and untried.any():
            link = int(np.where(untried, distance, np.inf).argmin())
            untried[link] = False
            wider = self._with_link(sides, link, fit.plane)
            if wider is None:
                continue
            key = frozenset(wider.items())
            if key not in self._fits:
                self._fits[key] = fit if wider == sides else self._trainer.fit(wider, fit.plane)
            trial = self._fits[key]
            if trial.error > max_error or not self._trainer.separates(wider, trial.plane):
                refusals += 1
                continue
            fit = trial
            sides = wider
            uncut[link] = False
            links.append(link)
            distance = np.minimum(distance, self._distances(link))
        return Cut(self._trainer.to_features(fit.plane), links, fit.error)

    def _with_link(self, sides: dict[int, int], link: int, plane: Array) -> dict[int, int] | None:
        """Return the sides with the link's ends added, or None if no way round meets the class limitation."""
        low, high = sorted(self._links[link].tolist(), key=lambda end: self._trainer.centres[end] @ plane)
        for ends in ({low: -1, high: 1}, {low: 1, high: -1}):
            wider = sides | ends
            is_consistent = all(sides.get(end, side) == side for end, side in ends.items())
            classes_by_side = [{self._classes[end] for end in wider if wider[end] == side} for side in (-1, 1)]
            if is_consistent and min(map(len, classes_by_side)) == 1:
                return wider
        return None

    def _distances(self, link: int) -> Array:
        return np.asarray(cdist(self._midpoints[link : link + 1], self._midpoints)[0])
