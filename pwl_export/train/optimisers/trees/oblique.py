"""A tree whose planes read all the features. It grows greedily, and each node is then refitted to suit the rest."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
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
class _Node:
    """A leaf answers its `label`. A node has a `plane`, and its negative and positive `branches`."""

    label: int = 0
    plane: Array | None = None
    branches: tuple["_Node", ...] = ()
    errors: int = 0  # that it would make as a leaf, on the latest rows

    def nodes(self) -> Iterator["_Node"]:
        """Yield each node before those below it."""
        if self.branches:
            yield self
            for branch in self.branches:
                yield from branch.nodes()

    def parted(self, z: Array, rows: Array) -> Iterator[tuple["_Node", Array]]:
        goes_right = z[rows] @ self.plane > 0
        return zip(self.branches, (rows[~goes_right], rows[goes_right]), strict=True)

    def leaves(self, z: Array, rows: Array, depth: int = 0) -> Iterator[tuple["_Node", Array, int]]:
        """Yield each leaf with the rows that reach it, and its depth."""
        if not self.branches:
            yield self, rows, depth
        else:
            for branch, own in self.parted(z, rows):
                yield from branch.leaves(z, own, depth + 1)

    def answers(self, z: Array) -> Array:
        answers = np.empty(len(z), dtype=np.int64)
        for leaf, rows, _ in self.leaves(z, np.arange(len(z))):
            answers[rows] = leaf.label
        return answers

    def settle(self, y: Array) -> None:
        counts = np.bincount(y, minlength=self.label + 1)
        self.label = int(counts.argmax()) if len(y) else self.label
        self.errors = int(len(y) - counts.max())

    def refit(self, z: Array, y: Array) -> Array:
        """Refit each node, leaves first, on the rows that only one branch gets right. Return which rows are right."""
        self.settle(y)
        if not self.branches:
            return np.asarray(y == self.label)
        assert self.plane is not None
        is_right = np.empty((2, len(y)), dtype=bool)
        goes_right = z @ self.plane > 0
        for at, (branch, own) in enumerate(zip(self.branches, (~goes_right, goes_right), strict=True)):
            is_right[at, own] = branch.refit(z[own], y[own])
            is_right[at, ~own] = branch.answers(z[~own]) == y[~own]
        if (matters := is_right[0] != is_right[1]).any():
            self.plane = splitting.refit(z[matters], is_right[1, matters], self.plane)
        return np.asarray(np.where(z @ self.plane > 0, is_right[1], is_right[0]))

    def tidy(self, z: Array, rows: Array) -> None:
        """Take out the nodes below this one that send every row one way, or to one answer."""
        if not self.branches:
            return
        for branch, own in self.parted(z, rows):
            while branch.branches:
                takes_all = [below for below, taken in branch.parted(z, own) if len(taken) == len(own)]
                if not takes_all:
                    break
                vars(branch).update(vars(takes_all[0]))
            branch.tidy(z, own)
            if all(not below.branches and below.label == branch.label for below in branch.branches):
                branch.branches = ()

    def prune(self, planes: int) -> None:
        """Take off the last splits that save the fewest errors, until there are at most this many."""
        for _ in range(len(list(self.nodes())) - planes):
            twigs = [node for node in self.nodes() if not any(branch.branches for branch in node.branches)]
            weakest = min(twigs, key=lambda node: node.errors - sum(branch.errors for branch in node.branches))
            weakest.branches = ()


class ObliqueTrees:
    """The trees of any size that these rows give within the budget."""

    def __init__(self, data: Dataset, budget: Budget, bits: int, seed: int, length: float) -> None:
        self._budget = budget
        self._bits = bits
        self._seed = seed
        self._length = length
        data = data.sample(_MOST_ROWS, np.random.default_rng(0))
        self._rows = Rows(data, Scaling.within(budget, data))
        self.depth = budget.largest(1, _DEEPEST, lambda depth: self._stand_in(depth, depth))
        most = min(MOST_PLANES, 2**self.depth - 1)
        self.most_planes = budget.largest(1, most, lambda planes: self._stand_in(planes, self.depth))

    def trained(self, planes: int, is_final: bool) -> Model:
        """Grow a tree by doubling it, and then let its weakest splits make way for new ones."""
        planes = min(planes, self.most_planes)
        rng = np.random.default_rng(self._seed)
        root = _Node()
        sizes = [planes >> halvings for halvings in reversed(range(planes.bit_length()))]
        renewals = round(_FINAL_ROUNDS * self._length) if is_final else 1
        for size in sizes + [planes] * renewals:
            root.prune(max(1, round(planes * (1 - _RENEWED))))
            copies = min(_FEWEST_COPIES + _COPIES_A_PLANE * size, _MOST_VALUES // len(self._rows.features))
            z, y = self._teacher.labelled_copies(copies if is_final else copies // 2, rng)
            self._grow(root, z, y, size)
            root.refit(z, y)
            root.tidy(z, np.arange(len(y)))
        while not self._budget.holds(model := self._frozen(root)) and planes > 1:
            planes -= 1 + planes // 200
            root.prune(planes)
        return model

    @cached_property
    def _teacher(self) -> Teacher:
        return Teacher(self._rows, self._seed)

    def _stand_in(self, planes: int, depth: int) -> Model:
        """Return an untrained tree that costs as much as a trained one of that size would."""
        rng = np.random.default_rng(0)
        width = len(self._rows.features) + 1
        root = _Node()
        leaves = [(root, 0)]
        for _ in range(planes):
            while leaves[-1][1] >= depth:
                leaves.pop()
            node, level = leaves.pop()
            node.plane = rng.uniform(0.5, 1, width) * rng.choice([-1, 1], width)
            node.branches = _Node(0), _Node(len(self._rows.classes) - 1)
            leaves += [(branch, level + 1) for branch in node.branches]
        return self._frozen(root)

    def _grow(self, root: _Node, z: Array, y: Array, planes: int) -> None:
        """Split leaves until there are this many planes. The leaf whose split removes the most entropy goes first."""
        waiting: list[tuple[float, int, _Node, Array, int]] = []
        order = count()

        def offer(leaf: _Node, rows: Array, depth: int) -> None:
            leaf.settle(y[rows])
            if depth < self.depth and (leaf.errors > 1 or leaf is root):
                leaf.plane, gain = splitting.split(z[rows], y[rows])
                heapq.heappush(waiting, (-gain, next(order), leaf, rows, depth))

        for leaf, rows, depth in root.leaves(z, np.arange(len(y))):
            offer(leaf, rows, depth)
        for _ in range(planes - len(list(root.nodes()))):
            if waiting:
                node, rows, depth = heapq.heappop(waiting)[2:]
                node.branches = _Node(node.label), _Node(node.label)
                for branch, own in node.parted(z, rows):
                    offer(branch, own, depth + 1)

    def _frozen(self, root: _Node) -> Model:
        rows = self._rows
        positions = {node: position for position, node in enumerate(root.nodes())}
        nodes = (Node(at, *(positions.get(to, ~to.label) for to in node.branches)) for node, at in positions.items())
        planes = np.array([node.plane for node in positions])
        draft = Draft(rows.scaling, rows.with_constant_features(planes[:, :-1]), planes[:, -1], Tree(tuple(nodes)))
        return round_draft(draft, rows.classes, self._bits)[0]
