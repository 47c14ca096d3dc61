"""Error-correcting output codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.model import PlaneRule
from pwl_export.model.limits import Array, integer_array
from pwl_export.train.estimator import check_choice, check_range
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.schemes.base import Scheme
from pwl_export.train.schemes.decisions import decode

_RANDOM = ("dense", "sparse")
_DRAWS = 100
_MOST_EXHAUSTIVE = 12


@dataclass(kw_only=True, eq=False, repr=False)
class ECOCClassifier(Scheme):
    """A plane for each column of a code. Besides the parameters of `Scheme`:

    decide : "mean", "min" or "hamming"
        The mean or least membership over a class's cared-for bits, or the fewest bits that disagree.
    code : "exhaustive", "dense", "sparse", an array or None
        An array has a row for each class in sorted order, of +1, -1 and 0 for don't-care.
        None means exhaustive up to 5 classes, and sparse beyond.
    planes : int or None
        The length of a dense or sparse code. None means 10 or 15 times log2(classes).
    """

    _method, decisions = "ecoc", ("mean", "min", "hamming")

    decide: str = "mean"
    code: Any = None
    planes: int | None = None

    def _check(self, data: Dataset) -> None:
        check_range("planes", self.planes, 1)
        kind = self._kind(len(data.classes))
        if kind is not None:
            check_choice("code", kind, ("exhaustive", *_RANDOM))
        require(kind in _RANDOM or not self.planes, "planes sets the length of a dense or sparse code, and of no other")
        super()._check(data)

    def _kind(self, classes: int) -> str | None:
        """The code's name, or None for the user's own."""
        if self.code is None:
            return "exhaustive" if classes <= 5 and not self.planes else "sparse"
        return self.code if isinstance(self.code, str) else None

    def _count_planes(self, classes: int) -> int:
        kind = self._kind(classes)
        if kind in _RANDOM:
            return _random_length(classes, kind == "sparse", self.planes)
        return int((exhaustive_code(classes) if kind else _checked(self.code, classes)).shape[1])

    def _design(self, data: Dataset, z: Array, seed: int) -> tuple[Array, PlaneRule]:
        classes = len(data.classes)
        kind = self._kind(classes)
        if kind in _RANDOM:
            code = random_code(classes, kind == "sparse", self.planes, np.random.default_rng(seed))
        else:
            code = exhaustive_code(classes) if kind else _checked(self.code, classes)
        return code, decode(code, self.decide)


def exhaustive_code(classes: int) -> Array:
    """Every split of the classes in two."""
    require(classes <= _MOST_EXHAUSTIVE, f"an exhaustive code takes {_MOST_EXHAUSTIVE} classes at most; use sparse")
    splits = np.arange(1, 2 ** (classes - 1))
    return np.asarray(1 - 2 * (splits >> np.arange(classes)[:, None] & 1))


def _random_length(classes: int, sparse: bool, length: int | None) -> int:
    splits: int = (3**classes + 1) // 2 - 2**classes if sparse else 2 ** (classes - 1) - 1
    length = length or min(splits, int(np.ceil((15 if sparse else 10) * np.log2(classes))))
    require(length <= splits, f"{classes} classes can be split in only {splits} way{'s' * (splits > 1)}")
    require(length >= np.log2(classes), f"no code of {length} planes can part all {classes} classes")
    return length


def random_code(classes: int, sparse: bool, length: int | None, rng: np.random.Generator) -> Array:
    """The best of several draws: the one whose two most alike classes disagree on the most bits."""
    length = _random_length(classes, sparse, length)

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
    """For each pair of classes, the bits on which they are opposed."""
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
