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
    earlier_share: float
    earlier: str = "in training"
    limit: float = LARGE_PSI  # above which the PSI is large, and no matter of chance


@dataclass(frozen=True)
class Drift:
    columns: list[Shift]
    answers: Shift
    is_training_data: bool  # whether every column has the very counts that it had in training

    @staticmethod
    def of(model: Model, chunks: Iterable[Array]) -> "Drift":
        """Measure rows that come in chunks of the numbers that `Model.decide` takes."""
        baseline = baseline_of(model)
        expected = baseline.counts
        seen = count_rows(model, chunks)
        *columns, answers = map(_shift, watched_names(model), bin_names(model), expected, seen)
        rows = float(seen[0].sum())
        if model.window:  # windows that overlap tell less than separate ones
            rows *= min(1, model.window.hop / model.window.length)
        limit = max(LARGE_PSI, CHANCE_PSI / rows)
        earlier = "when it was imported" if model.origin else "in training"
        columns = [shift._replace(earlier=earlier, limit=limit) for shift in columns]
        if baseline.are_recounted:
            earlier = "when its decision was set"
        answers = answers._replace(earlier=earlier, limit=max(limit, baseline.answers_limit))
        return Drift(columns, answers, all(map(np.array_equal, expected[:-1], seen)))

    @property
    def shifts(self) -> list[Shift]:
        """Those of the columns and of the answers, with the largest first."""
        return sorted([*self.columns, self.answers], key=lambda shift: -shift.psi)

    @property
    def large(self) -> list[Shift]:
        return [shift for shift in self.shifts if shift.psi > shift.limit]

    def as_dict(self) -> dict[str, float]:
        return {shift.name: shift.psi for shift in (*self.columns, self.answers)}


def _shift(name: str, bins: list[str], expected: tuple[int, ...], seen: Array) -> Shift:
    earlier_shares = np.divide(expected, sum(expected))
    shares = seen / seen.sum()
    grown = int((shares - earlier_shares).argmax())
    return Shift(name, psi(expected, seen), bins[grown], float(shares[grown]), float(earlier_shares[grown]))
