"""An estimate of accuracy, in words."""

import textwrap
from statistics import fmean
from typing import Any

from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.conditions import CHANGES, Robustness
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.leaks import Leak
from pwl_export.evaluation.ranking import TOP
from pwl_export.model.frame import listing
from pwl_export.report.document import named
from pwl_export.report.events import event_figures, event_lines

_MOST_CLASSES = 30
_WHOLE_WORDS: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}


def accuracy_lines(found: Assessment | EventAssessment | None) -> dict[str, str]:
    """Return each line's title and text."""
    if found is None:
        return {"Accuracy": "unknown: no rows were held out from this model; --test FILE measures it"}
    if isinstance(found, EventAssessment):
        return event_lines(found) | _class_lines(found) | _robustness_line(found.robustness)
    low, high = found.interval
    kind = "held-out" if found.is_held_out else "labelled"
    lines = {
        "Accuracy": f"{found.accuracy:.1%} on {found.rows:,} {kind} {found.unit} "
        f"({found.method}; 95% interval {low:.1%} to {high:.1%})"
    }
    if found.is_held_out is False:
        lines["Accuracy"] = (
            f"{found.accuracy:.1%} on the {found.rows:,} labelled rows {found.method} (95% interval "
            f"{low:.1%} to {high:.1%}). The source may have trained on them, so it may do worse on new rows."
        )
    if round(100 * found.optimism.accuracy, 1):
        lines["Corrected"] = (
            f"by {100 * found.optimism.accuracy:.1f} points, since those {found.unit} also chose the model; "
            "the figures by class are not"
        )
    if found.smoothed is not None:
        lines["Smoothed"] = f"{found.smoothed:.1%} of a stream's answers to those windows are right"
    if found.off_centre is not None:
        lines["Shifted"] = (
            f"{found.off_centre:.1%} on the windows that hold at least half of a clip, as a stream meets them off "
            "centre. For one answer to each clip, train with --events."
        )
    if 0 < (answered := 1 - found.unclassified) < 1:
        lines["Answered"] = (
            f"{answered:.1%} of those {found.unit}, and {found.accuracy / answered:.1%} of the answers are right"
        )
    lines["Baseline"] = f"{found.baseline:.1%} by always answering {named(found.commonest)}"
    lines |= _class_lines(found) | _robustness_line(found.robustness)
    second = _second_line(found.second) if found.second else {}
    if not found.rankings:
        return lines | second
    focus, label = found.focus, named(found.focus.label)
    whose = f"for {label}" if found.is_about_one else "on average over the classes"
    interval = "95% interval {:.1%} to {:.1%}".format(*found.auc_interval)
    lines["Ranking"] = f"AUC {found.auc:.1%} {whose} ({interval}), and log loss {found.log_loss:.3f}"
    if found.timeline:  # nobody picks the likeliest tenth of a stream
        return lines
    lines |= {
        "Lift": f"{focus.lift:.1f}: the {TOP:.0%} of rows likeliest to be {label} "
        f"hold {focus.lift * TOP:.0%} of all that are",
        "Predicted": f"probability of {label} averages {focus.probabilities.mean():.1%}, for a true share of "
        f"{focus.truth.mean():.1%}; calibration error {100 * focus.calibration_error:.1f} points",
    }
    return lines | second


def headline(found: Assessment | EventAssessment) -> str:
    """Return the one or two figures by which models are compared."""
    if isinstance(found, EventAssessment):
        return f"an F1 of {found.accuracy:.1%}"
    return f"an accuracy of {found.accuracy:.1%}" + (f" and an AUC of {found.auc:.1%}" if found.rankings else "")


