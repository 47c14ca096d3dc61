"""A window from a sensor that is dead, stuck or at its rail gets no class, unless training had such windows."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import need
from firmware import STREAM_ENTRY, counted_calls, linked_bytes, on_cortex_m4
from models import assert_exact
from signals import CHANNELS, cut, motor

from pwl_export import AllAtOnceClassifier, SparseTreeClassifier, WindowClassifier, flash_bytes, to_c
from pwl_export.export.c.size import instructions, ram_bytes
from pwl_export.model.window import Bands, Channel, Differences, Swing, Window
from pwl_export.train.windows.features import Choice, FeatureSearch

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")

RAILS = [32_767, -32_768]
FAMILIES = [Swing((0, 1)), Differences((0, 1), (1, 2, 4)), Bands((0, 1), 32, (2, 4, 8, 16))]


def shaking(seed=0, length=32):
    """Windows of a motor in which both channels tell its state."""
    X, y = cut(motor(seed=seed), length, length)
    X[..., 1] += X[:, ::-1, 0]
    return X, y


def flat(levels, length=32):
    return np.array([np.full((length, 2), level) for level in levels], dtype=float)


@pytest.fixture
def fit(monkeypatch):
    """Train behind the given families, in place of those that the search would choose."""

    def fitted(X, y, families, frames=1, estimator=None, **options):
        window = Window((Channel("x0"), Channel("x1")), X.shape[1], X.shape[1], tuple(families), frames)
        monkeypatch.setattr(FeatureSearch, "choices", lambda *_: iter([Choice(window, np.zeros(2))]))
        return WindowClassifier(estimator=estimator or AllAtOnceClassifier(C=1), **options).fit(X, y).model_

    return fitted


@pytest.mark.parametrize("unit", [1, 0.001])
def test_a_flat_or_railed_window_gets_no_class_by_default(unit):
    X, y = shaking()
    model = WindowClassifier(estimator=AllAtOnceClassifier(C=1)).fit(X * unit, y).model_
    flicker = np.random.default_rng(0).integers(2, size=(32, 2))
    faults = np.concatenate([flat([0, 50, -700, *RAILS]), [flicker, 32_767 - flicker]]) * unit
    assert model.predict_index(faults).tolist() == [-1] * 7
    assert np.isnan(model.predict_proba(faults)).all()
    for gain in (1 / 4, 4):
        assert (model.predict_index(shaking(seed=1)[0] * unit * gain) >= 0).all()
    assert_exact(model, faults, proba=True)


def test_predict_gives_a_dead_sensor_empty_cells_and_names_the_cause(cli, tmp_path):
    motor().to_csv(tmp_path / "motor.csv", index=False)
    options = ["--label", "state", "--window", 32, "--method", "all-at-once", "-C", 1]
    assert cli("fit", "motor.csv", *options, "-o", "model.json").status == 0
    samples = motor(seed=1)[CHANNELS][:96]
    samples[32:64], samples[64:] = 0, 32_767
    samples.to_csv(tmp_path / "new.csv", index=False)
    done = cli("predict", "model.json", "new.csv", "--proba")
    lines = pd.read_csv(io.StringIO(done.out), index_col="start")
    assert lines["prediction"][0] == "idle"
    assert lines.loc[[32, 64]].isna().all(axis=None)
    assert "2 of the 3 windows get no class, since a channel is flat" in done.err


@pytest.mark.parametrize("frames", [1, 2])
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.kind)
def test_one_dead_channel_is_caught_whatever_the_features(family, frames, fit):
    model = fit(*shaking(length=64), [family], frames)
    real = shaking(seed=1, length=64)[0]
    assert (model.predict_index(real) >= 0).all()
    assert model.window.families == (family,)
    for channel in (0, 1):
        for level in (0, 123, *RAILS):
            faulty = real.copy()
            faulty[..., channel] = level
            assert (model.predict_index(faulty) == -1).all()


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.kind)
def test_a_signal_that_swings_between_its_rails_gets_no_class(family, fit):
    model = fit(*shaking(), [family])
    X, y = shaking(seed=1)
    overdriven = np.where(X[y != "idle"] > 0, *RAILS)  # the idle wave flips too seldom to show in its differences
    assert (model.predict_index(overdriven) == -1).all()
    assert_exact(model, overdriven[:9], on="c,onnx")


@pytest.mark.parametrize(("rest", "rails"), [(512, [0, 1_023]), (0, [-512, 511]), (-400, [0, -1_024])])
def test_a_sensor_of_few_bits_that_rests_is_kept_off_its_rails(rest, rails, fit):
    X, y = shaking()
    X = (X * 300 / np.abs(X).max()).round() + rest
    X[y == "idle"] = rest
    model = fit(X, y, FAMILIES[:1])
    assert model.predict_index(flat(rails)).tolist() == [-1, -1]
    assert (model.predict_index(np.concatenate([X - 100, X + 100])) >= 0).all()


def test_a_channel_that_is_not_read_may_be_dead(fit):
    X, y = cut(motor(), 32, 32)
    model = fit(X, y, FAMILIES, estimator=SparseTreeClassifier(planes=2))
    assert (model.used_inputs, len(model.familiar.columns)) == ([0], 1)
    assert model.window.parts_giving(model.used_columns) == model.window.parts_giving(model.head.used_columns)
    assert (model.predict_index(X * [1, 0]) >= 0).all()
    assert (model.predict_index(X * [0, 1]) == -1).all()


@pytest.mark.parametrize("reject_unfamiliar", [False, True])
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.kind)
def test_a_class_that_is_flat_is_answered_and_a_rail_is_not(family, reject_unfamiliar, fit):
    X, y = shaking()
    X[y == "idle"] = 0
    model = fit(X, y, [family], reject_unfamiliar=reject_unfamiliar)
    windows = flat([0, 3, 16_383, *RAILS])
    assert model.predict(windows).tolist() == ["idle", "idle", "no class", "no class", "no class"]
    assert (model.predict_index(X) >= 0).all()
    assert_exact(model, windows, on="c,onnx")


def test_a_rail_that_training_had_is_answered(fit):
    X, y = shaking()
    X[y == "worn"] = 32_767
    assert fit(X, y, FAMILIES[:1]).predict(flat(RAILS)).tolist() == ["worn", "no class"]


def test_a_slow_channel_may_be_flat_and_drift_while_the_other_must_move(fit):
    X, y = shaking()
    X[..., 1] = 20 + pd.factorize(y)[0][:, None]
    model = fit(X, y, FAMILIES[:1])
    assert (model.predict_index(X + np.array([0, 15])) >= 0).all()
    assert (model.predict_index(X * [0, 1]) == -1).all()
    assert (model.predict_index(X * [1, 0]) == -1).all()
    assert (model.predict_index(X + np.array([0, 40_000])) == -1).all()


def test_a_clip_that_ends_in_silence_is_answered(fit):
    X, y = shaking(length=64)
    X[::3, 32:] = 0
    model = fit(X, y, FAMILIES[:1], frames=2)
    assert (model.predict_index(X) >= 0).all()
    assert model.predict_index(flat([0, *RAILS], 64)).tolist() == [-1] * 3


@pytest.mark.parametrize("is_resting", [False, True])
@pytest.mark.parametrize("channels", [(0,), (0, 1)])
def test_the_check_is_counted_in_every_limit(channels, is_resting, fit):
    need("arm-none-eabi-gcc")
    X, y = shaking()
    if is_resting:
        X[y == "idle", :, 0] = 0
    model = fit(X, y, [Swing(channels)])
    linked = linked_bytes(to_c(model) + STREAM_ENTRY)
    assert linked <= flash_bytes(model)
    assert 0 < linked - linked_bytes(to_c(replace(model, familiar=None)) + STREAM_ENTRY) <= 150
    assert max(count for _, count in counted_calls(model)) <= instructions(model)
    machine, inputs, _ = on_cortex_m4(model, "size")
    machine.call(inputs[0], 1)
    assert machine.stack_used() <= ram_bytes(model)
