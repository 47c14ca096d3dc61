"""`evaluate`, checked against scikit-learn's metrics and against `predict`."""

import csv
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from signals import gesture_log, motor, write_clips
from sklearn.metrics import log_loss, roc_auc_score
from tables import customers, figures, flowing, parted

from pwl_export import AllAtOnceClassifier, InputError, ScorecardClassifier, WindowClassifier, evaluate, import_model

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")


@pytest.fixture(scope="module")
def model():
    return ScorecardClassifier(positive="yes", recall=0.7).fit(*parted(customers())).model_


@pytest.fixture
def later(model, tmp_path):
    model.save(tmp_path / "m.json")
    table = customers(1_200, seed=1, first_day="2025-07-01", days=120)
    table.insert(0, "id", [f"00{number}" for number in range(len(table))])
    table.to_csv(tmp_path / "later.csv", index=False)
    return table


def test_the_figures_are_those_of_the_models_answers(model, later, cli):
    found = figures(cli("evaluate", "m.json", "later.csv", "--label", "churn", "--json"))
    is_own, is_flagged = later["churn"] == "yes", model.predict(later) == "yes"
    probabilities = model.predict_proba(later)[:, 1]
    assert found["accuracy"] == pytest.approx(np.mean(is_own == is_flagged))
    assert found["auc"] == pytest.approx(roc_auc_score(is_own, probabilities))
    assert found["log_loss"] == pytest.approx(log_loss(is_own, probabilities))
    assert found["recall"] == pytest.approx(is_flagged[is_own].mean())
    assert found["precision"] == pytest.approx(is_own[is_flagged].mean())
    assert found["findings"] == []
    assert max(found["drift"].values()) < 0.05
    in_python = evaluate(model, *parted(later)).as_dict()
    assert in_python | {"split": found["split"]} == found


def test_the_interval_of_the_auc_covers_the_truth_as_often_as_it_says(model):
    X, y = parted(customers(30_000, seed=2))
    truth = evaluate(model, X, y).assessment.auc
    parts = [evaluate(model, X[start::150], y[start::150]).assessment.auc_interval for start in range(150)]
    assert 0.9 <= np.mean([low < truth < high for low, high in parts]) < 1


@pytest.mark.parametrize(
    ("by", "names"),
    [("joined", ["2025-07", "2025-08", "2025-09", "2025-10"]), ("plan", ["basic", "gold", "plus"])],
)
def test_figures_by_period_and_by_segment(by, names, model, later, cli):
    done = cli("evaluate", "m.json", "later.csv", "--label", "churn", "--by", by, "--json")
    segments = figures(done)["segments"]
    assert [segment["name"] for segment in segments] == names
    for segment in segments:
        own = later[later[by].str.startswith(segment["name"])]
        assert segment["rows"] == len(own)
        assert segment["accuracy"] == pytest.approx(np.mean(model.predict(own) == own["churn"]))
        assert segment["name"] in done.err


def test_many_numbers_make_ranges_and_missing_values_a_segment(model, later):
    later.loc[:9, "usage"] = np.nan
    segments = evaluate(model, later, by="usage").as_dict()["segments"]
    assert [segment["rows"] for segment in segments] == [238, 238, 238, 238, 238, 10]
    assert segments[-1]["name"] == "(missing)"


def test_no_segment_is_lost_to_its_name_or_blamed_for_its_own_column(model, later):
    for by in (10**13 + np.arange(1_200) % 4, np.array(["(missing)", None, "a", "b"] * 300)):
        assert [segment["rows"] for segment in evaluate(model, later, by=by).as_dict()["segments"]] == [300] * 4
    assert "in plan" not in str(evaluate(model, later, by="plan"))


def test_a_kept_column_keeps_its_name_and_values(model, later):
    older = import_model(model, later, threshold=0.9)
    rows = later.assign(**{"class": "mine", "row": "mine"})
    changed = evaluate(model, rows, against=older, keep=["class", "row"]).as_dict()["against"]["changed_rows"][0]
    assert (changed["class"], changed["row"], changed["class_"]) == ("mine", "mine", "yes")


