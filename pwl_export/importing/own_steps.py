"""Steps that the user wrote, and the values that they name. A sample of rows may lack a value that a step looks for."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from types import CodeType, FunctionType
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from pwl_export.model.limits import MAX_LEVELS

_DEEPEST, _MOST_VALUES = 5, 20_000


def single_steps(steps: Iterable[Any]) -> Iterator[Any]:
    """Yield the steps, with those that only hold other steps taken apart."""
    for step in steps:
        if isinstance(step, Pipeline):
            yield from single_steps(part for _, part in step.steps)
        elif isinstance(step, FeatureUnion):
            yield from single_steps(part for _, part in step.transformer_list)
        elif isinstance(step, ColumnTransformer):
            yield from single_steps(part for _, part, _ in step.transformers_)
        elif not isinstance(step, str | None):
            yield step


def is_own(step: Any) -> bool:
    """Whether the step runs code that is not scikit-learn's."""
    if isinstance(step, FunctionTransformer):
        return step.func is not None
    return not type(step).__module__.startswith("sklearn.")


def named_values(steps: Iterable[Any]) -> list[str | float]:
    """Return the words and numbers that the steps hold or that their code spells out. They are only worth a try."""
    holders = []
    for step in steps:
        if isinstance(step, FunctionTransformer):
            holders += [step.func, step.kw_args]
        else:
            holders += [type(step).transform, list(getattr(step, "__dict__", {}).values())]
    values = islice(_values_in(holders, _DEEPEST), _MOST_VALUES)
    return sorted(set(values), key=repr)[:MAX_LEVELS]


def _values_in(holder: Any, depth: int) -> Iterator[str | float]:
    if isinstance(holder, str):
        yield str(holder)
    elif isinstance(holder, int | float | np.integer | np.floating):
        if -(2**53) < holder < 2**53:
            yield float(holder)
    elif depth:
        for part in islice(_parts(holder), MAX_LEVELS):
            yield from _values_in(part, depth - 1)


def _parts(holder: Any) -> Iterable[Any]:
    if isinstance(holder, FunctionType):
        named = [holder.__globals__.get(name) for name in _names_in(holder.__code__)]
        enclosed = [cell.cell_contents for cell in holder.__closure__ or ()]
        return [
            *holder.__code__.co_consts,
            *named,
            *enclosed,
            holder.__defaults__,
            getattr(holder, "__wrapped__", None),
        ]
    if isinstance(holder, CodeType):
        return holder.co_consts
    if isinstance(holder, partial):
        return [holder.func, holder.args, holder.keywords]
    if isinstance(holder, Mapping):
        return [*holder.keys(), *holder.values()]
    return holder if isinstance(holder, list | tuple | set | frozenset) else ()


def _names_in(code: CodeType) -> list[str]:
    """Return the global names that the code reads, also in the functions that it defines."""
    inner = [part for part in code.co_consts if isinstance(part, CodeType)]
    return [*code.co_names, *(name for part in inner for name in _names_in(part))]
