"""Reading a column's cells as numbers or as text."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pwl_export.model.cells import as_number, as_text
from pwl_export.model.limits import Array

OTHER_MARK = {".": ",", ",": "."}
SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"


def is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type))


def is_number(cells: Any) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(is_kind(cells.type) for is_kind in kinds)


def is_plain(cells: Any) -> bool:
    """Whether a CSV file could hold the cells, as it could not hold lists or bytes."""
    return is_text(cells) or is_number(cells) or pa.types.is_temporal(cells.type)


def matches(cells: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(cells, pattern, ignore_case=True))


def parse_numbers(cells: Any, decimal: str) -> tuple[Array, Array]:
    """The cells as float64 with NaN for missing values, and which of them hold something other than a number."""
    if is_number(cells) and not pa.types.is_decimal(cells.type):
        return np.asarray(cells.cast(pa.float64(), safe=False).fill_null(np.nan)), np.zeros(len(cells), dtype=bool)
    if not is_text(cells):
        cells, decimal = cells.cast(pa.string()).fill_null(""), "."  # only through text is the rounding right
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return np.asarray(cells.cast(pa.float64())), np.zeros(len(cells), dtype=bool)
    encoded = pc.dictionary_encode(cells)
    words = encoded.dictionary
    is_simple = matches(words, rf"^-?\d+([{decimal}]\d+)?$")
    numbers = np.array(pc.if_else(is_simple, pc.replace_substring(words, ",", "."), "nan").cast(pa.float64()))
    is_stray, others = np.zeros(len(words), dtype=bool), np.flatnonzero(~is_simple)
    for at, word in zip(others, words.take(others).to_pylist(), strict=True):
        try:
            numbers[at] = as_number(with_point(word, decimal))
        except ValueError:
            is_stray[at] = True
    positions = np.asarray(encoded.indices)
    return numbers[positions], is_stray[positions]


def with_point(word: str, decimal: str) -> str:
    """The word without its thousands separators, and with a decimal point."""
    spacer = f"[{OTHER_MARK[decimal]}{SPACERS}]"
    groups = rf"[1-9]\d{{0,2}}({spacer}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"  # the latter as in India
    if re.fullmatch(rf"[+\-\N{{MINUS SIGN}}]?({groups})([{decimal}]\d*)?", word):
        word = re.sub(spacer, "", word)
    return word.translate(str.maketrans(".,", ",.")) if decimal == "," and word != "." else word


def texts(cells: Any) -> Array:
    """The column as strings, with None for its empty cells."""
    if pa.types.is_floating(cells.type):
        distinct, at = np.unique(cells.to_numpy(zero_copy_only=False), return_inverse=True)
        return np.asarray(as_text(distinct)[at])
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.timestamp("us", cells.type.tz), safe=False)  # Python's dates have no nanoseconds
    encoded = pc.dictionary_encode(cells, null_encoding="encode")
    words = as_text(np.fromiter(encoded.dictionary.to_pylist(), dtype=object))
    return np.asarray(words[np.asarray(encoded.indices)])
