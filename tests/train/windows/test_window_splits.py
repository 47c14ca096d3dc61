"""Training takes every labelled window, and a fold still shares no sample with the windows that it holds out."""

import numpy as np
import pytest
from signals import CHANNELS, motor

from pwl_export import AllAtOnceClassifier, WindowClassifier, build
from pwl_export.train.families.all_at_once import AllAtOnce
from pwl_export.train.prepare.splits import held_out_splits
from pwl_export.train.windows.examples import seen_and_unseen

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")

LABELS = {
    "in turn": np.arange(240) % 3,
    "at random": np.random.default_rng(0).integers(3, size=240),
    "in blocks": np.arange(240) // 80,
}


def linear(**options):
    return WindowClassifier(estimator=AllAtOnceClassifier(C=1), **options)


def overlapping():
    """240 windows of 100 samples at a hop of 25. No two samples are equal, so a shared one shows."""
    signal = np.random.default_rng(1).permutation(240 * 25 + 75).astype(float)
    return signal[25 * np.arange(240)[:, None] + np.arange(100), None]


def assert_folds_share_nothing(samples, labels, groups):
    folds = held_out_splits(np.unique(labels, return_inverse=True)[1], groups, 0)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(len(labels)))
    for train, held in folds:
        assert not np.intersect1d(samples[train], samples[held]).size
        assert len(train) > 0.6 * len(labels)


@pytest.fixture
def trained_on(monkeypatch):
    """The number of rows in each training of the classifier behind the window: the final ones, and the others."""
    final, others, fit = [], [], AllAtOnce.fit

    def counting(self, candidate, data, context):
        (final if context.is_final else others).append(len(data))
        return fit(self, candidate, data, context)

    monkeypatch.setattr(AllAtOnce, "fit", counting)
    return final, others


@pytest.mark.parametrize("order", LABELS)
def test_an_array_is_trained_on_whole(order, trained_on):
    linear(hop=25).fit(overlapping(), LABELS[order])
    assert trained_on[0] == [240]


@pytest.mark.parametrize(("machines", "recording"), [(1, None), (3, "run")], ids=["one recording", "a few"])
@pytest.mark.slow
def test_a_table_is_trained_on_whole(machines, recording, trained_on):
    frame = motor(machines, 800)
    linear(window=64, hop=8, recording=recording).fit(frame[["run", *CHANNELS]], frame["state"])
    assert trained_on[0] == [3 * machines * 93]


def test_build_trains_its_model_on_all_and_its_folds_on_fewer(trained_on, tmp_path):
    built = build(overlapping(), LABELS["at random"], tmp_path, estimator=linear(hop=25))
    assert "on 240 held-out windows" in str(built)
    final, others = trained_on
    assert (final, max(others) < 240, len(others)) == ([240], True, 10)  # five folds to calibrate, and five to estimate


@pytest.mark.parametrize("order", LABELS)
@pytest.mark.parametrize("hop", [25, None])
@pytest.mark.parametrize("rows", ["in order", "shuffled", "a random part"])
def test_the_folds_of_an_array_share_no_sample(rows, hop, order):
    shuffled = np.random.default_rng(2).permutation(240)
    kept = {"in order": np.arange(240), "shuffled": shuffled, "a random part": shuffled[:180]}[rows]
    X, y = overlapping()[kept], LABELS[order][kept]
    examples = linear(hop=hop).examples(X, y, None)
    assert len(examples.windows) == len(X)
    assert_folds_share_nothing(X, y, examples.groups)


def test_windows_that_were_scaled_apart_overlap_as_their_hop_says():
    X, y = overlapping(), LABELS["in turn"]
    scaled = X / X.std(axis=1, keepdims=True)
    assert_folds_share_nothing(X, y, linear(hop=25).examples(scaled, y, None).groups)


def test_groups_that_cannot_be_split_give_way_to_stretches():
    X, y = overlapping(), LABELS["in blocks"]
    examples = linear(hop=25).examples(X, y, y)
    assert examples.how == "by stretches of time"
    assert_folds_share_nothing(X, y, examples.groups)


def test_silent_windows_are_not_taken_to_overlap():
    X, y = overlapping(), LABELS["in blocks"]
    X[y == 0] = 0
    places = linear().examples(X, y, None).groups
    assert np.diff(places["start"][y == 0]).tolist() == [100] * 79


@pytest.mark.parametrize("machines", [1, 5])
def test_the_folds_of_a_table_share_no_sample(machines):
    frame = motor(machines, 1_600).assign(shake=np.random.default_rng(0).permutation(machines * 4_800))
    examples = linear(window=64, hop=8, recording="run").examples(frame[["run", "shake"]], frame["state"], None)
    for groups in (examples.groups, seen_and_unseen(examples.groups, examples.labels)):
        assert_folds_share_nothing(examples.windows[:], examples.labels, groups)
