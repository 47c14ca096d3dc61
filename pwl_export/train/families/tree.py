"""A tree whose leaves are the classes, one each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pwl_export.errors import notify, require
from pwl_export.model import Label, Node, PlaneRule, Tree
from pwl_export.model.frame import listing
from pwl_export.model.limits import Array
from pwl_export.train.checks import check_list
from pwl_export.train.families._scheme import Scheme
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context


@dataclass(frozen=True, eq=False)
class ClassTree(Scheme):
    decisions = ("list", "split")

    decide: str = "list"
    order: Sequence[Label] | None = None

    def check(self, data: Dataset, context: Context) -> None:
        super().check(data, context)
        check_list("order", self.order)
        if self.order is not None:
            known = sorted(map(str, data.classes))
            given = sorted(label for label in map(str, self.order) if label in known)
            require(given == known, f"the order must name each class once: {listing(data.classes, 30)}")
            if unknown := [label for label in self.order if str(label) not in known]:
                notify(f"the order names {listing(unknown)}, which no training row has")

    def design(self, data: Dataset, z: Array, context: Context) -> tuple[Array, PlaneRule]:
        centres = _whitened_centres(z, data.y)
        groups = [self._ordered(data.classes)]
        nodes = []
        columns: list[Array] = []
        for group in groups:  # grows as it goes, breadth first
            if self.order is not None:
                cut = 1 if self.decide == "list" else len(group) // 2
            else:
                ranks, cut = (_most_separable if self.decide == "list" else _widest_gap)(centres[group])
                group = group[ranks]
            column = np.zeros(len(centres), dtype=np.int64)
            branches = []
            for side, members in ((-1, group[cut:]), (1, group[:cut])):
                column[members] = side
                branches.append(len(groups) if len(members) > 1 else ~int(members[0]))
                if len(members) > 1:
                    groups.append(members)
            nodes.append(Node(len(columns), *branches))
            columns.append(column)
        return np.column_stack(columns), Tree(tuple(nodes))

    def _ordered(self, classes: tuple[Label, ...]) -> Array:
        known = [str(label) for label in classes]
        given = known if self.order is None else [str(label) for label in self.order]
        return np.array([known.index(label) for label in given if label in known])  # a fold may lack a rare class


def _whitened_centres(z: Array, y: Array) -> Array:
    """Return the class centres, in a space where the scatter within classes is about the same in every direction."""
    centres = np.array([z[y == c].mean(axis=0) for c in range(y.max() + 1)])
    within = (z - centres[y])[:: 1 + len(z) // 20_000]
    if z.shape[1] > len(within):
        return centres
    scatter = within.T @ within / len(within) + 0.01 * np.eye(z.shape[1])
    return np.asarray(linalg.solve_triangular(np.linalg.cholesky(scatter), centres.T, lower=True).T)


def _most_separable(centres: Array) -> tuple[Array, int]:
    """Return an order in which the class that stands farthest clear of all the others is first, and a cut after it."""
    outward = centres - centres.mean(axis=0)
    along = outward @ centres.T / (np.linalg.norm(outward, axis=1, keepdims=True) + 1e-12)
    own = along.diagonal().copy()
    np.fill_diagonal(along, -np.inf)
    return np.argsort(along.max(axis=1) - own, kind="stable"), 1


def _widest_gap(centres: Array) -> tuple[Array, int]:
    """Return an order of the classes along a main axis, and the widest cut in it, favouring even halves."""
    count = len(centres)
    centred = centres - centres.mean(axis=0)
    along = (centred @ np.linalg.svd(centred, full_matrices=False)[2][:4].T).T
    sizes = np.arange(1, count)
    merit = np.diff(np.sort(along, axis=1)) * sizes * (count - sizes)
    axis, cut = np.unravel_index(merit.argmax(), merit.shape)
    return np.argsort(along[axis], kind="stable"), int(cut) + 1
