"""Models of events in 4 KB: the F1 score that training prints, beside that of the compiled header on new streams.

python benchmarks/events.py DATA_FOLDER [--seeds 0,1,2] [CASE ...]

The cases are hapt, hapt-auto, whose window and hop are chosen from the events, and wand. The firings are matched to the
events here, and not by the package.
"""

import argparse
import io
import subprocess
import tempfile
import time
import warnings
import zipfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from borrowed import STREAM_ENTRY, linked_bytes
from datasets import print_header, print_row

from pwl_export import WindowClassifier, to_c
from pwl_export.export.c.size import instructions, ram_bytes

MAIN = """
#include <stdio.h>
int main(void) {
    static model_state state;
    float sample[MODEL_N_FEATURES];
    model_reset(&state);
    for (long at = 0; fread(sample, sizeof sample, 1, stdin); at++) {
        int index = model_push_float(&state, sample);
        if (index >= 0) printf("%ld %s\\n", at, model_class_name(index));
    }
    return 0;
}
"""


def hapt(folder, **options):
    """Train on twenty people, and return the streams of ten others, each a table with a label for each sample."""
    train, test = (pd.read_csv(folder / "events" / f"hapt-{part}.csv.gz") for part in ("train", "test"))
    estimator = WindowClassifier(events=True, recording="recording", rate=50, **options)
    estimator.fit(train.drop(columns="label"), train["label"], groups="subject")
    return estimator, {"other people": [stream for _, stream in test.groupby("recording")]}


def wand(folder, **options):
    """Train on three clips in four. The others are joined in two ways that training does not use."""
    with zipfile.ZipFile(folder / "folders" / "wand.zip") as archive:
        clips = [
            pd.read_csv(io.BytesIO(archive.read(name))).assign(file=name, label=Path(name).name.split(".")[0])
            for name in sorted(archive.namelist())
            if name.endswith(".csv")
        ]
    train = pd.concat(clip for position, clip in enumerate(clips) if position % 4)
    estimator = WindowClassifier(events=True, recording="file", **options).fit(
        train.drop(columns="label"), train["label"]
    )

    rng = np.random.default_rng(0)
    held = [clips[position] for position in rng.permutation(range(0, len(clips), 4))]
    gestures = [clip for clip in held if clip["label"][0] != "unknown"]
    others = [clip.assign(label="none") for clip in held if clip["label"][0] == "unknown"]
    channels = estimator.model_.features

    def other():
        return others[rng.integers(len(others))]

    def held_still(clip):
        rest = clip.iloc[[-1] * 150].assign(label="none")
        rest[channels] += rng.normal(0, 0.01, (150, len(channels))) * train[channels].std().to_numpy()
        return rest

    return estimator, {
        "amid other movements": [pd.concat(part for clip in gestures for part in (other(), clip, other()))],
        "the last reading held": [
            pd.concat(part for clip in [others[0], *gestures] for part in (clip, held_still(clip)))
        ],
    }


CASES = {
    "hapt": lambda folder, **options: hapt(folder, window=256, hop=16, **options),
    "hapt-auto": hapt,
    "wand": wand,
}


def counts(program, model, stream):
    """Return the hits, the misses and the false alarms of the compiled header on one stream."""
    samples = stream[model.features].to_numpy(np.float32).tobytes()
    lines = subprocess.run([program], input=samples, capture_output=True, check=True).stdout.decode().splitlines()
    labels = stream["label"].to_numpy()
    edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1), len(labels)]
    waiting = [(start, end) for start, end in pairwise(edges) if labels[start] != "none"]
    hits = 0
    for position, label in map(str.split, lines):
        for start, end in waiting:
            if labels[start] == label and start <= int(position) < end + model.window.length:
                waiting.remove((start, end))
                hits += 1
                break
    return np.array([hits, len(waiting), len(lines) - hits])


def measure(folder, case, seed):
    start = time.process_time()
    estimator, tests = CASES[case](folder, budget="4KB", random_state=seed)
    seconds = time.process_time() - start
    model = estimator.model_
    with tempfile.TemporaryDirectory() as scratch:
        source, program = Path(scratch, "main.c"), Path(scratch, "main")
        source.write_text(to_c(model) + MAIN, encoding="utf-8")
        subprocess.run(["cc", "-O2", source, "-o", program], check=True)
        for name, streams in tests.items():
            hits, misses, false_alarms = sum(counts(program, model, stream) for stream in streams)
            print_row(
                f"{case}, {name}",
                seed,
                f"{model.window.length} / {model.window.hop}",
                f"{100 * estimator.estimate_.accuracy:.1f}",
                f"{200 * hits / (2 * hits + misses + false_alarms):.1f}",
                f"{hits}, {misses}, {false_alarms}",
                f"{linked_bytes(to_c(model) + STREAM_ENTRY):,}",
                f"{ram_bytes(model):,}",
                f"{instructions(model):,}",
                f"{seconds:.0f}",
            )


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--seeds", default="0")
    arguments = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    titles = "printed F1", "header's F1", "hits, misses, false alarms", "bytes", "RAM", "instructions", "CPU seconds"
    print_header("streams", "seed", "window / hop", *titles)
    for seed in map(int, arguments.seeds.split(",")):
        for case in arguments.cases or CASES:
            measure(arguments.folder, case, seed)


if __name__ == "__main__":
    main()
