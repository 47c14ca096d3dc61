"""Error-correcting output codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.model import PlaneRule
from pwl_export.model.frame import counted
from pwl_export.model.limits import Array, integer_array
from pwl_export.train.checks import check_choice, check_range
from pwl_export.train.families._scheme import Scheme
from pwl_export.train.optimisers.codes import decode
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context

_RANDOM = ("dense", "sparse")
_DRAWS = 100
_MOST_EXHAUSTIVE = 12


@dataclass(frozen=True, eq=False)
class ECOC(Scheme):
    decisions = ("mean", "min", "hamming")

    decide: str = "mean"
    code: Any = None
    planes: int | None = None

    def check(self, data: Dataset, context: Context) -> None:
        check_range("planes", self.planes, 1)
        kind = self._kind(len(data.classes))
        if kind is not None:
            check_choice("code", kind, ("exhaustive", *_RANDOM))
        require(kind in _RANDOM or not self.planes, "planes sets the length of a dense or sparse code, and of no other")
        super().check(data, context)

    def _kind(self, classes: int) -> str | None:
        """Return the code's name, or None for the user's own."""
        if self.code is None:
            return "exhaustive" if classes <= 5 and not self.planes else "sparse"
        return self.code if isinstance(self.code, str) else None

    def count_planes(self, classes: int) -> int:
        kind = self._kind(classes)
        if kind not in _RANDOM:
            return int((exhaustive_code(classes) if kind else _checked(self.code, classes)).shape[1])
        splits = _splits(classes, kind == "sparse")
        length = self._length(classes, kind == "sparse")
        require((self.planes or 0) <= splits, f"{classes} classes can be split in only {counted(splits, 'way')}")
        require(length >= np.log2(classes), f"no code of {length} planes can part all {classes} classes")
        return length

    def design(self, data: Dataset, z: Array, context: Context) -> tuple[Array, PlaneRule]:
        classes = len(data.classes)
        kind = self._kind(len(context.classes))
        if kind in _RANDOM:
            length = self._length(classes, kind == "sparse")
            code = random_code(classes, kind == "sparse", length, np.random.default_rng(context.seed))
        elif kind:
            code = exhaustive_code(classes)
        else:  # a fold may lack a rare class, and so have no use for the planes that set it apart
            code = _checked(self.code, len(context.classes))[np.isin(context.classes, data.classes)]
            code = code[:, np.ptp(code, axis=0) == 2]
        return code, decode(code, self.decide)

    def _length(self, classes: int, sparse: bool) -> int:
        usual = int(np.ceil((15 if sparse else 10) * np.log2(classes)))
        return min(self.planes or usual, _splits(classes, sparse))


def exhaustive_code(classes: int) -> Array:
    """Return every split of the classes in two."""
    require(classes <= _MOST_EXHAUSTIVE, f"an exhaustive code takes {_MOST_EXHAUSTIVE} classes at most; use sparse")
    splits = np.arange(1, 2 ** (classes - 1))
    return np.asarray(1 - 2 * (splits >> np.arange(classes)[:, None] & 1))


def _splits(classes: int, sparse: bool) -> int:
    """Count the different columns that a code can have."""
    return int((3**classes + 1) // 2 - 2**classes if sparse else 2 ** (classes - 1) - 1)


def random_code(classes: int, sparse: bool, length: int, rng: np.random.Generator) -> Array:
    """Draw several codes, and return the one whose two most alike classes disagree on the most bits."""

    def draw() -> Array:
        columns: dict[bytes, Array] = {}
        while len(columns) < length:
            column = rng.choice([-1, 1, 0, 0] if sparse else [-1, 1], classes)
            if np.ptp(column) == 2:
                column *= column[column != 0][0]  # a column and its negation are one split
                columns[column.tobytes()] = column
        return np.column_stack(list(columns.values()))

    code = max((draw() for _ in range(_DRAWS)), key=lambda code: _disagreements(code).min())
    require(_disagreements(code).min(), f"no code of {length} planes was found that parts all {classes} classes")
    return code


def _disagreements(code: Array) -> Array:
    """Count the bits on which each pair of classes is opposed."""
    code = code.astype(np.float64)
    return np.asarray(((np.abs(code) @ np.abs(code).T - code @ code.T) / 2)[np.triu_indices(len(code), 1)])


def _checked(given: Any, classes: int) -> Array:
    try:
        given = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("the code must be rows of equally many numbers") from None
    require(np.isin(given, (-1, 0, 1)).all(), "the code must hold only +1, -1 and 0")
    code = integer_array(given.astype(np.int64), "the code", 2, 1)
    require(len(code) == classes, f"the code has {len(code)} rows for {classes} classes")
    require((np.ptp(code, axis=0) == 2).all(), "every column of the code needs a +1 and a -1")
    require(_disagreements(code).min(), "every two rows of the code must be opposed in some column")
    return code
