"""Comparing each target's answers with Python's."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.export.c import to_c
from pwl_export.export.sql import read_options
from pwl_export.model import Frame, Model, as_model
from pwl_export.model.encoding import holds_text
from pwl_export.model.frame import as_numbers, as_text, listing
from pwl_export.model.limits import Array
from pwl_export.verify.probes import probe_rows
from pwl_export.verify.report import FAILED, NOT_RUN, PASSED, Disagreement, Report, Result
from pwl_export.verify.runs import ExportFailed, Run, Unavailable
from pwl_export.verify.targets import DEFAULT_TARGETS, TARGETS, default_export

_EXAMPLES = 3


def verify_exports(
    model: Model,
    X: Any = None,
    *,
    on: str | Sequence[str] | None = None,
    file: str | os.PathLike[str] | None = None,
    optimize: str | None = None,
) -> Report:
    """Run the model's exports on the rows of X and on probe rows, and compare with Python.

    `on` names the targets. `file` is an export made earlier, to check in place of a fresh one. `optimize`
    is as for `to_c`.
    """
    model = as_model(model)
    targets = [name.strip() for name in on.split(",")] if isinstance(on, str) else list(on or ())
    unknown = [name for name in targets if name not in TARGETS]
    require(not unknown, f"there is no target {listing(unknown)}; choose from {', '.join(TARGETS)}")
    if file is None:
        header = to_c(model, optimize=optimize).encode() if optimize else None
        fresh = {name: header if TARGETS[name].takes == "c" else None for name in targets or DEFAULT_TARGETS}
        return verify_contents(model, X, fresh)
    require(not optimize, "--optimize shapes a fresh export, so it cannot go with --file")
    content = Path(file).read_bytes()
    kind = _kind(Path(file), content)
    require(kind or targets, f"{file} does not say which engine it is for; name one with --on")
    misfits = [name for name in targets if kind and TARGETS[name].takes != kind]
    require(not misfits, f"{file} is an export for {kind}, which cannot run on {listing(misfits)}")
    return verify_contents(model, X, dict.fromkeys(targets or [str(kind)], content))


def verify_contents(model: Model, X: Any, exports: Mapping[str, bytes | None]) -> Report:
    """Check, on each target, the given export or else a fresh one."""
    probes = probe_rows(model)
    rows = probes if X is None else Frame.concatenate([typed_rows(model, X), probes])
    return Report([_check(model, target, export, rows, len(probes)) for target, export in exports.items()])


def typed_rows(model: Model, X: Any) -> Frame:
    frame = model.encoding.frame(X, model.used_columns)
    return Frame(
        {
            column.name: as_text(frame[column.name])
            if holds_text(column)
            else as_numbers(frame[column.name], column.name)
            for column in model.encoding.columns
        }
    )


def _kind(path: Path, content: bytes) -> str | None:
    if path.suffix.lower() in (".h", ".hpp", ".onnx"):
        return "onnx" if path.suffix.lower() == ".onnx" else "c"
    dialect = (read_options(content.decode(errors="replace")) or {}).get("dialect")
    return dialect if isinstance(dialect, str) and dialect in TARGETS else None


def _check(model: Model, name: str, export: bytes | None, rows: Frame, probes: int) -> Result:
    target = TARGETS[name]
    is_own = export is None or model.fingerprint.encode() in export
    foreign = "" if is_own else "; the file lacks this model's fingerprint, so it may be from another model"
    try:
        outcome = target.run(model, default_export(model, target.takes) if export is None else export, rows)
        wrong, examples = np.zeros(len(rows), dtype=bool), []
        for run in outcome.runs:
            differs, found = compare(model, run)
            wrong |= differs
            examples += found
    except (Unavailable, InputError) as error:  # the latter when the model passes the engine's limits
        return Result(name, NOT_RUN, str(error))
    except ExportFailed as error:
        return Result(name, FAILED, " ".join(str(error).split())[:500] + foreign)
    status, detail = (FAILED, outcome.engine + foreign) if wrong.any() else (PASSED, outcome.engine)
    counts = len(rows) - probes, probes, int(wrong.sum())
    return Result(name, status, detail, *counts, examples[:_EXAMPLES], outcome.costs)


def compare(model: Model, run: Run) -> tuple[Array, list[Disagreement]]:
    """Which of the run's rows differ from Python in class or scores, and the first of them in full."""
    classes = model.predict_index(run.rows)
    scores = None if run.scores is None else model.scores(run.rows)
    if run.classes.shape != classes.shape or np.shape(run.scores) != np.shape(scores):  # type: ignore[arg-type]
        raise ExportFailed(f"{run.entry} does not give one answer for each row and class of this model")
    differs = run.classes != classes
    if scores is not None:
        # A row rejected for a gap has no scores worth the name.
        scored = model.encoding.missing == "fill" or ~model.has_gaps(model.encoding.numbers(run.rows))
        differs |= np.any(run.scores != scores, axis=1) & scored

    def describe(row: int, indices: Array, scores: Array | None) -> str:
        names = {-1: "no class"} | {at: repr(label) for at, label in enumerate(model.classes)}
        name = names.get(indices[row], "an unknown class")
        return name if scores is None else f"{name} with scores {scores[row].tolist()}"

    def cells(row: int) -> dict[str, str | None]:
        values = {name: run.rows[name][row : row + 1].tolist()[0] for name in model.features}
        return {name: None if value is None else repr(value) for name, value in values.items()}

    return differs, [
        Disagreement(run.entry, cells(row), describe(row, classes, scores), describe(row, run.classes, run.scores))
        for row in np.flatnonzero(differs)[:1]
    ]
