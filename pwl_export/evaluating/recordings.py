"""Evaluating a model of windows or of events."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pwl_export.data.recordings import Samples
from pwl_export.errors import require, silenced_notes
from pwl_export.evaluating.parts import Older, assessed_by_segment, breakdown_by, drift_of
from pwl_export.evaluation.assessment import Assessment, as_text
from pwl_export.evaluation.comparison import Comparison
from pwl_export.evaluation.events import EventAssessment, streamed
from pwl_export.evaluation.segments import segments_of
from pwl_export.evaluation.takes import as_streams, takes_of, with_short_ones_padded
from pwl_export.model import Model
from pwl_export.model.drift import watched
from pwl_export.model.frame import Key
from pwl_export.model.limits import Array
from pwl_export.model.window import Recordings, Windows
from pwl_export.report.evaluation import Evaluation
from pwl_export.testing import assess_samples


def evaluate_samples(
    models: list[Model], samples: Sequence[Samples], by: Key | None, is_labelled: bool, title: str, older: Older | None
) -> Evaluation:
    """`models` are the model and any older one, which each have their own samples. `by` has a value for each sample."""
    model, own = models[0], samples[0]
    found = labelled = None
    if is_labelled:
        found, labelled = assess_samples(model, own, title)
        found = replace(found, is_held_out=None)
    windows, starts = _windows_met(model, own.recordings)
    require(len(windows), f"no recording of {title} holds a window of {windows.length:,} samples")
    numbers = np.vstack(list(watched(model, model.chunks(windows))))
    answers = as_text(model, model.decide(numbers).winner)
    drift = drift_of(model, numbers, is_needed=not (is_labelled or older))

    comparison = breakdown = None
    if older:
        comparison = _compared_streams(older.title, models[1], samples[1], answers, title if is_labelled else None)
    if by:
        by_segment: Mapping[str, Assessment | EventAssessment] = {}
        if isinstance(found, Assessment) and labelled:
            by_segment = assessed_by_segment(found, segments_of(by), labelled.starts)
        elif found:
            by_segment = _events_by_segment(model, own, by)
        breakdown = breakdown_by(by.take(starts), model, numbers, answers, found, by_segment)

    edges = own.recordings.edges
    names = np.array(list(map(own.recordings.name_of, range(len(edges) - 1))), dtype=object)
    places = {"recording": names[windows.owners], "start": starts - edges[windows.owners]}
    return Evaluation(model, title, answers, found, drift, breakdown, comparison, places)


def _windows_met(model: Model, recordings: Recordings) -> tuple[Windows, Array]:
    """Return the windows that a stream would meet, and the position of each one's first sample among the given."""
    window = model.window
    assert window
    origins = np.arange(len(recordings.samples))
    if model.trigger:
        with silenced_notes():
            recordings, origins = with_short_ones_padded(recordings, window)
    windows = recordings.windows(window.length, window.hop)
    return windows, origins[windows.starts]


def _compared_streams(name: str, older: Model, samples: Samples, answers: Array, labelled: str | None) -> Comparison:
    """Compare window by window where the two models cut the same windows. `labelled` is the title of any labels."""
    window = older.window
    assert window
    with silenced_notes():
        found = assess_samples(older, samples, labelled)[0] if labelled else None
    theirs = as_text(older, older.predict_index(samples.recordings.windows(window.length, window.hop)))
    if older.trigger or len(theirs) != len(answers):
        require(found, "these two models do not answer the same windows, so comparing them needs labels")
        return Comparison(name, found, theirs[:0], answers[:0])
    return Comparison(name, found, theirs, answers)


def _events_by_segment(model: Model, samples: Samples, by: Key) -> dict[str, EventAssessment]:
    """Stream each segment's takes. A take belongs where its first sample does."""
    assert model.window
    found = {}
    for name, members in segments_of(by).items():
        is_member = np.isin(np.arange(len(samples.labels)), members)
        takes = takes_of(samples.recordings, samples.labels, samples.breaks.edges, is_member)
        if streams := as_streams([take for take in takes if take.group], model.window):
            found[name] = EventAssessment("", streamed(model, streams), model.window.rate)
    return found