def test_answers_that_were_counted_again_are_not_called_those_of_training(model, later):
    moved = import_model(model, later[:3], threshold=0.2)
    evaluation = evaluate(moved, customers())
    assert not evaluation.drifted
    assert "when its decision was set" in flowing(str(evaluation))


def test_without_labels_a_stuck_column_is_noticed(later, cli, tmp_path):
    later.drop(columns="churn").assign(plan="gold").to_csv(tmp_path / "stuck.csv", index=False)
    done = cli("evaluate", "m.json", "stuck.csv", "--json", "-o", "stuck.html")
    found = figures(done)
    assert "accuracy" not in found
    assert found["drift"]["plan"] > 1 > found["drift"]["usage"]
    assert found["drift"]["prediction"] > 0.1
    assert "'plan' has drifted" in found["findings"][0]
    assert "holds 100.0% of the rows" in (tmp_path / "stuck.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("rows", [1, 10, 40, 150])
def test_a_few_rows_raise_no_alarm(rows, model):
    table = customers(30 * rows, seed=3)
    assert not any(evaluate(model, table[start::30]).drifted for start in range(30))


def test_rows_whose_label_is_not_known_yet_count_for_drift_alone(later, cli, tmp_path):
    whole = figures(cli("evaluate", "m.json", "later.csv", "--json"))
    later.loc[900:, "churn"] = None
    later.to_csv(tmp_path / "part.csv", index=False)
    found = figures(cli("evaluate", "m.json", "part.csv", "--label", "churn", "--by", "joined", "--json"))
    assert found["split"].startswith("900 labelled rows")
    assert found["drift"] == whole["drift"]
    assert "accuracy" not in found["segments"][-1]
    assert sum(segment.get("labelled", 0) for segment in found["segments"]) == 900
    later.assign(churn=None).to_csv(tmp_path / "none.csv", index=False)
    assert figures(cli("evaluate", "m.json", "none.csv", "--label", "churn", "--json"))["drift"] == whole["drift"]


def test_the_training_rows_are_not_called_held_out(model):
    evaluation = evaluate(model, *parted(customers()))
    assert "may have trained on them" in flowing(str(evaluation))
    X, y = parted(pd.concat([customers(), customers(3).assign(churn=None)]))
    assert evaluate(model, X, y).assessment.is_held_out is False
    assert "very rows that the model was trained" in evaluation.findings[0]
    assert set(evaluation.as_dict()["drift"].values()) == {0}


def test_beside_an_older_model_the_changed_rows_are_named(model, later, cli, tmp_path):
    older = ScorecardClassifier().fit(customers()[["tenure", "plan"]], customers()["churn"]).model_
    older.save(tmp_path / "old.json")
    options = ("--against", "old.json", "--keep", "id", "--json", "-o", "both.html")
    found = figures(cli("evaluate", "m.json", "later.csv", "--label", "churn", *options))
    against = found["against"]
    changed = later[older.predict(later) != model.predict(later)]
    assert against["accuracy"] == pytest.approx(np.mean(older.predict(later) == later["churn"]))
    assert [(row["row"] - 1, row["id"]) for row in against["changed_rows"]] == list(changed["id"].items())
    assert against["gains"]["auc"]["points"] == pytest.approx(found["auc"] - against["auc"])
    assert against["gains"]["auc"]["reach"] < against["gains"]["auc"]["points"]
    assert f"<td>{changed['id'].iloc[0]}</td>" in (tmp_path / "both.html").read_text(encoding="utf-8")


def test_an_older_model_may_spell_its_classes_otherwise(model, later):
    numbered = replace(model, classes=(0, 1), positive=1)
    flagged = replace(model, classes=(False, True), positive=True)
    assert len(evaluate(numbered, later, against=flagged).comparison.changed) == 0
    with pytest.raises(InputError, match="has the classes 'no', 'yes'"):
        evaluate(numbered, later, against=model)


def test_a_model_without_counts_gives_figures_and_says_how_to_add_them(model, later):
    bare = replace(model, baseline=None)
    evaluation = evaluate(bare, *parted(later))
    assert evaluation.assessment.auc > 0.8
    assert "pwl-export import MODEL" in evaluation.findings[0]
    with pytest.raises(InputError, match="holds no counts"):
        evaluate(bare, later)
    assert import_model(bare, customers()).baseline == model.baseline


@pytest.mark.slow
def test_a_report_keeps_text_as_text_and_replaces_only_its_own_kind(later, cli, tmp_path):
    later.assign(plan="<script>x</script>").to_csv(tmp_path / "odd.csv", index=False)
    for _ in range(2):
        assert cli("evaluate", "m.json", "odd.csv", "--by", "plan", "-o", "a.html").status == 0
    assert "<script>" not in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert cli("build", "later.csv", "--from", "m.json", "-o", "out").status == 0
    done = cli("evaluate", "m.json", "later.csv", "-o", "out/report.html")
    assert (done.status, "holds a report, and not an evaluation" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--label", "plan"), "no label of later.csv is among"),
        (("--by", "town"), "has no column 'town'"),
        (("--rate", 5), "--rate is for a model"),
        (("-o", "later.csv"), "later.csv"),
    ],
)
def test_bad_options_are_named(options, message, later, cli):
    done = cli("evaluate", "m.json", "later.csv", *options)
    assert (done.status, message in done.err) == (2, True), done.err


