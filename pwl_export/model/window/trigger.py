"""The trigger, which turns the classes of a stream's windows into one firing for each event."""

from dataclasses import dataclass

import numpy as np

from pwl_export.model.decision import NO_CLASS
from pwl_export.model.limits import MAX_CLASSES, MAX_SMOOTH, Array, check_integer

WAIT = -2


@dataclass(frozen=True)
class Trigger:
    """It fires at the `run`th window in a row that has one class, unless that class is the `background`.

    Nothing fires in the next `quiet` windows. The class that fired is held until it has been absent for `hold` windows
    in a row, or another has fired, so an event fires once however long it lasts.
    """

    background: int
    run: int
    hold: int
    quiet: int

    def __post_init__(self) -> None:
        check_integer(self.background, "the trigger's background", 0, MAX_CLASSES - 1)
        check_integer(self.run, "the trigger's run", 1, MAX_SMOOTH)
        check_integer(self.hold, "the trigger's hold", 1, MAX_SMOOTH)
        check_integer(self.quiet, "the trigger's quiet time", 0, MAX_SMOOTH)

    def answers(self, classes: Array, owners: Array) -> Array:
        """Return a class, `NO_CLASS` or `WAIT` for each window. `owners` has each window's recording."""
        answers = np.where(classes == NO_CLASS, NO_CLASS, WAIT)
        positions = np.arange(len(classes))
        is_new_run = np.ones(len(classes), dtype=bool)
        is_new_run[1:] = (classes[1:] != classes[:-1]) | (owners[1:] != owners[:-1])
        streaks = 1 + positions - np.maximum.accumulate(positions * is_new_run)

        fired_in, fired_class, fired_at, last_seen = -1, NO_CLASS, 0, 0
        candidates = np.flatnonzero((classes != NO_CLASS) & (classes != self.background))
        for position, index, owner, streak in np.c_[positions, classes, owners, streaks][candidates].tolist():
            has_fired = owner == fired_in
            if has_fired and index == fired_class and position - last_seen <= self.hold:
                last_seen = position
            elif streak >= self.run and not (has_fired and position - fired_at <= self.quiet):
                answers[position] = index
                fired_in, fired_class, fired_at, last_seen = owner, index, position, position
        return answers
