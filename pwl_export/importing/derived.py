"""Importing a source that was trained on columns which the user worked out beforehand, and now gives formulas for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pwl_export.data.derived import derived_columns, operand_numbers
from pwl_export.errors import require
from pwl_export.model import Frame, Model
from pwl_export.model.cells import as_numbers
from pwl_export.model.deriving import behind_formulas, checked_formulas
from pwl_export.model.frame import Names, column_keys, listing
from pwl_export.model.limits import Array
from pwl_export.model.precision import with_input_type

_TOLERANCE = 1e-4  # as a share of the value, since a file holds only so many digits


class Derivation:
    """The user's formulas over the rows of X, whose `raw` columns leave out any that a formula gives."""

    def __init__(self, derive: Mapping[str, str], X: Any) -> None:
        keys = column_keys(X)
        require(keys, "formulas name columns, so X must be a data frame or a dict")
        assert keys
        require(isinstance(derive, Mapping), f"derive must be a dict from names to formulas, not {derive!r:.60}")
        self._given, self._keys = X, keys
        spelt = {Names(keys).find(str(name)) or name: text for name, text in derive.items()}
        self.raw = Frame({name: X[key] for name, key in keys.items() if name not in spelt})
        self._formulas = checked_formulas(spelt, self.raw.columns)
        self._derived = derived_columns(self.raw, self._formulas)
        for name in self._derived.keys() & keys.keys():
            self._check(name, as_numbers(Frame({name: X[keys[name]]})[name], name))

    def for_source(self, ignored: list[str]) -> Any:
        """Return X in its own form with the derived columns, and without those that the source does not take."""
        X = self._given
        columns = {key: X[key] for name, key in self._keys.items() if name not in ignored}
        columns |= {self._keys.get(name, name): values for name, values in self._derived.items()}
        return type(X)(columns) if hasattr(X, "iloc") or hasattr(X, "with_columns") else Frame(columns)

    def attached(self, model: Model) -> Model:
        """Return the source's model, with the formulas before it."""
        inputs = model.encoding.names
        require(
            not set(inputs).isdisjoint(self._formulas),
            f"the source takes none of the derived columns {listing(list(self._formulas))}, but {listing(inputs)}",
        )
        model = behind_formulas(model, self._formulas, *operand_numbers(self.raw, self._formulas))
        return with_input_type(model, np.vstack(list(model.chunks(self.raw))))

    def _check(self, name: str, given: Array) -> None:
        derived = self._derived[name]
        with np.errstate(invalid="ignore"):
            differs = ~np.isclose(given, derived, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
        row = int(differs.argmax())
        finding = (
            f"the rows have a column {name!r} of their own, and its formula gives another value in {differs.sum():,} "
            f"of them: in row {row + 1:,} it gives {derived[row]:.6g}, and not {given[row]:.6g}"
        )
        require(not differs.any(), f"{finding}; correct the formula, or leave that column out of the rows")
