"""A source with steps of the user's own, recast as one that takes their formulas' values as inputs."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import PolynomialFeatures

from pwl_export.errors import InputError, notify
from pwl_export.importing.derived import Derivation
from pwl_export.importing.ensemble import Ensemble
from pwl_export.importing.following import tables
from pwl_export.importing.following.mixtures import Mixture, Raw
from pwl_export.importing.following.outputs import Outputs
from pwl_export.importing.following.taps import Origin, Splitter, Tap, transformed
from pwl_export.importing.own_steps import is_own, single_steps
from pwl_export.importing.pipeline import FittedPipeline
from pwl_export.importing.rows import named_rows, spelt_as
from pwl_export.importing.source import NO_ANSWER, OR_DISTIL, Source, refusal
from pwl_export.model import Model
from pwl_export.model.formulas import Formula, Operation, operands, spelt
from pwl_export.model.frame import Names, listing

_WAYS_ON = (
    f"work that column out before the pipeline, and give it as an input or with a formula in `derive`; or {OR_DISTIL}"
)
_TRIED_ROWS = 50


class Recast:
    """`source` takes `X`, which has the raw columns and then the derived ones. `faults` are what was not followed."""

    def __init__(self, raw: Raw) -> None:
        self._raw, self._has_trees = raw, isinstance(raw.source.head, Ensemble)
        self._mixtures: list[tuple[Mixture, str]] = []
        self._formulas: dict[str, Formula] = {}
        self.faults: list[str] = []
        self._taps = [Tap(step, raw.source.steps) for step in single_steps(raw.source.steps) if _is_followed(step)]
        for tap in self._taps:
            with suppress(*NO_ANSWER):
                self._follow(tap, Outputs(raw, tap, list(self._formulas.values()), self._has_trees))
        self.is_needed = bool(self._mixtures) or not self._has_trees

        # Only the formulas read these, so every row gets the same date and the import need not try others.
        dates = [name for name in operands(self._formulas.values()) if raw.is_date(name)]
        self._kept = [at for at, name in enumerate(raw.names) if name not in dates]
        names = [*(raw.names[at] for at in self._kept), *self._formulas]
        origins = [self._kept.index(at) if at in self._kept else None for at in range(len(raw.names))]
        self.source = replace(
            raw.source,
            steps=[Splitter(self._split, origins), *raw.source.steps],
            names=names,
            width=len(names),
            run=raw.source.run if raw.source.runs_on_inputs else lambda X: raw.source.run(self._split(X)),
        )
        derived = {name: raw.values(formula, raw.table) for name, formula in self._formulas.items()}
        if hasattr(raw.table, "iloc"):
            self.X = raw.table.iloc[:, self._kept].assign(**derived)
        else:
            self.X = np.column_stack([raw.table[:, self._kept], *derived.values()])

    def refusal(self) -> InputError:
        return refusal(self.source.name, f"{self.faults[0]}; {_WAYS_ON}")

    def attached(self, model: Model) -> Model:
        """Return the model with the formulas before it, once it has been compared with the user's own code."""
        if not self._formulas:
            return model
        rows = named_rows(self._raw.table, self._raw.names, len(self._raw.names))
        agreement = model.agreement
        model = Derivation({name: spelt(one) for name, one in self._formulas.items()}, rows).attached(model)
        answers = model.predict_index(rows)
        used = {model.encoding.names[at] for at in model.used_formulas}
        for mixture, name in self._mixtures:
            if mixture.needs_values and name in used and model.encoding.missing != "reject":
                model = replace(model, encoding=replace(model.encoding, missing="reject"))
                cause = f"{mixture.tap.name} makes {name!r} even where one of {listing(operands([mixture.formula]))}"
                if not np.array_equal(model.predict_index(rows), answers):
                    raise refusal(self.source.name, f"its step {cause} is missing, which no formula does; {_WAYS_ON}")
                notify(f"the step {cause} is missing, which no formula does, so a row that lacks a value gets no class")
        self._release()
        source, table = self._raw.source, self._raw.table
        said = FittedPipeline(source, table).said() if source.runs_on_inputs else source.run(table)
        if said and agreement is not None and np.mean(answers == said.classes) < agreement:
            cause = f"its steps do more than the formulas {listing(list(map(spelt, self._formulas.values())))} show"
            raise refusal(self.source.name, f"{cause}; {OR_DISTIL}")
        return model

    def _follow(self, tap: Tap, outputs: Outputs) -> None:
        origins = dict(outputs.origins)
        for at, mixture in outputs.mixtures.items():
            formula = mixture.formula
            if not self._has_trees and mixture.treats_infinity_as_missing:  # planes give no class to an infinity
                formula = Operation("+", formula, Operation("*", 0.0, formula))
            name = self._named(formula, None if mixture.carrier else outputs.name(at))
            origins[at] = Origin(derived=name, is_copy=not mixture.carrier)
            self._mixtures.append((mixture, name))
        self.faults += outputs.faults.values()
        if not self._has_trees and not outputs.faults:
            tap.origins = [origins[at] for at in range(outputs.count)]

    def _named(self, formula: Formula, wish: str | None) -> str:
        """Return the name of a formula's derived column: the step's own name for it, or else the formula."""
        for name, known in self._formulas.items():
            if known == formula:
                return name
        taken = Names([*self._raw.names, *self._formulas])
        name = wish if wish and wish.strip() and not taken.find(wish) else spelt(formula)
        while taken.find(name):
            name += "_"
        self._formulas[name] = formula
        return name

    def _release(self) -> None:
        for tap in self._taps:
            tap.replacements = {}

    def _split(self, X: Any) -> Any:
        """Return the raw rows, and have each tap give what the derived columns of X lead to."""
        self._release()
        values = {name: tables.numbers(X, at) for at, name in enumerate(self._formulas, len(self._kept))}
        outputs = [mixture.outputs(np.asarray(values[name])) for mixture, name in self._mixtures]
        for (mixture, _), own in zip(self._mixtures, outputs, strict=True):
            mixture.tap.replacements[mixture.at] = own
        if not hasattr(X, "iloc"):
            X = X[:, : len(self._kept)]
        rows = tables.take(self._raw.table, np.zeros(len(X), dtype=np.int64))
        columns = (X.iloc[:, at].set_axis(rows.index) if hasattr(X, "iloc") else X[:, at] for at in range(X.shape[1]))
        return tables.with_columns(rows, dict(zip(self._kept, columns, strict=False)))


