"""A tree whose planes read all the features. It grows greedily, and each node is then refitted to suit the rest."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from pwl_export.model import Model, Node, Tree
from pwl_export.model.limits import Array
from pwl_export.train.finish.quantise import Draft, round_draft
from pwl_export.train.optimisers.prototypes.rows import Rows
from pwl_export.train.optimisers.trees import splitting
from pwl_export.train.optimisers.trees.teacher import Teacher
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.scaling import Scaling
from pwl_export.train.search.budget import Budget

MOST_PLANES = 2_000
_MOST_ROWS, _DEEPEST = 100_000, 30
_COPIES_A_PLANE, _FEWEST_COPIES, _MOST_VALUES = 600, 3_000, 7_000_000
_FINAL_ROUNDS, _RENEWED = 5, 0.15


@dataclass(eq=False)
class _Fork:
    """A leaf answers its `label`. A node has a `plane`, and its negative and positive `branches`."""

    label: int = 0
    plane: Array | None = None
    branches: tuple["_Fork", ...] = ()
    errors: int = 0  # that it would make as a leaf, on the latest lesson

    def nodes(self) -> Iterator["_Fork"]:
        """Each before those below it."""
        if self.branches:
            yield self
            for branch in self.branches:
                yield from branch.nodes()

    def parted(self, z: Array, rows: Array) -> Iterator[tuple["_Fork", Array]]:
        goes_right = z[rows] @ self.plane > 0
        return zip(self.branches, (rows[~goes_right], rows[goes_right]), strict=True)

    def leaves(self, z: Array, rows: Array, depth: int = 0) -> Iterator[tuple["_Fork", Array, int]]:
        """Each with the rows that reach it, and its depth."""
        if not self.branches:
            yield self, rows, depth
        else:
            for branch, own in self.parted(z, rows):
                yield from branch.leaves(z, own, depth + 1)

    def answers(self, z: Array) -> Array:
        found = np.empty(len(z), dtype=np.int64)
        for leaf, rows, _ in self.leaves(z, np.arange(len(z))):
            found[rows] = leaf.label
        return found

    def settle(self, y: Array) -> None:
        counts = np.bincount(y, minlength=self.label + 1)
        self.label, self.errors = int(counts.argmax()) if len(y) else self.label, int(len(y) - counts.max())

    def refit(self, z: Array, y: Array) -> Array:
        """From the leaves up. A row matters to a node if just one branch gets it right. It gives which are right."""
        self.settle(y)
        if not self.branches:
            return np.asarray(y == self.label)
        assert self.plane is not None
        is_right, goes_right = np.empty((2, len(y)), dtype=bool), z @ self.plane > 0
        for at, (branch, own) in enumerate(zip(self.branches, (~goes_right, goes_right), strict=True)):
            is_right[at, own] = branch.refit(z[own], y[own])
            is_right[at, ~own] = branch.answers(z[~own]) == y[~own]
        if (matters := is_right[0] != is_right[1]).any():
            self.plane = splitting.refit(z[matters], is_right[1, matters], self.plane)
        return np.asarray(np.where(z @ self.plane > 0, is_right[1], is_right[0]))

    def tidy(self, z: Array, rows: Array) -> None:
        """Takes out the nodes below it that send every row one way, or to one answer."""
        for branch, own in self.parted(z, rows) if self.branches else ():
            while branch.branches and (taken := [one for one, some in branch.parted(z, own) if len(some) == len(own)]):
                vars(branch).update(vars(taken[0]))
            branch.tidy(z, own)
            if {(one.label, one.branches) for one in branch.branches} == {(branch.label, ())}:
                branch.branches = ()

    def prune(self, planes: int) -> None:
        """Takes off the last splits that save the fewest errors."""
        for _ in range(len(list(self.nodes())) - planes):
            twigs = (one for one in self.nodes() if not any(branch.branches for branch in one.branches))
            min(twigs, key=lambda one: one.errors - sum(branch.errors for branch in one.branches)).branches = ()


class ObliqueTrees:
    """One tree that grows on as larger models are asked of it. A `final` one is polished for longer."""

    def __init__(self, data: Dataset, budget: Budget, bits: int, seed: int, final: bool) -> None:
        self._rng, self._budget, self._bits, self._final = np.random.default_rng(seed), budget, bits, final
        data = data.sample(_MOST_ROWS, self._rng)
        self._rows, self._root = Rows(data, Scaling.within(budget, data), seed), _Fork()
        self._models: dict[int, Model] = {}
        self._depth = budget.largest(1, _DEEPEST, lambda depth: self.stand_in(depth, depth))
        most = min(MOST_PLANES, 2**self._depth - 1)
        self.most_planes = budget.largest(1, most, lambda planes: self.stand_in(planes, self._depth))

    def model(self, planes: int) -> Model:
        if planes not in self._models:
            self._models[planes] = self._trained(min(planes, self.most_planes))
        return self._models[planes]

    def stand_in(self, planes: int, depth: int) -> Model:
        """An untrained tree that costs as much as a trained one of that size would."""
        rng, width, root = np.random.default_rng(0), len(self._rows.features), _Fork()
        leaves = [(root, 0)]
        for _ in range(planes):
            while leaves[-1][1] >= depth:
                leaves.pop()
            fork, level = leaves.pop()
            fork.plane = rng.uniform(0.5, 1, width + 1) * rng.choice([-1, 1], width + 1)
            fork.branches = _Fork(0), _Fork(len(self._rows.classes) - 1)
            leaves += [(branch, level + 1) for branch in fork.branches]
        return self._frozen(root)

    @cached_property
    def _teacher(self) -> Teacher:
        return Teacher(self._rows, self._rng)

    def _trained(self, planes: int) -> Model:
        self._root.prune(planes)
        have = len(list(self._root.nodes()))
        sizes = [planes >> halvings for halvings in reversed(range(planes.bit_length())) if planes >> halvings > have]
        for size in sizes:
            self._round(size)
        for _ in range(_FINAL_ROUNDS if self._final else 1):  # the weakest splits make way for new ones
            self._root.prune(max(1, round(planes * (1 - _RENEWED))))
            self._round(planes)
        while not self._budget.holds(model := self._frozen(self._root)) and planes > 1:
            self._root.prune(planes := planes - 1 - planes // 200)
        return model

    def _round(self, planes: int) -> None:
        copies = min(_FEWEST_COPIES + _COPIES_A_PLANE * planes, _MOST_VALUES // len(self._rows.features))
        z, y = self._teacher.lesson(copies * (1 + self._final) // 2)
        order = self._rng.permutation(len(y))  # so that any first few are a fair sample
        z, y = z[order], y[order]
        self._grow(z, y, planes)
        self._root.refit(z, y)
        self._root.tidy(z, np.arange(len(y)))

    def _grow(self, z: Array, y: Array, planes: int) -> None:
        """The leaf whose split removes the most entropy goes first."""
        waiting, order = list[tuple[float, int, _Fork, Array, int]](), count()

        def offer(leaf: _Fork, rows: Array, depth: int) -> None:
            leaf.settle(y[rows])
            if depth < self._depth and (leaf.errors > 1 or leaf is self._root):
                leaf.plane, gain = splitting.split(z[rows], y[rows])
                heapq.heappush(waiting, (-gain, next(order), leaf, rows, depth))

        for found in self._root.leaves(z, np.arange(len(y))):
            offer(*found)
        for _ in range(planes - len(list(self._root.nodes()))):
            if waiting:
                *_rank, fork, rows, depth = heapq.heappop(waiting)
                fork.branches = _Fork(fork.label), _Fork(fork.label)
                for branch, own in fork.parted(z, rows):
                    offer(branch, own, depth + 1)

    def _frozen(self, root: _Fork) -> Model:
        rows, forks = self._rows, {fork: at for at, fork in enumerate(root.nodes())}
        nodes = (Node(at, *(forks.get(to, ~to.label) for to in fork.branches)) for fork, at in forks.items())
        planes, weights = np.array([fork.plane for fork in forks]), np.zeros((len(forks), len(rows.scaling.spread)))
        weights[:, rows.features] = planes[:, :-1]
        draft = Draft(rows.scaling, weights, planes[:, -1], Tree(tuple(nodes)))
        return replace(round_draft(draft, rows.classes, self._bits)[0], method="oblique-tree")
