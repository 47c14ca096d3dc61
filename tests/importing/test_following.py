"""Arithmetic in a pipeline's own code becomes derived columns, or is refused by name."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from models import assert_exact
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from pwl_export import InputError, Notice, import_model

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice", "ignore::sklearn.exceptions.ConvergenceWarning")


def applicants(seed=0, rows=600, odd=True):
    """With `odd`, some incomes are zero and some debts are missing."""
    rng = np.random.default_rng(seed)
    income = rng.integers(0 if odd else 5, 40, rows) * 100
    debt = (income * rng.uniform(0, 1, rows) + rng.integers(0, 3, rows) * 50).round()
    X = pd.DataFrame({"debt": debt, "income": income, "kids": rng.integers(4, size=rows)})
    X["rent"] = rng.uniform(100, 900, rows).round(2)
    X["home"] = rng.choice(["own", "let"], rows)
    if odd:
        X.loc[::29, "debt"] = np.nan
    lead = 4 * (X["debt"] / X["income"]).fillna(0).clip(upper=2) + X["rent"] / 300 + (X["home"] == "let")
    return X, np.where(lead + rng.normal(0, 0.5, rows) > 4.3, "late", "paid")


def piped(step, classifier, *between):
    step = FunctionTransformer(step) if not hasattr(step, "fit") else step
    encode = make_column_transformer((OneHotEncoder(sparse_output=False), ["home"]), remainder="passthrough")
    return make_pipeline(step, encode, *between, classifier)


def booster():
    return HistGradientBoostingClassifier(max_iter=12, min_samples_leaf=3)


def formulas(model):
    return {column.name: column.formula for column in model.encoding.columns if column.formula}


def assert_follows(source, model, new, least=1.0):
    assert np.mean(model.predict(new) == source.predict(new.copy())) >= least
    assert np.nanmax(np.abs(model.predict_proba(new) - source.predict_proba(new.copy()))) < 0.01


class Ratios(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.unit_ = float(X["kids"].max())
        return self

    def transform(self, X):
        return X.assign(load=X["debt"] / (X["income"] + self.unit_)).drop(columns="debt")


def in_place(d):
    d["burden"] = d["debt"] / d["income"]
    return d


BEFORE_TREES = {
    "ratio": (lambda d: d.assign(burden=d.debt / d.income), {"burden": "debt / income"}),
    "in place": (in_place, {"burden": "debt / income"}),
    "a class": (Ratios(), {"load": "debt / (income + 3)"}),
    "overwritten": (lambda d: d.assign(debt=d.debt / d.income), {"debt / income": "debt / income"}),
    "logarithm": (lambda d: d.assign(debt=np.log1p(d.debt)), {}),
    "both": (
        lambda d: d.assign(log=np.log1p(d.debt), r=np.log1p((d.debt / d.income).clip(0, 1.5))),
        {"debt / income": "debt / income"},
    ),
    "no zero": (lambda d: d.assign(r=d.debt / d.income.replace(0, np.nan)), {"r": "debt / income"}),
    "no infinity": (
        lambda d: d.assign(r=(d.debt / d.income).replace([np.inf, -np.inf], 0.25).fillna(0.9).astype(float)),
        {"r": "debt / income"},
    ),
    "comparison": (lambda d: d.assign(over=(d.rent > d.income).astype(int)), {"rent - income": "rent - income"}),
    "several": (
        lambda d: d.assign(r=100 * (d.debt + 12 * d.rent) / (d.income + 1), s=d.rent / (d.kids + 1) ** 2),
        {"r": "100 * (debt + 12 * rent) / (income + 1)", "s": "rent / ((kids + 1) * (kids + 1))"},
    ),
}


@pytest.mark.parametrize("case", BEFORE_TREES)
def test_arithmetic_before_trees_is_followed_exactly(case):
    step, expected = BEFORE_TREES[case]
    X, y = applicants()
    source = piped(step, booster()).fit(X.copy(), y)
    model = import_model(source, X)
    assert (formulas(model), model.features) == (expected, list(X.columns))
    assert list(X.columns) == list(applicants()[0].columns)
    assert "transform" not in vars(source[0])
    new = applicants(1, 3_000)[0]
    new.loc[::7, "income"] = np.resize([0, -300, 10**7], len(new.loc[::7]))
    assert_follows(source, model, new)


@pytest.mark.parametrize(
    "classifier", [LogisticRegression(), MLPClassifier((4,), max_iter=60, random_state=0)], ids=["linear", "network"]
)
def test_arithmetic_before_planes_is_followed(classifier):
    def add(d):
        ratio = (d.debt / d.income).replace([np.inf, -np.inf], np.nan)
        return d.assign(burden=ratio, square=d.kids**2, each=d.rent * d.kids).drop(columns="rent")

    X, y = applicants()
    source = piped(add, classifier, SimpleImputer(), StandardScaler()).fit(X, y)
    model = import_model(source, X)
    assert list(formulas(model)) == ["burden", "each"]
    assert_follows(source, model, applicants(1, 3_000)[0], 0.998)
    assert_exact(model, X)


def test_a_matrix_a_branch_a_second_step_and_a_search_are_followed():
    X, y = applicants(odd=False)
    X, new = (table.drop(columns="home").to_numpy() for table in (X, applicants(1, odd=False)[0]))
    ratio = make_pipeline(SimpleImputer(), FunctionTransformer(lambda a: a[:, [0]] / a[:, [1]]))
    product = FunctionTransformer(lambda a: np.c_[a, a[:, 0] * a[:, 2]])
    forest = RandomForestClassifier(5, max_depth=5, random_state=0)
    source = make_pipeline(make_column_transformer((ratio, [0, 1]), remainder="passthrough"), product, forest)
    source = GridSearchCV(source, {}, cv=2).fit(X, y)
    with pytest.warns(Notice, match="a row that lacks a value gets no class"):
        model = import_model(source, X)
    assert list(formulas(model).values()) == ["x0 / x1", "x0 / x1 * x3"]
    assert_follows(source, model, new)
    assert model.predict_index([[np.nan, 900, 1, 300]]) == -1


@pytest.mark.parametrize("as_text", [True, False])
def test_the_days_between_two_dates_are_followed(as_text):
    def dated(seed):
        X, _ = applicants(seed)
        rng = np.random.default_rng(seed)
        opened = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=len(X)), "D"))
        days = rng.integers(60, size=len(X))
        dates = {"opened": opened, "closed": opened + pd.to_timedelta(days, "D")}
        return X.assign(**{k: v.dt.strftime("%Y-%m-%d") if as_text else v for k, v in dates.items()}), days > 40

    def add(d):
        days = (pd.to_datetime(d.closed) - pd.to_datetime(d.opened)).dt.days
        return d.assign(days=days).drop(columns=["opened", "closed"])

    X, y = dated(0)
    source = piped(add, booster()).fit(X, y)
    model = import_model(source, X, y)
    assert formulas(model) == {"days": "closed - opened"}
    assert_follows(source, model, dated(1)[0])
    assert_exact(model, X)


def test_a_sum_that_skips_missing_values_gives_those_rows_no_class_or_is_refused():
    def add(d):
        return d.assign(owed=d[["debt", "rent"]].sum(axis=1), mean=d[["debt", "rent", "income"]].mean(axis=1))

    X, y = applicants(odd=False)
    source = piped(add, booster()).fit(X, y)
    model = import_model(source, X)
    assert formulas(model) == {"owed": "debt + rent", "mean": "(debt + income + rent) / 3"}
    assert_follows(source, model, applicants(1, odd=False)[0])
    assert (model.predict_index(X.assign(debt=np.nan)) == -1).all()
    with pytest.raises(InputError, match=r"its step add makes .*'owed'"):
        import_model(source, applicants()[0])


def test_the_users_formulas_come_before_the_pipelines():
    def given(seed):
        X, y = applicants(seed)
        return X, X.assign(left=X["income"] - X["rent"]), y

    X, inputs, y = given(0)
    source = piped(lambda d: d.assign(r=d.debt / d.left), booster()).fit(inputs, y)
    model = import_model(source, X, derive={"left": "income - rent"})
    assert formulas(model) == {"left": "income - rent", "r": "debt / left"}
    new, inputs, _ = given(1)
    assert (model.predict(new) == source.predict(inputs)).all()


@pytest.mark.parametrize(
    ("step", "classifier", "message"),
    [
        (lambda d: d.assign(r=np.log1p(d.debt) / d.income), booster(), "'r' from 'debt', 'income', and no formula"),
        (lambda d: d.assign(r=d.debt / d.income.clip(lower=1)), booster(), "where 'income' is .* no function of debt"),
        (lambda d: d.assign(r=d.debt / d.income.abs()), booster(), "'r' from 'debt', 'income'"),
        (lambda d: d.assign(r=d.debt.clip(upper=1e5) / d.income), booster(), "where 'debt' is large"),
        (lambda d: d.assign(r=d.debt / d.groupby("kids").income.transform("mean")), booster(), "the column 'r'"),
    ],
)
def test_what_is_no_formula_is_refused_by_its_step_and_column(step, classifier, message):
    X, y = applicants(odd=False)
    with pytest.raises(InputError, match=f"its step FunctionTransformer makes .*{message}.*`derive`.*distil"):
        import_model(piped(step, classifier).fit(X, y), X)


def test_a_mixture_that_the_trees_never_get_is_no_obstacle():
    X, y = applicants()
    add = FunctionTransformer(lambda d: d.assign(r=np.log1p(d.debt) * d.rent))
    source = make_pipeline(add, make_column_transformer(("passthrough", ["debt", "rent"])), booster()).fit(X, y)
    assert_follows(source, import_model(source, X), applicants(1)[0])


@pytest.mark.slow
def test_the_worked_example_gives_the_pipelines_classes_in_sql(tmp_path):
    command = [sys.executable, ROOT / "examples/notebook_to_sql.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "to 400 of 400 new loans" in done.stdout


@pytest.mark.parametrize(
    ("step", "classifier"),
    [
        (lambda d: d.assign(debt=d.debt.fillna(d.rent)), LogisticRegression()),
        (lambda d: d.assign(debt=np.where(d.kids == 99, 0, d.debt)), LogisticRegression()),
        (lambda d: d.assign(debt=np.where(d.home == "boat", 0, d.debt)), LogisticRegression()),
        (lambda d: d.assign(debt=np.where(d.rent > 950.5, 0, d.debt / d.income)), booster()),
    ],
)
def test_a_column_that_a_step_reads_only_in_rows_unlike_the_users_is_found(step, classifier):
    X, y = applicants(odd=False)
    with pytest.raises(InputError, match="makes the column 'debt' from"):
        import_model(piped(step, classifier).fit(X, y), X)


@pytest.mark.parametrize("classifier", [booster(), LogisticRegression()], ids=["booster", "linear"])
def test_a_step_that_works_in_place_is_followed_and_leaves_the_rows_as_they_were(classifier):
    def change(d):
        d["rent"] = np.log1p(d["rent"])
        d["debt"] = d["debt"].fillna(30)
        d.drop(columns="kids", inplace=True)
        return d

    X, y = applicants()
    source = piped(change, classifier, StandardScaler()).fit(X.copy(), y)
    model = import_model(source, X)
    assert X.equals(applicants()[0])
    assert_follows(source, model, applicants(1)[0], 0.998)


def test_arithmetic_in_float32_is_refused_with_that_cause():
    X, y = applicants(odd=False)
    X = X.astype({"rent": np.float32, "income": np.float32})
    with pytest.raises(InputError, match="in float32"):
        import_model(piped(lambda d: d.assign(r=d.rent / d.income), booster()).fit(X, y), X)
