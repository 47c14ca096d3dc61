"""A source with the user's rows, seen only through what it does to rows."""

import copy
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer

from pwl_export.errors import require
from pwl_export.importing.ensemble import Ensemble
from pwl_export.importing.guesses import was_trained_in_float32
from pwl_export.importing.heads import dense
from pwl_export.importing.own_steps import is_own, named_values, single_steps
from pwl_export.importing.rows import declared_levels, is_numeric, known_values, named_rows, spells_numbers
from pwl_export.importing.source import APPLY_IT_YOURSELF, NO_ANSWER, Said, Source, refusal
from pwl_export.importing.spellings import (
    Spellings,
    as_the_source_pads,
    looked_up_words,
    padded_spellings,
    suggested_spellings,
)
from pwl_export.importing.steps import Trace, encoded_levels
from pwl_export.model import Column, Frame
from pwl_export.model.cells import as_numbers, as_text, is_missing
from pwl_export.model.frame import column_keys
from pwl_export.model.labels import spare_label
from pwl_export.model.limits import MAX_INTEGER_LEVEL, MAX_LEVELS, Array


class FittedPipeline:
    """`levels` has the values of each column of categories, and `base` is a typical row.

    `spellings` tells, for each column of text that no encoder takes as it is, where its levels came from.
    `declared_inputs` are the trees' inputs whose categories, and their order, a frame's own type gave.
    """

    def __init__(self, source: Source, X: Any) -> None:
        self._source, self.head, self.link, self.name, self.classes = (
            source,
            source.head,
            source.link,
            source.name,
            source.classes,
        )
        has_trees, self.runs_on_inputs = isinstance(self.head, Ensemble), source.runs_on_inputs
        self.steps = [*source.steps, *([self.head.front] if has_trees and self.head.front is not None else [])]
        self.own_steps = list(filter(is_own, single_steps(source.steps)))
        self._named = named_values(self.own_steps)
        self.rows, self._given = named_rows(X, source.names, source.width), X
        self._is_frame = bool(source.names) and hasattr(X, "columns") and not isinstance(X, Frame)
        self._keys = column_keys(X) or dict(zip(self.rows.columns, getattr(X, "columns", ()), strict=False))
        self._is_sparse = has_trees and hasattr(X, "tocoo")  # XGBoost takes what is left out for a missing value
        needs_names = source.names and any(
            type(step) is ColumnTransformer and hasattr(step, "feature_names_in_") for step in source.steps
        )
        self.has_names, self.is_unsure = bool(source.names), source.is_unsure
        require(self._is_frame or not needs_names, "the pipeline was fitted on a data frame, so X must be one too")
        self._declared = (
            {name: declared_levels(X[self._keys[name]]) for name in self.rows.columns} if self._is_frame else {}
        )
        texts = {at for at, name in enumerate(self.rows.columns) if not is_numeric(self.rows[name])}
        self.trace = Trace(self.steps, self.rows.columns, texts, has_trees)
        encoded = {at: own for at, own in self.trace.levels.items() if at not in self.trace.amounts or at in texts}
        self._is_rounded = has_trees and self.head.rounds_integers and self._gives_integers()
        if self._is_rounded:
            self.head = replace(self.head, dtype=np.float32)
        self.declared_inputs: set[int] = set()
        if has_trees and self.head.find_levels:
            inputs = self.apply(lambda inputs: inputs, self.rows) if self.steps or self._is_frame else self.rows
            known = known_values(inputs)
            self.head = replace(self.head, levels=self.head.find_levels(known))
            self.declared_inputs = {at for at, one in enumerate(known) if one.is_declared}
            encoded |= {} if self.steps else self.head.levels
            if isinstance(X, Frame) and not self.steps:
                self.rows = as_the_source_pads(self.name, self.rows, self.head.levels)
        declared = {
            at for at, name in enumerate(self.rows.columns) if has_trees and self.steps and self._declared.get(name)
        }
        texts -= {at for at in texts if has_trees and not self.steps and spells_numbers(self._column(at))}
        self.spellings: dict[int, Spellings] = {}
        self.levels = {at: self._levels(at, encoded.get(at)) for at in sorted(texts | declared | encoded.keys())}
        self._missing_levels = {at: [level for level in own if is_missing(level)] for at, own in encoded.items()}

    @cached_property
    def base(self) -> Frame:
        def typical(at: int) -> Array:
            if at in self.levels:
                is_number = isinstance(self.levels[at][0], int | float | np.number) and is_numeric(self._column(at))
                return np.array(
                    self.levels[at][:1],
                    dtype=np.float64 if is_number and not isinstance(self.levels[at][0], bool) else object,
                )
            known = self.amounts(at)[np.isfinite(self.amounts(at))]
            return np.array([np.quantile(known, 0.5, method="nearest") if len(known) else 0.0])

        return Frame({name: typical(at) for at, name in enumerate(self.rows.columns)})

    def amounts(self, at: int) -> Array:
        values = self._column(at)
        return as_numbers(values, self.rows.columns[at]) if values.dtype.kind not in "mM" else np.zeros(len(values))

    def landmarks(self, at: int) -> list[Any]:
        """Values of a column of numbers that a step treats apart from their neighbours."""
        values = list(self.trace.levels.get(at, ()))
        if self.own_steps:  # behind one of those, it is not known which column a level stems from
            values += [*self._named, *(level for levels in self._vocabularies for level in levels)]
        return [*self.trace.edges.get(at, ()), *(value for value in values if isinstance(value, Real))]

    @cached_property
    def _vocabularies(self) -> list[list[Any]]:
        """The levels of every column that a step or the trees' library encodes."""
        return [*encoded_levels(self.steps), *getattr(self.head, "levels", {}).values()]

    def missing_value(self, at: int) -> Any:
        """As the user's rows or the source spell it."""
        own = self._column(at)
        return next(
            value
            for value in (*(own if own.dtype == object else ()), *self._missing_levels.get(at, ()), np.nan)
            if is_missing(value)
        )

    def kinds_of_missing(self, at: int) -> dict[str, Any]:
        given = (*self._column(at).tolist(), *self._missing_levels.get(at, ())) if at in self.levels else ()
        return {repr(value): value for value in given if isinstance(value, Hashable) and is_missing(value)}

    def check_missing(self, at: int, answer: Callable[[Any], Array | None]) -> None:
        """A model has one kind of missing value."""
        kinds = self.kinds_of_missing(at)
        found = [one for one in map(answer, kinds.values()) if one is not None]
        require(
            all(np.allclose(one, found[0], equal_nan=True) for one in found),
            f"cannot import {self.name}: it tells apart {' and '.join(kinds)} in column {self.rows.columns[at]!r}, and "
            "to a model these are all missing values; spell them one way, or name one of them, and train it again",
        )

    def unseen_category(self, at: int) -> Any:
        """A category that the source has not seen."""
        return (
            spare_label(list(map(str, self.levels[at])))
            if self.base[self.rows.columns[at]].dtype == object
            else min(self.levels[at]) - 1
        )

    def spelt_levels(self, at: int) -> list[Any]:
        """As a model holds them: small integers, or else text."""
        given = self.levels[at]
        is_whole = all(isinstance(level, int | float | np.number) and float(level).is_integer() for level in given)
        if is_whole and max(map(abs, given)) <= MAX_INTEGER_LEVEL:
            return list(map(int, given))
        return list(as_text(np.array(given, dtype=object)).tolist())

    def readable(self, columns: Iterable[Column], rows: Frame | None = None) -> Frame:
        """The user's rows or these, but for the dates and the text that the source drops."""
        rows, unread = self.rows if rows is None else rows, {one.name for one in columns if one.levels == ("unused",)}
        unread |= {name for name in rows.columns if rows[name].dtype.kind in "mM"}
        return Frame({name: np.full(len(rows), np.nan) if name in unread else rows[name] for name in rows.columns})

    def sample(self, most: int) -> slice:
        return slice(None, None, 1 + len(self.rows) // most)

    def apply(self, function: Callable[[Any], Any], rows: Frame) -> Any:
        """`function` of the head's inputs, for raw rows."""
        X = self._native(rows)
        with warnings.catch_warnings(action="ignore"):  # about the odd values that are tried on purpose
            try:
                for step in self.steps:
                    X = step.transform(X)
            except NO_ANSWER as error:
                if not self.own_steps:
                    raise
                failure = " ".join(f"{type(error).__name__}: {error}".split())
                cause = f"a step fails on a value that must be tried to follow it ({failure:.100})"
                raise refusal(self.name, f"{cause}; {APPLY_IT_YOURSELF}") from error
            return function(X)

    def numbers(self, rows: Frame) -> Array:
        """The head's inputs as a matrix."""
        if not isinstance(self.head, Ensemble):
            return np.asarray(self.apply(dense, rows))
        return (
            np.asarray(self.apply(self.head.numbers, rows))
            if self.steps or self._is_sparse
            else self.head.numbers(rows)
        )

    def said(self, rows: Frame | None = None) -> Said | None:
        """The source's own answers to these rows, or to the user's just as they were given."""
        if self.runs_on_inputs:
            numbers = self.numbers(self.rows if rows is None else rows)
            return self._source.run(_as_float32(numbers) if self._is_rounded else numbers)
        if rows is None and self._is_as_fitted:
            return self._source.run(self._given)
        rows = self.rows if rows is None else rows
        if self._is_rounded:  # probe rows are not integers, so the library would not round them itself
            rows = Frame({name: _as_float32(rows[name]) for name in rows.columns})
        return self._source.run(self._native(rows))

    @property
    def _is_as_fitted(self) -> bool:
        """Whether the source can take the user's rows just as they were given."""
        if self._is_frame:
            return list(map(str, self._given.columns)) == self.rows.columns
        return type(self._given) is np.ndarray and self._given.dtype.kind in "iuf"

    def _gives_integers(self) -> bool:
        """Whether the trees get an array of integers. A file's rows have no such type, so there the cuts tell."""
        if isinstance(self._given, Frame):
            return not self._source.names and not self.steps and was_trained_in_float32(self.head)
        inputs = copy.copy(self._given) if self._is_as_fitted else self._native(self.rows)
        with warnings.catch_warnings(action="ignore"):
            for step in self.steps:
                inputs = step.transform(inputs)
        return isinstance(inputs, np.ndarray) and inputs.dtype.kind in "iu"

    def varied(self, base: Frame, name: str, values: Sequence[Any]) -> Frame:
        """Copies of the one row `base`, with each of the values in the column `name`."""
        column = np.array(values, dtype=base[name].dtype)
        return Frame({other: column if other == name else base[other].repeat(len(column)) for other in base.columns})

    def try_value(self, name: str, value: Any) -> Array | None:
        """The planes' values with one odd value in a typical row, or None if the pipeline has no answer to it."""
        with suppress(ValueError, TypeError), np.errstate(all="ignore"):
            found = self.apply(self.head.values, self.varied(self.base, name, [value]))[0]
            return np.asarray(found) if np.isfinite(found).all() else None
        return None

    def _column(self, at: int) -> Array:
        return self.rows[self.rows.columns[at]]

    def _levels(self, at: int, listed: list[Any] | None) -> list[Any]:
        """A step of the user's own may change text before an encoder sees it, so the rows' own values count too."""
        name = self.rows.columns[at]
        is_plain = listed is not None and not (self.steps and at in self.trace.amounts)
        own = [] if is_plain else [value for value in self._column(at).tolist() if isinstance(value, Hashable)]
        given = (self._declared.get(name) or list(dict.fromkeys(own)))[: 2 * MAX_LEVELS * (not is_plain)]
        if isinstance(self.head, Ensemble) and not is_plain and not is_numeric(self._column(at)):
            given = self._with_spellings(at, given, listed or [])
            if listed and self._inputs_for(at, listed[:1]) is None:  # they are what a step makes of the raw text
                listed = []
        if listed and is_plain:
            given = padded_spellings(self._column(at), listed)
        levels = [level for level in dict.fromkeys([*(listed or ()), *given]) if not is_missing(level)]
        is_lost = [one for one in levels if isinstance(one, int | np.integer) and abs(int(one)) > 2**53]
        require(
            listed is None or not (is_lost or self._column(at).dtype.kind in "mM"),
            f"cannot import {self.name}: the categories of {name!r} are dates or very long numbers; make them text",
        )
        require(
            levels or listed is None,
            f"an encoder was fitted on the column {name!r}, which held nothing but missing values",
        )
        return levels or ["unused"]

    def _with_spellings(self, at: int, given: list[Any], listed: list[Any]) -> list[Any]:
        """Return the rows' spellings, and those that the source's own levels suggest and that its steps can take."""
        vocabularies = self._vocabularies
        named = self._named if at in self.trace.amounts else []
        looked_up = looked_up_words(named, partial(self._inputs_for, at))
        suggested = suggested_spellings(given, [*vocabularies, looked_up])
        known = {word for levels in (listed, looked_up, *vocabularies) for word in levels if isinstance(word, str)}
        learned = set(as_text(np.array(given, dtype=object)).tolist()) - {None, *suggested, *known}
        self.spellings[at] = Spellings(known, learned)
        if self._inputs_for(at, suggested) is None:
            suggested = []
        return [*given, *looked_up, *suggested]

    def _inputs_for(self, at: int, words: list[str]) -> Array | None:
        """Return the head's inputs for the first row with each of the words in one column, or None if a step fails."""
        first = self.rows.take(np.zeros(len(words), dtype=np.int64))
        tried = {name: first[name] for name in first.columns}
        tried[self.rows.columns[at]] = np.array(words, dtype=object)
        with suppress(*NO_ANSWER):
            return self.numbers(Frame(tried))
        return None

    def _native(self, rows: Frame) -> Any:
        """As the source takes them."""
        columns = {name: self._narrowed(name, rows[name]) for name in rows.columns}
        if not self._is_frame:
            is_mixed = any(values.dtype.kind not in "biuf" for values in columns.values())
            matrix = np.array(list(columns.values()), dtype=object if is_mixed else None).T
            matrix = matrix if matrix.dtype.kind in "Of" else matrix.astype(np.float64)
            return sparse.csr_matrix(matrix) if self._is_sparse else matrix
        if not hasattr(self._given, "astype"):  # polars has one kind of missing value, and takes no object arrays
            lists = {
                name: [None if is_missing(v) else v for v in c] for name, c in columns.items() if c.dtype == object
            }
            return type(self._given)(
                columns | lists, schema_overrides={name: self._given[name].dtype for name in lists}, strict=False
            )
        frame = type(self._given)({self._keys[name]: values for name, values in columns.items()})
        for name, values in columns.items():
            key = self._keys[name]
            kind, known = self._given[key].dtype, {level: level for level in self._declared.get(name, ())}
            if known:  # 1.0 stands for the level 1, or True
                cells = [known.get(value, value) for value in values.tolist()]
                levels = [level for level in dict.fromkeys([*known, *cells]) if not is_missing(level)]
                frame[key] = type(frame[key])(cells, dtype=object).astype(type(kind)(levels, kind.ordered))
            elif values.dtype == object:  # held so, None and NaN stay apart, as they do in a fitted encoder
                frame[key] = type(frame[key])(values, dtype=object)
            elif getattr(kind, "kind", "") in ("m", "M"):
                frame[key] = self._given[key].iloc[0]
        return frame

    def _narrowed(self, name: str, values: Array) -> Array:
        """Steps work on float32 rows in float32, and that rounding moves a tree's thresholds."""
        is_reworked = bool(self.steps or self._is_sparse)  # or else `numbers` gives the trees the rows as they are
        is_narrow = isinstance(self.head, Ensemble) and is_reworked and self.rows[name].dtype == np.float32
        with np.errstate(over="ignore"):
            return values.astype(np.float32) if is_narrow else values


def _as_float32(values: Array) -> Array:
    if values.dtype.kind not in "iuf":
        return values
    with np.errstate(over="ignore", under="ignore"):
        return values.astype(np.float32).astype(np.float64)
