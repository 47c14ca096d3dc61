"""Which of a data frame's text columns are numbers, and which are categories."""

import numpy as np
import pandas as pd
import pytest

from pwl_export import InputError
from pwl_export.data.frames import typed_frame
from pwl_export.model import Frame

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")
ZONES = list("1234") * 30


@pytest.mark.parametrize(
    ("columns", "is_categories"),
    [
        ({"x": [str(10_000 + 7 * at) for at in range(30)] * 4, "n": np.arange(120)}, True),
        ({"x": ZONES, "kind": list("abc") * 40}, True),
        ({"x": ZONES, "size": ["1.5", "2"] * 60, "n": np.arange(120)}, True),
        ({"x": ["01", "02"] * 60, "size": ["1.5", "2"] * 60}, True),
        ({"x": ZONES, "size": ["1.5", "2"] * 60}, False),
        ({"x": ZONES, "size": ["1", "2", "?"] * 40}, False),
        ({"x": list(map(str, range(120))), "n": np.arange(120)}, False),
    ],
)
def test_digits_are_categories_unless_they_are_plainly_numbers(columns, is_categories):
    assert (typed_frame(Frame(columns), ())["x"].dtype == object) == is_categories


def test_a_declared_level_is_not_missing():
    frame = Frame({"x": pd.Categorical(["N/A", "a", None])})
    assert typed_frame(frame, (), declared=["x"])["x"].tolist() == ["N/A", "a", None]
    assert typed_frame(frame, ["x"])["x"].tolist() == [None, "a", None]


@pytest.mark.parametrize("word", ["1,344", "3,94"])
def test_separators_are_named_as_the_cause(word):
    with pytest.raises(InputError, match=r"separator.*`thousands=` or `decimal=`.*`categorical`"):
        typed_frame(Frame({"x": [word, "7"] * 5}), ())
