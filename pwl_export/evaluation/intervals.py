"""95% intervals, for rows that are independent and for rows that err together."""

import math

import numpy as np
from scipy.special import stdtrit

from pwl_export.model.limits import Array

Z = 1.96


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """Return Wilson's interval for a share of this many trials, which stays honest near 100%."""
    k = Z**2 / count
    reach = math.sqrt(k * share * (1 - share) + k * k / 4)
    return (share + k / 2 - reach) / (1 + k), (share + k / 2 + reach) / (1 + k)


def effective_rows(values: Array, groups: Array | None) -> float:
    """Return how many independent rows would tell as much about the mean of these values as the grouped rows do."""
    if groups is None:
        return len(values)
    group_of_row = np.unique(groups, return_inverse=True)[1]
    count = group_of_row.max() + 1
    deviations = np.bincount(group_of_row, values - values.mean())
    if count < 2 or not deviations.any():
        return float(count)
    variance = (deviations**2).sum() * count / (count - 1) * (stdtrit(count - 1, 0.975) / Z) ** 2
    return float(np.clip(values.var() * len(values) ** 2 / variance, count, len(values)))


def spread_between(values: Array, periods: Array) -> float:
    """Return the standard deviation of the periods' means, beyond what chance gives so few rows.

    The estimator is that of DerSimonian and Laird (Controlled Clinical Trials 7, 1986).
    """
    _, period_of_row, sizes = np.unique(periods, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return 0.0
    means = np.bincount(period_of_row, values) / sizes
    excess = sizes @ (means - values.mean()) ** 2 - (len(sizes) - 1) * values.var()
    return math.sqrt(max(0.0, excess / (len(values) - sizes @ sizes / len(values))))
