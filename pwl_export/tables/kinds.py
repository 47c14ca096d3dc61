"""Telling what a training column holds, and whether it belongs in a model."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from pwl_export.errors import notify, require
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


def is_numeric(cells: Any, decimal: str) -> bool:
    """Whether the column is meant as numbers, so that any words in it are mistakes rather than categories."""
    if not cell_reader.is_text(cells):
        return True
    values, is_stray = cell_reader.parse_numbers(cells, decimal)
    words, found = int(is_stray.sum()), values[~np.isnan(values)]
    if words and not cell_reader.parse_numbers(cells.filter(is_stray), ",")[1].any():
        return True  # numbers with the other decimal mark
    return not words or (len(found) > words and (words == 1 or len(found) > 19 * words or len(np.unique(found)) > 10))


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
        return "it is an identifier" if is_id else None
    if np.mean([bool(_DATE.match(word)) for word in distinct]) > 0.9:
        return "it holds dates or times"
    is_sparse = len(known) < 10 * len(distinct)
    if is_sparse and np.mean([len(word.split()) for word in distinct]) > 3:
        return "it holds free text"
    if len(distinct) > MAX_LEVELS or (2 * len(distinct) > len(known) and (len(distinct) > 12 or named_as_id)):
        return f"it is an identifier or free text, with {len(distinct):,} different values"
    return None


def typed_labels(words: Array, name: str) -> Array:
    """Labels as numbers or booleans where that keeps every spelling, and as text otherwise."""
    spellings, at, counts = np.unique(words.astype(str), return_inverse=True, return_counts=True)
    distinct: list[str] = spellings.tolist()
    values, is_stray = cell_reader.parse_numbers(pa.array([word.replace(",", ".") for word in distinct]), ".")
    if is_stray.mean() < 0.1:
        fractional = (values != np.floor(values))[~np.isnan(values)].any()
        is_scattered = len(distinct) > 20 and np.mean(counts < 5) > 0.25
        require(
            not is_scattered and not (fractional and len(distinct) > min(20, max(2, len(words) / 3))),
            f"the label column {name!r} looks continuous, with {len(distinct):,} different numbers in {len(words):,} "
            "rows; this tool classifies and does not fit regressions, so group the values into classes first",
        )
    require(
        len(distinct) <= 20 or 2 * len(distinct) <= len(words),
        f"the label column {name!r} has {len(distinct):,} different values in {len(words):,} rows: too many",
    )
    if gaps := [word for word in distinct if word.lower() in cell_reader.GAP_WORDS]:
        notify(f"the label {listing(gaps)} counts as a class; if it means that a row has no label, empty those cells")
    folded = [word.casefold() for word in distinct]
    if alike := [word for word in distinct if len(word) > 1 and folded.count(word.casefold()) > 1]:
        notify(f"the labels {listing(alike)} differ only in case, and count as different classes")
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", word) for word in distinct):
        return np.asarray(np.array([int(word) for word in distinct])[at])
    if all(re.fullmatch(r"(0|-?[1-9][0-9]{0,14})\.0", word) for word in distinct):
        return np.asarray(values[at])
    return np.asarray(words == "True") if set(distinct) == {"False", "True"} else words
