"""The rows of an Excel workbook, each a list of cells."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from pwl_export.data.formats.records import Record
from pwl_export.errors import InputError, notify, require
from pwl_export.model.cells import as_word
from pwl_export.model.frame import Names, listing


def sheet_records(path: Path, sheet: str | None, decimal: str) -> Iterator[Record]:
    """Return the cells as a text file would hold them, of the sheet named or else the first that shows anything."""
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and other parts that are not read
        try:
            sheets = _sheets(stream, formulas=False)
            title = _chosen(path, sheets, sheet)
            rows, blanks = _filled_rows(sheets[title], decimal)
            if blanks:
                _check_formulas(path, _sheets(stream, formulas=True)[title], blanks)
        except InputError:
            raise
        except Exception as error:  # a damaged workbook raises whatever its zip or XML reader does
            raise InputError(f"{path} is damaged, protected by a password, or not an xlsx workbook ({error})") from None
    width = max(map(len, rows.values()), default=0)
    found = (rows.get(number, []) for number in range(1, max(rows, default=0) + 1))
    return (row and row + [""] * (width - len(row)) for row in found)


def _sheets(stream: BinaryIO, formulas: bool) -> dict[str, Any]:
    import openpyxl

    sheets = openpyxl.load_workbook(stream, read_only=True, data_only=not formulas).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs record the wrong size
    return {sheet.title: sheet for sheet in sheets}


def _filled_rows(sheet: Any, decimal: str) -> tuple[dict[int, Record], set[tuple[int, int]]]:
    """Return the rows that show anything, by their numbers, and the places of cells stored with no value."""
    from openpyxl.cell.read_only import EMPTY_CELL

    rows, blanks = {}, set[tuple[int, int]]()
    for number, row in enumerate(sheet.rows, 1):
        if not row:
            continue
        stored = [cell for cell in row if cell is not EMPTY_CELL]
        blanks.update((number, cell.column) for cell in stored if cell.value is None and cell.data_type == "n")
        if width := max((cell.column for cell in stored if cell.value is not None), default=0):
            rows[number] = [_spelt(cell, decimal) for cell in row[:width]]
    return rows, blanks


def _check_formulas(path: Path, sheet: Any, blanks: set[tuple[int, int]]) -> None:
    """Refuse a formula that was never worked out, which would otherwise pass for a missing value."""
    for row in sheet.rows:
        for cell in row:
            if cell.data_type == "f" and (cell.row, cell.column) in blanks:
                raise InputError(
                    f"{path}: the formula in {cell.coordinate} has no saved value; open it in a spreadsheet and save it"
                )


def _chosen(path: Path, sheets: dict[str, Any], wanted: str | None) -> str:
    if wanted is not None:
        found = Names(sheets).find(wanted)
        require(found, f"{path} has no sheet {wanted!r}; its sheets are {listing(list(sheets))}")
        return str(found)
    shown = [name for name, one in sheets.items() if one.sheet_state == "visible"]
    filled = [name for name in shown if any(cell is not None for row in sheets[name].values for cell in row)]
    require(filled, f"{path} is empty")
    if filled[1:]:
        notify(f"read the sheet {filled[0]!r} of {path}; --sheet picks another, of {listing(filled[1:])}")
    return filled[0]


def _spelt(cell: Any, decimal: str) -> str:
    if isinstance(cell.value, float):
        return repr(cell.value).removesuffix(".0").replace(".", decimal)
    if type(cell.value) is int and set(cell.number_format) == {"0"}:  # the format 00000 shows a zip code's zeros
        return str(cell.value).zfill(len(cell.number_format))
    return as_word(cell.value) or ""
