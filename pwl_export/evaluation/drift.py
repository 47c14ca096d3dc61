"""How far new rows have moved from those that a model was trained on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pwl_export.model import Model
from pwl_export.model.baseline import CHANCE_PSI, LARGE_PSI, baseline_of, bin_names, count_rows, psi, watched_names
from pwl_export.model.limits import Array


class Shift(NamedTuple):
    """One column's population stability index, and the bin whose share of the rows has grown the most."""

    name: str
    psi: float
    bin: str
    share: float
    training_share: float


@dataclass(frozen=True)
class Drift:
    columns: list[Shift]
    answers: Shift
    limit: float  # above which a PSI is large, and no matter of chance
    is_training_data: bool  # whether every column has the very counts that it had in training

    @staticmethod
    def of(model: Model, chunks: Iterable[Array]) -> "Drift":
        """Measure rows that come in chunks of the numbers that `Model.decide` takes."""
        expected = baseline_of(model).counts
        seen = count_rows(model, chunks)
        *columns, answers = map(_shift, watched_names(model), bin_names(model), expected, seen)
        rows = float(seen[0].sum())
        if model.window:  # windows that overlap tell less than separate ones
            rows *= min(1, model.window.hop / model.window.length)
        is_same = all(map(np.array_equal, expected[:-1], seen))
        return Drift(columns, answers, max(LARGE_PSI, CHANCE_PSI / rows), is_same)

    @property
    def shifts(self) -> list[Shift]:
        """Those of the columns and of the answers, with the largest first."""
        return sorted([*self.columns, self.answers], key=lambda shift: -shift.psi)

    @property
    def large(self) -> list[Shift]:
        return [shift for shift in self.shifts if shift.psi > self.limit]

    def as_dict(self) -> dict[str, float]:
        return {shift.name: shift.psi for shift in (*self.columns, self.answers)}


def _shift(name: str, bins: list[str], expected: tuple[int, ...], seen: Array) -> Shift:
    training_shares = np.divide(expected, sum(expected))
    shares = seen / seen.sum()
    grown = int((shares - training_shares).argmax())
    return Shift(name, psi(expected, seen), bins[grown], float(shares[grown]), float(training_shares[grown]))
