"""The samples of a WAV file."""

import warnings
from pathlib import Path

import numpy as np

from pwl_export.errors import InputError, notify
from pwl_export.model.limits import Array
from pwl_export.model.window.window import HIGHEST_COUNT, LOWEST_COUNT


def wav_channels(path: Path) -> tuple[dict[str, Array], float]:
    """Return each channel by its name, and the rate. Samples of any depth become 16-bit counts."""
    from scipy.io import wavfile

    with path.open("rb") as stream, warnings.catch_warnings(record=True, action="always") as remarks:
        try:
            rate, samples = wavfile.read(stream)
        except Exception as error:  # a damaged file raises whatever its parser meets
            raise InputError(f"{path} is damaged, or not a WAV file of plain samples ({error})") from None
    if not (rate and len(samples)):
        raise InputError(f"{path} holds no samples, or gives no rate")
    if any("EOF" in str(remark.message) for remark in remarks):
        notify(f"{path} is shorter than its header says")

    counts = samples.reshape(len(samples), -1).astype(np.float64)
    if samples.dtype == np.uint8:
        counts -= 128
    bits = 1 if samples.dtype.kind == "f" else 8 * samples.dtype.itemsize
    counts = np.floor(np.ldexp(counts, 16 - bits)).clip(LOWEST_COUNT, HIGHEST_COUNT)
    names = ["audio"] if counts.shape[1] == 1 else [f"audio{number + 1}" for number in range(counts.shape[1])]
    return dict(zip(names, counts.T, strict=True)), float(rate)
