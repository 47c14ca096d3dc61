"""A source of probe points for each rule: where it changes its mind, and where its sums are largest."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from pwl_export.handlers import Handlers
from pwl_export.model import Forest, Regions, Splits, Tree, Votes
from pwl_export.model.limits import Array
from pwl_export.model.rules import IN_SET
from pwl_export.verify.probes.space import Space

_Way = list[tuple[int, Array]]  # for each test on it: the feature, and the cells of its column that pass
_MOST_STEPS = 3_000


class Source:
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng
        self._rule: Any = space.model.rule

    def crossings(self, points: Array) -> Iterator[Array]:
        """Points on either side of each of its tests, near these. Each has shape (2, pairs, columns)."""
        raise NotImplementedError

    def steps(self) -> Array:
        """Neighbouring points at which a score changes, though the class may not. Shape (2, pairs, columns)."""
        return np.empty((2, 0, len(self._space.low)), dtype=np.int64)

    def corners(self) -> Array:
        """The points at which an overflow would show."""
        return np.empty((0, len(self._space.low)), dtype=np.int64)

    def turning_sums(self, start: Array, end: Array) -> list[Callable[[Array], Array]]:
        """Sums that change sign between two neighbouring points, and so should be tried at exactly 0 and 1."""
        return []


class PlaneSource(Source):
    def crossings(self, points: Array) -> Iterator[Array]:
        planes = np.repeat(np.arange(len(self._rule.planes)), 2)
        near = points[self._rng.integers(len(points), size=len(planes))]
        yield self._across(planes, near, self._values(planes, near))

    def corners(self) -> Array:
        model, planes = self._space.model, self._rule.planes
        signs = np.sign(self._slopes(planes.weights[np.argsort(planes.bounds(model.input_bounds[-1]))[-20:]]))
        return self._space.clip(np.concatenate([signs, -signs]) * model.encoding.limit)

    def turning_sums(self, start: Array, end: Array) -> list[Callable[[Array], Array]]:
        here, there = self._rule.planes.evaluate(self._space.inputs(np.array([start, end]))).T > 0
        return [partial(self._values, plane) for plane in np.flatnonzero(here != there)[:2]]

    def _across(self, planes: Array, points: Array, g: Array) -> Array:
        slopes = self._slopes(self._rule.planes.weights[planes])
        unit = slopes / np.maximum(np.abs(slopes).max(axis=1, keepdims=True), 1e-30)
        distance = -g[:, None] / np.maximum((unit * slopes).sum(axis=1, keepdims=True), 1e-30)
        return np.array([self._space.clip(np.rint(points + (distance + by) * unit)) for by in (-2, 2)])

    def _values(self, planes: Array, points: Array) -> Array:
        """g of each point, on one plane or on a plane of its own."""
        own, planes, space = self._rule.planes, np.broadcast_to(planes, len(points)), self._space
        sums = [
            np.einsum("ij,ji->i", own.weights[planes[rows]], space.inputs(points[rows]).astype(np.int64))
            for rows in space.chunks(points)
        ]
        return np.asarray(np.concatenate(sums) + own.biases[planes])

    def _slopes(self, weights: Array) -> Array:
        """How much each row of weights changes for one step along each column, where no layer clamps."""
        space = self._space
        first_features = np.searchsorted(space.model.encoding.sources, np.arange(len(space.low)))
        return np.asarray(space.model.on_features(weights)[..., first_features] * space.is_number)


class TreeSource(PlaneSource):
    def crossings(self, points: Array) -> Iterator[Array]:
        """Crossing one node opens the way to the next."""
        space, done = self._space, set[int]()
        while len(points):
            steps = [
                (some[rows], nodes, g)
                for some in space.chunks(points)
                for rows, nodes, g, _ in self._rule.walk(space.inputs(points[some]))
            ]
            rows, nodes, g = (np.concatenate([step[part] for step in steps]) for part in range(3))
            nearest = np.lexsort((np.abs(g), nodes))
            rank = np.arange(len(nodes)) - np.searchsorted(nodes[nearest], nodes[nearest])
            chosen = nearest[(rank < 3) & ~np.isin(nodes[nearest], list(done))]
            done.update(nodes[chosen].tolist())
            planes = np.array([node.plane for node in self._rule.nodes])[nodes[chosen]]
            yield (pair := self._across(planes, points[rows[chosen]], g[chosen]))
            points = np.concatenate(pair)


class ForestSource(Source):
    def crossings(self, points: Array) -> Iterator[Array]:
        yield self._steps

    def steps(self) -> Array:
        return self._steps

    @cached_property
    def _steps(self) -> Array:
        """A pair across each cut, or across as many as is quick. For a cut that a tree tests, both points reach it."""
        space, sources = self._space, self._space.model.encoding.sources
        sweep = space.clip(np.arange(space.high.max() + 1)[:, None] + 0 * space.low)
        codes = space.inputs(sweep).astype(np.int64)  # of each feature, in each cell of its column
        tests: dict[object, Callable[[], _Way]] = {}
        for tree in self._rule.trees:
            for at, (feature, rank, kind, *_) in enumerate(tree.splits):
                tests.setdefault(
                    (feature, tree.sets[rank] if kind == IN_SET else rank), partial(_way_to, tree, at, codes)
                )
        for table in self._rule.tables:
            for rank in range(len(table.values) + table.first - 1):
                tests[table.feature, rank] = partial(list, [(table.feature, codes[table.feature] > rank)])
        ways = list(tests.values())[:: 1 + len(tests) // _MOST_STEPS]
        pairs = np.array([space.sample(len(ways), self._rng)] * 2)
        for at, (*way, (feature, is_right)) in enumerate(find() for find in ways):
            for side in (0, 1):
                allowed: dict[int, Array] = {}
                for tested, passes in [*way, (feature, is_right == side)]:
                    allowed[sources[tested]] = allowed.get(sources[tested], True) & passes
                for column, is_allowed in allowed.items():
                    if len(cells := sweep[is_allowed, column]):
                        pairs[side, at, column] = cells[-1] if column == sources[feature] and not side else cells[0]
        return pairs


def _way_to(tree: Splits, at: int, codes: Array) -> _Way:
    """From the root to the split, and on to its right."""
    way, is_right = [], 1
    while True:
        own = codes[feature := tree.splits[at].feature]
        way.append((feature, tree.nodes.goes_right(np.full(len(own), at), own) == is_right))
        if not at:
            return way[::-1]
        is_right, at = (int(found[0]) for found in np.nonzero(tree.table[3:5] == at))


SOURCES = Handlers[type[Source]](
    "the search for probe rows", {Regions: PlaneSource, Votes: PlaneSource, Tree: TreeSource, Forest: ForestSource}
)
