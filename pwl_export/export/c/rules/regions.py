"""The regions rule in C."""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

from pwl_export.export.c.piece import few
from pwl_export.export.c.rules.base import PlaneRulePiece
from pwl_export.model import Model


class RegionsPiece(PlaneRulePiece):
    template = "c/rules/regions.h.j2"
    code_bytes: ClassVar = {
        "argmax of several from a table, many classes": 54,
        "argmax of several from a table, many classes, margin": 100,
        "argmax of several from a table, many classes, offsets": 62,
        "argmax of several from a table, many classes, offsets, margin": 76,
        "argmax of several, many classes, margin": 100,
        "argmax of several, two classes": 64,
        "argmax of several, two classes, margin": 112,
        "argmax of several, two classes, offsets": 84,
        "argmax of several, two classes, offsets, margin": 94,
        "argmax, many classes": 56,
        "argmax, many classes, margin": 76,
        "argmax, many classes, offsets": 38,
        "argmax, many classes, offsets, margin": 66,
        "argmax, two classes": 44,
        "argmax, two classes, margin": 88,
        "argmax, two classes, offsets": 52,
        "one region, one side, many, margin": 100,
        "one region, one side, one": 0,
        "one region, one side, one, margin": 32,
        "one region, one side, two, margin": 108,
        "one region, several sides, many": 112,
        "one region, several sides, many, margin": 128,
        "one region, several sides, one": 28,
        "one region, several sides, one, margin": 96,
        "one region, several sides, two": 106,
        "one region, several sides, two, margin": 116,
        "several regions, one side, one": 80,
        "several regions, one side, two, margin": 128,
        "several regions, several sides, many": 134,
        "several regions, several sides, many, margin": 164,
        "several regions, several sides, one": 116,
        "several regions, several sides, one, margin": 156,
        "several regions, several sides, two": 124,
        "call": 8,
        "check for missing": 8,
        "large frame": 10,
        "long literal": 4,
        "long literal, unrolled": 0,
        "offsets": 2,
        "scale": 4,
        "scale, unrolled": 0,
        "several calls": 10,
        "start": 0,
        "start, unrolled": 52,
        "step": 8,
        "step, unrolled": 0,
        "table": 24,
        "table, unrolled": 0,
        "wide literal": 8,
    }
    more_bytes: ClassVar = {
        "entry": 0.0,
        "for speed": 0.0,
    }
    instructions: ClassVar = {
        "class": 0.0,
        "compared": 3.6,
        "entry": 86.7,
        "kept": 1.1,
        "margin": 5.1,
        "region": 9.8,
        "side": 16.0,
        "table": 9.7,
    }

    def __init__(self, model: Model, order: Sequence[int], inputs: str) -> None:
        super().__init__(model, order, inputs)
        if not self.is_argmax:
            self._sides(self.rule.regions, self._owners)
            self._table(
                "region_sizes", map(len, self.rule.regions), "How many of the sides bound each region.", self._owners
            )
        self.rolls_two_classes = len(self.rule.regions) > 2 or self.rule.plane_count > 1
        owned = "planes" if self.is_argmax else "regions"
        self._table(
            "class_sizes", map(len, self.rule.by_class), f"How many of the {owned} each class owns.", self.classes
        )

    @property
    def is_argmax(self) -> bool:
        """Whether each region is one plane, in order, so that no table of sides is needed."""
        return bool(self.rule.regions == [(plane,) for plane in range(self.rule.plane_count)])

    def work(self) -> Counter[str]:
        planes, regions = self.rule.plane_count, self.rule.regions
        if not self.is_argmax:
            return super().work() + Counter({"kept": planes, "region": len(regions), "side": sum(map(len, regions))})
        return super().work() + Counter({"compared": planes})

    def _shape(self) -> str:
        if self.is_argmax:
            several = " of several" * (self.planes.rows > len(self.classes))
            several += " from a table" * bool(self.tables["class_sizes"].stored)
            return f"argmax{several}, {few(len(self.classes))} classes" + ", offsets" * bool(self.model.offsets)
        depth = "several sides" if max(map(len, self.rule.regions)) > 1 else "one side"
        several = "several regions" if len(self.rule.regions) > len(self.classes) else "one region"
        return f"{several}, {depth}, {few(self.rule.plane_count)}"

    @property
    def _owners(self) -> list[str]:
        return [label for label, own in zip(self.classes, self.rule.by_class, strict=True) for _ in own]

    def _plane_labels(self) -> list[str]:
        labels = super()._plane_labels()
        return (
            [f"{one}, of {owner}" for one, owner in zip(labels, self._owners, strict=True)]
            if self.is_argmax
            else labels
        )
