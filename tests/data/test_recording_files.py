import json
import shutil
import wave
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile
from signals import AXES, gesture_log, write_clips

from pwl_export import InputError, Notice, WindowClassifier
from pwl_export.data import ReadOptions, Selection
from pwl_export.data.folders import find_files, origin_of
from pwl_export.data.formats.source import open_source
from pwl_export.data.recordings import read_samples

LINEAR = ("--window", 48, "--method", "all-at-once", "-C", 1, "--jobs", 1)


def examples(*paths, label=None, **options):
    return WindowClassifier(window=48, **options).examples(list(paths), label)


def zipped(folder):
    return folder.with_name(shutil.make_archive(str(folder), "zip", folder.parent, folder.name).rpartition("/")[2])


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        ("walk/1.csv walk/2.csv run/1.csv", "run walk walk"),
        ("walk.csv run.csv", "run walk"),
        ("all/walk_01.csv all/run.7f3a.csv all/sit-down-2.csv all/hop(3).csv", "hop run sit-down walk"),
        ("training/walk.1.csv testing/run.2.csv", "run walk"),
        ("Training/walk/a.csv Testing/run/a.csv", "run walk"),
        ("train/walk/a.csv test/run/a.csv", "run walk"),
        ("train/walk.1.csv val/run.1.csv", "walk run"),
        ("training/walk/a.csv test/run/a.csv", "run walk"),
        ("manual_0.csv manual.csv auto_0.csv data-LICENSE.txt", "auto manual manual"),
        ("train/a.csv bus/a.csv", "bus train"),
        ("ann/walk/a.csv bob/run/a.csv", "walk run"),
        ("s1/walk.csv s1/run.csv s2/walk.csv s2/run.csv", "run walk run walk"),
        ("run/user_1/a.csv run/user_2/a.csv walk/user_1/a.csv walk/user_2/a.csv", "run run walk walk"),
        ("user1/1.csv user1/2.csv user2/1.csv user2/2.csv", "user1 user1 user2 user2"),
        ("0.csv 1_5.csv 2.x.csv", "0 1 2"),
        ("walk.csv run.csv README.txt notes.txt .hidden.csv __MACOSX/run.csv photo.png", "run walk"),
        ("walk.txt run.txt MANUAL.txt LICENSE", "run walk"),
        ("yes/a.wav no/a.wav testing_list.txt index.csv", "no yes"),
    ],
)
def test_a_files_place_gives_its_class(names, classes, tmp_path):
    for name in names.split():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).touch()
    for given in (tmp_path / "data", zipped(tmp_path / "data")):
        files = find_files([given])
        assert [files.class_of(file) for file in files.files] == classes.split()


def test_every_layout_gives_the_same_windows(tmp_path):
    paths = write_clips(tmp_path / "flat", 3)
    write_clips(tmp_path / "nested", 3, name="{kind}/take{number}.csv")
    write_clips(tmp_path / "bare", 3, header=False)
    write_clips(tmp_path / "spaced", 3, name="{kind}_{number}.txt", header=False, sep=" ")
    write_clips(tmp_path / "packed", 3, name="{kind}{number}.csv.gz", sep=";")
    pd.read_csv(paths[0])[["az", "timestamp", "ax", "ay"]].rename(columns=str.upper).to_csv(paths[0], index=False)
    expected = examples(tmp_path / "nested")
    assert (expected.base.names, expected.base.rate, len(expected.labels)) == (AXES, 100, 9)
    layouts = [[tmp_path / name] for name in ("flat", "bare", "spaced", "packed")]
    for given in (*layouts, paths[::-1], [zipped(tmp_path / "packed")], sorted((tmp_path / "nested").iterdir())):
        found = examples(*given)
        assert found.labels.tolist() == expected.labels.tolist()
        assert (found.windows[:].tolist(), found.base.rate) == (expected.windows[:].tolist(), 100)


def test_a_column_of_labels_is_used_if_it_is_named_and_is_never_a_channel(tmp_path):
    for number, path in enumerate(write_clips(tmp_path, 2)):
        pd.read_csv(path).assign(code=number % 2).to_csv(path, index=False)
    with pytest.warns(Notice, match="'code' .it is constant within each file"):
        assert examples(tmp_path).base.names == AXES
    assert examples(tmp_path, label="code").labels.tolist() == [0, 1] * 3


