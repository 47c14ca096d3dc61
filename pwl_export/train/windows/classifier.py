"""The scikit-learn estimator for windows of samples."""

import math
from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from pwl_export.errors import notify, require
from pwl_export.model import Frame
from pwl_export.model.frame import column_keys
from pwl_export.model.limits import MAX_EXPONENT, MAX_SAMPLES, MAX_SMOOTH, Array
from pwl_export.model.window import Channel, Level, Recordings, Window, Windows
from pwl_export.model.window.window import HIGHEST_COUNT, LOWEST_COUNT, as_samples
from pwl_export.train.auto import AutoClassifier
from pwl_export.train.estimator import PlaneClassifier, check_list, check_range
from pwl_export.train.finish.faults import Guard, guardable
from pwl_export.train.finish.stages import Finish
from pwl_export.train.search.budget import Budget, OverBudget
from pwl_export.train.windows.channels import as_labelled_samples
from pwl_export.train.windows.examples import Examples, examples, labelled_windows, seen_and_unseen
from pwl_export.train.windows.features import FeatureSearch
from pwl_export.train.windows.overlaps import starts_in_time

_NO_ORDER = "increasing and decreasing are about columns, and do not apply to windows"
_FEW_RECORDINGS = 20  # a class
_GAIN, _CHUNK = 1.28, 64


