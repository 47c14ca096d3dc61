"""What every rule offers. Throughout, q holds the rule's inputs, shape (inputs, rows)."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from pwl_export.errors import require
from pwl_export.model.decision import Answers, largest
from pwl_export.model.frame import counted
from pwl_export.model.limits import Array
from pwl_export.model.planes import Planes, weight_bits

UNTRAINED = Planes(np.zeros((1, 1), dtype=np.int64), np.zeros(1, dtype=np.int64))


class Rule:
    kind: ClassVar[str]
    has_scores: ClassVar[bool] = True
    reads_codes: ClassVar[bool] = False  # rather than amounts, which a layer could mix

    def check(self, classes: int) -> None:
        raise NotImplementedError

    def check_codes(self, spans: list[tuple[int, int]]) -> None:
        """Refuse features whose lowest and highest values do not suit the rule."""

    def bound(self, input_bounds: Array) -> int:
        """No sum or score is larger than this in magnitude. It refuses inputs that do not suit the rule."""
        raise NotImplementedError

    def scores(self, q: Array) -> Array:
        """Shape (classes, rows)."""
        raise NotImplementedError

    def answer(self, q: Array, with_margin: bool) -> Answers:
        return largest(self.scores(q), with_margin)

    @property
    def has_pushes(self) -> bool:
        return False

    def pushes(self, q: Array, owner: int, typical: Array) -> Array:
        """What each input adds to the class's score, beyond what it adds in a typical row. It has the shape of q."""
        raise NotImplementedError

    @property
    def leaf_classes(self) -> Array:
        """The class of each leaf, in a rule that has no scores."""
        return np.empty(0, dtype=np.int64)

    @property
    def used_inputs(self) -> list[int]:
        raise NotImplementedError

    @property
    def plane_count(self) -> int:
        return 0

    @property
    def bits(self) -> int:
        """That a weight needs."""
        raise NotImplementedError

    @property
    def size(self) -> str:
        """In a few words."""
        raise NotImplementedError

    @property
    def values_a_row(self) -> int:
        """How many numbers `answer` holds for each row."""
        raise NotImplementedError

    @property
    def best_rows(self) -> int:
        """The rows that it wants at a time, even where they do not fit the processor's cache."""
        return 0

    def work(self, q: Array) -> Array:
        """For each row, how many planes or nodes it meets."""
        return np.full(q.shape[1], self.plane_count)


@dataclass(frozen=True, eq=False)
class PlaneRule(Rule):
    """A rule on the sides of planes. A trainer lays the rule out first, and then sets it `on` its planes.

    A *side* is a plane's number `p` for its positive side, which scores `g`, or `~p` (that is, `-1 - p`) for its
    negative side, which scores `1 - g`. Exactly one of the two scores is positive.
    """

    planes: Planes = field(default=UNTRAINED, kw_only=True)

    def on(self, planes: Planes) -> Self:
        return replace(self, planes=planes)

    def reach(self, plane_bounds: Array) -> int:
        """The bound on the scores of planes that lie within these."""
        return int(plane_bounds.max()) + 1

    def bound(self, input_bounds: Array) -> int:
        require(self.planes is not UNTRAINED, "the rule has no planes")
        plane_bounds = self.planes.bounds(input_bounds)
        return max(int(plane_bounds.max()) + 1, self.reach(plane_bounds))

    @property
    def used_inputs(self) -> list[int]:
        return self.planes.used_inputs

    @property
    def plane_count(self) -> int:
        return len(self.planes)

    @property
    def bits(self) -> int:
        return weight_bits(self.planes.weights)

    @property
    def size(self) -> str:
        return counted(len(self.planes), "plane")

    @property
    def values_a_row(self) -> int:
        return len(self.planes)


def plane_of(side: int) -> int:
    return side if side >= 0 else ~side
