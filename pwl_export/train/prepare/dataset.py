"""Training rows in the one form that every trainer takes."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar
from uuid import UUID, uuid4

import numpy as np

from pwl_export.errors import require
from pwl_export.model import Column, Frame, Label, Lookup, Model, Profile
from pwl_export.model.column import PLACEHOLDER
from pwl_export.model.frame import listing
from pwl_export.model.labels import check_labels
from pwl_export.model.limits import MAX_FEATURES, MAX_INTEGER_LEVEL, MAX_LEVELS, Array
from pwl_export.train.prepare.splits import group_ids, sample_rows

Prepared = TypeVar("Prepared")


@dataclass(frozen=True, eq=False)
class Dataset:
    """`numbers` holds the rows as C takes them. `columns` have names and levels, but no scales yet."""

    columns: tuple[Column, ...]
    numbers: Array
    y: Array
    classes: tuple[Label, ...]
    weights: Array
    groups: Array | None = None
    times: Array | None = None  # numbers that rise with time, if the latest rows are to be held out
    class_weights: Array | None = None  # the part of each row's weight that is its class's
    amplified: Array | None = None  # for windows: `numbers` of a somewhat stronger signal
    recorded: Array | None = None  # `numbers` before any column was hidden or, for windows, any offset or gain changed
    leeway: Array | None = None  # for windows: how far each column of a healthy sensor may stray from those
    formulas: dict[str, str] = field(default_factory=dict)  # of the last columns, by their names
    token: UUID = field(default_factory=uuid4, init=False)  # by which a worker knows rows that it has had before
    _prepared: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @staticmethod
    def of(frame: Frame, labels: Array, weights: Array, groups: Any, categorical: Collection[str]) -> "Dataset":
        _check_width(len(frame.columns))  # each makes a feature at least
        categorical = set(categorical)
        unknown = sorted(categorical - set(frame.columns), key=str)
        require(not unknown, f"there is no column {listing(unknown)} to treat as categories")
        classes, y = np.unique(labels, return_inverse=True)
        plain = tuple(label.item() if isinstance(label, np.generic) else label for label in classes)
        require(len(plain) > 1, f"the labels hold only one class, {listing(plain)}; a classifier needs two")
        check_labels(plain, None)
        columns = tuple(_describe(name, frame[name], name in categorical) for name in frame.columns)
        _check_width(sum(map(width_of, columns)))
        numbers = np.array([column.numbers(frame[column.name]) for column in columns]).T
        return Dataset(columns, numbers, y, plain, weights / weights.mean(), groups)

    def __len__(self) -> int:
        return len(self.y)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_prepared": {}}

    def cached(self, key: Hashable, prepare: Callable[[], Prepared]) -> Prepared:
        """Return what `prepare` makes of these rows. It is made once in each process, for all the candidates."""
        if key not in self._prepared:
            self._prepared[key] = prepare()
        prepared: Prepared = self._prepared[key]
        return prepared

    @cached_property
    def distinct_rows(self) -> int:
        return len({row.tobytes() for row in self.numbers})

    @cached_property
    def units(self) -> Array:
        """Each row's group, counted from 0. Without groups, each row is one of its own."""
        if self.groups is None:
            return np.arange(len(self))
        return np.asarray(np.unique(group_ids(self.groups), return_inverse=True)[1])

    @property
    def labels(self) -> Array:
        return np.asarray(np.array(self.classes)[self.y])

    @property
    def counts(self) -> Array:
        """How many real rows each stands for, in proportion."""
        return self.weights if self.class_weights is None else self.weights / self.class_weights

    def take(self, rows: Array) -> "Dataset":
        """Return some of the rows. Classes that they lack are dropped."""
        present, y = np.unique(self.y[rows], return_inverse=True)
        return replace(
            self,
            numbers=self.numbers[rows],
            y=y,
            classes=tuple(self.classes[c] for c in present),
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            class_weights=None if self.class_weights is None else self.class_weights[rows],
            amplified=None if self.amplified is None else self.amplified[rows],
            recorded=None if self.recorded is None else self.recorded[rows],
        )

    def sample(self, most: int, rng: np.random.Generator) -> "Dataset":
        """Return about `most` rows, with every class."""
        rows, weights = sample_rows(self.y, self.weights, most, rng)
        return self if len(rows) == len(self) else replace(self.take(rows), weights=weights)

    def keeping(self, columns: list[int]) -> "Dataset":
        """Blank all the other columns. They stay in place, so that a caller's array does not shift."""
        return replace(self, numbers=np.where(np.isin(np.arange(len(self.columns)), columns), self.numbers, np.nan))

    def describing(self, model: Model) -> Model:
        """Return the model with what these rows show of its columns, which trainers need not know."""
        columns = []
        for column, given, values in zip(model.encoding.columns, self.columns, self.numbers.T, strict=True):
            if (
                "NA" in column.levels and not np.isnan(values).any()
            ):  # pandas and many loaders read this code as missing
                position = column.levels.index("NA")
                column = column.with_map(
                    fill=column.map.values[position] if isinstance(column.map, Lookup) else position
                )
            columns.append(replace(column, is_date=given.is_date))
        encoding = replace(model.encoding, columns=tuple(columns))
        profile = Profile.of(self.numbers if self.recorded is None else self.recorded)
        if self.leeway is not None:
            profile = replace(profile, low=profile.low - self.leeway, high=profile.high + self.leeway)
        return replace(model, encoding=encoding, profile=profile)

    def chunks(self, model: Model) -> Iterator[Array]:
        return (self.numbers[at : at + model.chunk_rows] for at in range(0, len(self), model.chunk_rows))

    def recoded_for(self, model: Model) -> "Dataset":
        """Return the rows with the codes of a finished model, which may have dropped some categories."""
        numbers = self.numbers.copy()
        for given, column, values in zip(self.columns, model.encoding.columns, numbers.T, strict=True):
            if column.text and given.levels != column.levels:
                codes = np.array([column.text.code(level) for level in given.levels])
                is_level = values >= 0
                values[is_level] = codes[values[is_level].astype(np.int64)]
        return replace(self, columns=model.encoding.columns, numbers=numbers)

    def positions_in(self, classes: tuple[Label, ...]) -> Array:
        """Return the position of each row's class among other classes, or -1 where they lack it."""
        positions = [classes.index(label) if label in classes else -1 for label in self.classes]
        return np.asarray(np.array(positions)[self.y])

    def predictions(self, model: Model) -> Array:
        """Return the model's answers as positions in its own classes, with -1 for no class."""
        return np.concatenate([model.decide(chunk).winner for chunk in self.chunks(model)])


