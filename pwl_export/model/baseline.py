"""How the training rows fell into bins, and the population stability index (PSI) of other rows against that.

A baseline holds only counts, round cuts that are no row's value, and categories that the model has anyway.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.model.column import Column
from pwl_export.model.encoding import Encoding
from pwl_export.model.frame import spare_name
from pwl_export.model.limits import MAX_CUT, MAX_LEVELS, Array, check_integer
from pwl_export.model.readers import Cuts

if TYPE_CHECKING:
    from pwl_export.model.model import Model

LEAST_SHARE = 1e-4  # that a bin counts as having, since the PSI of an empty one would be infinite
LARGE_PSI = 0.25
CHANCE_PSI = 100  # divided by the number of rows, it is a PSI that chance seldom reaches

_RANGES = 10
_LEEWAY = 0.02  # the share of the rows by which a cut may move to a round number
_LEVELS_SHARE = 0.05  # of the rows, up to which rare categories share a bin
_MOST_ROWS = 2**53


@dataclass(frozen=True)
class Histogram:
    """The training rows in each bin of one column. The last bin is for missing values.

    Numbers fall between the `cuts`. Categories fall into the `bins` that are listed for their levels, and any other
    into the last but one.
    """

    column: int
    counts: tuple[int, ...]
    cuts: tuple[float, ...] = ()
    bins: tuple[int, ...] = ()

    def check(self, column: Column) -> None:
        Cuts(self.cuts).check(column.name, MAX_LEVELS)
        for level_bin in self.bins:
            check_integer(level_bin, "a category's bin", 0, MAX_LEVELS)
        is_sound = len(self.bins) == len(column.levels) and not (self.bins and self.cuts)
        require(is_sound and len(self.counts) == self.size, f"the baseline does not fit the column {column.name!r}")

    @property
    def size(self) -> int:
        return max(self.bins) + 3 if self.bins else len(self.cuts) + 2

    def count(self, column: Column, values: Array) -> Array:
        """Count the values in each bin. They are given as C takes them."""
        if self.bins:
            codes = np.array(list(column.codes.values()))
            order = np.argsort(codes)
            nearest = order[np.searchsorted(codes[order], np.floor(values)).clip(max=len(codes) - 1)]
            bins = np.where(codes[nearest] == np.floor(values), np.array(self.bins)[nearest], self.size - 2)
        else:
            bins = np.searchsorted(Cuts(self.cuts).doubles, values)
        return np.bincount(np.where(np.isnan(values), self.size - 1, bins), minlength=self.size)

    def names(self, column: Column) -> list[str]:
        """Say what each bin holds."""
        if self.bins:
            names = [""] * (self.size - 2)
            for level, at in zip(column.levels, self.bins, strict=True):
                others = self.bins.count(at) - 1
                names[at] = names[at] or (f"{level} or {others} more" if others else str(level))
            return [*names, "(any other)", "(missing)"]
        cuts = [f"{cut:.15g}" for cut in self.cuts]
        if not cuts:
            return ["any value", "(missing)"]
        between = [f"over {low} up to {high}" for low, high in pairwise(cuts)]
        return [f"up to {cuts[0]}", *between, f"over {cuts[-1]}", "(missing)"]


@dataclass(frozen=True)
class Baseline:
    """A histogram for each column that is read, and how many rows got each class and, last, no class.

    If the answers `are_recounted`, they are those of other rows, with which the model was given a new decision.
    """

    columns: tuple[Histogram, ...]
    answers: tuple[int, ...]
    are_recounted: bool = False

    def check(self, encoding: Encoding, used_columns: list[int], classes: int) -> None:
        for counts in self.counts:
            for count in counts:
                check_integer(count, "a count in the baseline", 0, _MOST_ROWS)
            require(sum(counts), "the baseline needs some rows")
        for histogram in self.columns:
            check_integer(histogram.column, "a column of the baseline", 0, len(encoding.columns) - 1)
            histogram.check(encoding.columns[histogram.column])
        require(isinstance(self.are_recounted, bool), "are_recounted must be true or false")
        is_whole = [histogram.column for histogram in self.columns] == used_columns and len(self.answers) == classes + 1
        require(is_whole, "the baseline needs counts for each column that is read, and for each class")

    @property
    def counts(self) -> list[tuple[int, ...]]:
        """Those of each column, and then those of the answers."""
        return [*(histogram.counts for histogram in self.columns), self.answers]

    @property
    def answers_limit(self) -> float:
        """The least PSI of the answers that is large, however many the new rows. Few counted answers raise it."""
        return max(LARGE_PSI, CHANCE_PSI / sum(self.answers)) if self.are_recounted else LARGE_PSI


def baseline_of(model: "Model") -> Baseline:
    if model.baseline is None:
        raise InputError(
            "this model holds no counts of its training rows, which drift is measured against; add them with: "
            "pwl-export import MODEL TRAINING_DATA -o NEW_MODEL"
        )
    return model.baseline


def with_baseline(model: "Model", chunks: Iterable[Array]) -> "Model":
    """Return the model with the counts of these rows, which come as `Model.decide` takes them."""
    chunks = list(chunks)
    histograms = []
    for at in model.used_columns:
        values = np.concatenate([chunk[:, at] for chunk in chunks]).astype(np.float64)
        histograms.append(_histogram(at, model.encoding.columns[at], values))
    return replace(model, baseline=Baseline(tuple(histograms), tuple(count_answers(model, chunks).tolist())))


def count_answers(model: "Model", chunks: Iterable[Array]) -> Array:
    size = len(model.classes) + 1
    return np.asarray(sum(np.bincount(model.decide(chunk).winner % size, minlength=size) for chunk in chunks))


def count_rows(model: "Model", chunks: Iterable[Array]) -> list[Array]:
    """Count other rows in the bins of the model's baseline, in the order of `Baseline.counts`."""
    chunks = list(chunks)
    counts = []
    for histogram in baseline_of(model).columns:
        values = np.concatenate([chunk[:, histogram.column] for chunk in chunks]).astype(np.float64)
        counts.append(histogram.count(model.encoding.columns[histogram.column], values))
    return [*counts, count_answers(model, chunks)]


