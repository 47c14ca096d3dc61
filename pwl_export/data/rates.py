"""The rate of recordings, in samples a second: from their time stamps, from their files, or from the user."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pwl_export.data.clocks import holds_numbers, is_named_as_counter, words_of
from pwl_export.errors import InputError, notify, require
from pwl_export.model.frame import listing
from pwl_export.model.limits import MAX_RATE, MIN_RATE, Array

_TOLERANCE = 1.15  # a phone's or a logger's rate wanders by less
_FEWEST_TICKS = 8  # of a clock, within a recording whose rate it is to tell
_UNITS = {
    "milliseconds": (1e-3, r"ms(ec)?|millis|milliseconds?"),
    "microseconds": (1e-6, r"[uµμ]s(ec)?|micros|microseconds?"),
    "nanoseconds": (1e-9, r"ns(ec)?|nanos|nanoseconds?"),
    "seconds": (1.0, r"s|secs?|seconds?"),
}
_UNIX_TIMES = (9e8, 4e9)  # in seconds, from 1998 to 2096


class Rate(NamedTuple):
    """`guess` says what unit the time stamps were taken to have, if neither their name nor their form shows it."""

    hertz: float
    guess: str | None = None


def rate_of_stamps(name: str, values: Array, times: Array, edges: Array, names: Sequence[str]) -> Rate | None:
    """Return the rate that a column of time stamps gives. It refuses recordings that differ in theirs."""
    if holds_numbers(values) and is_named_as_counter(name):
        return None
    steps = np.array([_mean_step(times[start:end]) for start, end in pairwise(edges)])
    if np.isnan(steps).all():
        return None
    step = float(np.nanmedian(steps))
    seconds, guess = _unit(name, values, times, step)
    unit = "Hz" if seconds else f"samples to one step of {name!r}"
    require_one_rate(1 / (steps * (seconds or 1)), names, unit)
    if not seconds or not MIN_RATE <= 1 / (step * seconds) <= MAX_RATE:
        return None
    return Rate(_rounded(1 / (step * seconds)), guess)


def require_one_rate(rates: Array, names: Sequence[str], unit: str = "Hz", tolerance: float = _TOLERANCE) -> None:
    """Refuse recordings whose rates differ, and name those that are unlike the most. NaN is an unknown rate."""
    usual = float(np.nanquantile(rates, 0.5, method="lower"))
    odd = np.flatnonzero((rates > usual * tolerance) | (rates * tolerance < usual))
    if len(odd):
        others = ", ".join(f"{rate:g}" for rate in sorted({_rounded(rate) for rate in rates[odd]})[:4])
        named = listing([names[position] for position in odd.tolist()], 4)
        raise InputError(
            f"the recordings differ in their rate: most have {_rounded(usual):g} {unit}, but "
            f"{named} {'has' if len(odd) == 1 else 'have'} {others}; "
            "resample those, or leave them out",
        )


def settled_rate(given: float | None, found: Rate | None) -> float | None:
    """Return the rate that the user gave, or else that of the data. Only a guess may be overruled."""
    if given is None:
        if found and found.guess:
            notify(f"{found.guess}, which makes {found.hertz:g} Hz; if that is wrong, give `rate`")
        return found.hertz if found else None
    if found and not found.guess:
        require(is_same_rate(given, found.hertz), f"`rate` is {given:g} Hz, but the data has {found.hertz:g} Hz")
    return float(given)


def require_rate_of_model(trained: float | None, given: float | None, found: Rate | None, owner: object) -> None:
    """Refuse samples whose rate is known to differ from that of training."""
    is_guessed = given is None and found and found.guess
    rate = found.hertz if found and is_guessed else settled_rate(given, found)
    remedy = f" ({found.guess}; if that is wrong, give `rate`)" if found and is_guessed else ""
    if rate and trained:
        message = (
            f"{owner} has {rate:g} samples a second{remedy}, but the model was trained on {trained:g}; resample it"
        )
        require(is_same_rate(rate, trained), message)


def is_same_rate(one: float, other: float) -> bool:
    return max(one, other) <= _TOLERANCE * min(one, other)


def _mean_step(times: Array) -> float:
    """Return the mean time between samples, without any jumps. Samples may come in bursts, so no median will do."""
    steps = np.diff(times)
    ticks = steps[steps > 0]
    if len(ticks) < _FEWEST_TICKS:
        return np.nan
    longest = 3 * np.quantile(ticks, 0.9, method="lower")
    return float(steps[(steps >= 0) & (steps <= longest)].mean())


def _unit(name: str, values: Array, times: Array, step: float) -> tuple[float | None, str | None]:
    """Return the seconds in a unit of the column, and the guess that this rests on, if any."""
    if values.dtype.kind in "mM":
        tick = np.ones(1, f"m8[{np.datetime_data(values.dtype)[0]}]")
        return float(tick[0] / np.timedelta64(1, "s")), None
    if not holds_numbers(values):
        return 1.0, None
    words = words_of(name).split()
    for seconds, spellings in _UNITS.values():
        is_named = any(re.fullmatch(spellings, word) for word in words)
        if is_named:
            return seconds, None
    for seconds, _ in _UNITS.values():
        if _UNIX_TIMES[0] < times.min() * seconds and times.max() * seconds < _UNIX_TIMES[1] and step * seconds > 1e-5:
            return seconds, None if seconds < 1 or step < 1e3 else f"took {name!r} for seconds"
    if step == 1 or "tick" in name.lower():  # it may only count
        return None, None
    by_size = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": np.inf}
    unit = next(unit for unit, most in by_size.items() if step < most)
    return _UNITS[unit][0], f"took {name!r} for {unit}"


def _rounded(rate: float) -> float:
    """Return the rate to three digits, or to four or five if it is that close to a whole number."""
    if rate >= 1_000 and abs(rate - round(rate)) < 0.01:
        return float(round(rate))
    return float(f"{rate:.3g}")
