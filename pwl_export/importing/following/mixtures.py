"""One output of a step as a function of one formula, such as the logarithm of a ratio.

The function is never written down. It is worked out by running the step on rows in which the formula has the wanted
value. A mixture is believed only if it gives the step's own output on the user's rows and on awkward ones.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from pwl_export.data.dates import are_dates
from pwl_export.importing.following import tables
from pwl_export.importing.following.taps import Tap, transformed
from pwl_export.importing.source import NO_ANSWER, Source
from pwl_export.model.dates import as_days
from pwl_export.model.formulas import Formula, computed, operands
from pwl_export.model.limits import Array

_AWKWARD_ROWS, _MOST_SETTINGS = 20, 32
# A model's cuts lie below float32's largest value, so what is past this must pass for infinite.
_FAR = 1e35
ORDINARY_ROWS = "in some of these rows"


@dataclass(frozen=True)
class Raw:
    """The user's rows as the source takes them."""

    source: Source
    table: Any
    names: list[str]

    def is_date(self, name: str) -> bool:
        return are_dates(tables.column(self.table, self.names.index(name)))

    def values(self, formula: Formula, table: Any) -> Array:
        """Return the formula's value in each row of a table like the user's."""
        columns = {}
        for name in operands([formula]):
            numbers = tables.numbers(table, self.names.index(name))
            columns[name] = as_days(tables.column(table, self.names.index(name)), name) if numbers is None else numbers
        return computed(formula, columns)

    def is_answered(self, table: Any) -> bool:
        with suppress(*NO_ANSWER):
            if self.source.runs_on_inputs:  # a booster answers whatever its steps give it
                return transformed(self.source.steps, table) is not None
            return self.source.run(table) is not None
        return False


class Case(NamedTuple):
    """Rows on which a mixture is checked, and how a refusal describes them."""

    words: str
    table: Any
    lacks_value: bool = False


@dataclass
class Mixture:
    """With no `carrier`, the output is the formula's own value.

    Otherwise the formula equals the operand `carrier` when the others have their `settings`. `specials` has the output
    for NaN and the infinities. If it `needs_values`, the step treats a missing operand in some way of its own.
    """

    raw: Raw
    tap: Tap
    at: int
    formula: Formula
    carrier: str | None = None
    settings: dict[str, float] = field(default_factory=dict)
    specials: dict[str, float] = field(default_factory=dict)
    needs_values: bool = False

    def outputs(self, values: Array) -> Array:
        """Return the step's output for these values of the formula."""
        outputs = values.copy()
        is_finite = np.isfinite(values)
        if self.carrier and is_finite.any():
            count = int(is_finite.sum())
            columns = {name: np.full(count, value) for name, value in self.settings.items()}
            columns[self.carrier] = values[is_finite]
            rows = tables.take(self.raw.table, np.zeros(count, dtype=np.int64))
            rows = tables.with_columns(rows, {self.raw.names.index(name): own for name, own in columns.items()})
            outputs[is_finite] = self._own_outputs(rows)
        for kind, is_here in (("nan", np.isnan(values)), ("inf", values > _FAR), ("-inf", values < -_FAR)):
            if not np.isinf(special := self.specials.get(kind, np.inf)):
                outputs[is_here] = special
        return outputs

    @property
    def treats_infinity_as_missing(self) -> bool:
        found = [self.specials[kind] for kind in ("inf", "-inf") if kind in self.specials]
        return bool(found) and bool(
            tables.are_close(np.array(found), np.array([self.specials.get("nan", np.nan)])).all()
        )

    def fault(self) -> str | None:
        """Return the words for rows on which the mixture is wrong, or None if it is right on all that were tried."""
        for case in self._cases():
            try:
                truth, values = self._own_outputs(case.table), self.raw.values(self.formula, case.table)
            except NO_ANSWER:
                continue
            for value, output in zip(values[~np.isfinite(values)], truth[~np.isfinite(values)], strict=True):
                if not case.lacks_value or tables.are_close(truth, truth[:1]).all():
                    self.specials.setdefault(str(value), output)
            is_right = tables.are_close(self.outputs(values), truth)
            if is_right.all():
                continue
            if case.table is self.raw.table and is_right[np.isfinite(values)].all():
                return "where a value is missing or a divisor is 0"
            if case.table is not self.raw.table and not self.raw.is_answered(case.table):
                continue
            if not case.lacks_value:
                return case.words
            self.needs_values = True
        return None

    def _own_outputs(self, rows: Any) -> Array:
        return np.asarray(tables.numbers(self.tap.output(rows), self.at), dtype=np.float64)

    def _cases(self) -> Iterator[Case]:
        raw, names = self.raw, operands([self.formula])
        yield Case(ORDINARY_ROWS, raw.table)
        some = tables.take(raw.table, np.flatnonzero(np.isfinite(raw.values(self.formula, raw.table)))[:_AWKWARD_ROWS])
        places = {name: raw.names.index(name) for name in names}
        numbers = {name: own for name, at in places.items() if (own := tables.numbers(some, at)) is not None}
        for name, at in places.items():
            yield Case(f"where {name!r} comes from another row", tables.rolled(some, at))
        for name, own in numbers.items():
            changes = {"0": np.zeros(len(own)), "negative": -1 - abs(own), "large": 1_000 * (1 + abs(own))}
            if tables.column(raw.table, places[name]).dtype.kind == "f":
                changes["small"] = (1 + abs(own)) / (1_000 * (1 + abs(own).max()))
            changes |= {f"{value:g}": np.full(len(own), value) for value in self.tap.named_numbers}
            for words, values in changes.items():
                yield Case(f"where {name!r} is {words}", tables.with_columns(some, {places[name]: values}))
        for name, sign in product(numbers, (0, 1, -1)):
            columns = {places[other]: np.full(len(some), float(sign * (other == name))) for other in numbers}
            yield Case(f"where {name!r} is {sign} and the others are 0", tables.with_columns(some, columns))
        for name, at in places.items():
            missing = np.full(len(some), np.nan if name in numbers else None)
            yield Case(f"where {name!r} is missing", tables.with_columns(some, {at: missing}), lacks_value=True)


def carried(raw: Raw, tap: Tap, at: int, formula: Formula) -> Mixture | None:
    """Return the mixture that applies some function to the formula, if one of its operands can carry any value."""
    names = operands([formula])
    if any(map(raw.is_date, names)):
        return None
    tried = np.random.default_rng(0).normal(size=40) * np.logspace(-9, 9, 40)
    for carrier in names:
        others = [name for name in names if name != carrier]
        for values in [*islice(product((0.0, 1.0), repeat=len(others)), _MOST_SETTINGS), [1.0] * len(others)]:
            settings = dict(zip(others, values, strict=True))
            columns = {name: np.full(len(tried), value) for name, value in settings.items()}
            if np.array_equal(computed(formula, columns | {carrier: tried}), tried):
                return Mixture(raw, tap, at, formula, carrier, settings)
    return None
