"""The one search: its families, its race, its rule of choice and its estimate."""

import inspect
import os
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from conftest import IRIS, PENGUINS, ROOT
from sklearn.datasets import make_moons
from sklearn.metrics import roc_auc_score

import pwl_export
from pwl_export import AllAtOnceClassifier, AutoClassifier, InputError, PrototypeClassifier, WindowClassifier
from pwl_export.evaluation.ranking import auc_by_row
from pwl_export.train.estimators import ESTIMATORS
from pwl_export.train.search.choice import choose
from pwl_export.train.search.workers import Workers
from pwl_export.train.windows.features import FeatureSearch

NEAREST_MEAN = """
from dataclasses import dataclass

import numpy as np

from pwl_export.model import Regions
from pwl_export.train.finish.quantise import Draft, freeze
from pwl_export.train.prepare.scaling import Scaling
from pwl_export.train.search.family import Family


@dataclass(frozen=True)
class NearestMean(Family):
    cost = 0

    def propose(self, data, context, history):
        yield [None]

    def smallest(self, data, context):
        return [None]

    def fit(self, candidate, data, context):
        scaling = Scaling.compact(data)
        z = scaling.standardise(data.numbers)
        means = np.array([z[data.y == c].mean(axis=0) for c in range(len(data.classes))])
        draft = Draft(scaling, means, -(means**2).sum(axis=1) / 2, Regions.argmax(np.arange(len(means))))
        return freeze(draft, data, context.bits, context.budget)
"""