def leak_finding(leak: Leak) -> str:
    """Say which columns nearly give the label away, and what is left without them."""
    names = list(leak.columns)
    gives, it, them = ("each nearly give", "each", "them") if names[1:] else ("nearly gives", "it", "it")
    least = "at least " * bool(names[1:])
    finding = (
        f"{listing(names, 5)} {gives} the label away: by itself {it} classes {least}{min(leak.columns.values()):.1%} "
        "of the rows rightly, with the classes weighed alike."
    )
    if leak.without:
        how = f"Without {them}" if leak.is_retrained else f"With {them} shuffled"
        rows = f" ({leak.without.method})" if leak.without.method else ""
        finding += f" {how}, the model has {headline(leak.without)}{rows}."
    return f"{finding} If a column is filled in only once the outcome is known, leave it out and train again."


def _second_line(second: Assessment) -> dict[str, str]:
    if second.is_forecast:
        rows = f"{second.rows:,} rows that came after a model's training rows ({second.method})"
        return {"Latest": f"{rows} give {headline(second)}, which is not clearly worse"}
    return {"Shuffled": f"Folds that mix the dates flatter this model, with {headline(second)} ({second.method})"}


def accuracy_figures(found: Assessment | EventAssessment | None) -> dict[str, Any]:
    """Return the same figures as plain values, with shares from 0 to 1.

    Recall and precision are those of the class that the AUC is about, or else their means over the classes.
    """
    if found is None:
        return {"split": "no rows were held out"}
    changed = (
        {"changed": {"nothing": found.robustness.unchanged} | found.robustness.changed} if found.robustness else {}
    )
    if isinstance(found, EventAssessment):
        return event_figures(found) | changed
    kind = "held-out" if found.is_held_out else "labelled"
    figures: dict[str, Any] = {
        "accuracy": found.accuracy,
        "interval": list(found.interval),
        "baseline": found.baseline,
        "split": f"{found.rows:,} {kind} {found.unit} ({found.method})",
    }
    if found.second:
        figures["latest" if found.second.is_forecast else "shuffled"] = accuracy_figures(found.second)
    if found.label is not None:
        figures["flagged"] = found.share_given(found.label)
    by_class = {
        "recall": (found.recalls, found.recall_interval),
        "precision": (found.precisions, found.precision_interval),
    }
    for name, (shares, interval_of) in by_class.items():
        if found.label is None:
            figures[name] = fmean(shares.values()) if shares else None
        elif found.label in shares:
            figures[name] = float(shares[found.label])
            figures[f"{name}_interval"] = list(interval_of(found.label))
        else:
            figures[name] = None
        figures[f"{name}_by_class"] = {label: float(share) for label, share in shares.items()}
    if found.rankings:
        figures["auc"] = found.auc
        figures["auc_interval"] = list(found.auc_interval)
        figures["log_loss"] = found.log_loss
    if found.off_centre is not None:
        figures["off_centre_accuracy"] = found.off_centre
    return figures | changed


def _class_lines(found: Assessment | EventAssessment) -> dict[str, str]:
    by_title = {"Recall": found.recalls, "Precision": found.precisions}
    return {title: _by_class(shares) for title, shares in by_title.items() if shares}


def _robustness_line(robustness: Robustness | None) -> dict[str, str]:
    if robustness is None:
        return {}
    changes = ", ".join(f"{score:.1%} with {CHANGES[name]}" for name, score in robustness.changed.items())
    return {"Changed": f"{changes}; the same samples give {robustness.unchanged:.1%} as they are"}


def _by_class(shares: dict[str, float]) -> str:
    shown = set(sorted(shares, key=shares.__getitem__)[:_MOST_CLASSES])
    # A no-break space keeps a class and its figure on one line.
    figures = ", ".join(f"{named(label)}\xa0{share:.1%}" for label, share in shares.items() if label in shown)
    return figures + f", and higher in {len(shares) - len(shown)} more" * (len(shares) > len(shown))


def for_terminal(lines: dict[str, str]) -> str:
    return "\n".join(
        textwrap.fill(f"{title:<10}{text}", 110, subsequent_indent=" " * 10, **_WHOLE_WORDS).replace("\xa0", " ")
        for title, text in lines.items()
    )
