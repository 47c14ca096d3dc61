"""The tables of figures that the terminal and the reports share."""

from typing import Any

import numpy as np

from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.breakdown import Breakdown, Segment
from pwl_export.evaluation.drift import Drift
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.importance import Importance, in_chunks
from pwl_export.model import Forest, Model
from pwl_export.model.limits import Array
from pwl_export.report.accuracy import accuracy_figures
from pwl_export.report.cells import point_groups
from pwl_export.report.document import Table, named

_FLAGGED_SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def segment_table(breakdown: Breakdown, unit: str = "rows") -> Table:
    """Return a line for each segment. A column that no segment has a figure for is left out."""
    is_partly_labelled = any(
        isinstance(one.found, Assessment) and one.found.rows < one.rows for one in breakdown.segments
    )
    lines = []
    for segment in breakdown.segments:
        line = {breakdown.column + " ": segment.name, unit: f"{segment.rows:,}"}  # the space sets the title apart
        if is_partly_labelled and isinstance(segment.found, Assessment):
            line["labelled"] = f"{segment.found.rows:,}"
        lines.append(line | _cells(segment, breakdown))
    header = list(dict.fromkeys(title for line in sorted(lines, key=len, reverse=True) for title in line))
    return Table([title.strip() for title in header], [[line.get(title, "") for title in header] for line in lines])


def _cells(segment: Segment, breakdown: Breakdown) -> dict[str, str]:
    found, label = segment.found, breakdown.label
    cells = {}
    if isinstance(found, Assessment) and label is not None:
        cells[f"truly {named(label)}"] = f"{found.share_of(label):.1%}"
    if segment.flagged is not None:
        cells[f"given {named(label)}"] = f"{segment.flagged:.1%}"
    if isinstance(found, EventAssessment):
        cells["F1"] = f"{found.accuracy:.1%}"
        cells |= {"hits": f"{found.hits:,}", "misses": f"{found.misses:,}", "false alarms": f"{found.false_alarms:,}"}
    elif found:
        cells["accuracy"] = f"{found.accuracy:.1%}"
        if found.rankings:
            cells["AUC"] = f"{found.auc:.1%}"
        for title, shares in (("recall", found.recalls), ("precision", found.precisions)):
            if label in shares:
                cells[title] = f"{shares[label]:.1%}"
    if segment.drift:
        # A segment is bound to differ in the column that makes it.
        largest = next(
            shift for shift in segment.drift.shifts if shift.name != breakdown.column or shift is segment.drift.answers
        )
        cells["largest PSI"] = f"{largest.psi:.2f} in {named(largest.name)}"
    return cells


def segment_figures(breakdown: Breakdown | None) -> dict[str, Any]:
    """Return the same as plain values."""
    if breakdown is None:
        return {}
    segments = []
    for segment in breakdown.segments:
        figures: dict[str, Any] = {"name": segment.name, "rows": segment.rows}
        if segment.found:
            figures |= accuracy_figures(segment.found)
            del figures["split"]
        if isinstance(segment.found, Assessment):
            figures["labelled"] = segment.found.rows
        if segment.flagged is not None:
            figures["flagged"] = segment.flagged
        if segment.drift:
            figures["drift"] = segment.drift.as_dict()
        segments.append(figures)
    return {"by": breakdown.column, "segments": segments}


def class_table(found: Assessment) -> Table:
    def cell(shares: dict[str, float], interval_of: Any, label: str) -> str:
        return "{:.1%} ({:.1%} to {:.1%})".format(shares[label], *interval_of(label)) if label in shares else ""

    lines = []
    for label, counts in zip(found.classes, found.confusion, strict=True):
        recall = cell(found.recalls, found.recall_interval, label)
        precision = cell(found.precisions, found.precision_interval, label)
        lines.append([label, f"{counts.sum():,}", recall, precision])
    return Table(["class", found.unit, "recall (95% interval)", "precision (95% interval)"], lines)


def threshold_table(found: Assessment) -> Table:
    """Return what round thresholds on the probability of one class would give, from the strictest down."""
    ranking = found.focus
    quantiles = np.quantile(ranking.probabilities, 1 - np.array(_FLAGGED_SHARES))
    thresholds = {float(f"{quantile:.2g}") for quantile in quantiles} | {0.5}
    lines = {}
    for threshold in sorted(thresholds - {0, 1}, reverse=True):
        hits = ranking.truth[ranking.probabilities >= threshold]
        if len(hits) and len(hits) not in lines:
            shares = (len(hits) / len(ranking.truth), hits.sum() / ranking.truth.sum(), hits.mean())
            lines[len(hits)] = [f"{threshold:g}", f"{len(hits):,}", *(f"{share:.1%}" for share in shares)]
    label = ranking.label
    if label in found.precisions:
        count = int((found.predictions.answers == label).sum())
        reached = (found.share_given(label), found.recalls[label], found.precisions[label])
        lines[count] = ["the model's decision", f"{count:,}", *(f"{share:.1%}" for share in reached)]
    header = ["threshold", "rows flagged", "share of the rows", "recall", "precision"]
    return Table(header, [lines[count] for count in sorted(lines)])


def importance_table(importances: list[Importance]) -> Table:
    columns = {
        "column": [one.name for one in importances],
        "change in probability": ["" if one.moved is None else f"{100 * one.moved:.1f}" for one in importances],
        "AUC lost": ["" if one.auc_lost is None else f"{max(0, 100 * one.auc_lost):.1f}" for one in importances],
        "rows that change class": [f"{one.changed:.1%}" for one in importances],
    }
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    return Table(list(filled), list(map(list, zip(*filled.values(), strict=True))))


def scorecard_table(model: Model, numbers: Array, labels: Array | None) -> Table | None:
    """Return each range of a scorecard with its points, its rows, and how many of those are of the class."""
    rule = model.rule
    if not isinstance(rule, Forest) or not rule.tables:
        return None
    owners = sorted({table.owner for table in rule.tables})
    classes = [str(model.classes[owner]) for owner in owners]
    rated = classes if model.focus is None else [str(model.classes[model.focus])]
    are_of_class = {} if labels is None else {label: labels == label for label in rated}
    codes = np.hstack([model.rule_inputs(chunk) for chunk in in_chunks(model, numbers)])
    lines = []
    for feature, groups in point_groups(model, rule, owners).items():
        title = model.encoding.readings[feature].name
        for group in groups:
            rows = np.flatnonzero(np.isin(codes[feature], group.codes))
            rates = [f"{is_own[rows].mean():.1%}" if len(rows) else "" for is_own in are_of_class.values()]
            points = [f"{points:+}" for points in group.points]
            lines.append([title, ", ".join(group.members), *points, f"{len(rows):,}", *rates])
            title = ""
    header = ["column", "value", *(f"points for {named(label)}" for label in classes), "rows"]
    return Table([*header, *(f"rate of {named(label)}" for label in are_of_class)], lines)


def drift_table(drift: Drift) -> Table:
    lines = []
    for shift in drift.shifts:
        grown = [shift.bin, f"{shift.earlier_share:.1%}", f"{shift.share:.1%}"] if shift.psi >= 0.0005 else [""] * 3
        lines.append([shift.name, f"{shift.psi:.3f}", *grown])
    return Table(["column", "PSI", "the bin that grew most", "its share before", "now"], lines)
