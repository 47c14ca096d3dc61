"""What a report on a model of rows tells a reviewer beside its figures: the data, the target and the columns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pwl_export.evaluation.importance import importances
from pwl_export.evaluation.segments import span_of
from pwl_export.model import Forest, Frame, Model
from pwl_export.model.frame import Key, counted
from pwl_export.model.limits import Array
from pwl_export.report.document import Paragraph, Table, named
from pwl_export.report.summary import formula_lines
from pwl_export.report.tables import importance_table, scorecard_table
from pwl_export.report.words.forest import ForestWords

NOT_AN_INPUT = "it is no input of the model"

_MOST_CLASSES = 12
_MOST_COUNTED = 200_000  # rows, in a scorecard's table


@dataclass(frozen=True)
class Review:
    """The rows that a model was trained or imported with. Their labels are text."""

    rows: Frame
    labels: Array | None
    label: str  # the name of its column
    times: Key | None
    left_out: dict[str, str] = field(default_factory=dict)
    tested: tuple[Frame, Array] | None = None

    def context(self, model: Model) -> dict[str, Any]:
        """Return what the template shows."""
        counted_rows = slice(None, None, 1 + (len(self.rows) - 1) // _MOST_COUNTED)
        numbers = _numbers(model, self.rows.take(counted_rows))
        labels = None if self.labels is None else self.labels[counted_rows]
        judged = (_numbers(model, self.tested[0]), self.tested[1]) if self.tested else (numbers, labels)
        read = {model.encoding.names[at] for at in (*model.used_inputs, *model.used_columns)}
        unread = {name: "the model does not read it" for name in model.encoding.names if name not in read}
        return {
            "about": self._about(model),
            "importance": importance_table(importances(model, *judged)),
            "is_tested": bool(self.tested),
            "left_out": Table(["column", "why"], list(map(list, (unread | self.left_out).items()))),
            "scorecard": scorecard_table(model, numbers, labels),
            "adding_up": _adding_up(model),
            "scorecard_rows": len(numbers),
        }

    def _about(self, model: Model) -> dict[str, str]:
        about = {"Rows": f"{len(self.rows):,}, with {counted(len(model.features), 'column')} to learn from"}
        if self.times:
            about["Period"] = f"{span_of(self.times)}, by the column {self.times.name!r}"
        if model.used_formulas:
            about["Derived"] = "; ".join(formula_lines(model))
        target = f"the column {self.label!r}" if self.label else "labels that have no name"
        if self.labels is None:
            target = "no labels were given"
        if model.positive is not None:
            target += f"; the class that is looked for is {named(model.positive)}"
        about["Target"] = target
        if self.labels is not None:
            labels, counts = np.unique(self.labels, return_counts=True)
            shown = np.argsort(-counts, kind="stable")[:_MOST_CLASSES]
            shares = [
                f"{named(labels[at])} in {counted(counts[at], 'row')} ({counts[at] / counts.sum():.1%})" for at in shown
            ]
            more = f", and {len(labels) - len(shown):,} rarer ones" if len(labels) > len(shown) else ""
            about["Classes"] = ", ".join(shares) + more
        return about


def _adding_up(model: Model) -> str:
    """Return the sentences of `explain` on where a scorecard's points start, and which total gives which class."""
    if not isinstance(model.rule, Forest):
        return ""
    return next(block.text for block in ForestWords(model).describe() if isinstance(block, Paragraph))


def _numbers(model: Model, rows: Frame) -> Array:
    return np.vstack(list(model.chunks(rows))).astype(np.float64)
