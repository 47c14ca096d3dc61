import numpy as np
import pandas as pd
import pytest
from models import assert_exact
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from pwl_export import InputError, from_sklearn, load

CLASSIFIERS = [
    LinearSVC(),
    LogisticRegression(),
    SGDClassifier(random_state=0),
    RidgeClassifier(),
    Perceptron(),
    LinearDiscriminantAnalysis(),
    SVC(kernel="linear"),
    SVC(kernel="linear", break_ties=True),
    OneVsRestClassifier(LogisticRegression()),
    OneVsRestClassifier(make_pipeline(MinMaxScaler(), SVC(kernel="linear"))),
    OneVsOneClassifier(LinearSVC()),
    OutputCodeClassifier(LogisticRegression(), code_size=3, random_state=0),
    NearestCentroid(),
    NearestCentroid(priors="empirical"),
    DecisionTreeClassifier(random_state=0),
    GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2),
]


def data(classes, rows=600):
    """Columns of very different scales and centres, and 3,000 more rows that the import never sees."""
    shape = {"n_informative": 5, "n_redundant": 0, "n_classes": classes, "weights": [0.3], "random_state": 0}
    X, y = make_classification(rows + 3000, 6, **shape | {"weights": None if classes > 2 else [0.3]})
    X = X * [1, 1000, 0.001, 5, 1, 20] + [0, 0, 0, 1e4, -3, 50]
    return X[:rows], np.array(list("abcdef"))[y[:rows]], X[rows:]


def agreement(model, source, X):
    return (model.predict(X) == source.predict(X)).mean()


@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=str)
def test_follows_its_source_on_new_rows(classifier, classes):
    X, y, fresh = data(classes)
    source = make_pipeline(StandardScaler(), clone(classifier)).fit(X, y)
    model = from_sklearn(source, X)
    assert model.agreement == agreement(model, source, X)
    assert agreement(model, source, fresh) >= 0.998


@pytest.mark.parametrize("classifier", [SVC(kernel="linear"), OneVsOneClassifier(LinearSVC())], ids=str)
def test_tied_votes_go_the_sources_way(classifier):
    X, y, fresh = data(6)
    X, fresh = (StandardScaler().fit(X).transform(rows) for rows in (X, fresh))
    source = clone(classifier).fit(X, y)
    votes = np.sort(np.rint(source.decision_function(fresh)), axis=1)
    tied = fresh[votes[:, -1] == votes[:, -2]]
    model = from_sklearn(source, X)
    assert len(tied) > 50
    assert agreement(model, source, tied) > 0.98
    assert_exact(model, tied)


@pytest.mark.parametrize("classifier", [LogisticRegression(), DecisionTreeClassifier(random_state=0)], ids=str)
@pytest.mark.parametrize("steps", [[MinMaxScaler()], [MaxAbsScaler()], [RobustScaler(), PCA(4, whiten=True)]], ids=str)
def test_linear_steps(steps, classifier):
    X, y, fresh = data(3)
    source = make_pipeline(*steps, classifier).fit(X, y)
    assert agreement(from_sklearn(source, X), source, fresh) >= 0.997


@pytest.mark.parametrize("classifier", [LogisticRegression(), DecisionTreeClassifier(random_state=0)], ids=str)
@pytest.mark.parametrize(
    "categories",
    [
        make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")),
        make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(handle_unknown="ignore", drop="first")),
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=60),
    ],
    ids=["commonest", "constant", "own level"],
)
@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.slow
def test_a_column_transformer_with_text_and_missing_values(categories, classifier, penguins, tmp_path):
    X, y = penguins
    X = X.assign(remark="dropped text")
    columns = make_column_transformer(
        (categories, ["island", "sex"]),
        (OneHotEncoder(handle_unknown="ignore"), ["year"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), slice("bill_length_mm", "flipper_length_mm")),
    )
    source = make_pipeline(columns, classifier).fit(X, y)
    model = from_sklearn(source, X)
    rng = np.random.default_rng(0)
    mixed = pd.DataFrame({name: rng.choice(X[name], 3000) for name in X})
    mixed.loc[::5, "island"], mixed.loc[::7, "sex"], mixed.loc[::3, "year"] = "Atlantis", np.nan, 1999
    mixed.loc[::4, "bill_length_mm"] = np.nan
    assert model.agreement == 1
    assert agreement(model, source, mixed) >= 0.999
    assert model.features == list(X)
    model.save(tmp_path / "m.json")
    assert load(tmp_path / "m.json").agreement == 1
    assert_exact(model, mixed[:300])