def watched_names(model: "Model") -> list[str]:
    """Name the columns that are read, and last the answers."""
    names = [model.encoding.names[at] for at in model.used_columns]
    return [*names, spare_name("prediction", names)]


def bin_names(model: "Model") -> list[list[str]]:
    """Say what each bin holds, in the order of `Baseline.counts`."""
    names = [one.names(model.encoding.columns[one.column]) for one in baseline_of(model).columns]
    return [*names, [*map(str, model.classes), "(no class)"]]


def stability(model: "Model", chunks: Iterable[Array]) -> dict[str, float]:
    """Return the PSI of each column that is read, and of the answers."""
    pairs = zip(baseline_of(model).counts, count_rows(model, chunks), strict=True)
    return {name: psi(*pair) for name, pair in zip(watched_names(model), pairs, strict=True)}


def psi(expected_counts: Any, seen_counts: Any) -> float:
    expected = np.maximum(np.divide(expected_counts, np.sum(expected_counts)), LEAST_SHARE)
    seen = np.maximum(np.divide(seen_counts, np.sum(seen_counts)), LEAST_SHARE)
    return float((seen - expected) @ np.log(seen / expected))


def typical_value(model: "Model", at: int) -> Any:
    """Return a raw value for examples: one of the commonest category, or a round number near the median."""
    column = model.encoding.columns[at]
    if at in model.used_inputs and at not in model.used_columns and model.profile and not model.window:
        low, high = model.usual_ranges[:, at].tolist()  # only a formula reads it
        return _roundest(low, high) if low < high else low
    if not (model.baseline and at in model.used_columns):
        return column.typical(model.encoding.limit)
    histogram = model.baseline.columns[model.used_columns.index(at)]
    if histogram.bins:
        return column.levels[histogram.bins.index(min(histogram.bins))]
    low, high = model.usual_ranges[:, at].tolist()
    edges = np.clip([low, *histogram.cuts, high], low, high)
    known = np.cumsum(histogram.counts[:-1])
    middle = int(np.searchsorted(known, known[-1] / 2))
    return _roundest(np.nextafter(edges[middle], -np.inf), np.nextafter(edges[middle + 1], np.inf))


def _histogram(at: int, column: Column, values: Array) -> Histogram:
    if column.levels:
        histogram = Histogram(at, (), bins=_level_bins(column, values))
    elif column.is_date:  # new rows are expected to be later, so only the share of missing dates is watched
        histogram = Histogram(at, ())
    else:
        histogram = Histogram(at, (), cuts=_round_cuts(values))
    return replace(histogram, counts=tuple(histogram.count(column, values).tolist()))


def _level_bins(column: Column, values: Array) -> tuple[int, ...]:
    """Give each common category a bin, from the commonest down, and let rare ones share theirs."""
    each_alone = Histogram(0, (), bins=tuple(range(len(column.levels))))
    counts = each_alone.count(column, values)[:-2]
    bins = [0] * len(counts)
    current = filled = 0
    for level in np.argsort(-counts, kind="stable"):
        if filled >= _LEVELS_SHARE * len(values):
            current += 1
            filled = 0
        bins[level] = current
        filled += counts[level]
    return tuple(bins)


def _round_cuts(values: Array) -> tuple[float, ...]:
    """Return a cut near each decile. It is the roundest number there that no row has."""
    distinct, counts = np.unique(values[np.abs(values) < MAX_CUT], return_counts=True)
    shares = np.cumsum(counts)[:-1] / max(1, int(counts.sum()))  # of the rows below each gap between two values
    if not len(shares):
        return ()
    cuts = set()
    for gap in {np.abs(shares - decile / _RANGES).argmin() for decile in range(1, _RANGES)}:
        near = np.flatnonzero(np.abs(shares - shares[gap]) <= _LEEWAY)
        cut = _roundest(distinct[near[0]], distinct[near[-1] + 1])
        above = int(np.searchsorted(distinct, cut, side="right"))
        if distinct[above - 1] == cut:
            cut = _roundest(cut, distinct[above])
        cuts.add(cut)
    return tuple(sorted(cuts))


def _roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits that lies strictly between these, or else the lower one."""
    middle = float(low) / 2 + float(high) / 2
    first = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    rounded = (round(middle, digits) + 0.0 for digits in range(first, first + 18))
    return next((value for value in rounded if low < value < high), float(low))
