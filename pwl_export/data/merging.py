"""Making one table of the samples in many files, which must agree in their columns and their rate."""

import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from pwl_export.data.folders import File, Files
from pwl_export.data.rates import Rate, require_one_rate
from pwl_export.errors import InputError, notify, recorded_notes, require, silenced_notes
from pwl_export.model.frame import Names, listing
from pwl_export.model.limits import Array

_SHORTEST_CLIP = 8  # samples between empty lines; fewer only show a file whose lines are double-spaced


class FileSamples(NamedTuple):
    """The columns of a file or of several, as numbers or as text, and the label of each sample as it is spelt."""

    columns: dict[str, Array]
    words: Array | None
    chosen: frozenset[str] = frozenset()  # the columns that the user named as channels
    rows: Array = np.empty(0)  # the number of each sample's row in its file
    rate: Rate | None = None  # if the file states one
    file_column: str | None = None  # the column that was added, to name each sample's file
    constants: frozenset[str] = frozenset()  # the columns that describe a file, and never change within one
    subject_column: str | None = None  # the column that was added, if folders tell people or sessions apart
    has_label_column: bool = True  # in any of the files


def merged(
    files: Files, read: Callable[[Any], FileSamples], cuts_at_empty_lines: bool, classes: Collection[str]
) -> FileSamples:
    """Read each file, and label those that have no labels by their names, for which any known `classes` are sought."""
    tables = _read_all(files, read)
    names = [file.name for file in files.files]
    columns = _columns(tables, names)
    rates = np.array([table.rate.hertz if table.rate else np.nan for table in tables])
    if not np.isnan(rates).all():
        require_one_rate(rates, names, tolerance=1)

    words = []
    owners = []
    for file, table in zip(files.files, tables, strict=True):
        of_file = np.full(len(table.rows), files.class_of(file, classes), dtype=object)
        words.append(of_file if table.words is None else table.words)
        are_clips = cuts_at_empty_lines and table.words is None
        owners.append(_clips(file, table.rows) if are_clips else np.full(len(table.rows), file.name, object))
    constants = [name for name, parts in columns.items() if all((part == part[0]).all() for part in parts)]
    file_column = _unused("file", columns)
    joined = {file_column: np.concatenate(owners)} | {name: np.concatenate(parts) for name, parts in columns.items()}
    subject_column = None
    if files.subject_folders:
        subject_column = _unused("subject", columns)
        subjects = np.array([files.subject_of(file) for file in files.files], dtype=object)
        joined[subject_column] = subjects.repeat([len(table.rows) for table in tables])
        constants.append(subject_column)
    return FileSamples(
        columns=joined,
        words=np.concatenate(words),
        chosen=tables[0].chosen,
        rows=np.concatenate([table.rows for table in tables]),
        rate=tables[0].rate,
        file_column=file_column,
        constants=frozenset(constants),
        subject_column=subject_column,
        has_label_column=any(table.words is not None for table in tables),
    )


def _unused(name: str, taken: Collection[str]) -> str:
    while Names(taken).find(name):
        name = f"source {name}"
    return name


def _read_all(files: Files, read: Callable[[Any], FileSamples]) -> list[FileSamples]:
    """Read the files, and give a note that many of them call for only once."""
    tables = []
    paths_of_note = defaultdict(list)
    for file in files.files:
        notes: list[str] = []
        try:
            with silenced_notes(), recorded_notes(notes):
                tables.append(read(file.path))
        except (zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
            raise InputError(f"cannot unpack {file.path} ({error}); unpack the archive first") from None
        for note in notes:
            paths_of_note[tuple(note.split(str(file.path)))].append(str(file.path))
    for parts, paths in paths_of_note.items():
        notify((paths[0] + f" and {len(paths) - 1:,} more" * (len(paths) > 1)).join(parts))
    return tables


def _columns(tables: list[FileSamples], names: list[str]) -> dict[str, list[Array]]:
    """Return each column's part of each file. Files whose columns are unlike those of most are refused by name."""
    headings = [frozenset(name.casefold() for name in table.columns) for table in tables]
    usual = Counter(headings).most_common(1)[0][0]
    expected = list(tables[headings.index(usual)].columns)
    if odd := [position for position, heading in enumerate(headings) if heading != usual]:
        raise InputError(
            f"the files differ in their columns: most have {listing(expected)}, but {names[odd[0]]!r} has "
            f"{listing(list(tables[odd[0]].columns))}"
            + f"; {listing([names[position] for position in odd[1:]], 4)} differ too" * (len(odd) > 1)
            + "; correct or remove what does not belong"
        )
    columns: dict[str, list[Array]] = {name: [] for name in expected}
    for table in tables:
        spellings = Names(table.columns)
        for name, parts in columns.items():
            parts.append(table.columns[str(spellings.find(name))])
    for name, parts in columns.items():
        texts = [file for file, part in zip(names, parts, strict=True) if part.dtype == object]
        is_mostly_numbers = 0 < 2 * len(texts) <= len(parts)
        require(not is_mostly_numbers, f"column {name!r} holds numbers, but text in {listing(texts, 4)}")
    return columns


def _clips(file: File, rows: Array) -> Array:
    """Name each sample's clip, in a file that has an empty line after each."""
    clips = np.cumsum(np.diff(rows, prepend=rows[0]) > 1)
    lengths = np.bincount(clips)
    if len(lengths) == 1 or np.median(lengths) < _SHORTEST_CLIP:
        return np.full(len(rows), file.name, dtype=object)
    return np.asarray(np.array([f"{file.name}, clip {clip + 1}" for clip in range(len(lengths))], dtype=object)[clips])
