"""Made-up recordings: of a motor, whose state shows in the pitch of one channel, and of gestures."""

import numpy as np
import pandas as pd

PERIODS = {"idle": 23.0, "loaded": 9.0, "worn": 3.7}
CHANNELS = ["shake", "hum"]
AXES = ["ax", "ay", "az"]


def motor(machines=5, samples=400, seed=0):
    """A row for each sample. `hum` is noise, and each machine has a loudness of its own."""
    rng, parts = np.random.default_rng(seed), []
    for machine in range(machines):
        for state, period in PERIODS.items():
            wave = np.sin(np.arange(samples) * 2 * np.pi / period + rng.uniform(0, 6)) * rng.uniform(600, 1_200)
            shake, hum = (wave + rng.normal(50, 90, samples)).round(), rng.normal(0, 200, samples).round()
            columns = {"run": f"r{len(parts)}", "machine": f"m{machine}", "shake": shake, "hum": hum, "state": state}
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True).astype({"shake": int, "hum": int})


def cut(frame, length=64, hop=32):
    """The windows, shape (windows, length, channels), and their labels."""
    runs = [run for _, run in frame.groupby("run", sort=False)]
    pieces = [run[at : at + length] for run in runs for at in range(0, len(run) - length + 1, hop)]
    return np.array([one[CHANNELS] for one in pieces], float), np.array([one["state"].iloc[0] for one in pieces])


def gesture(kind, rng, length=48):
    """Return a movement of three axes about gravity: a `tap` goes up and back, and a `wave` from side to side."""
    time = np.linspace(0, 1, length)
    envelope = np.sin(np.pi * time) ** 2 * rng.uniform(400, 700)
    samples = rng.normal([0, 0, 1_000], 8, (length, 3))
    if kind == "tap":
        samples[:, 2] += envelope * np.sin(2 * np.pi * time)
    elif kind == "wave":
        samples[:, 0] += envelope * np.sin(4 * np.pi * time)
    elif rng.random() < 0.5:
        samples[:, 1] += envelope
    return samples.round()


def gesture_log(events=24, seed=0):
    """Return a continuous log, with a rest or another movement between its marked gestures."""
    rng, parts = np.random.default_rng(seed), []
    for kind in rng.permutation(["tap", "wave"] * (events // 2)):
        for label in ("none", "none", kind, "none"):
            samples = gesture(label, rng, int(rng.integers(42, 54)))
            parts.append(pd.DataFrame(samples.astype(int), columns=AXES).assign(label=label))
    return pd.concat(parts, ignore_index=True)


def write_clips(folder, count=12, seed=0, name="{kind}.{number}.csv", kinds=("tap", "wave", "idle"), **options):
    """Write a file for each clip, with time stamps at 100 Hz, and return the paths."""
    rng, paths = np.random.default_rng(seed), []
    for kind in kinds:
        for number in range(count):
            path = folder / name.format(kind=kind, number=number)
            path.parent.mkdir(parents=True, exist_ok=True)
            clip = pd.DataFrame(gesture(kind, rng).astype(int), columns=AXES)
            clip.insert(0, "timestamp", 10 * np.arange(len(clip)))
            clip.to_csv(path, index=False, **options)
            paths.append(path)
    return paths
