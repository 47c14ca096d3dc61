"""A window's integer features, on every target that takes them."""

import json
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from conftest import need
from models import assert_exact, window_model
from signals import cut, motor

from pwl_export import AllAtOnceClassifier, InputError, WindowClassifier, load, to_c, to_onnx, to_sql, verify_exports
from pwl_export.model.window import Bands, Channel, Differences, Level, Window
from pwl_export.model.window.families import logarithm


def features(family, signal, frames=1, exponent=0):
    window = Window((Channel("x", exponent),), len(signal), 1, (family,), frames)
    return window.rows(np.array(signal, dtype=float)[None, :, None], [0])[0].tolist()


def test_the_features_are_those_of_their_definition():
    assert logarithm(np.array([0, 31, 32, 33, 34, 64, 2**30])).tolist() == [0, 31, 32, 32, 33, 48, 432]
    assert features(Level((0,)), [-3, 0, 4, -2]) == [-1, -3, 4, 2 + 1 + 5 + 1]
    assert features(Differences((0,), (1, 2)), [-3, 0, 4, -2]) == [3 + 4 + 6, 7 + 2]
    assert features(Level((0,)), [1, 3, 10, 10, 99], frames=2) == [2, 1, 3, 2, 10, 10, 10, 0]
    assert features(Level((0,)), [-0.01, 1e9], exponent=3)[1:3] == [-1, 32_767]


@pytest.mark.parametrize("cycles", [2, 6, 13, 27])
def test_a_tone_is_loudest_in_its_own_band(cycles):
    tone = 20_000 * np.sin(np.arange(64) * 2 * np.pi * cycles / 64) + 9_000
    bands = features(Bands((0,), 64, (4, 8, 16, 32)), tone)
    assert np.argmax(bands) == np.searchsorted([4, 8, 16, 32], cycles)


@pytest.mark.parametrize("seed", range(12))
def test_c_and_onnx_agree_with_python(seed):
    assert_exact(window_model(seed), proba=True, optimize=("size", "speed")[seed // 4 % 2])


@pytest.mark.parametrize("seed", [2, 7])
@pytest.mark.slow
def test_full_range_signals_overflow_nothing(seed, monkeypatch):
    need("gcc")
    monkeypatch.setenv("CC", "gcc -O1 -fsanitize=address,undefined -fno-sanitize-recover=all")
    assert_exact(window_model(seed, length=600), on="c")


@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m4", "rv32", "avr"])
@pytest.mark.parametrize(("seed", "optimize"), [(3, "size"), (4, "speed"), (10, "speed")])
def test_every_board(seed, optimize, board):
    [result] = assert_exact(window_model(seed, length=25), on=board, optimize=optimize).results
    assert result.costs["static_ram_bytes"] == 0


@pytest.mark.parametrize(
    "fault", [(r"(>count = -?\d+);", r"\1 + 1;"), (r"\+= 16\b", "+= 15")], ids=["hop", "logarithm"]
)
def test_a_faulty_header_fails(fault, tmp_path):
    need("cc")
    model = window_model(3, length=25)
    header, changes = re.subn(*fault, to_c(model))
    (tmp_path / "model.h").write_text(header)
    assert changes
    assert verify_exports(model, file=tmp_path / "model.h").failed


@pytest.mark.filterwarnings("ignore::pwl_export.Notice")
@pytest.mark.parametrize(
    ("fault", "failing"),
    [
        (("^", ""), 0),
        ((r"\+= 16", "+= 15"), 3),
        ((r"(weights_\[\d+\] MODEL_FLASH_ = \{\s*)-?\d+", r"\g<1>0x35"), 3),
        ((r"(floor32_f32_\(bits,)[^;]*\);\n(.*NaN)", r"\1 0);\n\2"), 2),
    ],
    ids=["none", "logarithm", "weights", "scale"],
)
@pytest.mark.slow
def test_the_self_tests_pass_and_can_fail(fault, failing, tmp_path):
    need("cc")
    X, y = cut(motor())
    header, changes = re.subn(
        *fault, to_c(WindowClassifier(estimator=AllAtOnceClassifier(C=1), reject_unfamiliar=True).fit(X / 1_000, y))
    )
    (tmp_path / "main.c").write_text(
        header + "int main(void) { return model_self_test() + 2 * model_self_test_float(); }"
    )
    subprocess.run(["cc", tmp_path / "main.c", "-o", tmp_path / "main"], check=True)
    assert (changes > 0, subprocess.run([tmp_path / "main"], check=False).returncode) == (True, failing)


def test_smoothing_takes_the_commonest_and_then_the_latest_within_a_recording():
    window = Window((Channel("x"),), 4, 4, (Level((0,)),), smooth=3)
    answers, owners = np.array([0, 1, 0, 2, 2, 1, 0, -1, -1]), np.array([0, 0, 0, 0, 0, 0, 1, 1, 1])
    assert window.smoothed(answers, owners).tolist() == [0, 1, 0, 2, 2, 2, 0, -1, -1]


def test_onnx_takes_whole_windows_and_sql_takes_none():
    model = window_model(3, length=25)
    [X] = to_onnx(model).graph.input
    assert [X.name, *(one.dim_value for one in X.type.tensor_type.shape.dim[1:])] == ["X", 25, len(model.features)]
    with pytest.raises(InputError, match="window"):
        to_sql(model)
    with pytest.raises(InputError, match=r"takes an array of shape \(windows, 25, "):
        model.predict(np.zeros((4, 24, len(model.features))))


def test_the_window_is_saved_and_fingerprinted(tmp_path):
    model = window_model(3, length=25)
    model.save(tmp_path / "model.json")
    assert to_c(load(tmp_path / "model.json")) == to_c(model)
    assert replace(model, window=replace(model.window, hop=3)).fingerprint != model.fingerprint
    saved = json.loads((tmp_path / "model.json").read_text())
    for key, value in (("length", 0), ("hop", 1.5), ("frames", 99), ("families", []), ("channels", [])):
        (tmp_path / "bad.json").write_text(json.dumps(saved | {"window": saved["window"] | {key: value}}))
        with pytest.raises(InputError):
            load(tmp_path / "bad.json")
