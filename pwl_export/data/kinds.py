"""Telling whether a training column holds numbers or categories, and what is doubtful about it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pwl_export.data import cells as cell_reader
from pwl_export.data.units import shared_unit
from pwl_export.errors import InputError, notify
from pwl_export.model.cells import MISSING_WORDS, as_text, folded
from pwl_export.model.frame import listing
from pwl_export.model.limits import MAX_INTEGER_LEVEL, MAX_LEVELS, Array

_MANY_VALUES, _FEW_WORDS = 10, 3
_FEW_CODES, _MANY_CODES = 30, 100
_REGIONS = ("EMEA", "APAC", "LATAM", "EUROPE", "ASIA")
_NAMES = ("Na", "Nan")  # sodium, and people and places; no program spells a missing value so
_IP_ADDRESS = r"^((25[0-5]|2[0-4]\d|1?\d?\d)(\.|$)){4}$"


def is_numeric(cells: Any, decimal: str) -> bool:
    """Whether the column is meant as numbers, so that any words in it are mistakes rather than categories."""
    if not cell_reader.is_text(cells):
        return cell_reader.is_number(cells)
    if cell_reader.matches(cells[:200], _IP_ADDRESS).mean() > 0.5:  # whose points could pass for separators
        return False
    values, is_stray = cell_reader.parse_numbers(cells, decimal)
    if not is_stray.any():
        return True
    strays, found = cells.filter(is_stray), values[~np.isnan(values)]
    if not cell_reader.parse_numbers(strays, cell_reader.OTHER_MARK[decimal])[1].any():
        return True  # numbers with the other decimal mark
    is_varied = len(np.unique(found)) > _MANY_VALUES
    has_serials = cell_reader.matches(strays.unique(), r"^[a-z].*\d").sum() > _MANY_VALUES
    if has_serials and not (found % 1).any():  # such as the tickets 113803 and A/5 21171
        return False
    if len(found) > len(strays):
        return len(strays) == 1 or len(found) > 19 * len(strays) or is_varied
    return is_varied and len(strays.unique()) <= _FEW_WORDS


def holds_amounts(cells: Any, decimal: str, is_typed: bool) -> bool:
    """Return whether the column is numbers to weigh, and not codes that are written in digits, as zip codes are.

    Digits are codes if they have leading zeros or, where the columns' types are meant, if they are stored as text.
    """
    if not is_numeric(cells, decimal):
        return False
    if not cell_reader.is_text(cells):
        return True
    words = cells.unique()
    digits = words.filter(cell_reader.matches(words, r"^\d+$"))
    others = set(words.to_pylist()) - set(digits.to_pylist()) - {""}
    is_padded = cell_reader.matches(digits, r"^0\d").any()
    if not (is_padded or (is_typed and len(digits) and not others)):
        return True
    if any(word.lower() not in MISSING_WORDS for word in others):
        return not cell_reader.parse_numbers(words, decimal)[1].any()  # a word among codes is one more code
    is_scattered = len(digits) > min(MAX_LEVELS, max(_FEW_CODES, len(cells) / 2))
    fills_range = len(digits) > max(_MANY_CODES, np.ptp(cell_reader.parse_numbers(digits, ".")[0]) / 2)
    return bool(is_scattered or fills_range)  # as a logger's padded readings do


def types_are_meant(columns: Sequence[Any], decimal: str) -> bool:
    """Return whether a table's columns were given their types, and not all read as text."""
    if any(map(cell_reader.is_number, columns)):
        return True
    return sum(is_numeric(cells, decimal) for cells in columns) < 2


def as_cells(values: Array) -> Any:
    """Return a caller's column of objects as a file would hold it."""
    return pa.array([(word or "").strip() for word in as_text(values)], pa.string())


def without_missing_words(words: Array) -> Array:
    """Return the words, with None for those that mean a missing value. Beside codes such as EU, NA is a code too."""
    distinct = {word.strip() for word in set(words.tolist()) - {None}}
    missing_words = {word for word in distinct if word.lower() in MISSING_WORDS and word not in _NAMES}
    others = distinct - missing_words
    are_codes = all(re.fullmatch("[A-Z]{2,5}", word) for word in others) and others.isdisjoint(("YES", "OK"))
    if (are_codes and any(len(word) == 2 for word in others)) or any(word.upper() in _REGIONS for word in others):
        missing_words.discard("NA")  # North America, or Namibia
    if not missing_words:
        return words
    return np.array(
        [None if word is None or word.strip() in missing_words else word for word in words.tolist()], dtype=object
    )


