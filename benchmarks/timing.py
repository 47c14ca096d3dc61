"""Timing several contestants in one run, so that their ratios can be trusted."""

import time

import numpy as np


def best_seconds(contestants, rounds=5, calls=1):
    """Each function's least time for one call. They take turns, so a busy moment does not favour any."""
    times = np.zeros((rounds, len(contestants)))
    for seconds in times:
        for at, function in enumerate(contestants):
            start = time.perf_counter()
            for _ in range(calls):
                function()
            seconds[at] = (time.perf_counter() - start) / calls
    return times.min(axis=0)
