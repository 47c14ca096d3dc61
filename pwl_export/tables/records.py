"""The rows of a delimited text file, each a list of cells."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, tee
from pathlib import Path

from pwl_export.errors import InputError, require

Record = list[str]

_DELIMITERS = ("\t", ";", ",", "|")  # a tie goes to the earlier, since a comma may be a decimal mark
_SAMPLE_LINES = 200
_LONGEST_CELL = 2**24
_LAST_LINE = "\ufff0"


@contextmanager
def delimited_records(path: Path, encoding: str, delimiter: str | None) -> Iterator[tuple[Iterator[Record], str]]:
    """The file's records and its delimiter."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    known_as = "UTF-8" if encoding == "utf-8-sig" else encoding
    csv.field_size_limit(_LONGEST_CELL)
    try:
        with opener(path, "rt", encoding=encoding, newline="") as stream:
            head = list(islice(stream, _SAMPLE_LINES))
            require("\0" not in "".join(head), f"{path} is not {known_as} text; name its encoding with --encoding")
            delimiter = delimiter or max(_DELIMITERS, key=lambda one: _regularity(head, one))
            yield _parse(chain(head, stream), delimiter, path), delimiter
    except UnicodeError:
        raise InputError(
            f"{path} is not {known_as} text; save it as UTF-8, or pass --encoding (cp1252, utf-16)"
        ) from None
    except (csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or has a quote that is never closed ({error})") from None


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
