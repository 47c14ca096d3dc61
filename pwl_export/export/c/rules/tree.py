"""The tree rule in C."""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

from pwl_export.export.c.loop import Loop
from pwl_export.export.c.piece import few
from pwl_export.export.c.rules.base import PlaneRulePiece
from pwl_export.export.c.rules.branches import raw_in_tree, tree_branches
from pwl_export.export.c.tables import Part
from pwl_export.model import Model, Tree


class TreePiece(PlaneRulePiece):
    template = "c/rules/tree.h.j2"
    code_bytes: ClassVar = {
        "many": 52,
        "many, margin": 72,
        "one": 40,
        "one, margin": 88,
        "two": 52,
        "two, margin": 68,
        "call": 8,
        "check for missing": 8,
        "large frame": 4,
        "long literal": 4,
        "power of two": 0,
        "several calls": 4,
        "start": 0,
        "step": 0,
        "table": 4,
        "table, unrolled": 8,
        "wide literal": 4,
    }
    more_bytes: ClassVar = {
        "branch": 10.8,
        "entry": 0.0,
        "far value": 0.0,
        "for speed": 0.0,
        "long key": 4.0,
        "long whole cut": 0.8,
        "tree": 10.0,
    }
    instructions: ClassVar = {
        "branch": 4.0,
        "entry": 11.0,
        "far value": 0.0,
        "long key": 0.0,
        "long whole cut": 1.0,
        "node": 2.9,
        "node's margin": 2.6,
        "table": 2.3,
        "tree": 4.0,
    }

    def __init__(self, model: Model, order: Sequence[int], inputs: str) -> None:
        super().__init__(model, order, inputs)
        nodes = [f"node {at}" for at in range(len(self.rule.nodes))]
        branches = [branch for node in self.rule.nodes for branch in node[1:]]
        ends = [nodes[to] if to >= 0 else self.classes[~to] for to in branches]
        parts = [Part(f"{node}: {ends[2 * at]} or {ends[2 * at + 1]}", 2) for at, node in enumerate(nodes)]
        self._places = {feature: place for place, feature in enumerate(order)}
        self._table("node_planes", (node.plane for node in self.rule.nodes), "The plane that each node tests.")
        remark = "Each node's negative and positive branch: a later node, or -1 - class."
        self._table("branches", branches, remark, parts)
        self.planes.calls, self.planes.terms = self.rule.depth, self.rule.longest_walk(self.planes.multiplies)

    @staticmethod
    def raw_features(model: Model) -> list[int]:
        assert isinstance(model.rule, Tree)
        return raw_in_tree(model, model.rule)

    def favour_speed(self, lazy_loops: Sequence[Loop]) -> None:
        raw = [feature for loop in lazy_loops for feature in loop.block.positions]
        self.branches = tree_branches(self.model, self.rule, self._places, raw)
        if self.branches:  # only the probabilities, which go by the margin, still walk the tables
            self.planes.make_sparse()
            self.planes.terms = 0
            for table in (*self.tables.values(), *self.planes.tables.values()):
                table.entry = "margin"

    def work(self) -> Counter[str]:
        if self.branches:
            return super().work() + self.branches.worst_steps
        each = {"node": 1, "table": self.reads("node_planes"), "node's margin": int(self.model.min_margin > 1)}
        return super().work() + Counter({part: self.planes.calls * count for part, count in each.items()})

    def _shape(self) -> str:
        return few(len(self.rule.nodes))
