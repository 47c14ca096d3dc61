"""A file as named columns of cells, read a batch at a time."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pwl_export.data import cells
from pwl_export.data.formats import header
from pwl_export.data.formats.batch import Batch
from pwl_export.data.formats.decimals import DecimalMark
from pwl_export.data.formats.parquet import parquet_columns
from pwl_export.data.formats.query import Origin, Query
from pwl_export.data.formats.records import Record, delimited_records
from pwl_export.data.formats.wav import wav_channels
from pwl_export.data.formats.workbook import sheet_records
from pwl_export.errors import InputError, notify, require
from pwl_export.model.frame import Names, counted, listing
from pwl_export.model.limits import Array

BATCH_CELLS = 400_000
_HEADER_SEARCH = 200
_PARQUET, _WORKBOOKS = (".parquet", ".parq", ".pq"), (".xlsx", ".xlsm")
_OTHER_FORMATS = r"\.(xlsb?|ods|numbers|jsonl?|feather|arrow|avro|orc|pkl|pickle|np[yz]|h5|mat|sav|dta|zip|bz2|xz|zst)"
_DATABASES = r"\.(db|ddb|duckdb|sqlite3?)"
_NOT_FOR_QUERIES = "of the options for reading, only --decimal and --date-order apply to a query"


class NoHeader(InputError):
    """The row that should name the columns holds values."""


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. None means "tell from the file"."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    no_header: bool = False
    names: Sequence[str] = ()
    sheet: str | None = None
    date_order: str | None = None


@dataclass(frozen=True)
class Source:
    path: Origin
    names: list[str]  # "" for a column with no heading
    batches: Iterator[Batch]
    mark: DecimalMark
    delimiter: str | None = None  # None where the columns have types of their own
    is_numbered: bool = False  # the file has no header, so its columns are column1, column2 and so on
    date_order: str | None = None
    cut_row: int | None = None  # a line of numbers that was skipped, for having too few or too many cells
    rate: float | None = None  # in samples a second, if the file states one

    def find(self, name: str) -> int | None:
        found = self.find_all(name)
        if len(found) > 1:
            places = " and ".join(str(at + 1) for at in found)
            remedy = ", or name every column with --header-row and --names" if self.delimiter else ""
            raise InputError(
                f"{self.path} has more than one column named {self.names[found[0]]!r}, at {places}; rename one{remedy}"
            )
        return found[0] if found else None

    def find_all(self, name: str) -> list[int]:
        name = f"column{name}" if self.is_numbered and name.isdecimal() else name
        found = self._names.find(name) if name else None
        return [] if found is None else self._positions[found]

    def decimal(self, batch: Batch, columns: Iterable[int]) -> str:
        """Return the decimal mark with which to read these columns of the batch."""
        return self.mark.of([batch.columns[at] for at in columns])

    def position(self, name: str) -> int:
        at = self.find(name)
        if at is None:
            raise InputError(f"{self.path} has no column {name!r}; its columns are {listing(self.names)}{self.advice}")
        return at

    @property
    def advice(self) -> str:
        """For a column that is not found."""
        if self.is_numbered:
            return "; --names gives them other names"
        is_odd = len(self.names) == 1 or not all(re.match(r"[^\W\d][^:,]*$", name) for name in self.names)
        return "; if those are not its headings, pass --header-row, --no-header or --delimiter" * is_odd

    def plain(self, batch: Batch, column: int) -> Any:
        found, name = batch.columns[column], self.names[column]
        require(cells.is_plain(found), f"{self.path}: column {name!r} holds {found.type} values, not numbers or text")
        return found

    def numbers(self, batch: Batch, column: int, decimal: str, advice: str = "") -> Array:
        """The column as numbers. Any other word is an error that names its row."""
        found, name = self.plain(batch, column), self.names[column]
        values, is_stray = cells.parse_numbers(found, decimal)
        if is_stray.any():
            at = int(is_stray.argmax())
            if not cells.parse_numbers(found[at : at + 1], cells.OTHER_MARK[decimal])[1][0]:
                advice = f"; the file's decimal mark was taken to be {decimal!r}, which --decimal changes{advice}"
            if found[at].as_py() == name:
                advice = "; the header is repeated there, so delete that row"
            more = f" (and {is_stray.sum() - 1:,} more like it)" * int(is_stray.sum() > 1)
            raise InputError(
                f"{self.path}: row {batch.rows[at]} has {str(found[at])!r:.60} "
                f"in the numeric column {name!r}{more}{advice}"
            )
        return values

    @cached_property
    def _names(self) -> Names:
        return Names(self.names)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for at, name in enumerate(self.names):
            positions[name].append(at)
        return positions


@contextmanager
def open_source(path: Origin, options: ReadOptions, expected: Collection[str] = ()) -> Iterator[Source]:
    """Open the table, whose format the name's ending tells. Its header holds the `expected` names."""
    suffix = path.suffix.lower()
    require(
        not re.fullmatch(_OTHER_FORMATS, suffix), f"cannot read {suffix} files; save {path} as CSV, xlsx or Parquet"
    )
    require(not re.fullmatch(_DATABASES, suffix), f"{path} is a database; fit and build take its rows with --query")
    require(options.sheet is None or suffix in _WORKBOOKS, f"--sheet is for a workbook, which {path} is not")

    def source(table: _Table, delimiter: str | None = None) -> Source:
        mark = DecimalMark(options.decimal, delimiter, path)
        is_numbered = options.no_header and not options.names and suffix not in _PARQUET
        batches = _watched(table.batches, mark)
        return Source(path, table.names, batches, mark, delimiter, is_numbered, options.date_order, table.cut_row)

    if isinstance(path, Query):
        require(options == ReadOptions(decimal=options.decimal, date_order=options.date_order), _NOT_FOR_QUERIES)
        names, found = path.columns()
        yield source(_Table(names, _numbered(iter([found]))))
    elif suffix == ".wav":
        channels, rate = wav_channels(path)
        table = _Table(list(channels), _numbered(iter([list(map(pa.array, channels.values()))])))
        yield replace(source(table), rate=rate, is_numbered=False)
    elif suffix in _PARQUET:
        with parquet_columns(path, BATCH_CELLS) as (names, columns):
            yield source(_Table(names, _numbered(columns)))
    elif suffix in _WORKBOOKS:
        rows = sheet_records(path, options.sheet, options.decimal or ".")
        yield source(_below_header(path, rows, options, expected), ",")  # its numbers are as plain as a CSV's
    else:
        with delimited_records(path, options.encoding, options.delimiter) as (records, delimiter):
            yield source(_below_header(path, records, options, expected), delimiter)


