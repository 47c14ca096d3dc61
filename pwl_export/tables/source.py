"""A file as named columns of cells, read a batch at a time."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pwl_export.errors import InputError, notify, require
from pwl_export.model.frame import find_column, listing
from pwl_export.model.limits import Array
from pwl_export.tables.parquet import parquet_columns
from pwl_export.tables.records import Record, delimited_records
from pwl_export.tables.workbook import sheet_records

_BATCH_CELLS = 400_000
_HEADER_SEARCH = 60
_PARQUET, _WORKBOOKS = (".parquet", ".parq", ".pq"), (".xlsx", ".xlsm")
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".feather", ".zip", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. None means "tell from the file"."""

    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None


class Batch(NamedTuple):
    columns: list[Any]  # Arrow arrays; text is trimmed
    rows: Array  # each row's number as a spreadsheet shows it


@dataclass(frozen=True)
class Source:
    path: Path
    names: list[str]  # "" for a column with no heading
    batches: Iterator[Batch]
    delimiter: str | None = None

    def find(self, name: str) -> int | None:
        found = find_column(name, self.names) if name else None
        require(self.names.count(found or "\0") < 2, f"{self.path} has more than one column named {found!r}")
        return None if found is None else self.names.index(found)

    def position(self, name: str) -> int:
        at = self.find(name)
        if at is None:
            is_suspect = self.delimiter and (len(self.names) == 1 or "" in self.names)
            advice = "; if those are not its headings, pass --header-row or --delimiter" * bool(is_suspect)
            raise InputError(f"{self.path} has no column {name!r}; its columns are {listing(self.names)}{advice}")
        return at


@contextmanager
def open_source(path: Path, options: ReadOptions) -> Iterator[Source]:
    """The name's ending tells the format."""
    suffix = path.suffix.lower()
    require(suffix not in _OTHER_FORMATS, f"cannot read {suffix} files; save {path} as CSV, xlsx or Parquet")
    require(options.sheet is None or suffix in _WORKBOOKS, f"--sheet is for a workbook, which {path} is not")
    if suffix in _PARQUET:
        with parquet_columns(path, _BATCH_CELLS) as (names, columns):
            yield Source(path, names, _numbered(columns))
    elif suffix in _WORKBOOKS:
        rows = sheet_records(path, options.sheet, options.decimal or ".")
        yield _below_header(path, iter(rows), options.header_row, None)
    else:
        with delimited_records(path, options.encoding, options.delimiter) as (records, delimiter):
            yield _below_header(path, records, options.header_row, delimiter)


def _numbered(batches: Iterator[list[Any]]) -> Iterator[Batch]:
    first = 1
    for columns in batches:
        yield Batch(columns, np.arange(first, first + len(columns[0])))
        first += len(columns[0])


def _extent(record: Record) -> int:
    """The record's length without its trailing empty cells."""
    return next((at for at in range(len(record), 0, -1) if record[at - 1].strip()), 0)


def _below_header(path: Path, records: Iterator[Record], header_row: int | None, delimiter: str | None) -> Source:
    head = list(islice(records, max(_HEADER_SEARCH, header_row or 0)))
    require(any(map(_extent, head)), f"{path} is empty")
    at = header_row - 1 if header_row else _find_header(head)
    require(at < len(head) and _extent(head[at]), f"row {at + 1} of {path} is empty, so it cannot be the header")
    names = [" ".join(cell.splitlines()).strip() for cell in head[at][: max(map(_extent, head[at:]))]]
    return Source(path, names, _batches(path, chain(head[at + 1 :], records), len(names), at + 2), delimiter)


def _find_header(head: list[Record]) -> int:
    """The first row that is about as full as the table, so that a title or notes above it are passed over."""
    extents = Counter(filter(None, map(_extent, head)))
    width = max(extents, key=lambda extent: (extents[extent], extent))
    filled = [sum(bool(cell.strip()) for cell in record) for record in head]
    fits = (at for at, record in enumerate(head) if len(record) >= width and 2 * filled[at] > width)
    return next(fits, int(np.argmax(filled)))


def _batches(path: Path, records: Iterator[Record], width: int, first_row: int) -> Iterator[Batch]:
    while chunk := list(islice(records, max(1, _BATCH_CELLS // width))):
        for at, record in enumerate(chunk):
            if len(record) != width:
                extent = _extent(record)
                require(
                    not extent or extent <= width < len(record),
                    f"{path}: row {first_row + at} has {len(record)} cells where the header has {width}; "
                    "mend or delete that row, or pass --delimiter or --header-row",
                )
                chunk[at] = record[:width] if extent else [""] * width
        cells = pc.utf8_trim_whitespace(pa.array(list(chain.from_iterable(chunk)), pa.string()))
        kept = np.flatnonzero(pc.binary_length(cells).to_numpy().reshape(-1, width).any(axis=1))
        if len(kept) and kept[-1] >= len(kept):
            notify(f"passed over the empty rows of {path}, so rows and results are numbered differently")
        if len(kept):
            yield Batch([cells.take(kept * width + column) for column in range(width)], kept + first_row)
        first_row += len(chunk)
