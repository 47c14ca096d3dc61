"""Training rows as codes, at the finest that a scorecard or a forest may read them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pwl_export.errors import require
from pwl_export.model import MISSING_CODE, AsIs, Calendar, Column, Cuts, Encoding, Label, Lookup
from pwl_export.model.limits import MAX_FEATURE, Array
from pwl_export.train.optimisers.forests.cuts import fine_cuts
from pwl_export.train.prepare.dataset import Dataset, level_positions

_MOST_ROWS = 250_000
_RARE, _RARE_SHARE = (
    10,
    0.01,
)  # a level, or the missing values, with fewer rows than both of these is too rare to learn from
_PRIOR_ROWS = 10


@dataclass(frozen=True, eq=False)
class Feature:
    """One reading of a column. Its *bins* are its codes, counted from the lowest."""

    column: int
    encoding: Encoding  # of its column alone, with this reading last
    bins: Array  # of each row
    direction: int = 0
    roundness: Array | None = None  # of each cut

    @cached_property
    def reading(self) -> Column:
        return self.encoding.readings[-1]

    @cached_property
    def has_missing(self) -> bool:
        """Whether missing values have a code of their own, which is then bin 0."""
        return self.encoding.spans[-1][0] == MISSING_CODE

    @cached_property
    def size(self) -> int:
        return self.encoding.spans[-1][1] + 1 + self.has_missing

    def bins_of(self, numbers: Array) -> Array:
        return np.asarray(self.encoding.encode(numbers[:, [self.column]])[-1] + self.has_missing, np.intp)

    @property
    def is_ordered(self) -> bool:
        return self.roundness is not None

    @property
    def entry_bytes(self) -> int:
        """Roughly what it takes to read it at all."""
        return 4 + len(self.reading.levels)

    @property
    def cut_bytes(self) -> int:
        return 4 * self.is_ordered


class Binned:
    """Of two classes only one has points, so `owners` lists the classes that do."""

    def __init__(self, data: Dataset, positive: Label | None, directions: dict[str, int], is_fold: bool) -> None:
        """`directions` has 1 or -1 for each column with which the positive class's score must rise or fall."""
        data = data.sample(_MOST_ROWS, np.random.default_rng(0))
        classes = len(data.classes)
        self.data = data
        self.focus = data.classes.index(positive) if positive in data.classes else classes - 1
        self.owners = [self.focus] if classes == 2 else list(range(classes))
        self.targets = (data.y == np.array(self.owners)[:, None]).astype(np.float64)
        self._fewest_rows = max(1, min(_RARE, _RARE_SHARE * len(data)))
        self.features: list[Feature] = []
        for position, column in enumerate(data.columns):
            readings = self._readings(position, directions.get(column.name, 0))
            self.features += [feature for feature in readings if np.ptp(feature.bins)]
        if is_fold and not self.features:  # it lacks the few rows that differ, and has nothing to learn
            blank = replace(data.columns[0], reader=Cuts((0,)), map=AsIs())
            self.features = [replace(self._feature(0, blank), roundness=np.ones(1))]
        require(self.features, "no column varies, so nothing can tell the classes apart")

    def direction(self, feature: Feature, owner: int) -> int:
        """Return the way that an owner's points must go. The other classes' go against the positive one's."""
        return feature.direction if owner == self.focus else -feature.direction

    def _readings(self, position: int, direction: int) -> list[Feature]:
        column = self.data.columns[position]
        values = self.data.numbers[:, position]
        if column.levels:
            return [self._feature(position, replace(column, map=self._lookup(column, values)))]
        is_missing = np.isnan(values)
        if is_missing.all():
            return []
        cuts = fine_cuts(values)
        reader = Cuts(tuple(cuts))
        fill = MISSING_CODE
        if is_missing.sum() < self._fewest_rows:
            fill = int(np.searchsorted(reader.doubles, np.quantile(values[~is_missing], 0.5, method="nearest")))
        number = self._feature(position, replace(column, reader=reader, map=AsIs(fill)))
        readings = [replace(number, direction=direction, roundness=np.array(list(cuts.values())))]
        if column.is_date and not direction:
            for part in ("weekday", "month"):
                calendar = Column(f"{part} of {column.name}", Calendar(part), AsIs(MISSING_CODE))
                readings.append(self._feature(position, calendar))
        return readings

    def _feature(self, position: int, reading: Column) -> Feature:
        if isinstance(reading.reader, Calendar):
            reading = replace(self.data.columns[position], more=(reading,))
        feature = Feature(position, Encoding((reading,), MAX_FEATURE), np.empty(0))
        return replace(feature, bins=feature.bins_of(self.data.numbers))

    def _lookup(self, column: Column, values: Array) -> Lookup:
        """Rank the levels by how they act on the label, so that a cut can part them. Rare ones join the unseen."""
        unseen = len(column.levels)
        count = unseen + 2  # the last is for missing values
        levels = level_positions(column, values, if_missing=unseen + 1)
        is_rare = np.bincount(levels, minlength=count) < self._fewest_rows
        pooled = np.where(is_rare, unseen, np.arange(count))
        levels = pooled[levels]
        weights = self.data.weights
        residuals = self.targets - np.average(self.targets, axis=1, weights=weights)[:, None]
        sizes = np.bincount(levels, weights, count) + _PRIOR_ROWS
        effects = np.array([np.bincount(levels, of_owner * weights, count) for of_owner in residuals]) / sizes
        kept = np.unique(pooled)
        ranks = np.empty(count, dtype=np.int64)
        ranks[kept[np.argsort(along_main_direction(effects, sizes)[kept], kind="stable")]] = np.arange(len(kept))
        *codes, of_unseen, of_missing = ranks[pooled].tolist()
        return Lookup(tuple(codes), of_unseen, of_missing)


def along_main_direction(effects: Array, sizes: Array) -> Array:
    """Return one number for each column of `effects`, which has a row for each class."""
    return np.asarray(np.linalg.eigh((effects * sizes) @ effects.T)[1][:, -1] @ effects)
