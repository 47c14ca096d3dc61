"""Generated code as people read it. After a deliberate change, run this file as a script and review the diff."""

from functools import partial
from pathlib import Path

import pytest
from models import RULES, random_forest, random_model

from pwl_export import load, to_c, to_sql
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.version import VERSION

SAMPLES = Path(__file__).parents[1] / "samples"
GOLDEN = {
    "penguins.h": to_c,
    "penguins.sql": to_sql,
    "loans.h": to_c,
    "loans.sql": partial(to_sql, proba=True, reasons=2),
}


def export(name):
    [sample] = SAMPLES.glob(f"v*/{Path(name).stem}.model.json")
    return GOLDEN[name](load(sample)).replace(f"pwl-export {VERSION}", "pwl-export VERSION")


@pytest.mark.parametrize("name", GOLDEN)
def test_an_export_is_the_one_that_was_reviewed(name):
    assert "pwl-export VERSION" in export(name)
    assert export(name) == (SAMPLES / "golden" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("rule", [*RULES, "forest"])
def test_lines_are_short(rule):
    model = random_forest(2, columns=40) if rule == "forest" else random_model(rule, 1, columns=40)
    texts = [to_c(model), to_c(model, optimize="speed"), *(to_sql(model, name, margin=True) for name in DIALECTS)]
    assert [line for text in texts for line in text.splitlines() if len(line) > 120] == []


if __name__ == "__main__":
    for name in GOLDEN:
        (SAMPLES / "golden" / name).write_text(export(name), encoding="utf-8")
