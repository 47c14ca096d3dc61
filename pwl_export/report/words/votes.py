"""The votes rule in words."""

from collections.abc import Iterator

import numpy as np

from pwl_export.model.rules import plane_of
from pwl_export.report.document import Block, Code, Heading, Paragraph, Table, named
from pwl_export.report.words.formulas import side_name
from pwl_export.report.words.planes import PlaneWords, Row, Sum


class VotesWords(PlaneWords):
    def margin(self, margin: int) -> str:
        return str(margin) if self.rule.cap is None else super().margin(margin)

    def describe(self) -> Iterator[Block]:
        rule, formulas = self.rule, self.formulas
        yield from self._planes()
        if rule.cap is None:
            how = "A class gets 1 for each of its conditions that holds, and -1 for each that fails."
        else:
            most = formulas.value(rule.cap)
            how = (
                f"A class gets |P|, up to {most}, for each of its conditions that holds, and -|P| for each that fails."
            )
        ties = " Equal totals go to the class whose conditions hold by more." * (rule.tiebreak_shift is not None)
        yield Paragraph(f"{how} The largest total wins.{ties}")
        lines = []
        for label, sides, gain, offset in zip(
            formulas.model.classes, rule.sides, rule.gains, rule.offsets, strict=True
        ):
            line = f"{named(label)}: " + ", ".join(map(side_name, sides))
            if len({*rule.gains}) > 1 or len({*rule.offsets}) > 1:
                line += f"; times {gain}, plus {offset if rule.cap is None else formulas.value(offset)}"
            lines.append(line)
        yield Code(lines)

    def _calls(self, row: Row) -> tuple[list[Block], list[Sum]]:
        rule = self.rule
        sums, cells = [], []
        for side in rule.sides[row.winner]:
            rivals = np.flatnonzero(rule.code[:, plane_of(side)] == (-1 if side >= 0 else 1)).tolist()
            against = ", ".join(map(row.label, rivals)) if 0 < len(rivals) < 4 else f"{len(rivals)} classes"
            outcome = "won" if row.score(side) > 0 else "lost"
            cells.append([side_name(side), against, outcome, row.formulas.value(abs(row.score(side)))])
            sums.append(row.sum(side_name(side), side))
        scores = np.asarray(row.answers.scores)[:, 0]
        totals = (
            f"{row.label(c)} {row.formulas.value(scores[c]) if rule.cap else int(scores[c])}" for c in row.ranking[:5]
        )
        blocks: list[Block] = [
            Heading(f"Pairwise votes of {row.label(row.winner)}"),
            Table(["condition", "against", "outcome", "by"], cells),
        ]
        return [*blocks, Paragraph(f"The highest totals: {', '.join(totals)}.")], sums
