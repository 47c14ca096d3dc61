"""The self-contained `report.html`."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.breakdown import breakdown_of
from pwl_export.evaluation.conditions import CHANGES
from pwl_export.evaluation.events import EventAssessment
from pwl_export.export.c.identifiers import example_row
from pwl_export.export.onnx.features import MATRIX, input_names
from pwl_export.export.templating import render
from pwl_export.model import Model
from pwl_export.model.baseline import typical_value
from pwl_export.report.curves import ranking_figure
from pwl_export.report.document import as_text
from pwl_export.report.figures import drawn
from pwl_export.report.picture import shows_points
from pwl_export.report.review import Review
from pwl_export.report.summary import facts, one_line, source_line, trigger_line, window_line
from pwl_export.report.tables import class_table, segment_table, threshold_table
from pwl_export.report.words import describe, is_short
from pwl_export.verify import Report


@dataclass(frozen=True)
class Setting:
    """How a build was asked for."""

    name: str
    data: str  # the title of the training data
    command: str
    table: str  # that the SQL reads
    dialect: str | None
    is_for_database: bool


@dataclass(frozen=True)
class Results:
    """What a build found out about its model."""

    found: Assessment | EventAssessment | None
    lines: dict[str, str]  # of the summary, about those figures
    pictures: list[bytes]
    review: Review | None = None
    leak: str | None = None
    is_trained: bool = True


def page(
    model: Model,
    setting: Setting,
    results: Results,
    files: Mapping[str, str],
    checks: Report,
    notes: Callable[[], list[str]],
) -> str:
    """`files` names the exports by their target. The `notes` are asked for last, since drawing may add one."""
    name, found = setting.name, results.found
    lines = as_text(list(describe(model))[2:]) if is_short(model) else None
    context = figure_context(found) | (results.review.context(model) if results.review else {})
    breakdown = breakdown_of(found)
    return render(
        "report/recordings.html.j2" if model.window else "report/rows.html.j2",
        model=model,
        name=name,
        data=setting.data,
        setting=setting,
        results=results,
        files=files,
        facts=facts(model),
        summary=one_line(model),
        source=source_line(model) if model.origin or model.agreement is not None else None,
        found=found,
        accuracy=results.lines,
        segments=breakdown and segment_table(breakdown),
        checks=checks,
        pictures=[base64.b64encode(svg).decode() for svg in results.pictures],
        shows_points=shows_points(model),
        window=window_line(model) if model.window else None,
        trigger=trigger_line(model) if model.trigger else None,
        changes=CHANGES,
        rules=lines,
        c_row=example_row(model, name.upper()),
        onnx_inputs=_onnx_inputs(model),
        notes=notes(),
        **context,
    )


def figure_context(found: Assessment | EventAssessment | None) -> dict[str, Any]:
    """Return the tables and the curves that `accuracy.html.j2` and `ranking.html.j2` show."""
    context: dict[str, Any] = dict.fromkeys(("by_class", "thresholds", "curves"))
    if isinstance(found, Assessment):
        context["by_class"] = class_table(found)
        if found.rankings and not found.timeline:
            context["curves"] = base64.b64encode(drawn(lambda: ranking_figure(found), "svg")).decode()
            context["thresholds"] = threshold_table(found) if found.is_about_one else None
    return context


def _onnx_inputs(model: Model) -> dict[str, str]:
    """Python for each input's value, for a typical row."""
    if window := model.window:
        return {repr(MATRIX): f"np.zeros((1, {window.length}, {len(window.channels)}), np.float32)"}
    values = [typical_value(model, at) for at in range(len(model.features))]
    digits = 7 if model.input_type == "float32" else 15
    for position, value in enumerate(values):
        if isinstance(value, float):
            values[position] = float(f"{value:.{digits}g}") if position in model.used_inputs else 0.0
    by_column = dict(zip(model.features, values, strict=True))
    rows = {name: [by_column[column]] for column, name in input_names(model).items()} or {MATRIX: values}
    return {
        repr(name): f"np.array([{row!r}], {'object' if isinstance(row[0], str) else f'np.{model.input_type}'})"
        for name, row in rows.items()
    }
