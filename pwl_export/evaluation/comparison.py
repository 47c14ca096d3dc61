"""A model beside an older one, on the same rows."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.intervals import Z, effective_rows
from pwl_export.model.limits import Array


class Gain(NamedTuple):
    """By how much the newer model's figure is higher, and how far its 95% interval reaches on either side."""

    points: float
    reach: float


@dataclass(frozen=True)
class Comparison:
    """The answers are text, with None for no class. They are empty if the two models cut different windows."""

    title: str  # of the older model
    older: Assessment | EventAssessment | None
    older_answers: Array
    answers: Array

    @property
    def changed(self) -> Array:
        """The positions of the rows whose class changed."""
        return np.flatnonzero(self.older_answers != self.answers)

    @property
    def moves(self) -> list[tuple[str | None, str | None, int]]:
        """Each change from an older answer to a newer one, with its number of rows. The commonest is first."""
        pairs = Counter(zip(self.older_answers[self.changed], self.answers[self.changed], strict=True))
        return [(before, after, count) for (before, after), count in pairs.most_common()]

    def gains(self, newer: Assessment | EventAssessment | None) -> dict[str, Gain]:
        """Compare the two models row by row, which is far surer than setting their intervals side by side."""
        older = self.older
        if not (isinstance(older, Assessment) and isinstance(newer, Assessment) and len(self.answers)):
            return {}
        gains = {"accuracy": _gain(newer.is_right.astype(float) - older.is_right, newer.groups)}
        is_scored = all(one.rankings and len(one.rankings[0].truth) == one.rows for one in (older, newer))
        if is_scored:
            gains["auc"] = _gain(newer.auc_parts - older.auc_parts, newer.groups)
        return gains


def _gain(differences: Array, groups: Array | None) -> Gain:
    return Gain(float(differences.mean()), float(Z * differences.std() / np.sqrt(effective_rows(differences, groups))))
