"""The rows of a delimited text file, each a list of cells."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

import charset_normalizer

from pwl_export.data.formats.stamps import stamp_remover
from pwl_export.errors import InputError, notify, require
from pwl_export.files import reading

Record = list[str]

_DELIMITERS = ("\t", ";", ",", "|")  # a tie goes to the earlier, since a comma may be a decimal mark
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what spreadsheets save, in order of preference
SAMPLE_BYTES = 2**22  # from which the encoding is told
_SAMPLE_LINES = 200
_LONGEST_CELL = 2**24
_LAST_LINE = "\ufff0"
_R_HEADER = re.compile(r'"[^"]+"( "[^"]+")+\s*')  # as write.table leaves it, with spaces between the cells
_NUMBER = r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?"
_SPACED_NUMBERS = re.compile(rf" *{_NUMBER}( +{_NUMBER})+\s*")
_THOUSANDS = re.compile(r" *[+-]?\d{1,3}( \d{3})+(\.\d*)?\s*")
_LAST_SEMICOLONS = re.compile(r";[; ]*(?=[\r\n]*\Z)")
_NOT_TEXT = {
    rb"SQLite format 3\0": "an SQLite database; save a table as CSV: sqlite3 -header -csv FILE 'SELECT * FROM t'",
    rb"(?s).{8}DUCK..\0": "a DuckDB database; save a table from it: COPY t TO 't.parquet'",
    rb"PAR1\x15": "a Parquet file; give it as a file whose name ends in .parquet",
    rb"PK\x03\x04": "a workbook or a zip archive; unpack it, or give it as a file whose name ends in .xlsx",
    rb"\x1f\x8b": "gzipped; unpack it, or give it as a file whose name ends in .gz",
}


@contextmanager
def delimited_records(
    path: Path, encoding: str | None, delimiter: str | None
) -> Iterator[tuple[Iterator[Record], str]]:
    """The file's records and its delimiter."""
    csv.field_size_limit(_LONGEST_CELL)
    try:
        with reading(path) as stream:
            lines = _lines(gzip.GzipFile(fileobj=stream) if path.suffix.lower() == ".gz" else stream, encoding, path)
            head = list(islice(lines, _SAMPLE_LINES))
            if 2 * sum("\0" in line for line in head) > len(head):  # a few may be a board's noise as it starts
                raise UnicodeError
            if unstamped := stamp_remover(head, delimiter):
                head, lines = list(map(unstamped, head)), map(unstamped, lines)
            if delimiter != ";" and _ends_lines_with_semicolon(head):
                head, lines = list(map(_without_semicolon, head)), map(_without_semicolon, lines)
            if not delimiter and (_R_HEADER.fullmatch(head[0]) or _has_spaced_numbers(head)):
                delimiter = " "
            delimiter = delimiter or max(_DELIMITERS, key=lambda one: _regularity(head, one))
            yield _parse(chain(head, lines), delimiter, path), delimiter
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text; save it as CSV in UTF-8, or name its encoding with --encoding"
        ) from None
    except (csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or has a quote that is never closed ({error})") from None


class _Rejoined(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot be rewound."""

    def __init__(self, first: bytes, rest: Any) -> None:
        self._first, self._rest = io.BytesIO(first), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self._first.readinto(buffer) or self._rest.readinto(buffer))


def _lines(stream: Any, encoding: str | None, path: Path) -> Iterator[str]:
    first = stream.read(SAMPLE_BYTES) + stream.readline()
    for signature, what in _NOT_TEXT.items():
        require(not re.match(signature, first), f"{path} is {what}")
    if encoding is None:
        # A sample of whole lines, and of an even length, splits no character.
        sample = first[: len(first) & -2] if len(first) > SAMPLE_BYTES else first
        fits = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
        encoding = next(
            (name for name in _ENCODINGS if any(name in fit.could_be_from_charset for fit in fits)), "utf_8"
        )
        if encoding == "cp1252":
            notify(f"read {path} as Western European text (cp1252); if its letters look wrong, pass --encoding")
    lines = io.TextIOWrapper(io.BufferedReader(_Rejoined(first, stream)), encoding, newline="")
    return chain([lines.readline().removeprefix("\ufeff")], lines)


def _has_spaced_numbers(lines: list[str]) -> bool:
    """Return whether most lines are several numbers with only spaces between them, unless those may mark thousands."""
    filled = [line for line in lines if line.strip()]
    spaced = [line for line in filled if _SPACED_NUMBERS.fullmatch(line)]
    if 2 * len(spaced) <= len(filled):
        return False
    is_one_column = len(filled[0].split()) != len(spaced[0].split()) or len(spaced[0].split()) == 2
    return not (is_one_column and all(map(_THOUSANDS.fullmatch, spaced)))


def _ends_lines_with_semicolon(lines: list[str]) -> bool:
    """Return whether semicolons close most lines and part no cells, as some loggers have it."""
    stripped = [_without_semicolon(line) for line in lines]
    closed = sum(new != old for new, old in zip(stripped, lines, strict=True))
    return 2 * closed > len(lines) and not _regularity(stripped, ";")


def _without_semicolon(line: str) -> str:
    return _LAST_SEMICOLONS.sub("", line)


def _regularity(lines: list[str], delimiter: str) -> int:
    """How many of the lines the delimiter splits into the same number of cells."""
    widths = [len(record) for record in csv.reader(lines, delimiter=delimiter) if record]
    most = max(Counter(width for width in widths if width > 1).values(), default=0)
    return most if 4 * most >= len(widths) else 0  # otherwise it is a character inside a lone column


def _parse(lines: Iterable[str], delimiter: str, path: Path) -> Iterator[Record]:
    # A quote left open would silently swallow the rest of the file, and with it this extra line.
    lines, behind = tee(chain(lines, [_LAST_LINE]))
    reader, read = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    for number, record in enumerate(reader, 1):
        if record and record[-1].endswith(_LAST_LINE):
            require(record == [_LAST_LINE], f"{path}: row {number} has a quote that is never closed")
            return
        first, read = next(behind), read + 1
        if read < reader.line_num:
            text, read = first + "".join(islice(behind, reader.line_num - read)), reader.line_num
            require(_is_well_quoted(text, delimiter), f"{path}: row {number} has a stray quote, which hides later rows")
        yield record


def _is_well_quoted(record: str, delimiter: str) -> bool:
    """Whether a record of several lines was meant, rather than made by two stray quotes."""
    try:
        next(csv.reader([re.sub('" +', '"', record)], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