def width_of(column: Column) -> int:
    """Count the features that the column makes."""
    return len(column.levels) or 1


def level_positions(column: Column, values: Array, if_missing: int) -> Array:
    """Return the position of each training row's level. A pooled level comes after the last. The codes must rise."""
    codes = list(column.codes.values())
    positions = np.where(np.isin(values, codes), np.searchsorted(codes, values), len(codes))
    return np.where(np.isnan(values), if_missing, positions)


def _check_width(width: int) -> None:
    require(width <= MAX_FEATURES, f"the columns make {width:,} features; the limit is {MAX_FEATURES:,}")


def _describe(name: str, values: Array, categorical: bool) -> Column:
    """Return the column for numbers, dates, or text with None for missing values."""
    if values.dtype.kind == "M":
        return replace(Column.number(name), is_date=True)
    if values.dtype == object:
        counts = Counter(word for word in values.tolist() if word is not None)
    else:
        counts = Counter(values[~np.isnan(values)].astype(np.int64).tolist() if categorical else ())
    if not counts:
        return Column.number(name, 0, 0)
    # A level that one row has teaches nothing and may name a person, so it is pooled with the unseen ones.
    commonest = sorted(counts, key=lambda level: (-counts[level], level))[:MAX_LEVELS]
    levels = sorted(level for level in commonest if counts[level] > 1)
    column = Column.category(name, tuple(levels) or (PLACEHOLDER if values.dtype == object else -MAX_INTEGER_LEVEL,), 1)
    column.check(1)
    return column
