"""The regions rule in words."""

from collections.abc import Iterator

from pwl_export.report.document import Block, Code, Heading, Paragraph, Table, named
from pwl_export.report.words.formulas import side_name
from pwl_export.report.words.planes import PlaneWords, Row, Sum


class RegionsWords(PlaneWords):
    def describe(self) -> Iterator[Block]:
        rule, formulas = self.rule, self.formulas
        owned = list(zip(map(named, self.model.classes), rule.by_class, strict=True))
        if rule.by_class in ((((~0,),), ((0,),)), (((0,),), ((~0,),))):
            test = formulas.test(rule.regions[1][0])
            yield from (Heading("Rule"), Code([f"if {test}: {owned[1][0]}", f"else: {owned[0][0]}"]))
        elif rule.is_argmax:
            moved = f" Then add {self.offsets()}." if any(self.model.offsets) else ""
            yield from (Heading("Rule"), Paragraph(f"Work out every sum.{moved} The class beside the largest wins."))
            yield Code([f"{label}: {formulas.sum(side)}" for label, own in owned for [side] in own])
        else:
            yield from self._planes()
            yield Paragraph(
                "Each line is a region. A row's depth in a region is its least distance, as |P|, from failing one of "
                "the conditions, and is negative if it fails one. The class of the region with the greatest depth wins."
            )
            yield Code([f"{label}: " + " and ".join(map(side_name, region)) for label, own in owned for region in own])

    def _calls(self, row: Row) -> tuple[list[Block], list[Sum]]:
        rule = self.rule
        best = [max(rule.by_class[c], key=lambda region: min(map(row.score, region))) for c in row.ranking[:5]]
        nearest = [min(region, key=row.score) for region in best]
        table = Table(
            ["class", "score"],
            [[row.label(c), row.formulas.value(row.score(s))] for c, s in zip(row.ranking, nearest, strict=False)],
        )
        if len(rule.planes) > 1 and not rule.is_argmax:
            table = Table(["class", "depth", "its best region", "nearest condition"], table.rows)
            for cells, region, side in zip(table.rows, best, nearest, strict=True):
                cells += [" and ".join(map(side_name, region)), side_name(side)]
        first, second = (row.sum("", side) for side in nearest[:2])
        lead = Sum(f"lead over {row.label(row.ranking[1])}", first.weights - second.weights, first.value - second.value)
        return [Heading("Deciding region"), table], [lead]
