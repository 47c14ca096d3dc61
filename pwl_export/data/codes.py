"""Reading a user's own output code."""

from pathlib import Path

from pwl_export.data.formats.records import delimited_records
from pwl_export.errors import InputError, require
from pwl_export.model.frame import listing


def read_code(path: Path, classes: list[str]) -> list[list[float]]:
    """A row for each class: in the order of `classes`, or in any order if each starts with its label."""
    require(path.is_file(), f"--code takes exhaustive, dense, sparse or a file, and there is no file {path}")
    with delimited_records(path, None, None) as (records, _):
        rows = [[cell.strip() for cell in record if cell.strip()] for record in records]
    rows = [row for row in rows if row]
    labelled = {row[0]: row[1:] for row in rows if row[0] in classes}
    if len(labelled) == len(classes) and not set(classes) <= {"-1", "0", "1"}:
        rows = [labelled[label] for label in classes]
    try:
        return [[float(cell) for cell in row] for row in rows]
    except ValueError:
        raise InputError(f"{path} must hold a row of +1, -1 and 0 for each of {listing(classes, 30)}") from None
