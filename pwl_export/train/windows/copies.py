"""The streams of events that are held out, and their varied copies to train on."""

from itertools import pairwise

import numpy as np

from pwl_export.evaluation.conditions import resampled
from pwl_export.evaluation.takes import Joiner, Take
from pwl_export.model.window import Window

_AMPLE_EVENTS, _FEWEST_COPIES, _MOST_COPIES, _MOST_VALUES = 1_000, 3, 8, 30_000_000
_PACE = 0.25  # octaves, by which a copy is faster or slower at most
_LOUDEST_NOISE = 0.7  # beside the event that it is laid over


def streams_and_copies(takes: list[Take], base: Window, rng: np.random.Generator) -> tuple[list[Take], list[Take]]:
    """Return the logs and each group's joined clips, and then those again with copies that are faster or slower."""
    logs = [take for take in takes if not take.is_loose]
    by_group: dict[int, list[Take]] = {}
    for take in takes:
        if take.is_loose:
            by_group.setdefault(take.group, []).append(take)
    joiner = Joiner(takes, base)
    streams = logs + [joiner.joined(clips, rng) for clips in by_group.values()]

    def at_another_pace(take: Take) -> Take:
        return take.with_samples(base.rounded(resampled(take.samples, 2 ** rng.uniform(-_PACE, _PACE))))

    copies = list(streams)
    for _ in range(_copies(streams) - 1):
        copies += map(at_another_pace, logs)
        for clips in by_group.values():
            joined = joiner.joined(list(map(at_another_pace, clips)), rng, is_varied=True)
            copies.append(_over_background(joined, clips, base, rng))
    return streams, copies


def _over_background(stream: Take, clips: list[Take], base: Window, rng: np.random.Generator) -> Take:
    """Lay some background over half of the stream's events, since a word is spoken over the noise, not between it."""
    noises = [np.nan_to_num(take.samples - take.samples.mean(axis=0)) for take in clips if not take.events]
    if not (noises and stream.events):
        return stream
    samples = stream.samples.copy()
    cuts = [(first.end + second.start) // 2 for first, second in pairwise(stream.events)]
    for event, (start, end) in zip(stream.events, pairwise([0, *cuts, len(samples)]), strict=True):
        if rng.random() < 0.5:
            noise = noises[rng.integers(len(noises))]
            noise = np.pad(noise[rng.integers(1 + len(noise) // 2) :], ((0, end - start), (0, 0)), "symmetric")
            noise = noise[: end - start]
            allowed = _LOUDEST_NOISE * np.nan_to_num(samples[event.start : event.end].std(axis=0))
            gain = min(1, np.linalg.norm(allowed) / (np.linalg.norm(noise.std(axis=0)) + 1e-300))
            samples[start:end] += rng.uniform(0, gain) * noise
    return stream.with_samples(base.rounded(samples))


def _copies(streams: list[Take]) -> int:
    events = sum(len(take.events) for take in streams)
    values = sum(take.samples.size for take in streams)
    wanted = min(_MOST_COPIES, max(_FEWEST_COPIES, _AMPLE_EVENTS // events))
    return max(1, min(wanted, _MOST_VALUES // values))