class _Table(NamedTuple):
    names: list[str]
    batches: Iterator[Batch]
    cut_row: int | None = None


def _watched(batches: Iterator[Batch], mark: DecimalMark) -> Iterator[Batch]:
    for batch in batches:
        mark.watch(batch.columns)
        yield batch


def _numbered(batches: Iterator[list[Any]]) -> Iterator[Batch]:
    first = 1
    for columns in batches:
        yield Batch(columns, np.arange(first, first + len(columns[0])))
        first += len(columns[0])


def _below_header(path: Origin, records: Iterator[Record], options: ReadOptions, expected: Collection[str]) -> _Table:
    head = list(islice(records, max(_HEADER_SEARCH, options.header_row or 0)))
    require(any(map(header.extent, head)), f"{path} is empty")
    has_header = options.header_row or not (options.no_header or options.names)
    if has_header and options.header_row in (None, 1) and header.has_row_names(head, expected):
        notify(f"the header of {path} is one cell short, so its first column was taken for row names, as R writes them")
        head[0] = ["", *head[0]]
    if has_header:
        at = options.header_row - 1 if options.header_row else header.find_header(head, expected)
        require(at < len(head) and header.extent(head[at]), f"row {at + 1} of {path} is empty, so it is no header")
        names = [" ".join(cell.splitlines()).strip() for cell in head[at][: max(map(header.extent, head[at:]))]]
        if not options.header_row and header.looks_like_values(head[:_HEADER_SEARCH], at):
            raise NoHeader(
                f"{path} has no header: row {at + 1} holds values, {listing(names, 6)}. Pass --no-header, which calls "
                f"the columns column1 to column{len(names)}, or --names to name them; or --header-row if it is one"
            )
        start = at + 1
        if head[start:] and header.is_row_of_units(head[start], head[start + 1 :]):
            notify(f"left out row {start + 1} of {path}, as the columns' units")
            start += 1
    else:
        at = start = header.first_data_row(head)
        width = max(len(options.names or expected), *map(header.extent, head[at:]))  # a wanted column may be empty
        names = [f"column{n + 1}" for n in range(min(len(head[at]), width))]
    if options.names:
        require(len(options.names) == len(names), f"--names has {len(options.names)} for the {len(names)} columns")
        names = list(options.names)
    if not options.header_row and (
        header.full_rows(head)[0] < at if has_header else any(map(header.extent, head[:at]))
    ):
        notify(f"skipped the rows of {path} above row {at + 1}")
    cut_row = None if has_header else header.last_row_with_number(head[:at])
    return _Table(names, _batches(path, chain(head[start:], records), len(names), start + 1), cut_row)


def _batches(path: Origin, records: Iterator[Record], width: int, first_row: int) -> Iterator[Batch]:
    filled = ((row, record) for row, record in enumerate(records, first_row) if "".join(record).strip())
    while chunk := list(islice(filled, max(1, BATCH_CELLS // width))):
        rows = np.array([row for row, _ in chunk])
        if rows[-1] - first_row >= len(rows):
            notify(f"skipped the empty rows of {path}, so rows and results are numbered differently")
        first_row = rows[-1] + 1
        even = (record if len(record) == width else _cut_to(width, record, row, path) for row, record in chunk)
        found = pc.utf8_trim_whitespace(pa.array(list(chain.from_iterable(even)), pa.string()))
        by_column = found.take((np.arange(len(rows)) * width + np.arange(width)[:, None]).ravel())
        yield Batch([by_column.slice(at * len(rows), len(rows)) for at in range(width)], rows)


def _cut_to(width: int, record: Record, row: int, path: Origin) -> Record:
    """Return the record without its empty cells beyond the table."""
    require(
        header.extent(record) <= width < len(record),
        f"{path}: row {row} has {counted(len(record), 'cell')} where the header has {width}; "
        "correct or delete that row, or pass --delimiter or --header-row",
    )
    return record[:width]
