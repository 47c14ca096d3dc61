"""The ranges within which a model is exact everywhere, and the checks that hold its parts to them."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pwl_export.errors import InputError, require

Array = NDArray[Any]

MAX_SUM = 2**31 - 2  # leaves room in an int32 for 1 - g
MAX_FEATURE = 2**15 - 1
MAX_WEIGHT = 2**15 - 1
MAX_EXPONENT = 96  # so that infinity lies past every clamp, even read as the float32 2^128
MAX_OFFSET = 2**48  # so that every cell holds several doubles
MAX_INTEGER_LEVEL = 2**24 - 1  # so that every level is a float32
MAX_CUT = 1e300
FLOAT32_EXACT = 2**24

MAX_FEATURES = 20_000
MAX_CLASSES = 1_000
MAX_LEVELS = 1_000
MAX_PLANES = 100_000
MAX_SPLITS, MAX_DEPTH = 100_000, 300  # of one tree of a forest
MAX_POINTS = 2**23  # of one leaf, or one entry of a scorecard
MAX_SAMPLES, MAX_CHANNELS, MAX_SMOOTH = 2**15 - 1, 256, 255  # of a window
MIN_RATE, MAX_RATE = 1e-6, 1e9  # samples a second
MAX_REASONS = 20
MAX_TEXT = 1_000
MAX_FILE_BYTES = 128 * 2**20

_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def check_integer(value: object, what: str, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"{what} must be a whole number from {low:,} to {high:,}, not {value!r:.40}")


def check_real(value: object, what: str, low: float, high: float) -> None:
    if not isinstance(value, int | float) or isinstance(value, bool) or not low <= value <= high:
        raise InputError(f"{what} must be a number from {low:,} to {high:,}, not {value!r:.40}")


def check_text(value: object, what: str) -> None:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text, not {value!r:.40}")
    if len(value) > MAX_TEXT:
        raise InputError(f"{what} is longer than {MAX_TEXT:,} characters: {value[:40]!r}...")
    if _UNSTORABLE.search(value):
        raise InputError(f"{what} holds a character that C and SQL cannot store: {value!r}")


def integer_array(values: object, what: str, dimensions: int, limit: int) -> Array:
    """A read-only int64 copy of `values`, which must be whole numbers of magnitude `limit` at most."""
    return _checked_array(values, what, dimensions, limit, np.int64)


def real_array(values: object, what: str, dimensions: int, limit: float) -> Array:
    return _checked_array(values, what, dimensions, limit, np.float64)


def _checked_array(values: object, what: str, dimensions: int, limit: float, dtype: type[np.number]) -> Array:
    shape = "a list of" if dimensions == 1 else "rows of equally many"
    kinds, numbers = ("iu", "whole numbers") if dtype is np.int64 else ("iuf", "numbers")
    try:
        # Among numbers, true would pass for 1, and one long text would make every element as long.
        types = set(map(type, np.array(values, dtype=object).flat)) if isinstance(values, list) else set()
        array = np.empty(0) if types & {str, bool} else np.array(values)
    except ValueError:
        array = np.empty(0)
    require(array.ndim == dimensions and array.size and array.dtype.kind in kinds, f"{what} must be {shape} {numbers}")
    require(-limit <= array.min().item() and array.max().item() <= limit, f"{what} must lie within ±{limit:,}")
    array = array.astype(dtype)
    array.flags.writeable = False
    return array


def exact_float(bound: int) -> type[np.floating[Any]]:
    """The narrowest float type that adds integers up to `bound` without rounding."""
    return np.float32 if bound <= FLOAT32_EXACT else np.float64
