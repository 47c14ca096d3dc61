"""What a model remembers of its training, for warnings and pictures. None of it affects a prediction."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from pwl_export.errors import require
from pwl_export.model.encoding import Encoding
from pwl_export.model.limits import (
    MAX_CLASSES,
    MAX_FEATURE,
    MAX_PLANES,
    Array,
    check_integer,
    check_real,
    check_text,
    integer_array,
    real_array,
)

_HUGE = 1e300


@dataclass(frozen=True, eq=False)
class Profile:
    """For each column: the values between which nearly all the training rows lay, and their share of missing values.

    `flags` is 1 for a column that held only 0 and 1, which a database may store as booleans. `pooled` is each
    column's share of rows whose category was too rare to keep, or is empty if there were none.
    """

    low: Array
    high: Array
    gaps: Array
    flags: Array
    pooled: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name, limit in (("low", _HUGE), ("high", _HUGE), ("gaps", 1), ("flags", 1)):
            object.__setattr__(self, name, real_array(getattr(self, name), f"the profile's {name}", 1, limit))
        for share in self.pooled:
            check_real(share, "a share of pooled categories", 0, 1)

    @staticmethod
    def of(numbers: Array) -> "Profile":
        """From rows as C takes them."""

        def summary(values: Array) -> list[float]:
            known = np.clip(values[np.isfinite(values)], -_HUGE, _HUGE)
            span = _widened(*np.quantile(known, [0.005, 0.995], method="nearest")) if len(known) else (0.0, 0.0)
            return [*span, round(float(np.isnan(values).mean()), 3), float(np.isin(known, (0, 1)).all())]

        return Profile(*np.array([summary(values) for values in numbers.T]).T)

    def check(self, encoding: Encoding) -> None:
        sizes = {len(values) for values in (self.low, self.high, self.gaps, self.flags, encoding.columns)}
        require(len(sizes) == 1 and (self.low <= self.high).all(), "the profile needs a range for each column")
        require(len(self.pooled) in (0, *sizes), "the profile needs a share of pooled categories for each column")


def _widened(low: float, high: float) -> tuple[float, float]:
    """Move the ends of a range out to round numbers, since they are the values of two rows."""
    if low == high:
        return low, high
    step = Decimal(10) ** (math.floor(math.log10(high - low)) - 2)
    lowest = math.floor(Decimal(repr(float(low))) / step) * step
    highest = math.ceil(Decimal(repr(float(high))) / step) * step
    return float(lowest), float(highest)


@dataclass(frozen=True, eq=False)
class Construction:
    """A graph of prototypes around which the planes were placed, and the error limits that were tried.

    `prototypes` (prototypes, features) are integer features, `owners` their classes, and `edges` has shape
    (2, edges). A row of `curve` holds an error limit, its planes, and the bits for the model and for the labels.
    """

    prototypes: Array
    owners: Array
    edges: Array
    curve: Array
    max_error: float

    def __post_init__(self) -> None:
        for name, dimensions, limit in (
            ("prototypes", 2, MAX_FEATURE),
            ("owners", 1, MAX_CLASSES),
            ("edges", 2, MAX_PLANES),
        ):
            values = integer_array(getattr(self, name), f"the construction's {name}", dimensions, limit)
            object.__setattr__(self, name, values)
        object.__setattr__(self, "curve", real_array(self.curve, "the construction's curve", 2, 1e15))
        check_real(self.max_error, "the construction's error limit", 0, 1)

    def check(self, encoding: Encoding, classes: int) -> None:
        require(
            self.prototypes.shape == (len(self.owners), len(encoding.features))
            and np.isin(self.owners, np.arange(classes)).all()
            and np.isin(self.edges, np.arange(len(self.owners))).all()
            and (len(self.edges), self.curve.shape[1]) == (2, 4),
            "the parts of the construction do not fit each other or the model",
        )


@dataclass(frozen=True)
class Origin:
    """How an imported model compared with its source, on the user's `rows` and on `probes` that were made up.

    The counts are 0 if the source could not be run. `differing` of them did not get the source's class, and
    `unanswered` of those got none. No probability was further off than `probability_gap`. A forest gives its source's
    class wherever it wins by `sure_margin` points. If the model `is_distilled`, the rows were held out from it.

    `untested` names a library that is newer than any that was tested, `unknown_fields` are those of the source that
    were not read, and `guessed_categories` are the columns whose categories the source did not name. If the
    model `is_moved`, it was given a decision of its own after the comparison.
    """

    rows: int = 0
    probes: int = 0
    differing: int = 0
    probability_gap: float | None = None
    sure_margin: int | None = None
    unanswered: int = 0
    is_distilled: bool = False
    untested: str = ""
    unknown_fields: tuple[str, ...] = ()
    guessed_categories: tuple[str, ...] = ()
    is_moved: bool = False

    def __post_init__(self) -> None:
        for count in (self.rows, self.probes, self.differing, self.sure_margin or 0, self.unanswered):
            check_integer(count, "a count in the origin", 0, 2**53)
        check_real(self.probability_gap or 0, "the largest difference in the probabilities", 0, 1)
        require(isinstance(self.is_distilled, bool), "is_distilled must be true or false")
        require(isinstance(self.is_moved, bool), "is_moved must be true or false")
        require(self.rows or not self.is_distilled, "a distilled model's origin needs rows")
        for name in (self.untested, *self.unknown_fields, *self.guessed_categories):
            check_text(name, "a name in the origin")
