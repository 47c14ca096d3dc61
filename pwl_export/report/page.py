"""The self-contained `report.html`."""

import base64
from collections.abc import Mapping

from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.conditions import CHANGES
from pwl_export.evaluation.events import EventAssessment
from pwl_export.export.c.identifiers import example_row
from pwl_export.export.onnx.features import MATRIX, input_names
from pwl_export.export.templating import render
from pwl_export.model import Model
from pwl_export.report.accuracy import accuracy_lines
from pwl_export.report.curves import ranking_figure
from pwl_export.report.document import as_text
from pwl_export.report.figures import drawn
from pwl_export.report.picture import shows_points
from pwl_export.report.summary import facts, one_line, source_line, trigger_line, window_line
from pwl_export.report.words import describe, is_short
from pwl_export.verify import Report


def page(
    model: Model,
    name: str,
    data: str,
    files: Mapping[str, str],
    found: Assessment | EventAssessment | None,
    checks: Report,
    pictures: list[bytes],
    decision: str | None = None,
    table: str = "data",
) -> str:
    """`data` names the training file, and `files` the exports by their target."""
    lines = as_text(list(describe(model))[2:]) if is_short(model) else None
    curves = None
    if isinstance(found, Assessment) and found.rankings and not model.window:
        curves = base64.b64encode(drawn(lambda: ranking_figure(found), "svg")).decode()
    return render(
        "report/recordings.html.j2" if model.window else "report/rows.html.j2",
        model=model,
        name=name,
        data=data,
        files=files,
        table=table,
        facts=facts(model),
        summary=one_line(model),
        source=source_line(model) if model.origin or model.agreement is not None else None,
        found=found,
        accuracy=accuracy_lines(found) | ({"Decision": decision} if decision else {}),
        checks=checks,
        pictures=[base64.b64encode(svg).decode() for svg in pictures],
        shows_points=shows_points(model),
        window=window_line(model) if model.window else None,
        trigger=trigger_line(model) if model.trigger else None,
        changes=CHANGES,
        curves=curves,
        rules=lines,
        c_row=example_row(model, name.upper()),
        onnx_inputs=_onnx_inputs(model),
    )


def _onnx_inputs(model: Model) -> dict[str, str]:
    """Python for each input's value, for a typical row."""
    if window := model.window:
        return {repr(MATRIX): f"np.zeros((1, {window.length}, {len(window.channels)}), np.float32)"}
    values = [column.typical(model.encoding.limit) for column in model.encoding.columns]
    digits = 7 if model.input_type == "float32" else 15
    for position, value in enumerate(values):
        if isinstance(value, float):
            values[position] = float(f"{value:.{digits}g}") if position in model.used_columns else 0.0
    by_column = dict(zip(model.features, values, strict=True))
    rows = {name: [by_column[column]] for column, name in input_names(model).items()} or {MATRIX: values}
    return {
        repr(name): f"np.array([{row!r}], {'object' if isinstance(row[0], str) else f'np.{model.input_type}'})"
        for name, row in rows.items()
    }
