"""The tree rule in C."""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

from pwl_export.export.c.piece import few
from pwl_export.export.c.rules.base import PlaneRulePiece
from pwl_export.model import Model


class TreePiece(PlaneRulePiece):
    template = "c/rules/tree.h.j2"
    code_bytes: ClassVar = {
        "many": 52,
        "many, margin": 72,
        "one": 40,
        "one, margin": 96,
        "two": 52,
        "two, margin": 68,
        "call": 8,
        "check for missing": 8,
        "large frame": 16,
        "long literal": 4,
        "several calls": 4,
        "start": 0,
        "step": 0,
        "table": 4,
        "table, unrolled": 8,
        "wide literal": 4,
    }
    more_bytes: ClassVar = {
        "entry": 0.0,
        "for speed": 0.0,
    }
    instructions: ClassVar = {
        "entry": 25.0,
        "node": 5.0,
        "node's margin": 0.0,
        "table": 1.5,
    }

    def __init__(self, model: Model, order: Sequence[int], inputs: str) -> None:
        super().__init__(model, order, inputs)
        nodes = [f"node {at}" for at in range(len(self.rule.nodes))]
        branches = [branch for node in self.rule.nodes for branch in node[1:]]
        labels = [
            f"{nodes[at // 2]}, {'>' if at % 2 else '<='} 0: {nodes[to] if to >= 0 else self.classes[~to]}"
            for at, to in enumerate(branches)
        ]
        self._table("node_planes", (node.plane for node in self.rule.nodes), "The plane that each node tests.", nodes)
        self._table(
            "branches", branches, "Each node's negative and positive branch: a later node, or -1 - class.", labels
        )
        self.planes.calls, self.planes.terms = self.rule.depth, self.rule.longest_walk(self.planes.multiplies)

    def work(self) -> Counter[str]:
        each = {"node": 1, "table": self.reads("node_planes"), "node's margin": int(self.model.min_margin > 1)}
        return super().work() + Counter({part: self.planes.calls * count for part, count in each.items()})

    def _shape(self) -> str:
        return few(len(self.rule.nodes))
