"""Categories."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from pwl_export.errors import require
from pwl_export.model.cells import MISSING_WORDS, as_text, as_word, folded, number_spelt
from pwl_export.model.limits import MAX_INTEGER_LEVEL, MAX_LEVELS, Array, check_integer, check_text
from pwl_export.model.readers.base import Reader

UNSEEN, NEAR_MISS = -1, -2  # the latter is unseen too, but looks like a level
_ANSWERS = (("yes", "no"), ("y", "n"), ("t", "f"))
_LONGEST_NUMBER = 1e15  # longer codes can share a double
_PLAIN_TYPES = {str, float, type(None)}  # among these, values that are equal are spelt alike
_PADDINGS = (" {}", "{} ", " {} ")  # the usual ones
# What str.strip removes. These never count at either end of a value, on any route.
SPACES = "".join(char for char in map(chr, range(0x3001)) if char.isspace())


@dataclass(frozen=True)
class Levels(Reader):
    """A cell for each level. An integer level is matched by the value's floor, and a text level by `meaning`."""

    kind = "levels"

    levels: tuple[Any, ...]

    def check(self, name: str, limit: int) -> None:
        count, what = len(self.levels), f"a category of {name!r}"
        require(1 <= count <= MAX_LEVELS, f"column {name!r} has {count:,} categories; the limit is {MAX_LEVELS:,}")
        for level in self.levels:
            if self.is_text:
                check_text(level, what)
                require(level, f"{what} cannot be empty")
            else:
                check_integer(level, what, -MAX_INTEGER_LEVEL, MAX_INTEGER_LEVEL)
        require(len(set(self.levels)) == count, f"column {name!r} lists a category twice")

    def cells(self, limit: int) -> tuple[int, int]:
        return 0, len(self.levels) - 1

    def edge(self, cell: Any) -> Any:
        return np.array(list(self.codes.values()), dtype=np.float64)[np.asarray(cell, dtype=np.int64)]

    @classmethod
    def reading(cls, readers: Sequence[Self], limit: int) -> Callable[[Array], Array]:
        return np.floor

    @property
    def is_text(self) -> bool:
        return isinstance(self.levels[0], str)

    @cached_property
    def codes(self) -> dict[str | int, int]:
        """The number that stands for each level: text is counted from 0, and integers stand for themselves."""
        return {level: at if isinstance(level, str) else level for at, level in enumerate(self.levels)}

    @cached_property
    def by_word(self) -> dict[str, str]:
        """Each text level under its own spelling, and under those of the same text that are no other level."""
        levels = {level: level for level in self.levels if isinstance(level, str)}
        for level in list(levels):
            if level.strip():
                levels.setdefault(level.strip(), level)
                for form in ("NFC", "NFD"):  # an accent is part of its letter or, as macOS may write it, follows it
                    levels.setdefault(unicodedata.normalize(form, level.strip()), level)
        return levels

    @cached_property
    def by_value(self) -> dict[float, str]:
        """The text levels that numbers and booleans stand for, since a column's type decides how those are spelt."""
        words = {word: level for word, level in self.by_word.items() if word == word.strip()}
        lowered = {word.lower(): level for word, level in words.items()}
        found: dict[float, str] = {}
        for pair in _ANSWERS:  # the F of F and M is no answer
            if pair[0] != "t" or len(words) == 1 or lowered.keys() >= set(pair):
                found |= {truth: lowered[word] for word, truth in zip(pair, (1.0, 0.0), strict=True) if word in lowered}
        for word in sorted(words, key=len, reverse=True):  # of 7 and 007, the number means the shorter
            if (value := number_spelt(word)) is not None and abs(value) < _LONGEST_NUMBER:
                found[value] = words[word]
        # A 32-bit column holds a near value, which arrives in full or by its shortest digits.
        narrowed = {np.float32(value): word for value, word in found.items() if value % 1}
        return {float(way(value)): word for way in (float, str) for value, word in narrowed.items()} | found

    def meaning(self, word: str | None) -> str | None:
        """The level that the word is or stands for, None for a missing value, or else the word itself.

        Outer spaces do not count, unless a level is spelt with just those.
        """
        if word is None or word in self.codes:
            return word
        word = word.strip()
        if word in self.by_word:
            return self.by_word[word]
        if word.lower() in MISSING_WORDS:
            return None
        value = number_spelt(word) if self.by_value else None
        return word if value is None else self.by_value.get(value, word)

    def numbers(self, values: Array, name: str) -> Array:
        if not self.is_text:
            return super().numbers(values, name)
        cells = values.tolist()
        if values.dtype != object or not set(map(type, cells)) <= _PLAIN_TYPES:
            cells = as_text(values).tolist()
        codes = {cell: self.code(as_word(cell)) for cell in set(cells)}
        return np.fromiter(map(codes.__getitem__, cells), np.float64, len(cells))

    def spell(self, values: Array) -> Array:
        """The `meaning` of each raw value."""
        words = as_text(values).tolist()
        meanings = {word: self.meaning(word) for word in set(words)}
        return np.array([meanings[word] for word in words], dtype=object)

    def code(self, word: str | None) -> float:
        """What C takes for the word."""
        if (level := self.meaning(word)) is None:
            return np.nan
        if level in self.codes:
            return self.codes[level]
        return NEAR_MISS if folded(level) in self._folded_levels else UNSEEN

    @cached_property
    def spellings(self) -> list[str]:
        """The other usual ways to write a level or a missing value, for a target that can only look words up."""
        words = [word for missing_word in MISSING_WORDS for word in _in_every_case(missing_word)]
        for value, level in self.by_value.items():
            words += [repr(value), level.strip().swapcase(), *(f"{value:.{digits}f}" for digits in range(7))]
            words += _in_every_case(str(bool(value))) if value in (0, 1) else []
        trimmed = [word for word in self.by_word if word == word.strip()]
        missing = [*MISSING_WORDS, *map(str.upper, MISSING_WORDS), "NaN"]
        words += [*trimmed, *(padding.format(word) for word in [*self.by_word, *missing] for padding in _PADDINGS)]
        if widths := {len(level) for level in self.levels if level.endswith("  ")}:  # as in a CHAR(n) column
            words += [word.ljust(max(widths)) for word in trimmed + missing]
        return [word for word in dict.fromkeys(words) if word not in self.codes and self.meaning(word) != word]

    @cached_property
    def _folded_levels(self) -> set[str]:
        return {folded(str(level)) for level in self.levels}


def _in_every_case(word: str) -> list[str]:
    return sorted({"".join(letters) for letters in product(*zip(word.lower(), word.upper(), strict=True))})
