"""From a raw row to integer features."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.model.column import Column
from pwl_export.model.formulas import Formula, computed, operands, over_inputs
from pwl_export.model.frame import Frame, as_array, column_keys, listing, match_columns
from pwl_export.model.limits import MAX_FEATURE, MAX_FEATURES, Array, check_integer
from pwl_export.model.maps import Feature

_BLOCK_ROWS, _BLOCK_VALUES = 128, 2**15


class Block(NamedTuple):
    """Features whose columns have one kind of reader and one kind of map, so that one piece of code makes them all."""

    positions: list[int]  # among the model's features
    features: list[Feature]
    columns: list[Column]  # the reading that makes each feature

    @property
    def readers(self) -> list[Any]:
        return [column.reader for column in self.columns]

    def take(self, members: Iterable[int]) -> "Block":
        kept = list(members)
        return Block(
            [self.positions[at] for at in kept], [self.features[at] for at in kept], [self.columns[at] for at in kept]
        )


@dataclass(frozen=True)
class Encoding:
    """The columns that a model takes, and after them any that it derives.

    Features lie within ±`limit`, and `missing` is "fill" or "reject".
    """

    columns: tuple[Column, ...]
    limit: int
    missing: str = "fill"

    def __post_init__(self) -> None:
        check_integer(self.limit, "the feature limit", 1, MAX_FEATURE)
        require(self.missing in ("fill", "reject"), f"missing must be fill or reject, not {self.missing!r:.40}")
        for column in self.columns:
            column.check(self.limit)
        require(len(set(self.names)) == len(self.names), "two columns have the same name")
        require(self.inputs == self.columns[: len(self.inputs)], "derived columns must come after the others")
        for formula in self.formulas.values():
            texts = [name for name in operands([formula]) if self.columns[self.names.index(name)].is_text]
            require(not texts, f"a formula takes numbers and dates, but {listing(texts)} holds text")
        count = len(self.features)
        require(1 <= count <= MAX_FEATURES, f"a model has 1 to {MAX_FEATURES:,} features, not {count:,}")

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that a caller gives."""
        return tuple(column for column in self.columns if not column.formula)

    @cached_property
    def text_columns(self) -> list[int]:
        return [at for at, column in enumerate(self.columns) if column.is_text]

    @cached_property
    def formulas(self) -> dict[int, Formula]:
        """The formula of each derived column by its position, over the inputs alone."""
        texts = {column.name: column.formula for column in self.columns if column.formula}
        by_name = over_inputs(texts, self.names[: len(self.inputs)]) if texts else {}
        return {self.names.index(name): formula for name, formula in by_name.items()}

    def inputs_behind(self, positions: Iterable[int]) -> list[int]:
        """The positions of the inputs that these columns need."""
        wanted = set(positions)
        derived = [formula for at, formula in self.formulas.items() if at in wanted]
        return sorted(wanted.difference(self.formulas).union(map(self.names.index, operands(derived))))

    @cached_property
    def features(self) -> list[Feature]:
        return [feature for feature, _ in self._made]

    @cached_property
    def readings(self) -> list[Column]:
        """For each feature, the reading of its column that makes it."""
        return [reading for _, reading in self._made]

    @cached_property
    def _made(self) -> list[tuple[Feature, Column]]:
        readings = ((at, one) for at, column in enumerate(self.columns) for one in column.readings)
        return [(feature, one) for at, one in readings for feature in one.map.features(at, one.reader, self.limit)]

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Each feature's lowest and highest value."""
        return [one.map.span(one.reader, self.limit) for one in self.readings]

    @cached_property
    def sources(self) -> Array:
        """The position of each feature's column."""
        return np.array([feature.column for feature in self.features])

    @cached_property
    def feature_bounds(self) -> Array:
        return np.array([feature.bound for feature in self.features])

    def blocks(self, positions: Iterable[int]) -> list[Block]:
        """These features, by their kind."""
        blocks: dict[tuple[type, type], Block] = defaultdict(lambda: Block([], [], []))
        for at in positions:
            column = self.readings[at]
            block = blocks[type(column.reader), type(column.map)]
            block.positions.append(at)
            block.features.append(self.features[at])
            block.columns.append(column)
        return list(blocks.values())

    def frame(self, X: Any, needed: Sequence[int]) -> Frame:
        """X's columns under the names of the model's inputs. Those not `needed` are not read, and count as missing.

        A dict of single values is one row.
        """
        if isinstance(X, Mapping) and all(np.ndim(value) == 0 for value in X.values()):
            X = {name: [value] for name, value in X.items()}
        keys = column_keys(X)
        needed = self.inputs_behind(needed)
        if keys is None:
            matrix = self._matrix(X)
            found = {at: matrix[:, at] for at in needed}
        else:
            spelt = match_columns((self.names[at] for at in needed), self.names, list(keys), "the data")
            found = {at: as_array(X[keys[name]]) for at, name in zip(needed, spelt, strict=True)}
        missing = np.broadcast_to(np.nan, found[needed[0]].shape)
        return Frame({column.name: found.get(at, missing) for at, column in enumerate(self.inputs)})

    def numbers(self, frame: Frame) -> Array:
        """The frame as C takes it, with any derived columns, shape (rows, columns)."""
        return self.with_derived(np.array([column.numbers(frame[column.name]) for column in self.inputs]).T)

    def with_derived(self, numbers: Array) -> Array:
        """Rows of the inputs as C takes them, with the derived columns after those."""
        if not self.formulas:
            return numbers
        by_name = dict(zip(self.names, numbers.T, strict=False))
        return np.column_stack([numbers, *(computed(formula, by_name) for formula in self.formulas.values())])

    def completed(self, frame: Frame) -> Frame:
        """A frame of some of the inputs, with the derived columns too. The other inputs count as missing."""
        if not self.formulas:
            return frame
        frame = self.frame(frame, [at for at, column in enumerate(self.inputs) if column.name in frame.columns])
        numbers = self.numbers(frame)
        inputs = {column.name: frame[column.name] for column in self.inputs}
        return Frame(inputs | {self.names[at]: numbers[:, at] for at in self.formulas})

    def chunks(self, X: Any, needed: Sequence[int], size: int) -> Iterator[Array]:
        """`numbers` of X, `size` rows at a time. No rows give one empty chunk."""
        if column_keys(X) is None:
            X = self._matrix(X)
            if X.dtype.kind in "biuf" and not self.text_columns:
                yield from (self.with_derived(X[start : start + size]) for start in range(0, len(X) or 1, size))
                return
        frame = self.frame(X, needed)
        for start in range(0, len(frame) or 1, size):
            yield self.numbers(frame.take(slice(start, start + size)))

    def encode(self, numbers: Array) -> Array:
        """Integer features, held in float64, shape (features, rows)."""
        parts = [step(numbers) for _, step in self._steps]
        if len(parts) == 1:
            return parts[0]
        features = np.empty((len(self.features), len(numbers)))
        for (positions, _), part in zip(self._steps, parts, strict=True):
            features[positions] = part
        return features

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_steps"}  # functions cannot be pickled

    @cached_property
    def _steps(self) -> list[tuple[list[int], Callable[[Array], Array]]]:
        return [(block.positions, self._step(block)) for block in self.blocks(range(len(self.features)))]

    def _step(self, block: Block) -> Callable[[Array], Array]:
        first, sources = block.columns[0], self.sources[block.positions]
        read = first.reader.reading(block.readers, self.limit)
        to_features = first.map.mapping(block.features, block.columns)
        fills = np.array([[feature.fill] for feature in block.features])

        def step(numbers: Array) -> Array:
            codes = read(_by_column(numbers, sources))
            missing = np.isnan(codes)
            return np.where(missing, fills, to_features(codes)) if missing.any() else to_features(codes)

        return step

    def _matrix(self, X: Any) -> Array:
        matrix, width = as_array(X), len(self.inputs)
        if matrix.ndim != 2 or matrix.shape[1] != width:
            names = listing(self.names[:width])
            raise InputError(f"X has shape {matrix.shape}, but the model takes rows of {width} values: {names}")
        return matrix


def _by_column(numbers: Array, sources: Array) -> Array:
    """Return these columns as rows of float64. A long matrix is turned a block at a time, which suits the cache."""
    if len(numbers) <= _BLOCK_ROWS or numbers.flags.f_contiguous:
        return np.ascontiguousarray(numbers.T[sources], dtype=np.float64)
    turned = np.empty((len(sources), len(numbers)))
    block_rows = max(_BLOCK_ROWS, _BLOCK_VALUES // numbers.shape[1])
    for start in range(0, len(numbers), block_rows):
        turned[:, start : start + block_rows] = numbers[start : start + block_rows].T[sources]
    return turned
