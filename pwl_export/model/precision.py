"""Telling whether float32 is precise enough for a new model's inputs."""

from dataclasses import replace

import numpy as np

from pwl_export.model.limits import FLOAT32_EXACT, Array
from pwl_export.model.model import Model
from pwl_export.model.readers import Cuts, Grid, Reader


def with_input_type(model: Model, numbers: Array) -> Model:
    """Return the model, set to take doubles if float32 cannot keep its training rows apart where it needs to."""
    columns = [] if model.window else [(model.encoding.columns[at], numbers[:, at]) for at in model.used_columns]
    if model.used_formulas and _spoils_formulas(model, numbers):
        return replace(model, input_type="float64")
    for column, values in (pair for pair in columns if not pair[0].formula):
        distinct = np.unique(values[np.isfinite(values)])
        if any(_is_too_fine(reading.reader, distinct, model.encoding.limit) for reading in column.readings):
            return replace(model, input_type="float64")
    return model


def _spoils_formulas(model: Model, numbers: Array) -> bool:
    """Return whether rounding the inputs to float32 moves derived values far, as it does a difference of two times."""
    with np.errstate(all="ignore"):
        rounded = model.encoding.with_derived(numbers[:, : len(model.features)].astype(np.float32).astype(np.float64))
        for at in model.used_formulas:
            finite = numbers[np.isfinite(numbers[:, at]), at]
            spread = np.ptp(np.quantile(finite, [0.1, 0.9])) if len(finite) else 0
            errors = np.abs(rounded[:, at] - numbers[:, at])
            if np.mean(errors > 1e-4 * np.maximum(spread, np.abs(numbers[:, at]) / 10)) > 0.01:
                return True
    return False


def _is_too_fine(reader: Reader, values: Array, limit: int) -> bool:
    """Return whether float32 would spoil the reader's codes for these values, which are distinct and rise."""
    if not isinstance(reader, Cuts | Grid):
        return False
    with np.errstate(over="ignore", under="ignore"):
        rounded = values.astype(np.float32).astype(np.float64)
    read = type(reader).reading([reader], limit)  # type: ignore[list-item]
    codes, rounded_codes = (read(some[None].copy())[0] for some in (values, rounded))
    shifts = np.abs(codes - rounded_codes)
    is_long_integer = (np.abs(values) > FLOAT32_EXACT) & (values % 1 == 0)
    if isinstance(reader, Grid):
        # Among thousands of cells, some value always lies within rounding of an edge, and that does no harm.
        return bool((shifts > 1).any() or (shifts.any() and shifts.mean() > 0.01))
    is_merged = (np.diff(rounded) == 0) & (np.diff(codes) != 0)
    return bool(is_merged.any() or shifts[is_long_integer].any())
