"""What one raw value means, whichever file, frame or database it came from."""

import datetime
import re
import unicodedata
from typing import Any

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.model.limits import Array

MISSING_WORDS = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n")
NUMERIC_MISSING_WORDS = (*MISSING_WORDS, "none", "-", "--", ".", "-nan")  # among text these may be real categories
TRUTHS = {"true": 1.0, "false": 0.0}
# Written so that every SQL engine reads it alike, and so that no match overflows a double.
PLAIN_NUMBER = "^[+-]?([0-9]{1,99}([.][0-9]{0,99})?|[.][0-9]{1,99})([eE][+-]?[0-9]{1,2})?$"


def is_missing(value: Any) -> bool:
    if value is None or isinstance(value, str):
        return not value
    # NaN differs from itself, and pandas' NA compares to neither True nor False.
    same = value == value
    return not (isinstance(same, bool | np.bool_) and same)


def as_number(value: Any) -> float:
    """NaN for a missing value, and 1 or 0 for the text true or false. Otherwise it is `float`, errors included."""
    if not isinstance(value, str):
        return np.nan if is_missing(value) else float(value)
    word = value.strip().lower().replace("\N{MINUS SIGN}", "-")
    if word in NUMERIC_MISSING_WORDS or word.lstrip("+-").startswith("nan("):  # as Microsoft's printf writes it
        return np.nan
    if "_" in word:
        raise ValueError("Python alone reads 1_2 as 12")
    return float(TRUTHS.get(word, word))


def as_numbers(values: Array, name: str, advice: str = "") -> Array:
    """A column as float64, with NaN for missing values."""
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    require(values.dtype.kind == "O", f"column {name!r} holds {values.dtype} values where numbers belong")
    numbers = np.empty(len(values))
    for row, value in enumerate(values):
        try:
            numbers[row] = as_number(value)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"column {name!r} holds {value!r:.60} where a number belongs{advice}") from None
    return numbers


def as_word(value: Any) -> str | None:
    """A value as a CSV file would hold it, or None for a missing value."""
    if is_missing(value):
        return None
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    # A missing value turns a frame's integers into floats, and 4.0 must still be the level "4".
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)


def as_text(values: Array) -> Array:
    """A column as strings, with None for missing values."""
    is_narrow = values.dtype in (np.float16, np.float32)  # as a Python float, 1.6 would grow more digits
    plain = values.astype("datetime64[us]") if values.dtype.kind == "M" else values
    cells = values if is_narrow else plain.tolist()
    return np.array([value or None if type(value) is str else as_word(value) for value in cells], dtype=object)


def number_spelt(word: str) -> float | None:
    """The value of a plain number, true or false. Any other word has none."""
    return float(word) if re.fullmatch(PLAIN_NUMBER, word) else TRUTHS.get(word.lower())


def folded(word: str) -> str:
    """The word without what a reader of it overlooks: case, spaces, Unicode's forms and a last full stop."""
    plain = unicodedata.normalize("NFKC", word).casefold()
    return "".join(char for char in plain if char.isprintable() and not char.isspace()).rstrip(".")
