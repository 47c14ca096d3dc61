"""What the codes of a forest's feature stand for, in the user's own values."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from pwl_export.export.templating import quoted
from pwl_export.model import MISSING_CODE, Calendar, Column, Cuts, Forest, Model, Points, Splits
from pwl_export.model.dates import spelt_dates
from pwl_export.model.rules import IN_SET, MISSING_LEFT

MISSING, OTHER = "(missing)", "(any other)"


class Group(NamedTuple):
    points: tuple[int, ...]
    members: list[str]
    codes: list[int]


def point_groups(model: Model, rule: Forest, owners: list[int]) -> dict[int, list[Group]]:
    """For each feature that has a table, its groups of values, with the points that they give each of these classes."""
    groups = {}
    for feature in dict.fromkeys(table.feature for table in rule.tables):
        tables = [table for table in rule.tables if table.feature == feature]

        def points_of(code: int, tables: list[Points] = tables) -> tuple[int, ...]:
            return tuple(sum(t.values[code - t.first] for t in tables if t.owner == owner) for owner in owners)

        groups[feature] = Cells(model, feature).grouped(points_of)
    return groups


class Cells:
    def __init__(self, model: Model, feature: int) -> None:
        self.reading: Any = model.encoding.readings[feature]
        self.column: Column = model.encoding.columns[model.encoding.sources[feature]]
        self.missing_code = model.encoding.features[feature].fill if model.encoding.missing == "fill" else None
        self.is_ordered = not (self.reading.levels or isinstance(self.reading.reader, Calendar))
        is_cut_once = self.reading.reader == Cuts((0,))
        self.is_flag = bool(is_cut_once and model.profile and model.profile.flags[model.encoding.sources[feature]])

    def members(self) -> dict[int, list[str]]:
        """For each code, the values or the range that get it."""
        reading, found = self.reading, dict[int, list[str]]()
        if reading.levels:
            pairs = [*zip(reading.map.values, map(_level, reading.levels), strict=True), (reading.map.unseen, OTHER)]
        else:
            pairs = list(
                enumerate(self._ranges(range(len(reading.reader.cuts))) if self.is_ordered else reading.reader.names)
            )
        for code, name in pairs + [(self.missing_code, MISSING)] * (self.missing_code is not None):
            found.setdefault(code, []).append(name)
        return dict(sorted(found.items(), key=lambda item: (item[0] == MISSING_CODE, item[0])))

    def grouped(self, points_of: Callable[[int], tuple[int, ...]]) -> list[Group]:
        """The values that get the same points. Only neighbouring ranges are joined."""
        members = self.members()
        if not self.is_ordered or self.is_flag:
            alike: dict[tuple[int, ...], Group] = {}
            for code, own in members.items():
                group = alike.setdefault(points_of(code), Group(points_of(code), [], []))
                group.members.extend(own)
                group.codes.append(code)
            return list(alike.values())
        runs = [list(run) for _, run in groupby((code for code in members if code != MISSING_CODE), points_of)]
        ranges = self._ranges([run[-1] for run in runs[:-1]])
        groups = [
            Group(points_of(run[0]), [one, *[MISSING] * (self.missing_code in run)], run)
            for run, one in zip(runs, ranges, strict=True)
        ]
        if MISSING_CODE in members:
            groups.append(Group(points_of(MISSING_CODE), [MISSING], [MISSING_CODE]))
        return groups

    def test(self, tree: Splits, at: int) -> str:
        """The condition for going left at a split."""
        name = self.reading.name if self.reading.name.isidentifier() else quoted(self.reading.name)
        _, rank, kind, *_ = tree.splits[at]
        if rank == MISSING_CODE:
            return f"{name} is missing"
        if self.is_ordered and kind != IN_SET:
            or_missing = " or missing" * (self.missing_code == MISSING_CODE and kind == MISSING_LEFT)
            return f"{name} <= {self.cut(min(rank, len(self.reading.reader.cuts) - 1))}{or_missing}"
        members, sides = self.members(), (list[str](), list[str]())
        for own, is_right in zip(
            members.values(), tree.nodes.goes_right(np.full(len(members), at), np.array(list(members))), strict=True
        ):
            sides[int(is_right)].extend(own)
        is_long = len(sides[0]) > len(sides[1])
        return f"{name} {'not ' * is_long}in [{', '.join(sides[is_long])}]"

    def cut(self, at: int) -> str:
        value = self.reading.reader.doubles[at] if self.reading.reader.cuts else np.inf
        return str(spelt_dates(np.array([value]))[0]) if self.column.is_date else repr(float(value)).removesuffix(".0")

    def _ranges(self, ranks: Iterable[int]) -> Sequence[str]:
        if not (cuts := list(map(self.cut, ranks))):
            return ["any value"]
        if self.is_flag:
            return ["0", "1"]
        above = "after" if self.column.is_date else "over"
        return [f"up to {cuts[0]}", *(f"{above} {a} up to {b}" for a, b in pairwise(cuts)), f"{above} {cuts[-1]}"]


def _level(level: object) -> str:
    """In quotes only where it could be misread in a list."""
    is_plain = str(level).isprintable() and str(level) == str(level).strip() and not set(str(level)) & set(',"([]')
    return str(level) if is_plain else quoted(level)
