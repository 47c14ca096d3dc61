"""Comparing an imported model with its source, on the user's rows and on probe rows that it did not learn from."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pwl_export.errors import InputError, notify
from pwl_export.importing import spellings
from pwl_export.importing.pipeline import FittedPipeline
from pwl_export.importing.source import FLOOR, NO_ANSWER, OR_DISTIL, Said, refusal
from pwl_export.model import Cuts, Frame, Model
from pwl_export.model.limits import Array

_LEAST_ANSWERED = 0.95
_TREES_TOLERANCE, _PLANES_TOLERANCE = 0.01, 0.05  # between probabilities; rounding does not explain more
_MOST_ON_STEPS = 0.05  # the share of the rows that may lie so near a curve's steep steps that rounding moves them
_MOST_CUTS, _ROWS_A_CUT, _ROWS_PER_MISSING, _MIXED_ROWS = 1_500, 2, 10, 1_000
_LARGEST = 1e30  # beyond this, most libraries refuse a value


class Outcome(NamedTuple):
    """For each row: whether it gets another class, whether it gets none, and how far its probabilities are off."""

    differs: Array
    is_unanswered: Array
    errors: Array
    margins: Array


class Witness:
    """The source's own answers to the user's rows and to probe rows, against which models are judged."""

    def __init__(self, source: FittedPipeline, model: Model) -> None:
        self._source = source
        self._count = len(source.rows)
        probes = _probes(model, source)
        try:
            if source.runs_on_inputs and not source.steps:  # no step can refuse a probe, so one run serves both
                rows = Frame.concatenate([source.rows, *probes])
                said = source.said(rows)
                self._answers = [(rows, said)] if said else []
            else:
                said = source.said()
                self._answers = [(source.rows, said), *_answered(probes, source)] if said else []
        except (ValueError, TypeError) as error:
            cause = f"{str(error).strip().splitlines()[0]:.300}"
            raise InputError(
                f"{source.name} cannot score these rows, so give them the training's own types: {cause}"
            ) from None

    def judged(self, models: list[Model]) -> Model:
        """Return the most faithful of the models, with its `agreement` and `origin`, or refuse them all."""
        if not self._answers:
            return models[0]
        outcomes = [self._outcome(model) for model in models]
        failures = [self._failure(model, outcome) for model, outcome in zip(models, outcomes, strict=True)]
        passed = [at for at, failure in enumerate(failures) if failure is None]
        if not passed:
            raise refusal(self._source.name, str(failures[-1]))
        best = min(passed, key=lambda at: _cost(outcomes[at]))
        return self._recorded(models[best], outcomes[best])

    def _outcome(self, model: Model) -> Outcome:
        columns = model.encoding.columns
        parts = [_compared(model, self._source.readable(columns, rows), said) for rows, said in self._answers]
        return Outcome(*map(np.concatenate, zip(*parts, strict=True)))

    def _failure(self, model: Model, outcome: Outcome) -> str | None:
        """Return why the model does not follow its source, or None if it does."""
        assert model.origin
        errors = outcome.errors
        is_curve = model.calibration and model.calibration.link == "curve"
        if is_curve and np.mean(errors >= _TREES_TOLERANCE) <= _MOST_ON_STEPS:
            errors = np.zeros_like(errors)
        sure_margin = model.origin.sure_margin
        # Trees are followed exactly, so a single row that rounding cannot explain shows that something was misread.
        if sure_margin is not None:
            is_misread = (outcome.differs & (outcome.margins > sure_margin + 1)) | (errors >= _TREES_TOLERANCE)
            if is_misread.any():
                return (
                    "it answers some of these rows otherwise than its trees and steps were read to, as when a step "
                    f"mixes columns or looks at other rows; {OR_DISTIL}"
                )
        is_off = outcome.differs | (errors >= _PLANES_TOLERANCE)
        for judged, kind in ((is_off[: self._count], "rows"), (is_off, "rows and probe rows")):
            if _is_below_floor(judged):
                return (
                    f"the model would answer as it does on only {1 - judged.mean():.1%} of {len(judged):,} {kind}, "
                    f"and an import must reach {FLOOR:.1%}. {self._likely_cause(model)}; {OR_DISTIL}"
                )
        if outcome.is_unanswered[: self._count].mean() > 1 - _LEAST_ANSWERED:
            return f"many of these rows would get no class. {self._likely_cause(model)}; {OR_DISTIL}"
        return None

    def _likely_cause(self, model: Model) -> str:
        if model.rule.reads_codes and model.familiar:
            return "A step of your own changes text, and many of its spellings are new to the source"
        if model.rule.reads_codes:
            return "Many of its answers are ties, or all but ties"
        return "A column may span more than 16 bits can resolve, or the source does more than was read of it"

    def _recorded(self, model: Model, outcome: Outcome) -> Model:
        assert model.origin
        differs = outcome.differs.copy()
        if respelt := spellings.respelt_columns(model, self._source.spellings):
            differs[: self._count] |= self._differs_when_held_out(model)
            closed = {model.features[at] for at in model.familiar.columns} if model.familiar else set()
            for name in respelt:
                if name in closed:
                    notify(f"a step changes the text of {name!r}, so a spelling that the rows lack may get no class")
                else:
                    notify(f"a step changes the case of {name!r}, so a mixed case that the rows lack counts as unseen")
        is_same = ~(differs | outcome.is_unanswered)
        has_probabilities = model.calibration and self._answers[0][1].probabilities is not None
        origin = replace(
            model.origin,
            rows=self._count,
            probes=len(differs) - self._count,
            differing=int((~is_same).sum()),
            unanswered=int(outcome.is_unanswered.sum()),
            probability_gap=float(f"{outcome.errors.max():.1g}") if has_probabilities else None,
        )
        return replace(model, agreement=float(is_same[: self._count].mean()), origin=origin)

    def _differs_when_held_out(self, model: Model) -> Array:
        """Judge each of the user's rows without the spellings that were learned from it alone."""
        source = self._source
        rows = spellings.held_out(model, source.readable(model.encoding.columns), source.spellings)
        return np.asarray(model.predict_index(rows) != self._answers[0][1].classes[: self._count])


