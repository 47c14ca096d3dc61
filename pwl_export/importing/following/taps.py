"""Taps on a pipeline's steps, which show what one takes and gives, and put other values into what it gives."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pwl_export.importing.following.tables import with_columns
from pwl_export.importing.own_steps import named_values
from pwl_export.model.limits import Array

_MOST_NAMED = 40


class _Reached(Exception):
    """The rows have come to the tap that was waiting for them."""


class Origin(NamedTuple):
    """What one of a step's outputs stems from: an input by its position, a derived column by its name, or neither."""

    input: int | None = None
    derived: str | None = None
    is_copy: bool = False  # and no function of it


class Tap:
    """Stands in the place of one step's `transform`, in a copy of the user's pipeline.

    `origins` is for `Trace`. It is known only before planes, and only if every output was followed.
    """

    def __init__(self, step: Any, steps: Sequence[Any]) -> None:
        self.step, self._steps, self._transform = step, steps, step.transform
        self.replacements: dict[int, Array] = {}
        self.origins: list[Origin] | None = None
        self._is_waiting = False
        named = named_values([step])
        self.named_words = [value for value in named if isinstance(value, str)]
        self.named_numbers = [value for value in named if isinstance(value, float)][:_MOST_NAMED]
        step.transform = self

    def __call__(self, X: Any, **options: Any) -> Any:
        if self._is_waiting:
            raise _Reached(X)
        output = self._transform(X, **options)
        return with_columns(output, self.replacements) if self.replacements else output

    @property
    def name(self) -> str:
        name = getattr(getattr(self.step, "func", None), "__name__", "<lambda>")
        return type(self.step).__name__ if name == "<lambda>" else name

    def input(self, rows: Any) -> Any:
        """Return what the step takes, for raw rows."""
        self._is_waiting = True
        try:
            transformed(self._steps, rows)
        except _Reached as reached:
            return reached.args[0]
        finally:
            self._is_waiting = False
        raise LookupError("the step is not run")

    def transform(self, taken: Any) -> Any:
        """Return what the step's own code gives. It gets a copy, since it may change what it takes."""
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return self._transform(taken.copy())

    def output(self, rows: Any) -> Any:
        """Return what the step gives, for raw rows."""
        return self.transform(self.input(rows))


class Splitter:
    """A first step, which takes the derived columns out of the rows. `origins` has the raw columns' places there."""

    def __init__(self, split: Callable[[Any], Any], origins: list[int | None]) -> None:
        self._split, self.origins = split, np.array(origins, dtype=object)

    def transform(self, X: Any) -> Any:
        return self._split(X)


def transformed(steps: Sequence[Any], rows: Any) -> Any:
    rows = rows.copy()
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for step in steps:
            rows = step.transform(rows)
    return rows
