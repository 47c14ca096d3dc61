"""Made-up business tables."""

import json

import numpy as np
import pandas as pd

QUICK = ("--method", "scorecard", "--effort", "quick", "--jobs", 1)


def customers(rows=1_500, seed=0, first_day="2024-01-01", days=540, turn=0.0):
    """With `turn`, the label's tie to `usage` turns round by that many half circles from the first day to the last."""
    rng = np.random.default_rng(seed)
    day = np.sort(rng.integers(days, size=rows))
    usage, tenure = rng.normal(size=(2, rows))
    plan = rng.choice(["basic", "plus", "gold"], rows, p=[0.6, 0.3, 0.1])
    logit = 2.5 * usage * np.cos(np.pi * turn * day / days) - 0.7 * tenure + 1.5 * (plan == "gold") - 1
    return pd.DataFrame(
        {
            "joined": (pd.Timestamp(first_day) + pd.to_timedelta(day, "D")).strftime("%Y-%m-%d"),
            "usage": 100 + 17.123457 * usage,
            "tenure": (30 + 8 * tenure).round(),
            "plan": plan,
            "churn": np.where(rng.random(rows) < 1 / (1 + np.exp(-logit)), "yes", "no"),
        }
    )


def parted(table):
    return table.drop(columns="churn"), table["churn"]


def figures(done):
    """Return the JSON of a command that succeeded."""
    assert done.status == 0, done.err
    return json.loads(done.out)


def flowing(text):
    """Return the text without its line breaks."""
    return " ".join(text.split())


def subscribers(seed=0, rows=1_500, classes=2):
    """Each column tells through a curve."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"spend": rng.lognormal(5, 1.2, rows).round(2), "age": rng.integers(18, 80, rows)})
    X["calls"] = rng.poisson(1.5, rows)
    lead = np.log(X["spend"]) - 5 + ((X["age"] - 45) / 20) ** 2 - np.sqrt(X["calls"]) + rng.normal(0, 0.8, rows)
    return X, np.digitize(lead, [-0.3, 1][: classes - 1])
