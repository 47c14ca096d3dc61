"""The scikit-learn estimator for windows of samples."""

import math
from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from pwl_export.errors import notify, require
from pwl_export.model.frame import column_keys
from pwl_export.model.limits import MAX_EXPONENT, MAX_SAMPLES, MAX_SMOOTH, Array
from pwl_export.model.window import Channel, Level, Recordings, Window, Windows
from pwl_export.model.window.window import HIGHEST_COUNT, LOWEST_COUNT, as_samples
from pwl_export.train.checks import check_list, check_range
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.estimators import AutoClassifier
from pwl_export.train.options import Options, check_options
from pwl_export.train.prepare.inputs import checked_labels
from pwl_export.train.search.workers import repeatable_arithmetic
from pwl_export.train.windows.channels import as_labelled_samples
from pwl_export.train.windows.examples import Examples, examples, labelled_windows
from pwl_export.train.windows.overlaps import starts_in_time
from pwl_export.train.windows.training import WindowTraining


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
    estimator : one of this package's, or None
        The classifier, which defaults to `AutoClassifier()`. The parameters that are set here replace its own.
    """

    window: int | None = None
    hop: int | None = None
    recording: str | None = None
    channels: Collection[str] | None = None
    smooth: int | None = None
    estimator: PlaneClassifier | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on an array of shape (windows, length, channels), or a table with a row for each sample in time order.

        y and `groups` have a value for each of X's windows, or for each of its samples. Only windows have weights.
        """
        return self.fit_examples(self.examples(X, y, groups, sample_weight))

    def fit_examples(self, examples: Examples, with_estimate: bool = True) -> Self:
        """Train on the windows that `examples` has cut. The estimate needs folds of its own, which take time."""
        check_options(self)
        training = WindowTraining(self._head(), self._base(examples.windows), examples, self.max_features)
        with repeatable_arithmetic():
            trained, data = training.train()
            assessment = training.estimate(trained) if with_estimate else None
        self.adopt(trained, assessment, data, examples.labels.dtype)
        return self

    def examples(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Examples:
        """Return the labelled windows of what `fit` takes, and which of them must stay together in a split."""
        check_range("window", self.window, 2, MAX_SAMPLES)
        check_range("hop", self.hop, 1, MAX_SAMPLES)
        check_range("smooth", self.smooth, 1, MAX_SMOOTH)
        check_list("channels", self.channels)
        require(y is not None, "WindowClassifier requires y to be passed, but the target y is None")
        require(not self.categorical, "a channel holds numbers, so categorical does not apply to windows")
        if column_keys(X) or (X := as_samples(X)).ndim < 3:
            require(sample_weight is None, "sample_weight needs an array of windows, and not a table of samples")
            return self._examples_of_samples(X, y, groups)
        return self._examples_of_windows(X, y, groups, sample_weight)

    def _examples_of_samples(self, X: Any, y: Any, groups: Any) -> Examples:
        length = int(self.window or 0)
        require(length, "give the number of samples in a window, as in window=128")
        samples, groups = as_labelled_samples(X, y, groups, self.recording, self.channels, length)
        windows, labels = labelled_windows(samples, length, self.hop or length)
        # The parts of a recording between its jumps are alike, so they stay on one side of a split.
        recordings = np.searchsorted(samples.breaks.edges, windows.starts, side="right") - 1
        groups = None if groups is None else groups[windows.starts]
        return examples(windows, checked_labels(labels), windows.starts, groups, recordings, np.ones(len(labels)))

    def _examples_of_windows(self, X: Array, y: Any, groups: Any, sample_weight: Any) -> Examples:
        require(X.ndim == 3 and X.size, f"X has shape {X.shape}, and not (windows, length, channels)")
        count, length, channels = X.shape
        require(self.window in (None, length), f"X has windows of {length} samples, and not {self.window}")
        names = list(map(str, self.channels or (f"x{position}" for position in range(channels))))
        require(len(names) == channels, f"channels names {len(names)}, but X has {channels}")
        for name, values in (("y", y), ("groups", groups), ("sample_weight", sample_weight)):
            require(values is None or len(values) == count, f"{name} needs a value for each of the {count:,} windows")
        is_whole = ~np.isnan(X).any(axis=(1, 2))
        require(is_whole.any(), "every window has a missing value")
        if not is_whole.all():
            notify(f"of the {count:,} windows, left out {(~is_whole).sum():,} for having a missing value")
        windows = Recordings.of(names, list(X)).windows(length, 1).take(is_whole)
        hop = (self.hop or length) if groups is None else length
        starts = starts_in_time(np.ascontiguousarray(X), hop)[is_whole]
        groups = None if groups is None else np.asarray(groups)[is_whole]
        weights = np.ones(count) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        return examples(windows, checked_labels(np.asarray(y)[is_whole]), starts, groups, None, weights[is_whole])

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

    def _base(self, windows: Windows) -> Window:
        recordings = windows.recordings
        exponents = map(_exponent, recordings.channels, recordings.samples.T)
        channels = tuple(map(Channel, recordings.channels, exponents))
        return Window(
            channels,
            windows.length,
            int(self.hop or windows.length),
            (Level((0,)),),
            smooth=int(self.smooth or 1),
            recording=next(iter(recordings.marks), None),
            marks=recordings.marks[1:],
            clocks=recordings.clocks,
        )


def _exponent(name: str, values: Array) -> int:
    """Leave 16-bit counts as they are. Scale other values to half of that range, which leaves room for larger ones."""
    known = values[np.isfinite(values)]
    if ((known % 1 == 0) & (known >= LOWEST_COUNT) & (known <= HIGHEST_COUNT)).all():
        return 0
    low, high = np.quantile(known, [0.0001, 0.9999])  # a glitch is clamped rather than allowed to set the scale
    largest = max(abs(low), abs(high)) or np.abs(known).max()
    exponent = max(-MAX_EXPONENT, min(MAX_EXPONENT, 14 - math.frexp(largest)[1]))
    if math.ldexp(high - low, exponent) < 32:
        notify(f"channel {name!r} varies by little beside its size, so 16 bits resolve it badly; subtract an offset")
    return exponent
