"""The probabilities in C, in integers alone. A logit is held as a count of 1/4096 of a doubling."""

import math

import numpy as np

from pwl_export.export.c.piece import Piece
from pwl_export.export.c.tables import Table
from pwl_export.model import Calibration, Model, Tree
from pwl_export.model.calibration import LOWEST_LOGIT

WHOLE = 2**16 - 1
_UNIT = 4096 / math.log(2)
_LEAF_STEP, _FURTHEST_LEAF = 16, 24 * 4096  # a leaf's evidence is stored more coarsely
_AVR_TABLE_BYTES = 2**15 - 1


class ProbabilitiesPiece(Piece):
    """It is no part of what a budget counts, since only a firmware that calls it links it."""

    furthest = round(-LOWEST_LOGIT * _UNIT)

    def __init__(self, model: Model, link: Calibration) -> None:
        self.link, self.tables = link, {}
        self.scale, self.slope, self.bonus = _factor(link.scale), _factor(link.slope), round(link.bonus * _UNIT)
        if link.curve is not None:
            leads, probabilities = link.curve.T
            self._add("lead_fours", leads // 4, "The second class's lead at each knot, divided by 4.")
            self._add("lead_rests", leads % 4, "What remains of it.")
            self._add("probabilities", np.rint(probabilities * WHOLE), "Its probability there.")
        if link.leaves is not None:
            assert isinstance(model.rule, Tree)
            behind = (link.leaves.max(axis=1, keepdims=True) - link.leaves) * link.scale * _UNIT
            behind = np.rint(behind.clip(0, _FURTHEST_LEAF) / _LEAF_STEP) * _LEAF_STEP
            leaves = [max(0, ~to) for node in model.rule.by_leaf.nodes for to in node[1:]]
            self._add("leaf_numbers", leaves, "For each branch that answers, which leaf it is.")
            self._add("evidence", behind.ravel(), "For each leaf, how far each class's logit is behind the best.")

    @property
    def suits_avr(self) -> bool:
        return all(table.bytes <= _AVR_TABLE_BYTES for table in self.tables.values())

    def _add(self, name: str, values: object, remark: str) -> None:
        self.tables[name] = Table(name, np.asarray(values, dtype=np.int64), remark)
        self.tables[name].entry = "proba"


def _factor(per_point: float) -> tuple[int, int]:
    """From points to a logit, as a multiplier and a shift."""
    shift = min(60, 24 - math.frexp(per_point * _UNIT)[1])
    return round(math.ldexp(per_point * _UNIT, shift)), shift
