import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from pwl_export import InputError
from pwl_export.train.methods import METHODS

RANDOMISED = "weighting a row and repeating it draw different random numbers, as in k-means"


def expected_failures(_):
    return {f"check_sample_weight_equivalence_on_{kind}_data": RANDOMISED for kind in ("dense", "sparse")}


@pytest.mark.usefixtures("one_fold")
@parametrize_with_checks([method() for method in METHODS.values()], expected_failed_checks=expected_failures)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", METHODS.values())
@pytest.mark.parametrize("options", [{"bits": 5}, {"missing": "drop"}, {"ties": None}])
def test_a_bad_parameter_is_named(method, options, penguins):
    with pytest.raises(InputError, match=next(iter(options))):
        method(**options).fit(*penguins)
