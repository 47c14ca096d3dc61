"""No file made from a model holds a user's value that the model does not need."""

import warnings

import numpy as np
import pandas as pd
import pytest
from models import assert_exact

from pwl_export import Notice, PairwiseClassifier, load

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")


def customers(rows=240):
    """The plan decides the label. Each address has many rows, so that column is no identifier."""
    rng = np.random.default_rng(0)
    plans = rng.choice(["basic", "plus", "gold"], rows).astype(object)
    plans[5] = "made-for-ann-lee"
    emails = [f"person{n % 12}@example.org" for n in rng.permutation(rows)]
    return pd.DataFrame({"email": emails, "plan": plans, "y": np.where(plans == "gold", "stays", "leaves")})


def holders(folder, word):
    return [path.name for path in folder.rglob("*") if path.is_file() and word.encode() in path.read_bytes().lower()]


@pytest.mark.parametrize("method", ["scorecard", "forest", "tree"])
def test_a_build_holds_neither_an_unread_column_nor_a_level_of_one_row(method, cli, tmp_path):
    customers().to_csv(tmp_path / "a.csv", index=False)
    done = cli(
        "build", "a.csv", "--label", "y", "--method", method, "--max-features", 1, "--effort", "quick", "--out", "out"
    )
    assert done.status == 0, done.err
    model = load(tmp_path / "out/model.json")
    assert [model.features[at] for at in model.used_columns] == ["plan"]
    assert {"model.h", "model.json", "model.onnx"} <= set(holders(tmp_path / "out", "gold"))
    for word in ("example.org", "person1", "ann-lee", "ann_lee"):
        assert holders(tmp_path / "out", word) == []


def test_a_pooled_level_acts_like_an_unseen_one_on_every_target():
    frame = customers()
    model = PairwiseClassifier(C=1).fit(frame[["plan"]], frame["y"]).model_
    rows = pd.DataFrame({"plan": ["made-for-ann-lee", "never seen", "gold", "basic"]})
    scores = model.scores(rows).tolist()
    assert scores[0] == scores[1] != scores[2]
    assert_exact(model, rows)


def test_more_levels_than_the_limit_keep_the_commonest():
    towns = [f"town {n}" for n in range(1_100)] * 2 + ["big", "large"] * 200
    labels = np.array(towns) == "big"
    model = PairwiseClassifier(C=1).fit({"town": towns}, labels).model_
    assert len(model.encoding.columns[0].levels) <= 1_000
    assert (model.predict({"town": towns}) == labels).all()


def test_rare_levels_raise_no_alarm_until_they_are_commoner_than_in_training():
    names = ["smith", "jones"] * 70 + [f"rare {n}" for n in range(60)]
    model = PairwiseClassifier(C=1).fit({"name": names}, np.array(names) == "smith").model_
    with warnings.catch_warnings():
        warnings.simplefilter("error", Notice)
        model.predict({"name": names})
    with pytest.warns(Notice, match="not seen in training"):
        model.predict({"name": names[100:]})
