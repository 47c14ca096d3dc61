"""What the operator for tree ensembles tests: a raw value wherever that gives the same answer as its code."""

from typing import Any, NamedTuple

import numpy as np

from pwl_export.export.onnx.ensembles import takes_ensemble
from pwl_export.model import MISSING_CODE, Forest, Lookup, Model
from pwl_export.model.limits import Array


class Tested(NamedTuple):
    """A column of the ensemble's input. Its code counts the `cuts` that lie below it, or is `fill` if it is NaN."""

    place: int
    cuts: Array
    fill: int

    @staticmethod
    def of_codes(place: int, highest: int) -> "Tested":
        """Return the column that holds the code itself, with NaN for a missing value's own code."""
        return Tested(place, np.arange(highest), MISSING_CODE)


class Shortcuts(NamedTuple):
    """The features that need no nodes of their own: `numbers` are tested raw, and `texts` are looked up as codes."""

    numbers: list[int]
    texts: list[int]


def shortcuts(model: Model, dtype: Any) -> Shortcuts:
    """The operator's thresholds are float32, so other inputs need their ranks."""
    rule, encoding = model.rule, model.encoding
    if not (isinstance(rule, Forest) and takes_ensemble(rule)) or dtype != np.float32 or model.used_formulas:
        return Shortcuts([], [])
    in_tables = {table.feature for table in rule.tables}
    readings = {at: encoding.readings[at] for at in model.used_features if at not in in_tables}
    numbers = [at for at, reading in readings.items() if reading.is_ranked]
    if encoding.missing == "reject":  # a missing text must then stay apart from the levels
        return Shortcuts(numbers, [])
    watched = model.familiar.columns if model.familiar else ()
    texts = [
        at
        for at, reading in readings.items()
        if reading.is_text and isinstance(reading.map, Lookup) and encoding.sources[at] not in watched
    ]
    return Shortcuts(numbers, texts)
