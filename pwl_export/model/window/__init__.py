"""The front end that turns a stream of samples into rows of integer features, and the trigger behind them."""

from pwl_export.model.window.families import Bands, Differences, Family, Level, Swing
from pwl_export.model.window.recordings import Breaks, Recordings, Windows
from pwl_export.model.window.trigger import Trigger
from pwl_export.model.window.window import Channel, Window

__all__ = [
    "Bands",
    "Breaks",
    "Channel",
    "Differences",
    "Family",
    "Level",
    "Recordings",
    "Swing",
    "Trigger",
    "Window",
    "Windows",
]
