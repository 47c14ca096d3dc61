"""The few kinds of column that training leaves out: constants, identifiers, row numbers, free text and time stamps."""

import re

import numpy as np

from pwl_export.data.clocks import FEW_VALUES, is_named_as_stamp, words_of
from pwl_export.data.kinds import rises
from pwl_export.model.limits import Array

CONSTANT, EMPTY, IDENTIFIER = "it is constant", "it is empty", "it is an identifier"

_FEW_DAYS = 28  # a logger's stamps say which session a row is from, whereas months of dates may hold a pattern
_ID_NAME = re.compile(r"(.* )?(id|uid|uuid)|id .*|unnamed \d+")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_COUNTER_NAME = re.compile(
    r"(^|[\W_])(index|idx|row|rownames|number|no|nr|num|sample|record|serial|key)\.?$|#", re.IGNORECASE
)


def is_named_as_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(words_of(name)))


def is_suspect_name(name: str) -> bool:
    return not name or bool(is_named_as_id(name) or _COUNTER_NAME.search(name) or is_named_as_stamp(name))


def reason_to_leave_out(name: str, values: Array, words: Array | None = None) -> str | None:
    """Return why a column of numbers, dates or text would not help on new rows, if so. `words` spell the dates."""
    is_known = np.not_equal(values, np.array(None)) if values.dtype == object else ~np.isnan(values)
    known = values[is_known]
    distinct = len(set(known.tolist()))
    if not distinct:
        return EMPTY
    if distinct == 1 and is_known.all():  # beside missing values, even one value tells rows apart
        return CONSTANT if words is None else "its time stamps lie within one day"
    if values.dtype == object:
        return _reason_for_text(name, known, distinct)
    if words is not None:
        stamps = words[is_known]
        is_stamp = distinct < _FEW_DAYS and len(set(stamps)) > FEW_VALUES + distinct and rises(stamps)
        return "it is a time stamp" if is_stamp and is_named_as_stamp(name) else None
    is_varied = distinct > min(FEW_VALUES, 0.9 * len(values))
    if is_varied and _COUNTER_NAME.search(name) and np.mean(known[1:] == known[:-1] + 1) > 0.9:
        return "it numbers the rows"
    if is_varied and is_named_as_id(name) and (known == np.floor(known)).all():
        return IDENTIFIER
    return "it is a time stamp" if is_named_as_stamp(name) and rises(known) else None


def _reason_for_text(name: str, known: Array, distinct: int) -> str | None:
    is_id = is_named_as_id(name) or 2 * sum(bool(_EMAIL.fullmatch(word)) for word in set(known.tolist())) > distinct
    if is_id and distinct > min(FEW_VALUES, max(2, 0.9 * len(known))):
        return IDENTIFIER
    is_sparse = distinct > max(FEW_VALUES, len(known) / 4)
    if is_sparse and np.mean([len(word.split()) for word in set(known.tolist())]) > 3:
        return "it holds free text"
    if distinct > FEW_VALUES and 2 * distinct > len(known):
        return f"{IDENTIFIER} or free text, with {distinct:,} different values"
    return None
