"""Finding the row that names the columns, below whatever a person or a board wrote above it."""

import re
from collections import Counter
from collections.abc import Collection

from pwl_export.data.formats.records import Record
from pwl_export.data.units import names_unit
from pwl_export.model.cells import NUMERIC_MISSING_WORDS, folded

_NUMBER = re.compile(r"([^\W\d]\w*[:=] ?)?[+-]?[\d.,]*\d(e[+-]?\d+)?", re.IGNORECASE)
# The start of a number, a price or a spreadsheet's error, or a word that is read as a number.
_VALUE = re.compile(r"[<>+-]?[$€£¥]?[\d.,]*\d(?![/\d])|#(?!N/A)[A-Z]|(?i:[+-]?inf(inity)?|true|false)$")


def extent(record: Record) -> int:
    """The record's length without its trailing empty cells."""
    return next((at for at in range(len(record), 0, -1) if record[at - 1].strip()), 0)


def full_rows(head: list[Record]) -> list[int]:
    """The rows that are about as full as the table, as a title or a note is not."""
    extents = Counter(filter(None, map(extent, head)))
    width = max(extents, key=lambda extent: (extents[extent], extent))
    filled = [sum(bool(cell.strip()) for cell in record) for record in head]
    full = [at for at, record in enumerate(head) if len(record) >= width and 2 * filled[at] > width]
    return full or [filled.index(max(filled))]


def first_data_row(head: list[Record]) -> int:
    """For a file with no header, return the first line that is neither a banner nor a line of names."""
    width = Counter(len(record) for record in head if extent(record)).most_common(1)[0][0]
    even = [at for at, record in enumerate(head) if extent(record) and len(record) == width]
    return next((at for at in even if not is_heading(head[at], head[at + 1 :])), even[0])


def last_row_with_number(records: list[Record]) -> int | None:
    """Return the last of these rows, counted from 1, that has a number for a cell."""
    rows = [
        row for row, record in enumerate(records, 1) if any(re.fullmatch(r" *-?[\d.,]+ *", cell) for cell in record)
    ]
    return rows[-1] if rows else None


def is_heading(record: Record, below: list[Record]) -> bool:
    """Return whether the record holds no number, and has names or units above the columns of numbers.

    One odd word, or the same one in every column, is more likely a faulty reading, which deserves an error.
    """
    words = set(_words_above_numbers(record, below))
    return len(words) > 1 or any(map(names_unit, words))


def is_row_of_units(record: Record, below: list[Record]) -> bool:
    """Return whether the record has words only above the columns of numbers, and one of them is a unit."""
    words = _words_above_numbers(record, below)
    filled = [cell for cell in record if cell.strip().lower() not in NUMERIC_MISSING_WORDS]
    return len(words) == len(filled) and any(map(names_unit, words))


def _words_above_numbers(record: Record, below: list[Record]) -> list[str]:
    """Return the record's words that stand above columns of numbers, or none if it holds a value anywhere."""
    words = []
    for column, cell in enumerate(map(str.strip, record)):
        if _VALUE.match(cell):
            return []
        is_filled = cell.lower() not in NUMERIC_MISSING_WORDS
        if is_filled and _holds_numbers([row[column] for row in below if len(row) > column]):
            words.append(cell)
    return words


def _holds_numbers(cells: list[str]) -> bool:
    known = [cell.strip() for cell in cells if cell.strip().lower() not in NUMERIC_MISSING_WORDS][:20]
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in known) > len(known)


def find_header(head: list[Record], expected: Collection[str]) -> int:
    """The first full row with the most of the `expected` names."""
    wanted = set(map(folded, expected))
    words = [{cell for cell in record if not _NUMBER.fullmatch(cell) or cell in expected} for record in head]
    return max(full_rows(head), key=lambda at: (len(wanted.intersection(map(folded, words[at]))), -at))


def has_row_names(head: list[Record], expected: Collection[str]) -> bool:
    """Whether the first row names every column but the first, which names the rows, as R's write.table has it."""
    names, rows = head[0], [record for record in head[1:] if extent(record)]
    if {len(row) for row in rows} != {len(names) + 1} or max(map(extent, rows)) <= len(names):
        return False
    row_names = {row[0] for row in rows if row[0].isdigit() or not _NUMBER.fullmatch(row[0])}
    padded = [["", *names], *rows]
    return (
        len(row_names) == len(rows) > 1
        and not set(map(folded, expected)).isdisjoint(map(folded, names))
        and find_header(padded, expected) == 0
        and not looks_like_values(padded, 0)
    )


def looks_like_values(head: list[Record], at: int) -> bool:
    """Whether every cell of that row is like those below it. Columns numbered 0, 1, 2 are names all the same."""
    row, below = [cell.strip() for cell in head[at]], [one for one in head[at + 1 :] if len(one) == len(head[at])]
    if len(row) > 2 and any(row == [str(n) for n in range(first, first + len(row))] for first in (0, 1)):
        return False
    alike = 0
    for cell, *others in zip(row, *below, strict=True):
        others = [other.strip() for other in others if other.strip().lower() not in NUMERIC_MISSING_WORDS]
        if cell.lower() in NUMERIC_MISSING_WORDS or not others:
            continue
        has_numbers = _holds_numbers(others)
        if _NUMBER.fullmatch(cell) if has_numbers else cell in others:
            alike += 1 + has_numbers
        elif has_numbers or 2 * len(set(others)) <= len(others) or not re.search(r"\d", cell):
            return False
    return alike > 1
