"""A booster's raw predictions as classes and probabilities."""

from typing import Any

import numpy as np

from pwl_export.importing.source import Said


def said(output: Any, classes: int, are_probabilities: bool = True) -> Said | None:
    """The output has a column for each class, or one number for the second of two, or the class itself."""
    if output is None:
        return None
    output = np.asarray(output, dtype=np.float64)
    if output.ndim == 2:
        return Said(output.argmax(axis=1), output)
    if classes > 2 or not are_probabilities:
        return Said(output.astype(np.int64) if classes > 2 else (output > 0.5) * 1, None)
    return Said((output > 0.5) * 1, np.column_stack([1 - output, output]))
