"""Scoring breaks a file of samples wherever training would, with no option."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pwl_export import AllAtOnceClassifier, WindowClassifier, load

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")

FIT = ["--label", "state", "--window", 32, "--method", "all-at-once", "-C", 1]
LENGTHS = [48, 80, 40]
PART = np.repeat(np.arange(3), LENGTHS)
ROW = np.arange(sum(LENGTHS))
SINCE = ROW - np.array([0, 48, 128])[PART]
STARTS = [0, 48, 80, 128]  # of the windows that lie within a part


def stamps(pause, first="2024-03-01 23:59:59"):
    return pd.Timestamp(first) + pd.to_timedelta(ROW * 20, "ms") + pd.Timedelta(pause) * pd.Index(PART)


def slow_stamps(unit, first):
    return pd.Timestamp(first) + pd.to_timedelta(ROW + 60 * PART, unit)


CLOCKS = {
    "seconds": ("t", ROW * 0.02 + 3_600 * PART),
    "from zero again": ("time_ms", SINCE * 20),
    "coarse": ("timestamp", 1_700_000_000 + ROW // 25 + 3_600 * PART),
    "in bursts": ("host_time", ROW // 8 * 160 + ROW % 8 + 9_000 * PART),
    "with missing values": ("t", np.where(ROW % 16 // 4 == 1, np.nan, ROW + 500.0 * PART)),
    "an hour": ("when", stamps("1h")),
    "a whole day": ("when", stamps("1D").strftime("%d/%m/%Y %H:%M:%S.%f")),
    "days": ("day", (pd.Timestamp("2024-01-01") + pd.to_timedelta(ROW + 30 * PART, "D")).strftime("%d/%m/%Y")),
    "minutes past midnight": ("when", slow_stamps("min", "2024-03-01 23:40").strftime("%Y-%m-%d %H:%M")),
    "a doubtful date": ("when", slow_stamps("min", "2024-03-01 23:40").strftime("%m/%d/%Y %H:%M")),
    "midnight with no date": ("when", slow_stamps("s", "2024-03-01 23:59:40").strftime("%H:%M:%S")),
    "twelve hours": ("when", slow_stamps("s", "2024-03-01 12:59:40").strftime("%m/%d/%Y %I:%M:%S %p")),
    "a log's own date": ("when", slow_stamps("s", "2024-03-01 23:59:40").strftime("%a %b %d %H:%M:%S")),
    "rows": ("sample", SINCE),
    "a counter that wraps": ("seq", (ROW + 5 * PART) % 16),
}


def history():
    """Takes of a level that is steady when all is well, and that steps or swings in a fault."""
    rng, takes = np.random.default_rng(0), []
    for take in range(16):
        swing = np.repeat(rng.choice([-500, 500], 20), 8) if take % 2 else rng.integers(-500, 500)
        level = (swing + rng.normal(0, 20, 160)).round()
        takes.append(pd.DataFrame({"take": take, "level": level, "state": "fault" if take % 2 else "ok"}))
    return pd.concat(takes, ignore_index=True)


def steady_parts(**columns):
    """Each part is steady, so only a window that spans two is a fault."""
    level = np.array([-400, 400, -400])[PART] + np.random.default_rng(1).normal(0, 20, len(ROW)).round()
    return pd.DataFrame(columns | {"level": level, "state": "ok"})


@pytest.fixture
def predict(cli, tmp_path):
    def answers(frame, *options, **writing):
        frame.to_csv(tmp_path / "new.csv", index=False, **writing)
        done = cli("predict", "model.json", "new.csv", *options)
        assert done.status == 0, done
        return pd.read_csv(io.StringIO(done.out))

    return answers


@pytest.fixture(scope="module")
def model():
    samples = history()
    estimator = WindowClassifier(window=32, estimator=AllAtOnceClassifier(C=1))
    return estimator.fit(samples[["take", "level"]], samples["state"]).model_


@pytest.mark.parametrize(
    ("name", "options"), [("take", []), ("lap", ["--recording", "lap"]), ("lap", ["--group", "lap"])]
)
def test_a_model_remembers_the_column_that_it_broke_on(name, options, cli, predict, tmp_path):
    history().rename(columns={"take": name}).to_csv(tmp_path / "history.csv", index=False)
    assert cli("fit", "history.csv", *FIT, *options, "-o", "model.json").status == 0
    assert load(tmp_path / "model.json").window.recording == name
    assert "fault" in predict(steady_parts())["prediction"].tolist()
    answers = predict(steady_parts(**{name: PART + 7}))
    assert answers.to_dict("list") == {name: [7, 8, 8, 9], "start": [0, 0, 32, 0], "prediction": ["ok"] * 4}
    assert answers.equals(predict(steady_parts(**{name: PART + 7}), "--recording", name))


def test_text_that_names_each_run_breaks_under_any_name(cli, predict, tmp_path):
    samples = history().assign(
        clip=lambda own: "c" + own.pop("take").astype(str), valve=["on", "on", "off", "on"] * 640
    )
    samples.to_csv(tmp_path / "history.csv", index=False)
    assert cli("fit", "history.csv", *FIT, "-o", "model.json").status == 0
    answers = predict(steady_parts(clip=np.array(["a", "b", "c"])[PART], valve=ROW // 50))
    assert answers.to_dict("list") == {"clip": [*"abbc"], "start": [0, 0, 32, 0], "prediction": ["ok"] * 4}


def test_a_model_remembers_its_group_and_its_clock_too(cli, predict, tmp_path):
    samples = history().assign(rig=lambda own: own["take"] // 4, n=range(16 * 160))
    samples.to_csv(tmp_path / "history.csv", index=False)
    assert cli("fit", "history.csv", *FIT, "--recording", "take", "--group", "rig", "-o", "model.json").status == 0
    window = load(tmp_path / "model.json").window
    assert (window.recording, window.marks, window.clocks) == ("take", ("rig",), ("n",))
    for columns in ({"rig": PART}, {"n": SINCE}):
        assert predict(steady_parts(take=1, **columns))["start"].tolist() == STARTS


@pytest.mark.parametrize("kind", CLOCKS)
def test_training_and_predict_break_at_the_same_jumps(kind, model, predict, tmp_path):
    name, times = CLOCKS[kind]
    samples = steady_parts(**{name: times})
    examples = WindowClassifier(window=32).examples(samples[[name, "level"]], samples["state"], None)
    assert (examples.windows.starts.tolist(), examples.windows.recordings.clocks) == (STARTS, (name,))
    replace(model, window=replace(model.window, clocks=(name,))).save(tmp_path / "model.json")
    assert predict(samples).to_dict("list") == {"start": STARTS, "prediction": ["ok"] * 4}


def test_marks_and_clocks_that_training_lacked_break_too(model, predict, tmp_path):
    model.save(tmp_path / "model.json")
    assert predict(steady_parts(session=PART))["start"].tolist() == STARTS
    assert predict(steady_parts(time=CLOCKS["seconds"][1]), sep=";", decimal=",")["start"].tolist() == STARTS


def test_what_is_no_break_breaks_nothing(model, predict, tmp_path):
    model.save(tmp_path / "model.json")
    jitter = np.random.default_rng(0).integers(-12, 12, len(ROW))
    samples = steady_parts(time=ROW * 20 + jitter, date=stamps("0s"), seq=(ROW + 200) % 256, gear=PART)
    assert predict(samples)["start"].tolist() == [0, 32, 64, 96, 128]


def test_start_is_the_row_of_the_first_sample_in_any_order_of_rows(model, predict, tmp_path):
    model.save(tmp_path / "model.json")
    newest_first = steady_parts(time=CLOCKS["seconds"][1])[::-1]
    assert predict(newest_first)["start"].tolist() == [len(ROW) - 1 - start for start in STARTS]
    in_turn = steady_parts(device=PART)[SINCE < 40].iloc[np.argsort(SINCE[SINCE < 40], kind="stable")]
    assert predict(in_turn).to_dict("list") == {"start": [0, 1, 2], "prediction": ["ok"] * 3}


def test_smoothing_starts_anew_after_a_jump(model, predict, tmp_path):
    replace(model, window=replace(model.window, smooth=5)).save(tmp_path / "model.json")
    samples = steady_parts(time=CLOCKS["seconds"][1])
    samples.loc[PART < 2, "level"] *= np.where(ROW[PART < 2] // 8 % 2, 1, -1)
    assert predict(samples)["prediction"].tolist() == ["fault", "fault", "fault", "ok"]


def test_a_file_of_bare_channels_has_no_marks(model, predict, tmp_path):
    replace(model, window=replace(model.window, recording="column1")).save(tmp_path / "model.json")
    assert predict(steady_parts()[["level"]], "--no-header", header=False)["start"].tolist() == [0, 32, 64, 96, 128]


@pytest.mark.parametrize("columns", [{"lap": PART}, {"lap": 1, "time": CLOCKS["seconds"][1]}], ids=["takes", "jumps"])
def test_verify_and_a_test_file_break_alike(columns, cli, tmp_path):
    history().rename(columns={"take": "lap"}).to_csv(tmp_path / "history.csv", index=False)
    steady_parts(**columns).to_csv(tmp_path / "new.csv", index=False)
    done = cli("build", "history.csv", *FIT, "--group", "lap", "--test", "new.csv", "--out", "out")
    assert "100.0% on 4 held-out windows" in done.out, done
    assert "on all 4 windows" in cli("verify", "out/model.json", "new.csv", "--on", "onnx").out
