"""The default estimate does not flatter, and says how it split."""

import numpy as np
import pandas as pd
import pytest
from tables import QUICK, customers, figures, flowing, parted

from pwl_export import AutoClassifier, ForestClassifier, InputError, Notice, ScorecardClassifier, WindowClassifier, load
from pwl_export.train.prepare.splits import held_out_splits, latest_splits

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")


@pytest.mark.parametrize("order", ["shuffled", "repeated", "tiled"])
@pytest.mark.parametrize("kind", ["numbers", "flags"])
def test_coin_flips_that_are_repeated_score_as_coin_flips(kind, order):
    accuracies = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(40, 5)) if kind == "numbers" else rng.integers(2, size=(40, 12))
        rows = {"shuffled": rng.permutation(160) % 40, "repeated": np.arange(160) // 4, "tiled": np.arange(160) % 40}
        estimator = ForestClassifier().fit(X[rows[order]], rng.permutation(np.arange(40) % 2)[rows[order]])
        low, high = estimator.estimate_.interval
        assert high - low > 0.25  # as for 40 rows, and not for 160
        accuracies.append(estimator.estimate_.accuracy)
    assert np.mean(accuracies) < 0.65


@pytest.mark.parametrize("is_noisy", [False, True])
def test_rows_that_are_alike_only_for_having_few_values_are_split_at_random(is_noisy):
    rng = np.random.default_rng(0)
    state = rng.integers(20, size=1_000)
    X = pd.DataFrame({"state": [f"state {one}" for one in state]})
    y = state % 2
    if is_noisy:
        X = X.assign(people=rng.random(20)[state], area=rng.random(20)[state])
        y = y ^ (rng.random(1_000) < 0.1)
    estimate = ScorecardClassifier().fit(X, y).estimate_
    assert estimate.accuracy > 0.85
    assert estimate.method.startswith("5 folds, split at random")


def test_many_small_groups_are_dealt_evenly_and_stay_whole():
    rng = np.random.default_rng(0)
    groups = rng.integers(3_000, size=9_000)
    y = (groups % 10 == 0).astype(int)
    for train, held in held_out_splits(y, groups, 0):
        assert not set(groups[train]) & set(groups[held])
        assert abs(len(held) - 1_800) < 30
        assert abs(y[held].mean() - y.mean()) < 0.005


@pytest.mark.parametrize("options", [(), ("--ignore", "patient_id"), ("--features", "a,b")])
def test_an_identifier_that_repeats_is_the_group(options, cli, tmp_path):
    rng = np.random.default_rng(0)
    patient = rng.permutation(480) % 60
    values = rng.normal(size=(60, 2))[patient] + 0.001 * rng.normal(size=(480, 2))
    table = pd.DataFrame({"patient_id": [f"P{one}" for one in patient], "a": values[:, 0], "b": values[:, 1]})
    table.insert(0, "visit_id", [f"V{max(1, number)}" for number in range(480)])  # one is repeated by a slip
    table.assign(ill=patient % 2).to_csv(tmp_path / "a.csv", index=False)
    done = cli("fit", "a.csv", "--label", "ill", "--method", "forest", "--jobs", 1, *options, "-o", "m.json")
    assert "5 folds, split by 'patient_id'" in flowing(done.out)
    assert float(done.out.partition("Accuracy")[2].partition("%")[0]) < 70


def test_a_table_that_is_sorted_by_label_and_week_is_not_learned_backwards():
    """Holding out whole runs of one label would teach a model that their weeks lack that label."""
    rng = np.random.default_rng(0)
    day = rng.integers(360, size=3_000)
    signal = rng.normal(size=3_000)
    table = pd.DataFrame(
        {"week": day // 7, "day": day % 30, "signal": signal, "y": signal + rng.normal(size=3_000) > 0}
    )
    table["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    table = table.iloc[np.lexsort((day, table["y"], day // 120))]
    with pytest.warns(Notice, match="neighbouring rows"):
        estimate = ForestClassifier().fit(table.drop(columns="y"), table["y"]).estimate_
    assert "stretches" in estimate.method
    assert 0.76 < estimate.auc < 0.86  # the signal alone gives 0.83


@pytest.mark.parametrize("other", ["born", "row_id"])
def test_neighbours_stay_together_beside_unrelated_dates_or_one_repeated_identifier(other, cli, tmp_path):
    rng = np.random.default_rng(0)
    takes = rng.normal(size=(60, 1, 4)) + 0.02 * rng.normal(size=(60, 15, 4))
    table = pd.DataFrame(takes.reshape(-1, 4), columns=list("abcd")).assign(y=rng.permutation(60).repeat(15) % 2)
    table["born"] = customers(900)["joined"].sample(frac=1, random_state=0).to_numpy()
    table["row_id"] = [f"R{max(1, number)}" for number in range(900)]
    table[[*"abcdy", other]].to_csv(tmp_path / "a.csv", index=False)
    done = cli("fit", "a.csv", "--label", "y", "--ignore", other, "--method", "forest", "--jobs", 1, "-o", "m.json")
    assert "stretches" in done.out
    assert float(done.out.partition("Accuracy")[2].partition("%")[0]) < 70


def test_the_latest_rows_lead_where_they_are_clearly_worse():
    with pytest.warns(Notice, match="clearly worse on the latest rows by 'joined'"):
        estimate = ForestClassifier(effort="quick").fit(*parted(customers(3_000, turn=2))).estimate_
    assert estimate.method.startswith("the latest by 'joined'")
    assert estimate.auc < estimate.second.auc - 0.05


def test_the_folds_lead_where_time_changes_nothing():
    estimate = ScorecardClassifier().fit(*parted(customers())).estimate_
    assert estimate.method == "5 folds, split at random"
    assert estimate.second.is_forecast
    assert estimate.second.auc == pytest.approx(estimate.auc, abs=0.03)


def test_dates_that_are_ignored_still_date_the_rows(cli, tmp_path):
    customers(3_000, turn=0.6).to_csv(tmp_path / "a.csv", index=False)
    done = cli("fit", "a.csv", "--label", "churn", "--ignore", "joined", *QUICK, "-o", "m.json")
    assert "held-out rows (the latest by 'joined'" in flowing(done.out)
    assert "Shuffled" in done.out


def test_classes_that_were_recorded_in_turn_are_not_judged_on_the_latest():
    table = customers(600)
    labels = np.repeat(["a", "b", "c", "d", "e", "f"], 100)
    estimate = ScorecardClassifier().fit(table.drop(columns="churn"), labels).estimate_
    assert not estimate.is_forecast


def test_a_split_by_time_trains_only_on_the_past_and_keeps_groups_apart():
    rng = np.random.default_rng(0)
    times = rng.integers(24, size=2_000).astype(float)
    times[:50] = np.nan
    groups = rng.integers(100, size=2_000)
    splits = latest_splits(rng.integers(2, size=2_000), times, groups, 0)
    assert len(splits) == 3
    assert times[splits[0].held].max() == 23
    for train, held in splits:
        assert times[train].max() < times[held].min()
        assert not set(groups[train]) & set(groups[held])


SPELLINGS = {
    "dates": lambda dates: dates.dt.strftime("%Y-%m-%d"),
    "months": lambda dates: dates.dt.strftime("%Y-%m"),
    "numbers": lambda dates: 100 * dates.dt.year + dates.dt.month,
    "quarters": lambda dates: dates.dt.to_period("Q").astype(str),
    "one day": lambda dates: (pd.Timestamp("2024-05-01") + (dates - dates.min()) / 600).dt.strftime("%F %I:%M %p"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_time_sets_a_recall_that_holds_later_and_gives_periods(spelling, cli, tmp_path):
    table = customers(4_000, days=720)
    table["joined"] = SPELLINGS[spelling](pd.to_datetime(table["joined"]))
    table[:3_000].sample(frac=1, random_state=0).to_csv(tmp_path / "a.csv", index=False)
    goal = ("--time", "JOINED", "--positive", "yes", "--recall", 0.7)
    found = figures(cli("build", "a.csv", "--label", "churn", *goal, *QUICK, "--json", "--out", "out"))
    assert "the latest by 'joined'" in found["split"]
    assert len(found["segments"]) >= 3
    assert sum(segment["rows"] for segment in found["segments"]) == int(found["split"].split()[0].replace(",", ""))
    model = load(tmp_path / "out/model.json")
    assert sum(model.baseline.answers) == 3_000  # the final model has all the rows
    assert spelling == "dates" or "joined" not in found["model"]["used_features"]
    later = table[3_000:] if spelling == "dates" else table[3_000:].drop(columns="joined")
    recall = np.mean(model.predict(later)[later["churn"] == "yes"] == "yes")
    assert found["recall_interval"][0] < recall < found["recall_interval"][1]
    assert 0.7 <= found["recall"] < 0.78


def test_time_calibrates_on_the_latest_rows():
    X, y = parted(customers(3_000, turn=0.45))
    shuffled, timed = (ScorecardClassifier(time=time).fit(X, y).model_ for time in (None, "joined"))
    assert timed.calibration.scale < 0.8 * shuffled.calibration.scale


@pytest.mark.parametrize(
    ("time", "message"),
    [("plan", "which is no time"), ("when", "time names 'when', but the columns are"), ("same", "later than those")],
)
def test_a_time_that_orders_nothing_is_refused(time, message):
    X, y = parted(customers(100).assign(same=2024))
    with pytest.raises(InputError, match=message):
        AutoClassifier(time=time).fit(X, y)


def test_time_is_refused_for_windows():
    with pytest.raises(InputError, match="is for tables"):
        WindowClassifier(window=8, time="t").fit(np.zeros((4, 8, 1)), [0, 1, 0, 1])


def test_with_test_rows_the_decision_is_theirs(cli, tmp_path):
    customers().to_csv(tmp_path / "a.csv", index=False)
    test = customers(500, seed=1).assign(usage=lambda table: table["usage"] - 15)
    test.to_csv(tmp_path / "b.csv", index=False)
    goal = ("--positive", "yes", "--recall", 0.7)
    done = cli("build", "a.csv", "--label", "churn", *goal, *QUICK, "--test", "b.csv", "--json", "--out", "out")
    recall = np.mean(load(tmp_path / "out/model.json").predict(test)[test["churn"] == "yes"] == "yes")
    assert recall < 0.55
    assert figures(done)["recall"] == pytest.approx(recall)
    for text in (done.err, (tmp_path / "out/report.html").read_text(encoding="utf-8")):
        assert "Of the 500 held-out rows" in flowing(text)
        assert f"and recall {recall:.1%}, give or take" in flowing(text)