@dataclass(kw_only=True, eq=False, repr=False)
class WindowClassifier(PlaneClassifier):
    """Integer features of each window of samples, and a classifier behind them. Besides those of `PlaneClassifier`:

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
        """X is an array of shape (windows, length, channels), or a table with a row for each sample in time order.

        y and `groups` have a value for each of X's windows, or for each of its samples. Only windows have weights.
        """
        is_cut = isinstance(X, Windows)
        found = Examples(X, y, groups, "") if is_cut else self._examples(X, y, groups, sample_weight)
        windows, labels, groups = found.windows, found.labels, found.groups
        weights = np.ones(len(labels))
        if sample_weight is not None:
            weights = np.asarray(sample_weight, dtype=np.float64)[windows.starts // windows.length]
        head = self._head()
        if self._has_few_recordings(groups, labels, head):
            groups = seen_and_unseen(groups, labels)

        base = self._base(windows)
        require(not getattr(head, "increasing", None) and not getattr(head, "decreasing", None), _NO_ORDER)
        head._checked_dataset(np.zeros((len(labels), 1)), labels, weights, groups)  # before the long search
        emphasis, y = compute_sample_weight(head.class_weight, labels), np.unique(labels, return_inverse=True)[1]
        with threadpool_limits(1), np.errstate(under="ignore"):
            search = FeatureSearch(
                base, windows, y, weights * emphasis + 1e-12, groups, lambda one: _budget(head, one), 0
            )
            refusals = []
            for window in search.choices(self.max_features):
                try:
                    _fit_behind(head, window, windows, labels, weights, groups)
                    break
                except OverBudget as refusal:
                    refusals.append(refusal)
            else:
                raise min(refusals, key=lambda one: one.excess)
        self.model_, self.classes_, self.reached_ = head.model_, head.classes_, head.reached_
        self.trials_ = getattr(head, "trials_", [])
        return self

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return X

    def _examples(self, X: Any, y: Any, groups: Any, weights: Any = None) -> Examples:
        check_range("window", self.window, 2, MAX_SAMPLES)
        check_range("hop", self.hop, 1, MAX_SAMPLES)
        check_range("smooth", self.smooth, 1, MAX_SMOOTH)
        check_list("channels", self.channels)
        require(y is not None, "WindowClassifier requires y to be passed, but the target y is None")
        require(not self.categorical, "a channel holds numbers, so categorical does not apply to windows")
        if column_keys(X) or (X := as_samples(X)).ndim < 3:
            require(self.window, "give the number of samples in a window, as in window=128")
            require(weights is None, "sample_weight needs an array of windows, and not a table of samples")
            length = int(self.window or 0)
            samples, groups = as_labelled_samples(X, y, groups, self.recording, self.channels, length)
            windows, labels = labelled_windows(samples, length, self.hop or length)
            # The parts of a recording between its jumps are alike, so they stay on one side of a split.
            recordings = np.searchsorted(samples.breaks.edges, windows.starts, side="right") - 1
            groups = None if groups is None else groups[windows.starts]
            return examples(windows, labels, windows.starts, groups, recordings)

        require(X.ndim == 3 and X.size, f"X has shape {X.shape}, and not (windows, length, channels)")
        require(self.window in (None, X.shape[1]), f"X has windows of {X.shape[1]} samples, and not {self.window}")
        names = list(map(str, self.channels or (f"x{at}" for at in range(X.shape[2]))))
        require(len(names) == X.shape[2], f"channels names {len(names)}, but X has {X.shape[2]}")
        for name, values in (("y", y), ("groups", groups), ("sample_weight", weights)):
            require(values is None or len(values) == len(X), f"{name} needs a value for each of the {len(X):,} windows")
        windows, y = Recordings.of(names, list(X)).windows(X.shape[1], 1), np.asarray(y)
        if not (whole := ~np.isnan(X).any(axis=(1, 2))).all():
            require(whole.any(), "every window has a gap")
            notify(f"of the {len(X):,} windows, left out {(~whole).sum():,} for having a gap")
        hop = (self.hop or windows.length) if groups is None else windows.length
        starts = starts_in_time(np.ascontiguousarray(X), hop)
        groups = None if groups is None else np.asarray(groups)[whole]
        return examples(windows.take(whole), y[whole], starts[whole], groups, None)

    def _has_few_recordings(self, places: Array, labels: Array, head: PlaneClassifier) -> bool:
        """A confidence or a recall is a promise, so it faces new recordings alone, however few there are."""
        is_by_recording = np.array_equal(places["group"], places["recording"])
        is_few = len(np.unique(places["recording"])) < _FEW_RECORDINGS * len(np.unique(labels))
        return is_by_recording and is_few and not (head.min_confidence or head._goal().targets)

    def _head(self) -> PlaneClassifier:
        is_own = isinstance(self.estimator, PlaneClassifier | None) and not isinstance(self.estimator, WindowClassifier)
        require(is_own, f"estimator must be one of pwl_export's for rows, not {type(self.estimator).__name__}")
        head: PlaneClassifier = clone(self.estimator or AutoClassifier())
        own = ((one, getattr(self, one.name)) for one in fields(PlaneClassifier) if one.name != "max_features")
        head.set_params(**{one.name: value for one, value in own if value is not one.default})
        head._is_fold = self._is_fold
        return head

    def _base(self, windows: Windows) -> Window:
        recordings, hop = windows.recordings, self.hop or windows.length
        exponents = map(_exponent, recordings.channels, recordings.samples.T)
        channels = tuple(map(Channel, recordings.channels, exponents))
        return Window(
            channels,
            windows.length,
            int(hop),
            (Level((0,)),),
            smooth=int(self.smooth or 1),
            recording=next(iter(recordings.marks), None),
            marks=recordings.marks[1:],
            clocks=recordings.clocks,
        )


def _fit_behind(head: PlaneClassifier, window: Window, windows: Windows, *rest: Array | None) -> None:
    rows = np.vstack(list(window.chunks(windows, [])))
    if (wider := guardable(window, rows)) != window:
        window = wider
        rows = np.vstack(list(window.chunks(windows, [])))
    head._window = window
    head._louder = np.vstack([_louder(window, windows[at : at + _CHUNK]) for at in range(0, len(rows), _CHUNK)])
    head.fit(Frame(dict(zip(window.feature_names, rows.T, strict=True))), *rest)


def _budget(head: PlaneClassifier, window: Window) -> Budget:
    """Return the limits for a stand-in model, whose made-up ranges take about the room that real ones will."""
    ranges: dict[int, tuple[float, float]]
    if head.reject_unfamiliar:
        ranges = {column: (-1e4 - column, 1e4) for column in range(window.frames * window.width)}
    else:
        ranges = {part.place: Guard(0.0, float(HIGHEST_COUNT)) for part in window.parts}
    finish = Finish("reject", ranges=ranges, window=window, optimize="speed" if head.max_instructions else "size")
    return head._budget(finish)


def _louder(window: Window, samples: Array) -> Array:
    """The features of the same windows, were they to swing further about their means."""
    means = samples.mean(axis=1, keepdims=True)
    return window.rows(means + _GAIN * (samples - means), [])


def _exponent(name: str, values: Array) -> int:
    """16-bit counts stay as they are. Other values are scaled to half of that range, which leaves room for larger."""
    known = values[np.isfinite(values)]
    if (
        not len(known)
        or not known.any()
        or not ((known % 1).any() or known.min() < LOWEST_COUNT or known.max() > HIGHEST_COUNT)
    ):
        return 0
    low, high = np.quantile(known, [0.0001, 0.9999])  # a glitch is clamped rather than allowed to set the scale
    exponent = max(
        -MAX_EXPONENT, min(MAX_EXPONENT, 14 - math.frexp(max(abs(low), abs(high)) or np.abs(known).max())[1])
    )
    if math.ldexp(high - low, exponent) < 32:
        notify(f"channel {name!r} varies by little beside its size, so 16 bits resolve it badly; subtract an offset")
    return exponent
