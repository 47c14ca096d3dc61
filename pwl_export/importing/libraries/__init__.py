"""A reader for each library. Each gives a `Source`, and none needs its library in order to read a file."""

import copy
import math
import os
import re
import struct
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from pwl_export.errors import InputError, require
from pwl_export.files import reading
from pwl_export.importing.ensemble import Ensemble
from pwl_export.importing.libraries import catboost, lightgbm, onnx, sklearn, xgboost
from pwl_export.importing.source import OR_DISTIL, Source, refusal
from pwl_export.model.fileformat import foreign

_MOST_BYTES = 2**29
_LARGEST_MISSING = 3.4028235e38  # XGBoost holds it as a float32
_LOAD_AND_DISTIL = "load it in Python, where pwl_export.distil can imitate any object whose predict gives its classes"
_FILES: dict[str, Callable[[bytes], Source]] = {
    "LightGBM": lightgbm.from_file,
    "XGBoost": xgboost.from_file,
    "CatBoost": catboost.from_file,
    "ONNX": onnx.from_file,
}
_OBJECTS: dict[str, Callable[[Any], Source]] = {
    "lightgbm": lightgbm.from_object,
    "xgboost": xgboost.from_object,
    "catboost": catboost.from_object,
    "onnx": onnx.from_object,
}
_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, struct.error)


def read_source(given: Any, missing_value: float | None = None) -> Source:
    """Read a saved file's path, or a fitted object. `missing_value` is what it was trained to take as missing."""
    if missing_value is not None:
        require(isinstance(missing_value, Real), f"missing_value must be a number, not {missing_value!r:.40}")
        require(not abs(missing_value) > _LARGEST_MISSING, f"the missing value {missing_value} is too large")
        if hasattr(given, "get_booster"):  # XGBoost's wrapper must predict with that value too
            given = copy.copy(given)
            given.missing = missing_value
    if isinstance(given, Source):
        source = given
    elif isinstance(given, str | os.PathLike):
        source = _from_file(Path(given))
    else:
        source = sklearn.unwrapped(given, _from_object)
    return source if missing_value is None else _with_missing(source, float(missing_value))


def _with_missing(source: Source, missing: float) -> Source:
    if isinstance(source.head, Ensemble) and source.head.is_missing_assumed:
        head = replace(source.head, missing=missing, is_missing_assumed=False)
        return replace(source, head=head, run=lambda numbers: source.run(head.with_missing(numbers)))
    recorded = source.head.missing if isinstance(source.head, Ensemble) else math.nan
    if recorded != missing and not (math.isnan(recorded) and math.isnan(missing)):
        cause = "it records which values are missing itself, unlike XGBoost's files and boosters"
        raise refusal(source.name, f"{cause}; leave out --missing-value (missing_value= in Python)")
    return source


def _from_object(given: Any) -> Source:
    packages = (kind.__module__.partition(".")[0] for kind in type(given).__mro__)
    return next((_OBJECTS[one] for one in packages if one in _OBJECTS), sklearn.from_object)(given)


def _from_file(path: Path) -> Source:
    with reading(path) as stream:
        content = stream.read(_MOST_BYTES + 1)
    if not (library := foreign.library_of(content)):
        raise refusal(str(path), foreign.advice_on(content) or f"it is no model of {', '.join(_FILES)} or pwl-export")
    try:
        require(len(content) <= _MOST_BYTES, f"it is larger than {_MOST_BYTES >> 20} MB")
        return _FILES[library](content.removeprefix(b"\xef\xbb\xbf"))
    except InputError as error:
        cause = re.sub(r"^cannot import \w+: ", "", " ".join(str(error).split()))
        raise refusal(str(path), cause.replace(OR_DISTIL, _LOAD_AND_DISTIL)) from None
    except _DAMAGE:
        raise refusal(str(path), f"it starts as a model of {library}'s does, but is cut short or damaged") from None
