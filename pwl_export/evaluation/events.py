"""The figures of a model with a trigger: which events it hit and missed, and its false alarms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pwl_export.evaluation.conditions import Change, Robustness, robustness
from pwl_export.evaluation.intervals import wilson_interval
from pwl_export.evaluation.takes import Event, Take, windows_of
from pwl_export.model import NO_CLASS, Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Windows

_RESAMPLES = 400
_ENOUGH_EVENTS, _MOST_VALUES = 100, 750_000  # that are streamed again under each changed condition


class Firing(NamedTuple):
    """`position` is that of the sample at which the trigger fired. `event` is None for a false alarm."""

    position: int
    label: str
    event: Event | None


class Outcome(NamedTuple):
    """What a stream of one take gave. The take is kept without its channels."""

    take: Take
    firings: list[Firing]
    windows: int
    faulty_windows: int

    @property
    def hits(self) -> list[Firing]:
        return [firing for firing in self.firings if firing.event]

    @property
    def false_alarms(self) -> list[Firing]:
        return [firing for firing in self.firings if not firing.event]

    @property
    def misses(self) -> list[Event]:
        hit = {firing.event for firing in self.firings}
        return [event for event in self.take.events if event not in hit]


def outcomes_of(model: Model, takes: Sequence[Take], windows: Windows, answers: Array) -> list[Outcome]:
    """Match the trigger's answers to the windows of these takes with their events.

    A firing is a hit if it has the class of an event that is not yet hit, and comes between that event's start and one
    window after its end.
    """
    outcomes = []
    bounds = np.searchsorted(windows.starts, windows.recordings.edges)
    for take, edge, first, last in zip(takes, windows.recordings.edges.tolist(), bounds, bounds[1:], strict=False):
        own = answers[first:last]
        waiting = list(take.events)
        firings = []
        for window in np.flatnonzero(own >= 0):
            position = int(windows.starts[first + window]) - edge + windows.length - 1
            label = str(model.classes[own[window]])
            near = (event for event in waiting if event.start <= position < event.end + windows.length)
            event = next((event for event in near if str(event.label) == label), None)
            if event:
                waiting.remove(event)
            firings.append(Firing(position, label, event))
        bare = take._replace(samples=np.empty((len(take.samples), 0)))
        outcomes.append(Outcome(bare, firings, len(own), int((own == NO_CLASS).sum())))
    return outcomes


def streamed(model: Model, takes: Sequence[Take]) -> list[Outcome]:
    """Stream each take through the model, as its header would."""
    assert model.window
    windows = windows_of(takes, model.window)
    return outcomes_of(model, takes, windows, model.window.streamed(model.predict_index(windows), windows.owners))


def counts_of(outcomes: Sequence[Outcome]) -> Array:
    """Return the hits, the misses and the false alarms."""
    hits = sum(len(outcome.hits) for outcome in outcomes)
    events = sum(len(outcome.take.events) for outcome in outcomes)
    firings = sum(len(outcome.firings) for outcome in outcomes)
    return np.array([hits, events - hits, firings - hits])


def f1_of(counts: Array) -> Array:
    """Return the F1 score of hits, misses and false alarms that lie along the last axis."""
    return np.asarray(2 * counts[..., 0] / np.maximum(1, counts[..., 0] + counts.sum(axis=-1)))


@dataclass(frozen=True)
class EventAssessment:
    """Its `accuracy` is the F1 score over events: twice the hits, as a share of the events and the firings."""

    method: str
    outcomes: list[Outcome] = field(repr=False)
    rate: float | None
    robustness: Robustness | None = field(default=None, repr=False)
    is_held_out: bool | None = True  # None if nobody knows

    @staticmethod
    def of(method: str, tests: list[tuple[Model, list[Take]]]) -> "EventAssessment":
        """Measure each model on its takes, as they are and under changed conditions."""
        window = tests[0][0].window
        assert window
        outcomes = [outcome for model, takes in tests for outcome in streamed(model, takes)]
        some = _some_takes(tests)

        def score(change: Change) -> float:
            changed = [(model, [take.with_samples(change(take.samples)) for take in takes]) for model, takes in some]
            return float(f1_of(counts_of([outcome for model, takes in changed for outcome in streamed(model, takes)])))

        samples = np.concatenate([take.samples for _, takes in some for take in takes])
        return EventAssessment(method, outcomes, window.rate, robustness(window, samples, score))

    @property
    def hits(self) -> int:
        return int(counts_of(self.outcomes)[0])

    @property
    def misses(self) -> int:
        return int(counts_of(self.outcomes)[1])

    @property
    def false_alarms(self) -> int:
        return int(counts_of(self.outcomes)[2])

    @property
    def accuracy(self) -> float:
        return float(f1_of(counts_of(self.outcomes)))

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval that is Wilson's, or that of a bootstrap over the groups wherever that is wider."""
        low, high = wilson_interval(self.accuracy, max(1, self.hits + self.misses))
        groups = sorted({outcome.take.group for outcome in self.outcomes})
        counts = np.array([counts_of([one for one in self.outcomes if one.take.group == group]) for group in groups])
        drawn = np.random.default_rng(0).integers(len(groups), size=(_RESAMPLES, len(groups)))
        lowest, highest = np.quantile(f1_of(counts[drawn].sum(axis=1)), [0.025, 0.975])
        return min(low, float(lowest)), max(high, float(highest))

    @property
    def samples(self) -> int:
        return sum(len(outcome.take.samples) for outcome in self.outcomes)

    @property
    def false_alarms_per_hour(self) -> float | None:
        return self.false_alarms * 3_600 * self.rate / self.samples if self.rate else None

    @property
    def delays(self) -> Array:
        """The samples from each event's last to its hit, which are negative if the hit came sooner."""
        firings = [firing for outcome in self.outcomes for firing in outcome.firings]
        return np.array([firing.position + 1 - firing.event.end for firing in firings if firing.event])

    @property
    def is_joined(self) -> bool:
        return any(outcome.take.is_joined for outcome in self.outcomes)

    @property
    def unclassified(self) -> float:
        """The share of the windows that were taken for a faulty sensor's."""
        windows = sum(outcome.windows for outcome in self.outcomes)
        return sum(outcome.faulty_windows for outcome in self.outcomes) / max(1, windows)

    @property
    def recalls(self) -> dict[str, float]:
        """For each class that has events, the share of them that were hit."""
        return self._shares_hit(Counter(str(event.label) for one in self.outcomes for event in one.take.events))

    @property
    def precisions(self) -> dict[str, float]:
        """For each class that fired, the share of its firings that were hits."""
        return self._shares_hit(Counter(firing.label for outcome in self.outcomes for firing in outcome.firings))

    @property
    def mistakes(self) -> dict[str, Counter[str]]:
        """For each recording that went wrong, what did and how often, with the worst recording first."""
        mistakes: dict[str, Counter[str]] = {}
        for outcome in self.outcomes:
            places = [(event.start, f"missed {event.label}") for event in outcome.misses]
            places += [(firing.position, f"false alarm of {firing.label}") for firing in outcome.false_alarms]
            for position, what in places:
                mistakes.setdefault(outcome.take.source_at(position), Counter())[what] += 1
        return dict(sorted(mistakes.items(), key=lambda item: -item[1].total()))

    def _shares_hit(self, totals: Counter[str]) -> dict[str, float]:
        hits = Counter(firing.label for outcome in self.outcomes for firing in outcome.hits)
        return {label: hits[label] / totals[label] for label in sorted(totals)}


def _some_takes(tests: list[tuple[Model, list[Take]]]) -> list[tuple[Model, list[Take]]]:
    """Return the first takes that hold enough events, or as many as can be streamed quickly."""
    some: list[tuple[Model, list[Take]]] = []
    events = values = 0
    for model, takes in tests:
        kept = []
        for take in takes:
            if events < _ENOUGH_EVENTS and (values < _MOST_VALUES or not events):
                kept.append(take)
                events += len(take.events)
                values += take.samples.size
        if kept:
            some.append((model, kept))
    return some
