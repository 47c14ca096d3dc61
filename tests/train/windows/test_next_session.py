import json
import warnings

import numpy as np
import pandas as pd
import pytest
from signals import AXES, write_clips

from pwl_export import AllAtOnceClassifier, Notice, WindowClassifier, to_c
from pwl_export.evaluation.conditions import resampled
from pwl_export.export.packages.firmware import library_files


def recordings(states, seed=0, takes=4, channels=AXES):
    """Each state has a level for every channel and a spread about it."""
    rng, parts = np.random.default_rng(seed), []
    for state, (level, spread) in states.items():
        for _ in range(takes):
            samples = rng.normal(level, spread, (640, len(channels))).round()
            parts.append(pd.DataFrame(samples, columns=channels).assign(take=len(parts), state=state))
    return pd.concat(parts, ignore_index=True)


def fitted(frame, **options):
    estimator = WindowClassifier(window=64, recording="take", effort="quick", **options)
    return estimator.fit(frame.drop(columns="state"), frame["state"])


def accuracy(model, frame, offset=0.0, gain=1.0):
    windows = frame[model.features].to_numpy().reshape(-1, 64, len(model.features))
    return np.mean(model.predict((windows * gain + offset).round()) == frame["state"][::64].to_numpy())


# In the one session of training, each speed of this fan also has a level of its own.
FAN = {f"speed {n}": ([4 * n, -3 * n, 1_000 - 5 * n], spread) for n, spread in enumerate([1, 9, 20, 41])}


@pytest.mark.parametrize("reject_unfamiliar", [False, True])
def test_a_level_that_is_not_needed_does_not_decide(reject_unfamiliar):
    estimator = fitted(recordings(FAN), reject_unfamiliar=reject_unfamiliar)
    later = recordings(FAN, seed=1)
    with warnings.catch_warnings(action="error", category=Notice):
        for offset, gain in ((20, 1), (-20, 1), (np.array([40, -40, 10]), 1.03)):
            assert accuracy(estimator.model_, later, offset, gain) > 0.98
    assert min(estimator.estimate_.robustness.changed[name] for name in ("offset", "rate")) > 0.95
    if reject_unfamiliar:
        assert accuracy(estimator.model_, later, 500) == 0


def test_postures_keep_their_level_with_room_to_spare():
    postures = {"upright": ([0, 0, 1_000], 8), "leaning": ([400, 0, 900], 8), "lying": ([1_000, 0, 0], 8)}
    estimator = fitted(recordings(postures))
    for offset in (0, 60, -60):
        assert accuracy(estimator.model_, recordings(postures, seed=1), offset) == 1
    assert list(estimator.estimate_.robustness.changed) == ["offset", "gain", "tilt", "rate"]


def test_a_fine_level_is_kept_where_nothing_else_tells_the_classes_and_the_figures_show_its_price():
    floors = {f"floor {n}": ([20_000 + 30 * n], 4) for n in range(3)}
    estimator = fitted(recordings(floors, channels=["pressure"]))
    assert accuracy(estimator.model_, recordings(floors, seed=1, channels=["pressure"])) == 1
    changed = estimator.estimate_.robustness.changed
    assert (changed["offset"] < 0.4, "tilt" in changed) == (True, False)


def test_resampling_keeps_a_tone_and_the_strength_of_noise():
    time = np.arange(2_000)[:, None]
    faster = resampled(np.sin(time / 5), 1.05)
    assert np.abs(faster - np.sin(np.linspace(0, 1_999, 2_100)[:, None] / 5))[5:-5].max() < 0.001
    assert resampled(np.random.default_rng(0).normal(size=(2_000, 1)), 1.05).std() > 0.92


def test_the_header_and_the_sketch_have_the_rate_and_the_ranges():
    frame = recordings(FAN)
    model = fitted(frame, rate=62.5, estimator=AllAtOnceClassifier(C=1)).model_
    header = to_c(model)
    assert "#define MODEL_RATE_HZ 62.5 " in header
    assert f'"az": {frame["az"].min():.0f} to {frame["az"].max():.0f}\n' in header
    assert b"PERIOD = 1e6 / MODEL_RATE_HZ;" in library_files(model)["examples/Stream/Stream.ino"]
    assert "RATE_HZ" not in to_c(fitted(frame, estimator=AllAtOnceClassifier(C=1)).model_)


@pytest.mark.parametrize(("factor", "is_noted"), [(1, False), (1.05, False), (0.5, True), (0.001, True), (9.81, True)])
def test_predict_points_out_other_units(factor, is_noted, cli):
    fitted(recordings(FAN), channels=["az"], estimator=AllAtOnceClassifier(C=1)).model_.save("model.json")
    (recordings(FAN, seed=1)[AXES] * factor).to_csv("new.csv", index=False)
    done = cli("predict", "model.json", "new.csv")
    assert (done.status, "the signal in 'az' has a size of" in done.err) == (0, is_noted)


@pytest.mark.parametrize("hop", [48, 6])
def test_clips_are_also_scored_off_centre_if_windows_overlap(hop, cli, tmp_path):
    for path in write_clips(tmp_path / "clips", kinds=["tap"]):
        clip = pd.read_csv(path)
        clip.assign(az=2_000 - clip["az"]).to_csv(path.with_name(path.name.replace("tap", "dip")), index=False)
    write_clips(tmp_path / "clips", kinds=["idle"])
    done = cli("build", "clips", "--window", 48, "--hop", hop, "--method", "all-at-once", "-C", 1, "-o", "o", "--json")
    figures = json.loads(done.out)
    assert ("off_centre_accuracy" in figures, "Shifted" in done.err) == (hop < 48, hop < 48)
    assert figures.get("off_centre_accuracy", 0) < figures["accuracy"]
