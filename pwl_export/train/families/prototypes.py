"""Several planes for each class, of which the largest wins, all trained at once."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pwl_export.model import Model
from pwl_export.train.checks import check_range
from pwl_export.train.optimisers.prototypes.rows import BATCH, Rows
from pwl_export.train.optimisers.prototypes.training import Recipe, stand_in, train
from pwl_export.train.prepare.columns import best_columns
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.scaling import Scaling
from pwl_export.train.search.family import Context, Family, Proposals
from pwl_export.train.search.history import History
from pwl_export.train.search.trial import Trial

_MOST_PLANES = 2_000
_PLENTY, _ROWS_A_PLANE = 500, 6  # more planes than these allow are not tried
_MOST_ROWS = 250_000
_WIDE = 24  # columns, above which a projection or fewer columns may pay
_MOST_DIRECTIONS = 40
_NOISES = (0.15, 0.35, 0.6, 1.0, 1.5, 2.3, 3.5)
_DECAYS = (2e-5, 1e-4)
_FEWEST_STARTS, _MOST_STARTS, _PLANES_IN_ALL_STARTS = 2, 6, 300


class _Schedule(NamedTuple):
    fewest_steps: int
    epochs: int
    steps_a_plane: int
    work: float


_TRIAL = _Schedule(fewest_steps=120, epochs=40, steps_a_plane=20, work=1.2e6)
# A window's features all rise and fall with the signal's strength, and descent is slow to find what else is in them.
_TRIAL_ON_WINDOWS = _TRIAL._replace(epochs=200, steps_a_plane=30)
_FINAL = _Schedule(fewest_steps=500, epochs=500, steps_a_plane=200, work=10e6)


@dataclass(frozen=True)
class Prototypes(Family):
    """A candidate is a `Recipe`. The search changes one of its settings at a time."""

    cost = 4

    planes: int | None = None

    def check(self, data: Dataset, context: Context) -> None:
        check_range("planes, which need one a class,", self.planes, len(data.classes), _MOST_PLANES)

    def propose(self, data: Dataset, context: Context, history: History) -> Proposals:
        moves = _Moves(data, context, self.planes)
        opening = moves.opening()
        yield opening
        if not history.best:
            return
        earlier = history.trials[opening[0]]
        if len(data.columns) > _WIDE and (context.budget.is_limited or not self.planes):
            yield from history.climb(moves.reshaped)
        for move in (moves.noise, moves.gain, moves.bits, moves.size, moves.decay, moves.noise):
            if not history.is_promising(earlier, history.best):
                return
            # Decay can only cost a model that is too small, though a short trial may hide that.
            if move != moves.decay or not history.best.is_underfit:
                yield from history.climb(moves.that_fit(move))
        if not context.budget.is_limited:
            yield list(moves.smaller(history.best.candidate))

    def smallest(self, data: Dataset, context: Context) -> list[Recipe]:
        return [Recipe(self.planes or len(data.classes), context.bits or 4, columns=1)]

    def starts(self, trial: Trial) -> int:
        """Planes that are too few even for the training rows end in a local optimum, so several starts pay."""
        if not trial.is_underfit or trial.planes == len(trial.results[0].model.classes):
            return 1
        return max(_FEWEST_STARTS, min(_MOST_STARTS, _PLANES_IN_ALL_STARTS // trial.planes))

    def fit(self, candidate: Recipe, data: Dataset, context: Context) -> Model:
        rows = _rows(data, context, candidate.columns)
        recipe = candidate._replace(directions=min(candidate.directions, *rows.z.shape))
        recipe = recipe._replace(planes=max(_planes_that_fit(recipe, data, context), self.planes or len(rows.classes)))
        trial = _TRIAL if data.amplified is None else _TRIAL_ON_WINDOWS
        steps = context.effort.length * _steps(recipe, rows, _FINAL if context.is_final else trial)
        return train(rows, recipe, int(steps), context.seed)


class _Moves:
    """The ways of changing a recipe for these rows."""

    def __init__(self, data: Dataset, context: Context, planes: int | None) -> None:
        self._data = data
        self._context = context
        self._fewest = planes or len(context.classes)
        self._most = planes or max(self._fewest, min(_PLENTY, len(data) // _ROWS_A_PLANE))

    def opening(self) -> list[Recipe]:
        """Return recipes of very different sizes, with as many columns as let the smallest fit."""
        recipe = Recipe(self._fewest, self._context.bits or 4)
        columns = len(self._data.columns)
        while _planes_that_fit(recipe, self._data, self._context) < recipe.planes:
            columns = columns * 3 // 5
            if not columns:
                return []
            recipe = recipe._replace(columns=columns)
        larger = recipe._replace(varies_gain=self._data.amplified is not None)
        return self._fitting([recipe, self._resized(larger, 4), self._resized(larger, 16)])

    def that_fit(self, move: Callable[[Recipe], Iterable[Recipe]]) -> Callable[[Recipe], Iterable[Hashable]]:
        return lambda recipe: self._fitting(move(recipe))

    def reshaped(self, recipe: Recipe) -> list[Recipe]:
        """Return the recipe with fewer columns or behind a projection, and with planes to spend what that saves."""
        if recipe.directions:
            return []
        columns = max(1, (recipe.columns or len(self._data.columns)) * 2 // 5)
        recipes = [recipe._replace(columns=columns)]
        features = len(_rows(self._data, self._context, 0).features)
        larger = self._resized(recipe, 4)
        for share in (0.6, 0.35):  # of the bytes, at half a byte a weight
            affordable = 2 * share * self._context.budget.most / features
            directions = int(min(_MOST_DIRECTIONS, features / 2, len(self._data) / 4, affordable))
            if 2 <= directions < larger.planes and "reasons" not in self._context.needs:
                recipes.append(larger._replace(directions=directions, columns=0))
        return self._fitting(recipes)

    def noise(self, recipe: Recipe) -> list[Recipe]:
        position = _NOISES.index(recipe.noise)
        return [recipe._replace(noise=noise) for noise in _NOISES[max(0, position - 1) : position + 2]]

    def gain(self, recipe: Recipe) -> list[Recipe]:
        return [] if self._data.amplified is None else [recipe._replace(varies_gain=not recipe.varies_gain)]

    def bits(self, recipe: Recipe) -> list[Recipe]:
        return [recipe._replace(bits=self._context.bits or 8)]

    def size(self, recipe: Recipe) -> list[Recipe]:
        return [self._resized(recipe, factor) for factor in (2, 0.5)]

    def decay(self, recipe: Recipe) -> list[Recipe]:
        return [recipe._replace(decay=decay) for decay in _DECAYS]

    def smaller(self, recipe: Recipe) -> Iterator[Recipe]:
        """Yield recipes that may keep up with this one in fewer bytes."""
        for factor in (1, 2 / 3):
            yield self._resized(recipe._replace(bits=self._context.bits or 4), factor)

    def _resized(self, recipe: Recipe, factor: float) -> Recipe:
        return recipe._replace(planes=max(self._fewest, min(self._most, int(recipe.planes * factor))))

    def _fitting(self, recipes: Iterable[Recipe]) -> list[Recipe]:
        """Return each recipe with as many of its planes as fit the budget, unless those are too few."""
        sized = (recipe._replace(planes=_planes_that_fit(recipe, self._data, self._context)) for recipe in recipes)
        return [recipe for recipe in sized if recipe.planes >= self._fewest]


def _steps(recipe: Recipe, rows: Rows, schedule: _Schedule) -> float:
    """Steps grow with the rows and the planes, up to a limit that shrinks as each step takes more work."""
    features = len(rows.features)
    of_planes = recipe.planes * (1 + (recipe.directions or features) / 50)
    of_inputs = features * (1 + recipe.directions / 40)
    affordable = schedule.work / (250 + of_planes + of_inputs)
    useful = min(schedule.epochs * len(rows.y) / BATCH, schedule.steps_a_plane * (25 + recipe.planes))
    return max(schedule.fewest_steps, min(useful, affordable))


def _planes_that_fit(recipe: Recipe, data: Dataset, context: Context) -> int:
    """Return how many of the recipe's planes fit the budget, which may be too few to be a model."""
    if not context.budget.is_limited:
        return recipe.planes
    rows = _rows(data, context, recipe.columns)
    shape = Recipe(recipe.planes, recipe.bits, directions=recipe.directions, columns=recipe.columns)

    def with_planes(planes: int) -> Model:
        return stand_in(rows, shape._replace(planes=planes))

    return data.cached(shape, lambda: context.budget.largest(len(rows.classes) - 1, shape.planes, with_planes))


def _rows(data: Dataset, context: Context, columns: int) -> Rows:
    def prepare() -> Rows:
        sample = best_columns(data, columns).sample(_MOST_ROWS, np.random.default_rng(0))
        return Rows(sample, Scaling.within(context.budget, sample))

    return data.cached(("prototype rows", columns), prepare)
