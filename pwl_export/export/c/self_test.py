"""The self-test. It makes its rows up from a seed, so it stores only each column's range and the right answers."""

import math

import numpy as np

from pwl_export.export.c.piece import Piece
from pwl_export.export.c.tables import Table
from pwl_export.model import Answers, Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Window

_SEEDS, _ROWS = 64, 8
_MOST_START = 2**15 - 8  # so that every value is a float
_MOST_FINE_START = 2**43  # likewise, for a double


class SelfTest(Piece):
    """A column's value is `(256 * start + 10 random bits) * 2^power`.

    For a model that takes doubles, `start` is wide enough to tell apart the values that a float cannot.
    A window model's features are tested on a window of noise, and its classifier on such rows of features.
    """

    def __init__(self, model: Model) -> None:
        self.tables, self._model = {}, model
        self.missing_column = model.encoding.inputs_behind(model.used_columns)[0]
        self.checksum = _stream_checksum(model, model.window) if model.window else 0
        starts, powers = np.array([_range(low, high, bool(model.familiar)) for low, high in _usual(model).T]).T
        whole = 256 * starts + (_random(np.arange(_SEEDS), len(starts)) >> 22)
        floats = np.ldexp(whole, powers)
        counts = np.floor(np.ldexp(whole, np.clip(powers, -24, 7)))
        floats[0, self.missing_column] = np.nan
        rows_of = {"F32": floats, "I32": counts} if not model.window else {}
        rows_of["I16"] = counts.clip(-(2**15), 2**15 - 1)
        if model.input_type == "float64" and not model.window:
            rows_of = {"F64": self._doubles()} | rows_of  # the first decide which seeds reach every class
        firsts = np.unique(self._decide(next(iter(rows_of.values()))).winner, return_index=True)[1].tolist()
        seeds = list(dict.fromkeys([0, *firsts, *range(_SEEDS)]))[:_ROWS]
        self.count = len(seeds)
        if "F64" in rows_of:  # only now, or the missing value's class would pass for one that the values reach
            rows_of["F64"][0, self.missing_column] = np.nan
        self._add("starts", starts, "Where each column's values start.")
        self._add("powers", powers, "The power of two that they are multiplied by.")
        self._add("seeds", seeds, "Each row's seed.")
        if model.window:
            self._add("units", [-one.exponent for one in model.window.channels], "A count is 2 to this power.")
        self.row_types = list(rows_of)
        checksums = np.concatenate([self._checksums(rows[seeds]) for rows in rows_of.values()])
        self._add("checksums", checksums, "For each type of row, a checksum of each row's class and any scores.")

    def _doubles(self) -> Array:
        """Return a row of doubles for each seed, and add the tables that the header makes them from."""
        model = self._model
        ranges = [_range(low, high, bool(model.familiar), _MOST_FINE_START) for low, high in _usual(model).T]
        starts, powers = np.array(ranges).T
        rows = np.ldexp(256 * starts + (_random(np.arange(_SEEDS), len(starts)) >> 22), powers)
        high, low = np.divmod(starts, 2**24)
        self._add("high", high, "For doubles, the high bits of where each column's values start.")
        self._add("low", low, "The low 24 bits.")
        self._add("fine_powers", powers, "The power of two that they are multiplied by.")
        return np.asarray(rows)

    def _decide(self, rows: Array) -> Answers:
        return self._model.decide(self._model.encoding.with_derived(rows))

    def _checksums(self, rows: Array) -> Array:
        found = self._decide(rows)
        scores = np.empty((0, len(rows))) if found.scores is None else found.scores * (found.winner >= 0)
        return checksum(np.vstack([found.winner + 1, scores]).T)

    def _add(self, name: str, values: Array | list[int], remark: str) -> None:
        self.tables[name] = Table(f"test_{name}", values, remark)


def checksum(rows: Array) -> Array:
    """Of each row of integers, in 16 bits."""
    total = np.zeros(len(rows), dtype=np.int64)
    for values in rows.astype(np.int64).T:
        total = (31 * total + values) % 2**32
    return np.asarray((total ^ total >> 16) % 2**16)


def state_rows(model: Model, rows: Array) -> Array:
    """A window's features as the C state holds them, with 0 for those that it does not work out."""
    assert model.window
    return np.asarray(rows * np.isin(np.arange(rows.shape[1]), model.window.columns_beside(model.used_columns)))


def _random(seeds: Array, count: int) -> Array:
    """Shape (seeds, count), from the generator in the template."""
    draws = [seeds.astype(np.int64) * 2_654_435_761 % 2**32]
    for _ in range(count):
        draws.append((1_664_525 * draws[-1] + 1_013_904_223) % 2**32)
    return np.array(draws[1:]).T


def _usual(model: Model) -> Array:
    ranges = model.usual_ranges[:, : len(model.encoding.inputs)].clip(-1e30, 1e30)
    for at, column in enumerate(model.encoding.inputs):
        if column.levels:
            ranges[:, at] = min(column.codes.values()), max(column.codes.values()) + 1
    return ranges


def _range(low: float, high: float, stays_inside: bool, most_start: int = _MOST_START) -> tuple[int, int]:
    """An unfamiliar row would test none of the weights."""
    step = max((high - low) / (2048 if stays_inside else 1024), abs(low) / (128 * most_start), 2.0**-100)
    power = round(math.log2(step))
    return round(math.ldexp((low + high) / 2, -power - 8)) - 2, power


def _stream_checksum(model: Model, window: Window) -> int:
    """Of the class and the features, for one window of noise."""
    channels = len(window.channels)
    counts = (_random(np.zeros(1), window.length * channels) >> 20) - 2048
    samples = np.ldexp(counts.reshape(1, -1, channels), [-one.exponent for one in window.channels])
    [rows] = model.chunks(samples)
    return int(checksum(np.c_[model.decide(rows).winner + 1, state_rows(model, rows)])[0])
