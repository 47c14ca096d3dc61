"""Measuring a finished model on rows or recordings that were set apart for it, from files or from a caller."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pwl_export.data.folders import Files, only_testing
from pwl_export.data.rates import require_rate_of_model
from pwl_export.data.recordings import Samples, Scoring, background_among, read_labelled_samples, require_known_classes
from pwl_export.errors import require
from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.streams import assess_windows
from pwl_export.evaluation.takes import as_streams, takes_of
from pwl_export.importing.convert import labelled_in_memory
from pwl_export.importing.labels import spelt_as_classes
from pwl_export.model import Frame, Model
from pwl_export.model.cells import is_missing
from pwl_export.model.drift import warn_of_units
from pwl_export.model.frame import column_keys
from pwl_export.model.limits import Array
from pwl_export.model.window import Breaks, Recordings, Windows
from pwl_export.model.window.window import as_samples
from pwl_export.train.windows.channels import as_labelled_samples
from pwl_export.train.windows.examples import labelled_windows


class TestRows(NamedTuple):
    title: str
    read: Callable[[Model], tuple[Frame, Array]]  # the rows, and their labels as text

    @staticmethod
    def in_memory(X: Any, y: Any) -> "TestRows":
        def read(model: Model) -> tuple[Frame, Array]:
            # Every column is read, since rows that training had too are told by all of their values.
            rows, labels = labelled_in_memory(model, X, y, range(len(model.features)))
            return rows, spelt_as_classes(model, labels)

        return TestRows("the test rows", read)


class TestSamples(NamedTuple):
    title: str
    read: Callable[[Model], Samples]  # with labels as text, and None for the background of events

    @staticmethod
    def of_files(origin: Path | Files, scoring: Scoring, training_labels: Array) -> "TestSamples":
        """Test on these recordings. If their names are to give the classes, some must be those of training."""
        if not scoring.label:
            require_known_classes(origin, set(map(str, training_labels.tolist())))
        tested = only_testing(origin)
        return TestSamples(tested.name, lambda model: read_labelled_samples(tested, model, scoring))

    @staticmethod
    def in_memory(X: Any, y: Any, scoring: Scoring) -> "TestSamples":
        return TestSamples("the test samples", partial(samples_in_memory, X, y, scoring))


def assess_samples(
    model: Model, samples: Samples, title: str, training_labels: Array | None = None
) -> tuple[Assessment | EventAssessment, Windows | None]:
    """Return the figures of the samples, and their labelled windows unless the model has a trigger."""
    window = model.window
    assert window
    given = set(samples.labels.tolist()) - {None}
    is_known = not given or not given.isdisjoint(map(str, model.classes))
    require(is_known, f"no label of {title} is a class of the model, so it cannot be a test")
    if model.trigger:
        streams = as_streams(takes_of(samples.recordings, samples.labels, samples.breaks.edges), window)
        require(any(take.events for take in streams), f"{title} holds no event; predict lists its false alarms")
        return EventAssessment.of(f"from {title}", [(model, streams)]), None
    windows, truth = labelled_windows(samples, window.length, window.hop)
    model.predict(windows)  # for its warnings about windows unlike the training windows
    commonest_of = truth if training_labels is None else training_labels
    return assess_windows(f"from {title}", [(model, windows, truth)], windows.owners, commonest_of), windows


def labels_as_text(model: Model, labels: Array, background: Sequence[Any] = ()) -> Array:
    """Spell a caller's labels as the model's classes, with None where one is missing or of the background."""
    is_known = np.array([not is_missing(label) and label not in background for label in labels.tolist()], dtype=bool)
    spelt = np.full(len(labels), None)
    spelt[is_known] = spelt_as_classes(model, labels[is_known])
    return spelt


def samples_in_memory(X: Any, y: Any, scoring: Scoring, model: Model) -> Samples:
    """Return a caller's table of samples, or array of windows, in the model's channels."""
    window = model.window
    assert window
    keys = column_keys(X)
    if not keys and np.ndim(X) == 3:
        require(len(X) == len(y), f"the test labels must be as many as the {len(X):,} windows")
        clips = as_samples(X if model.trigger else window.checked(X))
        require(clips.shape[2] == len(model.features), f"the test clips need {len(model.features)} channels")
        recordings = Recordings.of(model.features, list(clips))
        breaks = Breaks(np.arange(len(recordings.samples)), recordings.edges, [], {})
        labels = np.asarray(y).repeat(clips.shape[1])
    else:
        recording = window.recording if window.recording in (keys or ()) else None
        (given, labels, breaks), _, rate = as_labelled_samples(X, y, None, recording, model.features, window.length)
        require_rate_of_model(window.rate, scoring.rate, rate, "the test data")
        order = [given.channels.index(channel) for channel in model.features]
        recordings = replace(given, channels=model.features, samples=given.samples[:, order])
    warn_of_units(model, recordings)
    quiet = background_among(labels, model, scoring.background) if model.trigger else []
    return Samples(recordings, labels_as_text(model, labels, quiet), breaks)
