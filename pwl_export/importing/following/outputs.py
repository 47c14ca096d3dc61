"""Finding out how a step makes each of its outputs."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import numpy as np

from pwl_export.importing.following import tables
from pwl_export.importing.following.mixtures import ORDINARY_ROWS, Mixture, Raw, carried
from pwl_export.importing.following.taps import Origin, Tap
from pwl_export.importing.following.tracing import traced
from pwl_export.importing.source import NO_ANSWER
from pwl_export.model.formulas import Formula, Operand, Operation, operands, parts, spelt
from pwl_export.model.frame import listing
from pwl_export.model.limits import Array

_SAMPLE, _TRACED_ROWS, _MOST_CANDIDATES = 2_000, 24, 16
_ROWS_A_VALUE = 4
_NO_FORMULA = "and no formula of + - * / was found that gives the same values"


class Outputs:
    """What is known of one step's outputs, by their positions.

    `mixtures` are those that are made by arithmetic on several inputs, and `faults` says of any other such output why
    it cannot be followed. Before planes, `origins` has the rest.
    """

    def __init__(self, raw: Raw, tap: Tap, earlier: list[Formula], has_trees: bool) -> None:
        self._raw, self._tap = raw, tap
        self._rows = tables.take(raw.table, np.arange(0, len(raw.table), 1 + len(raw.table) // _SAMPLE))
        self._taken = tap.input(self._rows)
        self._given = tap.transform(self._taken)
        if not (tables.is_table(self._taken) and tables.is_table(self._given) and len(self._given) == len(self._rows)):
            raise TypeError("only a step from a table to a table of the same rows can be followed")
        self._earlier = earlier
        self.count = self._given.shape[1]
        self.origins, self.mixtures, self.faults = dict[int, Origin](), dict[int, Mixture](), dict[int, str]()
        if (at := self._first_of_other_rows()) is not None:
            output = self._described(at, [], {})
            self.faults[at] = f"its step {tap.name} makes {output} in a way that mixes the rows"
            return
        for at, inputs in enumerate(self._dependencies()):
            if len(inputs) > 1:
                self._explain(at, inputs)
            elif not has_trees:
                self._find_origin(at, inputs)

    def name(self, at: int) -> str | None:
        return str(self._given.columns[at]) if hasattr(self._given, "columns") else None

    def _first_of_other_rows(self) -> int | None:
        """Return the first output that differs when a few rows come without the others."""
        few = np.arange(min(_ROWS_A_VALUE, len(self._taken)))
        alone, together = self._tap.transform(tables.take(self._taken, few)), tables.take(self._given, few)
        if alone.shape != together.shape:
            raise TypeError("only a step that always gives the same columns can be followed")
        return next((at for at in range(self.count) if not tables.are_alike(alone, at, together, at)), None)

    def _dependencies(self) -> list[list[int]]:
        """Return, for each output, the inputs whose change changes it, in the rows or in ones with odd values."""
        found: list[set[int]] = [set() for _ in range(self.count)]

        def note(one: int, given: Any, changed: Any) -> None:
            output = self._tap.transform(changed)
            for at in range(self.count):
                if one not in found[at] and not tables.are_alike(given, at, output, at):
                    found[at].add(one)

        everything = range(self._taken.shape[1])
        for one in everything:
            note(one, self._given, tables.rolled(self._taken, one))
            for values in self._odd_values(one):
                rows = np.arange(_ROWS_A_VALUE * len(values)) % min(_ROWS_A_VALUE, len(self._taken))
                odd = tables.with_columns(tables.take(self._taken, rows), {one: values.repeat(_ROWS_A_VALUE)})
                with suppress(*NO_ANSWER):
                    note(one, tables.take(self._given, rows), odd)
        # A step may fill a gap or a zero in one column from another.
        numeric = [one for one in everything if tables.numbers(self._taken, one) is not None]
        places = np.arange(_ROWS_A_VALUE * len(numeric))
        some = tables.take(self._taken, places % len(self._taken))
        for value in (np.nan, 0.0) if numeric else ():
            is_odd = {one: places // _ROWS_A_VALUE == place for place, one in enumerate(numeric)}
            columns = {one: np.where(is_odd[one], value, np.asarray(tables.numbers(some, one))) for one in numeric}
            with suppress(*NO_ANSWER):
                given = self._tap.transform(odd := tables.with_columns(some, columns))
                for one in everything:
                    note(one, given, tables.rolled(odd, one))
        return list(map(sorted, found))

    def _odd_values(self, one: int) -> list[Array]:
        """Return values that the rows may lack, in groups of which a step may refuse some."""
        own = tables.numbers(self._taken, one)
        if own is None:
            words = [value for value in tables.column(self._taken, one)[:50] if isinstance(value, str)]
            tried = [*self._tap.named_words, *map(str.swapcase, words)]
            return [np.array(tried, dtype=object)] if words else []
        reach = np.round(10 * (1 + np.abs(own[np.isfinite(own)]).max(initial=0)))
        numbers = np.array(self._tap.named_numbers)
        return [np.r_[-reach, reach, np.floor(numbers), np.floor(numbers) + 1, np.ceil(numbers) - 1], np.r_[0, reach]]

    def _find_origin(self, at: int, inputs: list[int]) -> None:
        everything = range(self._taken.shape[1])
        for one in inputs or everything:  # a column with one value in all the rows shows no change
            if self._is_copy(at, one):
                self.origins[at] = Origin(one, is_copy=True)
                return
        names = list(map(str, getattr(self._taken, "columns", ())))
        if not inputs and self.name(at) in names:  # such as a column that was put into a single bin
            inputs = [names.index(str(self.name(at)))]
        if inputs or all(tables.numbers(self._taken, one) is not None for one in everything):
            self.origins[at] = Origin(inputs[0] if inputs else None)
        else:
            output = self._described(at, [], {})
            self.faults[at] = f"its step {self._tap.name} makes {output} the same in all these rows, so give it more"

    def _explain(self, at: int, inputs: list[int]) -> None:
        known = {one: formula for one in inputs if (formula := self._formula_of(one)) is not None}
        cause = _NO_FORMULA
        if len(known) < len(inputs):
            cause = "after an earlier step has changed them"
        elif tables.numbers(self._given, at) is not None:
            if all(tables.column(self._taken, one).dtype == np.float32 for one in inputs):
                cause = "in float32, while a formula works in doubles, so fit it again on float64"
            for mixture in self._candidates(at, known):
                with suppress(*NO_ANSWER):
                    if not (fault := mixture.fault()):
                        self.mixtures[at] = mixture
                        return
                    if fault != ORDINARY_ROWS and cause == _NO_FORMULA:
                        cause = f"and {fault} it is no function of {spelt(mixture.formula)} alone"
        self.faults[at] = f"its step {self._tap.name} makes {self._described(at, inputs, known)} {cause}"

    def _described(self, at: int, inputs: list[int], known: dict[int, Formula]) -> str:
        output = f"the column {self.name(at)!r}" if self.name(at) else f"its column {at + 1}"
        names = operands(known.values())
        if len(known) < len(inputs) and hasattr(self._taken, "columns"):
            names = [str(self._taken.columns[one]) for one in inputs]
        source = f" from {listing(names)}" if names else ""
        return f"{output}{source}" + "," * (len(inputs) > 1)

    def _is_copy(self, at: int, one: int) -> bool:
        """Whether an output is an input, also for values that the rows lack."""
        if not tables.are_alike(self._given, at, self._taken, one):
            return False
        for values in self._odd_values(one):
            taken = tables.take(self._taken, np.zeros(len(values), dtype=np.int64))
            taken = tables.with_columns(taken, {one: values})
            with suppress(*NO_ANSWER):
                if not tables.are_alike(self._tap.transform(taken), at, taken, one):
                    return False
        return True

    def _formula_of(self, one: int) -> Formula | None:
        """Return the raw column or the earlier formula that an input is, wherever that has a value."""
        taken, names = tables.numbers(self._taken, one), self._raw.names
        own_name = str(self._taken.columns[one]) if hasattr(self._taken, "columns") else None
        for name in sorted(names, key=lambda name: name != own_name):
            if tables.are_alike(self._taken, one, self._rows, names.index(name)):
                return Operand(name)
        if taken is None:
            return None
        numeric = [Operand(name) for at, name in enumerate(names) if tables.numbers(self._rows, at) is not None]
        found = {formula: self._raw.values(formula, self._rows) for formula in [*numeric, *self._earlier]}
        for formula, values in found.items():
            if np.isfinite(values).any() and tables.are_close(values, taken)[np.isfinite(values)].all():
                return formula
        for formula, values in found.items():
            if scaled := self._scaled(formula, values, taken):
                return scaled
        return None

    @staticmethod
    def _scaled(formula: Formula, values: Array, taken: Array) -> Formula | None:
        """Return the formula, which has these values, as a scaler has changed it, if the input is that."""
        is_known = np.isfinite(values) & np.isfinite(taken)
        values, taken = values[is_known], taken[is_known]
        if len(np.unique(values)) < 2 or not np.ptp(taken):
            return None
        low, high = values.argmin(), values.argmax()
        unit = float((values[high] - values[low]) / ((taken[high] - taken[low]) or np.inf))
        centre = float(values[low] - unit * taken[low])
        if not unit or not tables.are_close((values - centre) / unit, taken).all():
            return None
        return Operation("/", Operation("-", formula, centre), unit)

    def _candidates(self, at: int, known: dict[int, Formula]) -> Iterator[Mixture]:
        names, formulas = operands(known.values()), []
        if all(tables.numbers(self._taken, one) is not None for one in known):
            formulas = [one for one in self._traced(known) if set(operands([one])) == set(names)]
            formulas.sort(key=lambda formula: -len(list(parts(formula))))
        elif not all(map(self._raw.is_date, names)):
            return
        formulas = list(dict.fromkeys([*formulas, *_usual_formulas(list(known.values()))]))
        output = np.asarray(tables.numbers(self._given, at))
        for formula in formulas:
            values = self._raw.values(formula, self._rows)
            if tables.are_close(values, output)[np.isfinite(values)].all():
                yield Mixture(self._raw, self._tap, at, formula)
        for formula in formulas[:_MOST_CANDIDATES]:
            if mixture := carried(self._raw, self._tap, at, formula):
                yield mixture

    def _traced(self, known: dict[int, Formula]) -> list[Formula]:
        """Return the formulas that the step works out from these inputs, in more than one row."""
        values: dict[int, Any] = {one: tables.numbers(self._taken, one) for one in known}
        table = np.array(list(values.values())).reshape(len(values), len(self._taken))
        # A step may put constants in the place of zeros and missing values, which would end the trace.
        oddness = 100 * (~np.isfinite(table)).sum(axis=0) + (table == 0).sum(axis=0)
        rows = np.argsort(oddness, kind="stable")[:_TRACED_ROWS]
        seen = Counter[Formula]()
        columns = {one: traced(values[one][rows], formula, seen) for one, formula in known.items()}
        with suppress(ArithmeticError, *NO_ANSWER):  # what it did before it failed is enough
            self._tap.transform(tables.with_columns(tables.take(self._taken, rows), columns))
        return [formula for formula, count in seen.items() if count > 1 or len(rows) == 1]


def _usual_formulas(inputs: list[Formula]) -> list[Formula]:
    """Dates cannot be traced, and neither can a step that makes plain floats of its input, as pandas's mean does."""
    if len(inputs) < 2:
        return []
    total = reduce(partial(Operation, "+"), inputs)
    formulas = [total, Operation("/", total, float(len(inputs)))]
    formulas.append(reduce(partial(Operation, "*"), inputs))
    if len(inputs) == 2:
        formulas += [Operation(sign, *pair) for sign in "-/" for pair in (inputs, inputs[::-1])]
    return formulas
