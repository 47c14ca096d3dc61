"""Any function of one column before planes becomes a piecewise-linear curve."""

import numpy as np
import pandas as pd
import pytest
from models import assert_exact
from sklearn import preprocessing as steps
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from tables import subscribers

from pwl_export import InputError, import_model, load

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice", "ignore::sklearn.exceptions.ConvergenceWarning")


def assert_follows(source, model, new):
    answers = model.predict_index(new)
    assert np.mean(answers == source.predict(new)) >= 0.998
    assert np.abs(model.predict_proba(new) - source.predict_proba(new))[answers >= 0].max() < 0.01


class WeightOfEvidence(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.edges_ = {name: np.unique(X[name].quantile([0.2, 0.4, 0.6, 0.8])) for name in X.select_dtypes("number")}
        self.odds_ = {name: pd.Series(y).groupby(self._bins(X, name)).mean().clip(0.02, 0.98) for name in X}
        return self

    def _bins(self, X, name):
        return np.digitize(X[name], self.edges_[name]) if name in self.edges_ else X[name].to_numpy()

    def transform(self, X):
        shares = pd.DataFrame({name: pd.Series(self._bins(X, name)).map(self.odds_[name]) for name in X}).fillna(0.5)
        return np.log(shares / (1 - shares))


CURVES = {
    "logarithm": [FunctionTransformer(np.log1p), StandardScaler()],
    "with no value at 0": [FunctionTransformer(lambda d: d.assign(spend=np.log(d.spend), age=d.age.clip(upper=90)))],
    "power": [SimpleImputer(add_indicator=True), steps.PowerTransformer()],
    "quantiles": [steps.QuantileTransformer(n_quantiles=200)],
    "normal quantiles": [steps.QuantileTransformer(n_quantiles=200, output_distribution="normal")],
    "splines": [steps.SplineTransformer(knots="quantile", n_knots=3)],
    "clipped": [steps.MinMaxScaler(clip=True), PCA(2)],
    "bins of scaled values": [StandardScaler(), steps.KBinsDiscretizer(4, strategy="uniform")],
    "weight of evidence": [WeightOfEvidence()],
    "products": [steps.PolynomialFeatures(), StandardScaler()],
    "products of scaled values": [StandardScaler(), steps.PolynomialFeatures()],
    "logarithm of a ratio": [FunctionTransformer(lambda d: d.assign(spend=np.log(d.spend / d.age)))],
}


@pytest.mark.parametrize("case", CURVES)
def test_a_linear_model_follows_its_source_on_fresh_rows(case):
    X, y = subscribers()
    source = make_pipeline(*CURVES[case], LogisticRegression(max_iter=500)).fit(X, y)
    assert_follows(source, import_model(source, X), subscribers(1, 10_000)[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "classifier", [LogisticRegression(), MLPClassifier((5,), max_iter=80, random_state=0)], ids=["linear", "network"]
)
def test_curves_with_missing_values_and_several_classes_are_exact_and_saved_whole(classifier, tmp_path, cli):
    def gappy(seed):
        X, y = subscribers(seed, 3_000, classes=3)
        return X.assign(spend=X["spend"].mask(X.index % 9 == 0)), y

    X, y = gappy(0)
    bins = steps.KBinsDiscretizer(3, strategy="uniform")
    columns = make_column_transformer((steps.PowerTransformer(), [0, 2, 3]), (bins, [1]))
    source = make_pipeline(SimpleImputer(add_indicator=True), columns, classifier).fit(X, y)
    import_model(source, X).save(tmp_path / "m.json")
    model = load(tmp_path / "m.json")
    assert_follows(source, model, gappy(1)[0])
    assert_exact(model, X, proba=True)
    assert cli("explain", "m.json", "--row", "spend=50,age=30,calls=1").status == 0


class Card(BaseEstimator):
    """It holds its steps as optbinning's scorecard does."""

    def fit(self, X, y):
        self.bins_ = WeightOfEvidence().fit(X, y)
        self.regression_ = LogisticRegression().fit(self.bins_.transform(X), y)
        return self

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X):
        return self.regression_.predict_proba(self.bins_.transform(X))


def test_another_librarys_scorecard_is_followed_if_it_is_what_it_seems():
    X, y = subscribers()
    source = Card().fit(X, y)
    assert_follows(source, import_model(source, X), subscribers(1)[0])
    source.predict = lambda X: (X["age"] > 40).to_numpy(int)
    with pytest.raises(InputError, match="an import must reach"):
        import_model(source, X)


def test_a_function_that_runs_away_beyond_the_rows_costs_no_precision():
    X, y = subscribers()
    source = make_pipeline(
        FunctionTransformer(lambda d: d.assign(age=np.exp(d.age / 9))), StandardScaler(), LogisticRegression()
    ).fit(X, y)
    assert_follows(source, import_model(source, X), subscribers(1, 5_000)[0])


def test_a_curves_ends_do_not_give_away_the_extreme_rows():
    X, y = subscribers()
    source = make_pipeline(FunctionTransformer(np.log), LogisticRegression()).fit(X[["spend"]], y)
    ends = [import_model(source, X[["spend"]] * scale).familiar for scale in (1, 1.0001)]
    assert ends[0] == ends[1]


def test_a_row_beyond_the_curve_gets_no_class():
    X, y = subscribers()
    model = import_model(make_pipeline(FunctionTransformer(np.log1p), LogisticRegression()).fit(X, y), X)
    rows = X.head(4).assign(spend=[0, -5, 1e9, 2 * X["spend"].max()])
    assert (model.predict_index(rows) >= 0).tolist() == [True, False, False, True]


def test_text_that_goes_through_unknown_code_is_followed_for_the_rows_spellings_alone():
    X, y = subscribers()
    X["plan"] = np.random.default_rng(0).choice(["basic", "plus", "gold"], len(X))
    source = make_pipeline(WeightOfEvidence(), LogisticRegression()).fit(X, y ^ (X["plan"] == "gold"))
    model = import_model(source, X[X["plan"] != "gold"])
    assert_follows(source, model, X[X["plan"] != "gold"])
    assert (model.predict_index(X[X["plan"] == "gold"]) == -1).all()
    X["plan"] = [f"customer {at}" for at in range(len(X))]
    with pytest.raises(InputError, match="'plan'"):
        import_model(source.fit(X, y), X)


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ([FunctionTransformer(lambda d: d.assign(spend=np.sin(d.spend)))], "curve of 'spend' that needs more than"),
        ([StandardScaler(), PCA(), steps.SplineTransformer()], "an import must reach"),
    ],
)
def test_what_is_no_sum_of_simple_curves_is_refused(before, message):
    X, y = subscribers()
    with pytest.raises(InputError, match=message):
        import_model(make_pipeline(*before, LogisticRegression()).fit(X, y), X)
