import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from pwl_export import ClassTreeClassifier, ECOCClassifier, InputError, Notice, OneVsAllClassifier, PairwiseClassifier
from pwl_export.train.estimators import ESTIMATORS

NOT_A_COUNT = (
    "a weight is no count of rows: the weights are rescaled to a mean of 1, so that C and the ridges do not depend on "
    "their unit, and the folds, medians and cuts go by rows"
)


def expected_failures(_):
    return {
        "check_sample_weight_equivalence_on_dense_data": NOT_A_COUNT,
        "check_sample_weight_equivalence_on_sparse_data": "sparse input is refused, but scikit-learn 1.6.0 tries it",
    }


@pytest.mark.parametrize("method", ESTIMATORS.values())
def test_only_the_ratios_of_the_weights_count(method):
    X = np.random.default_rng(0).normal(size=(200, 1))
    y = X[:, 0] + np.random.default_rng(1).normal(size=200) > 0
    weights = np.where(y, 8.0, 1.0)
    plain, weighted, scaled = (method(effort="quick").fit(X, y, given) for given in (None, weights, 64 * weights))
    assert weighted.model_.fingerprint == scaled.model_.fingerprint
    assert weighted.predict_proba(X)[:, 1].mean() > plain.predict_proba(X)[:, 1].mean() + 0.15


@parametrize_with_checks(
    [method(effort="quick") for method in ESTIMATORS.values()], expected_failed_checks=expected_failures
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ESTIMATORS.values())
@pytest.mark.parametrize(
    "options",
    [
        {"bits": 5},
        {"missing": "drop"},
        {"ties": None},
        {"verbose": "no"},
        {"categorical": 3},
        {"class_weight": {"Adelie": -1}},
    ],
)
def test_a_bad_parameter_is_named(method, options, penguins):
    with pytest.raises(InputError, match=next(iter(options))):
        method(**options).fit(*penguins)


def rows_of(classes, each=10):
    y = np.repeat(np.arange(classes), each)
    return y[:, None] + np.random.default_rng(0).normal(0, 0.1, (len(y), 2)), y


@pytest.mark.parametrize("method", ESTIMATORS.values())
def test_a_subclass_may_have_parameters_of_its_own(method):
    class Own(method):
        def __init__(self, note="", bits=None):
            super().__init__(bits=bits)
            self.note = note

    estimator = clone(Own("mine", bits=8))
    assert estimator.get_params() == {"note": "mine", "bits": 8}
    assert repr(estimator) == "Own(bits=8, note='mine')"
    assert estimator.fit(*rows_of(3)).score(*rows_of(3)) > 0.9


@pytest.mark.parametrize("method", ESTIMATORS.values())
def test_estimators_are_plain_objects(method):
    estimator = pickle.loads(pickle.dumps(method(bits=8)))
    assert repr(estimator) == f"{method.__name__}(bits=8)"
    assert vars(estimator) == estimator.get_params()
    assert len({estimator, clone(estimator)}) == 2


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.delattr("pwl_export.train.search.workers.threadpool_limits")


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ECOCClassifier(code="nonsense"), "code must be one of"),
        (ECOCClassifier(code=2 * np.eye(4) - 1), "4 rows for"),
        (ECOCClassifier(code=[[2], [-1]]), "only"),
        (ECOCClassifier(planes=0), "planes must be"),
        (ECOCClassifier(planes=50), "can be split in only"),
        (ECOCClassifier(code="exhaustive", planes=1), "of no other"),
        (ClassTreeClassifier(order=[0]), "each class once"),
        (ClassTreeClassifier(order=[0, 1, 1]), "each class once"),
        (ClassTreeClassifier(order=[0, 7]), "each class once"),
        (ClassTreeClassifier(order=2), "order must be a list"),
        (PairwiseClassifier(estimator="svm"), "estimator must be"),
        (PairwiseClassifier(estimator=RidgeClassifier(), C=1), "takes no C"),
    ],
)
def test_a_wrong_parameter_is_refused_before_training(estimator, message, classes):
    with pytest.raises(InputError, match=message):
        estimator.fit(*rows_of(classes))


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize(
    ("estimator", "classes", "columns", "message"),
    [
        (PairwiseClassifier(), 500, 2, "124,750 planes pass the limit"),
        (PairwiseClassifier(), 400, 900, "would not fit a model file"),
        (ECOCClassifier(planes=100_001), 30, 2, "100,001 planes pass the limit"),
        (ECOCClassifier(planes=8), 500, 2, "no code of 8 planes"),
        (ECOCClassifier(code="exhaustive"), 13, 2, "12 classes at most"),
        (OneVsAllClassifier(), 2, 20_001, "20,001 features"),
    ],
)
def test_too_large_a_model_is_refused_before_training(estimator, classes, columns, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(np.zeros((3 * classes, columns)), np.arange(3 * classes) % classes)


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize("kind", ["order", "code", "random code"])
def test_a_fold_may_lack_a_rare_class(kind, classes):
    X, y = (values[: 10 * classes - 9] for values in rows_of(classes))
    estimator = {
        "order": ClassTreeClassifier(order=list(np.roll(np.arange(classes), 1))),
        "code": ECOCClassifier(code=2 * np.eye(classes) - 1),
        "random code": ECOCClassifier(code="dense", planes=2 ** (classes - 1) - 1),
    }[kind]
    estimate = estimator.fit(X, y).estimate_
    assert (len(estimator.classes_), estimate.rows, estimate.recalls[str(classes - 1)]) == (classes, len(y), 0)


def test_an_order_may_name_a_class_that_the_rows_lack():
    with pytest.warns(Notice, match="the order names 3"):
        assert ClassTreeClassifier(order=[3, 2, 0, 1]).fit(*rows_of(3)).model_.classes == (0, 1, 2)
