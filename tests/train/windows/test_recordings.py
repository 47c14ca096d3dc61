"""From recordings, as they are, to a model of windows."""

import io
import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from models import assert_exact
from signals import CHANNELS, cut, motor

from pwl_export import AllAtOnceClassifier, InputError, WindowClassifier, build, load

WINDOWS = ["--label", "state", "--window", 64, "--hop", 32, "--recording", "run"]
QUICK = ["--method", "all-at-once", "-C", 1]


def linear(**options):
    return WindowClassifier(estimator=AllAtOnceClassifier(C=1), **options)


def examples(frame, groups=None, **options):
    """The windows that would be trained on, and what was said of the rest."""
    estimator = linear(**{"window": 64, "hop": 32, "recording": "run"} | options)
    with warnings.catch_warnings(record=True, action="always") as said:
        found = estimator.examples(frame.drop(columns="state"), frame["state"], groups)
    return found, "\n".join(str(one.message) for one in said)


def test_one_command_gives_a_checked_header_and_an_honest_estimate(cli, tmp_path):
    motor().to_csv(tmp_path / "motor.csv", index=False)
    done = cli(
        "build",
        "motor.csv",
        *WINDOWS,
        "--group",
        "machine",
        "--budget",
        "2KB",
        "--smooth",
        3,
        "--effort",
        "quick",
        "--out",
        "out",
    )
    assert done.status == 0, done
    assert "split by group" in done.out
    page = re.sub('base64,[^"]*', "", (tmp_path / "out/report.html").read_text())
    assert not re.search("(?i)lift|sql|openvino", done.out + done.err + page)
    assert {path.suffix for path in (tmp_path / "out").iterdir()} == {".json", ".h", ".onnx", ".html"}
    facts = json.loads(cli("info", "out/model.json", "--json").out)
    assert (facts["features"], facts["flash_bytes"] <= 2_048) == (CHANNELS, True)
    assert "MODEL_READS_HUM 0" in " ".join((tmp_path / "out/model.h").read_text().split())

    new = motor(2, seed=1)
    new.drop(columns=["state", "hum"]).to_csv(tmp_path / "new.csv", index=False)
    found = pd.read_csv(io.StringIO(cli("predict", "out/model.json", "new.csv", "--recording", "run").out))
    assert list(found) == ["run", "start", "prediction"]
    assert found["start"].tolist() == list(range(0, 400 - 63, 32)) * 6
    assert found["prediction"].tolist() == cut(new)[1].tolist()
    for command in (["explain"], ["verify", "new.csv", "--recording", "run"]):
        assert cli(command[0], "out/model.json", *command[1:]).status == 0


def test_an_array_of_windows_in_python(tmp_path):
    (X, y), (new, truth) = cut(motor()), cut(motor(seed=1))
    built = build(X, y, tmp_path, estimator=linear(channels=CHANNELS, hop=32))
    assert (built.passed, "stretches of time" in str(built)) == (True, True)
    assert built.model.predict(new).tolist() == truth.tolist()
    new[0, 5, 0] = np.nan
    assert built.model.predict_index(new[:2]).tolist() == [-1, 0]


