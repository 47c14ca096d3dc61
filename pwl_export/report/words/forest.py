"""The forest rule in words: a table of points, and any trees."""

import math
import textwrap
from collections.abc import Iterator

import numpy as np

from pwl_export.model import Frame, Splits
from pwl_export.model.cutoff import least_lead
from pwl_export.model.reasons import contributions, has_reasons, signed_owners
from pwl_export.report.cells import Cells, point_groups
from pwl_export.report.document import Block, Code, Heading, Paragraph, Table, named
from pwl_export.report.words.base import Words

_MOST_SPLITS, _MOST_COLUMNS, _WIDTH = 400, 30, 56


class ForestWords(Words):
    @property
    def is_short(self) -> bool:
        return sum(len(tree.splits) for tree in self.rule.trees) <= _MOST_SPLITS

    def describe(self) -> Iterator[Block]:
        model, rule = self.model, self.rule
        owners = sorted({term.owner for term in rule.terms} - {None})
        terms = " and ".join(["one line for each column"] * bool(rule.tables) + ["each tree"] * bool(rule.trees))
        yield Heading("Rule")
        if len(model.classes) == 2 and len(owners) == 1 and not rule.shares_trees:
            [own] = owners
            label, other = (f"the class {named(model.classes[c])}" for c in (own, 1 - own))
            start, least = rule.biases[own] - rule.biases[1 - own], least_lead(model, own)
            how = (
                f"Start from {start} points, and add the points of {terms}. A total of {least} or more gives {label}, "
            )
            yield Paragraph(
                f"{how}and less gives {other}.{self._odds(f'At 0 the odds of {label} are even, and every')}"
            )
        else:
            starts = ", ".join(f"{named(one)} {bias}" for one, bias in zip(model.classes, rule.biases, strict=True))
            how = f"The classes start from these points: {starts}. Each adds its points from {terms}."
            yield Paragraph(f"{how} The largest total wins.{self._odds('Between two classes, every')}")
        if rule.tables:
            yield from (Heading("Points"), self._points(owners))
        if rule.trees:
            yield Heading("Trees")
            for at, tree in enumerate(rule.trees, 1):
                whose = "every class" if tree.owner is None else named(model.classes[tree.owner])
                yield Code([f"# tree {at}, for {whose}", *self._branch(tree, 0, "", "if")])

    def small_print(self) -> Iterator[str]:
        yield "These points and cuts are exactly those of the model and its exports."
        if self.model.encoding.missing == "reject":
            yield "A missing value gives no class."

    def justify(self, frame: Frame) -> Iterator[Block]:
        model, numbers = self.model, self.model.encoding.numbers(frame)
        answers = model.decide(numbers)
        if not has_reasons(model):
            scores = zip(map(named, model.classes), map(str, np.asarray(answers.scores)[:, 0]), strict=True)
            yield from (Heading("Totals"), Table(["class", "points"], list(map(list, scores))))
            return
        target = int(model.answer(numbers).winner[0] if answers.winner[0] < 0 else answers.winner[0])
        target = target if model.focus is None else model.focus
        pushes = contributions(model, numbers, target)[:, 0]
        total = sum(sign * int(np.asarray(answers.scores)[owner, 0]) for owner, sign in signed_owners(model, target))
        order = sorted(model.used_columns, key=lambda at: -abs(pushes[at]))
        cells = [
            [named(model.encoding.names[at]), self._value(frame, at), f"{pushes[at]:+}"] for at in order[:_MOST_COLUMNS]
        ]
        if others := order[_MOST_COLUMNS:]:
            cells.append([f"({len(others)} others)", "", f"{pushes[others].sum():+}"])
        cells += [["(an average row)", "", f"{total - pushes.sum():+}"], ["(total)", "", f"{total:+}"]]
        yield Heading("Contributions")
        about = (
            f"The points that each value adds for {named(model.classes[target])}, beyond the training rows' average."
        )
        probability = f" Its probability is {model.probabilities(numbers)[0, target]:.3f}." if model.calibration else ""
        yield Paragraph(
            about + probability + (" Other classes have points too." if model.classes[2:] else self._odds("Every"))
        )
        yield Table(["column", "value", "points"], cells)

    def _odds(self, opening: str) -> str:
        link = self.model.calibration
        is_plain = link and link.link == "softmax" and link.scale
        return f" {opening} {math.log(2) / link.scale:.4g} points double the odds." if link and is_plain else ""

    def _points(self, owners: list[int]) -> Table:
        rows = []
        for feature, groups in point_groups(self.model, self.rule, owners).items():
            title = named(self.model.encoding.readings[feature].name)
            for points, members, _ in groups:
                first, *more = textwrap.wrap(", ".join(members), _WIDTH, break_long_words=False, break_on_hyphens=False)
                rows += [
                    [title, first, *(f"{one:+}" for one in points)],
                    *(["", "  " + m, *[""] * len(owners)] for m in more),
                ]
                title = ""
        titles = [named(self.model.classes[owner]) for owner in owners] if owners[1:] else ["points"]
        return Table(["column", "value", *titles], rows)

    def _leaf(self, tree: Splits, leaf: int) -> str:
        if tree.owner is not None:
            return f"{tree.values[leaf]:+}"
        shares = zip(self.model.classes, tree.values[leaf], strict=True)
        return ", ".join(f"{named(label)} {points:+}" for label, points in shares if points) or "+0"

    def _branch(self, tree: Splits, at: int, indent: str, keyword: str) -> Iterator[str]:
        split = tree.splits[at]
        test = f"{indent}{keyword} {Cells(self.model, split.feature).test(tree, at)}:"
        if split.left < 0:
            yield f"{test} {self._leaf(tree, ~split.left)}"
        else:
            yield from (test, *self._branch(tree, split.left, indent + "    ", "if"))
        if split.right < 0:
            yield f"{indent}else: {self._leaf(tree, ~split.right)}"
        else:
            yield from self._branch(tree, split.right, indent, "elif")
