"""Rounding a matrix to integers a little at a time, so that training can make up for each rounding."""

import numpy as np

from pwl_export.model.limits import Array


class Rounding:
    """Whole multiples of a step, from `-top - 1` to `top`. `values` is a view that training changes in place."""

    def __init__(self, values: Array, spread: Array, top: int) -> None:
        """`spread` is each input's cells to one standard unit, so one integer step means the same for all."""
        self._values = values
        self._top = top
        per_cell = values / spread
        # Clipping the few largest weights buys a finer step for all the others.
        steps = (np.abs(per_cell).max() + 1e-12) / top * np.linspace(0.2, 1, 17)
        self.step = float(min(steps, key=lambda step: ((self._whole(per_cell / step) * step - per_cell) ** 2).sum()))
        self._steps = (self.step * spread).astype(np.float32)
        self._is_fixed = np.zeros(values.shape, dtype=bool)
        self._fixed = values.copy()

    def fix(self, reach: float) -> None:
        """Fix every weight that lies within `reach` steps of a whole number."""
        units = np.clip(self._values / self._steps, -self._top - 1, self._top)
        near = (np.abs(units - self._whole(units)) <= reach) & ~self._is_fixed
        self._fixed[near] = (self._whole(units) * self._steps)[near]
        self._is_fixed |= near
        self.hold()

    def hold(self) -> None:
        np.copyto(self._values, self._fixed, where=self._is_fixed)

    def integers(self) -> Array:
        return self._whole(self._values / self._steps).astype(np.int64)

    def _whole(self, units: Array) -> Array:
        return np.asarray(np.clip(np.rint(units), -self._top - 1, self._top))
