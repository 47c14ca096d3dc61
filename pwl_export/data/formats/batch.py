"""Some rows of a file."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pwl_export.model.limits import Array


class Batch(NamedTuple):
    columns: list[Any]  # Arrow arrays; text is trimmed
    rows: Array  # each row's number as a spreadsheet shows it

    def take(self, kept: Array) -> "Batch":
        """The rows that the mask keeps."""
        return self if kept.all() else Batch([column.filter(kept) for column in self.columns], self.rows[kept])

    @staticmethod
    def concatenate(batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]
        columns = [pa.concat_arrays(parts) for parts in zip(*(batch.columns for batch in batches), strict=True)]
        return Batch(columns, np.concatenate([batch.rows for batch in batches]))