@pytest.mark.slow
def test_the_testing_folder_is_tested_on_and_never_trained_on(cli, tmp_path):
    write_clips(tmp_path / "set/training", 6)
    write_clips(tmp_path / "set/testing", 2, seed=1)
    figures = json.loads(cli("build", zipped(tmp_path / "set"), *LINEAR, "-o", "out", "--json").out)
    assert figures["split"] == "6 held-out windows (from the testing folder of set.zip)"
    assert "left out the 6 files of the testing folder" in cli("fit", "set", *LINEAR, "-o", "fit.json").err
    cli("fit", "set/training", *LINEAR, "-o", "alone.json")
    assert len({(tmp_path / name).read_text() for name in ("fit.json", "alone.json", "out/model.json")}) == 1

    tests = sorted((tmp_path / "set/testing").iterdir())
    done = cli("build", "set/training", *LINEAR, "--test", *tests, "-o", "out", "--json")
    assert json.loads(done.out)["split"].startswith("6 held-out windows")
    assert (tmp_path / "out/model.json").read_text() == (tmp_path / "fit.json").read_text()
    assert "prove nothing" in cli("build", "set/training", *LINEAR, "--test", "set/training/tap.1.csv", "-o", "o").err
    lines = cli("predict", "fit.json", *tests[:2]).out.splitlines()
    assert lines == ["file,start,prediction", "idle.0.csv,0,idle", "idle.1.csv,0,idle"]
    assert "overwrite the input" in cli("predict", "fit.json", "set", "-o", tests[0], "--force").err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda clip: clip.drop(columns="ay"), "differ in their columns: most have .*, but 'tap.1.csv' has"),
        (lambda clip: clip.assign(timestamp=2 * clip["timestamp"]), "most have 100 Hz, but 'tap.1.csv' has 50"),
        (lambda clip: clip.assign(timestamp=8 * clip["timestamp"]), "but 'tap.1.csv' has 12.5"),
        (lambda clip: clip.assign(ax="broken"), "'ax' holds numbers, but text in 'tap.1.csv'"),
        (lambda clip: clip[:0], "tap.1.csv has a header but no rows"),
    ],
)
def test_a_file_that_disagrees_is_named(change, message, tmp_path):
    path = write_clips(tmp_path, 3)[1]
    change(pd.read_csv(path)).to_csv(path, index=False)
    with pytest.raises(InputError, match=message):
        examples(tmp_path)


def test_what_is_no_set_of_recordings_is_refused(cli, tmp_path):
    write_clips(tmp_path / "one", 3, kinds=["tap"])
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.zip").write_bytes(b"PK\3\4 and no more")
    (tmp_path / "broken.wav").write_bytes(b"RIFF\0\0")
    with zipfile.ZipFile(tmp_path / "huge.zip", "w") as archive:
        archive.writestr("a.csv", "1")
        archive.getinfo("a.csv").file_size = 2**33
    messages = {
        "one": "all of one is of the class 'tap'",
        "empty": "holds no CSV",
        "broken.zip": "not a zip archive",
        "broken.wav": "not a WAV file",
        "huge.zip": "more than 4 GB",
    }
    for name, message in messages.items():
        done = cli("fit", name, "--window", 8, "-o", "model.json")
        assert (done.status, message in done.err) == (2, True), done
    assert "pass --window N" in cli("fit", "one", "-o", "model.json").err


