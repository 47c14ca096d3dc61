"""A wide, deep or many-classed model is exported exactly, or refused."""

import numpy as np
import pytest
from models import assert_exact, binary, chain, pairwise, random_model

from pwl_export import InputError, to_sql


@pytest.mark.slow
def test_1200_features():
    assert_exact(random_model("argmax", 0, bits=8, columns=1200, planes=3, classes=3, plain=True))


@pytest.mark.parametrize("onward", [0, 1])
def test_a_chain_of_60_planes(onward, tmp_path):
    model = chain(60, onward)
    assert_exact(model, np.arange(1400).reshape(-1, 2) / 2)
    (tmp_path / "case.sql").write_text(to_sql(model, expression=True))
    assert_exact(model, file=tmp_path / "case.sql")


@pytest.mark.slow
def test_26_classes_pairwise():
    model = pairwise(26)
    assert_exact(model)
    with pytest.raises(InputError, match="export the query instead"):
        to_sql(model, expression=True)


def test_a_model_past_an_engines_limit_is_refused():
    with pytest.raises(InputError, match=r"2,10\d columns in one SELECT and SQLite takes 2,000"):
        to_sql(binary([1] * 2100, 0))
