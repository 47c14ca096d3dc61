"""`--max-instructions` and `--max-ram`, and the trees of planes that make the most of them."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import IRIS, need
from firmware import ENTRY, INT_ENTRY, STREAM_ENTRY, counted_calls, linked_bytes, on_cortex_m4
from models import assert_exact, quick_model
from signals import cut, motor
from sklearn.datasets import load_digits

from pwl_export import (
    AllAtOnceClassifier,
    AutoClassifier,
    InputError,
    ObliqueTreeClassifier,
    SparseTreeClassifier,
    WindowClassifier,
    flash_bytes,
    to_c,
)
from pwl_export.export.c.size import instructions, ram_bytes
from pwl_export.model.window import Channel, Differences, Window
from pwl_export.train.estimators import ESTIMATORS


def worst(model):
    need("arm-none-eabi-gcc")
    return max(count for _, count in counted_calls(model))


def diamonds(rows, seed):
    """A chequerboard, turned by 45 degrees."""
    X = np.random.default_rng(seed).uniform(-1, 1, (rows, 2))
    return X, (X[:, 0] > X[:, 1]) + 2 * (X[:, 0] > -X[:, 1])


@pytest.mark.parametrize("first", range(0, 48, 12))
@pytest.mark.slow
def test_the_stated_costs_are_upper_bounds(first):
    need("arm-none-eabi-gcc")
    for model in map(quick_model, range(first, first + 12)):
        assert worst(model) <= instructions(model)
        machine, inputs, _ = on_cortex_m4(model, "size")
        machine.call(inputs[0], 1)
        assert machine.stack_used() <= ram_bytes(model)
        if model.window:
            assert linked_bytes(to_c(model) + STREAM_ENTRY) <= flash_bytes(model)


@pytest.mark.parametrize("method", ESTIMATORS)
@pytest.mark.slow
def test_a_limit_too_small_names_the_smallest_that_works(method, penguins, monkeypatch):
    X, y = (part[::3] for part in penguins)
    with pytest.raises(InputError, match="10 instructions is too small") as refusal:
        ESTIMATORS[method](effort="quick", max_instructions=10).fit(X, y)
    least = int(re.search(r"works is (\d+)", str(refusal.value))[1])
    with monkeypatch.context() as bare:
        bare.setenv("PATH", "")
        model = ESTIMATORS[method](effort="quick", max_instructions=least).fit(X, y).model_
    assert worst(model) <= least
    with pytest.raises(InputError, match="too small"):
        ESTIMATORS[method](effort="quick", max_instructions=least - 1).fit(X, y)


@pytest.mark.slow
def test_auto_keeps_to_both_limits_and_the_budget_counts_the_header_for_speed():
    X, y = load_digits(return_X_y=True)
    X = X.reshape(-1, 4, 2, 4, 2).sum(axis=(2, 4)).reshape(-1, 16)
    fitted = AutoClassifier(max_instructions=600, budget="1.5KB", effort="quick").fit(X[:900], y[:900])
    assert "oblique-tree" in {trial["method"] for trial in fitted.trials_}
    assert worst(fitted.model_) <= 600
    assert to_c(fitted) == to_c(fitted, optimize="speed")
    assert max(linked_bytes(to_c(fitted) + entry) for entry in (ENTRY, INT_ENTRY)) <= flash_bytes(fitted) <= 1_536
    assert fitted.score(X[900:], y[900:]) > 0.8


@pytest.mark.slow
def test_an_oblique_tree_on_a_wide_table_reads_fewer_columns_and_goes_deeper():
    X, y = load_digits(return_X_y=True)
    model = ESTIMATORS["oblique-tree"](max_instructions=800, effort="quick").fit(X[::2], y[::2]).model_
    assert len(model.used_inputs) < 50
    assert model.rule.depth >= 5
    assert instructions(model) <= 800
    assert (model.predict(X[1::2]) == y[1::2]).mean() > 0.85


@pytest.mark.slow
def test_a_window_keeps_to_its_instructions_and_ram():
    (X, y), linear = cut(motor()), AllAtOnceClassifier(C=1)
    with pytest.raises(InputError, match="100 bytes of RAM is too small"):
        WindowClassifier(estimator=linear, max_ram=100).fit(X, y)
    fitted = WindowClassifier(estimator=linear, hop=32, max_instructions=5_000, max_ram=512).fit(X, y)
    assert worst(fitted.model_) <= 5_000
    assert ram_bytes(fitted.model_) <= 512
    assert fitted.score(*cut(motor(seed=1))) > 0.95


@pytest.mark.slow
def test_a_few_slanted_planes_beat_as_many_thresholds():
    oblique, sparse = (kind(planes=5).fit(*diamonds(600, 0)) for kind in (ObliqueTreeClassifier, SparseTreeClassifier))
    assert oblique.score(*diamonds(2_000, 1)) > 0.96 > 0.85 > sparse.score(*diamonds(2_000, 1))
    assert np.count_nonzero(sparse.model_.rule.planes.weights, axis=1).tolist() == [1] * 5
    assert len(oblique.model_.rule.planes) <= 5
    assert_exact(oblique.model_, proba=True)


@pytest.mark.parametrize("method", ["oblique-tree", "sparse-tree"])
@pytest.mark.slow
def test_the_command_takes_the_limits_and_info_gives_the_costs(method, cli):
    limits = ["--max-instructions", 300, "--max-ram", "1KB"]
    assert cli("fit", IRIS, "--label", "species", "--method", method, *limits, "-o", "iris.json").status == 0
    facts = json.loads(cli("info", "iris.json", "--json").out)
    assert (facts["method"], 0 < facts["instructions"] <= 300, 0 < facts["ram_bytes"] <= 1_024) == (method, True, True)


@pytest.mark.parametrize("hop", [32, 64])
def test_the_size_of_the_smallest_window_is_an_upper_bound(hop):
    need("arm-none-eabi-gcc")
    (X, y), window = cut(motor()), Window((Channel("a"), Channel("b")), 64, hop, (Differences((0,), (1, 2, 4, 8, 16)),))
    rows = pd.DataFrame(window.rows(X, []), columns=window.feature_names)
    model = replace(AllAtOnceClassifier(C=1, missing="reject").fit(rows, y).model_, window=window)
    assert linked_bytes(to_c(model) + STREAM_ENTRY) <= flash_bytes(model)
