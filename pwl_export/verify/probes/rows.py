"""Putting the probe rows together."""

import numpy as np

from pwl_export.model import Column, Frame, Model
from pwl_export.model.baseline import baseline_of
from pwl_export.model.limits import Array
from pwl_export.model.readers.calendar import FIRST_DAY, LAST_DAY
from pwl_export.model.readers.levels import SPACES
from pwl_export.verify.probes import boundaries
from pwl_export.verify.probes.derived import raw_probes, without_formulas
from pwl_export.verify.probes.rules import SOURCES
from pwl_export.verify.probes.space import Space

# Each weekday, each month's first day, a leap day, and the ends of the calendar.
_DAYS = (
    *range(-3, 4),
    *np.arange(648, 661).astype("datetime64[M]").astype("datetime64[D]").astype(int),
    FIRST_DAY,
    LAST_DAY,
)
_EXTREMES = (0.0, 5e-324, 2.3e-308, 1.5e-45, 1.2e-38, 2.0**31, 2.0**63, 3.4e38, 1.7e308, np.inf)


def probe_rows(model: Model, pairs: int = 600, ties: int = 60) -> Frame:
    """Return neighbouring floats across class boundaries, exact ties, and every awkward value in every column.

    It looks for `pairs` pairs of rows that lie across a boundary, and for a tie near `ties` of them.
    """
    if model.encoding.formulas:
        return raw_probes(model, probe_rows(without_formulas(model), pairs, ties))
    rng, space = np.random.default_rng(0), Space(model)
    source = SOURCES.of(model.rule)(space, rng)
    starts, ends = boundaries.bisect(space, *boundaries.explore(space, source, pairs, rng))
    some = rng.permutation(len(starts))[:ties]
    anywhere = np.array([*space.sample(100, rng), *boundaries.ties(space, source, starts[some], ends[some], rng)])

    corners, steps = source.corners(), np.repeat(source.steps(), 2, axis=1)  # once for each type of float
    starts, ends = np.concatenate([[starts, ends], steps], axis=1)
    frames = [
        *(space.frame(anywhere, rng.random(anywhere.shape) < 0.5, dtype) for dtype in (np.float64, np.float32)),
        space.frame(corners, corners > 0, np.float64),
    ]
    at_top = rng.random(starts.shape) < 0.5
    for dtype, half in ((np.float64, slice(0, None, 2)), (np.float32, slice(1, None, 2))):
        for these, those in ((starts, ends), (ends, starts)):
            facing = np.where(these == those, at_top, these < those)
            frames.append(space.frame(these[half], facing[half], dtype))
    # On a boundary a value read wrongly is most likely to change the class.
    return Frame.concatenate([*frames, *_awkward_rows(space, np.concatenate([starts, ends, anywhere]), rng)])


def padded_rows(model: Model, probes: Frame) -> Frame:
    """Some of the probe rows, with each kind of space round their text, and with what only looks like one."""
    if not any(column.is_text for column in model.encoding.inputs):
        return probes.take(slice(0))
    paddings = [*SPACES, "   ", "\N{ZERO WIDTH SPACE}"]
    rows = probes.take(np.linspace(0, len(probes) - 1, len(paddings)).astype(int))
    for column in model.encoding.columns:
        if column.is_text:
            words = zip(rows[column.name], paddings, strict=True)
            rows[column.name][:] = [padding + (word or "NA") + padding for word, padding in words]
    return rows


def _awkward_rows(space: Space, points: Array, rng: np.random.Generator) -> list[Frame]:
    model = space.model
    values = {column.name: _awkward_values(column, model.encoding.limit) for column in model.encoding.columns}
    # A wide model gets several columns' values in each row, which keeps the rows few.
    per_row = -(-len(values) // 32)
    frames = []
    for start in range(0, len(values), per_row):
        names = model.encoding.names[start : start + per_row]
        count = 2 * max(len(values[name]) for name in names)
        bases = points[rng.integers(len(points), size=count)]
        frame = space.frame(bases, np.zeros(bases.shape, dtype=bool), np.float64)
        for name in names:
            frame[name][:] = rng.permutation(np.resize(values[name], count))
        frames.append(frame)
    if per_row > 1:  # one missing value hides another when missing values are rejected
        bases = points[rng.integers(len(points), size=len(values))]
        frames.append(space.frame(bases, np.zeros(bases.shape, dtype=bool), np.float64))
        for row, name in enumerate(values):
            frames[-1][name][row] = values[name][0]
    return frames


def _awkward_values(column: Column, limit: int) -> Array:
    """The first is the column's missing value."""
    if text := column.text:
        near_misses = [word for level in text.levels[:4] for word in (level.swapcase(), level + " ")]
        return np.array([None, "", "unseen", *near_misses, *text.levels, *text.spellings[::7]], dtype=object)
    first, last = column.reader.cells(limit)
    cells = np.arange(first, last + 1) if column.levels else np.array([first, first + 1, 0, 1, last, last + 1])
    edges = np.r_[
        column.reader.edge(cells),
        _DAYS if column.is_date else (),
        *(one.reader.edge([1]) for one in column.more if one.reader.kind == "cuts"),
        *(one.reader.edge([1 - limit, 0, limit]) for one in column.more if one.reader.kind == "grid"),
    ]
    edges = np.union1d(edges, edges + 1) if column.levels else edges
    missing = [np.nan] * 12  # repeated, since a wrong fill shows only where it tips the class
    return np.concatenate([missing, edges, np.nextafter(edges, -np.inf), _EXTREMES, np.negative(_EXTREMES)])


def bin_edge_rows(model: Model, rows: Frame) -> Frame:
    """Return the first of these rows, and copies of it with a value on and just above each cut of the baseline."""
    places = []
    for histogram in (one for one in baseline_of(model).columns if one.column not in model.used_formulas):
        name = model.features[histogram.column]
        places += [(name, value) for cut in histogram.cuts for value in (cut, cut, np.nextafter(cut, np.inf))]
    copies = rows.take(np.zeros(1 + len(places), dtype=np.int64))
    for row, (name, value) in enumerate(places, 1):
        copies[name][row] = value
    return copies