def test_a_wav_of_any_depth_gives_the_same_counts(tmp_path):
    counts = 256 * np.random.default_rng(0).integers(-128, 128, 100)
    wavfile.write(tmp_path / "a8.wav", 8_000, (counts // 256 + 128).astype(np.uint8))
    wavfile.write(tmp_path / "b16.wav", 8_000, counts.astype(np.int16))
    wavfile.write(tmp_path / "c32.wav", 8_000, (counts << 16).astype(np.int32))
    wavfile.write(tmp_path / "float.wav", 8_000, (counts / 2**15).astype(np.float32))
    with wave.open(str(tmp_path / "e24.wav"), "wb") as file:
        file.setparams((1, 3, 8_000, 0, "NONE", ""))
        file.writeframes(b"".join((count << 8).to_bytes(3, "little", signed=True) for count in counts.tolist()))
    table = read_samples(origin_of(tmp_path), Selection(), None, ReadOptions())
    assert (table.columns["audio"].tolist(), table.rate.hertz) == (counts.tolist() * 5, 8_000)
    with pytest.raises(InputError, match="is 16000 Hz, but the data has 8000"):
        examples(tmp_path, rate=16_000)
    wavfile.write(tmp_path / "f.wav", 8_192, counts.astype(np.int16))
    with pytest.raises(InputError, match=r"'f\.wav' has 8192"):
        examples(tmp_path)


TICKS = np.arange(400)


@pytest.mark.parametrize(
    ("name", "stamps", "given", "rate"),
    [
        ("time", TICKS / 50, None, 50),
        ("timestamp", 16 * TICKS, None, 62.5),
        ("time_ms", TICKS, None, 1_000),
        ("time (s)", 5 * TICKS, None, 0.2),
        ("micros", 500 * TICKS, None, 2_000),
        ("timestamp", 1.7e12 + 1_000 * TICKS, None, 1),
        ("timestamp", 1.7e18 + 2e7 * TICKS, None, 50),
        ("time_ms", 40 * (TICKS // 4), None, 101),
        ("time_ms", 20 * TICKS + 60_000 * (TICKS > 150), None, 50),
        ("when", pd.Timestamp("2024-01-01") + pd.to_timedelta(20 * TICKS, "ms"), None, 50),
        ("when", (pd.Timestamp("2024-01-01") + pd.to_timedelta(20 * TICKS, "ms")).astype(str), None, 50),
        ("micros", (2**32 - 10**6 + 10_000 * TICKS) % 2**32, None, 100),
        ("timestamp", TICKS, None, None),
        ("sample", TICKS, None, None),
        ("timestamp", 328 * TICKS, 100, 100),
    ],
)
def test_time_stamps_give_the_rate(name, stamps, given, rate):
    frame = pd.DataFrame({name: stamps, "level": np.random.default_rng(0).normal(size=400)})
    assert WindowClassifier(window=16, rate=given).examples(frame, TICKS // 200).base.rate == rate


def test_scoring_refuses_another_rate(cli, tmp_path):
    path = write_clips(tmp_path / "clips", 4)[0]
    cli("fit", "clips", *LINEAR, "-o", "model.json")
    pd.read_csv(path).assign(timestamp=20 * np.arange(48)).to_csv("slow.csv", index=False)
    done = cli("predict", "model.json", "slow.csv")
    assert (done.status, "has 50 samples a second" in done.err, "trained on 100" in done.err) == (2, True, True)
    assert cli("predict", "model.json", "slow.csv", "--rate", 100).status == 0


def test_folders_of_subjects_are_held_out_whole(tmp_path):
    for subject in range(3):
        write_clips(tmp_path / f"subject{subject}", 2, seed=subject)
    found = examples(tmp_path)
    assert (found.how, len(set(found.groups["group"])), found.base.names) == ("by group", 3, AXES)


def test_clips_are_tested_on_a_log_that_has_a_column_of_labels(cli, tmp_path):
    write_clips(tmp_path / "clips", kinds=["tap", "wave", "none"])
    gesture_log(6).to_csv("log.csv", index=False)
    command = ["build", "clips", *LINEAR, "--events", "--effort", "quick", "--test", "log.csv", "-o", "out"]
    refused = cli(*command)
    assert (refused.status, "name their column with --label" in refused.err, "Model" in refused.out) == (2, True, False)
    assert json.loads(cli(*command, "--label", "label", "--json").out)["events"]["hits"] == 6


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("ax ay az\n512 498 601\n510 499 600\n", ["ax", "ay", "az"]),
        ("  a   b\n 1.5  -2\n 2.5  3e2 \n", ["a", "b"]),
        ("net income\n1 236\n12 500\n", ["net income"]),
        ("income\n1 236 000\n12 500\n", ["income"]),
    ],
)
def test_spaces_part_numbers_unless_they_mark_thousands(text, names, tmp_path):
    (tmp_path / "data.txt").write_text(text)
    with open_source(tmp_path / "data.txt", ReadOptions()) as source:
        assert source.names == names