@pytest.mark.slow
def test_recordings_are_scored_by_window(cli, tmp_path):
    samples = motor()
    estimator = WindowClassifier(window=64, hop=32, estimator=AllAtOnceClassifier(C=1))
    model = estimator.fit(samples.drop(columns="state"), samples["state"], groups="machine").model_
    model.save(tmp_path / "m.json")
    new = motor(3, seed=1)
    new.to_csv(tmp_path / "new.csv", index=False)
    options = ("--by", "machine", "--against", "m.json", "--json", "-o", "a.html")
    found = figures(cli("evaluate", "m.json", "new.csv", "--label", "state", *options))
    written = list(csv.DictReader(io.StringIO(cli("predict", "m.json", "new.csv").out)))
    assert found["rows"] == len(written) == sum(segment["rows"] for segment in found["segments"])
    assert (len(found["segments"]), found["against"]["changed"]) == (3, 0)
    assert found["accuracy"] > 0.9
    assert evaluate(model, new, new["state"], by="machine").assessment.accuracy == found["accuracy"]
    louder = evaluate(model, new.assign(shake=8 * new["shake"], hum=8 * new["hum"]))
    assert louder.drifted
    assert louder.assessment is None


@pytest.mark.slow
def test_events_are_scored_as_a_stream_with_their_classes_from_the_names(cli, tmp_path):
    write_clips(tmp_path / "old")
    write_clips(tmp_path / "new", count=5, seed=1)
    estimator = WindowClassifier(events=True, estimator=AllAtOnceClassifier(C=1))
    estimator.fit(tmp_path / "old", None).model_.save(tmp_path / "m.json")
    done = cli("evaluate", "m.json", "new", "--against", "m.json", "--json", "-o", "a.html")
    events = figures(done)["events"]
    assert events["hits"] + events["misses"] == 10
    assert figures(done)["against"]["events"] == events
    assert "m.json has an F1 of" in flowing(done.err)
    log = pd.concat([gesture_log(6, seed).assign(person=f"p{seed}") for seed in (1, 2)])
    log.to_csv(tmp_path / "log.csv", index=False)
    found = figures(cli("evaluate", "m.json", "log.csv", "--label", "label", "--by", "person", "--json"))
    assert [one["events"]["hits"] + one["events"]["misses"] for one in found["segments"]] == [6, 6]
