"""`--budget`, the prototypes, and `auto`."""

import re

import numpy as np
import pytest
from conftest import need
from firmware import ENTRY, linked_bytes
from models import assert_exact
from sklearn.datasets import load_digits, make_moons

from pwl_export import AutoClassifier, InputError, PrototypeClassifier, TenmotoClassifier, flash_bytes, to_c
from pwl_export.export.c import size
from pwl_export.train.estimators import ESTIMATORS
from pwl_export.train.search.budget import parse_bytes


def stripes(rows, seed=0):
    """Diagonal stripes, and two columns of noise."""
    X = np.random.default_rng(seed).uniform(0, 4, (rows, 4))
    return X, np.floor(X[:, 1] + X[:, 3]).astype(int) % 3


@pytest.mark.parametrize(("text", "count"), [(900, 900), ("900", 900), ("2KB", 2048), ("1.5 kib", 1536), ("1M", 2**20)])
def test_sizes(text, count):
    assert parse_bytes(text) == count


@pytest.mark.parametrize("text", ["", "-1", "lots", "2GB", "1,5KB", 1.5])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(InputError, match="the budget must be"):
        parse_bytes(text)


@pytest.mark.slow
def test_more_bytes_buy_more_accuracy_and_the_linked_image_keeps_to_them():
    need("arm-none-eabi-gcc")
    X, y = load_digits(return_X_y=True)
    scores = []
    for budget in (400, 800):
        fitted = AutoClassifier(budget=budget).fit(X[:600], y[:600])
        assert linked_bytes(to_c(fitted) + ENTRY) <= flash_bytes(fitted) <= budget
        scores.append(fitted.score(X[600:], y[600:]))
    assert scores[0] < scores[1]
    assert scores[1] > 0.88


@pytest.mark.slow
def test_a_model_that_links_larger_than_it_should_is_shrunk(monkeypatch):
    X, y = make_moons(300, noise=0.2, random_state=0)
    monkeypatch.setattr("pwl_export.train.training.linked_bytes", lambda *_: 0)  # as with no compiler
    usual = flash_bytes(TenmotoClassifier(budget=2_000).fit(X, y))

    def under_another_compiler(model, header, speed):
        return int(re.search(r"at most (\d+) bytes for", header)[1]) + 2_010 - usual

    monkeypatch.setattr("pwl_export.train.training.linked_bytes", under_another_compiler)
    assert flash_bytes(TenmotoClassifier(budget=2_000).fit(X, y)) <= usual - 10


def test_the_product_links_as_these_tests_do(penguin_model, monkeypatch):
    need("arm-none-eabi-gcc")
    header = to_c(penguin_model)
    assert size.linked_bytes(penguin_model, header, False) == linked_bytes(header + ENTRY)
    monkeypatch.setenv("PATH", "")
    assert size.linked_bytes(penguin_model, header, False) == 0


@pytest.mark.parametrize("method", ESTIMATORS)
@pytest.mark.slow
def test_a_budget_too_small_names_the_smallest_that_works(method, penguins):
    X, y = (part[::3] for part in penguins)
    with pytest.raises(InputError, match="100 bytes is too small") as refusal:
        ESTIMATORS[method](effort="quick", budget=100).fit(X, y)
    least = int(re.search(r"works is (\d+)", str(refusal.value))[1])
    assert flash_bytes(ESTIMATORS[method](effort="quick", budget=least).fit(X, y)) <= least
    with pytest.raises(InputError, match="too small"):
        ESTIMATORS[method](effort="quick", budget=least - 1).fit(X, y)


@pytest.mark.parametrize("bits", [4, 8, 16])
def test_prototypes_have_the_planes_and_bits_asked_for(bits):
    X, y = make_moons(600, noise=0.1, random_state=0)
    fitted = PrototypeClassifier(planes=7, bits=bits).fit(X[:300], y[:300])
    assert (len(fitted.model_.rule.planes), fitted.model_.rule.bits) == (7, bits)
    assert fitted.score(X[300:], y[300:]) > 0.97


@pytest.mark.slow
def test_max_features_reads_only_the_columns_that_matter():
    X, y = stripes(800)
    model = PrototypeClassifier(planes=12, bits=8, max_features=2).fit(X, y).model_
    assert (len(model.features), model.used_columns) == (4, [1, 3])


@pytest.mark.slow
def test_wide_data_on_a_budget_gets_a_projection():
    rng = np.random.default_rng(0)
    y = np.arange(900) % 15
    X = rng.normal(size=(15, 3))[y] @ rng.normal(size=(3, 150)) * 0.25 + rng.normal(size=(900, 150))
    model = PrototypeClassifier(budget=750).fit(X, y).model_
    assert model.layers
    assert flash_bytes(model) <= 750
    assert_exact(model, X[:100])


def test_auto_takes_a_tree_for_thresholds_and_one_plane_for_a_line():
    X = np.random.default_rng(0).integers(0, 20, (900, 3)) ** 3
    by_thresholds = AutoClassifier().fit(X, (X[:, 0] > 30) + 2 * ((X[:, 0] > 30) & (X[:, 2] > 3_000)))
    assert by_thresholds.model_.method == "sparse-tree"
    assert len(by_thresholds.model_.rule.planes) <= 3
    assert_exact(by_thresholds.model_, X, proba=True)
    X = X[np.abs(X[:, 0] - X[:, 1]) > 300]
    by_line = AutoClassifier().fit(X, X[:, 0] > X[:, 1])
    assert len(by_line.model_.rule.planes) == 1
    assert by_line.score(X, X[:, 0] > X[:, 1]) == 1


def test_the_same_seed_gives_the_same_file():
    X, y = stripes(150)
    first, again, other = (
        PrototypeClassifier(planes=6, random_state=seed, effort="quick").fit(X, y).model_ for seed in (1, 1, 2)
    )
    assert first.fingerprint == again.fingerprint != other.fingerprint
