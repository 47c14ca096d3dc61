"""Doubles as integers that rise as they do, and that are neighbours where they are, so that a gap can be halved."""

import numpy as np

from pwl_export.model.limits import Array


def keys(values: Array) -> Array:
    bits = (values + 0.0).view(np.int64)
    return np.where(bits < 0, -(bits & (2**63 - 1)), bits)


def doubles(keys: Array) -> Array:
    return np.asarray(np.abs(keys).view(np.float64) * np.where(keys < 0, -1, 1))


def middles(low: Array, high: Array) -> Array:
    """Return the keys halfway between these, whose sums might overflow."""
    return np.asarray((low >> 1) + (high >> 1) + (low & high & 1))
