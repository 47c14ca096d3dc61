"""Where a raw column changes the way that a source's trees go, whatever lies between the column and the trees.

Nothing is assumed of the steps but that each input comes from one column. Values are run through the real steps, and
the gap between two that go different ways is halved until they are neighbouring doubles.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context

from pwl_export.errors import InputError, require
from pwl_export.importing.doubles import doubles, keys, middles
from pwl_export.importing.ensemble import Ensemble
from pwl_export.importing.pipeline import FittedPipeline
from pwl_export.importing.source import APPLY_IT_YOURSELF, NO_ANSWER, OR_DISTIL, refusal
from pwl_export.importing.spellings import check_closed, closed_list
from pwl_export.model import MISSING_CODE, AsIs, Column, Cuts, Frame, Levels, Lookup
from pwl_export.model.limits import MAX_CUT, MAX_FEATURE, MAX_LEVELS, Array

_FAR = 10.0 ** np.array([-30, -9, -3, 0, 1, 2, 3, 6, 9, 15, 30])
_MOST_SEEN, _ROWS_ALONE = 300, 3


# The search may land just where a logarithm is infinite, which a scaler after it would refuse.
_through_infinities = partial(config_context, assume_finite=True)


class Reading(NamedTuple):
    """A model's column. `values` has its `inputs` for each code, and last for a missing value's own code, if any.

    If it `is_closed`, what the source makes of a spelling that is not listed is not known.
    """

    column: Column
    inputs: list[int]
    values: Array
    is_closed: bool = False


class Ways:
    """Tells apart the values of the inputs between which some test differs."""

    def __init__(self, head: Ensemble, indicators: range) -> None:
        thresholds, codes, self._zeros = defaultdict[int, set[float]](set), defaultdict[int, set[int]](set), set[int]()
        for at in indicators:  # each then has a way of its own, so that none can hide between two values
            thresholds[at].add(0.5)
            codes[at].clear()
        for test in (test for tree in head.trees for test in tree.tests.values()):
            thresholds[test.input].add(test.threshold)
            codes[test.input].update(test.codes or ())
            self._zeros.update([test.input] * test.zero_is_missing)
        self.thresholds = {at: np.array(sorted(own)) for at, own in thresholds.items()}
        self.codes = {at: np.array(sorted(own), dtype=np.float64) for at, own in codes.items()}

    def of(self, values: Array, inputs: list[int]) -> Array:
        """A number for each row, which is equal for rows that every test of these inputs treats alike."""
        found = np.zeros(len(values), dtype=np.int64)
        for at, own in zip(inputs, values.T, strict=True):
            if len(codes := self.codes[at]):
                way = np.where(np.isin(own, codes), np.searchsorted(codes, own), -3)
            else:
                way = np.where((own == 0) & (at in self._zeros), -2, np.searchsorted(self.thresholds[at], own))
            found = found * 1_000_003 + np.where(np.isnan(own), -1, way)
        return found


class Columns:
    def __init__(self, source: FittedPipeline) -> None:
        self._source, self._head = source, source.head
        self.base, self._names = self._inputs(source.base)[0], source.rows.columns
        if source.own_steps:
            self._check_rows_apart()
        self._ways = Ways(source.head, range(len(self.base) * source.trace.has_hidden_bins))
        self._tried = {at: self._try(at) for at in range(len(self._names))}
        self._owned = {at: self._owns(at, values) for at, (_, values) in self._tried.items()}
        self._check_apart()
        for at in source.spellings:
            self._check_spellings(at)

    def readings(self) -> list[Reading]:
        owned = None
        while owned != self._owned:  # a value beside a cut may switch on the indicator of a bin that was missed
            owned = dict(self._owned)
            cuts = self._cuts([at for at in self._tried if at not in self._source.levels and owned[at]])
            for at in cuts if self._source.trace.has_hidden_bins else ():
                grid = np.union1d(self._tried[at][0], np.r_[cuts[at], np.nextafter(cuts[at], np.inf)])
                with _through_infinities():
                    self._tried[at] = grid, self._at(at, grid)
                self._owned[at] = self._owns(at, self._tried[at][1])
        if self._source.own_steps:
            self._check_all_moved()
        return [
            self._category(at) if at in self._source.levels else self._number(at, cuts.get(at, np.empty(0)))
            for at in self._tried
        ]

    def _inputs(self, rows: Frame) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self._head.tested(self._source.numbers(rows)))

    def _at(self, at: int, values: Any) -> Array:
        """The inputs, with these values in one column of a typical row."""
        return self._inputs(self._source.varied(self._source.base, self._names[at], values))

    def _odd(self, at: int, value: Any) -> Array | None:
        """Likewise for one value and the column's own inputs, or None if the source has no answer to it."""
        with suppress(*NO_ANSWER):
            found = self._at(at, [value])[:, self._owned[at]]
            return found if self._head.takes_missing or not np.isnan(found).any() else None
        return None

    def _try(self, at: int) -> tuple[Any, Array]:
        """Values all over the column, as far as the steps take them, and the inputs for each."""
        source = self._source
        if at in source.levels:
            return source.levels[at], self._at(at, source.levels[at])
        seen = np.unique(source.amounts(at)[np.isfinite(source.amounts(at))]).clip(-MAX_CUT, MAX_CUT)
        near = np.r_[source.landmarks(at), self._head.special, self._head.missing, self._landmarks(at)]
        near = near[np.abs(near) < MAX_CUT]
        groups: list[Any] = [
            source.base[self._names[at]],
            seen[:: 1 + len(seen) // _MOST_SEEN],
            seen[-1:],
            [0.0],
            _FAR,
            -_FAR,
            [MAX_CUT],
            [-MAX_CUT],
        ]
        groups.append(np.r_[near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)])
        found = []
        for some in [[np.concatenate(groups)], groups]:
            for values in some:
                with suppress(ValueError):  # such as the logarithm of what is not positive
                    found.append((np.asarray(values, np.float64), self._at(at, values)))
            if found:
                break
        grid, first = np.unique(np.concatenate([values for values, _ in found]), return_index=True)
        return grid, np.vstack([inputs for _, inputs in found])[first]

    def _landmarks(self, at: int) -> Array:
        """With no steps in between, it is known where the changes lie, which spares the search."""
        if self._source.steps or at not in self._ways.thresholds:
            return np.empty(0)
        with np.errstate(over="ignore", invalid="ignore"):
            own = self._ways.thresholds[at]
            below = Cuts(tuple(own[np.isfinite(own)])).floats
            halfway = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.concatenate(
            [own if self._head.dtype is np.float64 else halfway, self._ways.codes[at], self._ways.codes[at] + 1]
        )

    def _owns(self, at: int, values: Array) -> list[int]:
        odd_values = list(self._source.kinds_of_missing(at).values()) or [np.nan]
        if at in self._source.levels:  # the rows' own spellings may all go one way
            odd_values.append(self._source.unseen_category(at))
        for value in odd_values:
            with suppress(*NO_ANSWER):
                values = np.vstack([values, self._at(at, [value])])
        varies = ~((values == self.base) | (np.isnan(values) & np.isnan(self.base))).all(axis=0)
        return [one for one in np.flatnonzero(varies).tolist() if one in self._ways.thresholds]

    def _check_rows_apart(self) -> None:
        rows = self._source.rows.take(slice(_MOST_SEEN))
        together = self._inputs(rows)
        for row in range(min(len(rows), _ROWS_ALONE)):
            alone = self._inputs(rows.take(slice(row, row + 1)))[0]
            if alone.shape != together[row].shape or not np.allclose(alone, together[row], equal_nan=True):
                cause = "a step of your own mixes the rows, so a row's answer depends on those that come with it"
                raise refusal(self._source.name, f"{cause}; have the step learn what it needs in fit")

    def _check_all_moved(self) -> None:
        """An input that the trees test varied in training, so some value that was not tried must move it."""
        moved = {one for inputs in self._owned.values() for one in inputs}
        if not moved.issuperset(self._head.tests):
            raise refusal(
                self._source.name,
                "its trees test an input that no single column of these rows changes, as when a step of your own "
                "mixes columns, reads a date, makes text of a number or looks for a value that the rows lack; give "
                f"more rows, or {APPLY_IT_YOURSELF}",
            )

    def _check_apart(self) -> None:
        owners: dict[int, int] = {}
        for at, one in ((at, one) for at, inputs in self._owned.items() for one in inputs):
            if (other := owners.setdefault(one, at)) != at:
                pair = f"{self._names[other]!r} and {self._names[at]!r}"
                raise InputError(
                    f"cannot import {self._source.name}: a step before its trees mixes the columns {pair}; add the "
                    f"mixture to the rows as a column of its own, or {OR_DISTIL}"
                )

    def _check_spellings(self, at: int) -> None:
        """A spelling from the rows is needed if the steps treat it otherwise than one that was never seen."""
        source = self._source
        explained = {one for inputs in self._owned.values() for one in inputs}
        if not self._owned[at] and explained.issuperset(self._head.tests):
            return
        inputs = self._tried[at][1]
        is_needed = np.ones(len(inputs), dtype=bool)
        with suppress(*NO_ANSWER):
            unseen = self._at(at, [source.unseen_category(at)])
            is_needed = ~((inputs == unseen) | (np.isnan(inputs) & np.isnan(unseen))).all(axis=1)
        learned = source.spellings[at].learned
        if learned.intersection(compress(source.spelt_levels(at), is_needed)):
            check_closed(source.name, self._names[at], source.rows[self._names[at]], learned)

    def _cuts(self, columns: list[int]) -> dict[int, Array]:
        """All the columns are searched at once. For each, a row of `spans` has two keys and the ways at them."""
        spans, cuts = {}, {at: [np.empty(0)] for at in columns}
        for at in columns:
            ends, ways = (
                keys(self._tried[at][0]),
                self._ways.of(self._tried[at][1][:, self._owned[at]], self._owned[at]),
            )
            spans[at] = np.column_stack([ends[:-1], ends[1:], ways[:-1], ways[1:]])
        while True:
            for at, own in spans.items():
                own = own[own[:, 2] != own[:, 3]]
                cuts[at].append(doubles(own[own[:, 0] + 1 == own[:, 1], 0]))
                spans[at] = own[own[:, 0] + 1 < own[:, 1]]
                require(
                    len(spans[at]) + sum(map(len, cuts[at])) <= MAX_FEATURE,
                    f"cannot import {self._source.name}: column {self._names[at]!r} needs more than {MAX_FEATURE:,} "
                    f"cuts, from too many thresholds or a step that is not monotone; {OR_DISTIL}",
                )
            halfway = {at: middles(own[:, 0], own[:, 1]) for at, own in spans.items() if len(own)}
            if not halfway:
                return {at: np.sort(np.concatenate(own)) for at, own in cuts.items()}
            base, count = self._source.base, max(map(len, halfway.values()))
            changed = {self._names[at]: np.resize(doubles(own), count) for at, own in halfway.items()}
            rows = Frame({name: changed.get(name, base[name].repeat(count)) for name in self._names})
            with _through_infinities():
                inputs = self._inputs(rows)
            for at, middle in halfway.items():
                ways, (low, high, at_low, at_high) = (
                    self._ways.of(inputs[: len(middle), self._owned[at]], self._owned[at]),
                    spans[at].T,
                )
                spans[at] = np.hstack([[low, middle, at_low, ways], [middle, high, ways, at_high]]).T

    def _number(self, at: int, cuts: Array) -> Reading:
        name, owned = self._names[at], self._owned[at]
        reader = Cuts(tuple(cuts.tolist()))
        inside = np.r_[cuts, np.nextafter(cuts[-1], np.inf)] if len(cuts) else self._source.base[name]
        with _through_infinities():
            values = self._at(at, inside)[:, owned]
        missing = self._odd(at, np.nan)
        if missing is None:
            return Reading(
                Column(name, reader, AsIs(int(np.searchsorted(cuts, self._source.base[name][0])))), owned, values
            )
        if len(alike := np.flatnonzero(self._ways.of(values, owned) == self._ways.of(missing, owned))):
            return Reading(Column(name, reader, AsIs(int(alike[0]))), owned, values)
        return Reading(Column(name, reader, AsIs(MISSING_CODE)), owned, np.vstack([values, missing]))

    def _category(self, at: int) -> Reading:
        """Levels that go alike share a code. The codes follow the first input, so that most tests are of a rank."""
        source, name, owned = self._source, self._names[at], self._owned[at]
        if not owned:
            return Reading(replace(Column.category(name, ("unused",)), map=Lookup((0,), 0, 0)), [], np.empty((1, 0)))
        source.check_missing(at, lambda value: self._odd(at, value))
        values, missing, unseen = (
            self._tried[at][1][:, owned],
            self._odd(at, source.missing_value(at)),
            self._odd(at, source.unseen_category(at)),
        )
        missing = next(one for one in (missing, unseen, self.base[None, owned]) if one is not None)
        values = np.vstack([values, missing if unseen is None else unseen, missing])
        _, first, way = np.unique(self._ways.of(values, owned), return_index=True, return_inverse=True)
        order = np.lexsort(values[first].T[::-1])
        *codes, other, fill = np.argsort(order)[way].tolist()
        levels = source.spelt_levels(at)
        is_listed = len(codes) <= MAX_LEVELS and at not in source.spellings
        kept = [n for n, code in enumerate(codes) if code != other or is_listed]
        closed = None
        if at in source.spellings:
            closed = closed_list(levels, kept, source.rows[name], source.spellings[at])
        kept = closed or kept or [0]
        column = Column(
            name, Levels(tuple(levels[n] for n in kept)), Lookup(tuple(codes[n] for n in kept), other, fill)
        )
        return Reading(column, owned, values[first[order]], bool(closed))
