"""The frozen classifier."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.files import reading, replacing
from pwl_export.model import fileformat
from pwl_export.model.baseline import Baseline
from pwl_export.model.calibration import Calibration
from pwl_export.model.decision import NO_CLASS, Answers, largest
from pwl_export.model.drift import warn_of_units, watched
from pwl_export.model.encoding import Encoding
from pwl_export.model.familiar import INSIDE, Familiar
from pwl_export.model.formulas import Formula
from pwl_export.model.labels import Label, check_labels, spare_label
from pwl_export.model.layers import Layer
from pwl_export.model.limits import MAX_FILE_BYTES, MAX_SUM, Array, check_integer, check_text, exact_float
from pwl_export.model.reasons import Reasons, reason_details
from pwl_export.model.records import Construction, Origin, Profile
from pwl_export.model.rules import Rule
from pwl_export.model.window import Recordings, Trigger, Window

_CHUNK_VALUES = 2**17  # keeps a chunk's features and planes in the processor's cache
_MOST_CHUNK_VALUES = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An integer classifier: an encoding, any number of layers, and a rule.

    Making one proves that none of its sums can overflow 32 bits. A row whose margin is below `min_margin`
    gets no class, so 0 gives a tie to the lowest class index and 1 rejects ties. An imported model's
    `agreement` is the share of sample rows on which it matched its source. `offsets` are added to the scores to
    decide the class, and `positive` is the class that the user is looking for. With a `window`, the encoding's columns
    are that window's features. `optimize` says which C header the model was sized for, and `input_type` is
    "float64" if float32 is too coarse for its columns. The `baseline` counts the training rows, to measure drift.
    """

    encoding: Encoding
    rule: Rule
    classes: tuple[Label, ...]
    layers: tuple[Layer, ...] = ()
    min_margin: int = 0
    reject_label: Label | None = None
    method: str = "custom"
    agreement: float | None = None
    calibration: Calibration | None = None
    profile: Profile | None = None
    construction: Construction | None = None
    offsets: tuple[int, ...] = ()
    positive: Label | None = None
    origin: Origin | None = None
    familiar: Familiar | None = None
    window: Window | None = None
    optimize: str = "size"
    input_type: str = "float32"
    baseline: Baseline | None = None

    def __post_init__(self) -> None:
        check_text(self.method, "the method")
        is_share = isinstance(self.agreement, float) and 0 <= self.agreement <= 1
        require(self.agreement is None or is_share, "the agreement must be a share from 0.0 to 1.0")
        check_integer(self.min_margin, "the least margin", 0, MAX_SUM)
        check_labels(self.classes, self.reject_label)
        if self.can_abstain and self.reject_label is None:
            object.__setattr__(self, "reject_label", spare_label(self.classes))
        self.rule.check(len(self.classes))
        if self.rule.reads_codes:
            require(not self.layers, f"a {self.rule.kind} reads codes, so it cannot stand behind a layer such as PCA")
            self.rule.check_codes(self.encoding.spans)
        for offset in self.offsets:
            check_integer(offset, "an offset of a score", -MAX_SUM, MAX_SUM)
        require(len(self.offsets) in (0, len(self.classes) * self.has_scores), "each score needs an offset, or none")
        require(self.positive is None or self.positive in self.classes, "the positive class is not among the classes")
        require(self.bound <= MAX_SUM, f"a sum could reach {self.bound:,}, which overflows 32 bits")
        if self.calibration:
            self.calibration.check(self.rule, len(self.classes))
        if self.profile:
            self.profile.check(self.encoding)
        if self.construction:
            self.construction.check(self.encoding, len(self.classes))
        require(self.optimize in ("size", "speed"), f"optimize must be size or speed, not {self.optimize!r:.40}")
        require(self.input_type in ("float32", "float64"), "the input type must be float32 or float64")
        if self.familiar:
            is_read = self.ranges and (self.window or self._ruling_columns >= set(self.familiar.columns))
            require(is_read, "a column that is not read cannot have a familiar range")
        if self.baseline:
            self.baseline.check(self.encoding, self.used_columns, len(self.classes))
        if self.window:
            is_plain = not any(one.levels or one.is_date or one.more or one.formula for one in self.encoding.columns)
            is_its_own = is_plain and self.encoding.names == self.window.feature_names
            require(is_its_own, "the columns must be the window's features, as numbers")
            if trigger := self.window.trigger:
                check_integer(trigger.background, "the trigger's background", 0, len(self.classes) - 1)
            require(
                self.encoding.missing == "reject",
                "a window with a missing value gets no class, so missing must be reject",
            )

    def __repr__(self) -> str:
        sizes = f"{len(self.features)} features, {self.rule.size}, {len(self.classes)} classes"
        agreement = "" if self.agreement is None else f", {self.agreement:.2%} agreement"
        return f"<Model {self.method}: {sizes}{agreement}>"

    @property
    def features(self) -> list[str]:
        """The names of the columns, or of a window's channels, in the order that arrays, C and ONNX take them."""
        return list(self.window.names) if self.window else [column.name for column in self.encoding.inputs]

    @cached_property
    def head(self) -> "Model":
        """The model that takes rows: for a window model, the part behind the window."""
        return replace(self, window=None, familiar=None, baseline=None) if self.window else self

    @property
    def trigger(self) -> Trigger | None:
        return self.window.trigger if self.window else None

    @property
    def can_abstain(self) -> bool:
        return self.min_margin > 0 or self.encoding.missing == "reject" or bool(self.familiar)

    @property
    def withholds_probabilities(self) -> bool:
        """Whether an unfamiliar row gets no probabilities either, as from a faulty sensor or beyond an import."""
        return bool(self.familiar and (self.origin or self.familiar.is_fault))

    @property
    def has_scores(self) -> bool:
        return self.rule.has_scores

    @property
    def focus(self) -> int | None:
        """The class that reasons and rankings are about: the positive one, or else the second of two."""
        if self.positive is not None:
            return self.classes.index(self.positive)
        return 1 if len(self.classes) == 2 else None

    @cached_property
    def fingerprint(self) -> str:
        """A short hash of the model, which every export carries."""
        return hashlib.sha256(fileformat.dumps(self).encode()).hexdigest()[:16]

    @cached_property
    def used_features(self) -> list[int]:
        """The features that the first stage reads. A model that needs none still reads its first."""
        return (self.layers[0].planes if self.layers else self.rule).used_inputs or [0]

    @cached_property
    def used_columns(self) -> list[int]:
        return sorted(self._ruling_columns.union(self.familiar.columns if self.familiar else ()))

    @property
    def _ruling_columns(self) -> set[int]:
        return {self.encoding.features[at].column for at in self.used_features}

    @cached_property
    def used_inputs(self) -> list[int]:
        """The positions in `features` of the columns or channels that are read."""
        if not self.window:
            return self.encoding.inputs_behind(self.used_columns)
        return sorted({part.channel for part in self.window.parts_giving(self.used_columns)})

    @cached_property
    def used_formulas(self) -> dict[int, Formula]:
        """The formula of each derived column that is read, by its position."""
        return {at: formula for at, formula in self.encoding.formulas.items() if at in self.used_columns}

    @cached_property
    def ranges(self) -> Encoding | None:
        """It gives each column the code `INSIDE` where its value is familiar."""
        return self.familiar.encoding(self.encoding) if self.familiar else None

    @cached_property
    def input_bounds(self) -> list[Array]:
        """The largest magnitude of each input, for each layer and last for the rule."""
        return [self.encoding.feature_bounds, *(layer.bounds for layer in self.layers)]

    @cached_property
    def bound(self) -> int:
        """No sum or score is larger than this in magnitude, whatever the row."""
        sums = [
            layer.planes.bounds(bounds).max() for layer, bounds in zip(self.layers, self.input_bounds, strict=False)
        ]
        return int(max([*sums, self.rule.bound(self.input_bounds[-1]) + max(map(abs, self.offsets), default=0)]))

    @cached_property
    def usual_ranges(self) -> Array:
        """Each number's lowest and highest usual value, shape (2, columns): from training, or else its end cells."""
        if self.profile:
            return np.array([self.profile.low, self.profile.high])
        return np.array(
            [one.reader.edge(np.array(one.reader.cells(self.encoding.limit))) for one in self.encoding.columns]
        ).T

    def predict(self, X: Any) -> Array:
        """The label of each row, or `reject_label` for no class. X is an array, a data frame, or one row as a dict.

        A window model takes an array of shape (windows, length, channels), and neither smooths nor triggers.

        It warns where many of a column's values are missing, far outside the training range, or unseen categories.
        """
        indices = np.concatenate([self.decide(chunk).winner for chunk in watched(self, self.chunks(X))])
        return np.asarray(self._labels[indices])

    @cached_property
    def _labels(self) -> Array:
        spare = [] if self.reject_label is None else [self.reject_label]
        return np.array([*self.classes, *spare])

    def predict_index(self, X: Any) -> Array:
        """The position in `classes` of each row's class, or -1 for no class."""
        return np.concatenate([self.decide(chunk).winner for chunk in self.chunks(X)])

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, shape (rows, classes).

        A row gets NaN if it is rejected for a missing value or a faulty sensor, or lies beyond the ranges of an
        imported model.
        """
        return np.concatenate([self.probabilities(chunk) for chunk in watched(self, self.chunks(X))])

    def events(self, samples: Any) -> list[tuple[int, Label]]:
        """Return the position of each sample at which the trigger fires, with the event's class.

        `samples` is one recording, as an array of shape (samples, channels) or a data frame.
        """
        window = self.window
        if not (window and window.trigger):
            raise InputError("this model has no trigger; train it with `events`")
        recordings = Recordings.of(window.names, [window.one_recording(samples, self.used_inputs)])
        warn_of_units(self, recordings)
        windows = recordings.windows(window.length, window.hop)
        answers = window.streamed(self.predict_index(windows), windows.owners)
        ends = windows.starts + window.length - 1
        return [(int(ends[at]), self.classes[answers[at]]) for at in np.flatnonzero(answers >= 0)]

    def scores(self, X: Any) -> Array:
        """The integer class scores, shape (rows, classes)."""
        require(self.has_scores, "a tree has no class scores")
        return np.concatenate([np.asarray(self.decide(chunk).scores, np.int32).T for chunk in self.chunks(X)])

    def reasons(self, X: Any, count: int = 3) -> Array:
        """The names of the columns that push each row furthest, shape (rows, count), with None where too few do."""
        return self.reason_details(X, count).columns

    def reason_details(self, X: Any, count: int = 3) -> Reasons:
        """The same `columns`, each with the row's value there in `values`, and the `points` that it adds."""
        return reason_details(self, X, count)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file."""
        with replacing(path) as stream:
            stream.write(fileformat.dumps(self).encode())

    def chunks(self, X: Any) -> Iterator[Array]:
        """X as the numbers that `decide` takes, in pieces small enough to keep memory flat."""
        if self.window:
            return self.window.chunks(X, self.used_inputs)
        return self.encoding.chunks(X, self.used_columns, self.chunk_rows)

    @cached_property
    def chunk_rows(self) -> int:
        widths = (len(self.encoding.features), *(len(layer.planes) for layer in self.layers), self.rule.values_a_row)
        wanted = min(self.rule.best_rows, _MOST_CHUNK_VALUES // max(widths))
        return max(256, wanted, _CHUNK_VALUES // max(widths))

    def rule_inputs(self, numbers: Array) -> Array:
        """What the rule sees, shape (inputs, rows)."""
        q = self.encoding.encode(numbers).astype(exact_float(self.bound), copy=False)
        for layer in self.layers:
            q = layer.apply(q)
        return q

    def on_features(self, weights: Array) -> Array:
        """Weights on the rule's inputs as weights on the features, leaving aside the layers' biases and clamps."""
        for layer in reversed(self.layers):
            weights = weights @ layer.planes.weights * 2.0**-layer.shift
        return weights

    def answer(self, numbers: Array, with_margin: bool = True) -> Answers:
        """The rule's own answers, before offsets and refusals, for rows given as C takes them: (rows, columns)."""
        return self.rule.answer(self.rule_inputs(numbers), with_margin)

    def decide(self, numbers: Array, with_margin: bool = False) -> Answers:
        """The final answers."""
        answers = self.answer(numbers, with_margin or self.min_margin > 0)
        if self.offsets:
            answers = largest(np.asarray(answers.scores), answers.margin is not None, self.offsets)
        if answers.margin is not None:
            answers.winner[answers.margin < self.min_margin] = NO_CLASS
        if self.encoding.missing == "reject":
            answers.winner[self.has_missing(numbers)] = NO_CLASS
        if self.familiar:
            answers.winner[self.is_unfamiliar(numbers).any(axis=0)] = NO_CLASS
        return answers

    def probabilities(self, numbers: Array) -> Array:
        """`predict_proba` for rows given as C takes them."""
        probabilities = self.calibrated().probabilities(self.answer(numbers)).T
        if self.encoding.missing == "reject":
            probabilities[self.has_missing(numbers)] = np.nan
        if self.withholds_probabilities:
            probabilities[self.is_unfamiliar(numbers).any(axis=0)] = np.nan
        return probabilities

    def calibrated(self) -> Calibration:
        if self.calibration is None:
            raise InputError("this model's source had no probabilities; to fit some, pass y to from_sklearn")
        return self.calibration

    def is_unfamiliar(self, numbers: Array) -> Array:
        """For each column that has a familiar range, whether each row lies outside it."""
        assert self.familiar and self.ranges
        return np.asarray(self.ranges.encode(numbers)[list(self.familiar.columns)] != INSIDE)

    def has_missing(self, numbers: Array) -> Array:
        """Whether each row misses a value that the model reads."""
        return np.asarray(np.isnan(numbers[:, self.used_columns]).any(axis=1))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. Whatever it holds, the result is a valid model or an `InputError`."""
    with reading(path if isinstance(path, Path) else Path(path)) as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    try:
        require(len(content) <= MAX_FILE_BYTES, f"a model file is at most {MAX_FILE_BYTES >> 20} MB")
        return fileformat.parse(content, Model)
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None


def as_model(given: Any) -> Model:
    """The model itself, or the `model_` of a fitted estimator."""
    model = getattr(given, "model_", given)
    if not isinstance(model, Model):
        raise InputError(f"expected a Model or a fitted estimator, not {given!r:.60}; call fit, load or from_sklearn")
    return model
