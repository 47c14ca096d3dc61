"""Telling whether a file writes 1.5 or 1,5."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from pwl_export.data.cells import OTHER_MARK, SPACERS, is_text, matches
from pwl_export.errors import InputError
from pwl_export.model.limits import Array

_SAMPLE = 2_000


class DecimalMark:
    """A file's decimal mark. Every column is evidence, read or not, so that all commands read one file alike."""

    def __init__(self, given: str | None, delimiter: str | None, path: object) -> None:
        self.shown = given
        self._is_given = given is not None
        self._delimiter = delimiter
        self._path = path
        self._assumed_point: str | None = None  # a value whose point was taken as decimal before any mark was shown

    def watch(self, columns: Sequence[Any]) -> None:
        """Settle the mark by the first batch of rows that shows one."""
        if self.shown:
            return
        samples = _marked_samples(columns)
        votes = {mark: sum(_shows(sample, mark) for sample in samples) for mark in ".,"}
        if any(votes.values()):
            wins_tie = "," if self._delimiter == ";" else "."
            self.shown = max(votes, key=lambda mark: (votes[mark], mark == wins_tie))
        if self.shown == "," and self._assumed_point:
            raise self.ambiguity(self._assumed_point, ".")

    def of(self, columns: Sequence[Any]) -> str:
        """Return the mark with which to read these columns. Raise an error if one of their values is in doubt."""
        if self._is_given or self.shown == ",":
            return str(self.shown)
        # A semicolon suggests decimal commas, so there a point, as in a version number, does not settle the commas.
        doubtful = {",": not self.shown or self._delimiter == ";", ".": not self.shown and self._delimiter == ";"}
        for cells in filter(_looks_numeric, columns):
            sample = _first_marked(cells)
            for mark in (mark for mark in doubtful if doubtful[mark] and not _shows(sample, mark)):
                if value := grouped_value(sample, mark):
                    raise self.ambiguity(value, mark)
            is_open = self._delimiter in (";", None) or (self._delimiter != "," and not self.shown)
            if is_open and _has_points_among_hundreds(cells, sample):
                raise self.ambiguity(grouped_value(sample, ".") or sample[0].as_py(), ".")
            if not self.shown:
                self._assumed_point = self._assumed_point or grouped_value(sample, ".")
        return "."

    def check_evidence(self, columns: Sequence[Any]) -> None:
        """Refuse a mark that is unusual for the delimiter, if only other columns show it and it matters to these."""
        if self._is_given or (self.shown, self._delimiter) not in ((",", ","), (".", ";")):
            return
        samples = _marked_samples(columns)
        if not any(_shows(sample, str(self.shown)) for sample in samples):
            for sample in samples:
                if value := grouped_value(sample, "."):
                    raise self.ambiguity(value, ".")

    def check_scale(self, cells: Any, numbers: Array, usual: Array) -> None:
        """Refuse the likes of 8.500 where the column shows no mark itself, and is read far from its `usual` range."""
        if self._is_given or not is_text(cells):
            return
        scale, sizes = np.abs(usual).max(), np.abs(numbers)
        is_outside = (numbers < usual[0]) | (numbers > usual[1])
        is_unusual = is_outside & ((sizes < scale / 100) | (sizes > scale * 100))
        if is_unusual.any() and not _shows(_first_marked(cells), self.shown or "."):
            for mark in ".,":
                if value := grouped_value(cells.filter(is_unusual), mark):
                    raise self.ambiguity(value, mark)

    def ambiguity(self, value: str, mark: str) -> InputError:
        return InputError(
            f"{self._path}: in {value!r}, {mark!r} could be a decimal mark or separate thousands; "
            "name the decimal mark with --decimal"
        )


def grouped_value(cells: Any, mark: str) -> str | None:
    """Return the first cell such as 1,234, in which the mark could be decimal or separate thousands."""
    found = cells.filter(_could_be_grouped(cells, mark))
    return found[0].as_py() if len(found) else None


def _could_be_grouped(cells: Any, mark: str) -> Any:
    return matches(cells, rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$")


def _shows(cells: Any, mark: str) -> bool:
    """Return whether some cell is a number in which the mark can only be decimal."""
    is_marked = matches(cells, rf"^[+-]?[\d{OTHER_MARK[mark]}{SPACERS}]*[{mark}]\d+(e[+-]?\d+)?$")
    return bool((is_marked & ~_could_be_grouped(cells, mark)).any())


def _marked_samples(columns: Sequence[Any]) -> list[Any]:
    samples = (_first_marked(cells) for cells in columns if _looks_numeric(cells))
    return [sample for sample in samples if len(sample)]


def _looks_numeric(cells: Any) -> bool:
    head = cells[:_SAMPLE]
    return is_text(cells) and 2 * matches(head, r"^[\d\s.,'e+-]*$|^(na|nan|null|n/a|\?)$").sum() > len(head)


def _first_marked(cells: Any) -> Any:
    """Return the first cells that hold a point or a comma, however far down they are."""
    if matches(cells[:_SAMPLE], "[.,]").any():
        cells = cells[:_SAMPLE]
    return cells.filter(pc.match_substring_regex(cells, "[.,]"))[:_SAMPLE]


def _has_points_among_hundreds(cells: Any, marked: Any) -> bool:
    """Return whether the column is like 657, 987 and 1.236, where the point more likely separates thousands."""
    pointed = marked.filter(matches(marked, r"\.\d"))
    if not len(pointed) or not matches(pointed, r"^[+-]?[1-9]\d{0,2}(\.\d{3})+$").all():
        return False
    return bool((matches(cells, r"^[+-]?[1-9]\d\d$") & ~matches(cells, "^-999$")).any())  # which marks a missing value
