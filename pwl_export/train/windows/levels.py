"""Deciding whether a model may lean on each sensor's absolute level, and how much room it must leave if so."""

from collections.abc import Callable

import numpy as np

from pwl_export.model.limits import Array
from pwl_export.train.windows.judge import error_of_sum

_LEAST_GAIN, _MOST_DOUBT = 0.001, 0.03  # in the error, for a level to be needed
_FINE_GAIN = 0.1  # for a level to be needed though a usual offset would drown it
_FINER = 4.0 ** -np.arange(1, 8)
_MOST_SENSORS = 6  # that are judged one by one


def room_for_offsets(errors: Callable[[Array], Array], usual: Array, sensors: list[tuple[int, ...]]) -> Array:
    """Return the offset with which to train each channel, or NaN if the model is not to see its level at all.

    `errors` gives each group's share of the held-out error under such offsets, and `usual` has those of a new session.
    """
    room = usual.copy()
    each = [list(channels) for channels in sensors] if len(sensors) <= _MOST_SENSORS else [list(range(len(usual)))]
    if errors(0 * usual).sum() + _FINE_GAIN < errors(usual).sum():
        room = _finer(errors, usual, each)

    def hiding(channels: list[int]) -> Array:
        hidden = room.copy()
        hidden[channels] = np.nan
        return hidden

    with_every_level = errors(room)
    for channels in sorted(each, key=lambda channels: errors(hiding(channels)).sum()):
        harm = errors(hiding(channels)) - with_every_level
        if harm.sum() <= _LEAST_GAIN + min(_MOST_DOUBT, error_of_sum(harm)):
            room = hiding(channels)
    return room


def _finer(errors: Callable[[Array], Array], usual: Array, sensors: list[list[int]]) -> Array:
    """Return the largest offsets that do no harm, for classes that differ by a small step, as in air pressure."""
    room = 0 * usual
    allowed = errors(room).sum() + _FINE_GAIN / 10
    for channels in sensors:
        for share in (1, *_FINER, 0):
            room[channels] = share * usual[channels]
            if errors(room).sum() <= allowed:
                break
    return room
