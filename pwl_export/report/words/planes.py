"""What the rules on planes share in words: their sums, and what each column adds to them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pwl_export.model import Frame, Model
from pwl_export.model.limits import Array
from pwl_export.model.rules import plane_of
from pwl_export.report.document import Block, Code, Heading, Paragraph, Table, named
from pwl_export.report.words.base import Words
from pwl_export.report.words.formulas import Formulas

_MOST_SUMS, _MOST_COLUMNS, _MOST_WEIGHTS = 4, 20, 2_000


class Sum(NamedTuple):
    """A value that the decision turned on. It is positive where it favours the winner."""

    title: str
    weights: Array
    value: float


class Row:
    def __init__(self, formulas: Formulas, frame: Frame) -> None:
        self.model, self.formulas = formulas.model, formulas
        self.numbers = self.model.encoding.numbers(frame)
        self.inputs, self.answers = self.model.rule_inputs(self.numbers), self.model.answer(self.numbers)
        self.winner = int(self.answers.winner[0])
        self._g = formulas.planes.evaluate(self.inputs)[:, 0]

    def score(self, side: int) -> float:
        return float(self._g[side] if side >= 0 else 1 - self._g[~side])

    def sum(self, title: str, side: int) -> Sum:
        return Sum(title, self.formulas.weights[plane_of(side)] * (1 if side >= 0 else -1), self.score(side))

    def label(self, c: int) -> str:
        return named(self.model.classes[c])

    @property
    def ranking(self) -> list[int]:
        return [int(c) for c in np.argsort(-np.asarray(self.answers.scores)[:, 0], kind="stable")]


class PlaneWords(Words):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.formulas = Formulas(model, self.rule.planes)

    @property
    def is_short(self) -> bool:
        return int(np.count_nonzero(self.rule.planes.weights)) <= _MOST_WEIGHTS and not self.model.layers

    def small_print(self) -> Iterator[str]:
        encoding = self.model.encoding
        yield "These figures are rounded, and the model clamps extreme values, so only the exports are exact."
        if any(column.levels for column in encoding.columns):
            yield "In a sum, a test of a category counts as 1 if true and 0 if false."
        yield "A missing value " + ("takes a typical one." if encoding.missing == "fill" else "gives no class.")

    def margin(self, margin: int) -> str:
        return self.formulas.value(margin)

    def justify(self, frame: Frame) -> Iterator[Block]:
        row = Row(self.formulas, frame)
        blocks, sums = self._calls(row)
        yield from blocks
        yield from self._contributions(frame, row, sorted(sums, key=lambda one: one.value)[:_MOST_SUMS])

    def _calls(self, row: Row) -> tuple[list[Block], list[Sum]]:
        """How the rule decided, and the sums that it turned on."""
        raise NotImplementedError

    def _planes(self) -> Iterator[Block]:
        yield Heading("Planes")
        yield Code([f"P{plane + 1} = {self.formulas.sum(plane)}" for plane in range(len(self.rule.planes))])
        yield Heading("Rule")

    def _contributions(self, frame: Frame, row: Row, sums: list[Sum]) -> Iterator[Block]:
        model, formulas = row.model, row.formulas
        moves = model.encoding.encode(row.numbers)[:, 0] - formulas.typical
        shares = np.array([np.bincount(model.encoding.sources, one.weights * moves) for one in sums]).T
        probabilities = _probabilities_if_typical(row)
        order = sorted(
            model.used_columns, key=lambda at: (-abs(probabilities[at] - probabilities[-1]), -np.abs(shares[at]).max())
        )
        is_read = np.array([np.bincount(model.encoding.sources, one.weights != 0) for one in sums]).T

        def line(title: str, value: str, amounts: Array, at: int | None = None) -> list[str]:
            cells = [formulas.value(amount, signed=True) for amount in amounts]
            if at is None:
                return [title, value, *cells, *[""] * bool(model.calibration)]
            cells = [cell * bool(reads) for cell, reads in zip(cells, is_read[at], strict=True)]
            return [title, value, *cells, *[f"{probabilities[at]:.3f}"] * bool(model.calibration)]

        cells = [
            line(named(model.encoding.names[at]), self._value(frame, at), shares[at], at)
            for at in order[:_MOST_COLUMNS]
        ]
        if others := order[_MOST_COLUMNS:]:
            cells.append(line(f"({len(others)} others)", "", shares[others].sum(axis=0)))
        totals = np.array([one.value for one in sums])
        cells += [line("(a typical row)", "", totals - shares.sum(axis=0)), line("(total)", "", totals)]
        yield Heading("Contributions")
        yield Paragraph(
            f"What each value adds to the closest {'calls' if sums[1:] else 'call'}, compared with a typical row. "
            f"Positive favours {row.label(row.winner)}."
            + " The last column is the probability of that class, had the value been typical."
            * bool(model.calibration)
        )
        yield Table(["column", "value", *(one.title for one in sums), *["if typical"] * bool(model.calibration)], cells)


def _probabilities_if_typical(row: Row) -> Array:
    """Of the winner, with each column in turn made typical, and last with none. A call that is not close shows here."""
    model = row.model
    if not model.calibration:
        return np.zeros(len(model.encoding.names) + 1)
    probabilities = np.full(len(model.encoding.names) + 1, model.probabilities(row.numbers)[0, row.winner])
    for at in model.used_columns:
        # A missing value is filled with the typical one.
        changed = np.where(np.arange(len(model.encoding.names)) == at, np.nan, row.numbers)
        probabilities[at] = model.calibration.probabilities(model.answer(changed))[row.winner, 0]
    return probabilities
