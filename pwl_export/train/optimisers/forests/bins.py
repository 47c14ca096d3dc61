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
_RARE, _RARE_SHARE = 10, 0.01  # a level or a gap with fewer rows than both of these is too rare to learn from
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
    def has_gap(self) -> bool:
        """If so, it is bin 0."""
        return self.encoding.spans[-1][0] == MISSING_CODE

    @cached_property
    def size(self) -> int:
        return self.encoding.spans[-1][1] + 1 + self.has_gap

    def bins_of(self, numbers: Array) -> Array:
        return np.asarray(self.encoding.encode(numbers[:, [self.column]])[-1] + self.has_gap, np.intp)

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
        self.data = data = data.sample(_MOST_ROWS, np.random.default_rng(0))
        classes = len(data.classes)
        self.focus = data.classes.index(positive) if positive in data.classes else classes - 1
        self.owners = [self.focus] if classes == 2 else list(range(classes))
        self.targets = (data.y == np.array(self.owners)[:, None]) * 1.0
        self._rare = min(_RARE, _RARE_SHARE * len(data))
        features = [
            one for at, column in enumerate(data.columns) for one in self._read(at, directions.get(column.name, 0))
        ]
        self.features = [one for one in features if one.bins.min() < one.bins.max()]
        if is_fold and not self.features:  # it lacks the few rows that differ, and has nothing to learn
            blank = replace(data.columns[0], reader=Cuts((0,)), map=AsIs())
            self.features = [replace(self._feature(0, blank), roundness=np.ones(1))]
        require(self.features, "no column varies, so nothing can tell the classes apart")

    def direction(self, feature: Feature, owner: int) -> int:
        """The other classes' points go the other way, so that the probability obeys too."""
        return feature.direction if owner == self.focus else -feature.direction

    def _read(self, at: int, direction: int) -> list[Feature]:
        column = self.data.columns[at]
        values = self.data.numbers[:, at]
        if column.levels:
            return [self._feature(at, replace(column, map=self._lookup(column, values)))]
        cuts = fine_cuts(values)
        gaps = np.isnan(values)
        if gaps.all():
            return []
        reader, has_gap = Cuts(tuple(cuts)), gaps.sum() >= max(1, self._rare)
        middle = int(np.searchsorted(reader.doubles, np.quantile(values[~gaps], 0.5, method="nearest")))
        number = self._feature(at, replace(column, reader=reader, map=AsIs(MISSING_CODE if has_gap else middle)))
        parts = ("weekday", "month") * (column.is_date and not direction)
        return [
            replace(number, direction=direction, roundness=np.array(list(cuts.values()))),
            *(
                self._feature(at, Column(f"{part} of {column.name}", Calendar(part), AsIs(MISSING_CODE)))
                for part in parts
            ),
        ]

    def _feature(self, at: int, reading: Column) -> Feature:
        whole = replace(self.data.columns[at], more=(reading,)) if isinstance(reading.reader, Calendar) else reading
        feature = Feature(at, Encoding((whole,), MAX_FEATURE), np.empty(0))
        return replace(feature, bins=feature.bins_of(self.data.numbers))

    def _lookup(self, column: Column, values: Array) -> Lookup:
        """Levels are ranked by how they act on the label, so that a cut can part them. Rare ones join the unseen."""
        unseen = len(column.levels)
        groups = level_positions(column, values, if_gap=unseen + 1)
        is_rare = np.bincount(groups, minlength=unseen + 2) < max(1, self._rare)
        pooled = np.where(is_rare, unseen, np.arange(unseen + 2))
        weights, groups = self.data.weights, pooled[groups]
        residuals = self.targets - np.average(self.targets, axis=1, weights=weights)[:, None]
        sizes = np.bincount(groups, weights, unseen + 2) + _PRIOR_ROWS
        effects = np.array([np.bincount(groups, one * weights, unseen + 2) for one in residuals]) / sizes
        kept = np.unique(pooled)
        ranks = np.empty(unseen + 2, dtype=np.int64)
        ranks[kept[np.argsort(along_main_direction(effects, sizes)[kept], kind="stable")]] = np.arange(len(kept))
        *codes, other, gap = ranks[pooled].tolist()
        return Lookup(tuple(codes), other, gap)


def along_main_direction(effects: Array, sizes: Array) -> Array:
    """One number for each column of `effects`, which has a row for each class."""
    return np.asarray(np.linalg.eigh((effects * sizes) @ effects.T)[1][:, -1] @ effects)
