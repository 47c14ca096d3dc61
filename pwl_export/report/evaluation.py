"""What `evaluate` found, for the terminal, as plain values and as a page."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.breakdown import Breakdown
from pwl_export.evaluation.comparison import Comparison
from pwl_export.evaluation.drift import Drift, Shift
from pwl_export.evaluation.events import EventAssessment
from pwl_export.export.templating import render
from pwl_export.model import Model
from pwl_export.model.baseline import LARGE_PSI
from pwl_export.model.frame import counted, listing, spare_name
from pwl_export.model.limits import Array
from pwl_export.report.accuracy import accuracy_figures, accuracy_lines, for_terminal, headline
from pwl_export.report.document import Table, as_text, named
from pwl_export.report.summary import flagging, one_line
from pwl_export.report.tables import drift_table, segment_figures, segment_table

_MOST_SHIFTS, _MOST_MOVES = 10, 6  # in the terminal
_MOST_CHANGED = 200  # in the report


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` found. Printing it gives what the command prints, and `as_dict` what it prints with --json.

    The `assessment` is None without labels, and the `drift` is None for a model that holds no counts of its training.
    """

    model: Model
    title: str
    answers: Array  # as text, with None for no class
    assessment: Assessment | EventAssessment | None
    drift: Drift | None
    breakdown: Breakdown | None = None
    comparison: Comparison | None = None
    places: dict[str, Array] = field(default_factory=dict)  # the columns by which a user finds each row
    findings: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return len(self.answers)

    @property
    def unit(self) -> str:
        return "windows" if self.model.window else "rows"

    @property
    def drifted(self) -> list[Shift]:
        """The large shifts. Events are trained on with less background than a stream has, so theirs are no finding."""
        return self.drift.large if self.drift and not self.model.trigger else []

    def as_dict(self) -> dict[str, Any]:
        figures = accuracy_figures(self.assessment) if self.assessment else {"split": "there are no labels"}
        figures |= {"rows": self.rows, "answers": self._shares_given()}
        if self.drift:
            figures["drift"] = self.drift.as_dict()
        figures |= segment_figures(self.breakdown)
        if comparison := self.comparison:
            against = accuracy_figures(comparison.older) if comparison.older else {}
            against["gains"] = {name: gain._asdict() for name, gain in comparison.gains(self.assessment).items()}
            if len(comparison.answers):
                changed = self._changed_table(len(comparison.changed), spelt=False)
                against["changed"] = len(changed.rows)
                against["changed_rows"] = [dict(zip(changed.header, line, strict=True)) for line in changed.rows]
            figures["against"] = against
        return figures | {"findings": list(self.findings), "fingerprint": self.model.fingerprint}

    def as_html(self) -> str:
        from pwl_export.report.page import figure_context  # it loads matplotlib, which the figures alone do not need

        has_rows = self.comparison and len(self.comparison.answers)
        return render(
            "report/evaluation.html.j2",
            evaluation=self,
            model=self.model,
            data=self.title,
            summary=one_line(self.model),
            found=self.assessment,
            accuracy=self._accuracy_lines(),
            segments=self.breakdown and segment_table(self.breakdown, self.unit),
            drift=self.drift and drift_table(self.drift),
            drift_lines=self._drift_lines(),
            comparison_lines=self._comparison_lines(),
            changed=self._changed_table(_MOST_CHANGED, spelt=True) if has_rows else None,
            **figure_context(self.assessment),
        )

    def __repr__(self) -> str:
        lines = {"Model": f"{one_line(self.model)}, with the fingerprint {self.model.fingerprint}"}
        lines["Scored"] = f"{counted(self.rows, self.unit[:-1])} of {self.title}"
        if not self.assessment:
            lines["Scored"] += ". With no labels, there is no accuracy to give"
        tables = [segment_table(self.breakdown, self.unit)] if self.breakdown else []
        if self.drift:
            header, shifts = drift_table(self.drift)
            tables.append(Table(header, shifts[:_MOST_SHIFTS]))
        lines |= self._accuracy_lines() | self._comparison_lines() | self._drift_lines()
        return f"{for_terminal(lines)}\n\n{as_text(tables)}".rstrip()

    def _shares_given(self) -> dict[str, float]:
        return {str(label): float(np.mean(self.answers == str(label))) for label in self.model.classes}

    def _accuracy_lines(self) -> dict[str, str]:
        found = self.assessment
        lines = accuracy_lines(found) if found else {}
        if isinstance(found, Assessment) and found.positive is not None:
            lines["Decision"] = f"{_rule(found, found.positive)}. {flagging(found, found.positive)}"
        return lines

    def _drift_lines(self) -> dict[str, str]:
        if not self.drift:
            return {}
        model = self.model
        assert model.baseline
        trained = np.divide(model.baseline.answers, sum(model.baseline.answers))
        shares = list(self._shares_given().values())
        shown = int(np.abs(trained[:-1] - shares).argmax()) if model.focus is None else model.focus
        answers = f"{named(model.classes[shown])} for {shares[shown]:.1%} of the {self.unit}"
        largest = self.drift.shifts[0]
        drift = f"The largest population stability index (PSI) is {largest.psi:.2f}, in {largest.name!r}"
        if self.drifted:
            drift = f"large in {listing([shift.name for shift in self.drifted], _MOST_SHIFTS)}. {drift}"
        elif not model.trigger:
            drift = f"none is large{', for so few rows' if largest.psi > LARGE_PSI else ''}. {drift}"
        return {"Answers": f"{answers}, against {trained[shown]:.1%} {self.drift.answers.earlier}", "Drift": drift}

    def _comparison_lines(self) -> dict[str, str]:
        comparison = self.comparison
        if not comparison:
            return {}
        lines = {}
        if comparison.older:
            lines["Against"] = f"{comparison.title} has {headline(comparison.older)} on the same {self.unit}"
        older = comparison.older
        if isinstance(older, Assessment) and older.label in older.recalls and older.label in older.precisions:
            recall, precision = older.recalls[older.label], older.precisions[older.label]
            lines["Against"] += f", with precision {precision:.1%} and recall {recall:.1%} for {named(older.label)}"
        gains = []
        for name, gain in comparison.gains(self.assessment).items():
            figure = "AUC" if name == "auc" else name
            gains.append(f"{100 * gain.points:+.1f} points of {figure}, give or take {100 * gain.reach:.1f}")
        if gains:
            lines["Gain"] = f"this model has {'; and '.join(gains)}"
        if len(comparison.answers):
            moves = [f"{count:,} from {_class(old)} to {_class(new)}" for old, new, count in comparison.moves]
            count = len(comparison.changed)
            lines["Differs"] = (
                f"{count:,} of the {self.unit} ({count / self.rows:.1%}) get another class than from {comparison.title}"
            )
            if moves:
                lines["Differs"] += f": {', '.join(moves[:_MOST_MOVES])}{', and so on' if moves[_MOST_MOVES:] else ''}"
        return lines

    def _changed_table(self, most: int, spelt: bool) -> Table:
        """List the rows whose class changed. If they are `spelt`, every cell is text."""
        assert self.comparison
        rows = self.comparison.changed[:most]
        columns = {name: values[rows] for name, values in self.places.items()}
        columns[spare_name("older class", columns)] = self.comparison.older_answers[rows]
        columns[spare_name("class", columns)] = self.answers[rows]
        lines = list(map(list, zip(*(values.tolist() for values in columns.values()), strict=True)))
        if spelt:
            lines = [["" if cell is None else str(cell) for cell in line] for line in lines]
        return Table(list(columns), lines)


def drift_finding(shift: Shift) -> str:
    return (
        f"{shift.name!r} has drifted, with a PSI of {shift.psi:.2f}: its bin {shift.bin!r} holds {shift.share:.1%} "
        f"of the rows, against {shift.earlier_share:.1%} {shift.earlier}"
    )


def _rule(found: Assessment, label: str) -> str:
    """Give the threshold as these rows show it, since the model holds only what it adds to the scores."""
    probabilities = found.predictions.probabilities.get(label)
    is_flagged = found.predictions.answers == label
    if probabilities is None or not is_flagged.any() or len(found.classes) > 2:
        return f"{named(label)}, by the model's own rule"
    return f"{named(label)}, among these rows from a probability of {probabilities[is_flagged].min():.3g} up"


def _class(label: str | None) -> str:
    return "no class" if label is None else named(label)