def _is_below_floor(is_off: Array) -> bool:
    """However few the rows are, one of them may lie on a boundary."""
    return bool(is_off.sum() > max(1, (1 - FLOOR) * len(is_off)))


def _cost(outcome: Outcome) -> tuple[int, float]:
    """Another class is worse than no class."""
    return int(2 * outcome.differs.sum() + outcome.is_unanswered.sum()), float(outcome.errors.max())


def _compared(model: Model, rows: Frame, said: Said) -> Outcome:
    chunks = list(model.chunks(rows))
    answers = [model.decide(chunk, with_margin=model.rule.reads_codes) for chunk in chunks]
    winners = np.concatenate([answer.winner for answer in answers])
    is_answered = winners >= 0
    margins = np.zeros(len(rows))
    if model.rule.reads_codes:
        margins = np.concatenate([np.asarray(answer.margin) for answer in answers])
    errors = np.zeros(len(rows))
    if model.calibration and said.probabilities is not None:
        probabilities = np.vstack([model.probabilities(chunk) for chunk in chunks])
        errors = np.nan_to_num(np.abs(probabilities - said.probabilities)).max(axis=1).clip(0, 1)
    return Outcome(is_answered & (winners != said.classes), ~is_answered, np.where(is_answered, errors, 0), margins)


def _probes(model: Model, source: FittedPipeline) -> list[Frame]:
    if not model.rule.reads_codes:
        return [_mixed(source.rows), *([_with_gaps(source)] if source.own_steps else [])]
    probes = _at_thresholds(model, source)
    if source.own_steps:  # one may mix columns in a way that no typical row shows
        probes.append(_mixed(source.rows))
    return probes


def _mixed(rows: Frame) -> Frame:
    """Return new rows, each of which takes some of its values from one of the rows and the rest from another."""
    rng = np.random.default_rng(0)
    first, second = rng.integers(len(rows), size=(2, _MIXED_ROWS))
    return Frame({name: rows[name][np.where(rng.random(_MIXED_ROWS) < 0.5, first, second)] for name in rows.columns})


def _with_gaps(source: FittedPipeline) -> Frame:
    """Return new rows, each of which lacks one of its numbers."""
    rows, columns = _mixed(source.rows), {}
    for at, name in enumerate(rows.columns):
        is_gap = np.arange(len(rows)) % len(rows.columns) == at
        is_number = at not in source.levels and rows[name].dtype.kind in "iuf"
        columns[name] = np.where(is_gap, np.nan, rows[name]) if is_number else rows[name]
    return Frame(columns)


def _at_thresholds(model: Model, source: FittedPipeline) -> list[Frame]:
    """Return the user's rows with one value on a cut, just past it, missing, or of another category."""
    rng = np.random.default_rng(0)
    readers = [model.encoding.columns[at].reader for at in model.used_columns]
    step = 1 + sum(len(reader.cuts) for reader in readers if isinstance(reader, Cuts)) // _MOST_CUTS
    parts = []
    for at, reader in zip(model.used_columns, readers, strict=True):
        if isinstance(reader, Cuts):
            cuts = reader.doubles[np.abs(reader.doubles) < _LARGEST][::step]
            values = np.r_[cuts, np.nextafter(cuts, np.inf)]
        else:
            values = np.array(source.levels.get(at, []), dtype=source.base[model.features[at]].dtype)
        for some in (
            values.repeat(_ROWS_A_CUT),
            np.array([source.missing_value(at)] * _ROWS_PER_MISSING, dtype=values.dtype),
        ):
            rows = source.rows.take(rng.integers(len(source.rows), size=len(some)))
            parts.append(Frame({name: some if name == model.features[at] else rows[name] for name in rows.columns}))
    return parts


def _answered(probes: list[Frame], source: FittedPipeline) -> list[tuple[Frame, Said]]:
    """A source may refuse missing values, or values that a step cannot take, so it gets what it will answer."""
    answers: list[tuple[Frame, Said]] = []
    for groups in ([probes], [probes[::2]], [[part] for part in probes]) if probes else ():
        for rows in map(Frame.concatenate, groups):
            with suppress(*NO_ANSWER):
                if len(rows) and (said := source.said(rows)):
                    answers.append((rows, said))
        if answers:
            break
    return answers
