"""Comparing one entry point's answers with Python's."""

import numpy as np

from pwl_export.errors import ExportFailed
from pwl_export.export.c.self_test import checksum, state_rows
from pwl_export.model import NO_CLASS, Answers, Model
from pwl_export.model.limits import Array
from pwl_export.model.reasons import reasons_and_points
from pwl_export.model.window import Windows
from pwl_export.model.window.trigger import WAIT
from pwl_export.verify.report import Disagreement
from pwl_export.verify.runs import Run


def compare(model: Model, run: Run) -> tuple[Array, list[Disagreement]]:
    """Which of the run's rows differ from Python, and one in full: of another class, if any is."""
    chunks = list(model.chunks(run.rows))
    own = _python_run(model, run, chunks)
    if any(np.shape(mine) != np.shape(theirs) for mine, theirs in zip(own.answers, run.answers, strict=True)):
        raise ExportFailed(f"{run.entry} does not give one answer for each row and class of this model")
    differs = run.classes != own.classes
    # A row rejected for a missing value has no scores worth the name.
    scored = model.encoding.missing == "fill" or ~np.concatenate(list(map(model.has_missing, chunks)))
    for mine, theirs in zip(own.answers[1:], run.answers[1:], strict=True):
        is_close = np.abs(mine - theirs) <= run.tolerance
        is_close |= np.isnan(mine) & (np.nan_to_num(theirs) == 0)  # a target gives NaN or 0 for no probability
        differs |= ~is_close.reshape(len(mine), -1).all(axis=1) & scored
    first = np.r_[np.flatnonzero(run.classes != own.classes), np.flatnonzero(differs)][:1]
    return differs, [
        Disagreement(run.entry, _cells(run, at), _answer(model, own, at), _answer(model, run, at)) for at in first
    ]


def _python_run(model: Model, run: Run, chunks: list[Array]) -> Run:
    """Python's answers, of the kinds that the run has."""
    found = Answers.concatenate(model.decide(chunk, run.margins is not None) for chunk in chunks)
    scores = np.empty((len(found.winner), 0)) if found.scores is None else np.asarray(found.scores, np.int64).T
    if model.window and isinstance(run.rows, Windows) and run.checksums is not None:
        sums = checksum(np.nan_to_num(np.c_[state_rows(model, np.vstack(chunks)), scores]))
        return Run("Python", run.rows, model.window.streamed(found.winner, run.rows.owners), checksums=sums)
    own = Run(
        "Python",
        run.rows,
        found.winner,
        None if run.scores is None else scores,
        None if run.margins is None else found.margin,
        None if run.probabilities is None else np.vstack(list(map(model.probabilities, chunks))),
    )
    if run.reasons is not None:
        parts = [reasons_and_points(model, chunk, run.reasons.shape[1]) for chunk in chunks]
        own.reasons = np.vstack([positions for positions, _ in parts])
        own.points = None if run.points is None else np.vstack([points for _, points in parts])
    return own


def _answer(model: Model, run: Run, row: int) -> str:
    names = {NO_CLASS: "no class", WAIT: "no event"} | {at: repr(label) for at, label in enumerate(model.classes)}
    numbers = [str(values[row].tolist()) for values in run.answers[1:]]
    return names.get(run.classes[row], "an unknown class") + (f" with {' and '.join(numbers)}" if numbers else "")


def _cells(run: Run, row: int) -> dict[str, str | None]:
    if isinstance(rows := run.rows, Windows):
        owner = rows.owners[row]
        return {"recording": str(owner + 1), "start": str(rows.starts[row] - rows.recordings.edges[owner])}
    values = {name: rows[name][row : row + 1].tolist()[0] for name in rows.columns}
    return {name: None if value is None else repr(value) for name, value in values.items()}
