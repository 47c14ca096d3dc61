"""What the rules share in C."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pwl_export.export.c.loop import Loop
from pwl_export.export.c.piece import Piece
from pwl_export.export.c.planes import PlanesPiece
from pwl_export.export.c.rules.branches import Branches
from pwl_export.export.c.rules.masks import MasksPiece
from pwl_export.export.c.tables import Part, Table, literals
from pwl_export.export.templating import short_label
from pwl_export.model import Model
from pwl_export.model.rules import plane_of


class RulePiece(Piece):
    """Its size includes the decision's and the entry point's, since they become one function.

    `order` lists the rule's inputs as C holds them, and `inputs` describes them.
    """

    planes: PlanesPiece | None = None
    helpers: Sequence[Piece] = ()  # other functions of its own
    branches: Branches | None = None  # its trees as code, where they are not held in tables
    floats_need_codes = True  # or else even those are tested raw
    array_bytes = 0  # on the stack
    rolls_two_classes = True  # or else unrolled code is surely smaller
    calls = 0  # that the entry point makes, to the loops and layers
    frame_bytes = 0  # of all its arrays

    def __init__(self, model: Model, order: Sequence[int], inputs: str) -> None:
        self.model, self.tables = model, {}
        self.rule: Any = model.rule
        self.classes = list(map(short_label, model.classes))
        if model.offsets:
            self._table("offsets", model.offsets, "What is added to each score to decide the class.")

    @property
    def multiplies(self) -> int:
        """The most that one row takes."""
        return self.planes.terms if self.planes else 0

    @staticmethod
    def raw_features(model: Model) -> list[int]:
        """Return the features that a header for speed can test on their columns' own values."""
        return []

    def favour_speed(self, lazy_loops: Sequence[Loop]) -> None:
        """For a rule that differs in a header for speed. Those loops make its `raw_features`."""

    def masks(self) -> MasksPiece | None:
        return None

    def shape(self) -> str:
        return self._shape() + ", margin" * (self.model.min_margin > (not self.model.has_scores))

    def _shape(self) -> str:
        raise NotImplementedError

    @property
    def is_unrolled(self) -> bool:
        return len(self.classes) == 2 and not self.rolls_two_classes

    def extras(self) -> Counter[str]:
        model, rejects = self.model, self.model.encoding.missing == "reject"
        parts = {
            "several calls": int(self.calls > 1),
            "call": self.calls - 1,
            "check for missing": (self.calls - len(model.layers)) * rejects,
            "offsets": int(bool(model.offsets)),
            "large frame": int(self.frame_bytes > 500),
        }
        return super().extras() + Counter(parts) + literals(model.min_margin, self.rule.plane_count)

    def additions(self, speed: bool) -> Counter[str]:
        written = self.branches.all_steps if self.branches else Counter()
        return Counter({"for speed": int(speed), "entry": 1}) + written

    def work(self) -> Counter[str]:
        classes = len(self.classes) * self.model.has_scores
        tables = self.reads("offsets", "class_sizes", "gains", "head_starts", "biases", "table_ends", "tree_ends")
        each = {"class": 1, "table": tables, "margin": int(self.model.min_margin > 0)}
        return Counter({"entry": 1} | {part: classes * count for part, count in each.items()})

    def _table(self, name: str, values: Iterable[int], remark: str, parts: Sequence[Part] = ()) -> None:
        self.tables[name] = Table(name, values, remark, parts)


class PlaneRulePiece(RulePiece):
    planes: PlanesPiece

    def __init__(self, model: Model, order: Sequence[int], inputs: str) -> None:
        super().__init__(model, order, inputs)
        self.rolls_two_classes = self.rule.plane_count > 1
        self.planes = PlanesPiece("plane", self.rule.planes, order, self._plane_labels(), inputs)

    def _plane_labels(self) -> list[str]:
        return [f"plane {at}" for at in range(self.rule.plane_count)]

    def _sides(self, lists: Sequence[Sequence[int]], owners: Sequence[str]) -> None:
        """The rule then keeps every plane's value in an array."""
        parts = [
            Part(f"{owner}: {', '.join(map(_side_words, own))}", len(own))
            for own, owner in zip(lists, owners, strict=True)
        ]
        remark = "Sides of planes: twice the plane's number, plus 1 for its negative side."
        self._table("sides", (2 * plane_of(side) + (side < 0) for own in lists for side in own), remark, parts)
        self.array_bytes = 4 * self.rule.plane_count


def _side_words(side: int) -> str:
    return f"plane {plane_of(side)} {'>' if side >= 0 else '<='} 0"
