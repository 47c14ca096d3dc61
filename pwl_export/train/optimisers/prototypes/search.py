"""Choosing a recipe by validation: its size, its bits, its noise and decay, and for wide data its shape."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from pwl_export.model import Model
from pwl_export.train.optimisers.prototypes.rows import BATCH, Rows
from pwl_export.train.optimisers.prototypes.training import Recipe, stand_in, train
from pwl_export.train.prepare.columns import rank_columns
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.scaling import Scaling
from pwl_export.train.validation import Contest, Trial

MOST_PLANES = 2_000
_MOST_ROWS = 250_000
_WIDE = 24  # features, above which a projection or fewer columns may pay
_MOST_DIRECTIONS = 40
_NOISES = (0.15, 0.35, 0.6, 1.0, 1.5, 2.3, 3.5)
_DECAYS = (2e-5, 1e-4)
_STARTS = 6
_PLENTY, _ROWS_A_PLANE = 500, 8  # more planes than these allow are not tried


class Search:
    def __init__(self, contest: Contest, seed: int, advance: Callable[[float], None]) -> None:
        """`advance` hears of the final training's progress."""
        self._contest, self._seed, self._advance = contest, seed, advance
        self._data, self._budget = contest.data, contest.budget
        self._classes = self._fewest = self._most = len(self._data.classes)
        self._ranks: dict[Dataset, list[int]] = {}
        self._prepared: dict[tuple[Dataset, int], Rows] = {}
        self._tried: dict[Recipe, Trial] = {}

    def run(self, planes: int | None, bits: int | None) -> None:
        """Make the trials, in the contest. What the caller fixes is not varied."""
        widths = [bits] if bits else [4, 8]
        may_reshape = self._budget.is_limited or not planes
        if (start := self._start(planes, bits)) is None:
            return
        self._try(self._resized(start, factor) for factor in (1, 4, 16))
        self._climb(lambda best: self._resized(best, 3))
        if may_reshape and len(self._data.columns) > _WIDE:
            self._climb(self._narrower)
            self._try(self._projected(self._best))
        self._tune_noise()
        if self._data.louder is not None:
            self._try(self._resized(self._best._replace(swells=True), factor) for factor in (1, 3))
        self._try(self._best._replace(bits=width) for width in widths)
        self._climb(lambda best: self._resized(best, 2))
        self._climb(lambda best: self._resized(best, 0.5))
        if not self._tried[self._best].is_underfit:  # else decay can only cost, though a short trial may hide it
            self._try(self._best._replace(decay=decay) for decay in _DECAYS)
        self._tune_noise()
        if not self._budget.is_limited:  # smaller models are worth a look so long as they keep up
            recipe, leader = self._best._replace(bits=widths[0]), self._tried[self._best]
            while self._trial(recipe).is_within_noise_of(leader) and recipe.planes > self._fewest:
                recipe = self._resized(recipe, 2 / 3)

    def probe(self, bits: int | None) -> Trial | None:
        """One of the first trials of `run`, to tell whether planes have promise."""
        start = self._start(None, bits)
        return self._trial(self._sized(self._resized(start, 4))) if start else None

    def _start(self, planes: int | None, bits: int | None) -> Recipe | None:
        self._fewest = planes or self._classes
        self._most = planes or max(self._classes, min(_PLENTY, len(self._data) // _ROWS_A_PLANE))
        return self._with_columns_that_fit(Recipe(self._fewest, bits or 4))

    def smallest(self, planes: int | None, bits: int | None) -> Model:
        """The least that this method can make, once the budget is known to allow it."""
        recipe = Recipe(planes or self._classes, bits or 4, columns=1)
        self._budget.require_fit(stand_in(self._rows(self._data, 1), recipe))
        return self._fit(recipe, self._data, final=True)

    @property
    def _best(self) -> Recipe:
        return min(self._tried, key=lambda recipe: self._tried[recipe].loss)

    def _with_columns_that_fit(self, recipe: Recipe) -> Recipe | None:
        """The recipe with as many columns as let it fit."""
        columns = len(self._data.columns)
        while columns and self._sized(recipe._replace(columns=columns)).planes < recipe.planes:
            columns = columns * 3 // 5
        return recipe._replace(columns=columns % len(self._data.columns)) if columns else None

    def _resized(self, recipe: Recipe, factor: float) -> Recipe:
        return recipe._replace(planes=max(self._fewest, min(self._most, int(recipe.planes * factor))))

    def _narrower(self, recipe: Recipe) -> Recipe:
        return recipe._replace(columns=max(1, (recipe.columns or len(self._data.columns)) * 2 // 5))

    def _projected(self, recipe: Recipe) -> Iterator[Recipe]:
        """Projections of all the columns, with planes to spend what they save."""
        features = len(self._rows(self._contest.folds[0][0], 0).features)
        for share in (0.6, 0.35):  # of the bytes, at half a byte a weight
            most = min(_MOST_DIRECTIONS, features / 2, len(self._data) / 4, 2 * share * self._budget.most / features)
            larger = self._resized(recipe, 4)
            if 2 <= most < larger.planes:
                yield larger._replace(directions=int(most), columns=0)

    def _tune_noise(self) -> None:
        def stepped(by: int, recipe: Recipe) -> Recipe:
            return recipe._replace(noise=_NOISES[np.clip(_NOISES.index(recipe.noise) + by, 0, len(_NOISES) - 1)])

        self._climb(partial(stepped, 1))
        self._climb(partial(stepped, -1))

    def _climb(self, step: Callable[[Recipe], Recipe]) -> None:
        """Take steps from the best recipe for as long as they lead to a better one."""
        last = None
        while last != (last := self._best) and self._tried[last].misses.any():
            self._try([step(last)])

    def _try(self, recipes: Iterable[Recipe]) -> None:
        for recipe in map(self._sized, recipes):
            if recipe.planes >= self._fewest:
                self._trial(recipe)

    def _trial(self, recipe: Recipe) -> Trial:
        if recipe not in self._tried:
            self._tried[recipe] = self._contest.enter("prototypes", partial(self._fit, recipe))
        return self._tried[recipe]

    def _sized(self, recipe: Recipe, data: Dataset | None = None) -> Recipe:
        """The recipe with as many of its planes as fit, which may be too few to be a model."""
        rows = self._rows(data or self._contest.folds[0][0], recipe.columns)
        planes = self._budget.largest(
            len(rows.classes) - 1, recipe.planes, lambda n: stand_in(rows, recipe._replace(planes=n))
        )
        return recipe._replace(planes=planes)

    def _fit(self, recipe: Recipe, data: Dataset, final: bool) -> Model:
        # Planes too few even for the training rows end in a local optimum, so the best of several starts pays.
        is_cramped = final and recipe in self._tried and self._tried[recipe].is_underfit
        rows = self._rows(data, recipe.columns)
        fitting = self._sized(recipe, data).planes
        recipe = recipe._replace(
            planes=max(fitting, len(rows.classes)), directions=min(recipe.directions, *rows.z.shape)
        )
        # Steps grow with the rows, up to a limit that shrinks as each step gets dearer.
        cost = (
            250
            + recipe.planes * (1 + (recipe.directions or len(rows.features)) / 50)
            + len(rows.features) * (1 + recipe.directions / 40)
        )
        epochs, effort = (500, 20e6) if final else (50, 1.5e6)
        steps = int(max(400 if final else 120, min(epochs * len(rows.y) / BATCH, effort / cost)))
        if not is_cramped or recipe.planes == len(rows.classes):
            return train(rows, recipe, steps, self._seed, self._advance if final else lambda _: None)
        models = (
            train(rows, recipe, steps // 2, self._seed + start, lambda share: self._advance(share / _STARTS))
            for start in range(_STARTS)
        )
        return min(models, key=lambda model: data.misses(model).sum())

    def _rows(self, data: Dataset, columns: int) -> Rows:
        columns %= len(data.columns)
        if (data, columns) not in self._prepared:
            some = data.sample(_MOST_ROWS, np.random.default_rng(self._seed))
            if columns:
                if data not in self._ranks:
                    self._ranks[data] = rank_columns(data, self._seed)
                some = some.keeping(self._ranks[data][:columns])
            self._prepared[data, columns] = Rows(some, Scaling.within(self._budget, some), self._seed)
        return self._prepared[data, columns]
