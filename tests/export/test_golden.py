"""Generated code as people read it. After a deliberate change, run `python tests/golden.py` and read the diff."""

import re

import pytest
from golden import GOLDEN, SAMPLES, export
from models import RULES, random_forest, random_model

from pwl_export import to_c, to_sql
from pwl_export.export.sql.dialects import DIALECTS


@pytest.mark.parametrize("name", GOLDEN)
def test_an_export_is_the_one_that_was_reviewed(name):
    assert "pwl-export VERSION" in export(name)
    assert export(name) == (SAMPLES / "golden" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("rule", [*RULES, "forest"])
def test_lines_are_short(rule):
    model = random_forest(2, columns=40) if rule == "forest" else random_model(rule, 1, columns=40)
    texts = [to_c(model), to_c(model, optimize="speed"), *(to_sql(model, name, margin=True) for name in DIALECTS)]
    assert [line for text in texts for line in text.splitlines() if len(line) > 120] == []


@pytest.mark.parametrize("name", [name for name in GOLDEN if name.endswith(".h")])
def test_a_header_has_no_function_twice_or_unused_and_breaks_no_subscript(name):
    code = re.sub(r"/\*.*?\*/", "", export(name), flags=re.DOTALL)
    functions = re.findall(r"^(?:static|MODEL_\w+_) [^=(]*?(\w+)\([^{;]*\{(.*?)\}$", code, re.MULTILINE | re.DOTALL)
    bodies = [body for _, body in functions]
    assert len(bodies) == len(set(bodies)) > 10
    private = [function for function, _ in functions if function.endswith("_")]
    assert [function for function in private if len(re.findall(rf"\b{function}\b", code)) < 2] == []
    assert [line for line in code.splitlines() if line.count("[") != line.count("]")] == []
