"""The votes rule in C."""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

from pwl_export.export.c.piece import few
from pwl_export.export.c.rules.base import PlaneRulePiece
from pwl_export.export.c.tables import literals
from pwl_export.model import Model


class VotesPiece(PlaneRulePiece):
    template = "c/rules/votes.h.j2"
    code_bytes: ClassVar = {
        "one vote, many": 80,
        "one vote, many, margin": 108,
        "one vote, one, capped": 46,
        "one vote, one, capped, margin": 94,
        "one vote, one, signs": 42,
        "one vote, one, signs, margin": 38,
        "one vote, two": 102,
        "several votes, many": 134,
        "several votes, many, margin": 164,
        "several votes, two": 134,
        "several votes, two, margin": 156,
        "call": 6,
        "check for missing": 6,
        "large frame": 14,
        "long literal": 0,
        "long literal, unrolled": 0,
        "offsets": 0,
        "power of two": 0,
        "power of two, unrolled": 24,
        "scale": 14,
        "scale, unrolled": 18,
        "several calls": 0,
        "start": 2,
        "start, unrolled": 0,
        "step": 6,
        "step, unrolled": 6,
        "table": 14,
        "table, unrolled": 6,
        "tie-break": 24,
        "wide literal": 4,
    }
    more_bytes: ClassVar = {
        "entry": 0.0,
        "for speed": 0.0,
    }
    instructions: ClassVar = {
        "class": 0.0,
        "entry": 0.0,
        "kept": 3.3,
        "margin": 7.1,
        "side": 16.5,
        "table": 1.0,
        "tie-break": 4.2,
    }

    def __init__(self, model: Model, order: Sequence[int], inputs: str) -> None:
        super().__init__(model, order, inputs)
        self._sides(self.rule.sides, self.classes)
        self._table("class_sizes", map(len, self.rule.sides), "How many of the sides vote for each class.")
        self._table("gains", self.rule.gains, "What each class's votes are multiplied by.")
        self._table("head_starts", self.rule.offsets, "What is then added to them.")

    def work(self) -> Counter[str]:
        sides, breaks_ties = sum(map(len, self.rule.sides)), self.rule.tiebreak_shift is not None
        each = {"kept": self.rule.plane_count, "side": sides, "tie-break": (sides + len(self.classes)) * breaks_ties}
        return super().work() + Counter(each)

    def _shape(self) -> str:
        votes = "several votes" if max(map(len, self.rule.sides)) > 1 else "one vote"
        lone = ", signs" if self.rule.cap is None else ", capped"
        return f"{votes}, {few(self.rule.plane_count)}" + (lone if self.planes.rows == 1 else "")

    def extras(self) -> Counter[str]:
        return (
            super().extras()
            + Counter({"tie-break": int(self.rule.tiebreak_shift is not None)})
            + literals(self.rule.cap or 0)
        )
