import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from compilers import run
from conftest import need
from signals import AXES, gesture, gesture_log, write_clips

from pwl_export import AllAtOnceClassifier, InputError, SparseTreeClassifier, WindowClassifier, build, flash_bytes, load
from pwl_export.evaluation.events import counts_of, outcomes_of
from pwl_export.evaluation.takes import Event, Joiner, Take, windows_of
from pwl_export.model.window import Channel, Swing, Window

QUICK = ("--events", "--method", "prototypes", "--effort", "quick", "--jobs", 1)
MAIN = """
#include <stdio.h>
#include "out/model.h"
int main(int count, char **paths) {
    static model_state state;
    int16_t sample[MODEL_N_FEATURES];
    FILE *file = fopen(paths[count - 1], "rb");
    if (model_self_test() || MODEL_RATE_HZ != 100) return 1;
    model_reset(&state);
    for (long at = 0; fread(sample, sizeof sample, 1, file); at++) {
        int index = model_push(&state, sample);
        if (index != MODEL_WAIT) printf("%ld,%s\\n", at, model_class_name(index));
    }
    return 0;
}
"""


def gestures_of(log):
    labels = log["label"]
    return labels[(labels != labels.shift()) & (labels != "none")].tolist()


def detector(**options):
    return WindowClassifier(events=True, effort="quick", **{"estimator": AllAtOnceClassifier(C=1)} | options)


def test_clips_give_a_header_that_fires_once_for_each_gesture_of_a_real_stream(cli, tmp_path):
    need("cc")
    write_clips(tmp_path / "clips", 20)
    done = cli("build", "clips", *QUICK, "--budget", "3KB", "--out", "out", "--json")
    assert done.status == 0, done
    figures = json.loads(done.out)
    assert figures["events"]["hits"] + figures["events"]["misses"] == 40
    assert (figures["events"]["joined"], figures["f1"] > 0.9) == (True, True)
    assert "Clips were joined" in done.err
    model = load(tmp_path / "out/model.json")
    assert (model.window.length, model.window.hop, flash_bytes(model) <= 3_072) == (48, 3, True)

    log = gesture_log(seed=1)
    log[AXES].to_numpy(np.int16).tofile(tmp_path / "samples")
    (tmp_path / "main.c").write_text(MAIN)
    run("cc", "main.c", "-o", "main")
    fired = [(int(at), label) for at, label in (line.split(",") for line in run("./main", "samples").split())]
    assert [label for _, label in fired] == gestures_of(log)
    assert model.events(log) == fired

    log.to_csv("log.csv", index=False)
    lines = pd.read_csv(io.StringIO(cli("predict", "out/model.json", "log.csv").out))
    assert list(zip(lines["end"], lines["prediction"], strict=True)) == fired
    assert cli("predict", "out/model.json", "clips", "-o", "clips.csv").status == 0
    lines = pd.read_csv("clips.csv")
    assert (len(lines), (lines["file"].str.partition(".")[0] == lines["prediction"]).all()) == (40, True)
    for command in (["verify", "clips"], ["plot", "clips", "-o", "a.png"], ["predict", "log.csv", "-o", "clips.csv"]):
        assert cli(command[0], "out/model.json", *command[1:]).status == 0

    page = re.sub('base64,[^"]*', "", (tmp_path / "out/report.html").read_text())
    places = [page.index(words) for words in ("of flash", "of RAM", "instructions", "Events over time", "<h2>Accuracy")]
    assert places == sorted(places)
    assert not re.search("(?i)lift|sql|openvino", done.err + page)


@pytest.mark.slow
def test_a_marked_log_is_tested_on_another_and_its_mistakes_are_named(cli, tmp_path):
    gesture_log(40).to_csv("log.csv", index=False)
    test = gesture_log(10, seed=1).assign(take="morning")
    first = test.index[test["label"] != "none"][0]
    wrong = test.index[first : first + 60][test["label"][first : first + 60] != "none"]
    test.loc[wrong, "label"] = "none"
    test.to_csv("test.csv", index=False)
    done = cli(
        "build", "log.csv", "--label", "label", *QUICK, "--rate", 50, "--test", "test.csv", "-o", "out", "--json"
    )
    events = json.loads(done.out)["events"]
    assert (events["hits"], events["misses"], events["false_alarms"], events["joined"]) == (9, 0, 1, False)
    assert events["false_alarms_per_hour"] == pytest.approx(3_600 * 50 / len(test))
    assert abs(events["delay_seconds"]) < 0.5
    assert re.search("take morning</code></td><td>false alarm", (tmp_path / "out/report.html").read_text())


@pytest.mark.slow
def test_labels_that_say_nothing_of_the_signal_earn_no_figure():
    rng = np.random.default_rng(0)
    clips = np.array([gesture("tap", rng) for _ in range(90)])
    found = detector(channels=AXES).fit(clips, rng.permutation(["a", "b", "none"] * 30)).estimate_
    assert found.accuracy < 0.6


@pytest.mark.parametrize(
    ("spelling", "background", "classes"),
    [
        ({"none": None}, None, ("background", "tap", "wave")),
        ({"none": "_Noise"}, None, ("_Noise", "tap", "wave")),
        ({"none": "rest", "wave": "other"}, ["rest", "other"], ("background", "tap")),
        ({"none": 0, "tap": 1, "wave": 2}, [0], (0, 1, 2)),
    ],
)
@pytest.mark.slow
def test_the_background_is_one_class(spelling, background, classes, tmp_path):
    log = gesture_log(16)
    labels = [spelling.get(label, label) for label in log["label"]]
    built = build(log[AXES], labels, tmp_path, estimator=detector(background=background), test=(log[AXES], labels))
    assert (built.model.classes, built.model.trigger.background, built.passed) == (classes, 0, True)
    assert built.assessment.accuracy > 0.9
    assert any("training data also has 1 recording" in note for note in built.findings)


