"""The model's input space in cells: a point holds the cell of each column."""

from collections.abc import Iterator

import numpy as np

from pwl_export.model import Answers, Frame, Grid, Model
from pwl_export.model.limits import Array


class Space:
    def __init__(self, model: Model) -> None:
        self.model, self._columns = model, model.encoding.columns
        readers = [column.reader for column in self._columns]
        self.is_number = np.array([not column.levels for column in self._columns])
        self.low, self.high = np.array([reader.cells(model.encoding.limit) for reader in readers]).T
        self.movable = np.array([at for at in model.used_columns if self.is_number[at]], dtype=np.int64)
        # A wide model has many grids, whose edges are found in one step.
        grids = [reader if isinstance(reader, Grid) else Grid(0, 0) for reader in readers]
        self._offsets, self._widths = np.array([(grid.offset, 2.0**-grid.exponent) for grid in grids]).T
        self._others = [at for at, reader in enumerate(readers) if reader is not grids[at]]

    def clip(self, points: Array) -> Array:
        clipped: Array = np.clip(points, self.low, self.high).astype(np.int64)
        return clipped

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """On a grid, points lie at every distance from the centre, since it does not say where the data lay."""
        spread = self.high * np.exp2(rng.uniform(-8, 0, (count, 1)))
        points = np.rint(rng.normal(size=spread.shape) * np.maximum(spread, 1))
        return self.clip(np.where(self.low < 0, points, rng.integers(0, self.high + 1, spread.shape)))

    def numbers(self, points: Array) -> Array:
        """The lowest raw values in each point's cells, as C takes them."""
        numbers: Array = (points + self._offsets) * self._widths
        for at in self._others:
            numbers[:, at] = self._columns[at].reader.edge(points[:, at])
        return numbers

    def frame(self, points: Array, at_top: Array, dtype: type[np.floating]) -> Frame:
        """Raw rows. A number is the lowest of its cell or, where `at_top`, the highest that `dtype` has."""
        at_top = at_top & self.is_number
        with np.errstate(over="ignore"):
            exact = self.numbers(points + at_top)
            edges = exact.astype(dtype)
            edges = np.where(edges < exact, np.nextafter(edges, dtype(np.inf)), edges)
        with np.errstate(over="ignore"):
            values = np.where(at_top, np.nextafter(edges, dtype(-np.inf)), edges).astype(np.float64)
        return Frame(
            {
                column.name: np.array(column.levels, dtype=object)[points[:, at]] if column.is_text else values[:, at]
                for at, column in enumerate(self._columns)
            }
        )

    def decide(self, points: Array) -> Answers:
        if len(points) <= self.model.chunk_rows:
            return self.model.decide(self.numbers(points), True)
        return Answers.concatenate(self.model.decide(self.numbers(points[rows]), True) for rows in self.chunks(points))

    def chunks(self, points: Array) -> Iterator[Array]:
        """The points' row numbers, a few at a time, since a point may have thousands of features."""
        size = self.model.chunk_rows
        return iter(np.split(np.arange(len(points)), range(size, len(points), size)))

    def inputs(self, points: Array) -> Array:
        return self.model.rule_inputs(self.numbers(points))
