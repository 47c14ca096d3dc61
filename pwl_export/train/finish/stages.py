"""What every method's model is given last: when it abstains, the window before it, and which header it is for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pwl_export.model import Familiar, Model
from pwl_export.model.deriving import with_formulas
from pwl_export.model.limits import MAX_SUM
from pwl_export.model.window import Window
from pwl_export.train.finish.faults import Guard, one_for_each_channel


@dataclass(frozen=True)
class Finish:
    missing: str = "fill"
    ties: str = "first"
    has_threshold: bool = False  # on the margin, whose value only calibration will tell
    has_offsets: bool = False  # likewise
    ranges: Mapping[int, tuple[float, float]] = field(default_factory=dict)  # that are familiar, by column
    window: Window | None = None
    optimize: str = "size"
    formulas: Mapping[str, str] = field(default_factory=dict)

    def abstaining(self, model: Model) -> Model:
        """Return the model with its treatment of missing values and of ties."""
        if model.encoding.missing != self.missing:
            model = replace(model, encoding=replace(model.encoding, missing=self.missing))
        return replace(model, min_margin=int(self.ties == "reject" and model.has_scores))

    def complete(self, model: Model) -> Model:
        """Return the model with its formulas, its familiar ranges, its window and its kind of header."""
        model = with_formulas(model, self.formulas)
        watched = self._watched_features(model, self.window) if self.window else model.used_columns
        known = [(at, *self.ranges[at]) for at in watched if at in self.ranges]
        familiar = None
        if known:
            columns, low, high = zip(*known, strict=True)
            familiar = Familiar(columns, low, high, is_fault=bool(self.window))
        if not (familiar or self.window or self.optimize != model.optimize):
            return model
        return replace(model, familiar=familiar, window=self.window, optimize=self.optimize)

    def _watched_features(self, model: Model, window: Window) -> list[int]:
        """Features are watched wherever they are worked out, and each channel that is read has one guard."""
        measured = set(window.columns_beside(model.used_columns))
        guards = [column for column, ends in self.ranges.items() if isinstance(ends, Guard)]
        # A guard that is worked out anyway costs the least.
        guard_of = one_for_each_channel(window, sorted(guards, key=lambda column: column not in measured))
        read = {part.channel for part in window.parts_giving(model.used_columns)}
        chosen = {column for channel, column in guard_of.items() if channel in read}
        return sorted(measured.difference(guards) | chosen)

    def forms(self, model: Model) -> list[Model]:
        """Return the costliest forms that the model may take, whatever its threshold or its offsets turn out to be."""
        model = self.complete(self.abstaining(model))
        forms = [replace(model, min_margin=least) for least in {model.min_margin, 2, MAX_SUM} if self.has_threshold]
        if self.has_offsets and model.has_scores:
            reach = min(2 * model.bound, MAX_SUM - model.bound)
            # Offsets that are large and follow no pattern take the most room in C.
            uneven = [-reach + c * c if c % 2 else reach - c for c in range(len(model.classes))]
            forms.append(replace(model, offsets=tuple(np.clip(uneven, -reach, reach).tolist())))
        return forms or [model]