def text_categories(name: str, words: Array, advice: str) -> Array:
    """The words of a column that is not numeric. Numbers with a unit are refused, as categories would spoil them."""
    words = without_missing_words(words)
    unit, is_sure = shared_unit({word.strip() for word in set(words.tolist()) - {None}})
    if is_sure:
        raise InputError(
            f"column {name!r} holds numbers written with {unit!r}, such as {next(filter(None, words))!r:.40}; "
            f"save them as plain numbers, as the exports will take them, {advice}"
        )
    if unit:
        notify(f"column {name!r} holds numbers written with {unit!r}, which count as categories")
    return words


def named_categories(name: str, words: Array, decimal: str) -> Array:
    """A column that the user calls categories. Small integers stay numbers, so that callers pass 4 for the level 4.

    Codes such as 007 are text. Other numbers are text too, with a decimal point and one spelling for each value,
    except that versions such as 3.1 and 3.10 stay apart.
    """
    words = without_missing_words(words)
    distinct = sorted(set(words.tolist()) - {None}, key=lambda word: (len(word), word))
    values, is_stray = cell_reader.parse_numbers(pa.array([word.strip() for word in distinct], pa.string()), decimal)
    if is_stray.any() or any(re.match(r"0\d|\d{16}", word) for word in distinct):
        return words
    known = values[~np.isnan(values)]
    if (np.abs(known) <= MAX_INTEGER_LEVEL).all() and not (known % 1).any():
        number_of = dict(zip(distinct, values, strict=True))
        return np.array([number_of.get(word, np.nan) for word in words.tolist()])
    first: dict[tuple[float, int], str] = {}
    level_of = {}
    for word, value in zip(distinct, values.tolist(), strict=True):
        if value == value:
            spelt = cell_reader.with_point(word.strip(), decimal)
            zeros = len(spelt) - len(spelt.rstrip("0")) if value % 1 and "e" not in spelt.lower() else 0
            level_of[word] = first.setdefault((value, zeros), spelt)
    levels = Counter(value for value, _ in first)
    if apart := [level for (value, _), level in first.items() if levels[value] > 1]:
        notify(f"column {name!r} has {listing(apart, 4)}, which count as different categories, as versions do")
    return np.array([level_of.get(word) for word in words.tolist()], dtype=object)


def look_alikes(words: Collection[str]) -> str | None:
    """Names those of the distinct words that a reader would take for one. Single letters may well mean to differ."""
    keys = {word: word if len(word) == 1 and word.isascii() else folded(word) or word for word in words}
    spellings = Counter(keys.values())
    alike = [word for word, key in keys.items() if spellings[key] > 1]
    is_case = len({word.casefold() for word in alike}) == len({keys[word] for word in alike})
    how = "case" if is_case else "spaces, case, a full stop or Unicode form"
    return f"{listing(alike, 4)}, which differ only in {how}" if alike else None


def rises(known: Array) -> bool:
    later, earlier = known[1:], known[:-1]
    return len(later) >= 30 and bool(np.mean(later < earlier) < 0.01 and np.mean(later > earlier) > 0.5)


def doubt(values: Array) -> str | None:
    """What the user should know of a column that stays in."""
    if values.dtype.kind == "M":
        return None
    if values.dtype != object:
        order = "rises steadily down the file; if it only marks time or order, --ignore it"
        return order if rises(values[~np.isnan(values)]) else None
    words = Counter(filter(None, values.tolist()))
    if len(words) > 1 and all(map(str.isdigit, words)):
        return "has leading zeros or is stored as text, so its digits count as categories"
    if alike := look_alikes(words):
        return f"has {alike} and count as different categories"
    if "NA" in words:
        return "has 'NA' among other codes, so that counts as a category and not a missing value"
    strays = [word for word in words if not re.fullmatch(r"[+-]?[\d.,]+", word)]
    if strays and 4 * sum(words[word] for word in strays) < words.total():
        return f"is mostly numbers, but counts as categories because of {listing(strays, 4)}"
    return None
