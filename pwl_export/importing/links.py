"""How a source's scores become its probabilities and, of two classes, its answer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from pwl_export.model import Calibration
from pwl_export.model.limits import Array

_TOLERANCE, _LARGEST_RISE = 2e-4, 2.5e-4  # of a curve's straight lines, and between the points that they are fitted to


@dataclass(frozen=True)
class Link:
    """`kind` is one of a `Calibration`'s links, or None for no probabilities.

    A *lead* is the second class's score less the first's. `curve` gives that class's probability from it, and
    `is_second` says which leads get that class, where that is not simply those above 0.
    """

    kind: str | None = None
    scale: float = 1.0
    curve: Callable[[Array], Array] | None = None
    is_second: Callable[[Array], Array] | None = None

    def of_second(self, leads: Array) -> Array:
        """Return the probability of the second of two classes, from its lead over the first."""
        return self.curve(leads) if self.curve else np.asarray(expit(self.scale * leads))

    def probabilities(self, scores: Array) -> Array:
        """Return each class's probability, from a column of leads or from a column of scores for each class."""
        if scores.shape[1] == 1:
            second = self.of_second(scores[:, 0])
            return np.column_stack([1 - second, second])
        if self.kind == "softmax":
            return np.asarray(softmax(self.scale * scores, axis=1))
        parts = scores if self.kind == "shares" else expit(self.scale * scores)
        return np.asarray(parts if self.kind == "sigmoids" else parts / parts.sum(axis=1, keepdims=True))

    def frozen(self, unit: float, reach: int) -> Calibration | None:
        """For integer scores with `unit` points to one of the source's, and leads of `reach` points at most."""
        if self.curve:
            return Calibration(0, 0, 0, link="curve", curve=_knots(lambda leads: self.of_second(leads / unit), reach))
        return Calibration(float(f"{min(self.scale / unit, 1_000):.9g}"), 0, 0, link=self.kind) if self.kind else None

    def offsets(self, unit: float, reach: int) -> tuple[int, ...]:
        if not self.is_second:
            return ()
        low, high = -reach - 1, reach + 1
        while low < high:
            lead = (low + high) // 2
            low, high = (low, lead) if self.is_second(np.array([lead / unit]))[0] else (lead + 1, high)
        return (0, 1 - low) if low != 1 else ()


def _knots(probabilities: Callable[[Array], Array], reach: int) -> Array:
    """Few whole leads between which a monotone curve is as good as straight, each with its probability."""
    leads = np.array([-reach - 1.0, reach + 1.0])
    while len(steep := np.flatnonzero((np.abs(np.diff(probabilities(leads))) > _LARGEST_RISE) & (np.diff(leads) > 1))):
        leads = np.union1d(leads, (leads[steep] + leads[steep + 1]) // 2)
    values, kept = np.clip(probabilities(leads), 0, 1), [0, len(leads) - 1]
    while (errors := np.abs(np.interp(leads, leads[kept], values[kept]) - values)).max() > _TOLERANCE:
        kept = sorted([*kept, int(errors.argmax())])
    return np.column_stack([leads[kept], values[kept].round(7)])
