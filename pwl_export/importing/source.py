"""A model that was trained elsewhere, in the one form that every library's reader gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pwl_export.errors import InputError
from pwl_export.importing.links import Link
from pwl_export.model import Label
from pwl_export.model.limits import Array


class Said(NamedTuple):
    """By the source: each row's position in its classes, and its probabilities if it has any."""

    classes: Array
    probabilities: Array | None


@dataclass(frozen=True)
class Source:
    """`steps` turn raw rows into the inputs of the `head`, which is planes, a network or an ensemble of trees.

    `run` gives the source's own answers, for raw rows or, if it `runs_on_inputs`, for the head's numbers. It gives None
    where the source's library cannot do so. `untested` names the library that wrote the source, if it is newer than any
    that was tested, and `unknown_fields` are those that its reader does not know. If it `keeps_run`, a wrapper's
    `predict` cannot stand in for `run`. If it `is_unsure`, it does not say whether it is a classifier.
    """

    name: str
    head: Any
    link: Link
    classes: tuple[Label, ...]
    width: int
    names: Sequence[str] = ()
    run: Callable[[Any], Said | None] = lambda _: None
    runs_on_inputs: bool = True
    steps: Sequence[Any] = field(default_factory=list)
    untested: str = ""
    unknown_fields: tuple[str, ...] = ()
    keeps_run: bool = False
    is_unsure: bool = False


def refusal(part: Any, reason: str) -> InputError:
    return InputError(f"cannot import {part if isinstance(part, str) else type(part).__name__}: {reason}")


def not_a_classifier(part: Any) -> InputError:
    return refusal(part, "it is a model for regression or ranking, and only classifiers can be imported")


def unknown_objective(library: str, objective: str, advice: str = "") -> InputError:
    cause = f"its objective is {objective:.30}, which is not one that is known to give classes"
    return refusal(library, f"{cause}, and a model for regression or ranking cannot be imported{advice}")


FLOOR = 0.995  # the least share of the rows on which any import must answer as its source does
# What a source raises for a value that it cannot take. A step of the user's own may fail in any of these ways.
NO_ANSWER = (AttributeError, LookupError, TypeError, ValueError)
OR_DISTIL = "pwl_export.distil can train a model to imitate it"
APPLY_IT_YOURSELF = "apply that step to the rows yourself and import the rest of the pipeline"
