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
        "argmax of several from a table, many classes": 60,
        "argmax of several from a table, many classes, margin": 108,
        "argmax of several from a table, many classes, offsets": 76,
        "argmax of several from a table, many classes, offsets, margin": 100,
        "argmax of several, many classes, margin": 100,
        "argmax of several, two classes": 64,
        "argmax of several, two classes, margin": 112,
        "argmax of several, two classes, offsets": 92,
        "argmax of several, two classes, offsets, margin": 100,
        "argmax, many classes": 60,
        "argmax, many classes, margin": 80,
        "argmax, many classes, offsets": 48,
        "argmax, many classes, offsets, margin": 72,
        "argmax, two classes": 44,
        "argmax, two classes, margin": 88,
        "argmax, two classes, offsets": 60,
        "one region, one side, many, margin": 100,
        "one region, one side, one": 0,
        "one region, one side, one, margin": 32,
        "one region, one side, two, margin": 108,
        "one region, several sides, many": 132,
        "one region, several sides, many, margin": 136,
        "one region, several sides, one": 28,
        "one region, several sides, one, margin": 96,
        "one region, several sides, two": 124,
        "one region, several sides, two, margin": 136,
        "several regions, one side, one": 88,
        "several regions, one side, two, margin": 136,
        "several regions, several sides, many": 156,
        "several regions, several sides, many, margin": 188,
        "several regions, several sides, one": 132,
        "several regions, several sides, one, margin": 164,
        "several regions, several sides, two": 140,
        "call": 8,
        "check for missing": 8,
        "large frame": 8,
        "long literal": 4,
        "long literal, unrolled": 0,
        "offsets": 4,
        "scale": 8,
        "scale, unrolled": 0,
        "several calls": 0,
        "start": 0,
        "start, unrolled": 52,
        "step": 8,
        "step, unrolled": 0,
        "table": 16,
        "table, unrolled": 0,
        "wide literal": 8,
    }
    more_bytes: ClassVar = {
        "entry": 0.0,
        "for speed": 0.0,
    }
    instructions: ClassVar = {
        "class": 0.0,
        "compared": 4.9,
        "entry": 29.5,
        "kept": 0.0,
        "margin": 5.3,
        "region": 20.6,
        "side": 12.9,
        "table": 9.2,
    }

    def __init__(self, model: Model, order: Sequence[int], inputs: str) -> None:
        super().__init__(model, order, inputs)
        if not self.is_argmax:
            self._sides(self.rule.regions, self._owners)
            self._table("region_sizes", map(len, self.rule.regions), "How many of the sides bound each region.")
        self.rolls_two_classes = len(self.rule.regions) > 2 or self.rule.plane_count > 1
        owned = "planes" if self.is_argmax else "regions"
        self._table("class_sizes", map(len, self.rule.by_class), f"How many of the {owned} each class owns.")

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
