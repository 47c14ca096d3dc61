"""Finding which windows of an array share samples, in whatever order they are given."""

import numpy as np

from pwl_export.model.limits import Array

_LEAST_SHARED = 4  # samples; fewer could be equal by chance
_BASE = 0x9E3779B97F4A7C15  # of the hashes, which wrap round at 64 bits


def starts_in_time(windows: Array, hop: int) -> Array:
    """Return where each window would start if those that share samples were joined up again.

    The others are taken to follow each other at the hop, as they do if each was scaled on its own after cutting.
    """
    successors = _successors(windows)
    followers = {follower for follower, _ in successors.values()}
    starts = np.full(len(windows), -1)
    start = 0
    # Each chain is walked from its first window. A chain that is a ring has none, and comes last.
    for window in sorted(range(len(windows)), key=followers.__contains__):
        while starts[window] < 0:
            starts[window] = start
            window, step = successors.get(window, (window, hop))
            start += step
    return starts


def _successors(windows: Array) -> dict[int, tuple[int, int]]:
    """Return, by window, the one that begins with the longest end of it, and how many samples later that one starts."""
    count, length, channels = windows.shape
    powers = np.cumprod(np.full(max(length, channels), _BASE, dtype=np.uint64))
    bits = windows.view(np.uint64)
    hashes = ((bits ^ (bits >> np.uint64(32))) * powers[:channels] ** 65_537).sum(axis=2)
    prefixes = np.cumsum(hashes * powers[:length], axis=1)
    successors: dict[int, tuple[int, int]] = {}
    is_last = np.ones(count, dtype=bool)
    is_first = np.ones(count, dtype=bool)
    for step in range(1, length - _LEAST_SHARED + 1):
        tails, earlier = _unique(prefixes[:, -1] - prefixes[:, step - 1])
        heads, later = _unique(prefixes[:, -1 - step] * powers[step - 1])
        _, in_tails, in_heads = np.intersect1d(tails, heads, assume_unique=True, return_indices=True)
        for window, follower in zip(earlier[in_tails].tolist(), later[in_heads].tolist(), strict=True):
            if window != follower and is_last[window] and is_first[follower]:
                successors[window] = follower, step
                is_last[window] = is_first[follower] = False
    return successors


def _unique(hashes: Array) -> tuple[Array, Array]:
    """Return the hashes that only one window has, and those windows. Silence, which many share, proves nothing."""
    values, windows, counts = np.unique(hashes, return_index=True, return_counts=True)
    return values[counts == 1], windows[counts == 1]
