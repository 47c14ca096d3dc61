"""Telling what a training column holds, and whether it belongs in a model."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from pwl_export.model.frame import listing
from pwl_export.model.limits import MAX_LEVELS, Array
from pwl_export.tables import cells as cell_reader

_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|\d\d?:\d\d"
)
_ID_NAME = re.compile(r"(^|[\W_])(id|uid|uuid)$|^id[\W_]|^unnamed: \d+$", re.IGNORECASE)
_CAMEL_ID_NAME = re.compile(r"[a-z]I[Dd]$")
_COUNTER_NAME = re.compile(
    r"(^|[\W_])(index|idx|row|rownames|number|no|nr|num|sample|record|serial|key)\.?$|#", re.IGNORECASE
)
_TIME_NAME = re.compile(
    r"(^|[\W_])(t|ts|time|timestamp|date|datetime|epoch|millis|micros|uptime|clock|ticks?)($|[\W_])", re.IGNORECASE
)
_AMOUNT = re.compile(r"[(+-]?([$€£¥₹]?) ?-?\d[\d.,]*\s?([%$€£¥₹]|[^\W\d_]{1,4}|°[CF]?)?\)?|(0x)[\da-f]+", re.IGNORECASE)
_MANY_VALUES = 10


def is_numeric(cells: Any, decimal: str) -> bool:
    """Whether the column is meant as numbers, so that any words in it are mistakes rather than categories."""
    if not cell_reader.is_text(cells):
        return True
    values, is_stray = cell_reader.parse_numbers(cells, decimal)
    words, found = int(is_stray.sum()), values[~np.isnan(values)]
    if words and not cell_reader.parse_numbers(cells.filter(is_stray), ",")[1].any():
        return True  # numbers with the other decimal mark
    return not words or (
        len(found) > words and (words == 1 or len(found) > 19 * words or len(np.unique(found)) > _MANY_VALUES)
    )


def shared_unit(words: Array) -> str | None:
    """The sign or unit that keeps a column such as 12%, $5.20 or 39 mm from reading as numbers."""
    distinct = set(words.tolist()) - {None}
    units = Counter("".join(found.groups("")) for word in distinct if (found := _AMOUNT.fullmatch(word)))
    unit, count = max(units.items(), key=lambda item: item[1], default=("", 0))
    return unit if unit and count > max(_MANY_VALUES, 0.9 * len(distinct)) else None


def category_words(cells: Any) -> Array:
    """The cells as text. Among other codes of two capitals, NA is a code too: North America, or Namibia."""
    words = cell_reader.texts(cells)
    others = set(words.tolist()) - {None}
    if len(others) > 1 and all(re.fullmatch("[A-Z]{2}", word) for word in others):
        return cell_reader.texts(cells, [word for word in cell_reader.GAP_WORDS if word != "na"])
    return words


def case_twins(words: Collection[str]) -> list[str]:
    """Those of the distinct words that differ from another in case alone. Single letters may well mean to."""
    spellings = Counter(word.casefold() for word in words)
    return [word for word in words if len(word) > 1 and spellings[word.casefold()] > 1]


def doubt(values: Array) -> str | None:
    """What the user should know of a column that stays in."""
    if values.dtype != object:
        order = "rises steadily down the file; if it only marks time or order, --ignore it"
        return order if _rises(values[~np.isnan(values)]) else None
    words = Counter(filter(None, values.tolist()))
    if alike := case_twins(words):
        return f"has {listing(alike, 4)}, which differ only in case and count as different categories"
    if "NA" in words:
        return "has 'NA' among other codes, so that counts as a category and not a gap"
    strays = [word for word in words if not re.fullmatch(r"[+-]?[\d.,]+", word)]
    if strays and 4 * sum(words[word] for word in strays) < words.total():
        return f"is mostly numbers, but counts as categories because of {listing(strays, 4)}"
    return None


def _rises(known: Array) -> bool:
    steps = np.diff(known)
    return len(steps) >= 30 and bool(np.mean(steps < 0) < 0.01 and np.mean(steps > 0) > 0.5)


def _is_clock(name: str, known: Array) -> bool:
    """Whether the numbers are a logger's ticks, a Unix time, or dates such as 20240131."""
    if not _TIME_NAME.search(name):
        return False
    is_date = (known // 10_000 >= 1900) & (known // 10_000 < 2100) & (known // 100 % 100 <= 12) & (known % 100 <= 31)
    return bool(_rises(known) or known.min() > 5e8 or is_date.all())


def reason_to_leave_out(name: str, values: Array) -> str | None:
    """Why a column would not help on new rows, if so. `values` are numbers or text."""
    known = values[np.not_equal(values, np.array(None))] if values.dtype == object else values[~np.isnan(values)]
    distinct = set(known.tolist()) if values.dtype == object else np.unique(known)
    if len(distinct) < 2:
        return "it is constant" if len(distinct) else "it is empty"
    named_as_id = _ID_NAME.search(name) or _CAMEL_ID_NAME.search(name)
    if values.dtype != object:
        counts_rows = _COUNTER_NAME.search(name) and np.mean(known[1:] == known[:-1] + 1) > 0.9
        is_id = (
            named_as_id and (known == np.floor(known)).all() and len(distinct) > min(20, len(known) / 2)
        ) or counts_rows
        if is_id:
            return "it is an identifier"
        return "it holds dates or times" if _is_clock(name, known) else None
    if named_as_id and len(distinct) > 20:
        return "it is an identifier"
    if np.mean([bool(_DATE.match(word)) for word in distinct]) > 0.9:
        return "it holds dates or times"
    is_sparse = len(known) < 10 * len(distinct)
    if is_sparse and np.mean([len(word.split()) for word in distinct]) > 3:
        return "it holds free text"
    if len(distinct) > MAX_LEVELS or (2 * len(distinct) > len(known) and (len(distinct) > 12 or named_as_id)):
        return f"it is an identifier or free text, with {len(distinct):,} different values"
    return None