def with_own_columns(source: Source, X: Any) -> Source:
    """A user's class need not record its columns. Where those of the next step will not do, it takes all of X's."""
    if not source.steps or hasattr(source.steps[0], "n_features_in_") or not tables.is_table(X):
        return source
    widened = replace(source, names=list(map(str, getattr(X, "columns", ()))), width=X.shape[1])
    for one in (source, widened):
        with suppress(*NO_ANSWER):
            if raw := _raw(one, X):
                transformed(one.steps, tables.take(raw.table, np.arange(min(len(X), _TRIED_ROWS))))
                return one
    return source


def recast(given: Any, source: Source, read: Callable[[Any], Source], X: Any) -> Recast | None:
    """Follow the user's own steps in `given`, whose source `read` gives. Return None if there are none to follow."""
    if not any(map(_is_followed, single_steps(source.steps))) or not _raw(source, X):
        return None
    with suppress(TypeError):  # a step that holds what cannot be copied, such as a lock, is only run
        copied = replace(read(copy.deepcopy(given)), names=source.names, width=source.width)
        raw = _raw(copied, X)
        return Recast(raw) if raw else None
    return None


def _is_followed(step: Any) -> bool:
    return is_own(step) or isinstance(step, PolynomialFeatures)


def _raw(source: Source, X: Any) -> Raw | None:
    """Return the source with the columns of X that it takes, or None if X is not a table that has them."""
    if not tables.is_table(X) or not len(X):
        return None
    names = list(map(str, getattr(X, "columns", ())))
    if source.names and names:
        found = spelt_as(source.names, names)
        if None in found:
            return None
        table = X.iloc[:, [names.index(str(name)) for name in found]].reset_index(drop=True)
        return Raw(source, table, list(map(str, found)))
    names = names or list(source.names) or [f"x{at}" for at in range(X.shape[1])]
    return Raw(source, np.asarray(X), names) if X.shape[1] == source.width else None
