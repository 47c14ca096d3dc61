"""Noticing rows unlike those that a model was trained on, which usually means wrong units or spellings."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from pwl_export.errors import notify
from pwl_export.model.frame import listing
from pwl_export.model.limits import Array
from pwl_export.model.readers.calendar import LAST_DAY
from pwl_export.model.readers.levels import NEAR_MISS
from pwl_export.model.window import Recordings
from pwl_export.model.window.sensors import magnitudes

if TYPE_CHECKING:
    from pwl_export.model.model import Model

_MANY, _FEWEST = 0.1, 3  # the share of the rows, and their number, that call for a warning
_MOST = 0.5  # of the windows, since a new person or class alone moves some of their many features
_SLACK = 0.25  # of a column's training range, on either side of it
_SAMPLE = 400  # rows of each chunk, so that watching costs next to nothing
_MOST_NAMED = 3
_OTHER_SCALE = 1.4  # halfway to the next setting of a sensor's range, which doubles


def watched(model: "Model", chunks: Iterable[Array]) -> Iterator[Array]:
    """Pass the chunks on, and then warn of columns in which many values were missing, out of range or unseen."""
    used = model.used_columns
    rows, missing, strange = 0, np.zeros(len(used)), np.zeros(len(used))
    texts = [at for at in model.encoding.text_columns if at in used]
    near_misses = np.zeros(len(texts), dtype=np.int64)
    for chunk in chunks:
        if texts:
            near_misses += (chunk[:, texts] == NEAR_MISS).sum(axis=0)
        if len(chunk) >= _FEWEST:
            # Each sampled row stands for those skipped after it.
            some = np.asarray(chunk[:: 1 + len(chunk) // _SAMPLE | 1][:, used], dtype=np.float64)
            missing += len(chunk) * np.isnan(some).mean(axis=0)
            strange += len(chunk) * _is_strange(model, some).mean(axis=0)
            rows += len(chunk)
        yield chunk
    if not rows and not near_misses.any():
        return
    usual_missing = model.profile.gaps[used] * rows if model.profile else 0
    many = max(_MANY * rows, _FEWEST - 0.5)
    if model.window:
        _warn_of_windows(model, [used[at] for at in np.flatnonzero(strange >= max(many, _MOST * rows))], missing[0])
        return
    is_odd = strange - _pooled_shares(model) * rows >= many
    _warn([_strange_values(model, used[at], strange[at] / rows) for at in np.flatnonzero(is_odd)])
    few = [(at, n) for at, n in zip(texts, near_misses.tolist(), strict=True) if n and not is_odd[used.index(at)]]
    _warn([_near_misses(model, at, count) for at, count in few])
    often_missing = np.flatnonzero(missing - usual_missing >= many)
    _warn([_missing_values(model, used[at], missing[at] / rows) for at in often_missing])


def _warn_of_windows(model: "Model", odd_columns: list[int], missing: float) -> None:
    """Name the channels, since a user does not know their features."""
    assert model.window
    if channels := sorted({part.channel for part in model.window.parts_giving(odd_columns)}):
        names = listing([model.features[channel] for channel in channels])
        notify(f"in most windows, the signal in {names} is unlike that of training; check its units and its rate")
    if missing:
        notify("a window that misses a sample gets no class, and some do")


def warn_of_row(model: "Model", row: Array) -> None:
    """For one row, shape (1, columns), which is too few for `watched`."""
    used = model.used_columns
    if names := [model.encoding.names[used[at]] for at in np.flatnonzero(_is_strange(model, row[:, used]))]:
        notify(f"this row is unlike the training rows in {listing(names)}; check units, spelling and case")


def warn_of_units(model: "Model", recordings: Recordings) -> None:
    """Warn of each sensor whose signal is mostly weaker or stronger than any in training."""
    window = model.window
    assert window
    findings = []
    for sensor in window.sensors:
        sizes = magnitudes(recordings.samples[:, sensor.channels], window.length)
        if not len(sizes):
            continue
        usual, strong = np.quantile(sizes, [0.5, 0.9])
        size = strong if strong > _OTHER_SCALE**4 * sensor.strongest else usual  # a stream may be mostly at rest
        is_weak = 0 < size * _OTHER_SCALE < sensor.weakest
        is_strong = size > _OTHER_SCALE * sensor.strongest
        if is_weak or is_strong:
            names = listing([window.names[channel] for channel in sensor.channels])
            findings.append(
                f"the signal in {names} has a size of about {size:.3g}, against {sensor.weakest:.3g} to "
                f"{sensor.strongest:.3g} in training; check its units, and the range that the sensor is set to"
            )
    _warn(findings)


def _pooled_shares(model: "Model") -> Array:
    """Return, for each column that is read, the share of the training rows whose category was too rare to keep."""
    if not (model.profile and model.profile.pooled):
        return np.zeros(len(model.used_columns))
    return np.array(model.profile.pooled)[model.used_columns]


def _is_strange(model: "Model", values: Array) -> Array:
    low, high = model.usual_ranges[:, model.used_columns]
    slack = _SLACK * (high - low)
    is_strange: Array = (values < low - slack) | (values > high + slack)
    for at, position in enumerate(model.used_columns):
        if (column := model.encoding.columns[position]).is_date:  # new rows are expected to be later
            is_strange[:, at] = np.abs(values[:, at]) > LAST_DAY
        elif column.formula:  # a division by zero says nothing about units
            is_strange[:, at] &= np.isfinite(values[:, at])
        elif column.levels:
            codes = np.floor(values[:, at])
            is_strange[:, at] = ~(np.isin(codes, list(column.codes.values())) | np.isnan(codes))
    return is_strange


def _strange_values(model: "Model", at: int, share: float) -> str:
    column, (low, high) = model.encoding.columns[at], model.usual_ranges[:, at]
    if column.levels:
        return f"{share:.0%} of {column.name!r} is of categories not seen in training; check spelling and case"
    return f"{share:.0%} of {column.name!r} is clamped or far outside its usual {low:g} to {high:g}; check its units"


def _near_misses(model: "Model", at: int, count: int) -> str:
    how = "only in case, inner spaces, a full stop or Unicode form"
    return (
        f"in {count:,} of the rows, {model.encoding.names[at]!r} differs from a category {how}, and so counts as unseen"
    )


def _missing_values(model: "Model", at: int, share: float) -> str:
    outcome = "filled in" if model.encoding.missing == "fill" else "gives no class"
    formula = model.encoding.columns[at].formula
    column = repr(model.encoding.names[at]) + (f", which is {formula}," if formula else "")
    return f"{share:.0%} of {column} is missing, and {outcome}"


def _warn(findings: list[str]) -> None:
    for finding in findings[:_MOST_NAMED]:
        notify(finding)
    if findings[_MOST_NAMED:]:
        notify(f"the same is true of {len(findings) - _MOST_NAMED:,} more of the columns")