def test_a_tree_without_scores_takes_a_trigger():
    log, new = gesture_log(40), gesture_log(seed=1)
    model = detector(estimator=SparseTreeClassifier()).fit(log[AXES], log["label"]).model_
    assert [label for _, label in model.events(new)] == gestures_of(new)


def test_empty_lines_part_the_clips_of_a_file_for_each_class(tmp_path):
    rng = np.random.default_rng(0)
    for kind in ("tap", "wave", "idle"):
        clips = [pd.DataFrame(gesture(kind, rng)).to_csv(header=False, index=False) for _ in range(10)]
        (tmp_path / f"{kind}.csv").write_text("ax,ay,az\n" + "\n".join(clips))
    found = detector().fit(tmp_path, None).estimate_
    assert found.hits + found.misses == 20


def test_no_fold_trains_on_a_clip_or_a_person_that_it_holds_out():
    log = pd.concat(gesture_log(8, seed).assign(person=seed) for seed in range(6))
    examples = detector().examples(log[[*AXES, "person"]], log["label"], "person")
    assert (examples.how, len(set(examples.groups["group"]))) == ("by group", 6)
    assert [take.sources[0][1] for take in examples.streams] == [f"person {seed}" for seed in range(6)]


@pytest.mark.parametrize(
    ("kinds", "count", "options", "message"),
    [
        (("tap", "wave"), 5, [], "Record a few minutes of rest"),
        (("tap", "idle"), 1, [], "'tap' has only 1 event"),
        (("none", "idle"), 5, [], "no event to learn"),
        (("tap", "idle"), 5, ["--background", "rest"], "--background names 'rest'"),
        (("tap", "idle"), 5, ["--smooth", 3], "--smooth does not apply"),
        (("tap", "idle"), 5, ["--min-confidence", 0.9], "--min-confidence does not apply"),
        (("tap", "idle"), 5, ["--hop", 48], "shorten --hop"),
    ],
)
def test_what_cannot_give_events_is_refused(kinds, count, options, message, cli, tmp_path):
    write_clips(tmp_path / "clips", count, kinds=kinds)
    done = cli("fit", "clips", "--events", *options, "-o", "model.json")
    assert (done.status, message in done.err) == (2, True), done


def test_a_firing_hits_an_event_of_its_class_once_and_within_a_window_of_its_end():
    log = gesture_log(8)
    model = detector(window=48, hop=1).fit(log[AXES], log["label"]).model_
    take = Take(np.zeros((1_000, 3)), [Event(100, 150, "tap"), Event(500, 550, "wave")], [(0, "log")])
    windows = windows_of([take], model.window)

    def counts(*firings):
        answers = np.full(len(windows), -2)
        for position, label in firings:
            answers[position - 47] = model.classes.index(label)
        return counts_of(outcomes_of(model, [take], windows, answers)).tolist()

    assert counts((100, "tap"), (597, "wave")) == [2, 0, 0]
    assert counts((99, "tap"), (598, "wave")) == [0, 2, 2]
    assert counts((120, "tap"), (140, "tap"), (520, "tap")) == [1, 1, 2]
    with pytest.raises(InputError, match="shape"):
        model.events(np.zeros((100, 2)))


def test_short_takes_are_joined_though_they_have_some_unlabelled_samples(tmp_path):
    for path in write_clips(tmp_path):
        clip = pd.read_csv(path)
        clip.assign(label=[None, *[path.name.partition(".")[0]] * 47]).to_csv(path, index=False)
    estimator = detector().fit(tmp_path, "label")
    log = gesture_log(seed=1)
    assert estimator.estimate_.is_joined
    assert [label for _, label in estimator.model_.events(log)] == gestures_of(log)


def test_a_missing_value_does_not_disturb_the_rest_beside_its_clip():
    clip = gesture("tap", np.random.default_rng(0))
    clip[[0, 20, -1], 2] = np.nan
    window = Window(tuple(map(Channel, AXES)), 48, 3, (Swing((0,)),))
    padded = Joiner([Take(clip, [], [])], window).padded(clip, 48)
    assert np.abs(np.r_[padded[:48, 2], padded[-48:, 2]] - 1_000).max() < 100


def test_samples_lost_within_an_event_leave_it_one_event():
    log = gesture_log(12)
    log["time_ms"] = 10 * np.arange(len(log))
    starts = log.index[(log["label"] != log["label"].shift()) & (log["label"] != "none")]
    log = log.drop([start + offset for start in starts[::2] for offset in range(20, 25)])
    examples = detector().examples(log.drop(columns="label"), log["label"])
    assert (sum(len(take.events) for take in examples.streams), examples.how) == (12, "by stretches of time")


def test_events_that_follow_each_other_closely_still_have_folds():
    rng = np.random.default_rng(0)
    labels = [*["tap", "none", "wave", "none"] * 8, *["none"] * 10]
    parts = [gesture(label, rng, 20 if label == "none" else 48) for label in labels]
    found = detector().fit(np.concatenate(parts), np.repeat(labels, list(map(len, parts)))).estimate_
    assert (found.method, found.accuracy > 0.9) == ("4 folds, split by stretches of time", True)
