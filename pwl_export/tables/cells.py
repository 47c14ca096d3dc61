"""Reading a column's cells as numbers or as text."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pwl_export.errors import InputError, require
from pwl_export.model.frame import as_text
from pwl_export.model.limits import Array
from pwl_export.tables.source import Batch, Source

GAP_WORDS = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n")
_NUMERIC_GAP_WORDS = (*GAP_WORDS, "none", "-", "--", ".")  # in a text column these may be real categories
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_OTHER_MARK = {".": ",", ",": "."}
_SAMPLE = 2_000


def is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type))


def is_plain(cells: Any) -> bool:
    """Whether the cells are numbers, booleans or text, rather than dates, lists or bytes."""
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_string)
    return any(is_kind(cells.type) for is_kind in kinds)


def require_plain(source: Source, batch: Batch, column: int) -> None:
    cells, name = batch.columns[column], source.names[column]
    require(is_plain(cells), f"{source.path}: column {name!r} holds {cells.type} values, not numbers or text")


def _matches(cells: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(cells, pattern, ignore_case=True))


def _grouped(separator: str) -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}([{separator}]\d{{3}})+"


def decimal_mark(source: Source, columns: Sequence[Any]) -> str | None:
    """Whether these columns write 1.5 or 1,5, if they show either. The likes of 1,234 alone are an error."""
    texts = [
        _first_marked(cells)
        for cells in filter(is_text, columns)
        if 2 * _matches(cells[:_SAMPLE], r"^[\d\s.,e+-]*$|^(na|nan|null|n/a|\?)$").sum() > len(cells[:_SAMPLE])
    ]
    cells = pa.concat_arrays(texts) if texts else pa.array([], pa.string())
    plain, doubtful = [], {}
    for mark in ".,":
        marked = _matches(cells, rf"^[+-]?[\d{_OTHER_MARK[mark]}]*[{mark}]\d+(e[+-]?\d+)?$")
        if (marked & ~_matches(cells, _grouped(mark) + "$")).any():
            plain.append(mark)
        else:
            doubtful[mark] = cells.filter(marked)
    # Semicolons suggest decimal commas, so there a point, as in a version number, does not settle the commas.
    unsettled = ("," if plain else ",.") if source.delimiter == ";" else ("" if plain else ",")
    for mark in unsettled:
        if len(doubtful.get(mark, ())):
            raise InputError(
                f"{source.path}: in {doubtful[mark][0].as_py()!r}, {mark!r} could be a decimal mark or separate "
                "thousands; name the decimal mark with --decimal"
            )
    return plain[0] if plain else None


def _first_marked(cells: Any) -> Any:
    """The first cells that hold a point or a comma, however far down they are."""
    head = cells[:_SAMPLE]
    cells = head if _matches(head, "[.,]").any() else cells
    return cells.filter(pc.match_substring_regex(cells, "[.,]"))[:_SAMPLE]


def parse_numbers(cells: Any, decimal: str) -> tuple[Array, Array]:
    """The cells as float64 with NaN for gaps, and which of them hold something other than a number."""
    if pa.types.is_decimal(cells.type):
        cells, decimal = cells.cast(pa.string()).fill_null(""), "."  # only through text is the rounding right
    is_stray = np.zeros(len(cells), dtype=bool)
    if not is_text(cells):
        return np.asarray(cells.cast(pa.float64(), safe=False).fill_null(np.nan)), is_stray
    if decimal == ".":
        try:
            return np.asarray(cells.cast(pa.float64())), is_stray
        except pa.ArrowInvalid:
            pass
    encoded = pc.dictionary_encode(cells)
    words = pc.replace_substring(pc.utf8_lower(encoded.dictionary), "\N{MINUS SIGN}", "-")
    is_gap = np.asarray(pc.is_in(words, pa.array(_NUMERIC_GAP_WORDS)))
    separator = _OTHER_MARK[decimal] + " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
    has_groups = _matches(words, rf"{_grouped(separator)}({re.escape(decimal)}\d*)?$")
    words = pc.if_else(has_groups, pc.replace_substring_regex(words, f"[{separator}]", ""), words)
    if decimal == ",":
        words = pc.replace_substring(pc.replace_substring(words, ".", "?"), ",", ".")
    words = pc.replace_substring_regex(pc.replace_substring_regex(words, "^true$", "1"), "^false$", "0")
    is_number = _matches(words, _NUMBER)
    numbers = np.asarray(pc.if_else(is_number, words, "nan").cast(pa.float64()))
    at = np.asarray(encoded.indices)
    return numbers[at], ~(is_number | is_gap)[at]


def numbers(source: Source, batch: Batch, column: int, decimal: str, advice: str = "") -> Array:
    """The column as numbers. Any other word is an error that names its row."""
    cells, name = batch.columns[column], source.names[column]
    values, is_stray = parse_numbers(cells, decimal)
    if is_stray.any():
        at = int(is_stray.argmax())
        if not parse_numbers(cells[at : at + 1], _OTHER_MARK[decimal])[1][0]:
            advice = f"; the file's decimal mark was taken to be {decimal!r}, which --decimal changes"
        if cells[at].as_py() == name:
            advice = "; the header is repeated there, so delete that row"
        more = f" (and {is_stray.sum() - 1:,} more like it)" * int(is_stray.sum() > 1)
        raise InputError(
            f"{source.path}: row {batch.rows[at]} has {cells[at].as_py()!r:.60} "
            f"in the numeric column {name!r}{more}{advice}"
        )
    return values


def texts(cells: Any, gap_words: Sequence[str] = GAP_WORDS) -> Array:
    """The column as strings, with None for gaps."""
    encoded = pc.dictionary_encode(cells, null_encoding="encode")
    words = as_text(np.fromiter(encoded.dictionary.to_pylist(), dtype=object))
    spelt = np.array([None if word is None or word.lower() in gap_words else word for word in words], dtype=object)
    return np.asarray(spelt[np.asarray(encoded.indices)])