def one_threshold(rows=600):
    """The label follows one threshold, but for a tenth of the rows. A tree of one split is the best model of it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4))
    return X, np.where((X[:, 0] > 0.3) != (rng.random(rows) < 0.1), "bad", "good")


@pytest.mark.slow
def test_a_new_method_is_one_module_and_no_other_edit(tmp_path):
    for folder in ("pwl_export", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "pwl_export/train/families/nearest_mean.py").write_text(NEAREST_MEAN)

    def fit(*options):
        command = [sys.executable, "-m", "pwl_export", "fit", PENGUINS, "--label", "species", "-o", "m.json", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    assert "Model     nearest-mean, 3 planes" in fit("--method", "nearest-mean")
    assert re.search(r"of these methods:[^:]*nearest-mean", fit())


def process_id(seconds):
    time.sleep(seconds)
    return os.getpid()


@pytest.mark.slow
def test_workers_share_the_tasks_once_they_have_started():
    seen = set()
    with Workers(2) as workers:
        for _ in range(600):
            ids = workers.map(process_id, [(0.05,)] * 3)
            assert ids[0] == os.getpid()
            seen.update(ids)
            if len(seen) > 1:
                break
    assert len(seen) == 2


def test_the_number_of_jobs_never_changes_the_file(monkeypatch):
    X, y = make_moons(400, noise=0.3, random_state=0)
    alone = AutoClassifier().fit(X, y)
    assert {"forest", "prototypes"} <= {trial["method"] for trial in alone.trials_}

    class Started(Workers):
        """So short a search would be over before another process had started."""

        def __enter__(self):
            while len(set(self.map(process_id, [(0.05,)] * 2))) < 2:
                pass
            return self

    monkeypatch.setattr("pwl_export.train.training.Workers", Started)
    shared = AutoClassifier(n_jobs=2).fit(X, y)
    assert (shared.model_.fingerprint, shared.trials_) == (alone.model_.fingerprint, alone.trials_)
    assert shared.estimate_.accuracy == alone.estimate_.accuracy


def test_the_search_stops_when_no_gain_could_be_shown(penguins):
    trials = AutoClassifier().fit(*penguins).trials_
    assert {trial["method"] for trial in trials} == {"all-at-once", "sparse-tree"}
    assert min(trial["folds"] for trial in trials) == 1
    assert [trial["folds"] for trial in trials if trial["method"] == "all-at-once"] == [5]


def test_more_effort_holds_out_more_rows_for_the_choice():
    X, y = make_moons(4_000, noise=0.3, random_state=0)
    fits = [AllAtOnceClassifier(effort=effort).fit(X, y) for effort in ("quick", "normal", "thorough")]
    assert [fit.estimate_.rows for fit in fits] == [800, 3_200, 4_000]


def test_the_smallest_that_keeps_up_is_chosen_unless_a_budget_allows_more():
    rng = np.random.default_rng(0)
    best = rng.random(3_000)
    noise = rng.normal(0, 0.2, 3_000)
    losses = np.array([best, best + noise - noise.mean() + 0.001, best + 0.05])
    sizes = np.array([900, 500, 100])
    assert (choose(losses, sizes, is_limited=False), choose(losses, sizes, is_limited=True)) == (1, 0)


def test_auto_picks_only_among_models_that_give_what_was_asked_for():
    X, y = one_threshold()
    assert AutoClassifier(effort="quick").fit(X, y).model_.method == "sparse-tree"
    assert AutoClassifier(effort="quick", needs=["reasons"]).fit(X, y).model_.reasons(X, 1).shape == (600, 1)
    for options in ({"needs": ["ranking"]}, {"positive": "bad", "recall": 0.95}):
        fitted = AutoClassifier(effort="quick", **options).fit(X, y)
        assert len(np.unique(fitted.predict_proba(X)[:, 0])) >= 20
    assert fitted.reached_.flagged < 0.95


@pytest.mark.parametrize(("options", "check"), [({"reasons": 2}, "reasons"), ({"proba": True}, "predict_proba")])
def test_build_tells_auto_what_its_exports_need(options, check, tmp_path):
    X, y = one_threshold()
    built = pwl_export.build(X, y, tmp_path, estimator=AutoClassifier(effort="quick"), **options)
    assert built.passed
    assert built.model.method != "sparse-tree"
    assert len(getattr(built.model, check)(X)) == 600


@pytest.mark.parametrize("classes", [2, 12])
def test_auto_reads_the_weekday_and_the_month_of_a_date(classes):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(2_000, size=900), unit="D")
    X = pd.DataFrame({"day": days, "noise": rng.normal(size=900)})
    y = np.asarray(days.weekday >= 5 if classes == 2 else days.month)
    assert AutoClassifier(effort="quick").fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.99


@pytest.mark.slow
def test_coin_flips_are_estimated_as_coin_flips():
    rng = np.random.default_rng(0)
    fits = [AutoClassifier().fit(rng.normal(size=(60, 8)), np.arange(60) % 2) for _ in range(8)]
    corrected = np.mean([fit.estimate_.accuracy for fit in fits])
    assert abs(corrected - 0.5) < 0.05
    assert np.mean([fit.estimate_.optimism.accuracy for fit in fits]) > 0.01


def test_one_candidate_needs_no_correction(penguins):
    estimate = AllAtOnceClassifier(C=1).fit(*penguins).estimate_
    assert (estimate.optimism, estimate.accuracy) == ((0, 0, 0), estimate.confusion.trace() / 344)


def test_the_estimate_of_a_window_model_chooses_features_without_the_windows_that_it_scores(monkeypatch):
    seen = []

    def watched(measures, rows, *others):
        seen.append(set(rows))
        return FeatureSearch(measures, rows, *others)

    monkeypatch.setattr("pwl_export.train.windows.training.FeatureSearch", watched)
    X = np.random.default_rng(0).normal(size=(40, 16, 2))
    fitted = WindowClassifier(estimator=AllAtOnceClassifier(C=1)).fit(X, np.arange(40) % 2)
    everything, *folds = seen
    assert sorted(window for fold in folds for window in everything - fold) == list(range(40))
    assert fitted.estimate_.rows == 40


def test_one_group_gives_a_model_and_no_estimate(penguins):
    fitted = PrototypeClassifier(effort="quick").fit(*penguins, groups=np.zeros(344))
    assert fitted.estimate_ is None
    assert fitted.score(*penguins) > 0.95


def test_the_parts_of_the_auc_add_up_to_it():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=500)
    odds = rng.integers(1, 5, (3, 500)) + 2 * (truth == np.arange(3)[:, None])
    probabilities = odds / odds.sum(axis=0)
    parts = auc_by_row(probabilities, truth)
    assert parts.mean() == pytest.approx(roc_auc_score(truth, probabilities.T, multi_class="ovr"))
    assert parts[:250].mean() == pytest.approx(
        roc_auc_score(truth[:250], probabilities.T[:250], multi_class="ovr"), abs=0.003
    )


def test_fit_prints_the_estimate_that_build_does(cli):
    options = (IRIS, "--label", "species", "--effort", "quick", "--jobs", 1)
    lines = [
        re.search(r"^Accuracy .*held-out rows.*$", cli(command, *options, "-o", command).out, re.MULTILINE)[0]
        for command in ("fit", "build")
    ]
    assert lines[0] == lines[1]


@pytest.mark.parametrize("estimator", [*ESTIMATORS.values(), WindowClassifier])
def test_help_describes_every_parameter(estimator):
    headings = re.findall(r"^([\w, ]+) : .+\n    \S", inspect.getdoc(estimator), re.MULTILINE)
    assert set(estimator().get_params()) <= {name for heading in headings for name in heading.split(", ")}


def test_a_message_names_a_parameter_in_python_and_an_option_in_the_command(cli, penguins):
    with pytest.raises(InputError, match="name it with `positive`"):
        AutoClassifier(recall=0.8).fit(*penguins)
    assert "name it with --positive" in cli("fit", PENGUINS, "--label", "species", "--recall", 0.8, "-o", "m.json").err


@pytest.mark.parametrize(
    "options", [{"effort": "hard"}, {"n_jobs": 0}, {"n_jobs": "2"}, {"methods": ["svm"]}, {"needs": ["speed"]}]
)
def test_a_bad_option_of_the_search_is_named(options, penguins):
    with pytest.raises(InputError, match=next(iter(options))):
        AutoClassifier(**options).fit(*penguins)
