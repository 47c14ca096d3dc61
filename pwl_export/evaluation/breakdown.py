"""A model's figures in each period or other segment of the rows."""

from typing import NamedTuple

from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.drift import Drift
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.segments import segments_of


class Segment(NamedTuple):
    """Each part is None where the segment lacks what it needs, such as labels."""

    name: str
    rows: int
    flagged: float | None  # the share of the rows that get the class which the figures are about
    found: Assessment | EventAssessment | None
    drift: Drift | None = None


class Breakdown(NamedTuple):
    column: str
    label: str | None  # the class that the figures are about
    segments: list[Segment]


def breakdown_of(found: Assessment | EventAssessment | None) -> Breakdown | None:
    """Return the figures by the assessment's own column, if it has one."""
    if not (isinstance(found, Assessment) and found.by):
        return None
    segments = []
    for name, rows in segments_of(found.by).items():
        own = found.take(rows)
        segments.append(Segment(name, own.rows, None if found.label is None else own.share_given(found.label), own))
    return Breakdown(found.by.name, found.label, segments)