def test_a_trees_thresholds_are_exact_behind_a_scaler():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 60, 300) * 2, rng.integers(0, 40, 300) / 5, rng.normal(size=300)])
    source = make_pipeline(StandardScaler(), DecisionTreeClassifier(random_state=0)).fit(X, rng.integers(3, size=300))
    model = from_sklearn(source, X)
    on_thresholds = np.column_stack(
        [rng.integers(0, 120, 5000), rng.integers(0, 80, 5000) / 10, rng.choice(X[:, 2], 5000)]
    )
    assert model.agreement == agreement(model, source, on_thresholds) == 1
    assert_exact(model, X)


@pytest.mark.parametrize("labels", [(False, True), (-1, 1), (2.0, 7.0)])
def test_labels_keep_their_type(labels):
    X = np.arange(8.0)[:, None]
    assert repr(from_sklearn(LogisticRegression().fit(X, np.repeat(labels, 4)), X).classes) == repr(labels)


def test_poor_agreement_is_refused():
    X = np.exp(np.random.default_rng(0).uniform(-9, 9, (500, 2)))
    source = LogisticRegression().fit(X, X[:, 0] > X[:, 1])
    source.coef_, source.intercept_ = np.array([[1.0, -1]]), np.array([0.0])
    with pytest.raises(InputError, match=r"on only 9\d\.\d% of 500 rows.*must reach 99.5%.*16 bits"):
        from_sklearn(source, X)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (make_pipeline(PCA(), RandomForestClassifier(3)), "PCA: it mixes the columns"),
        (LinearRegression(), "LinearRegression: it is a model for regression"),
        (SVC(), "SVC: its kernel is 'rbf'"),
        (OneVsRestClassifier(SVC()), "SVC: its kernel is 'rbf'"),
        (NearestCentroid(metric="manhattan"), "NearestCentroid: its metric"),
        (make_pipeline(Normalizer(), Perceptron()), "Normalizer"),
        (make_pipeline(PCA(), PolynomialFeatures(), Perceptron()), "PolynomialFeatures.*an earlier step"),
        (make_pipeline(SimpleImputer(missing_values=-1), Perceptron()), "SimpleImputer"),
        (make_pipeline(StandardScaler(), OneHotEncoder(), Perceptron()), "a step has no answer to some values of 'x0'"),
    ],
)
def test_anything_else_is_refused_by_name(source, message):
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 3
    with pytest.raises(InputError, match=message):
        from_sklearn(source.fit(X, y), X)


def test_an_unfitted_estimator_is_refused():
    with pytest.raises(InputError, match="not fitted"):
        from_sklearn(LogisticRegression(), [[1]])


@pytest.mark.parametrize("missing", [np.nan, None])
@pytest.mark.parametrize("dtype", [object, "str"])
def test_a_missing_value_that_the_encoder_learned_as_a_category(missing, dtype):
    X, y = pd.DataFrame({"c": pd.Series(["a", "b", missing] * 20, dtype=dtype)}), [0, 1, 2] * 20
    source = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(X, y)
    assert from_sklearn(source, X).predict(X).tolist() == source.predict(X).tolist() == y


def test_an_outlier_does_not_spoil_an_import():
    X, y, fresh = data(3)
    source = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    X[0, 0] = 99_999
    assert agreement(from_sklearn(source, X), source, fresh) >= 0.998