@pytest.mark.parametrize(
    "column",
    [
        {"t": np.arange(6_000) * 0.02},
        {"millis": np.arange(6_000) % 400 * 20 + 7},
        {"when": pd.date_range("2024-03-01", periods=6_000, freq="20ms").astype(str)},
        {"seq": np.arange(6_000) % 256},
        {"timestamp": 1_700_000_000 - np.arange(6_000)},
        {"stamp": np.arange(6_000) // 5},
        {"subject": np.arange(6_000) // 1_200},
        {"hostTime(ms)": np.arange(6_000) * 20},
        {"seconds_elapsed": np.arange(6_000) / 50},
        {"started": pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(6_000) // 400, "h")},
        {"n": np.arange(6_000)},
        {"Unnamed: 0": np.arange(6_000) * 2},
        {"packet_id": np.arange(6_000) // 10 % 16},
        {"event_id": np.random.default_rng(0).permutation(6_000)},
        {"firmware": 7},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_time_an_identifier_or_a_constant_never_becomes_a_channel(column):
    found, said = examples(motor().assign(**column))
    assert (found.windows.recordings.channels, len(found.windows)) == (CHANNELS, 15 * 11)
    assert repr(next(iter(column))) in said


@pytest.mark.parametrize("name", ["intake_temp", "trunk_acc_x", "userAcceleration", "profile", "run_speed"])
def test_a_slow_sensor_is_a_channel_whatever_its_name_holds(name):
    found, _ = examples(motor().assign(**{name: np.random.default_rng(0).normal(size=1_500).repeat(4)}))
    assert (list(found.windows.recordings.channels), len(found.windows)) == ([*CHANNELS, name], 15 * 11)


SLOW = np.arange(6_000)


@pytest.mark.parametrize(
    "column",
    [
        {"temperature": 20 + SLOW / 1_000},
        {"T": 20 + SLOW // 40 / 10},
        {"t_motor": 200 + SLOW // 10},
        {"frame_temp": 20 + SLOW / 1_000},
        {"time_of_flight": 300 + SLOW // 3},
        {"speed (m/s)": SLOW / 500},
        {"battery": 4_200 - SLOW // 20},
        {"odometer": SLOW * 3},
        {"step_counter": SLOW // 30},
        {"uv_index": SLOW // 1_000},
        {"cycle_time": 50 + SLOW // 2_000},
        {"counter": SLOW // 30 % 10},
        {"index": SLOW // 1_000},
        {"frame": SLOW // 2_000},
        {"dwell_time": SLOW // 10 % 12},
        {"switch": SLOW // 150 % 2},
        {"door": SLOW > 3_100},
        {"motor_run": SLOW // 700 % 2},
        {"gear": SLOW // 400 % 3},
        {"id": np.random.default_rng(0).integers(-9, 9, 6_000)},  # the current along a motor's d axis
        {"time": np.random.default_rng(0).normal(size=6_000)},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_channel_that_rises_or_has_few_values_is_kept(column):
    found, _ = examples(motor().assign(**column))
    assert (found.windows.recordings.channels, len(found.windows)) == ([*CHANNELS, *column], 15 * 11)


@pytest.mark.parametrize("limit", ["--budget", "--max-ram", "--max-instructions"])
@pytest.mark.slow
def test_the_smallest_limit_that_is_named_does_work(limit, cli, tmp_path):
    motor(3).to_csv(tmp_path / "motor.csv", index=False)
    command = ["fit", "motor.csv", *WINDOWS, "--method", "pairwise", "-C", 1, "-o", "model.json", limit]
    least = int(re.search(r"the smallest that works is (\d+)", cli(*command, 10).err)[1])
    assert [cli(*command, least + more).status for more in (-1, 0, 4, 40)] == [2, 0, 0, 0]


def test_what_is_left_out_is_counted():
    frame = motor().astype({"shake": float}).assign(time=np.arange(6_000) * 20)
    frame.loc[100, "shake"] = np.nan  # in two windows
    frame.loc[400 + 96 : 799, "state"] = "worn"  # in the middle of one
    frame.loc[800 + 200 :, "time"] += 5_000  # which leaves room for 5 windows on either side
    frame.loc[5_600 + 370 :, "run"] = "brief"
    found, said = examples(frame)
    assert "1 of the 17 recordings for being shorter than a window" in said
    assert "starts again after 1 jump in 'time'" in said
    assert "left out 1 for mixing labels, 2 for having a missing value in 'shake'" in said
    assert len(found.windows) == 13 * 11 + 2 * 10 - 3


def test_splits_go_by_group_then_recording_then_stretches():
    assert examples(motor(), "machine")[0].how == "by group"
    assert examples(motor())[0].how == "by recording"
    found, _ = examples(motor(1, 3_000)[[*CHANNELS, "state"]], recording=None, hop=8)
    assert found.how == "by stretches of time"
    with_dropouts = motor(1, 3_000).assign(time=np.arange(9_000) + np.arange(9_000) // 500 * 10)
    assert examples(with_dropouts)[0].how == "by stretches of time"


@pytest.mark.parametrize("recording", ["run", None])
def test_devices_that_log_in_turn_are_told_apart(recording):
    frame = motor(1)
    mixed = frame.iloc[np.argsort(np.arange(len(frame)) % 400, kind="stable")]
    np.testing.assert_array_equal(examples(mixed, recording=recording)[0].windows[:], examples(frame)[0].windows[:])


def test_a_channel_of_decimals_gets_a_scale(cli, tmp_path):
    frame = motor().assign(shake=lambda own: own["shake"] / 1_000)
    frame.to_csv(tmp_path / "plain.csv", index=False)
    frame.to_csv(tmp_path / "german.csv", index=False, sep=";", decimal=",")
    for name in ("plain", "german"):
        assert cli("fit", f"{name}.csv", *WINDOWS, *QUICK, "-o", f"{name}.json").status == 0
    model = load(tmp_path / "plain.json")
    assert model.fingerprint == load(tmp_path / "german.json").fingerprint
    assert [channel.exponent for channel in model.window.channels] == [13, 0]
    assert_exact(model, cut(frame)[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--window", 500], "no recording holds a window of 500 samples; the longest has 400"),
        (["--recording", "take"], "no column 'take'"),
        (["--features", "shake,run"], "cannot be a channel"),
        (["--categorical", "hum"], "does not apply to windows"),
        (["--budget", 200], "the smallest that works"),
    ],
)
def test_bad_options_name_the_cause(options, message, cli, tmp_path):
    motor(3).to_csv(tmp_path / "motor.csv", index=False)
    done = cli("fit", "motor.csv", *WINDOWS, *QUICK, *options, "-o", "model.json")
    assert (done.status, message in done.err) == (2, True), done.err


def test_options_for_windows_need_a_window(cli, tmp_path):
    motor(1).to_csv(tmp_path / "motor.csv", index=False)
    assert "--window" in cli("fit", "motor.csv", "--label", "state", "--hop", 5, "-o", "model.json").err
    with pytest.raises(InputError, match="window=128"):
        linear().fit(motor(1)[CHANNELS], motor(1)["state"])


def test_a_table_of_overlapping_windows_is_not_judged_on_their_neighbours(cli, tmp_path):
    """The labels mean nothing, so only a model that has seen a row's neighbours can beat a guess."""
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(660, 30))).add_prefix("x")
    table = noise.rolling(60).mean()[60:].assign(state=np.arange(600) // 20 % 2)
    table.to_csv(tmp_path / "rows.csv", index=False)
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "shuffled.csv", index=False)

    def compared(file):
        done = cli("compare", file, "--label", "state", "--method", "all-at-once", "--json")
        return json.loads(done.out)[0]["accuracy"]

    assert compared("shuffled.csv") > 0.7
    assert compared("rows.csv") < 0.6
    built = cli("build", "rows.csv", "--label", "state", *QUICK, "--out", "out")
    assert float(re.search(r"Accuracy +([\d.]+)% on 600", built.out)[1]) < 60


def test_only_a_table_in_time_order_is_split_by_stretches(cli, tmp_path):
    X, y = cut(motor(2), hop=4)
    table = pd.DataFrame(np.hstack([X.std(axis=1), X.max(axis=1)]), columns=[*"abcd"]).assign(state=y)
    for rows, is_warned in ((table, True), (table.sample(frac=1, random_state=0).sort_values("state"), False)):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        assert ("--group" in cli("fit", "rows.csv", "--label", "state", *QUICK, "-o", "model.json").err) == is_warned


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
def test_a_dead_railed_or_noisy_sensor_gets_no_class():
    model = linear(hop=32, reject_unfamiliar=True).fit(*cut(motor(12))).model_
    real, rng = cut(motor(12, seed=1))[0], np.random.default_rng(0)
    assert np.mean(model.predict_index(real) >= 0) >= 0.99
    faults = [np.full((64, 2), level) for level in (0, 50, 32_767, -32_768)] + [rng.integers(-(2**15), 2**15, (64, 2))]
    assert model.predict_index(np.array(faults)).tolist() == [-1] * 5
    assert_exact(model, np.array(faults))


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
def test_a_dead_sensor_gets_no_class_even_if_some_recordings_were_faint():
    X, y = cut(motor(12))
    X = (X[..., :1] * np.geomspace(0.002, 10, len(X))[np.random.default_rng(0).permutation(len(X)), None, None]).round()
    model = linear(reject_unfamiliar=True).fit(X, y).model_
    assert model.predict_index(np.array([np.zeros((64, 1)), np.full((64, 1), 50)])).tolist() == [-1, -1]
    assert np.mean(model.predict_index(X) >= 0) >= 0.99


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
def test_a_tables_unfamiliar_row_gets_no_class(penguins):
    model = AllAtOnceClassifier(C=1, reject_unfamiliar=True).fit(*penguins).model_
    assert (model.predict_index(penguins[0]) >= 0).all()
    in_kilograms = penguins[0].dropna().assign(body_mass_g=lambda own: own["body_mass_g"] / 1_000)
    assert (model.predict_index(in_kilograms) == -1).all()
    assert_exact(model, in_kilograms, proba=True)


def test_frames_are_for_signals_whose_order_in_time_matters():
    X, y = cut(motor(), 128, 128)
    assert linear().fit(X, y).model_.window.frames == 1
    swelling, is_reversed = X * np.linspace(0, 1, 128)[:, None], np.arange(len(X)) % 2 == 0
    swelling[is_reversed] = swelling[is_reversed, ::-1]
    fitted = linear().fit(swelling, is_reversed)
    assert (fitted.model_.window.frames > 1, fitted.score(swelling, is_reversed)) == (True, 1)


def test_the_estimate_is_of_features_that_fit_the_smallest_budget():
    frame = motor()
    X, y = frame[["run", *CHANNELS]], frame["state"]
    with pytest.raises(InputError) as refusal:
        linear(window=64, budget=300).fit(X, y)
    smallest = max(int(number) for number in re.findall(r"\d+", str(refusal.value).replace(",", "")))
    estimator = linear(window=64, budget=smallest).fit(X, y)
    new, truth = cut(motor(seed=1))
    assert estimator.estimate_.accuracy == pytest.approx(np.mean(estimator.predict(new) == truth), abs=0.15)
