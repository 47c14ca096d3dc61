import re
from dataclasses import replace

import numpy as np
import pytest
from conftest import need
from models import window_model

from pwl_export import InputError, load, to_c, verify_exports
from pwl_export.model.window import Channel, Swing, Trigger, Window
from pwl_export.model.window.families import antilogarithm, logarithm
from pwl_export.model.window.sensors import sensors_among


@pytest.mark.parametrize(
    ("classes", "counts", "answers"),
    [
        (".aa.a.", (2, 1, 0), "..a..."),
        ("aaaaaaaa", (2, 1, 0), ".a......"),
        ("aa.aa..aa", (2, 2, 0), ".a......a"),
        ("aabbbb", (2, 1, 0), ".a.b.."),
        ("aabbbb", (2, 1, 3), ".a...b"),
        ("abab", (2, 1, 0), "...."),
        ("a!aa", (2, 1, 0), ".!.a"),
        ("aba", (1, 9, 0), "aba"),
        ("aa|aa", (2, 9, 9), ".a|.a"),
        ("a|a", (2, 1, 0), ".|."),
    ],
)
def test_the_trigger_fires_once_for_each_run(classes, counts, answers):
    """A dot is the background or a wait, an exclamation mark is no class, and a bar starts another recording."""
    recordings = classes.split("|")
    owners = np.repeat(np.arange(len(recordings)), list(map(len, recordings)))
    indices = np.array([{".": 0, "a": 1, "b": 2, "!": -1}[letter] for letter in "".join(recordings)])
    found = Trigger(0, *counts).answers(indices, owners)
    assert "".join({-2: ".", 1: "a", 2: "b", -1: "!"}[answer] for answer in found) == answers.replace("|", "")


def with_trigger(seed, *counts):
    model = window_model(seed, 16)
    return replace(model, window=replace(model.window, hop=4, smooth=1, trigger=Trigger(0, *counts)))


@pytest.mark.parametrize("target", ["c", "cortex-m0", "avr"])
@pytest.mark.parametrize("counts", [(1, 1, 0), (3, 5, 2), (2, 2, 9)])
@pytest.mark.slow
def test_the_header_fires_where_python_does(target, counts):
    need({"c": "cc", "cortex-m0": "arm-none-eabi-gcc", "avr": "avr-gcc"}[target])
    report = verify_exports(with_trigger(2, *counts), on=target)
    assert report.passed, report


@pytest.mark.parametrize(
    ("right", "wrong"), [("streak < 2", "streak < 3"), ("held = 4", "held = 5"), ("quiet = 3", "quiet = 2")]
)
def test_the_probes_catch_a_count_that_is_off_by_one(right, wrong, tmp_path):
    need("cc")
    model = with_trigger(2, 2, 4, 3)
    header, changes = re.subn(right, wrong, to_c(model))
    (tmp_path / "model.h").write_text(header)
    assert changes
    assert verify_exports(model, file=tmp_path / "model.h").failed


def test_a_trigger_survives_its_file_and_is_checked_there(tmp_path):
    model = with_trigger(2, 3, 5, 2)
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").trigger == Trigger(0, 3, 5, 2)
    text = (tmp_path / "model.json").read_text()
    (tmp_path / "model.json").write_text(text.replace('"background": 0', '"background": 99'))
    with pytest.raises(InputError, match="background"):
        load(tmp_path / "model.json")


def test_only_the_mean_of_a_swing_follows_an_offset():
    window = Window((Channel("x"),), 4, 4, (Swing((0,)),))
    samples = np.array([[-3, 0, 4, -2], [997, 1_000, 1_004, 998]], dtype=float)[..., None]
    assert window.rows(samples, []).tolist() == [[-1, 2, 5, 9], [999, 2, 5, 9]]


def test_the_antilogarithm_is_the_least_sum_with_that_logarithm():
    sums = np.arange(70_000)
    _, firsts = np.unique(logarithm(sums), return_index=True)
    assert antilogarithm(logarithm(sums[firsts])).tolist() == sums[firsts].tolist()


@pytest.mark.parametrize(
    ("names", "sensors"),
    [
        ("accX accY accZ gyrX gyrY gyrZ", [(0, 1, 2), (3, 4, 5)]),
        ("heat z_g y_g x_g", [(0,), (3, 2, 1)]),
        ("column2 column3 column4", [(0, 1, 2)]),
        ("oxygen humidity ozone", [(0,), (1,), (2,)]),
    ],
)
def test_three_axes_are_one_sensor(names, sensors):
    assert sensors_among(names.split()) == sensors
