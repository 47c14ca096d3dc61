"""Refusing a parameter that has the wrong type or value. None passes, except among choices that lack it."""

from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from pwl_export.errors import require


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    is_choice = isinstance(value, str | Integral | None) and value in choices
    require(is_choice, f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def check_flag(name: str, value: object) -> None:
    require(isinstance(value, Integral | np.bool_ | None), f"{name} must be True or False, not {value!r}")


def check_list(name: str, value: object) -> None:
    require(isinstance(value, Iterable | None), f"{name} must be a list, not {value!r}")


def check_range(name: str, value: Any, low: float, high: float = np.inf) -> None:
    """Where `low` is an integer, the value must be one too."""
    kind, words = (Integral, "a whole number") if isinstance(low, int) else (Real, "a number")
    span = f"from {low} to {high}" if high < np.inf else f"of {low} or more"
    is_within = isinstance(value, kind) and low <= value <= high  # type: ignore[operator]
    require(value is None or is_within, f"{name} must be {words} {span}, not {value!r}")
