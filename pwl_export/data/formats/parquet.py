"""A Parquet file's columns."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pwl_export.errors import InputError


@contextmanager
def parquet_columns(path: Path, batch_cells: int) -> Iterator[tuple[list[str], Iterator[list[Any]]]]:
    """The column names, and batches of Arrow arrays whose text is as a text file's: trimmed, and "" for null."""
    from pyarrow import parquet

    @contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path} is damaged, or not a Parquet file ({error})") from None

    def batches() -> Iterator[list[Any]]:
        with reading():
            for batch in file.iter_batches(max(1, batch_cells // max(1, len(names))), use_threads=False):
                if batch.num_rows:
                    yield list(map(plain, batch.columns))

    with path.open("rb") as stream:
        with reading():
            # Buffered, so that a large row group is not held whole.
            file = parquet.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
        # pandas saves an unnamed index under this name.
        names = [re.sub(r"^__index_level_\d+__$", "", name.strip()) for name in file.schema_arrow.names]
        yield names, batches()


def plain(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
    if pa.types.is_date32(column.type) or (pa.types.is_timestamp(column.type) and column.type.unit != "ns"):
        return _within_the_calendar(column)
    return column.cast(pa.float32()) if pa.types.is_float16(column.type) else column


def _within_the_calendar(column: Any) -> Any:
    """Databases end an open period at the date "infinity", which Python cannot hold."""
    first, last = (pa.scalar(day).cast(column.type) for day in (date(1, 1, 2), date(9999, 12, 30)))
    return pc.if_else(pc.less(column, first), first, pc.if_else(pc.greater(column, last), last, column))
