"""The figures of a model with a trigger, in words and as plain values."""

from typing import Any

import numpy as np

from pwl_export.evaluation.events import EventAssessment
from pwl_export.model.frame import counted


def event_lines(found: EventAssessment) -> dict[str, str]:
    """Return each line's title and text."""
    low, high = found.interval
    events = _events(found)
    counts = f"{counted(found.hits, 'hit')}, {counted(found.misses, 'miss')}, "
    counts += f"{counted(found.false_alarms, 'false alarm')} in {duration(found.samples, found.rate)}"
    if found.false_alarms_per_hour is None:
        counts += "; give --rate for the false alarms an hour"
    else:
        counts += f", which is {found.false_alarms_per_hour:,.1f} an hour"
    lines = {
        "Accuracy": f"{found.accuracy:.1%} as F1 over {events} ({found.method}; 95% interval {low:.1%} to {high:.1%})",
        "Events": counts,
    }
    if found.hits:
        usual, late = (_after(delay, found.rate) for delay in np.quantile(found.delays, [0.5, 0.9], method="higher"))
        lines["Delay"] = f"half of the hits come by {usual} the event's end, and nine in ten by {late} it"
    if found.is_joined:
        lines["Joined"] = (
            "Clips were joined into a stream, with a made-up rest between them. A real stream may hold other "
            "background, and so more false alarms; --test with a continuous log measures that."
        )
    if found.unclassified:
        lines["Faulty"] = f"{found.unclassified:.2%} of the windows were taken for those of a faulty sensor"
    return lines


def event_figures(found: EventAssessment) -> dict[str, Any]:
    """Return the same figures as plain values, with shares from 0 to 1."""
    delay = float(np.quantile(found.delays, 0.5, method="higher")) if found.hits else None
    events = found.hits + found.misses
    firings = found.hits + found.false_alarms
    joined = ", on joined clips" * found.is_joined
    return {
        "accuracy": found.accuracy,
        "f1": found.accuracy,
        "interval": list(found.interval),
        "split": f"{_events(found)} ({found.method}{joined})",
        "recall": found.hits / events if events else None,
        "precision": found.hits / firings if firings else None,
        "recall_by_class": found.recalls,
        "precision_by_class": found.precisions,
        "events": {
            "hits": found.hits,
            "misses": found.misses,
            "false_alarms": found.false_alarms,
            "false_alarms_per_hour": found.false_alarms_per_hour,
            "delay_samples": delay,
            "delay_seconds": delay / found.rate if delay is not None and found.rate else None,
            "joined": found.is_joined,
        },
    }


def _events(found: EventAssessment) -> str:
    return counted(found.hits + found.misses, "held-out event" if found.is_held_out else "labelled event")


def duration(samples: float, rate: float | None) -> str:
    """Return a number of samples as a time, if the rate is known."""
    if not rate:
        return counted(round(samples), "sample")
    seconds = samples / rate
    if seconds < 120:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7_200 else f"{seconds / 3_600:,.1f} hours"


def _after(delay: float, rate: float | None) -> str:
    return f"{duration(abs(delay), rate)} {'before' if delay < 0 else 'after'}"
