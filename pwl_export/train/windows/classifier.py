"""The scikit-learn estimator for windows of samples."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from pwl_export.data import ReadOptions, Selection
from pwl_export.data.breaks import codes_of
from pwl_export.data.folders import origin_of, without_testing
from pwl_export.data.rates import Rate, settled_rate
from pwl_export.data.recordings import SampleTable, read_samples
from pwl_export.errors import notify, require
from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.events import EventAssessment
from pwl_export.evaluation.takes import takes_of, windows_of
from pwl_export.model.baseline import with_baseline
from pwl_export.model.frame import column_keys
from pwl_export.model.limits import MAX_RATE, MAX_SAMPLES, MAX_SMOOTH, MIN_RATE, Array
from pwl_export.model.window import Recordings
from pwl_export.model.window.window import as_samples
from pwl_export.train.checks import check_flag, check_list, check_range
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.estimators import AutoClassifier
from pwl_export.train.options import Options, check_options, goal_of
from pwl_export.train.prepare.inputs import checked_labels
from pwl_export.train.search.workers import repeatable_arithmetic
from pwl_export.train.windows.channels import as_labelled_samples
from pwl_export.train.windows.events import event_examples, marked_events, window_and_hop
from pwl_export.train.windows.examples import Examples, examples, labelled_windows
from pwl_export.train.windows.overlaps import starts_in_time
from pwl_export.train.windows.scales import bare_window, with_scales
from pwl_export.train.windows.training import WindowTraining

_MOST_COUNTED = 5_000  # windows, for the baseline
_USUAL_LENGTH = 32  # of a window, for finding the breaks among events whose lengths are not known until then


@dataclass(kw_only=True, eq=False, repr=False)
class WindowClassifier(PlaneClassifier):
    """Integer features of each window of samples, and a classifier behind them.

    window, hop : int or None
        The samples in a window, and from one window's start to the next. An array of windows gives its own length,
        and the hop defaults to the window.
    recording : str or None
        The column that tells a table's recordings apart.
    channels : list of str or None
        The channels of an array, or the columns of a table to use. `max_features` limits how many are read.
    smooth : int or None
        A stream answers with the commonest class of this many windows.
    events : bool
        Give a stream one answer for each event. The window and the hop then default to what suits the events' lengths.
    background : list of labels or None
        The classes that are no event. None means those called none, idle, unknown, noise or background. Samples with
        no label are background in any case.
    rate : float or None
        The samples in a second, if neither time stamps nor WAV files give it.
    estimator : one of this package's, or None
        The classifier, which defaults to `AutoClassifier()`. The parameters that are set here replace its own.
    """

    window: int | None = None
    hop: int | None = None
    recording: str | None = None
    channels: Collection[str] | None = None
    smooth: int | None = None
    events: bool = False
    background: Collection[Any] | None = None
    rate: float | None = None
    estimator: PlaneClassifier | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on an array of shape (windows, length, channels), or a table with a row for each sample in time order.

        y and `groups` have a value for each of X's windows, or for each of its samples. Only windows have weights.
        X may also be the path of a file, a folder or a zip, or a list of paths. y and `groups` then name columns, and
        if y is None, the files' names give the classes.
        """
        return self.fit_examples(self.examples(X, y, groups, sample_weight))

    def fit_examples(self, examples: Examples, with_estimate: bool = True) -> Self:
        """Train on the windows that `examples` has cut. The estimate needs folds of its own, which take time."""
        check_options(self)
        training = WindowTraining(self._head(), examples, self.max_features)
        assessment: Assessment | EventAssessment | None
        with repeatable_arithmetic():
            trained, data = training.train()
            if examples.base.trigger:
                model, assessment = training.with_trigger(trained, data, with_estimate)
            else:
                model = trained.model
                assessment = training.estimate(trained) if with_estimate else None
        model = with_scales(model, examples.recordings)
        assert model.window
        met = windows_of(examples.streams, model.window) if examples.streams else examples.windows
        model = with_baseline(model, model.chunks(met.take(np.arange(0, len(met), 1 + len(met) // _MOST_COUNTED))))
        self.adopt(replace(trained, model=model), assessment, data, examples.labels.dtype)
        return self

    def examples(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Examples:
        """Return the labelled windows of what `fit` takes, and which of them must stay together in a split."""
        self._check()
        if origin := origin_of(X):
            require(sample_weight is None, "sample_weight needs an array of windows, and not files")
            require(
                isinstance(y, str | None) and isinstance(groups, str | None), "with files, y and groups name columns"
            )
            channels = [self.channels] if isinstance(self.channels, str) else self.channels or ()
            selection = Selection(y or "", tuple(channels), group=groups)
            table = read_samples(without_testing(origin), selection, self.recording, ReadOptions(), self.events)
            return self.examples_of_table(table)
        require(y is not None, "WindowClassifier requires y to be passed, but the target y is None")
        if column_keys(X) or (X := as_samples(X)).ndim < 3:
            require(sample_weight is None, "sample_weight needs an array of windows, and not a table of samples")
            return self._examples_of_samples(X, y, groups, self.recording, self.channels)
        return self._examples_of_windows(X, y, groups, sample_weight)

    def examples_of_table(self, table: SampleTable) -> Examples:
        """Return the same of samples that were read from files."""
        self._check()
        columns, labels, recording, group, channels, rate = table
        return self._examples_of_samples(columns, labels, group, recording, channels, rate)

    def _check(self) -> None:
        check_range("window", self.window, 2, MAX_SAMPLES)
        check_range("hop", self.hop, 1, MAX_SAMPLES)
        check_range("smooth", self.smooth, 1, MAX_SMOOTH)
        check_range("rate", self.rate, MIN_RATE, MAX_RATE)
        check_list("channels", self.channels)
        check_flag("events", self.events)
        require(not self.categorical, "a channel holds numbers, so categorical does not apply to windows")
        require(self._head().time is None, "`time` is for tables; to hold out sessions of recordings, use `groups`")
        require(not self._head().derive, "`derive` is for tables; a window has features of its own")
        require(self.events or self.background is None, "`background` goes with `events`")
        if self.events:
            head = self._head()
            deciding = {"smooth": self.smooth, "ties": head.ties == "reject"}
            deciding |= {name: getattr(head, name) for name in ("min_confidence", *goal_of(head).targets)}
            for name, is_given in deciding.items():
                require(not is_given, f"with `events` the trigger decides when to answer, so `{name}` does not apply")

    @property
    def named_background(self) -> list[Any] | None:
        """The labels that `background` names, which may be given as one label."""
        if isinstance(self.background, Collection) and not isinstance(self.background, str):
            return list(self.background)
        return None if self.background is None else [self.background]

    def _examples_of_samples(
        self, X: Any, y: Any, groups: Any, recording: str | None, channels: Any, stated: Rate | None = None
    ) -> Examples:
        length = int(self.window or 0)
        require(length or self.events, "give the number of samples in a window, as in window=128")
        samples, groups, stamped = as_labelled_samples(X, y, groups, recording, channels, length or _USUAL_LENGTH)
        recordings = replace(samples.recordings, rate=settled_rate(self.rate, stated or stamped))
        if self.events:
            samples.breaks.announce(0)
            return self._examples_of_events(recordings, samples.breaks.edges, samples.labels, groups)
        hop = int(self.hop or length)
        windows, labels = labelled_windows(samples._replace(recordings=recordings), length, hop)
        # The parts of a recording between its jumps are alike, so they stay on one side of a split.
        owners = np.searchsorted(samples.breaks.edges, windows.starts, side="right") - 1
        groups = None if groups is None else groups[windows.starts]
        base = bare_window(recordings, length, hop, int(self.smooth or 1))
        return examples(base, windows, checked_labels(labels), windows.starts, groups, owners, np.ones(len(labels)))

    def _examples_of_events(
        self, recordings: Recordings, whole_edges: Array, labels: Array, groups: Array | None
    ) -> Examples:
        marks, background = marked_events(labels, self.named_background)
        takes = takes_of(recordings, marks, whole_edges, groups)
        length, hop = window_and_hop(takes, self.window and int(self.window), self.hop and int(self.hop))
        return event_examples(recordings, takes, background, bare_window(recordings, length, hop), groups is not None)

    def _examples_of_windows(self, X: Array, y: Any, groups: Any, sample_weight: Any) -> Examples:
        require(X.ndim == 3 and X.size, f"X has shape {X.shape}, and not (windows, length, channels)")
        count, length, channels = X.shape
        names = list(map(str, self.channels or (f"x{position}" for position in range(channels))))
        require(len(names) == channels, f"channels names {len(names)}, but X has {channels}")
        for name, values in (("y", y), ("groups", groups), ("sample_weight", sample_weight)):
            require(values is None or len(values) == count, f"{name} needs a value for each of the {count:,} windows")
        recordings = replace(Recordings.of(names, list(X)), rate=settled_rate(self.rate, None))
        if self.events:
            require(sample_weight is None, "sample_weight does not apply to `events`")
            groups = None if groups is None else codes_of(np.asarray(groups)).repeat(length)
            return self._examples_of_events(recordings, recordings.edges, np.asarray(y).repeat(length), groups)

        require(self.window in (None, length), f"X has windows of {length} samples, and not {self.window}")
        is_whole = ~np.isnan(X).any(axis=(1, 2))
        require(is_whole.any(), "every window has a missing value")
        if not is_whole.all():
            notify(f"of the {count:,} windows, left out {(~is_whole).sum():,} for having a missing value")
        windows = recordings.windows(length, 1).take(is_whole)
        base = bare_window(recordings, length, int(self.hop or length), int(self.smooth or 1))
        starts = starts_in_time(np.ascontiguousarray(X), base.hop if groups is None else length)[is_whole]
        groups = None if groups is None else np.asarray(groups)[is_whole]
        weights = np.ones(count) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        labels = checked_labels(np.asarray(y)[is_whole])
        return examples(base, windows, labels, starts, groups, None, weights[is_whole])

    def _head(self) -> PlaneClassifier:
        """Return a copy of the estimator for the features, with the parameters that are set here."""
        is_own = isinstance(self.estimator, PlaneClassifier | None) and not isinstance(self.estimator, WindowClassifier)
        require(is_own, f"estimator must be one of pwl_export's for rows, not {type(self.estimator).__name__}")
        head: PlaneClassifier = clone(self.estimator or AutoClassifier())
        for option in fields(Options):
            value = getattr(self, option.name)
            if value is not option.default and option.name != "max_features":
                setattr(head, option.name, value)
        check_options(head)
        is_monotone = getattr(head, "increasing", None) or getattr(head, "decreasing", None)
        require(not is_monotone, "increasing and decreasing are about columns, and do not apply to windows")
        return head
