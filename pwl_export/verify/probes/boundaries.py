"""Finding the points where a model changes its mind: class boundaries and exact ties."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.verify.probes.rules import Source
from pwl_export.verify.probes.space import Space

_TRIALS = 512


def explore(space: Space, source: Source, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Pairs of points that straddle a class boundary, spread over as many of the rule's tests as can be reached."""
    points = space.sample(4 * count, rng)
    crossings = list(source.crossings(points))
    points = np.concatenate([points, *(ends for pair in crossings for ends in pair)])
    # Drawing classes evenly keeps a small class from going unprobed.
    _, classes, sizes = np.unique(space.decide(points).winner, return_inverse=True, return_counts=True)
    drawn = points[rng.choice(len(points), (2, 2 * count), p=1 / sizes[classes] / len(sizes))]
    starts, ends = np.concatenate([*crossings, drawn], axis=1)
    differ = np.flatnonzero(space.decide(starts).winner != space.decide(ends).winner)
    differ = differ[: count + sum(len(pair[0]) for pair in crossings)]
    return starts[differ], ends[differ]


def bisect(space: Space, starts: Array, ends: Array) -> tuple[Array, Array]:
    """Narrow each pair, keeping its classes apart, until it differs by one step in one column."""
    starts, ends = starts.copy(), ends.copy()
    classes = space.decide(starts).winner
    while len(wide := np.flatnonzero(np.abs(ends - starts).sum(axis=1) > 1)):
        difference = ends[wide] - starts[wide]
        # Every second odd column rounds up, so that a distance of single steps is halved too.
        middle = starts[wide] + np.sign(difference) * (
            (np.abs(difference) + np.cumsum(difference % 2, axis=1) % 2) // 2
        )
        same = space.decide(middle).winner == classes[wide]
        starts[wide[same]], ends[wide[~same]] = middle[same], middle[~same]
    return starts, ends


def ties(space: Space, source: Source, starts: Array, ends: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Points near each boundary pair where a plane is exactly 0 or 1, or two scores are exactly equal."""
    model = space.model
    near = {0, 1, model.min_margin, model.min_margin - 1, 1 - model.min_margin, 2 - model.min_margin}
    scores = space.decide(starts).scores
    for at, point in enumerate(starts):
        for value in source.turning_sums(point, ends[at]):
            yield from _solve(space, point, value, sorted(near), rng)
        if scores is not None:
            rivals = np.argsort(-scores[:, at], kind="stable")[:2]
            yield from _solve(space, point, partial(_score_difference, space, rivals), sorted(near), rng)


def _score_difference(space: Space, rivals: Array, points: Array) -> Array:
    first, second = np.asarray(space.decide(points).scores, dtype=np.int64)[rivals]
    difference: Array = first - second
    return difference


def _solve(
    space: Space, point: Array, value: Callable[[Array], Array], targets: list[int], rng: np.random.Generator
) -> Iterator[Array]:
    """Points close by where `value`, which is linear there, meets each target.

    Two sets of small moves, on different columns, are tried apart; a pair whose effects add up is a solution.
    """
    columns = rng.permutation(space.movable)[:8]
    here = value(point[None])[0]
    trials = max(32, _TRIALS * 16 // max(16, len(point))) if len(columns) else 1  # categories alone leave no move
    for reach in (3, 12, 128):
        moves = np.zeros((2, trials, len(point)), dtype=np.int64)
        for half, own in zip(moves, (columns[::2], columns[1::2]), strict=True):
            half[:, own] = rng.integers(-reach, reach + 1, (trials, len(own)))
        first, second = value(space.clip(point + np.concatenate(moves))).reshape(2, -1) - here
        effects, first_moves = np.unique(first, return_index=True)
        lacking, second_moves = np.unique(-here - second, return_index=True)
        for target in list(targets):
            places = np.searchsorted(effects, target + lacking)
            adds_up = effects.take(places, mode="clip") == target + lacking
            left, right = first_moves[places[adds_up]], second_moves[adds_up]
            found = space.clip(point + moves[0, left[:8]] + moves[1, right[:8]])
            if len(found) and len(hits := found[value(found) == target]):
                targets.remove(target)
                yield hits[0]
        if not targets:
            return
