"""Where a model of two classes turns from one to the other, in points and as a probability."""

from typing import TYPE_CHECKING

import numpy as np

from pwl_export.model.decision import largest

if TYPE_CHECKING:
    from pwl_export.model.model import Model

_STEPS = [digit * 10.0**-places for places in range(1, 13) for digit in (5, 1)]  # from the roundest


def least_lead(model: "Model", own: int) -> int:
    """Return the least by which the score of the class `own` must exceed the other's. A tie goes to the first."""
    offsets = model.offsets or (0, 0)
    return offsets[1 - own] - offsets[own] + own


def least_probability(model: "Model", own: int) -> float | None:
    """Return the roundest probability from which the class `own` wins, or None if the lead does not settle that."""
    link = model.calibration
    if link is None or link.link not in ("calibrated", "softmax", "curve"):
        return None
    scores = np.zeros((2, 2), dtype=np.int64)
    scores[own] = least_lead(model, own) - 1, least_lead(model, own)
    losing, winning = link.probabilities(largest(scores, with_margin=True))[own].tolist()
    if own == 1 and losing == 0.5:  # the tie, for which the first class is as likely
        return None
    roundings = (round(winning // step * step, 12) for step in _STEPS)
    return next((value for value in roundings if losing < value <= winning), None)
