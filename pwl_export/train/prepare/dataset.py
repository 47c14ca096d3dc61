"""Training rows in the one form that every trainer takes."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pwl_export.errors import require
from pwl_export.model import Column, Frame, Label, Lookup, Model, Profile
from pwl_export.model.column import PLACEHOLDER
from pwl_export.model.frame import listing
from pwl_export.model.labels import check_labels
from pwl_export.model.limits import MAX_FEATURES, MAX_INTEGER_LEVEL, MAX_LEVELS, Array
from pwl_export.train.search.folds import sample_rows


@dataclass(frozen=True, eq=False)
class Dataset:
    """`numbers` holds the rows as C takes them. `columns` have names and levels, but no scales yet."""

    columns: tuple[Column, ...]
    numbers: Array
    y: Array
    classes: tuple[Label, ...]
    weights: Array
    groups: Array | None = None
    emphasis: Array | None = None  # the part of each row's weight that is its class's
    louder: Array | None = None  # for windows: `numbers` of a somewhat stronger signal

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

    @property
    def counts(self) -> Array:
        """How many real rows each stands for, in proportion."""
        return self.weights if self.emphasis is None else self.weights / self.emphasis

    def take(self, rows: Array) -> "Dataset":
        """Some of the rows. Classes that they lack are dropped."""
        present, y = np.unique(self.y[rows], return_inverse=True)
        return replace(
            self,
            numbers=self.numbers[rows],
            y=y,
            classes=tuple(self.classes[c] for c in present),
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            emphasis=None if self.emphasis is None else self.emphasis[rows],
            louder=None if self.louder is None else self.louder[rows],
        )

    def sample(self, most: int, rng: np.random.Generator) -> "Dataset":
        """About `most` rows, with every class."""
        rows, weights = sample_rows(self.y, self.weights, most, rng)
        return self if len(rows) == len(self) else replace(self.take(rows), weights=weights)

    def keeping(self, columns: list[int]) -> "Dataset":
        """The other columns go blank but stay in place, so that a caller's array does not shift."""
        return replace(self, numbers=np.where(np.isin(np.arange(len(self.columns)), columns), self.numbers, np.nan))

    def describing(self, model: Model) -> Model:
        """Return the model with what these rows show of its columns, which trainers need not know."""
        columns = []
        for column, given, values in zip(model.encoding.columns, self.columns, self.numbers.T, strict=True):
            if "NA" in column.levels and not np.isnan(values).any():  # pandas and many loaders read this code as a gap
                position = column.levels.index("NA")
                column = column.with_map(
                    fill=column.map.values[position] if isinstance(column.map, Lookup) else position
                )
            columns.append(replace(column, is_date=given.is_date))
        encoding = replace(model.encoding, columns=tuple(columns))
        return replace(model, encoding=encoding, profile=Profile.of(self.numbers))

    def chunks(self, model: Model) -> Iterator[Array]:
        return (self.numbers[at : at + model.chunk_rows] for at in range(0, len(self), model.chunk_rows))

    def predictions(self, model: Model) -> Array:
        """The model's answers as positions in these classes, or -1."""
        positions = np.array([self.classes.index(c) if c in self.classes else -1 for c in model.classes] + [-1])
        found = [model.decide(chunk).winner for chunk in self.chunks(model)]
        predictions: Array = positions[np.concatenate(found)]
        return predictions

    def misses(self, model: Model) -> Array:
        """Each row's weight if the model gets it wrong, and 0 if right."""
        return np.asarray(self.weights * (self.predictions(model) != self.y))


def width_of(column: Column) -> int:
    """How many features the column makes."""
    return len(column.levels) or 1


def level_positions(column: Column, values: Array, if_gap: int) -> Array:
    """Return the position of each training row's level. A pooled level comes after the last. The codes must rise."""
    codes = list(column.codes.values())
    positions = np.where(np.isin(values, codes), np.searchsorted(codes, values), len(codes))
    return np.where(np.isnan(values), if_gap, positions)


def _check_width(width: int) -> None:
    require(width <= MAX_FEATURES, f"the columns make {width:,} features; the limit is {MAX_FEATURES:,}")


def _describe(name: str, values: Array, categorical: bool) -> Column:
    """`values` are numbers, dates, or text with None for gaps."""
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
