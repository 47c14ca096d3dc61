"""For a model that takes doubles, the sketch, the self-test and the budget are about the entry point for doubles."""

import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import need
from firmware import DOUBLE_ENTRY, linked_bytes
from models import FOR_SLOW_TARGETS, assert_exact, imported_forest, random_forest, random_model

from pwl_export import AllAtOnceClassifier, ForestClassifier, ScorecardClassifier, flash_bytes, to_c
from pwl_export.export.packages.firmware import library_files

pytestmark = pytest.mark.filterwarnings("ignore::pwl_export.Notice")

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Werror"]
ARDUINO_CORE = """
#include <stdio.h>
#define F(text) text
static struct { void begin(int) {} void println(const char *text) { puts(text); } } Serial;
static void delay(int) {}
#include "examples/Classify/Classify.ino"
int main() { setup(); loop(); }
"""


def stamps():
    """The class turns on seconds that a float cannot tell apart. The column of text is constant, and so is not read."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"at": 1.7e9 + rng.integers(600, size=400), "site": "north", "load": rng.normal(size=400)})
    return X, np.where(X["at"] > 1.7e9 + 260, "late", "early")


@pytest.fixture(scope="module", params=[AllAtOnceClassifier(C=1), ScorecardClassifier()], ids=["planes", "cuts"])
def model(request):
    model = request.param.fit(*stamps()).model_
    assert model.input_type == "float64"
    return model


def self_test(header, folder):
    need("cc")
    (folder / "main.c").write_text(header + "int main(void) { return model_self_test_f64(); }", encoding="utf-8")
    subprocess.run(["cc", "-std=c99", *STRICT, folder / "main.c", "-o", folder / "main"], check=True)
    return subprocess.run([folder / "main"], check=False).returncode


def test_the_sketch_passes_doubles(model, tmp_path):
    need("c++")
    for path, content in library_files(model).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    (tmp_path / "main.cpp").write_text(ARDUINO_CORE)
    sketch = tmp_path / "examples/Classify/Classify.ino"
    text = sketch.read_text()
    for seconds, answer in ((1_700_000_210, "early"), (1_700_000_310, "late")):  # which are one float
        sketch.write_text(text.replace("\n  int index", f"x[MODEL_FEATURE_AT] = {seconds}.0;\n  int index"))
        subprocess.run(["c++", *STRICT, "-Isrc", "main.cpp", "-o", "main"], cwd=tmp_path, check=True)
        assert subprocess.check_output([tmp_path / "main"], text=True) == f"self-test passed\n{answer}\n"


def test_the_self_test_fails_if_doubles_lose_their_low_bits(model, tmp_path):
    header = to_c(model)
    assert self_test(header, tmp_path) == 0
    coarse = header.replace("model_double_at_(x, column)", "(model_double_at_(x, column) & 0xffffffff00000000u)")
    assert self_test(coarse, tmp_path) > 0


@pytest.mark.parametrize("optimize", ["size", "speed"])
@pytest.mark.parametrize("seed", range(4))
def test_any_model_passes_its_self_test_within_its_flash(seed, optimize, tmp_path):
    need("arm-none-eabi-gcc")
    planes = random_model(("argmax", "tree", "regions", "signs")[seed], seed, columns=1 + 6 * seed)
    for model in (planes, random_forest(seed, columns=2 + 5 * seed), imported_forest(seed)):
        model = replace(model, input_type="float64", optimize=optimize)
        assert self_test(to_c(model), tmp_path) == 0
        assert linked_bytes(to_c(model) + DOUBLE_ENTRY) <= flash_bytes(model)


def test_a_budget_counts_the_entry_for_doubles():
    need("arm-none-eabi-gcc")
    X, _ = stamps()
    model = ForestClassifier(budget=700, effort="quick").fit(X, X["at"] // 30 % 3).model_
    assert model.input_type == "float64"
    assert linked_bytes(to_c(model) + DOUBLE_ENTRY) <= 700


@pytest.mark.parametrize(
    "call", ["predict(0)", "scores(0, 0)", "predict_proba(0, 0)", "predict_batch(0, 0, 0)", "self_test()"]
)
def test_a_call_with_floats_stops_the_build_where_doubles_have_32_bits(call, model, tmp_path):
    need("avr-gcc")
    (tmp_path / "main.c").write_text(to_c(model) + f"int main(void) {{ model_{call}; }}")
    command = ["avr-gcc", "-mmcu=atmega328p", "-std=c99", "-fsyntax-only", tmp_path / "main.c"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "MODEL_NEEDS_64_BIT_DOUBLES_OR_THE_INT_FUNCTIONS" in done.stderr


@pytest.mark.parametrize("board", ["avr", "cortex-m0"])
def test_it_is_exact_on_a_board(board, model):
    assert_exact(model, stamps()[0], on=board, most_probes=FOR_SLOW_TARGETS)
