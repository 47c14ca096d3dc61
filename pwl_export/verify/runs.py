"""What a runner hands back."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pwl_export.model import Column, Frame, Model
from pwl_export.model.cells import as_text
from pwl_export.model.limits import Array
from pwl_export.model.window import Windows

NOT_A_CLASS = -2

Rows = Frame | Windows


@dataclass
class Run:
    """One entry point's answers to `rows`, which hold the values just as that entry point received them."""

    entry: str
    rows: Rows
    classes: Array
    scores: Array | None = None
    margins: Array | None = None
    probabilities: Array | None = None
    reasons: Array | None = None  # columns' positions
    points: Array | None = None  # of each reason
    checksums: Array | None = None  # of a stream's features and scores; its classes are smoothed or triggered
    tolerance: float = 1e-6  # for the probabilities; being under 1, it leaves integers no room at all

    @property
    def answers(self) -> list[Array]:
        given = (self.classes, self.scores, self.margins, self.probabilities, self.reasons, self.points, self.checksums)
        return [values for values in given if values is not None]


class Unreadable(NamedTuple):
    """The rows of a table that hold a value which Python refuses."""

    rows: int
    of_rows: int
    cause: str  # Python's message for one of them
    stops_query: bool  # otherwise they get no class


@dataclass
class Outcome:
    engine: str
    runs: list[Run]
    costs: dict[str, int] = field(default_factory=dict)
    own_rows: int = 0  # that an export checked by itself, in place of any runs
    whole_rows: int = 0  # that were checked by figures of them all, which count any own rows too
    unreadable: Unreadable | None = None


def typed_rows(model: Model, X: Any) -> Frame:
    """Give X's columns as float64, or as text with None for missing values. Text keeps its spelling."""
    frame = model.encoding.frame(X, model.used_columns)

    def typed(column: Column) -> Array:
        values = frame[column.name]
        return as_text(values) if column.text else column.numbers(values)

    return Frame({column.name: typed(column) for column in model.encoding.inputs})


def narrowed(model: Model, rows: Rows, dtype: type[np.number]) -> Any:
    """The rows as an entry point of that type receives them. Integers have no missing values, so those become 0."""
    is_whole = np.issubdtype(dtype, np.integer)

    def narrow(values: Array) -> Array:
        if not is_whole:
            with np.errstate(over="ignore"):
                return values.astype(dtype).astype(np.float64)
        most = 2 ** (8 * np.dtype(dtype).itemsize - 1)
        return np.asarray(np.clip(np.floor(np.nan_to_num(values)), -most, most - 1))

    if isinstance(rows, Windows):
        assert model.window
        samples, exponents = rows.recordings.samples, [-one.exponent for one in model.window.channels]
        samples = np.ldexp(model.window.counts(samples), exponents) if is_whole else narrow(samples)
        return replace(rows, recordings=replace(rows.recordings, samples=samples))

    def narrow_column(column: Column, values: Array) -> Array:
        if not column.text:
            return narrow(values)
        return np.array([text or "unseen" for text in column.text.spell(values)], object) if is_whole else values

    return Frame({column.name: narrow_column(column, rows[column.name]) for column in model.encoding.inputs})


def class_indices(model: Model, labels: list[object], no_class: object) -> Array:
    indices: dict[object, int] = {no_class: -1} | {label: at for at, label in enumerate(model.classes)}
    return np.array([indices.get(label, NOT_A_CLASS) for label in labels], dtype=np.int64)
