"""Telling a row of totals at the end of a labelled table, which would otherwise become a class of its own."""

import numpy as np

from pwl_export.data import cells
from pwl_export.data.formats.batch import Batch

_TOTAL = r"^(grand )?(totals?|sum|summe|gesamt)\W*$"
_ENOUGH_TO_ADD = 5  # among fewer rows, one is the sum of the others by chance


def ends_in_totals(batch: Batch, label: int, decimal: str) -> bool:
    """Return whether the last row has a label that no other row has, and is a total by its word or its sums."""
    labels = cells.texts(batch.columns[label])
    if len(labels) < 3 or labels[-1] in labels[:-1]:
        return False
    columns = [column for column in batch.columns if cells.is_text(column) or cells.is_number(column)]
    if any(cells.matches(column[-1:], _TOTAL)[0] for column in columns if cells.is_text(column)):
        return True
    if len(labels) < _ENOUGH_TO_ADD:
        return False
    numbers = np.array([cells.parse_numbers(column, decimal)[0] for column in columns])
    numbers = numbers[np.isfinite(numbers[:, -1])]
    is_sum = np.isclose(numbers[:, -1], np.nansum(numbers[:, :-1], axis=1), rtol=1e-3) & (numbers[:, -1] != 0)
    return bool(is_sum.any() and 2 * is_sum.sum() >= len(is_sum))
